#include "commands/repair/pass.h"

#include <inttypes.h>
#include <stdio.h>

#include "check/check.h"
#include "commands/repair/page_source.h"
#include "support/path.h"

static int compare_spaces(const void *a, const void *b)
{
    return compare_u64((*(const struct dictionary_table *const *)a)->space,
                       (*(const struct dictionary_table *const *)b)->space);
}

/* It may be out of date if the system tablespace has a fault, or the base is between two states. */
static bool dictionary_is_doubtful(const struct repair_pass *pass)
{
    fault_each (fault, &pass->found)
        if (fault->is_error &&
            (fault->code == CODE_PAGE_FUTURE || (fault->place.has_space && !fault->place.table)))
            return true;
    return false;
}

/* A repair goes by the dictionary only if it is beyond doubt which of its rows are committed. */
static bool trust_dictionary(struct repair_pass *pass, const struct check_summary *checked,
                             struct error *err)
{
    if (!pass->checked || !checked->commit.known || dictionary_is_doubtful(pass))
        dictionary_free(&pass->dictionary);
    vec_each (table, &pass->dictionary.tables)
        if (!vec_push(&pass->tables, table))
            return error_no_memory(err);
    vec_sort(&pass->tables, compare_spaces);
    return true;
}

bool pass_open(struct repair_pass *pass, struct repair *repair)
{
    const struct repair_request *request = repair->request;
    struct check_summary checked = {0};
    *pass = (struct repair_pass){.repair = repair};
    report_init(&pass->found, &repair->fixes);
    report_init(&pass->refusals, NULL);
    if (!chain_open(&pass->chain, &repair->context, repair->paths, request->count, &request->chain,
                    &pass->found))
        return false;

    pass->checked =
        view_open(&pass->view, &pass->chain,
                  &(struct view_options){.need = REPLAY_OPTIONAL,
                                         .list_work_spaces = dictionary_list_work_spaces},
                  &pass->found) &&
        check_view(&pass->view,
                   &(struct check_options){.full = true, .dictionary = &pass->dictionary},
                   &checked);
    struct error err;
    if (!trust_dictionary(pass, &checked, &err))
        report_failure(&pass->found, NULL, &err);
    report_sort(&pass->found);
    return !report_has_error_of(&pass->found, KIND_SURROUNDINGS) &&
           !report_has_error_of(&pass->found, KIND_USAGE);
}

void pass_close(struct repair_pass *pass)
{
    page_sources_free(pass);
    vec_free(&pass->tables);
    dictionary_free(&pass->dictionary);
    view_close(&pass->view);
    chain_close(&pass->chain);
    report_free(&pass->found);
    report_free(&pass->refusals);
}

bool pass_refuse(struct repair_pass *pass, const struct place *place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    report_add_list(&pass->refusals, CODE_NOT_REPAIRABLE, place, format, args);
    va_end(args);
    return true;
}

bool pass_found(const struct repair_pass *pass, enum code code, const struct backup *backup)
{
    fault_each (fault, &pass->found)
        if (fault->code == code && fault_is_in(fault, backup))
            return true;
    return false;
}

size_t pass_backup_of(const struct repair_pass *pass, const struct fault *fault)
{
    for (size_t i = 0; i < pass->view.backup_count; i++)
        if (fault_is_in(fault, pass->view.backups[i].backup))
            return i;
    return SIZE_MAX;
}

const struct dictionary_table *pass_table_in(const struct repair_pass *pass, uint32_t space)
{
    size_t first;
    const struct dictionary_table *const *tables = pass->tables.items;
    vec_lower_bound(first, &pass->tables, at, tables[at]->space < space);
    if (first == pass->tables.count || tables[first]->space != space ||
        (first + 1 < pass->tables.count && tables[first + 1]->space == space))
        return NULL;
    return tables[first]->deleted || tables[first]->uncommitted ? NULL : tables[first];
}

/* Claims */

#define SPACE_CLAIM "#"

static struct path claim_text(const struct place *place)
{
    struct path claim;
    if (place->has_space)
        snprintf(claim.text, sizeof claim.text, SPACE_CLAIM "%" PRIu32, place->space);
    else
        snprintf(claim.text, sizeof claim.text, "@%s/%s", place->backup ? place->backup : "",
                 place->file ? place->file : "");
    return claim;
}

bool repair_is_barred(const struct repair *repair, const struct place *place)
{
    struct path claim = claim_text(place);
    const char *text = claim.text;
    return vec_search(&repair->barred, &text, compare_texts);
}

bool repair_claim(struct repair *repair, const struct place *place, struct error *err)
{
    const char *text = arena_strdup(&repair->texts, claim_text(place).text);
    return (text && vec_push(&repair->claims, text)) || error_no_memory(err);
}

static bool bar_if_claimed(struct repair *repair, const struct place *place,
                           const struct fault *fault)
{
    struct path claim = claim_text(place);
    const char *text = claim.text;
    const char **found = vec_search(&repair->claims, &text, compare_texts);
    if (found)
        report_add(&repair->refusals, CODE_NOT_REPAIRABLE, place,
                   "left as it is, since what can be proven does not make it whole: %s",
                   fault_message(fault));
    return !found || vec_push(&repair->barred, *found);
}

bool pass_bar_failed_claims(const struct repair_pass *pass, struct error *err)
{
    struct repair *repair = pass->repair;
    bool ok = true;
    vec_sort(&repair->claims, compare_texts);
    fault_each (fault, &pass->found) {
        struct place file = {.backup = fault->place.backup, .file = fault->place.file};
        struct place space = fault->place;
        space.has_page = false;
        /* A damaged page is no reason to give up the copy of a file that it is in. */
        if (fault->is_error)
            ok = ok && (!fault->place.has_space || bar_if_claimed(repair, &space, fault)) &&
                 (fault->place.has_page || bar_if_claimed(repair, &file, fault));
    }
    vec_each (claim, &repair->claims)
        if (!pass->checked && starts_with(*claim, SPACE_CLAIM))
            ok = ok && vec_push(&repair->barred, *claim);
    vec_sort(&repair->barred, compare_texts);
    return ok || error_no_memory(err);
}
