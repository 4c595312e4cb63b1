#include "chain/pick.h"

#include <stdio.h>

#include "meta/filter.h"
#include "store/stream_folder.h"
#include "support/units.h"

/* For time zones, and for the clocks of the server and the storage to differ. */
enum { CLOCK_SLACK_SECONDS = 24 * 3600 };
enum { NAMES_SHOWN = 40 };

#define REPORT(report, code, dated, ...) \
    report_add(report, code, &(struct place){.backup = (dated)->backup->name}, __VA_ARGS__)

/* The folder that holds a stream stands for it, and a name may be given from within its folder. */
static bool is_at(const struct timeline *timeline, const struct dated_backup *dated,
                  const char *path)
{
    const struct fs *fs = timeline->discovery->context->fs;
    struct path stream;
    struct error ignored;
    if (!fs_exists(fs, path))
        return same_text(path_name(dated->backup->name), path);
    if (is_same_path(fs, dated->backup->name, path))
        return true;
    path_parent(&stream, dated->backup->name);
    return dated->backup->store.kind == STORE_STREAM && is_same_path(fs, stream.text, path) &&
           stream_folder_find(timeline->discovery->context, path, &stream, &ignored) &&
           *stream.text;
}

static bool find_named(const struct timeline *timeline, const char *path,
                       const struct dated_backup **out, struct error *err)
{
    vec_each (dated, &timeline->backups) {
        if (!is_at(timeline, dated, path))
            continue;
        if (*out)
            return error_set(err, CODE_USAGE, "--until %s may mean %s or %s", path,
                             (*out)->backup->name, dated->backup->name);
        *out = dated;
    }
    return *out || error_set(err, CODE_USAGE,
                             "--until needs a time like '2026-12-24 02:00', a date, or the path of "
                             "one of these backups, not \"%s\"",
                             path);
}

static bool is_candidate(const struct dated_backup *dated, const struct time_text *until)
{
    return !dated->is_being_written && (!*until->text || strcmp(dated->time, until->text) <= 0);
}

bool timeline_newest(const struct timeline *timeline, const char *until,
                     const struct dated_backup **out, struct error *err)
{
    struct time_text time = {0};
    *out = NULL;
    if (until && !when_parse(until, &time))
        return find_named(timeline, until, out, err);
    const struct dated_backup *oldest = NULL;
    vec_each (dated, &timeline->backups) {
        oldest = oldest || dated->is_being_written ? oldest : dated;
        *out = is_candidate(dated, &time) ? dated : *out;
    }
    if (!oldest)
        return error_set(err, CODE_NOT_A_BACKUP, "no backup is in it%s",
                         timeline->backups.count ? " that is finished" : "");
    return *out || error_set(err, CODE_USAGE, "no backup ended by %s: the oldest, %s, ended at %s",
                             time.text, oldest->backup->name, oldest->time);
}

static bool has_files(const struct pick *pick, const struct dated_backup *dated)
{
    const struct wish *wish = pick->wish;
    bool has_all = true;
    for (size_t i = 0; has_all && i < wish->table_count; i++)
        has_all = backup_has_table(dated->backup, wish->tables[i]);
    for (size_t i = 0; has_all && i < wish->database_count; i++)
        has_all = backup_has_database(dated->backup, wish->databases[i]);
    return has_all || !dated->backup->sound;
}

bool pick_suits(struct pick *pick, const struct dated_backup *dated)
{
    if (has_files(pick, dated))
        return true;
    /* Incrementals that have outlived their full backup are no reason to doubt. */
    if (dated->backup->producer.has_sys_tables || found_is_incremental(found_root(dated->found)))
        return false;
    struct dictionary_answer answer = {.path = dated->found->member.path};
    vec_each (known, &pick->answers)
        if (known->path == answer.path)
            return known->presence != PRESENCE_NO;
    answer.presence = pick->wish->ask_dictionary(&pick->discovery, dated->found, pick->wish);
    /* A gap in its chain may be a backup that has not been read yet. */
    if (dated->found->has_base && !vec_push(&pick->answers, answer))
        return true;
    return answer.presence != PRESENCE_NO;
}

/* The backup before it in its history, or NULL. */
static const struct dated_backup *step_back(const struct pick *pick,
                                            const struct dated_backup *from)
{
    for (const struct dated_backup *dated = from; dated > pick->timeline.backups.items;)
        if ((--dated)->history == from->history && !dated->is_copy)
            return dated;
    return NULL;
}

/* The newest that suits in the history of `newest`; NULL if none does. To ask a dictionary takes
 * long. So where a table's own file goes, only the next backup is asked whether it has moved; and
 * nothing older is asked while that file may be in a backup that has not been read. */
static const struct dated_backup *go_back(struct pick *pick, const struct dated_backup *newest)
{
    if (pick_suits(pick, newest))
        return newest;
    const struct dated_backup *next = newest;
    const struct dated_backup *dated = step_back(pick, newest);
    for (; dated && !has_files(pick, dated); dated = step_back(pick, dated))
        next = dated;
    if (dated ? !pick_suits(pick, next) : pick->discovery.unread > 0)
        return dated;
    dated = step_back(pick, newest);
    while (dated && !pick_suits(pick, dated))
        dated = step_back(pick, dated);
    return dated;
}

/* Reading */

static bool read_since(struct pick *pick, time_t since, struct report *report, struct error *err)
{
    return discovery_read(&pick->discovery, since, report, err) &&
           timeline_build(&pick->timeline, &pick->discovery, err);
}

static bool begin(struct pick *pick, const struct context *context, const struct wish *wish,
                  struct error *err)
{
    struct discovery *discovery = &pick->discovery;
    *pick = (struct pick){.wish = wish};
    discovery->context = context;
    discovery->options = &wish->chain;
    discovery->search = (struct search){.excluded = wish->excluded, .sifts = true};
    if (wish->until && !when_parse(wish->until, &pick->until))
        *pick->until.text = '\0';
    return discovery_begin(discovery, wish->paths, wish->count, err);
}

static bool clocks_agree(const struct timeline *timeline)
{
    vec_each (dated, &timeline->backups)
        if (dated->moment > dated->found->written + CLOCK_SLACK_SECONDS)
            return false;
    return true;
}

/* A compressed backup tells which it is only at its end, so weeks of them take hours to read. They
 * are read from the newest file back, until the rest were written well before the chain began. */
static bool read_enough(struct pick *pick, struct report *report, struct error *err)
{
    const struct timeline *timeline = &pick->timeline;
    const struct discovery *discovery = &pick->discovery;
    for (time_t since = discovery_next_unread(discovery);;) {
        if (!read_since(pick, since - CLOCK_SLACK_SECONDS, report, err))
            return false;
        const struct dated_backup *last;
        struct error ignored;
        since = clocks_agree(timeline) ? discovery_next_unread(discovery) : 0;
        if (!discovery->unread ||
            (since && timeline_newest(timeline, pick->wish->until, &last, &ignored) &&
             (last = go_back(pick, last)) && last->found->has_base &&
             since <
                 backup_end_time(&found_root(last->found)->member.backup) - CLOCK_SLACK_SECONDS))
            return true;
    }
}

static void report_passed_over(const struct timeline *timeline, struct report *report)
{
    vec_each (dated, &timeline->backups)
        if (dated->is_being_written)
            REPORT(report, CODE_BEING_WRITTEN, dated,
                   "passed over: it is not finished, and was written to at %s", dated->time);
}

static bool report_error(const struct pick *pick, const struct error *err, struct report *report)
{
    bool is_of_folder = err->code == CODE_NOT_A_BACKUP && pick->wish->count == 1;
    return report_failure(report,
                          is_of_folder ? &(struct place){.backup = *pick->wish->paths} : NULL, err);
}

bool pick_read_all(struct pick *pick, const struct context *context, const struct wish *wish,
                   struct report *report)
{
    struct error err;
    if (!begin(pick, context, wish, &err) || !read_since(pick, 0, report, &err))
        return report_error(pick, &err, report);
    report_passed_over(&pick->timeline, report);
    return timeline_newest(&pick->timeline, wish->until, &pick->last, &err) ||
           report_error(pick, &err, report);
}

bool pick_read_rest(struct pick *pick, struct report *report)
{
    const char *path = pick->last->found->member.path;
    struct error err;
    pick->last = NULL;
    if (!read_since(pick, 0, report, &err))
        return report_failure(report, NULL, &err);
    vec_each (dated, &pick->timeline.backups)
        pick->last = dated->found->member.path == path ? dated : pick->last;
    return pick->last != NULL;
}

/* Choosing */

static void offer(const struct dated_backup *dated, const char *what, struct report *report)
{
    char producer[64];
    backup_describe_producer(dated->backup, producer, sizeof producer);
    REPORT(report, CODE_CHOICE_NEEDED, dated, "%s (%s, %s%s%s)", what, dated->time, producer,
           *dated->backup->info.binlog_file ? ", binlog " : "", dated->backup->info.binlog_file);
}

/* A history that began after the time that was asked for is no rival, but another server is. */
static bool is_only_history(const struct pick *pick, struct report *report)
{
    const struct timeline *timeline = &pick->timeline;
    const struct dated_backup **lasts =
        calloc(timeline->histories + 1, sizeof(const struct dated_backup *));
    if (!lasts) {
        report_add(report, CODE_NO_MEMORY, NULL, "out of memory");
        return false;
    }
    size_t rivals = 0;
    vec_each (dated, &timeline->backups) {
        if (dated->history != NO_HISTORY && (is_candidate(dated, &pick->until) ||
                                             (!lasts[dated->history] && timeline->servers > 1))) {
            rivals += !lasts[dated->history];
            lasts[dated->history] = dated;
        }
    }
    for (unsigned i = 0; rivals > 1 && i < timeline->histories; i++) {
        char what[160];
        if (!lasts[i])
            continue;
        if (timeline->servers > 1)
            snprintf(what, sizeof what, "the newest backup of server %u of %u",
                     lasts[i]->server + 1, timeline->servers);
        else
            snprintf(what, sizeof what,
                     "the newest backup of history %u of %zu; a server was restored or cloned",
                     i + 1, rivals);
        offer(lasts[i], what, report);
    }
    free(lasts);
    return rivals <= 1;
}

/* One database that was backed up on its own must not pass for the server. */
static bool is_whole_enough(const struct pick *pick, struct report *report)
{
    const struct dated_backup *last = pick->last;
    if (!last->backup->info.partial || pick->wish->table_count || pick->wish->database_count)
        return true;
    for (const struct dated_backup *dated = last; dated > pick->timeline.backups.items;) {
        if ((--dated)->history != last->history || dated->is_copy ||
            (dated->backup->info.partial &&
             filter_is_same(&dated->backup->info, &last->backup->info)))
            continue;
        offer(last, "the newest backup, which was taken with a filter", report);
        offer(dated,
              dated->backup->info.partial ? "the newest with another filter"
                                          : "the newest without a filter",
              report);
        return false;
    }
    return true;
}

static size_t count_backups(const struct timeline *timeline)
{
    size_t count = 0;
    vec_each (dated, &timeline->backups)
        count += !dated->is_copy && !dated->is_being_written;
    return count;
}

static void tell_choice(const struct pick *pick, bool went_back, struct report *report)
{
    const struct timeline *timeline = &pick->timeline;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (out) {
        if (pick->wish->until && !*pick->until.text && !went_back)
            fputs("named by --until", out);
        else
            fprintf(out, "the newest of %s",
                    phrase_counted(count_backups(timeline), "backup").text);
        if (*pick->until.text)
            fprintf(out, " that ended by %s", pick->until.text);
        fprintf(out, "%s; it ended at %s", went_back ? " to have what was asked for" : "",
                pick->last->time);
        for (size_t i = 0; i + 1 < pick->paths.count && i < NAMES_SHOWN; i++)
            fprintf(out, "%s%s", i ? ", " : ", and builds on ", pick->paths.items[i]);
        if (pick->paths.count > NAMES_SHOWN + 1)
            fprintf(out, " and %zu more", pick->paths.count - 1 - NAMES_SHOWN);
        if (timeline->discovery->unread)
            fprintf(out, "; %s, older still, did not have to be read",
                    phrase_counted(timeline->discovery->unread, "compressed backup").text);
    }
    if (out && fclose(out) == 0)
        REPORT(report, CODE_CHOSEN, pick->last, "%s", text);
    else
        report_add(report, CODE_NO_MEMORY, NULL, "out of memory");
    free(text);
}

static void tell_not_newest(const struct pick *pick, const struct dated_backup *newest,
                            struct report *report)
{
    const struct dated_backup *next = pick->last + 1;
    while (next < newest && (next->is_copy || next->history != newest->history))
        next++;
    REPORT(report, CODE_NOT_NEWEST, pick->last,
           "this is the state of %s, not of the newest backup (%s, %s): what was asked for is not "
           "in %s (%s) or after it",
           pick->last->time, newest->backup->name, newest->time, next->backup->name, next->time);
}

/* A backup that cannot say which it is may be the link that a chain lacks. */
static bool is_whole_chain(const struct pick *pick, struct report *report)
{
    const struct dated_backup *last = pick->last;
    if (found_is_linked(last->found, report))
        return true;
    vec_each (dated, &pick->timeline.backups)
        if (dated->history == NO_HISTORY && last->history != NO_HISTORY && !dated->is_being_written)
            report_merge(report, &dated->found->member.faults, NULL, NULL);
    return false;
}

bool pick_chain(struct pick *pick, const struct context *context, const struct wish *wish,
                struct report *report)
{
    const struct dated_backup *newest;
    struct error err;
    if (!begin(pick, context, wish, &err) || !read_enough(pick, report, &err))
        return report_error(pick, &err, report);
    report_passed_over(&pick->timeline, report);
    if (!timeline_newest(&pick->timeline, wish->until, &newest, &err))
        return report_error(pick, &err, report);

    bool is_named = wish->until && !*pick->until.text;
    if (!is_named && !is_only_history(pick, report))
        return false;
    /* If none has the table, the command itself says so of the newest. */
    pick->last = go_back(pick, newest);
    pick->last = pick->last ? pick->last : newest;
    if (!is_named && !is_whole_enough(pick, report))
        return false;
    if (!chain_paths_to(pick->last->found, &pick->paths, &err))
        return report_failure(report, NULL, &err);
    if (!is_whole_chain(pick, report))
        pick->paths.count = 0;
    tell_choice(pick, pick->last != newest, report);
    if (pick->last != newest)
        tell_not_newest(pick, newest, report);
    return pick->paths.count > 0;
}

void pick_close(struct pick *pick)
{
    vec_free(&pick->paths);
    vec_free(&pick->answers);
    timeline_close(&pick->timeline);
    discovery_close(&pick->discovery);
}
