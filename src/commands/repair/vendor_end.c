/* A vendor's prepare that died after it had replayed the log. It stamps the base with the log's
 * end, then writes the checkpoints file, and only then takes over the incremental's other files. */
#include <inttypes.h>
#include <stdio.h>

#include "commands/repair/edit.h"
#include "meta/traces.h"

bool vendor_has_reached(const struct backup *backup, uint64_t stamp)
{
    return backup_is_unprepared(backup) && stamp >= backup->checkpoints.last_lsn &&
           stamp - backup->checkpoints.last_lsn <= STAMP_SLACK;
}

static bool mark_applied(struct repair_pass *pass, const struct backup *base,
                         const struct backup *last, struct error *err)
{
    struct checkpoints checkpoints = last->checkpoints;
    char text[CHECKPOINTS_TEXT_MAX];
    checkpoints.type = BACKUP_PREPARED;
    checkpoints.from_lsn = 0;
    return edit_write(pass, base, base->checkpoints_entry->path, text,
                      checkpoints_format(&checkpoints, text), err);
}

static bool finish_base(struct repair_pass *pass, const struct backup *base, struct error *err)
{
    uint64_t stamp;
    if (!base->log_entry || !log_is_emptied(&base->log) ||
        !pass_found(pass, CODE_REDO_MISSING, base))
        return true;
    if (!backup_read_start_lsn(base, &stamp, err))
        return false;
    struct place place = {.backup = base->name, .file = base->checkpoints_entry->path};
    if (!vendor_has_reached(base, stamp))
        return pass_refuse(pass, &place,
                           "its log is gone, and no prepare has stamped it with LSN %" PRIu64,
                           base->checkpoints.last_lsn);
    pass_fixed(pass, &place,
               "marked it as log-applied: a prepare stamped the base with LSN %" PRIu64
               ", which it does only once it has replayed all of the log",
               stamp);
    return mark_applied(pass, base, base, err);
}

static bool comes_from_last_backup(const struct store_entry *entry)
{
    return entry->role == ROLE_TABLE_FILE || entry->role == ROLE_ENGINE_FILE ||
           entry->role == ROLE_POSITION;
}

static bool note_database(void *context, const char *name, enum entry_type type, struct error *err)
{
    return type != ENTRY_FOLDER || !folder_has_role(name) ||
           draft_prune(&((struct repair_pass *)context)->repair->draft, name, err);
}

/* All or none, since Aria's tables and its log belong together. */
static bool take_other_files(struct repair_pass *pass, const struct backup *base,
                             const struct backup *from, struct error *err)
{
    const struct context *real = pass->repair->draft.real;
    bool ok = fs_list(real->fs, base->store.path, note_database, pass, err);
    for (const struct store_entry *entry = base->store.entries;
         ok && entry < base->store.entries + base->store.count; entry++)
        if (comes_from_last_backup(entry) && !store_find(&from->store, entry->path))
            ok = edit_set_aside(pass, base, entry, err);
    for (const struct store_entry *entry = from->store.entries;
         ok && entry < from->store.entries + from->store.count; entry++)
        if (comes_from_last_backup(entry))
            ok = edit_copy(pass, base, entry->path, from, entry, err);
    return ok && (!from->has_aria ||
                  edit_write(pass, base, ARIA_CONTROL, from->aria.bytes, from->aria.size, err));
}

static bool is_used_up(const struct backup *backup)
{
    struct vendor_traces traces = vendor_traces_find(backup);
    return traces.metas && !traces.has_deltas;
}

static bool finish_incremental(struct repair_pass *pass, const struct backup *base,
                               struct error *err)
{
    for (size_t i = pass->chain.count; --i;) {
        const struct backup *backup = &pass->chain.members[i].backup;
        if (backup_is_same(backup, base))
            break;
        bool linked = backup_link(base, backup) == LINK_EXACT ||
                      backup->checkpoints.to_lsn == base->checkpoints.to_lsn;
        if (!vendor_has_reached(backup, base->start_lsn) || !backup->info.whole || !linked ||
            !is_used_up(backup) || backup_foreign_sign(base, backup) ||
            backup_compare_time(backup, base) < 0)
            continue;
        pass_fixed(pass, &(struct place){.backup = base->name},
                   "finished the prepare of %s by taking its other files and its LSNs: its deltas "
                   "are used up, and the base is stamped with the end of its log, %" PRIu64,
                   backup->name, base->start_lsn);
        return take_other_files(pass, base, backup, err) && mark_applied(pass, base, backup, err);
    }
    return true;
}

/* The info file may have been copied before the rest. A prepared base that has lost a .frm later
 * is in the same state. */
static bool finish_files(struct repair_pass *pass, const struct backup *base, struct error *err)
{
    struct repair *repair = pass->repair;
    if (!base->info_entry || edit_was_made(pass, base, base->info_entry->path) ||
        (!pass_found(pass, CODE_TABLE_FILE_MISSING, base) &&
         !pass_found(pass, CODE_ARIA_LOG, base)))
        return true;
    for (size_t i = 1; i < pass->chain.count + repair->donor_count; i++) {
        const struct backup *backup = i < pass->chain.count
                                          ? &pass->chain.members[i].backup
                                          : &repair->donors[i - pass->chain.count];
        bool helps = backup_is_same(backup, base) && !backup->server_ran;
        fault_each (fault, &pass->found)
            if (fault->code == CODE_TABLE_FILE_MISSING || fault->code == CODE_ARIA_LOG)
                helps = helps && fault->place.file && store_find(&backup->store, fault->place.file);
        if (!helps)
            continue;
        pass_fixed(pass, &(struct place){.backup = base->name},
                   "took all files but InnoDB's from %s: the base was prepared up to that backup, "
                   "whose uuid its info file has",
                   backup->name);
        return take_other_files(pass, base, backup, err);
    }
    return true;
}

bool repair_vendor_end(struct repair_pass *pass, struct error *err)
{
    const struct backup *base = &pass->chain.members[0].backup;
    size_t edits = pass->repair->draft.edits;
    if (!base->producer.prepare_stamps_end || !report_count(&pass->found, SEVERITY_ERROR))
        return true;
    if (base->checkpoints.type == BACKUP_FULL)
        return finish_base(pass, base, err);
    return base->checkpoints.type != BACKUP_PREPARED ||
           (finish_incremental(pass, base, err) &&
            (pass->repair->draft.edits != edits || finish_files(pass, base, err)));
}
