/* The traces of a prepare that stopped half-way, and what can still be saved. */
#include "commands/inspect/inspection.h"
#include "commands/inspect/values.h"
#include "findings/sql_name.h"
#include "meta/traces.h"
#include "prepare/journal/journal.h"
#include "support/path.h"

static void add_sign(json_t *out, const char *sign, json_t *found, const char *outlook)
{
    json_t *item = append_object(out, "signs");
    put_text(item, "sign", sign);
    put(item, "found", found);
    put_text(item, "outlook", outlook);
}

static void describe_journal(const struct journal *journal, json_t *out)
{
    size_t phases = 0;
    vec_each (step, &journal->plan.steps)
        phases += step->kind == STEP_BARRIER ||
                  step + 1 == journal->plan.steps.items + journal->plan.steps.count;
    json_t *note = json_loads(journal->note, 0, NULL);
    put_text(out, "command", json_string_value(json_object_get(note, "command")));
    json_decref(note);
    vec_each (backup, &journal->plan.backups)
        append(out, "incrementals", printable_json(backup->name));
    add_sign(out, "journal",
             json_sprintf("its journal has %" PRIu32 " of %zu phases done", journal->phases_done,
                          phases),
             "nothing is lost: run the same command again, with the same backups");
}

static void describe_own_run(struct inspection *inspection, const struct backup *backup,
                             json_t *out)
{
    struct path path;
    struct error err;
    if (backup->store.kind == STORE_FOLDER && path_join(&path, backup->name, JOURNAL_FILE, &err) &&
        fs_exists(inspection->context->fs, path.text)) {
        struct journal journal;
        if (!journal_open(&journal, inspection->context, backup->name, true, &err))
            backup_report_failure(backup, NULL, &err, &inspection->aside);
        else if (journal.begun)
            describe_journal(&journal, out);
        journal_close(&journal);
    }
    if (!json_object_size(out) && backup->checkpoints.type == BACKUP_UNFINISHED)
        add_sign(out, "fence", json_string("it is fenced off, so that no server starts on it"),
                 "run the same command again; it says whether it can go on");
}

/* Any backup of the chain may know the name that belongs to a parked space. */
static const char *proper_name(const struct inspection *inspection, uint32_t space)
{
    const char *name = NULL;
    vec_each (facts, &inspection->backups) {
        size_t count;
        const struct space_copy *copy =
            facts->has_catalog ? catalog_find(&facts->catalog, space, &count) : NULL;
        if (copy && parked_space(copy->name) == SPACE_NONE)
            name = copy->name;
    }
    return name;
}

static void describe_parked(const struct inspection *inspection, const struct backup *backup,
                            size_t count, json_t *out)
{
    for (size_t i = 0; i < backup->store.count; i++) {
        const struct store_entry *entry = &backup->store.entries[i];
        if (!is_parked(entry))
            continue;
        const char *name = proper_name(inspection, parked_space(entry->path));
        json_t *item = append_object(out, "parked");
        put_text(item, "file", entry->path);
        put_number(item, "space", parked_space(entry->path));
        put_text(item, "table", name ? sql_name(name).text : NULL);
    }
    add_sign(out, "parked-files",
             json_sprintf("%zu of its tablespaces %s parked under a temporary name", count,
                          count == 1 ? "is" : "are"),
             "they hold live data: do not delete them; xbprepare finds them by space id");
}

static void describe_deltas(const struct inspection *inspection, const struct backup *backup,
                            const struct vendor_traces *traces, json_t *out)
{
    if (traces->half_renamed)
        add_sign(out, "half-renamed", json_string("it had begun to rename the deltas"),
                 "their pages are still there, under wrong names: try xbprepare repair, or copy "
                 "the incremental again");
    size_t used = traces->used_deltas;
    /* One delta that is missing beside a base that no prepare has touched was simply lost. */
    const struct backup *base = &inspection->discovery.chain.members[0].backup;
    if (!used || (used == 1 && backup_is_unprepared(base)))
        return;
    add_sign(out, "used-deltas",
             json_sprintf("it lacks %zu of its %zu deltas, whose .meta files are left", used,
                          traces->metas),
             !backup_is_unprepared(base) && backup_is_same(base, backup)
                 ? "the base has this backup in it already; only a fresh copy fits another base"
                 : "their pages are only in the base that the prepare ran on: keep that base, and "
                   "try xbprepare repair on the two; the vendor's tool would delete those tables");
}

static void describe_vendor_run(const struct inspection *inspection,
                                const struct backup_facts *facts, json_t *out)
{
    const struct backup *backup = facts->backup;
    struct vendor_traces traces = vendor_traces_find(backup);
    if (traces.parked)
        describe_parked(inspection, backup, traces.parked, out);
    if (backup->checkpoints.type == BACKUP_INCREMENTAL)
        describe_deltas(inspection, backup, &traces, out);
    /* A quiet server's backup has such a log too, but then that is no fault. */
    if (backup_is_unprepared(backup) && backup->log_entry &&
        report_has(&facts->found->member.faults, CODE_REDO_MISSING) && log_is_emptied(&backup->log))
        add_sign(out, "emptied-log",
                 json_string("its log is emptied, but it is not marked as prepared"),
                 "the log's changes are only in the base that the prepare ran on, if anywhere: "
                 "keep that base, or copy the log again");
    if (report_has(&facts->found->member.faults, CODE_VENDOR_UNFINISHED))
        add_sign(out, "stale-files",
                 json_string("InnoDB has the incremental, but the other files were not replaced"),
                 "the incremental still has them: try xbprepare repair on the two");
}

json_t *backup_facts_describe_interruption(struct inspection *inspection,
                                           const struct backup_facts *facts)
{
    json_t *out = json_object();
    describe_own_run(inspection, facts->backup, out);
    bool own = json_object_size(out);
    if (!own)
        describe_vendor_run(inspection, facts, out);
    if (!json_object_size(out)) {
        json_decref(out);
        return NULL;
    }
    put_text(out, "by", own ? "xbprepare" : "vendor");
    return out;
}
