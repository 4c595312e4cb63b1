#include "commands/repair/page_source.h"

#include <stdio.h>

#include "check/stored.h"
#include "support/path.h"

struct outsider {
    struct context context; /* with its share of the memory */
    struct redo_index *redo;
    struct log_summary log;
    struct catalog catalog;
};

/* The vendor marks a base log-applied even if its log was cut, but stamps the true end on it. */
static uint64_t current_lsn(const struct set *set)
{
    if (!set->sound || !set_is_backup(set))
        return 0;
    if (set_is_raw(set))
        return set->log.checkpoint_lsn;
    return set->dialect == DIALECT_MARIADB && !set->used && set->start_lsn
               ? set->start_lsn
               : set->checkpoints.last_lsn;
}

static bool read_log(struct round *round, struct witness *witness, struct error *err)
{
    const struct set *set = witness->set;
    struct outsider *outsider = witness->outsider;
    struct source source = {0};
    if (!set->sound || !set_is_raw(set) || set->log.family == LOG_FOREIGN || witness->foreign)
        return true;
    if (!(outsider->redo = redo_index_new(&outsider->context)))
        return error_no_memory(err);

    struct log_input input = {&source, &set->log, .last_lsn = set->checkpoints.last_lsn};
    bool ok = store_open_entry(&set->store, set->log_entry, &source, err) &&
              redo_index_add(outsider->redo, &input, round->chain.keys, &outsider->log, err) &&
              redo_index_finish(outsider->redo, err);
    source_close(&source);
    witness->redo = ok ? outsider->redo : NULL;
    return ok || error_is_damage(err) || err->code == CODE_KEY_MISSING ||
           err->code == CODE_KEY_WRONG;
}

static void judge_by_names(const struct view *view, struct witness *witness)
{
    const char *sign = set_foreign_sign(view_last(view), witness->set);
    snprintf(witness->kinship, sizeof witness->kinship, "%s",
             sign ? sign : "nothing shows that it has the chain's history");
    witness->foreign = sign;
    for (size_t i = 0; i < view->set_count; i++) {
        if (!set_is_same(view->sets[i].set, witness->set))
            continue;
        witness->foreign = false;
        witness->shared_lsn = max_u64(view->sets[i].end_lsn, set_end_lsn(view->sets[i].set));
        snprintf(witness->kinship, sizeof witness->kinship, "it is of the same backup as %s",
                 view->sets[i].set->name);
    }
}

static bool add_outsider(struct round *round, const struct set *set, size_t outsiders,
                         struct error *err)
{
    struct outsider *outsider = calloc(1, sizeof *outsider);
    if (!outsider || !vec_push(&round->witnesses, (struct witness){.set = set,
                                                                   .catalog = &outsider->catalog,
                                                                   .current_lsn = current_lsn(set),
                                                                   .end_lsn = set_end_lsn(set),
                                                                   .outsider = outsider})) {
        free(outsider);
        return error_no_memory(err);
    }
    struct witness *witness = &round->witnesses.items[round->witnesses.count - 1];
    outsider->context = round->repair->context;
    outsider->context.memory /= 2 * outsiders;
    judge_by_names(&round->view, witness);
    if (!read_log(round, witness, err))
        return error_wrap(err, "%s", set->name);
    if (catalog_read(&outsider->catalog, set, witness->redo ? &outsider->log : NULL, err))
        return true;
    catalog_free(&outsider->catalog);
    return error_is_damage(err);
}

bool witnesses_read(struct round *round, struct error *err)
{
    const struct view *view = &round->view;
    if (round->witnesses.count)
        return true;
    for (const struct view_set *member = view->sets; member < view->sets + view->set_count;
         member++) {
        struct witness witness = {
            .set = member->set,
            .catalog = &member->catalog,
            .redo = view->replayed && set_is_raw(member->set) ? view->redo : NULL,
            .current_lsn = current_lsn(member->set),
            .end_lsn = set_end_lsn(member->set),
            .shared_lsn = UINT64_MAX,
            .kinship = "it is in the chain",
        };
        if (!vec_push(&round->witnesses, witness))
            return error_no_memory(err);
    }

    size_t outsiders = round->chain.count - view->set_count + round->repair->donor_count;
    for (size_t i = 0, used = 0; i < round->chain.count; i++) {
        const struct set *set = &round->chain.members[i].set;
        if (used < view->set_count && view->sets[used].set == set)
            used++;
        else if (!add_outsider(round, set, outsiders, err))
            return false;
    }
    for (size_t i = 0; i < round->repair->donor_count; i++)
        if (!add_outsider(round, &round->repair->donors[i], outsiders, err))
            return false;
    return true;
}

void witnesses_free(struct round *round)
{
    vec_each (witness, &round->witnesses) {
        if (!witness->outsider)
            continue;
        catalog_free(&witness->outsider->catalog);
        if (witness->outsider->redo)
            redo_index_free(witness->outsider->redo);
        free(witness->outsider);
    }
    vec_free(&round->witnesses);
}

const struct copy *witness_copy(const struct witness *witness, uint32_t space, const char *name)
{
    size_t count;
    const struct copy *copies = catalog_find(witness->catalog, space, &count);
    if (space != SPACE_SYSTEM)
        return count == 1 || (count && copies[0].late && !copies[1].late) ? copies : NULL;
    while (count && !same_text(copies[count - 1].name, name))
        count--;
    return count ? &copies[count - 1] : NULL;
}

bool witnesses_find_format(struct round *round, uint32_t space, const char *name,
                           struct space_format *out, struct error *err)
{
    const struct space *live = view_find_space(&round->view, space);
    *out = (struct space_format){0};
    if (live && live->size) {
        *out = live->format;
        return true;
    }
    if (!witnesses_read(round, err))
        return false;

    const struct witness *best = NULL;
    vec_each (witness, &round->witnesses) {
        struct space_format format;
        if (best && (witness->foreign || (!best->foreign && witness->end_lsn < best->end_lsn)))
            continue;
        if (!stored_read_format(witness->set, witness_copy(witness, space, name), space, &format,
                                err))
            return false;
        if (format.physical_size) {
            best = witness;
            *out = format;
        }
    }
    return true;
}
