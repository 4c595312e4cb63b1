#include "commands/inspect/inspect.h"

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
static bool can_have_view(const struct inquiry *inquiry)
{
    const struct set *base = &inquiry->chain.members[0].set;
    if (base->store.kind != STORE_FILE)
        return base->checkpoints.type != BACKUP_INCREMENTAL;
    const struct catalog *catalog = &inquiry->witnesses.items->catalog;
    return inquiry_is_of_file(inquiry) && catalog->copies.count &&
           catalog->copies.items->kind == COPY_WHOLE && catalog->copies.items->space != SPACE_NONE;
}

static void consult_view(struct inquiry *inquiry)
{
    const struct inspect_request *request = inquiry->request;
    struct view *view = &inquiry->view;
    inquiry->has_view = can_have_view(inquiry) &&
                        view_open(view, &inquiry->chain,
                                  &(struct view_options){.need = REPLAY_OPTIONAL}, inquiry->report);
    if (!inquiry->has_view)
        return;

    bool full = request->reads_pages || (inquiry_is_of_file(inquiry) && !request->has_page);
    struct survey survey;
    if (full || (!has_selection(request) && !request->has_page))
        inquiry->pages_read =
            check_view(view, &(struct check_options){.full = full}, &survey) && full;

    /* Only the names of indexes come from it, so it may well fail. */
    if (has_selection(request) && view_has_dictionary(view)) {
        struct view_reader reader;
        struct error ignored;
        if (view_reader_init(&reader, view, &ignored) &&
            !dictionary_read_indexes(&inquiry->dictionary, &reader, NULL, &ignored))
            dictionary_free(&inquiry->dictionary);
        view_reader_free(&reader);
    }
}

static bool is_reported(const struct report *report, size_t count, const struct finding *finding)
{
    const char *set = finding->place.set;
    for (size_t i = 0; i < count; i++) {
        const struct finding *other = &report->findings.items[i];
        if (other->code == finding->code && set && other->place.set &&
            same_text(set, other->place.set) &&
            (!finding->place.has_page || other->place.space == finding->place.space))
            return true;
    }
    return false;
}

static void report_aside(struct inquiry *inquiry)
{
    size_t count = inquiry->report->findings.count;
    report_sort(&inquiry->aside);
    vec_each (finding, &inquiry->aside.findings) {
        struct place place = finding->place;
        if (is_reported(inquiry->report, count, finding))
            continue;
        if (!place.has_page)
            report_add(inquiry->report, finding->code, &place, "%s", finding->message);
        vec_each (range, &finding->pages)
            for (place.page = range->first; place.page - range->first < range->count; place.page++)
                report_add(inquiry->report, finding->code, &place, "%s", finding->message);
    }
    report_sort(inquiry->report);
}

static int compare_finding_spaces(const void *a, const void *b)
{
    const struct finding *left = *(const struct finding *const *)a;
    const struct finding *right = *(const struct finding *const *)b;
    int order = compare_u64(left->place.space, right->place.space);
    return order ? order : (left > right) - (left < right);
}

static void describe_damage(const struct finding *finding, json_t *out)
{
    json_t *item = append_object(out, "damage");
    put_text(item, "code", code_info(finding->code)->text);
    put_text(item, "severity", severity_name(finding->severity));
    put_text(item, "set", finding->place.set);
    if (finding->page_count)
        put_number(item, "page_count", finding->page_count);
    vec_each (range, &finding->pages)
        append(item, "pages",
               json_pack("[II]", (json_int_t)range->first, (json_int_t)range->count));
}

static bool is_selected(const struct inquiry *inquiry, const struct life *life)
{
    const struct inspect_request *request = inquiry->request;
    if (request->table)
        return life_had_name(inquiry, life, request->table);
    if (request->has_space)
        return life->space == request->space;
    return inquiry_is_of_file(inquiry) && !inquiry->witnesses.items->is_log;
}

/* Reading them may add findings, so this goes before the list of all. Returns them by id. */
static json_t *describe_selected(struct inquiry *inquiry, json_t *out)
{
    json_t *details = json_object();
    vec_each (life, &inquiry->lives) {
        char key[16];
        snprintf(key, sizeof key, "%" PRIu32, life->space);
        if (!is_selected(inquiry, life))
            continue;
        json_t *item = json_object();
        space_describe_fully(inquiry, life->space, item);
        put(details, key, item);
    }
    const struct inspect_request *request = inquiry->request;
    const struct witness *first = inquiry->witnesses.items;
    if (json_object_size(details))
        return details;

    if (inquiry_is_of_file(inquiry) && first->catalog.copies.count && !inquiry->lives.count) {
        json_t *item = append_object(out, "tablespaces");
        put_text(item, "table", sql_name(first->catalog.copies.items->name).text);
        space_describe_fully(inquiry, SPACE_NONE, item);
    } else if (request->has_space && first->is_log) {
        json_t *item = append_object(out, "tablespaces");
        put_number(item, "space", request->space);
        space_describe_fully(inquiry, request->space, item);
    } else if (request->table) {
        report_add(inquiry->report, CODE_USAGE, NULL,
                   "no tablespace here was ever called %s (a table of another engine, or in a "
                   "shared tablespace, has none of its own)",
                   request->table);
    } else if (request->has_space) {
        report_add(inquiry->report, CODE_USAGE, NULL, "no tablespace here has the id %" PRIu32,
                   request->space);
    } else if (request->has_page) {
        report_add(inquiry->report, CODE_USAGE, NULL, "--page needs --table or --space here");
    }
    return details;
}

static bool describe_spaces(struct inquiry *inquiry, json_t *out)
{
    const struct inspect_request *request = inquiry->request;
    put(out, "tablespaces", json_array());
    json_t *details = describe_selected(inquiry, out);
    report_aside(inquiry);

    VEC(const struct finding *) findings = {0};
    bool ok = true;
    vec_each (finding, &inquiry->report->findings)
        if (finding->place.has_space &&
            (finding->severity == SEVERITY_ERROR || finding->page_count))
            ok = ok && vec_push(&findings, finding);
    vec_sort(&findings, compare_finding_spaces);

    size_t alive = 0;
    size_t left_out = 0;
    size_t listed[2] = {0};
    vec_each (life, &inquiry->lives) {
        char key[16];
        snprintf(key, sizeof key, "%" PRIu32, life->space);
        json_t *detail = json_object_get(details, key);
        size_t at;
        vec_lower_bound(at, &findings, i, findings.items[i]->place.space < life->space);
        bool damaged = at < findings.count && findings.items[at]->place.space == life->space;
        bool notable = detail || (!has_selection(request) && (life->changed || damaged));
        alive += life->alive;
        if (!request->reads_pages && (!notable || (!detail && ++listed[damaged] > LISTED_MAX))) {
            left_out += notable;
            continue;
        }

        json_t *item = life_describe(inquiry, life);
        const struct space *space = inquiry_readable_space(inquiry, life->space);
        if (space) {
            const struct space_file *last = &space->files[space->file_count - 1];
            put_number(item, "pages", last->first_page + last->page_count);
            put_if(item, "encrypted", space->format.encrypts);
            if ((notable || inquiry->lives.count <= SOURCES_FOR_ALL_MAX) &&
                !inquiry_is_of_file(inquiry))
                space_describe_sources(inquiry, space, item);
        }
        for (; at < findings.count && findings.items[at]->place.space == life->space; at++)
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

static void describe_keys(const struct inquiry *inquiry, json_t *out)
{
    json_t *counts = json_object();
    vec_each (space, &inquiry->view.spaces) {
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
                json_boolean(space->format.crypt != CRYPT_KEYRING &&
                             keyring_newest_version(inquiry->all.keys, space->format.key_id)));
        }
        put(item, "tablespaces",
            json_integer(json_integer_value(json_object_get(item, "tablespaces")) + 1));
    }
    json_decref(counts);
}

static json_t *describe(struct inquiry *inquiry)
{
    struct error err;
    bool has_files = false;
    vec_each (witness, &inquiry->witnesses)
        has_files |= witness->set->store.count > 0;
    if (!has_files) {
        report_aside(inquiry);
        return NULL;
    }
    vec_each (witness, &inquiry->witnesses)
        if (witness->in_chain)
            witness_read(inquiry, witness);
    if (!inquiry_trace_lives(inquiry, &err))
        report_failure(inquiry->report, NULL, &err);
    consult_view(inquiry);

    json_t *out = json_object();
    vec_each (witness, &inquiry->witnesses)
        append(out, "sets", witness_describe(inquiry, witness));
    put(out, "resolved", json_boolean(inquiry->has_view));
    put(out, "pages_read", json_boolean(inquiry->pages_read));
    describe_keys(inquiry, out);
    if (!describe_spaces(inquiry, out))
        report_add(inquiry->report, CODE_NO_MEMORY, NULL, "out of memory");
    return out;
}

json_t *inspect_describe(const struct context *context, const struct inspect_request *request,
                         struct report *report)
{
    struct inquiry inquiry = {.context = context, .request = request, .report = report};
    report_init(&inquiry.aside, report);
    json_t *out = inquiry_open_sets(&inquiry) ? describe(&inquiry) : NULL;

    dictionary_free(&inquiry.dictionary);
    view_close(&inquiry.view);
    vec_each (witness, &inquiry.witnesses)
        catalog_free(&witness->catalog);
    chain_close(&inquiry.all);
    vec_free(&inquiry.witnesses);
    vec_free(&inquiry.lives);
    vec_free(&inquiry.events);
    arena_free(&inquiry.arena);
    report_free(&inquiry.aside);
    return out;
}
