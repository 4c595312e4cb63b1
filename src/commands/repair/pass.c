#include "commands/repair/pass.h"

#include <inttypes.h>
#include <stdio.h>

#include "check/check.h"
#include "commands/repair/page_source.h"
#include "support/path.h"

bool round_open(struct round *round, struct repair *repair)
{
    const struct repair_request *request = repair->request;
    struct survey survey = {0};
    *round = (struct round){.repair = repair};
    report_init(&round->found, &repair->fixes);
    report_init(&round->refusals, NULL);
    if (!chain_open(&round->chain, &repair->context, repair->paths, request->count, &request->chain,
                    &round->found))
        return false;

    round->checked = view_open(&round->view, &round->chain,
                               &(struct view_options){.need = REPLAY_OPTIONAL}, &round->found) &&
                     check_view(&round->view, &(struct check_options){.full = true}, &survey);
    report_sort(&round->found);
    return !report_has_error_of(&round->found, KIND_SURROUNDINGS) &&
           !report_has_error_of(&round->found, KIND_USAGE);
}

void round_close(struct round *round)
{
    witnesses_free(round);
    vec_free(&round->tables);
    dictionary_free(&round->dictionary);
    view_close(&round->view);
    chain_close(&round->chain);
    report_free(&round->found);
    report_free(&round->refusals);
}

bool round_found(const struct round *round, enum code code, const struct set *set)
{
    vec_each (finding, &round->found.findings)
        if (finding->code == code && finding->place.set && same_text(finding->place.set, set->name))
            return true;
    return false;
}

size_t round_set_of(const struct round *round, const struct finding *finding)
{
    for (size_t i = 0; finding->place.set && i < round->view.set_count; i++)
        if (same_text(finding->place.set, round->view.sets[i].set->name))
            return i;
    return SIZE_MAX;
}

/* The dictionary */

static int compare_spaces(const void *a, const void *b)
{
    return compare_u64((*(const struct dictionary_table *const *)a)->space,
                       (*(const struct dictionary_table *const *)b)->space);
}

/* It may be out of date if the system tablespace has a fault, or the base is between two states. */
static bool dictionary_is_doubtful(const struct round *round)
{
    vec_each (finding, &round->found.findings)
        if (finding->severity == SEVERITY_ERROR &&
            (finding->code == CODE_PAGE_FUTURE ||
             (finding->place.has_space && !finding->place.table)))
            return true;
    return false;
}

bool round_read_dictionary(struct round *round, struct error *err)
{
    if (round->dictionary_read || !round->checked || !view_has_dictionary(&round->view))
        return true;
    round->dictionary_read = true;
    if (dictionary_is_doubtful(round))
        return true;

    struct view_reader reader;
    struct transactions transactions = {0};
    bool ok = view_reader_init(&reader, &round->view, err) &&
              transactions_read(&transactions, &reader, err) &&
              dictionary_read_tables(&round->dictionary, &reader, &transactions, err);
    transactions_free(&transactions);
    view_reader_free(&reader);
    if (!ok)
        return error_is_damage(err) || err->code == CODE_KEY_MISSING;

    vec_each (table, &round->dictionary.tables)
        if (!vec_push(&round->tables, table))
            return error_no_memory(err);
    vec_sort(&round->tables, compare_spaces);
    return true;
}

const struct dictionary_table *round_table_in(const struct round *round, uint32_t space)
{
    size_t first;
    const struct dictionary_table *const *tables = round->tables.items;
    vec_lower_bound(first, &round->tables, at, tables[at]->space < space);
    if (first == round->tables.count || tables[first]->space != space ||
        (first + 1 < round->tables.count && tables[first + 1]->space == space))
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
        snprintf(claim.text, sizeof claim.text, "@%s/%s", place->set ? place->set : "",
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
                           const struct finding *finding)
{
    struct path claim = claim_text(place);
    const char *text = claim.text;
    const char **found = vec_search(&repair->claims, &text, compare_texts);
    if (found)
        report_add(&repair->refusals, CODE_NOT_REPAIRABLE, place,
                   "left as it is, since what can be proven does not make it whole: %s",
                   finding->message);
    return !found || vec_push(&repair->barred, *found);
}

bool round_bar_failed_claims(const struct round *round, struct error *err)
{
    struct repair *repair = round->repair;
    bool ok = true;
    vec_sort(&repair->claims, compare_texts);
    vec_each (finding, &round->found.findings) {
        struct place file = {.set = finding->place.set, .file = finding->place.file};
        struct place space = finding->place;
        space.has_page = false;
        /* A damaged page is no reason to give up the copy of a file that it is in. */
        if (finding->severity == SEVERITY_ERROR)
            ok = ok && (!finding->place.has_space || bar_if_claimed(repair, &space, finding)) &&
                 (finding->place.has_page || bar_if_claimed(repair, &file, finding));
    }
    vec_each (claim, &repair->claims)
        if (!round->checked && starts_with(*claim, SPACE_CLAIM))
            ok = ok && vec_push(&repair->barred, *claim);
    vec_sort(&repair->barred, compare_texts);
    return ok || error_no_memory(err);
}
