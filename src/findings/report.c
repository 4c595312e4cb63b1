#include "findings/report.h"

#include <stdio.h>

#include "findings/sql_name.h"
#include "support/bytes.h"
#include "support/path.h"

/* How far back a page finding looks for its group. report_sort() merges the rest. */
enum { RECENT_FINDINGS = 64 };

void report_init(struct report *report, const struct report *like)
{
    *report = (struct report){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!like)
        return;
    memcpy(report->accepted, like->accepted, sizeof report->accepted);
    vec_each (acceptance, &like->tables)
        report_accept(report, acceptance->code, acceptance->table, acceptance->space);
}

void report_free(struct report *report)
{
    vec_each (finding, &report->findings)
        vec_free(&finding->fault.pages);
    vec_free(&report->findings);
    vec_free(&report->tables);
    vec_free(&report->used);
    arena_free(&report->texts);
}

static int compare_optional(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_places(const struct place *a, const struct place *b)
{
    int order = compare_optional(a->backup, b->backup);
    order = order ? order : compare_optional(a->file, b->file);
    order = order ? order : compare_u64(a->space, b->space);
    return order ? order : compare_u64(a->has_page, b->has_page);
}

static bool same_group(const struct finding *finding, enum code code, const struct place *place)
{
    return finding->fault.code == code && place->has_page &&
           compare_places(&finding->fault.place, place) == 0;
}

static int compare_ranges(const void *a, const void *b)
{
    return compare_u64(((const struct page_range *)a)->first,
                       ((const struct page_range *)b)->first);
}

/* Makes `last` cover `next` too, if that begins inside it or right after it. */
static bool extend_range(struct page_range *last, struct page_range next)
{
    if (next.first < last->first || next.first - last->first > last->count)
        return false;
    last->count = (uint32_t)max_u64(last->count, (uint64_t)next.first - last->first + next.count);
    return true;
}

static void join_ranges(struct fault *fault)
{
    size_t kept = 0;
    vec_sort(&fault->pages, compare_ranges);
    vec_each (range, &fault->pages)
        if (!kept || !extend_range(&fault->pages.items[kept - 1], *range))
            fault->pages.items[kept++] = *range;
    fault->pages.count = kept;
}

static void add_pages(struct report *report, struct fault *fault, struct page_range range)
{
    size_t count = fault->pages.count;
    if (count && extend_range(&fault->pages.items[count - 1], range))
        return;
    /* Threads take turns, so even one long stretch of bad pages arrives in many pieces. Joining
     * them whenever the list is full keeps it small. */
    if (count == fault->pages.capacity) {
        join_ranges(fault);
        report->out_of_memory |= !vec_reserve(&fault->pages, 2 * fault->pages.count);
    }
    report->out_of_memory |= !vec_push(&fault->pages, range);
}

static const char *keep(struct report *report, const char *text, size_t length)
{
    const char *copy = arena_strndup(&report->texts, text, length);
    report->out_of_memory |= !copy;
    return copy ? copy : "";
}

static struct place keep_place(struct report *report, struct place place)
{
    if (!place.backup_id)
        place.backup_id = place.backup;
    if (place.backup)
        place.backup = keep(report, place.backup, strlen(place.backup));
    if (place.file)
        place.file = keep(report, place.file, strlen(place.file));
    if (place.table)
        place.table = keep(report, place.table, strcspn(place.table, "."));
    return place;
}

void report_accept(struct report *report, enum code code, const char *table, uint32_t space)
{
    struct acceptance acceptance = {keep(report, table, strlen(table)), code, space};
    report->out_of_memory |= !vec_push(&report->tables, acceptance);
    report->tables_sorted = false;
}

static bool accepts_name(const struct report *report, enum code code, const char *table,
                         const struct place *place)
{
    const struct acceptance *all = report->tables.items;
    size_t i;
    vec_lower_bound(i, &report->tables, at, strcmp(all[at].table, table) < 0);
    for (; i < report->tables.count && same_text(all[i].table, table); i++)
        if (all[i].code == code &&
            (all[i].space == ANY_SPACE || (place->has_space && all[i].space == place->space)))
            return true;
    return false;
}

static bool accepts_table(struct report *report, enum code code, const struct place *place)
{
    if (!place->table || !report->tables.count)
        return false;
    if (!report->tables_sorted)
        vec_sort(&report->tables, compare_texts);
    report->tables_sorted = true;

    struct sql_name name = sql_name(place->table);
    if (accepts_name(report, code, name.text, place))
        return true;
    char *partition = strcasestr(name.text, "#P#");
    if (partition)
        *partition = '\0';
    return partition && accepts_name(report, code, name.text, place);
}

bool report_accepts(struct report *report, enum code code, const struct place *place)
{
    pthread_mutex_lock(&report->lock);
    bool accepted = report->accepted[code] || accepts_table(report, code, place);
    pthread_mutex_unlock(&report->lock);
    return accepted;
}

static struct finding *find_group(struct report *report, enum code code, const struct place *place)
{
    for (size_t back = 1; back <= min_u64(report->findings.count, RECENT_FINDINGS); back++) {
        struct finding *finding = &report->findings.items[report->findings.count - back];
        if (same_group(finding, code, place))
            return finding;
    }
    return NULL;
}

/* NULL if memory ran out. */
static struct finding *add_finding(struct report *report, enum code code, const struct place *place,
                                   const char *hint)
{
    const struct code_info *info = code_info(code);
    bool named = accepts_table(report, code, place);
    bool accepted = (named || report->accepted[code]) && info->severity == SEVERITY_ERROR;
    struct finding fresh = {
        .fault = {code, info->severity == SEVERITY_ERROR && !accepted, accepted,
                  keep_place(report, *place), .sequence = report->findings.count},
        .severity = accepted ? SEVERITY_WARNING : info->severity,
        .hint = hint ? hint : info->hint,
    };
    struct acceptance used = {fresh.fault.place.table, code,
                              place->has_space ? place->space : ANY_SPACE};
    report->out_of_memory |= named && !vec_push(&report->used, used);
    if (fresh.fault.is_error)
        report->met_error = true;
    /* A salvage gets past an error only by leaving out the table that it is about. */
    if (fresh.fault.is_error && (info->kind != KIND_TABLE || !place->table))
        report->met_unsalvageable = true;
    if (vec_push(&report->findings, fresh))
        return &report->findings.items[fresh.fault.sequence];
    report->out_of_memory = true;
    return NULL;
}

/* Returns the finding that has it now, or NULL. */
static struct finding *add(struct report *report, enum code code, const struct place *place,
                           const char *message, const char *hint)
{
    struct finding *finding = find_group(report, code, place);
    if (!finding && !(finding = add_finding(report, code, place, hint)))
        return NULL;
    if (!finding->message || place->page < finding->fault.place.page) {
        finding->message = keep(report, message, strlen(message));
        finding->fault.place.page = place->page;
    }
    if (place->has_page)
        add_pages(report, &finding->fault, (struct page_range){place->page, 1});
    return finding;
}

static void add_locking(struct report *report, enum code code, const struct place *place,
                        const char *message, const char *hint)
{
    pthread_mutex_lock(&report->lock);
    add(report, code, place ? place : &(struct place){0}, message, hint);
    pthread_mutex_unlock(&report->lock);
}

void report_add_list(struct report *report, enum code code, const struct place *place,
                     const char *format, va_list args)
{
    char message[2048];
    vsnprintf(message, sizeof message, format, args);
    add_locking(report, code, place, message, NULL);
}

void report_add(struct report *report, enum code code, const struct place *place,
                const char *format, ...)
{
    va_list args;
    va_start(args, format);
    report_add_list(report, code, place, format, args);
    va_end(args);
}

bool report_failure(struct report *report, const struct place *place, const struct error *err)
{
    add_locking(report, err->code, place, err->text, err->hint);
    return false;
}

/* A fault is the first member of its finding. */
static const struct finding *finding_of(const struct fault *fault)
{
    return (const struct finding *)fault;
}

static size_t index_of(const struct report *report, const struct fault *fault)
{
    return (size_t)(finding_of(fault) - report->findings.items);
}

const struct fault *report_next_fault(const struct report *report, const struct fault *fault)
{
    return report_fault_at(report, index_of(report, fault) + 1);
}

const char *fault_message(const struct fault *fault)
{
    return finding_of(fault)->message;
}

void report_excuse(struct report *report, const struct fault *fault)
{
    struct finding *finding = &report->findings.items[index_of(report, fault)];
    finding->fault.is_error = false;
    finding->severity = SEVERITY_WARNING;
}

void report_recall(struct report *report, enum code code, const struct place *place,
                   const char *message)
{
    const struct finding *finding = add(report, code, place, message, NULL);
    if (finding)
        report_excuse(report, &finding->fault);
}

void report_merge(struct report *report, const struct report *from, fault_filter *wanted,
                  const void *context)
{
    vec_each (finding, &from->findings) {
        const struct fault *fault = &finding->fault;
        if (wanted && !wanted(fault, context))
            continue;
        struct finding *copy =
            add(report, fault->code, &fault->place, finding->message, finding->hint);
        for (size_t i = 0; copy && i < fault->pages.count; i++)
            add_pages(report, &copy->fault, fault->pages.items[i]);
    }
    report->out_of_memory |= from->out_of_memory;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left;
    const struct finding *b = right;
    int order = compare_u64(a->severity, b->severity);
    order = order ? order : compare_u64(a->fault.code, b->fault.code);
    order = order ? order : compare_places(&a->fault.place, &b->fault.place);
    order = order ? order : compare_u64(a->fault.place.page, b->fault.place.page);
    return order ? order : compare_u64(a->fault.sequence, b->fault.sequence);
}

void report_sort(struct report *report)
{
    vec_sort(&report->findings, compare_findings);
    size_t kept = 0;
    vec_each (finding, &report->findings) {
        struct finding *group = kept ? &report->findings.items[kept - 1] : NULL;
        if (!group || !same_group(group, finding->fault.code, &finding->fault.place)) {
            report->findings.items[kept++] = *finding;
            continue;
        }
        vec_each (range, &finding->fault.pages)
            add_pages(report, &group->fault, *range);
        vec_free(&finding->fault.pages);
    }
    report->findings.count = kept;
    vec_each (finding, &report->findings) {
        join_ranges(&finding->fault);
        finding->page_count = 0;
        vec_each (range, &finding->fault.pages)
            finding->page_count += range->count;
    }
}

size_t report_count(const struct report *report, enum severity severity)
{
    size_t count = severity == SEVERITY_ERROR && report->out_of_memory;
    vec_each (finding, &report->findings)
        count += finding->severity == severity;
    return count;
}

size_t report_count_code(const struct report *report, enum code code)
{
    size_t count = 0;
    vec_each (finding, &report->findings)
        count += finding->fault.code == code;
    return count;
}

bool report_has(const struct report *report, enum code code)
{
    return report_count_code(report, code) > 0;
}

bool report_has_error_of(const struct report *report, enum code_kind kind)
{
    vec_each (finding, &report->findings)
        if (finding->severity == SEVERITY_ERROR && code_info(finding->fault.code)->kind == kind)
            return true;
    return kind == KIND_SURROUNDINGS && report->out_of_memory;
}
