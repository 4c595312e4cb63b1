/* What the witnesses have of one file. The proofs are in proof.c. */
#include "commands/repair/page_recovery.h"

#include "commands/repair/edit.h"

/* The length at which the vendor's prepare creates a file, in logical pages. */
enum { STUB_PAGES = 4 };

static bool logs_all_changes(const struct witness *witness, uint32_t space)
{
    size_t count;
    const struct file_op *const *ops = catalog_story(witness->catalog, space, &count);
    for (size_t i = 0; i < count; i++)
        if (ops[i]->kind != FILE_OP_CREATE && ops[i]->kind != FILE_OP_NAME &&
            ops[i]->kind != FILE_OP_RENAME)
            return false;
    return witness->redo;
}

/* The empty delta that a repair puts in the place of a lost one says nothing about its time. */
static bool is_stand_in(const struct round *round, const struct testimony *testimony)
{
    const struct stored *stored = &testimony->stored;
    return stored->copy && stored->copy->kind == COPY_DELTA && !stored->index.count &&
           edit_was_made(round, stored->set, stored->copy->entry->path);
}

static bool add_testimony(struct supply *supply, const struct witness *witness, const char *name,
                          struct error *err)
{
    struct testimony testimony = {witness,
                                  .logs_changes = logs_all_changes(witness, supply->space)};
    const struct copy *copy = witness_copy(witness, supply->space, name);
    if (!stored_open(&testimony.stored, witness->set, copy, supply->format.physical_size, err))
        return false;
    testimony.lists_changes = testimony.stored.copy && copy->kind == COPY_DELTA &&
                              !copy->meta_missing && !is_stand_in(supply->round, &testimony);
    if (vec_push(&supply->testimonies, testimony))
        return true;
    stored_close(&testimony.stored);
    return error_no_memory(err);
}

static void find_bounds(struct supply *supply)
{
    const struct view *view = &supply->round->view;
    const struct view_set *member = &view->sets[supply->set];
    bool raw = set_is_raw(member->set);
    supply->needed_lsn = raw ? member->set->log.checkpoint_lsn : member->end_lsn;
    supply->limit_lsn = member->end_lsn;
    supply->flushed_lsn = raw ? supply->needed_lsn : member->set->checkpoints.to_lsn;

    /* The vendor's prepare may have put the next set's pages into the base. */
    if (!raw && view->set_count > 1 && is_stand_in(supply->round, &supply->testimonies.items[1])) {
        supply->needed_lsn = max_u64(member->end_lsn, member[1].set->log.checkpoint_lsn);
        supply->limit_lsn = member[1].end_lsn;
        supply->flushed_lsn = member[1].set->log.checkpoint_lsn;
    }
}

bool supply_open(struct supply *supply, struct round *round, uint32_t space,
                 const struct space_file *file, size_t set, struct error *err)
{
    const struct space *live = view_find_space(&round->view, space);
    *supply = (struct supply){.round = round,
                              .space = space,
                              .first_page = file ? file->first_page : 0,
                              .set = set,
                              .codec = page_codec_new(round->chain.keys),
                              .text = "no backup or donor has a sound page 0 of this tablespace"};
    if (!supply->codec)
        return error_no_memory(err);
    if (!witnesses_read(round, err) ||
        !witnesses_find_format(round, space, live ? live->files[0].name : "", &supply->format, err))
        return false;
    if (!supply->format.physical_size)
        return true;
    vec_each (witness, &round->witnesses)
        if (!add_testimony(supply, witness, file ? file->name : "", err))
            return false;
    find_bounds(supply);
    return true;
}

void supply_close(struct supply *supply)
{
    vec_each (testimony, &supply->testimonies)
        stored_close(&testimony->stored);
    vec_free(&supply->testimonies);
    stored_close(&supply->remains);
    if (supply->codec)
        page_codec_free(supply->codec);
    redo_cursor_free(&supply->cursor);
    replay_scratch_free(&supply->scratch);
    explicit_bzero(supply->page, sizeof supply->page);
}

uint32_t supply_end(const struct supply *supply)
{
    uint64_t whole = stored_end(&supply->remains);
    uint64_t listed = 0;
    uint64_t room = GROWTH_MAX / supply->format.physical_size;
    vec_each (testimony, &supply->testimonies) {
        uint64_t *end = testimony->stored.index.count ? &listed : &whole;
        *end = max_u64(*end, stored_end(&testimony->stored));
        room += testimony->stored.index.count;
    }
    /* Nothing vouches for a number in a page list. */
    return (uint32_t)max_u64(whole, min_u64(listed, whole + room));
}

bool supply_was_in_use(struct supply *supply, struct testimony *testimony, uint32_t number,
                       bool *in_use, struct error *err)
{
    const struct witness *witness = testimony->witness;
    uint32_t described_by = space_descriptor_page(&supply->format, number);
    struct page_result result;
    *in_use = false;
    /* The descriptors may be newer than the page, and have it in use anew. */
    if (described_by < supply->first_page ||
        (set_is_raw(witness->set) &&
         (!witness->redo || redo_index_next_page(witness->redo, supply->space, number) == number)))
        return true;
    bool ok = stored_read(&testimony->stored, described_by - supply->first_page,
                          supply->descriptors, err) &&
              page_decode(supply->codec, &supply->format, described_by, supply->descriptors,
                          &result, err);
    source_close(&testimony->stored.source);
    *in_use = ok && result.state == PAGE_SOUND &&
              space_descriptor_in_use(&supply->format, result.plain, number);
    return ok;
}

/* The stub of MDEV-31042. A table is renamed, and an incremental has a .new under its old name.
 * The vendor's prepare moves that over the table's file, finds no file for the delta, and makes an
 * empty one. */

static const struct copy *used_up_copy(const struct supply *supply, const struct witness *witness)
{
    const struct copy *copy = witness_copy(witness, supply->space, "");
    bool applied = witness->current_lsn && witness->end_lsn <= supply->round->view.sets[0].end_lsn;
    return copy && copy->kind == COPY_DELTA && !copy->entry && applied ? copy : NULL;
}

/* The from_lsn of the last incremental that renamed the table, and is used up; or 0. */
static uint64_t find_stub_birth(const struct supply *supply)
{
    uint64_t birth = 0;
    vec_each (child, &supply->round->witnesses) {
        const struct copy *renamed = used_up_copy(supply, child);
        vec_each (parent, &supply->round->witnesses) {
            const struct copy *old = renamed ? witness_copy(parent, supply->space, "") : NULL;
            if (old && parent->set->checkpoints.to_lsn == child->set->checkpoints.from_lsn &&
                parent->end_lsn < child->end_lsn && !same_text(old->name, renamed->name))
                birth = max_u64(birth, child->set->checkpoints.from_lsn);
        }
    }
    return birth;
}

/* A file that was wiped or cut has the wrong length, or still has some older page. */
static bool looks_like_stub(struct supply *supply, uint64_t birth, bool *is_stub, struct error *err)
{
    struct stored *remains = &supply->remains;
    *is_stub = remains->copy->size == (uint64_t)STUB_PAGES * supply->format.logical_size;
    for (uint32_t number = 0; number < stored_end(remains); number++) {
        struct page_result result;
        if (!stored_read(remains, number, supply->page, err) ||
            !page_decode(supply->codec, &supply->format, number, supply->page, &result, err))
            return false;
        if (result.state == PAGE_EMPTY || (number == 0 && is_made_up_header(supply->page)))
            continue;
        *is_stub = (result.state == PAGE_SOUND || result.state == PAGE_LOCKED) &&
                   page_lsn(supply->page) > birth;
        if (!*is_stub)
            break;
    }
    return true;
}

bool supply_use_remains(struct supply *supply, const struct copy *copy, struct error *err)
{
    const struct set *base = view_base(&supply->round->view);
    if (set_is_raw(base) || !supply->format.physical_size)
        return true;
    uint64_t birth = base->dialect == DIALECT_MARIADB ? find_stub_birth(supply) : 0;
    bool is_stub = false;
    if (!stored_open(&supply->remains, base, copy, supply->format.physical_size, err) ||
        (birth && !looks_like_stub(supply, birth, &is_stub, err)))
        return false;
    vec_each (testimony, &supply->testimonies)
        testimony->in_stub = is_stub && used_up_copy(supply, testimony->witness) &&
                             testimony->witness->set->checkpoints.from_lsn >= birth;
    return true;
}
