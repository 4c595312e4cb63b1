#include "commands/inspect/inspect.h"

#include "chain/pick.h"
#include "check/check.h"
#include "commands/inspect/inspection.h"
#include "commands/inspect/values.h"
#include "findings/sql_name.h"

/* With more tablespaces than this, the plain ones are listed without the sources of their pages. */
enum { SOURCES_FOR_ALL_MAX = 5000 };
/* Of the damaged tablespaces, and again of the changed ones, unless all were asked for. */
enum { LISTED_MAX = 5000 };

static bool has_selection(const struct inspect_request *request)
{
    return request->table || request->has_space;
}

/* A file that is no whole tablespace, or incrementals without a base, are no fault here. */
static bool can_have_view(const struct inspection *inspection)
{
    const struct backup *base = &inspection->discovery.chain.members[0].backup;
    if (base->store.kind != STORE_FILE)
        return base->checkpoints.type != BACKUP_INCREMENTAL;
    const struct catalog *catalog = &inspection->backups.items->catalog;
    return inspection_is_of_file(inspection) && catalog->copies.count &&
           catalog->copies.items->kind == COPY_WHOLE && catalog->copies.items->space != SPACE_NONE;
}

static void open_view(struct inspection *inspection)
{
    inspection->has_view =
        can_have_view(inspection) &&
        view_open(&inspection->view, &inspection->discovery.chain,
                  &(struct view_options){.need = REPLAY_OPTIONAL,
                                         .list_work_spaces = dictionary_list_work_spaces},
                  inspection->report);
    if (inspection->has_view)
        inspection->discovery.chain.keys.mode = inspection->view.keys.mode;
}

static void consult_view(struct inspection *inspection)
{
    const struct inspect_request *request = inspection->request;
    struct view *view = &inspection->view;
    if (!inspection->has_view)
        return;

    bool full = request->reads_pages || (inspection_is_of_file(inspection) && !request->has_page);
    struct check_summary checked;
    if (full || (!has_selection(request) && !request->has_page))
        inspection->pages_read =
            check_view(view,
                       &(struct check_options){.full = full, .dictionary = &inspection->dictionary},
                       &checked) &&
            full;

    /* If no check has read it: only the names of indexes are wanted, so it may well fail. */
    if (has_selection(request) && view_has_dictionary(view) &&
        !inspection->dictionary.indexes.count) {
        struct view_reader reader;
        struct error ignored;
        if (view_reader_init(&reader, view, &ignored) &&
            !dictionary_read(&inspection->dictionary, &reader, NULL, &ignored))
            dictionary_free(&inspection->dictionary);
        view_reader_free(&reader);
    }
}

struct first_faults {
    const struct report *report;
    size_t count;
};

/* Whether the check of the chain has not told of this already. */
static bool is_news(const struct fault *fault, const void *context)
{
    const struct first_faults *first = context;
    for (size_t i = 0; i < first->count && fault->place.backup; i++) {
        const struct fault *other = report_fault_at(first->report, i);
        if (other->code == fault->code && other->place.backup &&
            same_text(fault->place.backup, other->place.backup) &&
            (!fault->place.has_page || other->place.space == fault->place.space))
            return false;
    }
    return true;
}

static void report_aside(struct inspection *inspection)
{
    struct first_faults first = {inspection->report, inspection->report->findings.count};
    report_sort(&inspection->aside);
    report_merge(inspection->report, &inspection->aside, is_news, &first);
    report_sort(inspection->report);
}

static int compare_finding_spaces(const void *a, const void *b)
{
    const struct finding *left = *(const struct finding *const *)a;
    const struct finding *right = *(const struct finding *const *)b;
    int order = compare_u64(left->fault.place.space, right->fault.place.space);
    return order ? order : (left > right) - (left < right);
}

static void describe_damage(const struct finding *finding, json_t *out)
{
    json_t *item = append_object(out, "damage");
    put_text(item, "code", code_info(finding->fault.code)->text);
    put_text(item, "severity", severity_name(finding->severity));
    put_text(item, "set", finding->fault.place.backup);
    if (finding->page_count)
        put_number(item, "page_count", finding->page_count);
    const struct page_range *ranges = finding->fault.pages.items;
    for (size_t i = 0; i < finding->fault.pages.count && i < RANGES_LISTED_MAX; i++)
        append(item, "pages",
               json_pack("[II]", (json_int_t)ranges[i].first, (json_int_t)ranges[i].count));
}

static bool is_selected(const struct inspection *inspection, const struct space_history *history)
{
    const struct inspect_request *request = inspection->request;
    if (request->table)
        return space_history_had_name(inspection, history, request->table);
    if (request->has_space)
        return history->space == request->space;
    return inspection_is_of_file(inspection) && !inspection->backups.items->is_log;
}

/* Reading them may add findings, so this goes before the list of all. Returns them by id. */
static json_t *describe_selected(struct inspection *inspection, json_t *out)
{
    json_t *details = json_object();
    vec_each (history, &inspection->histories) {
        char key[16];
        snprintf(key, sizeof key, "%" PRIu32, history->space);
        if (!is_selected(inspection, history))
            continue;
        json_t *item = json_object();
        space_describe_fully(inspection, history->space, item);
        put(details, key, item);
    }
    const struct inspect_request *request = inspection->request;
    const struct backup_facts *first = inspection->backups.items;
    if (request->table)
        whereabouts_describe(&inspection->timeline, request->table, out);
    if (json_object_size(details) || json_object_get(json_object_get(out, "table"), "name") ||
        (json_object_get(out, "whereabouts") && !request->has_page))
        return details;

    if (inspection_is_of_file(inspection) && first->catalog.copies.count &&
        !inspection->histories.count) {
        json_t *item = append_object(out, "tablespaces");
        put_text(item, "table", sql_name(first->catalog.copies.items->name).text);
        space_describe_fully(inspection, SPACE_NONE, item);
    } else if (request->has_space && first->is_log) {
        json_t *item = append_object(out, "tablespaces");
        put_number(item, "space", request->space);
        space_describe_fully(inspection, request->space, item);
    } else if (request->table) {
        report_add(inspection->report, CODE_USAGE, NULL,
                   request->has_page ? "no tablespace here was ever called %s"
                                     : "no backup here has a file of a table called %s",
                   request->table);
    } else if (request->has_space) {
        report_add(inspection->report, CODE_USAGE, NULL, "no tablespace here has the id %" PRIu32,
                   request->space);
    } else if (request->has_page) {
        report_add(inspection->report, CODE_USAGE, NULL, "--page needs --table or --space here");
    }
    return details;
}

static bool describe_spaces(struct inspection *inspection, json_t *out)
{
    const struct inspect_request *request = inspection->request;
    put(out, "tablespaces", json_array());
    json_t *details = describe_selected(inspection, out);
    report_aside(inspection);

    VEC(const struct finding *) findings = {0};
    bool ok = true;
    vec_each (finding, &inspection->report->findings)
        if (finding->fault.place.has_space &&
            (finding->severity == SEVERITY_ERROR || finding->page_count))
            ok = ok && vec_push(&findings, finding);
    vec_sort(&findings, compare_finding_spaces);

    size_t alive = 0;
    size_t left_out = 0;
    size_t listed[2] = {0};
    vec_each (history, &inspection->histories) {
        char key[16];
        snprintf(key, sizeof key, "%" PRIu32, history->space);
        json_t *detail = json_object_get(details, key);
        size_t at;
        vec_lower_bound(at, &findings, i, findings.items[i]->fault.place.space < history->space);
        bool damaged =
            at < findings.count && findings.items[at]->fault.place.space == history->space;
        bool notable = detail || (!has_selection(request) && (history->changed || damaged));
        alive += history->alive;
        if (!request->reads_pages && (!notable || (!detail && ++listed[damaged] > LISTED_MAX))) {
            left_out += notable;
            continue;
        }

        json_t *item = space_history_describe(inspection, history);
        const struct space *space = inspection_readable_space(inspection, history->space);
        if (space) {
            const struct space_file *last = &space->files[space->file_count - 1];
            put_number(item, "pages", last->first_page + last->page_count);
            put_if(item, "encrypted", space->format.encrypts);
            if ((notable || inspection->histories.count <= SOURCES_FOR_ALL_MAX) &&
                !inspection_is_of_file(inspection))
                space_describe_sources(inspection, space, item);
        }
        for (; at < findings.count && findings.items[at]->fault.place.space == history->space; at++)
            describe_damage(findings.items[at], item);
        json_object_update(item, detail);
        ok &= append(out, "tablespaces", item);
    }
    put_number(out, "tablespace_count", alive);
    if (left_out)
        put_number(out, "tablespaces_left_out", left_out);
    vec_free(&findings);
    json_decref(details);
    return ok;
}

static void describe_keys(const struct inspection *inspection, json_t *out)
{
    json_t *counts = json_object();
    vec_each (space, &inspection->view.spaces) {
        char key[16] = "keyring";
        if (space->format.crypt != CRYPT_KEYRING && !space->format.encrypts)
            continue;
        if (space->format.crypt != CRYPT_KEYRING)
            snprintf(key, sizeof key, "%" PRIu32, space->format.key_id);
        json_t *item = json_object_get(counts, key);
        if (!item && (item = append_object(out, "keys"))) {
            json_object_set(counts, key, item);
            put_text(item, "id", key);
            put(item, "given",
                json_boolean(space_has_key(&space->format, &inspection->discovery.chain.keys)));
        }
        put(item, "tablespaces",
            json_integer(json_integer_value(json_object_get(item, "tablespaces")) + 1));
    }
    json_decref(counts);
}

static json_t *describe(struct inspection *inspection)
{
    struct error err;
    bool has_files = false;
    vec_each (found, &inspection->discovery.backups) {
        const struct backup *backup = &found->member.backup;
        if (!vec_push(&inspection->backups, (struct backup_facts){found, .backup = backup})) {
            report_add(inspection->report, CODE_NO_MEMORY, NULL, "out of memory");
            return NULL;
        }
        report_merge(&inspection->aside, &found->member.faults, NULL, NULL);
        has_files |= backup->store.count > 0;
    }
    if (!has_files) {
        report_aside(inspection);
        return NULL;
    }
    /* The view goes first, so that the logs which it scans need not be scanned again. But a lone
     * file has to be read to learn whether it can have one. */
    if (!inspection_is_of_file(inspection))
        open_view(inspection);
    vec_each (facts, &inspection->backups)
        if (facts->found->in_chain)
            backup_facts_read(inspection, facts);
    if (inspection_is_of_file(inspection))
        open_view(inspection);
    if (!inspection_trace_spaces(inspection, &err))
        report_failure(inspection->report, NULL, &err);
    consult_view(inspection);

    json_t *out = json_object();
    vec_each (facts, &inspection->backups)
        append(out, "sets", backup_facts_describe(inspection, facts));
    put(out, "resolved", json_boolean(inspection->has_view));
    put(out, "pages_read", json_boolean(inspection->pages_read));
    describe_keys(inspection, out);
    put(out, "table", table_facts_describe(inspection));
    if (!describe_spaces(inspection, out))
        report_add(inspection->report, CODE_NO_MEMORY, NULL, "out of memory");
    return out;
}

/* `*last` stays NULL for the chain that was named, or that leads to the newest backup. */
static bool choose_chain(const struct inspection *inspection, const struct found_backup **last,
                         struct error *err)
{
    const struct inspect_request *request = inspection->request;
    const struct dated_backup *newest;
    if (!timeline_newest(&inspection->timeline, request->until, &newest, err))
        return !request->until;
    const struct dated_backup *older =
        request->table && inspection->discovery.search.went_below
            ? whereabouts_to_follow(&inspection->timeline, newest, request->table)
            : NULL;
    *last = older ? older->found : request->until ? newest->found : NULL;
    return true;
}

static bool find_backups(struct inspection *inspection)
{
    const struct inspect_request *request = inspection->request;
    struct discovery *discovery = &inspection->discovery;
    struct report *report = inspection->report;
    const struct found_backup *last = NULL;
    struct error err;
    *discovery = (struct discovery){inspection->context, .options = &request->chain};
    if (!discovery_begin(discovery, request->paths, request->count, &err) ||
        !discovery_read(discovery, 0, report, &err))
        return report_failure(report, NULL, &err);
    if (!discovery->backups.count) {
        report_add(report, CODE_NOT_A_BACKUP, &(struct place){.backup = request->paths[0]},
                   "no backup is in it");
        return false;
    }
    return (timeline_build(&inspection->timeline, discovery, &err) &&
            choose_chain(inspection, &last, &err) &&
            discovery_follow(discovery, last, report, &err)) ||
           report_failure(report, NULL, &err);
}

json_t *inspect_describe(const struct context *context, const struct inspect_request *request,
                         struct report *report)
{
    struct inspection inspection = {.context = context, .request = request, .report = report};
    report_init(&inspection.aside, report);
    json_t *out = find_backups(&inspection) ? describe(&inspection) : NULL;

    dictionary_free(&inspection.dictionary);
    view_close(&inspection.view);
    vec_each (facts, &inspection.backups) {
        catalog_free(&facts->catalog);
        file_op_list_free(&facts->file_ops);
    }
    timeline_close(&inspection.timeline);
    discovery_close(&inspection.discovery);
    vec_free(&inspection.backups);
    vec_free(&inspection.histories);
    vec_free(&inspection.events);
    report_free(&inspection.aside);
    return out;
}
