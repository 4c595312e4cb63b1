/* One look at the chain as the draft has it, and the kinds of repair that act on what it shows.
 * A kind that edits the draft ends the round, since its fix may uncover the next fault. */
#pragma once

#include "commands/repair/draft.h"
#include "commands/repair/repair.h"
#include "tables/dictionary.h"

/* What lasts through all rounds. */
struct repair {
    const struct repair_request *request;
    const char **paths; /* the request's, with the base as the draft spells it */
    struct set *donors;
    size_t donor_count;
    struct draft draft;
    struct context context; /* that shows the draft */
    struct report fixes;
    struct report refusals;

    /* A fix that brings in bytes claims a tablespace or a file. If that has an error in the end,
     * the repair starts again without it: half a cure could hide the fault from a quick check. */
    VEC(const char *) claims;
    VEC(const char *) barred; /* sorted */
    struct arena texts;
};

struct round {
    struct repair *repair;
    struct chain chain;
    struct view view;
    bool checked;        /* the view opened; if not, it is filled in part */
    struct report found; /* sorted */
    struct report refusals;

    VEC(struct witness) witnesses; /* once a proof has needed them */
    bool history_known;
    bool dictionary_read;
    struct dictionary dictionary;
    VEC(const struct dictionary_table *) tables; /* by space id */
};

/* False if the surroundings failed; `found` says how. It must be closed in any case. */
bool round_open(struct round *round, struct repair *repair);
void round_close(struct round *round);

/* Whether the sets' catalogs and the spaces' layers are there. */
static inline bool round_is_traced(const struct round *round)
{
    return round->view.spaces.count;
}

/* Whether a finding with this code names the set. */
bool round_found(const struct round *round, enum code code, const struct set *set);

/* The index in the view of the set that a finding names, or SIZE_MAX. */
size_t round_set_of(const struct round *round, const struct finding *finding);

/* Reads the dictionary at the end of the chain. It stays empty if it cannot be read. */
bool round_read_dictionary(struct round *round, struct error *err);

/* The one table that the dictionary has in a space, if its row is settled; or NULL. */
const struct dictionary_table *round_table_in(const struct round *round, uint32_t space);

/* A claim is on the space of `place` if it has one, or else on its file. */
bool repair_is_barred(const struct repair *repair, const struct place *place);
bool repair_claim(struct repair *repair, const struct place *place, struct error *err);

/* Bars each claim that this round has an error about. */
bool round_bar_failed_claims(const struct round *round, struct error *err);

#define round_fixed(round, ...) report_add(&(round)->repair->fixes, CODE_REPAIRED, __VA_ARGS__)
/* Is true, so that a kind can return it. */
#define round_refuse(round, ...) \
    (report_add(&(round)->refusals, CODE_NOT_REPAIRABLE, __VA_ARGS__), round_goes_on())

static inline bool round_goes_on(void)
{
    return true;
}

/* The checkpoint record that a prepare may add to the log. */
enum { STAMP_SLACK = 32 };

/* Whether the LSN that a vendor's prepare stamped on the base is the end of this set. */
bool vendor_has_reached(const struct set *set, uint64_t stamp);

/* The kinds, each in a file of its name. They fail only if they cannot look. */
bool repair_from_copies(struct round *round, struct error *err);
bool repair_checkpoints(struct round *round, struct error *err);
bool repair_vendor_end(struct round *round, struct error *err);
bool repair_metas(struct round *round, struct error *err);
bool repair_page_lists(struct round *round, struct error *err);
bool repair_duplicates(struct round *round, struct error *err);
bool repair_vendor_deltas(struct round *round, struct error *err);
bool repair_pages(struct round *round, struct error *err);
bool repair_names(struct round *round, struct error *err);
bool repair_files(struct round *round, struct error *err);
bool repair_orphans(struct round *round, struct error *err);
