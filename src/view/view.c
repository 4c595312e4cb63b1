#include "view/view.h"

#include <inttypes.h>

#include "crypto/keyring.h"
#include "store/tape.h"
#include "support/path.h"
#include "view/accepted.h"
#include "view/keys.h"
#include "view/lineage.h"
#include "view/space_load.h"
#include "view/vendor_traces.h"

static int compare_spaces(const void *a, const void *b)
{
    return compare_u64(((const struct space *)a)->id, ((const struct space *)b)->id);
}

const struct space *view_find_space(const struct view *view, uint32_t id)
{
    return vec_search(&view->spaces, &(struct space){.id = id}, compare_spaces);
}

bool space_is_table(const struct space *space)
{
    const char *name = space->files[0].name;
    return space->id != SPACE_SYSTEM && is_ibd(name) && !same_text(name, "mysql.ibd");
}

bool view_file_is_taped(const struct space_file *file)
{
    return file->whole.copy && store_entry_is_taped(file->whole.copy->entry);
}

bool view_file_is_in_base(const struct view *view, const struct space_file *file)
{
    return file->whole.copy && file->whole.backup == 0 &&
           store_entry_is_plain(&view_base(view)->store, file->whole.copy->entry);
}

struct place view_place(const struct view *view, const struct space *space,
                        const struct space_layer *layer)
{
    struct place place = {
        .table = space_is_table(space) ? space->files[0].name : NULL,
        .has_space = true,
        .space = space->id,
    };
    if (layer && layer->copy) {
        place.backup = view->backups[layer->backup].backup->name;
        place.file = layer->copy->entry ? layer->copy->entry->path : layer->copy->name;
    } else {
        place.file = space->files[0].name;
    }
    return place;
}

static bool select_backups(struct view *view, size_t members)
{
    const struct backup **backups = calloc(members, sizeof(const struct backup *));
    view->backups = calloc(members, sizeof *view->backups);
    if (!backups || !view->backups) {
        free(backups);
        report_add(view->report, CODE_NO_MEMORY, NULL, "out of memory");
        return false;
    }
    view->member_count = members;
    bool ok = chain_select(view->chain, members, backups, &view->backup_count, view->report);
    for (size_t i = 0; i < view->backup_count; i++)
        view->backups[i] =
            (struct view_backup){.backup = backups[i], .end_lsn = backup_end_lsn(backups[i])};
    free(backups);
    view->dialect = view_last(view)->producer.dialect;
    return ok;
}

enum code view_replay_code(const struct view *view, enum code cause)
{
    bool excused = view->need == REPLAY_OPTIONAL ||
                   (view->need == REPLAY_WITHOUT_KEYS && cause == CODE_KEY_MISSING);
    return excused ? CODE_NOT_CHECKED : cause;
}

/* Finds out whether the logs can be replayed. False if that leaves no view. */
static bool decide_replay(struct view *view)
{
    bool optional = view->need != REPLAY_NEEDED;
    view->replayed = true;
    for (size_t i = 0; i < view->backup_count && view->replayed; i++) {
        const struct backup *backup = view->backups[i].backup;
        bool foreign = backup->log.state == LOG_FOREIGN;
        bool locked = log_is_locked(&backup->log, &view->keys);
        if (!backup_is_unprepared(backup) || (!foreign && !locked))
            continue;

        struct place place = {.backup = backup->name, .file = backup->log_entry->path};
        const char *result =
            optional ? "; it was not replayed, so only the stored pages were checked" : "";
        view->replayed = false;
        view->lacks_log_key = !foreign;
        char key[MASTER_KEY_NAME_SIZE] = "id 1";
        if (backup->log.format.uses_keyring)
            key_info_master_name(backup->log.key_info, key);
        if (foreign)
            report_add(view->report, view_replay_code(view, CODE_REDO_FORMAT), &place,
                       "this release cannot replay a log of %s%s", backup->log.description, result);
        else
            report_add(view->report, view_replay_code(view, CODE_KEY_MISSING), &place,
                       "the log is encrypted with key %s, and %s%s", key, view->chain->no_keys,
                       result);
    }
    return view->replayed || optional;
}

static bool read_log(struct view *view, size_t index, struct error *err)
{
    struct view_backup *member = &view->backups[index];
    const struct backup *backup = member->backup;
    struct source source;
    if (!store_open_entry(&backup->store, backup->log_entry, &source, err))
        return false;

    const struct backup *next = index + 1 < view->backup_count ? member[1].backup : NULL;
    struct log_input input = {
        .source = &source,
        .header = &backup->log,
        .last_lsn = backup->checkpoints.last_lsn,
        .next_checkpoint_lsn = next ? next->log.checkpoint_lsn : 0,
        .next_from_lsn = next ? next->checkpoints.from_lsn : 0,
    };
    bool ok = view->replayed ? redo_index_add(view->redo, &input, &view->keys, &member->log, err)
                             : redo_check_locked(view->context, &input, err);
    source_close(&source);
    if (!ok || !view->replayed)
        return ok;
    if (member->log.end_lsn < min_u64(backup->checkpoints.to_lsn, backup->checkpoints.last_lsn))
        return error_set(err, CODE_REDO_CUT, "ends at LSN %" PRIu64 ", before to_lsn %" PRIu64,
                         member->log.end_lsn, backup->checkpoints.to_lsn);
    member->end_lsn = member->log.end_lsn;
    if (view->records && view->records != backup->log.format.records()) {
        if (view->old_records)
            return error_set(err, CODE_UNSUPPORTED,
                             "the kind of the chain's log records changes for a second time");
        view->old_records = view->records;
        view->upgrade_lsn = backup->log.checkpoint_lsn;
    }
    view->records = backup->log.format.records();
    return true;
}

static void judge_overlap(struct view *view, size_t index)
{
    const struct view_backup *parent = &view->backups[index - 1];
    struct view_backup *child = &view->backups[index];
    struct place place = {.backup = child->backup->name};

    uint64_t logged_lsn =
        backup_is_unprepared(parent->backup) ? parent->end_lsn : view->kept.end_lsn;
    if (child->floor_lsn <= logged_lsn)
        child->unbroken_lsn = min_u64(parent->unbroken_lsn, child->floor_lsn);
    if (child->log.diverges)
        report_add(view->report, CODE_CHAIN_FOREIGN, &place,
                   "its log and that of %s hold different changes at the same LSNs",
                   parent->backup->name);
}

static bool read_logs(struct view *view)
{
    struct error err;
    uint64_t total = 0;
    for (size_t i = 0; i < view->backup_count; i++) {
        const struct log_header *log = &view->backups[i].backup->log;
        if (backup_is_unprepared(view->backups[i].backup) && log->size_lsn > log->checkpoint_lsn)
            total += log->size_lsn - log->checkpoint_lsn;
    }
    progress_begin(view->context, "reading logs", total);

    view->redo = redo_index_new(view->context);
    if (!view->redo && !error_no_memory(&err))
        return report_failure(view->report, NULL, &err);
    if (!kept_logs_read(view, &err))
        return backup_report_failure(view_base(view), NULL, &err, view->report);
    for (size_t i = 0; i < view->backup_count; i++) {
        struct view_backup *member = &view->backups[i];
        const struct backup *backup = member->backup;
        if (!backup_is_unprepared(backup) || backup->log.state == LOG_FOREIGN)
            continue;
        if (!read_log(view, i, &err))
            return backup_report_failure(backup, backup->log_entry->path, &err, view->report);
        if (member->log.unverified)
            report_add(view->report, CODE_NOT_CHECKED,
                       &(struct place){.backup = backup->name, .file = backup->log_entry->path},
                       "the log was written without checksums");
        member->floor_lsn = member->unbroken_lsn = backup->log.checkpoint_lsn;
        if (i)
            judge_overlap(view, i);
    }
    return redo_index_finish(view->redo, &err) || report_failure(view->report, NULL, &err);
}

static uint64_t find_end_lsn(const struct view *view)
{
    const struct backup *last = view_last(view);
    if (!backup_has_checkpoints(last) || last->server_ran || last->log.state == LOG_FOREIGN)
        return UINT64_MAX;
    uint64_t end = last->start_lsn;
    for (size_t i = 0; i < view->backup_count; i++)
        end = max_u64(end, view->backups[i].end_lsn);
    return end;
}

static bool read_catalogs(struct view *view)
{
    progress_begin(view->context, "finding tablespaces", 0);
    for (size_t i = 0; i < view->backup_count; i++) {
        struct view_backup *member = &view->backups[i];
        struct error err;
        if (!catalog_read(&member->catalog, member->backup, &member->log, &err))
            return backup_report_failure(member->backup, member->catalog.faulty, &err,
                                         view->report);
    }
    return true;
}

/* A space whose id was given out before the backup that precedes its first copy ended may lack
 * pages. Whether an ALTER was building it then explains that best. */
static bool list_work_spaces(struct view *view, const struct view_options *options,
                             struct error *err)
{
    vec_each (space, &view->spaces) {
        if (!space->first_backup || space->files[0].whole.copy)
            continue;
        struct view_backup *before = &view->backups[space->first_backup - 1];
        if (space->id <= before->highest_space &&
            !options->list_work_spaces(view, space->first_backup - 1, &before->work_spaces, err))
            return false;
    }
    return true;
}

/* Each step needs what the ones before it have found. */
static bool build(struct view *view, const struct view_options *options)
{
    struct report *report = view->report;
    struct error err;
    /* What the user has accepted decides the severity of every later finding. */
    if (!accepted_load(&view->chain->members[0].backup, view->context->fs, report, &err))
        return report_failure(report, NULL, &err);
    /* Logs come before catalogs, since their records create, rename and delete files. */
    if (!select_backups(view, options->members ? options->members : view->chain->count) ||
        !decide_replay(view) || !read_logs(view) || !read_catalogs(view))
        return false;
    view->end_lsn = find_end_lsn(view);

    /* From here on a page can be located and replayed. The system tablespace gives the page size
     * that the others must have. Its later pages may be encrypted, so its key comes next. */
    if (!view_trace_spaces(view, &err))
        return report_failure(report, NULL, &err);
    if (!view_load_system_space(view))
        return false;
    if (!view_try_keys(view, 0, 1, &err) || !view_load_system_facts(view, &err) ||
        !list_work_spaces(view, options, &err))
        return report_failure(report, NULL, &err);
    /* Those facts explain a page 0 that is missing. Each page 0 names its space's key, and a key is
     * wrong only if it decrypts none of its spaces, so the verdict on keys is last. */
    if (!view_load_other_spaces(view))
        return false;
    if (!view_try_keys(view, 1, view->spaces.count, &err) || !view_judge_keys(view, &err))
        return report_failure(report, NULL, &err);
    return true;
}

bool view_open(struct view *view, const struct chain *chain, const struct view_options *options,
               struct report *report)
{
    *view = (struct view){.chain = chain,
                          .keys = chain->keys,
                          .context = chain->context,
                          .report = report,
                          .need = options->need};
    bool ok = build(view, options);
    view_report_vendor_traces(view);
    return ok;
}

void view_close(struct view *view)
{
    vec_each (space, &view->spaces)
        for (uint32_t i = 0; i < space->file_count; i++)
            for (uint32_t k = 0; k < space->files[i].delta_count; k++)
                delta_index_free(&space->files[i].deltas[k].index);
    for (size_t i = 0; i < view->backup_count; i++) {
        catalog_free(&view->backups[i].catalog);
        vec_free(&view->backups[i].work_spaces.ids);
    }
    if (view->redo)
        redo_index_free(view->redo);
    free(view->backups);
    vec_free(&view->spaces);
    vec_free(&view->key_proofs);
    vec_free(&view->kept.own);
    vec_free(&view->kept.names);
    vec_free(&view->doublewrite.blank);
    arena_free(&view->arena);
    *view = (struct view){0};
}
