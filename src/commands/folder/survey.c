/* To check each backup in full would read its full backup once for every incremental. So only the
 * two ends of a chain get the whole check, and a table that the chain leaves alone gets it once. A
 * backup between two that restore adds no page but those of its own deltas and of the logs. */
#include "commands/folder/survey.h"

#include <jansson.h>
#include <stdio.h>

#include "commands/folder/judging.h"
#include "store/parts.h"
#include "support/units.h"

struct row {
    const struct dated_backup *dated; /* NULL if it is not to be judged */
    const struct found_backup *root;
    struct surveyed_backup *out;
    bool is_judged;
    bool leads_to_good_end;
};

struct surveying {
    const struct timeline *timeline;
    struct survey *survey;
    struct report *report;
    struct judging judging;
    struct row *rows; /* in the order of the discovery */
    json_t *told;     /* the findings so far, as a set: chains share backups, and so faults */
    const struct dated_backup *newest, *newest_good;
    struct check_summary *checked;
    bool ok;
};

const char *standing_name(enum standing standing)
{
    static const char *const names[STANDING_COUNT] = {
        [STANDING_RESTORES] = "restores",
        [STANDING_BROKEN] = "broken",
        [STANDING_UNKNOWN] = "unknown",
        [STANDING_MERGED] = "merged",
        [STANDING_BEING_WRITTEN] = "being-written",
    };
    return names[standing];
}

size_t survey_count(const struct survey *survey, enum standing standing)
{
    size_t count = 0;
    vec_each (backup, &survey->backups)
        count += backup->standing == standing;
    return count;
}

void survey_free(struct survey *survey)
{
    vec_free(&survey->backups);
    arena_free(&survey->texts);
}

void check_age(const char *backup, time_t moment, uint64_t max_age, struct report *report)
{
    struct place place = {.backup = backup};
    double age = difftime(time(NULL), moment);
    if (max_age && !moment)
        report_add(report, CODE_TOO_OLD, &place, "it does not say when it was taken");
    else if (max_age && age > (double)max_age)
        report_add(report, CODE_TOO_OLD, &place, "the newest backup is %s old, more than %s",
                   phrase_duration(age).text, phrase_duration((double)max_age).text);
}

static uint64_t file_size(const struct fs *fs, const char *path)
{
    struct source source = {0};
    struct error ignored;
    uint64_t size = source_open_file(&source, fs, path, FILE_READ, &ignored) ? source.size : 0;
    source_close(&source);
    return size;
}

static uint64_t stored_size(const struct store *store)
{
    const struct fs *fs = store->context->fs;
    if (store->kind != STORE_FOLDER)
        return store->parts.count ? parts_size(store) : file_size(fs, store->path);
    uint64_t size = 0;
    for (size_t i = 0; i < store->count; i++) {
        const char *packed = store_entry_packed_path(&store->entries[i]);
        struct path path;
        struct error ignored;
        if (path_join(&path, store->path, packed ? packed : store->entries[i].path, &ignored))
            size += file_size(fs, path.text);
    }
    return size;
}

static const char *keep(struct surveying *surveying, const char *text)
{
    const char *kept = arena_strdup(&surveying->survey->texts, text);
    surveying->ok &= kept != NULL;
    return kept ? kept : "";
}

static struct row *row_of(const struct surveying *surveying, const struct found_backup *found)
{
    return &surveying->rows[found - surveying->timeline->discovery->backups.items];
}

static bool list_backups(struct surveying *surveying, const struct pick *pick)
{
    const struct timeline *timeline = surveying->timeline;
    struct survey *survey = surveying->survey;
    surveying->rows = calloc(timeline->discovery->backups.count, sizeof *surveying->rows);
    if (!surveying->rows || !vec_reserve(&survey->backups, timeline->backups.count))
        return false;
    survey->histories = timeline->histories;
    vec_each (dated, &timeline->backups) {
        const struct found_backup *found = dated->found;
        if (pick->wish->until && dated > pick->last)
            break;
        struct surveyed_backup *out = &survey->backups.items[survey->backups.count++];
        *out = (struct surveyed_backup){
            .path = keep(surveying, dated->backup->name),
            .parent = found->parent && found->link != LINK_GAP
                          ? keep(surveying, found->parent->member.backup.name)
                          : NULL,
            .time = keep(surveying, dated->time),
            .kind = timeline_kind(timeline, dated),
            .bytes = stored_size(&dated->backup->store),
            .history = dated->history == NO_HISTORY ? 0 : dated->history + 1,
            .is_sealed = store_find(&dated->backup->store, MANIFEST_FILE),
            .standing = STANDING_BEING_WRITTEN,
        };
        if (!dated->is_being_written)
            *row_of(surveying, found) = (struct row){dated, found_root(found), .out = out};
    }
    return surveying->ok;
}

/* apply has moved the base on, so no chain can end here any more. That is no fault. */
static void mark_merged(const struct surveying *surveying)
{
    const struct discovery *discovery = surveying->timeline->discovery;
    vec_each (base, &discovery->backups) {
        if (base->lsns.type != BACKUP_PREPARED && base->lsns.type != BACKUP_FINAL)
            continue;
        vec_each (twin, &discovery->backups) {
            if (twin->has_base || !found_is_incremental(twin) ||
                !backup_is_same(&twin->member.backup, &base->member.backup))
                continue;
            for (const struct found_backup *found = twin;
                 found && !found->has_base && found_is_incremental(found);
                 found = found->link == LINK_GAP ? NULL : found->parent) {
                struct row *row = row_of(surveying, found);
                if (row->dated)
                    row->out->standing = STANDING_MERGED;
                row->dated = NULL;
            }
        }
    }
}

struct sifting {
    json_t *told;
    bool wants_notes;
};

static bool is_news(const struct fault *fault, const void *context)
{
    const struct sifting *sifting = context;
    const struct place *place = &fault->place;
    /* What a server will do at its start is of interest only for the backup that it would get. */
    if (!sifting->wants_notes && fault->code != CODE_PAGE_UNUSED_DAMAGED &&
        (code_info(fault->code)->severity == SEVERITY_NOTE || fault->code == CODE_XA_PREPARED))
        return false;
    char key[2 * PATH_MAX];
    snprintf(key, sizeof key, "%d %s/%s %s", (int)fault->code, place->backup ? place->backup : "",
             place->file ? place->file : "", fault_message(fault));
    if (json_object_get(sifting->told, key))
        return false;
    json_object_set_new_nocheck(sifting->told, key, json_true());
    return true;
}

static void note_failure(struct surveying *surveying, const struct report *trial,
                         struct surveyed_backup *out)
{
    out->standing = STANDING_UNKNOWN;
    out->code = CODE_NO_MEMORY;
    fault_each (fault, trial) {
        if (!fault->is_error || out->standing == STANDING_BROKEN)
            continue;
        const char *backup = fault->place.backup;
        out->code = fault->code;
        out->blamed = backup && !same_text(backup, out->path) ? keep(surveying, backup) : NULL;
        if (code_info(fault->code)->kind != KIND_SURROUNDINGS)
            out->standing = STANDING_BROKEN;
    }
}

static void add_up(struct surveying *surveying, const struct row *row, struct check_summary *one)
{
    struct check_summary *all = surveying->checked;
    one->backups = all->backups + 1;
    one->pages_checked += all->pages_checked;
    one->pages_replayed += all->pages_replayed;
    one->lacked_keys |= all->lacked_keys;
    if (row->out->standing == STANDING_RESTORES &&
        (!surveying->newest_good || row->dated > surveying->newest_good)) {
        surveying->newest_good = row->dated;
        *all = *one;
    }
    all->backups = one->backups;
    all->pages_checked = one->pages_checked;
    all->pages_replayed = one->pages_replayed;
    all->lacked_keys = one->lacked_keys;
}

static void judge(struct surveying *surveying, struct row *row)
{
    const struct found_backup *found = row->dated->found;
    const struct row *parent = found->parent ? row_of(surveying, found->parent) : NULL;
    bool quick = row->leads_to_good_end && parent && parent->out &&
                 parent->out->standing == STANDING_RESTORES;
    struct report trial;
    struct check_summary checked;
    report_init(&trial, surveying->report);
    bool restores = judging_check(&surveying->judging, found, quick, &trial, &checked);
    report_sort(&trial);
    row->out->was_quick = quick;
    row->out->standing = STANDING_RESTORES;
    if (!restores)
        note_failure(surveying, &trial, row->out);
    for (const struct found_backup *older = found->parent; restores && !quick && older;
         older = older->parent)
        row_of(surveying, older)->leads_to_good_end = true;
    surveying->ok &= !trial.out_of_memory;
    report_merge(surveying->report, &trial, is_news,
                 &(struct sifting){surveying->told, row->dated == surveying->newest});
    report_free(&trial);
    add_up(surveying, row, &checked);
}

static void judge_family(struct surveying *surveying, struct row *first,
                         const struct found_backup *root)
{
    struct row *end = surveying->rows + surveying->timeline->discovery->backups.count;
    /* From the newest back, until each chain has an end that restores. */
    for (struct row *row = end; row-- > first;)
        if (row->dated && row->root == root && !row->leads_to_good_end) {
            judge(surveying, row);
            row->is_judged = true;
        }
    for (struct row *row = first; row < end; row++)
        if (row->dated && row->root == root && !row->is_judged)
            judge(surveying, row);
}

static void judge_all(struct surveying *surveying)
{
    vec_each (root, &surveying->timeline->discovery->backups)
        if (!root->parent)
            judge_family(surveying, row_of(surveying, root), root);
}

/* A server whose backups have stopped must not hide behind another. */
static void check_ages(const struct timeline *timeline, uint64_t max_age, struct report *report)
{
    for (unsigned server = 0; server < timeline->servers; server++) {
        const struct dated_backup *newest = NULL;
        vec_each (dated, &timeline->backups)
            newest = dated->server == server ? dated : newest;
        if (newest)
            check_age(newest->backup->name, backup_end_time(newest->backup), max_age, report);
    }
}

static struct summary summarize(const struct survey *survey, const struct report *report,
                                const struct check_summary *checked)
{
    struct summary summary = {.only_reads = true};
    size_t good = survey_count(survey, STANDING_RESTORES);
    if (good && survey_count(survey, STANDING_BROKEN))
        summary.if_damaged = "Not every backup restores";
    else if (good && report_has(report, CODE_TOO_OLD))
        summary.if_damaged = TOO_OLD_TEXT;
    say(&summary.if_good, "%s: %s, the newest",
        checked->lacked_keys ? "No fault found" : "Restorable",
        phrase_counted(good, "backup").text);
    say_point(&summary.if_good, &checked->point);
    say_depth(&summary.if_good, checked, report);
    return summary;
}

struct summary command_survey(const struct context *context, const struct wish *wish,
                              const struct verify_request *request, uint64_t max_age,
                              struct report *report, struct check_summary *checked,
                              struct survey *survey)
{
    struct pick pick;
    struct surveying surveying = {&pick.timeline,     survey,    report, .told = json_object(),
                                  .checked = checked, .ok = true};
    *checked = (struct check_summary){0};
    judging_begin(&surveying.judging, context, request);
    if (pick_read_all(&pick, context, wish, report)) {
        surveying.newest = pick.last;
        surveying.ok = surveying.told && list_backups(&surveying, &pick);
        if (surveying.ok) {
            mark_merged(&surveying);
            judge_all(&surveying);
            check_ages(&pick.timeline, max_age, report);
        }
    }
    if (!surveying.ok)
        report_add(report, CODE_NO_MEMORY, NULL, "out of memory");
    checked->full = !request->quick;
    if (report_count(report, SEVERITY_ERROR))
        checked->fallback = checked->point;
    judging_end(&surveying.judging);
    pick_close(&pick);
    free(surveying.rows);
    json_decref(surveying.told);
    return summarize(survey, report, checked);
}
