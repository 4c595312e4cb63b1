/* Which backups a chain needs, and whether each follows from the one before. */
#include <inttypes.h>

#include "chain/chain.h"
#include "meta/filter.h"
#include "support/path.h"

#define REPORT(report, code, about, ...) \
    report_add(report, code, &(struct place){.backup = (about)->name}, __VA_ARGS__)

static void skip(struct report *report, const struct backup *backup, const char *why,
                 const char *other)
{
    REPORT(report, CODE_SET_SKIPPED, backup, "skipped: %s %s", why, other);
}

/* Leaves out what is named twice or is in the base already; never a backup whose age is in doubt.
 */
static bool drop_applied(const struct chain *chain, size_t count, const struct backup **out,
                         size_t *selected, struct report *report)
{
    const struct backup *base = &chain->members[0].backup;
    const struct backup *behind = NULL;
    bool reaches_base = false;
    size_t applied_up_to = 0;

    for (size_t i = 1; i < count; i++)
        if (backup_is_same(&chain->members[i].backup, base) && chain->members[i].backup.has_lsns &&
            backup_is_unprepared(&chain->members[i].backup) && !backup_is_unprepared(base))
            applied_up_to = i;

    out[(*selected)++] = base;
    for (size_t i = 1; i < count; i++) {
        const struct backup *backup = &chain->members[i].backup;
        const struct backup *twin = NULL;
        for (size_t k = 0; k < *selected; k++)
            twin = backup_is_same(backup, out[k]) ? out[k] : twin;

        bool incremental = backup->checkpoints.type == BACKUP_INCREMENTAL;
        if (backup->has_lsns && (twin || i < applied_up_to)) {
            reaches_base = true;
            skip(report, backup,
                 twin && twin != base ? "it is the same backup as" : "it is already in",
                 twin ? twin->name : base->name);
        } else if (backup->has_lsns && incremental && base->sound &&
                   backup_compare_age(backup, base) < 0) {
            behind = backup;
            skip(report, backup, "it is older than", base->name);
        } else {
            out[(*selected)++] = backup;
        }
    }
    if (!behind || reaches_base || *selected > 1)
        return true;
    REPORT(report, CODE_CHAIN_BEHIND, behind,
           "it ends at LSN %" PRIu64 " (%s), but %s is already at %" PRIu64 " (%s)",
           backup_end_lsn(behind), behind->info.end_time, base->name, backup_end_lsn(base),
           base->info.end_time);
    return false;
}

/* A differential holds all that the incrementals since its own parent do. */
static void drop_covered(const struct backup **backups, size_t *count, struct report *report)
{
    for (size_t i = *count - 1; i-- > 1;) {
        const struct backup *later = backups[i + 1];
        if (!later->has_lsns || !backups[i]->has_lsns ||
            later->checkpoints.type != BACKUP_INCREMENTAL ||
            backups[i]->checkpoints.type != BACKUP_INCREMENTAL ||
            later->checkpoints.from_lsn >= backups[i]->checkpoints.to_lsn ||
            backup_link(backups[i - 1], later) == LINK_GAP)
            continue;
        skip(report, backups[i], "it is covered by", later->name);
        --*count;
        memmove(&backups[i], &backups[i + 1], (*count - i) * sizeof(const struct backup *));
    }
}

static bool check_kinds(const struct backup *const *backups, size_t count, struct report *report)
{
    const struct backup *base = backups[0];
    if (base->checkpoints.type == BACKUP_INCREMENTAL) {
        REPORT(report, CODE_BASE_INCREMENTAL, base,
               "it is an incremental, with the changes since LSN %" PRIu64,
               base->checkpoints.from_lsn);
        return false;
    }
    if (count > 1 && (base->checkpoints.type == BACKUP_FINAL || base->server_ran ||
                      !backup_has_checkpoints(base))) {
        REPORT(report, CODE_BASE_FINAL, base, "%s",
               base->checkpoints.type == BACKUP_FINAL
                   ? "it is full-prepared: its open transactions were rolled back"
                   : "it is not as a backup or a prepare left it");
        return false;
    }
    /* Only the last backup's log has counters that are in no page, so a further one mends this. */
    if (count == 1 && base->start_log == START_LOG_ABSENT) {
        struct error err;
        error_format(&err, CODE_UNSUPPORTED, 0,
                     "XtraBackup 8 began to prepare it, and may have left out the newest "
                     "AUTO_INCREMENT counters");
        err.hint = "apply a further incremental to it, finish with xtrabackup --prepare, or start "
                   "from an unprepared copy";
        return backup_report_failure(base, NULL, &err, report);
    }
    for (size_t i = 1; i < count; i++) {
        if (backups[i]->checkpoints.type != BACKUP_INCREMENTAL) {
            if (backup_has_checkpoints(backups[i]))
                REPORT(report, CODE_NOT_INCREMENTAL, backups[i], "its backup_type is %s",
                       backup_type_name(backups[i]->checkpoints.type));
            else
                REPORT(report, CODE_NOT_A_BACKUP, backups[i], "it is no backup, so leave it out");
            return false;
        }
    }
    return true;
}

/* A table that is gone, and that the child's filter lets through, was dropped. */
static void check_filter(const struct backup *parent, const struct backup *child,
                         struct report *report)
{
    if (filter_is_same(&parent->info, &child->info))
        return;
    struct filter filter;
    struct error err;
    const char *left_out = NULL;
    bool ok = filter_read(&filter, &child->info, &err) || report_failure(report, NULL, &err);
    for (size_t i = 0; ok && !left_out && i < parent->store.count; i++) {
        const struct store_entry *entry = &parent->store.entries[i];
        if (entry->role == ROLE_TABLE_FILE && ends_with(entry->path, ".frm") &&
            !store_find(&child->store, entry->path) &&
            filter_judge(&filter, entry->path) != FILTER_KEEPS)
            left_out = entry->path;
    }
    filter_free(&filter);
    if (left_out)
        REPORT(report, CODE_PARTIAL_NARROWER, child,
               "it was taken with a filter that %s was not, and lacks %s", parent->name, left_out);
}

/* MariaDB changed its log in 10.5 and in 10.8, and MySQL in 8.0. They upgrade only after a clean
 * shutdown, so the two logs share no LSN. */
static bool is_upgrade(const struct backup *parent, const struct backup *child)
{
    return parent->log.state == LOG_READABLE && child->log.state == LOG_READABLE &&
           parent->producer.dialect == child->producer.dialect &&
           child->log.checkpoint_lsn >= backup_end_lsn(parent);
}

static bool check_link(const struct backup *parent, const struct backup *child,
                       struct report *report)
{
    const char *sign = backup_foreign_sign(parent, child);
    if (sign)
        REPORT(report, CODE_CHAIN_FOREIGN, child, "it is not from the server of %s: %s",
               parent->name, sign);

    check_filter(parent, child, report);

    if (backup_link(parent, child) == LINK_GAP) {
        REPORT(report, CODE_CHAIN_GAP, child,
               "it has the changes since LSN %" PRIu64 ", but %s ends at %" PRIu64,
               child->checkpoints.from_lsn, parent->name, backup_end_lsn(parent));
        return false;
    }
    if (backup_is_unprepared(parent) && !log_same_kind(&parent->log, &child->log) &&
        !is_upgrade(parent, child)) {
        REPORT(report, CODE_UNSUPPORTED, child,
               "its log (%s) is of another kind than that of %s (%s), and no upgrade explains that",
               child->log.description, parent->name, parent->log.description);
        return false;
    }
    return true;
}

/* A differential's parent need not come right before it. A prepared base that is ahead of the
 * parent no longer shows what it was made of, which leaves the matter to check/history.h. */
static void check_sealed_parent(const struct backup *const *backups, size_t child_at,
                                struct report *report)
{
    const struct backup *child = backups[child_at];
    const struct backup *before = backups[child_at - 1];
    const struct manifest_identity *parent = &child->manifest.parent;
    if (!backup_is_sealed(child) || !*parent->uuid ||
        (!backup_is_unprepared(backups[0]) && backups[0]->checkpoints.to_lsn > parent->to_lsn))
        return;
    for (size_t i = 0; i < child_at; i++) {
        struct manifest_identity identity = backup_identity(backups[i]);
        if (!*identity.uuid || same_text(identity.uuid, parent->uuid))
            return;
    }
    REPORT(report, backup_same_run(before, child) ? CODE_PARENT_OTHER : CODE_CHAIN_FOREIGN, child,
           "it was sealed as the child of backup %s, and %s is backup %s", parent->uuid,
           before->name, backup_identity(before).uuid);
}

static bool report_faults(const struct chain *chain, const struct backup *const *backups,
                          size_t count, struct report *report)
{
    bool sound = true;
    for (size_t i = 0, k = 0; k < count; i++) {
        if (&chain->members[i].backup != backups[k])
            continue;
        report_merge(report, &chain->members[i].faults, NULL, NULL);
        sound &= backups[k++]->sound;
    }
    return sound;
}

bool chain_select(const struct chain *chain, size_t count, const struct backup **out,
                  size_t *selected, struct report *report)
{
    *selected = 0;
    bool ok = drop_applied(chain, count, out, selected, report);
    drop_covered(out, selected, report);
    if (!report_faults(chain, out, *selected, report) || !ok ||
        !check_kinds(out, *selected, report))
        return false;
    for (size_t i = 1; i < *selected; i++) {
        bool fits = check_link(out[i - 1], out[i], report);
        if (fits)
            check_sealed_parent(out, i, report);
        ok &= fits;
    }
    return ok;
}
