/* A vendor's prepare that died after it had replayed the log. It stamps the base with the log's
 * end, then writes the checkpoints file, and only then takes over the incremental's other files. */
#include <inttypes.h>
#include <stdio.h>

#include "commands/repair/edit.h"

bool vendor_has_reached(const struct set *set, uint64_t stamp)
{
    return set_is_raw(set) && stamp >= set->checkpoints.last_lsn &&
           stamp - set->checkpoints.last_lsn <= STAMP_SLACK;
}

static bool mark_applied(struct round *round, const struct set *base, const struct set *last,
                         struct error *err)
{
    struct checkpoints checkpoints = last->checkpoints;
    char text[CHECKPOINTS_TEXT_MAX];
    checkpoints.type = BACKUP_PREPARED;
    checkpoints.from_lsn = 0;
    return edit_write(round, base, base->checkpoints_entry->path, text,
                      checkpoints_format(&checkpoints, text), err);
}

static bool finish_base(struct round *round, const struct set *base, struct error *err)
{
    uint64_t stamp;
    if (!base->log_entry || (base->log.family != LOG_SPENT && !base->log.only_checkpoint) ||
        !round_found(round, CODE_REDO_MISSING, base))
        return true;
    if (!set_read_start_lsn(base, &stamp, err))
        return false;
    struct place place = {.set = base->name, .file = base->checkpoints_entry->path};
    if (!vendor_has_reached(base, stamp))
        return round_refuse(round, &place,
                            "its log is gone, and no prepare has stamped it with LSN %" PRIu64,
                            base->checkpoints.last_lsn);
    round_fixed(round, &place,
                "marked it as log-applied: a prepare stamped the base with LSN %" PRIu64
                ", which it does only once it has replayed all of the log",
                stamp);
    return mark_applied(round, base, base, err);
}

static bool comes_from_last_set(const struct store_entry *entry)
{
    return entry->role == ROLE_TABLE_FILE || entry->role == ROLE_ENGINE_FILE ||
           entry->role == ROLE_POSITION;
}

static bool note_database(void *context, const char *name, enum entry_type type, struct error *err)
{
    return type != ENTRY_FOLDER || !folder_has_role(name) ||
           draft_prune(&((struct round *)context)->repair->draft, name, err);
}

/* All or none, since Aria's tables and its log belong together. */
static bool take_other_files(struct round *round, const struct set *base, const struct set *from,
                             struct error *err)
{
    const struct context *real = round->repair->draft.real;
    bool ok = fs_list(real->fs, base->store.path, note_database, round, err);
    for (const struct store_entry *entry = base->store.entries;
         ok && entry < base->store.entries + base->store.count; entry++)
        if (comes_from_last_set(entry) && !store_find(&from->store, entry->path))
            ok = edit_set_aside(round, base, entry, err);
    for (const struct store_entry *entry = from->store.entries;
         ok && entry < from->store.entries + from->store.count; entry++)
        if (comes_from_last_set(entry))
            ok = edit_copy(round, base, entry->path, from, entry, err);
    return ok && (!from->has_aria ||
                  edit_write(round, base, ARIA_CONTROL, from->aria.bytes, from->aria.size, err));
}

static bool is_used_up(const struct set *set)
{
    size_t metas = 0;
    for (size_t i = 0; i < set->store.count; i++) {
        if (set->store.entries[i].role == ROLE_DELTA)
            return false;
        metas += set->store.entries[i].role == ROLE_META;
    }
    return metas;
}

static bool finish_incremental(struct round *round, const struct set *base, struct error *err)
{
    for (size_t i = round->chain.count; --i;) {
        const struct set *set = &round->chain.members[i].set;
        if (set_is_same(set, base))
            break;
        bool linked = set_link(base, set) == LINK_EXACT ||
                      set->checkpoints.to_lsn == base->checkpoints.to_lsn;
        if (!vendor_has_reached(set, base->start_lsn) || !set->info.whole || !linked ||
            !is_used_up(set) || set_foreign_sign(base, set) || set_compare_time(set, base) < 0)
            continue;
        round_fixed(round, &(struct place){.set = base->name},
                    "finished the prepare of %s by taking its other files and its LSNs: its deltas "
                    "are used up, and the base is stamped with the end of its log, %" PRIu64,
                    set->name, base->start_lsn);
        return take_other_files(round, base, set, err) && mark_applied(round, base, set, err);
    }
    return true;
}

/* The info file may have been copied before the rest. A prepared base that has lost a .frm later
 * is in the same state. */
static bool finish_files(struct round *round, const struct set *base, struct error *err)
{
    struct repair *repair = round->repair;
    if (!base->info_entry || edit_was_made(round, base, base->info_entry->path) ||
        (!round_found(round, CODE_TABLE_FILE_MISSING, base) &&
         !round_found(round, CODE_ARIA_LOG, base)))
        return true;
    for (size_t i = 1; i < round->chain.count + repair->donor_count; i++) {
        const struct set *set = i < round->chain.count ? &round->chain.members[i].set
                                                       : &repair->donors[i - round->chain.count];
        bool helps = set_is_same(set, base) && !set->used;
        vec_each (finding, &round->found.findings)
            if (finding->code == CODE_TABLE_FILE_MISSING || finding->code == CODE_ARIA_LOG)
                helps =
                    helps && finding->place.file && store_find(&set->store, finding->place.file);
        if (!helps)
            continue;
        round_fixed(round, &(struct place){.set = base->name},
                    "took all files but InnoDB's from %s: the base was prepared up to that backup, "
                    "whose uuid its info file has",
                    set->name);
        return take_other_files(round, base, set, err);
    }
    return true;
}

bool repair_vendor_end(struct round *round, struct error *err)
{
    const struct set *base = &round->chain.members[0].set;
    size_t edits = round->repair->draft.edits;
    if (base->dialect != DIALECT_MARIADB || !report_count(&round->found, SEVERITY_ERROR))
        return true;
    if (base->checkpoints.type == BACKUP_FULL)
        return finish_base(round, base, err);
    return base->checkpoints.type != BACKUP_PREPARED ||
           (finish_incremental(round, base, err) &&
            (round->repair->draft.edits != edits || finish_files(round, base, err)));
}
