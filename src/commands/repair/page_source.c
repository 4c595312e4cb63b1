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
static uint64_t current_lsn(const struct backup *backup)
{
    if (!backup->sound || !backup_has_checkpoints(backup))
        return 0;
    if (backup_is_unprepared(backup))
        return backup->log.checkpoint_lsn;
    return backup->producer.prepare_stamps_end && !backup->server_ran && backup->start_lsn
               ? backup->start_lsn
               : backup->checkpoints.last_lsn;
}

static bool read_log(struct repair_pass *pass, struct page_source *page_source, struct error *err)
{
    const struct backup *backup = page_source->backup;
    struct outsider *outsider = page_source->outsider;
    struct source source = {0};
    if (!backup->sound || !backup_is_unprepared(backup) || backup->log.state == LOG_FOREIGN ||
        page_source->foreign)
        return true;
    if (!(outsider->redo = redo_index_new(&outsider->context)))
        return error_no_memory(err);

    struct log_input input = {&source, &backup->log, .last_lsn = backup->checkpoints.last_lsn};
    bool ok = store_open_entry(&backup->store, backup->log_entry, &source, err) &&
              redo_index_add(outsider->redo, &input, &pass->view.keys, &outsider->log, err) &&
              redo_index_finish(outsider->redo, err);
    source_close(&source);
    page_source->redo = ok ? outsider->redo : NULL;
    return ok || error_is_unreadable(err) || err->code == CODE_KEY_WRONG;
}

static void judge_by_names(const struct view *view, struct page_source *page_source)
{
    const char *sign = backup_foreign_sign(view_last(view), page_source->backup);
    snprintf(page_source->kinship, sizeof page_source->kinship, "%s",
             sign ? sign : "nothing shows that it has the chain's history");
    page_source->foreign = sign;
    for (size_t i = 0; i < view->backup_count; i++) {
        if (!backup_is_same(view->backups[i].backup, page_source->backup))
            continue;
        page_source->foreign = false;
        page_source->shared_lsn =
            max_u64(view->backups[i].end_lsn, backup_end_lsn(view->backups[i].backup));
        snprintf(page_source->kinship, sizeof page_source->kinship,
                 "it is of the same backup as %s", view->backups[i].backup->name);
    }
}

static bool add_outsider(struct repair_pass *pass, const struct backup *backup, size_t outsiders,
                         struct error *err)
{
    struct outsider *outsider = calloc(1, sizeof *outsider);
    if (!outsider ||
        !vec_push(&pass->page_sources, (struct page_source){.backup = backup,
                                                            .catalog = &outsider->catalog,
                                                            .current_lsn = current_lsn(backup),
                                                            .end_lsn = backup_end_lsn(backup),
                                                            .outsider = outsider})) {
        free(outsider);
        return error_no_memory(err);
    }
    struct page_source *page_source = &pass->page_sources.items[pass->page_sources.count - 1];
    outsider->context = pass->repair->context;
    outsider->context.memory /= 2 * outsiders;
    judge_by_names(&pass->view, page_source);
    if (!read_log(pass, page_source, err))
        return error_wrap(err, "%s", backup->name);
    if (catalog_read(&outsider->catalog, backup, page_source->redo ? &outsider->log : NULL, err))
        return true;
    catalog_free(&outsider->catalog);
    return error_is_damage(err);
}

bool page_sources_read(struct repair_pass *pass, struct error *err)
{
    const struct view *view = &pass->view;
    if (pass->page_sources.count)
        return true;
    for (const struct view_backup *member = view->backups;
         member < view->backups + view->backup_count; member++) {
        struct page_source page_source = {
            .backup = member->backup,
            .catalog = &member->catalog,
            .redo = view->replayed && backup_is_unprepared(member->backup) ? view->redo : NULL,
            .current_lsn = current_lsn(member->backup),
            .end_lsn = backup_end_lsn(member->backup),
            .shared_lsn = UINT64_MAX,
            .kinship = "it is in the chain",
        };
        if (!vec_push(&pass->page_sources, page_source))
            return error_no_memory(err);
    }

    size_t outsiders = pass->chain.count - view->backup_count + pass->repair->donor_count;
    for (size_t i = 0, used = 0; i < pass->chain.count; i++) {
        const struct backup *backup = &pass->chain.members[i].backup;
        if (used < view->backup_count && view->backups[used].backup == backup)
            used++;
        else if (!add_outsider(pass, backup, outsiders, err))
            return false;
    }
    for (size_t i = 0; i < pass->repair->donor_count; i++)
        if (!add_outsider(pass, &pass->repair->donors[i], outsiders, err))
            return false;
    return true;
}

void page_sources_free(struct repair_pass *pass)
{
    vec_each (page_source, &pass->page_sources) {
        if (!page_source->outsider)
            continue;
        catalog_free(&page_source->outsider->catalog);
        redo_index_free(page_source->outsider->redo);
        free(page_source->outsider);
    }
    vec_free(&pass->page_sources);
}

const struct space_copy *page_source_copy(const struct page_source *page_source, uint32_t space,
                                          const char *name)
{
    size_t count;
    const struct space_copy *copies = catalog_find(page_source->catalog, space, &count);
    if (space != SPACE_SYSTEM)
        return count == 1 || (count && copies[0].is_new_file && !copies[1].is_new_file) ? copies
                                                                                        : NULL;
    while (count && !same_text(copies[count - 1].name, name))
        count--;
    return count ? &copies[count - 1] : NULL;
}

bool page_sources_find_format(struct repair_pass *pass, uint32_t space, const char *name,
                              struct space_format *out, struct error *err)
{
    const struct space *live = view_find_space(&pass->view, space);
    *out = (struct space_format){0};
    if (live && live->size) {
        *out = live->format;
        return true;
    }
    if (!page_sources_read(pass, err))
        return false;

    const struct page_source *best = NULL;
    vec_each (page_source, &pass->page_sources) {
        struct space_format format;
        if (best &&
            (page_source->foreign || (!best->foreign && page_source->end_lsn < best->end_lsn)))
            continue;
        if (!stored_read_format(page_source->backup, page_source_copy(page_source, space, name),
                                space, true, &format, err))
            return false;
        if (format.physical_size) {
            best = page_source;
            *out = format;
        }
    }
    return true;
}
