/* Which sets a chain needs, and whether each follows from the one before. */
#include <inttypes.h>

#include "chain/chain.h"
#include "meta/filter.h"
#include "support/path.h"

#define REPORT(report, code, about, ...) \
    report_add(report, code, &(struct place){.set = (about)->name}, __VA_ARGS__)

static void skip(struct report *report, const struct set *set, const char *why, const char *other)
{
    REPORT(report, CODE_SET_SKIPPED, set, "skipped: %s %s", why, other);
}

/* Leaves out what is named twice or is in the base already; never a set whose age is in doubt. */
static bool drop_applied(const struct chain *chain, size_t count, const struct set **out,
                         size_t *selected, struct report *report)
{
    const struct set *base = &chain->members[0].set;
    const struct set *behind = NULL;
    bool reaches_base = false;
    size_t applied_up_to = 0;

    for (size_t i = 1; i < count; i++)
        if (set_is_same(&chain->members[i].set, base) && chain->members[i].set.dated &&
            set_is_raw(&chain->members[i].set) && !set_is_raw(base))
            applied_up_to = i;

    out[(*selected)++] = base;
    for (size_t i = 1; i < count; i++) {
        const struct set *set = &chain->members[i].set;
        const struct set *twin = NULL;
        for (size_t k = 0; k < *selected; k++)
            twin = set_is_same(set, out[k]) ? out[k] : twin;

        bool incremental = set->checkpoints.type == BACKUP_INCREMENTAL;
        if (set->dated && (twin || i < applied_up_to)) {
            reaches_base = true;
            skip(report, set,
                 twin && twin != base ? "it is the same backup as" : "it is already in",
                 twin ? twin->name : base->name);
        } else if (set->dated && incremental && base->sound && set_compare_age(set, base) < 0) {
            behind = set;
            skip(report, set, "it is older than", base->name);
        } else {
            out[(*selected)++] = set;
        }
    }
    if (!behind || reaches_base || *selected > 1)
        return true;
    REPORT(report, CODE_CHAIN_BEHIND, behind,
           "it ends at LSN %" PRIu64 " (%s), but %s is already at %" PRIu64 " (%s)",
           set_end_lsn(behind), behind->info.end_time, base->name, set_end_lsn(base),
           base->info.end_time);
    return false;
}

/* A differential holds all that the incrementals since its own parent do. */
static void drop_covered(const struct set **sets, size_t *count, struct report *report)
{
    for (size_t i = *count - 1; i-- > 1;) {
        const struct set *later = sets[i + 1];
        if (!later->dated || !sets[i]->dated || later->checkpoints.type != BACKUP_INCREMENTAL ||
            sets[i]->checkpoints.type != BACKUP_INCREMENTAL ||
            later->checkpoints.from_lsn >= sets[i]->checkpoints.to_lsn ||
            set_link(sets[i - 1], later) == LINK_GAP)
            continue;
        skip(report, sets[i], "it is covered by", later->name);
        --*count;
        memmove(&sets[i], &sets[i + 1], (*count - i) * sizeof(const struct set *));
    }
}

static bool check_kinds(const struct set *const *sets, size_t count, struct report *report)
{
    const struct set *base = sets[0];
    if (base->checkpoints.type == BACKUP_INCREMENTAL) {
        REPORT(report, CODE_BASE_INCREMENTAL, base,
               "it is an incremental, with the changes since LSN %" PRIu64,
               base->checkpoints.from_lsn);
        return false;
    }
    if (count > 1 &&
        (base->checkpoints.type == BACKUP_FINAL || base->used || !set_is_backup(base))) {
        REPORT(report, CODE_BASE_FINAL, base, "%s",
               base->checkpoints.type == BACKUP_FINAL
                   ? "it is full-prepared: its open transactions were rolled back"
                   : "it is not as a backup or a prepare left it");
        return false;
    }
    for (size_t i = 1; i < count; i++) {
        if (sets[i]->checkpoints.type != BACKUP_INCREMENTAL) {
            if (set_is_backup(sets[i]))
                REPORT(report, CODE_NOT_INCREMENTAL, sets[i], "its backup_type is %s",
                       backup_type_name(sets[i]->checkpoints.type));
            else
                REPORT(report, CODE_NOT_A_BACKUP, sets[i], "it is no backup, so leave it out");
            return false;
        }
    }
    return true;
}

/* A table that is gone, and that the child's filter lets through, was dropped. */
static void check_filter(const struct set *parent, const struct set *child, struct report *report)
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

static bool check_link(const struct set *parent, const struct set *child, struct report *report)
{
    const char *sign = set_foreign_sign(parent, child);
    if (sign)
        REPORT(report, CODE_CHAIN_FOREIGN, child, "it is not from the server of %s: %s",
               parent->name, sign);

    check_filter(parent, child, report);

    if (set_link(parent, child) == LINK_GAP) {
        REPORT(report, CODE_CHAIN_GAP, child,
               "it has the changes since LSN %" PRIu64 ", but %s ends at %" PRIu64,
               child->checkpoints.from_lsn, parent->name, set_end_lsn(parent));
        return false;
    }
    if (set_is_raw(parent) && parent->log.family != child->log.family) {
        REPORT(report, CODE_UNSUPPORTED, child,
               "its log (%s) is of another kind than that of %s (%s); apply the sets before the "
               "server's upgrade first",
               child->log.description, parent->name, parent->log.description);
        return false;
    }
    return true;
}

static bool report_faults(const struct chain *chain, const struct set *const *sets, size_t count,
                          struct report *report)
{
    bool sound = true;
    for (size_t i = 0, k = 0; k < count; i++) {
        if (&chain->members[i].set != sets[k])
            continue;
        report_copy(report, &chain->members[i].faults);
        sound &= sets[k++]->sound;
    }
    return sound;
}

bool chain_select(const struct chain *chain, size_t count, const struct set **out, size_t *selected,
                  struct report *report)
{
    *selected = 0;
    bool ok = drop_applied(chain, count, out, selected, report);
    drop_covered(out, selected, report);
    if (!report_faults(chain, out, *selected, report) || !ok ||
        !check_kinds(out, *selected, report))
        return false;
    for (size_t i = 1; i < *selected; i++)
        ok &= check_link(out[i - 1], out[i], report);
    return ok;
}
