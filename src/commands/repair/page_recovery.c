/* What the sources have of one file. The proofs are in proof.c. */
#include "commands/repair/page_recovery.h"

#include "commands/repair/edit.h"

/* The length at which the vendor's prepare creates a file, in logical pages. */
enum { STUB_PAGES = 4 };

static bool logs_all_changes(const struct page_source *page_source, uint32_t space)
{
    size_t count;
    const struct file_op *const *ops = catalog_file_ops(page_source->catalog, space, &count);
    for (size_t i = 0; i < count; i++)
        if (ops[i]->kind != FILE_OP_CREATE && ops[i]->kind != FILE_OP_NAME &&
            ops[i]->kind != FILE_OP_RENAME)
            return false;
    return page_source->redo;
}

/* The empty delta that a repair puts in the place of a lost one says nothing about its time. */
static bool is_stand_in(const struct repair_pass *pass, const struct source_file *source_file)
{
    const struct stored *stored = &source_file->stored;
    return stored->copy && stored->copy->kind == COPY_DELTA && !stored->index.count &&
           edit_was_made(pass, stored->backup, stored->copy->entry->path);
}

static bool add_source_file(struct page_recovery *recovery, const struct page_source *page_source,
                            const char *name, struct error *err)
{
    struct source_file source_file = {
        page_source, .logs_changes = logs_all_changes(page_source, recovery->space)};
    const struct space_copy *copy = page_source_copy(page_source, recovery->space, name);
    if (!stored_open(&source_file.stored, page_source->backup, copy, recovery->format.physical_size,
                     err))
        return false;
    source_file.lists_changes = source_file.stored.copy && copy->kind == COPY_DELTA &&
                                !copy->meta_missing && !is_stand_in(recovery->pass, &source_file);
    if (vec_push(&recovery->source_files, source_file))
        return true;
    stored_close(&source_file.stored);
    return error_no_memory(err);
}

static void find_bounds(struct page_recovery *recovery)
{
    const struct view *view = &recovery->pass->view;
    const struct view_backup *member = &view->backups[recovery->backup];
    bool raw = backup_is_unprepared(member->backup);
    recovery->needed_lsn = raw ? member->backup->log.checkpoint_lsn : member->end_lsn;
    recovery->limit_lsn = member->end_lsn;
    recovery->flushed_lsn = raw ? recovery->needed_lsn : member->backup->checkpoints.to_lsn;

    /* The vendor's prepare may have put the next backup's pages into the base. */
    if (!raw && view->backup_count > 1 &&
        is_stand_in(recovery->pass, &recovery->source_files.items[1])) {
        recovery->needed_lsn = max_u64(member->end_lsn, member[1].backup->log.checkpoint_lsn);
        recovery->limit_lsn = member[1].end_lsn;
        recovery->flushed_lsn = member[1].backup->log.checkpoint_lsn;
    }
}

bool recovery_open(struct page_recovery *recovery, struct repair_pass *pass, uint32_t space,
                   const struct space_file *file, size_t backup, struct error *err)
{
    const struct space *live = view_find_space(&pass->view, space);
    *recovery =
        (struct page_recovery){.pass = pass,
                               .space = space,
                               .first_page = file ? file->first_page : 0,
                               .backup = backup,
                               .codec = page_codec_new(pass->chain.keys),
                               .text = "no backup or donor has a sound page 0 of this tablespace"};
    if (!recovery->codec)
        return error_no_memory(err);
    if (!page_sources_read(pass, err) ||
        !page_sources_find_format(pass, space, live ? live->files[0].name : "", &recovery->format,
                                  err))
        return false;
    if (!recovery->format.physical_size)
        return true;
    vec_each (page_source, &pass->page_sources)
        if (!add_source_file(recovery, page_source, file ? file->name : "", err))
            return false;
    find_bounds(recovery);
    return true;
}

void recovery_close(struct page_recovery *recovery)
{
    vec_each (source_file, &recovery->source_files)
        stored_close(&source_file->stored);
    vec_free(&recovery->source_files);
    stored_close(&recovery->remains);
    if (recovery->codec)
        page_codec_free(recovery->codec);
    redo_cursor_free(&recovery->cursor);
    replay_scratch_free(&recovery->scratch);
    explicit_bzero(recovery->page, sizeof recovery->page);
}

uint32_t recovery_end(const struct page_recovery *recovery)
{
    uint64_t whole = stored_end(&recovery->remains);
    uint64_t listed = 0;
    uint64_t room = GROWTH_MAX / recovery->format.physical_size;
    vec_each (source_file, &recovery->source_files) {
        uint64_t *end = source_file->stored.index.count ? &listed : &whole;
        *end = max_u64(*end, stored_end(&source_file->stored));
        room += source_file->stored.index.count;
    }
    /* Nothing vouches for a number in a page list. */
    return (uint32_t)max_u64(whole, min_u64(listed, whole + room));
}

bool recovery_was_in_use(struct page_recovery *recovery, struct source_file *source_file,
                         uint32_t number, bool *in_use, struct error *err)
{
    const struct page_source *page_source = source_file->page_source;
    uint32_t described_by = space_descriptor_page(&recovery->format, number);
    struct page_result result;
    *in_use = false;
    /* The descriptors may be newer than the page, and have it in use anew. */
    if (described_by < recovery->first_page ||
        (backup_is_unprepared(page_source->backup) &&
         (!page_source->redo ||
          redo_index_next_page(page_source->redo, recovery->space, number) == number)))
        return true;
    bool ok = stored_read(&source_file->stored, described_by - recovery->first_page,
                          recovery->descriptors, err) &&
              page_decode(recovery->codec, &recovery->format, described_by, recovery->descriptors,
                          &result, err);
    source_close(&source_file->stored.source);
    *in_use = ok && result.state == PAGE_SOUND &&
              space_descriptor_in_use(&recovery->format, result.plain, number);
    return ok;
}

/* The stub of MDEV-31042. A table is renamed, and an incremental has a .new under its old name.
 * The vendor's prepare moves that over the table's file, finds no file for the delta, and makes an
 * empty one. */

static const struct space_copy *used_up_copy(const struct page_recovery *recovery,
                                             const struct page_source *page_source)
{
    const struct space_copy *copy = page_source_copy(page_source, recovery->space, "");
    bool applied =
        page_source->current_lsn && page_source->end_lsn <= recovery->pass->view.backups[0].end_lsn;
    return copy && copy->kind == COPY_DELTA && !copy->entry && applied ? copy : NULL;
}

/* The from_lsn of the last incremental that renamed the table, and is used up; or 0. */
static uint64_t find_stub_birth(const struct page_recovery *recovery)
{
    uint64_t birth = 0;
    vec_each (child, &recovery->pass->page_sources) {
        const struct space_copy *renamed = used_up_copy(recovery, child);
        vec_each (parent, &recovery->pass->page_sources) {
            const struct space_copy *old =
                renamed ? page_source_copy(parent, recovery->space, "") : NULL;
            if (old && parent->backup->checkpoints.to_lsn == child->backup->checkpoints.from_lsn &&
                parent->end_lsn < child->end_lsn && !same_text(old->name, renamed->name))
                birth = max_u64(birth, child->backup->checkpoints.from_lsn);
        }
    }
    return birth;
}

/* A file that was wiped or cut has the wrong length, or still has some older page. */
static bool looks_like_stub(struct page_recovery *recovery, uint64_t birth, bool *is_stub,
                            struct error *err)
{
    struct stored *remains = &recovery->remains;
    *is_stub = remains->copy->size == (uint64_t)STUB_PAGES * recovery->format.logical_size;
    for (uint32_t number = 0; number < stored_end(remains); number++) {
        struct page_result result;
        if (!stored_read(remains, number, recovery->page, err) ||
            !page_decode(recovery->codec, &recovery->format, number, recovery->page, &result, err))
            return false;
        if (result.state == PAGE_EMPTY || (number == 0 && is_made_up_header(recovery->page)))
            continue;
        *is_stub = (result.state == PAGE_SOUND || result.state == PAGE_LOCKED) &&
                   page_lsn(recovery->page) > birth;
        if (!*is_stub)
            break;
    }
    return true;
}

bool recovery_use_remains(struct page_recovery *recovery, const struct space_copy *copy,
                          struct error *err)
{
    const struct backup *base = view_base(&recovery->pass->view);
    if (backup_is_unprepared(base) || !recovery->format.physical_size)
        return true;
    uint64_t birth = base->dialect == DIALECT_MARIADB ? find_stub_birth(recovery) : 0;
    bool is_stub = false;
    if (!stored_open(&recovery->remains, base, copy, recovery->format.physical_size, err) ||
        (birth && !looks_like_stub(recovery, birth, &is_stub, err)))
        return false;
    vec_each (source_file, &recovery->source_files)
        source_file->in_stub = is_stub && used_up_copy(recovery, source_file->page_source) &&
                               source_file->page_source->backup->checkpoints.from_lsn >= birth;
    return true;
}
