/* The life of each tablespace. The logs tell what happened during the backups; what happened
 * between them shows only as a difference between two lists of files. */
#include "chain/presence.h"
#include "commands/inspect/inspection.h"
#include "commands/inspect/values.h"
#include "findings/sql_name.h"

struct tracing {
    struct inspection *inspection;
    struct space_history history;
    size_t backup;
    bool in_first_backup;
    bool seen;           /* in this backup so far */
    uint64_t logged_lsn; /* the logs before this one reach here */
    bool ok;
};

static void add_event(struct tracing *tracing, enum event_kind kind, uint64_t lsn, const char *name)
{
    struct space_history *history = &tracing->history;
    history->name = name ? name : history->name;
    history->alive = kind != EVENT_DROPPED;
    history->changed |=
        kind > EVENT_CREATED || (kind == EVENT_CREATED && !tracing->in_first_backup);
    enum event_time when = TIME_DURING;
    if (lsn && lsn < tracing->inspection->backups.items[tracing->backup].running_lsn)
        when = TIME_BY;
    else if (!lsn && !tracing->seen && kind != EVENT_PRESENT && kind != EVENT_ABSENT)
        when = TIME_BEFORE;
    if (vec_push(&tracing->inspection->events,
                 (struct event){kind, when, tracing->backup, lsn, history->name}))
        history->event_count++;
    else
        tracing->ok = false;
}

/* It is seen under this name, with no record of how it came by it. */
static void observe(struct tracing *tracing, const char *name)
{
    if (!tracing->history.alive)
        add_event(tracing, tracing->in_first_backup ? EVENT_PRESENT : EVENT_CREATED, 0, name);
    else if (!same_text(name, tracing->history.name) && tracing->history.space != SPACE_SYSTEM)
        add_event(tracing, EVENT_RENAMED, 0, name);
    tracing->seen = true;
}

static void follow_log(struct tracing *tracing, const struct catalog *catalog)
{
    size_t count;
    const struct file_op *const *ops = catalog_file_ops(catalog, tracing->history.space, &count);
    for (size_t i = 0; i < count; i++) {
        const struct file_op *op = ops[i];
        bool dropped = tracing->history.event_count && !tracing->history.alive;
        bool before_creation = i + 1 < count && ops[i + 1]->kind == FILE_OP_CREATE;
        if (op->lsn < tracing->logged_lsn || op->kind == FILE_OP_INDEX_LOAD ||
            (op->kind == FILE_OP_NAME && (tracing->seen || before_creation)) ||
            (dropped && op->kind != FILE_OP_CREATE))
            continue;
        if (op->kind == FILE_OP_CREATE) {
            add_event(tracing, EVENT_CREATED, op->lsn, op->path);
            tracing->seen = true;
            continue;
        }
        if (op->path && !tracing->seen)
            observe(tracing, op->path);
        if (op->kind == FILE_OP_RENAME && !same_text(op->new_path, tracing->history.name))
            add_event(tracing, EVENT_RENAMED, op->lsn, op->new_path);
        else if (op->kind == FILE_OP_DELETE)
            add_event(tracing, EVENT_DROPPED, op->lsn, NULL);
        else if (op->kind == FILE_OP_SHRINK || op->kind == FILE_OP_TRUNCATE)
            add_event(tracing, EVENT_TRUNCATED, op->lsn, NULL);
    }
}

/* A live copy, or failing that a dead one. */
static const struct space_copy *find_copy(const struct catalog *catalog, uint32_t space)
{
    size_t first;
    vec_lower_bound(first, &catalog->copies, at, catalog->copies.items[at].space < space);
    bool found = first < catalog->copies.count && catalog->copies.items[first].space == space;
    return found ? &catalog->copies.items[first] : NULL;
}

static void follow_files(struct tracing *tracing, const struct backup_facts *facts,
                         size_t last_backup)
{
    const struct space_copy *copy = find_copy(&facts->catalog, tracing->history.space);
    if (copy && !copy->dead) {
        observe(tracing, copy->name);
        return;
    }
    if (copy && !tracing->seen && (tracing->history.alive || !tracing->history.event_count))
        observe(tracing, copy->name);
    if (!tracing->history.alive)
        return;
    bool is_complete = facts->backup->sound && !facts->backup->info.partial;
    bool gone = copy || (!tracing->seen && tracing->backup > last_backup && is_complete);
    add_event(tracing, gone ? EVENT_DROPPED : EVENT_ABSENT, 0, NULL);
}

static bool trace_history(struct inspection *inspection, uint32_t space, size_t last_backup)
{
    struct tracing tracing = {
        .inspection = inspection,
        .history = {space, SPACE_NONE, .name = "", .first_event = inspection->events.count},
        .in_first_backup = true,
        .ok = true,
    };
    for (; tracing.backup < inspection->backups.count; tracing.backup++) {
        const struct backup_facts *facts = &inspection->backups.items[tracing.backup];
        if (!facts->has_catalog)
            continue;
        tracing.seen = false;
        follow_log(&tracing, &facts->catalog);
        if (facts->backup->store.kind != STORE_FILE || find_copy(&facts->catalog, space))
            follow_files(&tracing, facts, last_backup);
        tracing.logged_lsn = max_u64(tracing.logged_lsn, facts->log.end_lsn);
        tracing.in_first_backup = false;
    }
    return tracing.ok &&
           (!tracing.history.event_count || vec_push(&inspection->histories, tracing.history));
}

struct tenure {
    const char *name;
    struct space_history *history;
};

static int compare_tenures(const void *left, const void *right)
{
    const struct tenure *a = left;
    const struct tenure *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : compare_u64(a->history->space, b->history->space);
}

/* A rebuild shows as a new space that takes an older one's name. */
static bool find_successors(struct inspection *inspection)
{
    VEC(struct tenure) tenures = {0};
    bool ok = true;
    vec_each (history, &inspection->histories)
        for (size_t i = 0; ok && i < history->event_count; i++) {
            const char *name = inspection->events.items[history->first_event + i].name;
            if (!is_work_table(name))
                ok = vec_push(&tenures, (struct tenure){name, history});
        }
    vec_sort(&tenures, compare_tenures);
    for (size_t i = 1; i < tenures.count; i++) {
        const struct tenure *older = &tenures.items[i - 1];
        struct space_history *history = tenures.items[i].history;
        const struct event *event = &inspection->events.items[history->first_event];
        if (older->history == history || event->kind != EVENT_CREATED)
            continue;
        for (size_t left = history->event_count; left > 1 && is_work_table(event->name); left--)
            event++;
        if (same_text(older->name, event->name) && same_text(older->name, tenures.items[i].name)) {
            history->replaces = older->history->space;
            history->changed = true;
        }
    }
    vec_free(&tenures);
    return ok;
}

struct mention {
    uint32_t space;
    uint32_t backup;
};

static int compare_mentions(const void *left, const void *right)
{
    const struct mention *a = left;
    const struct mention *b = right;
    return a->space != b->space ? compare_u64(a->space, b->space)
                                : compare_u64(b->backup, a->backup);
}

/* The record that shows a copy to be older than the log's end: the last that took its name away,
 * or the one that made a file which the backup had not seen at its start. */
static uint64_t lsn_after_copying(const struct catalog *catalog, const struct space_copy *copy)
{
    size_t count;
    const struct file_op *const *ops = catalog_file_ops(catalog, copy->space, &count);
    bool is_late = !copy->path || (copy->is_new_file && !catalog->backup->producer.copies_again);
    size_t length = is_late ? 0 : table_name_length(copy->path);
    if (!is_late && !copy->dead && length == table_name_length(copy->name) &&
        strncmp(copy->path, copy->name, length) == 0)
        return UINT64_MAX;
    while (count--) {
        const struct file_op *op = ops[count];
        if (is_late ? op->kind == FILE_OP_CREATE
                    : (op->kind == FILE_OP_RENAME || op->kind == FILE_OP_DELETE) && op->path &&
                          table_name_length(op->path) == length &&
                          strncmp(op->path, copy->path, length) == 0)
            return op->lsn;
    }
    return UINT64_MAX;
}

/* Nothing says at which LSN a backup began, so only its files can show that it was running. */
static uint64_t find_running_lsn(const struct catalog *catalog)
{
    uint64_t lsn = UINT64_MAX;
    vec_each (copy, &catalog->copies)
        lsn = min_u64(lsn, lsn_after_copying(catalog, copy));
    return lsn;
}

bool inspection_trace_spaces(struct inspection *inspection, struct error *err)
{
    VEC(struct mention) mentions = {0};
    bool ok = true;
    for (uint32_t backup = 0; backup < inspection->backups.count; backup++) {
        struct backup_facts *facts = &inspection->backups.items[backup];
        if (!facts->has_catalog)
            continue;
        facts->running_lsn = find_running_lsn(&facts->catalog);
        vec_each (copy, &facts->catalog.copies)
            ok = ok && vec_push(&mentions, (struct mention){copy->space, backup});
        vec_each (op, &facts->catalog.file_ops)
            ok = ok && vec_push(&mentions, (struct mention){(*op)->space, backup});
    }
    vec_sort(&mentions, compare_mentions);
    vec_each (mention, &mentions)
        if (mention->space != SPACE_NONE &&
            (mention == mentions.items || mention[-1].space != mention->space))
            ok = ok && trace_history(inspection, mention->space, mention->backup);
    vec_free(&mentions);
    return (ok && find_successors(inspection)) || error_no_memory(err);
}

bool space_history_had_name(const struct inspection *inspection,
                            const struct space_history *history, const char *table)
{
    for (size_t i = 0; i < history->event_count; i++) {
        const char *name = inspection->events.items[history->first_event + i].name;
        if (file_is_of_table(name, table))
            return true;
    }
    return false;
}

/* The table that a partition or a fulltext index's file belongs to; "" for any other file. Of a
 * table that is gone, only the id is left, and that has to do as its name. */
static struct sql_name name_owner(const struct inspection *inspection, const char *path)
{
    enum { PREFIX_LENGTH = 4, ID_LENGTH = 16 };
    const char *name = path_name(path);
    if (strncasecmp(name, "FTS_", PREFIX_LENGTH) != 0 ||
        strspn(name + PREFIX_LENGTH, "0123456789abcdef") != ID_LENGTH)
        return is_partition(path) ? sql_name(file_name_of(path, table_stem_length(path), "").text)
                                  : (struct sql_name){0};
    uint64_t id = strtoull(name + PREFIX_LENGTH, NULL, 16);
    vec_each (table, &inspection->dictionary.tables)
        if (table->id == id)
            return sql_name(table->name);
    return sql_name(file_name_of(path, (size_t)(name - path) + PREFIX_LENGTH + ID_LENGTH, "").text);
}

json_t *space_history_describe(const struct inspection *inspection,
                               const struct space_history *history)
{
    static const char *const kinds[] = {
        [EVENT_PRESENT] = "present",     [EVENT_CREATED] = "created", [EVENT_RENAMED] = "renamed",
        [EVENT_TRUNCATED] = "truncated", [EVENT_DROPPED] = "dropped", [EVENT_ABSENT] = "absent",
    };
    static const char *const times[] = {
        [TIME_BEFORE] = "before", [TIME_BY] = "by", [TIME_DURING] = "during"};
    /* A table is often given a work name on its way out, which nobody knows it by. */
    const struct event *event = &inspection->events.items[history->first_event];
    const char *name = history->name;
    for (size_t i = history->event_count; i-- && !history->alive && is_work_table(name);)
        name = event[i].name;

    json_t *out = json_object();
    put_number(out, "space", history->space);
    put_text(out, "table", sql_name(name).text);
    put_text(out, "file", name);
    put_text(out, "part_of", name_owner(inspection, name).text);
    put_if(out, "dropped", !history->alive);
    put_if(out, "changed", history->changed);
    if (history->replaces != SPACE_NONE)
        put_number(out, "replaces", history->replaces);

    if (history->event_count == 1 && event->kind == EVENT_PRESENT)
        return out;
    for (size_t left = history->event_count; left; left--, event++) {
        json_t *item = append_object(out, "life");
        put_text(item, "event", kinds[event->kind]);
        put_text(item, "when", times[event->when]);
        put_text(item, "set", inspection->backups.items[event->backup].backup->name);
        if (event->lsn)
            put_number(item, "lsn", event->lsn);
        put_text(item, "table", sql_name(event->name).text);
    }
    return out;
}
