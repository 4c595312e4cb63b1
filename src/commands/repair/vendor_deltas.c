/* An incremental that the vendor's prepare has used up in part. That deletes each delta once it has
 * written it into the base, and moves each .new there. A delta that is not needed gets an empty one
 * in its place. */
#include <inttypes.h>

#include "check/stand_ins.h"
#include "check/stored.h"
#include "commands/repair/edit.h"
#include "commands/repair/page_source.h"
#include "delta/delta.h"

#define NO_TRACE                                                                         \
    "it left no page in the base, as an empty delta would not; had it been lost before " \
    "that prepare, it would look the same"

static bool is_created_in(const struct catalog *catalog, uint32_t space)
{
    size_t count;
    const struct file_op *const *ops = catalog_file_ops(catalog, space, &count);
    while (count && ops[count - 1]->kind != FILE_OP_CREATE)
        count--;
    return count;
}

static bool is_lone_meta(const struct space_copy *copy)
{
    return copy->kind == COPY_DELTA && !copy->entry && !copy->dead && !copy->meta_missing;
}

static bool stand_in(struct repair_pass *pass, const struct backup *backup,
                     const struct space_copy *copy, bool in_base, struct error *err)
{
    struct file_name file = copy_stem(copy, ".delta");
    uint8_t list[STAND_IN_MARK_AT + sizeof STAND_IN_MARK] = {0};
    if (in_base)
        memcpy(list + STAND_IN_MARK_AT, STAND_IN_MARK, sizeof STAND_IN_MARK);
    put_be32(list, DELTA_LAST);
    put_be32(list + 4, PAGE_NONE);
    return edit_write(pass, backup, file.text, list, sizeof list, err) &&
           edit_extend(pass, backup, file.text, copy->page_size, err);
}

/* The base's own file for a delta of the next backup; one that this repair has made is no evidence.
 */
static const struct space_copy *base_copy(const struct repair_pass *pass,
                                          const struct space_copy *delta)
{
    const struct space_copy *copy =
        page_source_copy(pass->page_sources.items, delta->space, delta->name);
    return copy && copy->entry && !edit_was_made(pass, view_base(&pass->view), copy->entry->path)
               ? copy
               : NULL;
}

/* The LSN of a sound page in the base that only the next backup can have put there; or 0. */
static bool find_trace(struct repair_pass *pass, const struct space_copy *delta, uint64_t *trace,
                       struct error *err)
{
    const struct view *view = &pass->view;
    const struct space *space = view_find_space(view, delta->space);
    struct space_format format;
    struct stored stored = {0};
    uint8_t page[PAGE_SIZE_MAX];
    uint32_t first_page = 0;
    for (uint32_t i = 0; space && i < space->file_count; i++)
        if (same_text(space->files[i].name, delta->name))
            first_page = space->files[i].first_page;

    struct page_codec *codec = page_codec_new(&pass->view.keys);
    bool ok =
        (codec || error_no_memory(err)) &&
        page_sources_find_format(pass, delta->space, delta->name, &format, err) &&
        (!format.physical_size ||
         stored_open(&stored, view_base(view), base_copy(pass, delta), format.physical_size, err));
    *trace = 0;
    for (uint32_t at = 0; ok && !*trace && at < stored_end(&stored); at++) {
        struct page_result result;
        ok = stored_read(&stored, at, page, err);
        if (!ok || page_lsn(page) <= view->backups[0].end_lsn ||
            page_lsn(page) > view->backups[1].end_lsn)
            continue;
        ok = page_decode(codec, &format, first_page + at, page, &result, err);
        if (ok && page_is_intact(result.state))
            *trace = page_lsn(page);
    }
    stored_close(&stored);
    page_codec_free(codec);
    return ok;
}

/* XtraBackup's prepare gives pages new LSNs of its own, which would pass for traces. */
static bool may_be_half_applied(const struct view *view, size_t index)
{
    const struct backup *base = view_base(view);
    return index == 1 && base->checkpoints.type == BACKUP_PREPARED &&
           !base->producer.prepare_changes_pages;
}

/* The vendor begins with the system and undo tablespaces, and every change touches one of them. */
static bool find_beginning(struct repair_pass *pass, bool *began_here, struct error *err)
{
    vec_each (copy, &pass->view.backups[1].catalog.copies) {
        uint64_t trace = 0;
        if (!*began_here && is_lone_meta(copy) && !strchr(copy->name, '/') &&
            !find_trace(pass, copy, &trace, err))
            return false;
        *began_here |= trace != 0;
    }
    return true;
}

static bool excuse_delta(struct repair_pass *pass, size_t index, const struct space_copy *copy,
                         bool began_here, struct error *err)
{
    const struct view *view = &pass->view;
    const struct view_backup *member = &view->backups[index];
    const struct space *space = view_find_space(view, copy->space);
    struct file_name file = copy_stem(copy, ".delta");
    struct place place = {member->backup->name, file.text,
                          strchr(file.text, '/') ? copy->name : NULL, true, .space = copy->space};

    bool unbroken = member->floor_lsn <= member[-1].end_lsn;
    if (!(space && space->partly_unlogged) &&
        (unbroken || is_created_in(&member->catalog, copy->space))) {
        pass_fixed(pass, &place, "it is not needed: the log has every change since %s",
                   unbroken ? "the backup before" : "the tablespace was created");
        return stand_in(pass, member->backup, copy, false, err);
    }

    uint64_t trace = 0;
    if (may_be_half_applied(view, index) && !find_trace(pass, copy, &trace, err))
        return false;
    if (trace) {
        pass_fixed(pass, &place,
                   "it is in the base already: a prepare deletes a delta once it has written it, "
                   "and the base's file has a page of this backup, with LSN %" PRIu64,
                   trace);
    } else if (began_here && base_copy(pass, copy)) {
        /* Likely, but no proof. Nothing else is fixed without the user's word, since that would
         * take the evidence away. */
        if (!report_accepts(&pass->repair->fixes, CODE_DELTA_UNPROVEN, &place))
            return error_set(err, CODE_DELTA_UNPROVEN, "%s/%s: " NO_TRACE, place.backup,
                             place.file);
        report_add(&pass->repair->fixes, CODE_DELTA_UNPROVEN, &place, NO_TRACE);
        pass_fixed(pass, &place,
                   "it had nothing that the base lacks: a prepare wrote this backup's system pages "
                   "into the base, and deletes a delta once it has written it");
    } else {
        return !space || pass_refuse(pass, &place,
                                     "its pages are not in the base, and no log has the changes "
                                     "from LSN %" PRIu64 " to %" PRIu64,
                                     member[-1].end_lsn, member->floor_lsn);
    }
    return stand_in(pass, member->backup, copy, trace != 0, err);
}

/* The log has all of a tablespace that it creates, whatever state the file is in by now. */
static bool return_new_file(struct repair_pass *pass, uint32_t space, struct error *err)
{
    const struct view_backup *base = pass->view.backups;
    const struct view_backup *next = base + 1;
    const char *name = catalog_logged_name(&next->catalog, space);
    size_t count;
    if (!name || !is_ibd(name) || is_work_table(name) ||
        catalog_find(&next->catalog, space, &count) || backup_uses_name(next->backup, name, NULL) ||
        !is_created_in(&next->catalog, space))
        return true;
    const struct space_copy *copy = catalog_find(&base->catalog, space, &count);
    if (!copy && !next->backup->log.format.has_unlogged_changes)
        copy = catalog_find_nameless(&base->catalog, name);
    if (!copy || !same_text(copy->name, name))
        return true;

    struct file_name file = with_extension(name, ".new");
    pass_fixed(pass, &(struct place){next->backup->name, file.text, name, true, .space = space},
               "took it back from the base, where a prepare had moved it: this backup's log "
               "creates the tablespace under that name");
    return edit_copy(pass, next->backup, file.text, base->backup, copy->entry, err) &&
           edit_set_aside(pass, base->backup, copy->entry, err);
}

static bool repair_backup(struct repair_pass *pass, size_t index, struct error *err)
{
    const struct catalog *catalog = &pass->view.backups[index].catalog;
    bool half_applied = may_be_half_applied(&pass->view, index);
    bool began_here = false;
    bool ok =
        page_sources_read(pass, err) && (!half_applied || find_beginning(pass, &began_here, err));
    vec_each (copy, &catalog->copies)
        if (ok && is_lone_meta(copy))
            ok = excuse_delta(pass, index, copy, began_here, err);
    for (size_t i = 0; ok && half_applied && i < catalog->file_ops.count; i++)
        if (!i || catalog->file_ops.items[i - 1]->space != catalog->file_ops.items[i]->space)
            ok = return_new_file(pass, catalog->file_ops.items[i]->space, err);
    return ok;
}

bool repair_vendor_deltas(struct repair_pass *pass, struct error *err)
{
    if (!pass_is_traced(pass) || !pass->view.replayed ||
        !report_count(&pass->found, SEVERITY_ERROR))
        return true;
    for (size_t index = 1; index < pass->view.backup_count; index++)
        if (!repair_backup(pass, index, err))
            return false;
    return true;
}
