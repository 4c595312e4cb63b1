#include "findings/report.h"

#include <stdarg.h>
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
        vec_free(&finding->pages);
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
    return finding->code == code && place->has_page && compare_places(&finding->place, place) == 0;
}

static void add_pages(struct report *report, struct finding *finding, struct page_range range)
{
    size_t count = finding->pages.count;
    struct page_range *last = count ? &finding->pages.items[count - 1] : NULL;
    if (count && range.first >= last->first && range.first - last->first <= last->count)
        last->count = (uint32_t)max_u64(last->count, range.first - last->first + range.count);
    else if (count < REPORT_RANGES_MAX && !vec_push(&finding->pages, range))
        report->out_of_memory = true;
}

static const char *keep(struct report *report, const char *text, size_t length)
{
    const char *copy = arena_strndup(&report->texts, text, length);
    report->out_of_memory |= !copy;
    return copy ? copy : "";
}

static struct place keep_place(struct report *report, struct place place)
{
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

static bool lists_page(const struct finding *finding, uint32_t page)
{
    vec_each (range, &finding->pages)
        if (page - range->first < range->count)
            return true;
    return false;
}

static void add(struct report *report, enum code code, const struct place *place,
                const char *message, const char *hint)
{
    struct finding *finding = find_group(report, code, place);
    if (!finding) {
        bool named = accepts_table(report, code, place);
        bool accepted =
            (named || report->accepted[code]) && code_info(code)->severity == SEVERITY_ERROR;
        struct finding fresh = {
            .code = code,
            .severity = accepted ? SEVERITY_WARNING : code_info(code)->severity,
            .accepted = accepted,
            .place = keep_place(report, *place),
            .hint = hint ? hint : code_info(code)->hint,
            .sequence = report->findings.count,
        };
        struct acceptance used = {fresh.place.table, code,
                                  place->has_space ? place->space : ANY_SPACE};
        report->out_of_memory |= named && !vec_push(&report->used, used);
        if (fresh.severity == SEVERITY_ERROR)
            report->met_error = true;
        if (fresh.severity == SEVERITY_ERROR && !finding_is_salvageable(&fresh))
            report->met_unsalvageable = true;
        if (!vec_push(&report->findings, fresh)) {
            report->out_of_memory = true;
            return;
        }
        finding = &report->findings.items[fresh.sequence];
    }
    if (!finding->message || place->page < finding->place.page) {
        finding->message = keep(report, message, strlen(message));
        finding->place.page = place->page;
    }
    if (place->has_page && !lists_page(finding, place->page)) {
        finding->page_count++;
        add_pages(report, finding, (struct page_range){place->page, 1});
    }
}

static void add_locking(struct report *report, enum code code, const struct place *place,
                        const char *message, const char *hint)
{
    pthread_mutex_lock(&report->lock);
    add(report, code, place ? place : &(struct place){0}, message, hint);
    pthread_mutex_unlock(&report->lock);
}

void report_add(struct report *report, enum code code, const struct place *place,
                const char *format, ...)
{
    char message[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    add_locking(report, code, place, message, NULL);
}

bool report_failure(struct report *report, const struct place *place, const struct error *err)
{
    add_locking(report, err->code, place, err->text, err->hint);
    return false;
}

void report_copy(struct report *report, const struct report *from)
{
    vec_each (finding, &from->findings)
        add_locking(report, finding->code, &finding->place, finding->message, finding->hint);
    report->out_of_memory |= from->out_of_memory;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left;
    const struct finding *b = right;
    int order = compare_u64(a->severity, b->severity);
    order = order ? order : compare_u64(a->code, b->code);
    order = order ? order : compare_places(&a->place, &b->place);
    order = order ? order : compare_u64(a->place.page, b->place.page);
    return order ? order : compare_u64(a->sequence, b->sequence);
}

static int compare_ranges(const void *a, const void *b)
{
    return compare_u64(((const struct page_range *)a)->first,
                       ((const struct page_range *)b)->first);
}

static void join_ranges(struct report *report, struct finding *finding)
{
    size_t count = finding->pages.count;
    vec_sort(&finding->pages, compare_ranges);
    finding->pages.count = 0;
    for (size_t i = 0; i < count; i++)
        add_pages(report, finding, finding->pages.items[i]);
}

void report_sort(struct report *report)
{
    vec_sort(&report->findings, compare_findings);
    size_t kept = 0;
    vec_each (finding, &report->findings) {
        struct finding *group = kept ? &report->findings.items[kept - 1] : NULL;
        if (!group || !same_group(group, finding->code, &finding->place)) {
            report->findings.items[kept++] = *finding;
            continue;
        }
        group->page_count += finding->page_count;
        vec_each (range, &finding->pages)
            add_pages(report, group, *range);
        vec_free(&finding->pages);
    }
    report->findings.count = kept;
    vec_each (finding, &report->findings)
        join_ranges(report, finding);
}

size_t report_count(const struct report *report, enum severity severity)
{
    size_t count = severity == SEVERITY_ERROR && report->out_of_memory;
    vec_each (finding, &report->findings)
        count += finding->severity == severity;
    return count;
}

bool report_has(const struct report *report, enum code code)
{
    vec_each (finding, &report->findings)
        if (finding->code == code)
            return true;
    return false;
}

bool report_has_error_of(const struct report *report, enum code_kind kind)
{
    vec_each (finding, &report->findings)
        if (finding->severity == SEVERITY_ERROR && code_info(finding->code)->kind == kind)
            return true;
    return kind == KIND_SURROUNDINGS && report->out_of_memory;
}

bool finding_is_salvageable(const struct finding *finding)
{
    return finding->severity == SEVERITY_ERROR && code_info(finding->code)->kind == KIND_TABLE &&
           finding->place.table;
}
