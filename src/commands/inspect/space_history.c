/* The life of each tablespace. The logs tell what happened during the backups; what happened
 * between them shows only as a difference between two lists of files. */
#include "commands/inspect/inspection.h"
#include "commands/inspect/values.h"
#include "findings/sql_name.h"

struct tracing {
    struct inquiry *inquiry;
    struct life life;
    size_t set;
    bool in_first_set;
    bool seen;          /* in this set so far */
    uint64_t known_lsn; /* the logs before this one reach here */
    bool ok;
};

static void add_event(struct tracing *tracing, enum event_kind kind, uint64_t lsn, const char *name)
{
    struct life *life = &tracing->life;
    life->name = name ? name : life->name;
    life->alive = kind != EVENT_DROPPED;
    life->changed |= kind > EVENT_CREATED || (kind == EVENT_CREATED && !tracing->in_first_set);
    bool during = lsn || tracing->seen || kind == EVENT_PRESENT || kind == EVENT_ABSENT;
    if (vec_push(&tracing->inquiry->events,
                 (struct event){kind, during, tracing->set, lsn, life->name}))
        life->event_count++;
    else
        tracing->ok = false;
}

/* It is seen under this name, with no record of how it came by it. */
static void observe(struct tracing *tracing, const char *name)
{
    if (!tracing->life.alive)
        add_event(tracing, tracing->in_first_set ? EVENT_PRESENT : EVENT_CREATED, 0, name);
    else if (!same_text(name, tracing->life.name) && tracing->life.space != SPACE_SYSTEM)
        add_event(tracing, EVENT_RENAMED, 0, name);
    tracing->seen = true;
}

static void follow_log(struct tracing *tracing, const struct catalog *catalog)
{
    size_t count;
    const struct file_op *const *ops = catalog_story(catalog, tracing->life.space, &count);
    for (size_t i = 0; i < count; i++) {
        const struct file_op *op = ops[i];
        bool dropped = tracing->life.event_count && !tracing->life.alive;
        bool before_creation = i + 1 < count && ops[i + 1]->kind == FILE_OP_CREATE;
        if (op->lsn < tracing->known_lsn || op->kind == FILE_OP_INDEX_LOAD ||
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
        if (op->kind == FILE_OP_RENAME && !same_text(op->new_path, tracing->life.name))
            add_event(tracing, EVENT_RENAMED, op->lsn, op->new_path);
        else if (op->kind == FILE_OP_DELETE)
            add_event(tracing, EVENT_DROPPED, op->lsn, NULL);
        else if (op->kind == FILE_OP_SHRINK || op->kind == FILE_OP_TRUNCATE)
            add_event(tracing, EVENT_TRUNCATED, op->lsn, NULL);
    }
}

/* A live copy, or failing that a dead one. */
static const struct copy *find_copy(const struct catalog *catalog, uint32_t space)
{
    size_t first;
    vec_lower_bound(first, &catalog->copies, at, catalog->copies.items[at].space < space);
    bool found = first < catalog->copies.count && catalog->copies.items[first].space == space;
    return found ? &catalog->copies.items[first] : NULL;
}

static void follow_files(struct tracing *tracing, const struct witness *witness, size_t last_set)
{
    const struct copy *copy = find_copy(&witness->catalog, tracing->life.space);
    if (copy && !copy->dead) {
        observe(tracing, copy->name);
        return;
    }
    if (copy && !tracing->seen && (tracing->life.alive || !tracing->life.event_count))
        observe(tracing, copy->name);
    if (!tracing->life.alive)
        return;
    bool is_complete = witness->set->sound && !witness->set->info.partial;
    bool gone = copy || (!tracing->seen && tracing->set > last_set && is_complete);
    add_event(tracing, gone ? EVENT_DROPPED : EVENT_ABSENT, 0, NULL);
}

static bool trace_life(struct inquiry *inquiry, uint32_t space, size_t last_set)
{
    struct tracing tracing = {
        .inquiry = inquiry,
        .life = {space, SPACE_NONE, .name = "", .first_event = inquiry->events.count},
        .in_first_set = true,
        .ok = true,
    };
    for (; tracing.set < inquiry->witnesses.count; tracing.set++) {
        const struct witness *witness = &inquiry->witnesses.items[tracing.set];
        if (!witness->has_catalog)
            continue;
        tracing.seen = false;
        follow_log(&tracing, &witness->catalog);
        if (witness->set->store.kind != STORE_FILE || find_copy(&witness->catalog, space))
            follow_files(&tracing, witness, last_set);
        tracing.known_lsn = max_u64(tracing.known_lsn, witness->log.end_lsn);
        tracing.in_first_set = false;
    }
    return tracing.ok && (!tracing.life.event_count || vec_push(&inquiry->lives, tracing.life));
}

struct tenure {
    const char *name;
    struct life *life;
};

static int compare_tenures(const void *left, const void *right)
{
    const struct tenure *a = left;
    const struct tenure *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : compare_u64(a->life->space, b->life->space);
}

/* A rebuild shows as a new space that takes an older one's name. */
static bool find_successors(struct inquiry *inquiry)
{
    VEC(struct tenure) tenures = {0};
    bool ok = true;
    vec_each (life, &inquiry->lives)
        for (size_t i = 0; ok && i < life->event_count; i++) {
            const char *name = inquiry->events.items[life->first_event + i].name;
            if (!is_work_table(name))
                ok = vec_push(&tenures, (struct tenure){name, life});
        }
    vec_sort(&tenures, compare_tenures);
    for (size_t i = 1; i < tenures.count; i++) {
        const struct tenure *older = &tenures.items[i - 1];
        struct life *life = tenures.items[i].life;
        const struct event *event = &inquiry->events.items[life->first_event];
        if (older->life == life || event->kind != EVENT_CREATED)
            continue;
        for (size_t left = life->event_count; left > 1 && is_work_table(event->name); left--)
            event++;
        if (same_text(older->name, event->name) && same_text(older->name, tenures.items[i].name)) {
            life->replaces = older->life->space;
            life->changed = true;
        }
    }
    vec_free(&tenures);
    return ok;
}

struct mention {
    uint32_t space;
    uint32_t set;
};

static int compare_mentions(const void *left, const void *right)
{
    const struct mention *a = left;
    const struct mention *b = right;
    return a->space != b->space ? compare_u64(a->space, b->space) : compare_u64(b->set, a->set);
}

bool inquiry_trace_lives(struct inquiry *inquiry, struct error *err)
{
    VEC(struct mention) mentions = {0};
    bool ok = true;
    for (uint32_t set = 0; set < inquiry->witnesses.count; set++) {
        const struct witness *witness = &inquiry->witnesses.items[set];
        if (!witness->has_catalog)
            continue;
        vec_each (copy, &witness->catalog.copies)
            ok = ok && vec_push(&mentions, (struct mention){copy->space, set});
        vec_each (op, &witness->catalog.story)
            ok = ok && vec_push(&mentions, (struct mention){(*op)->space, set});
    }
    vec_sort(&mentions, compare_mentions);
    vec_each (mention, &mentions)
        if (mention->space != SPACE_NONE &&
            (mention == mentions.items || mention[-1].space != mention->space))
            ok = ok && trace_life(inquiry, mention->space, mention->set);
    vec_free(&mentions);
    return (ok && find_successors(inquiry)) || error_no_memory(err);
}

/* The table's name stands for each of its partitions too. */
static bool is_named(const char *name, const char *wanted, const char *endings)
{
    if (!starts_with(name, wanted))
        return false;
    const char *rest = name + strlen(wanted);
    return !*rest || starts_with(rest, "#P#") || starts_with(rest, "#p#") || strchr(endings, *rest);
}

bool life_had_name(const struct inquiry *inquiry, const struct life *life, const char *table)
{
    for (size_t i = 0; i < life->event_count; i++) {
        const char *name = inquiry->events.items[life->first_event + i].name;
        if (is_named(name, table, ".") || is_named(sql_name(name).text, table, "") ||
            same_text(sql_name_quoted(name).text, table))
            return true;
    }
    return false;
}

json_t *life_describe(const struct inquiry *inquiry, const struct life *life)
{
    static const char *const kinds[] = {
        [EVENT_PRESENT] = "present",     [EVENT_CREATED] = "created", [EVENT_RENAMED] = "renamed",
        [EVENT_TRUNCATED] = "truncated", [EVENT_DROPPED] = "dropped", [EVENT_ABSENT] = "absent",
    };
    /* A table is often given a work name on its way out, which nobody knows it by. */
    const struct event *event = &inquiry->events.items[life->first_event];
    const char *name = life->name;
    for (size_t i = life->event_count; i-- && !life->alive && is_work_table(name);)
        name = event[i].name;

    json_t *out = json_object();
    put_number(out, "space", life->space);
    put_text(out, "table", sql_name(name).text);
    put_text(out, "file", name);
    put_if(out, "dropped", !life->alive);
    put_if(out, "changed", life->changed);
    if (life->replaces != SPACE_NONE)
        put_number(out, "replaces", life->replaces);

    if (life->event_count == 1 && event->kind == EVENT_PRESENT)
        return out;
    for (size_t left = life->event_count; left; left--, event++) {
        json_t *item = append_object(out, "life");
        put_text(item, "event", kinds[event->kind]);
        put_text(item, "when", event->during ? "during" : "before");
        put_text(item, "set", inquiry->witnesses.items[event->set].set->name);
        if (event->lsn)
            put_number(item, "lsn", event->lsn);
        put_text(item, "table", sql_name(event->name).text);
    }
    return out;
}
