/* One look at the chain as the draft has it, and the kinds of repair that act on what it shows.
 * A kind that edits the draft ends the pass, since its fix may uncover the next fault. */
#pragma once

#include "commands/repair/draft.h"
#include "commands/repair/repair.h"
#include "tables/dictionary.h"

/* What lasts through all passes. */
struct repair {
    const struct repair_request *request;
    const char **paths; /* the request's, with the base as the draft spells it */
    struct backup *donors;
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

struct repair_pass {
    struct repair *repair;
    struct chain chain;
    struct view view;
    bool checked;        /* the view opened; if not, it is filled in part */
    struct report found; /* sorted */
    struct report refusals;

    VEC(struct page_source) page_sources; /* once a proof has needed them */
    bool history_known;
    struct dictionary dictionary;                /* as the check read it; empty if it is in doubt */
    VEC(const struct dictionary_table *) tables; /* by space id */
};

/* False if the surroundings failed; `found` says how. It must be closed in any case. */
bool pass_open(struct repair_pass *pass, struct repair *repair);
void pass_close(struct repair_pass *pass);

/* Whether the backups' catalogs and the spaces' layers are there. */
static inline bool pass_is_traced(const struct repair_pass *pass)
{
    return pass->view.spaces.count;
}

/* Whether a fault with this code names the backup. */
bool pass_found(const struct repair_pass *pass, enum code code, const struct backup *backup);

/* The index in the view of the backup that a fault names, or SIZE_MAX. */
size_t pass_backup_of(const struct repair_pass *pass, const struct fault *fault);

/* The one table that the dictionary has in a space, if its row is settled; or NULL. */
const struct dictionary_table *pass_table_in(const struct repair_pass *pass, uint32_t space);

/* A claim is on the space of `place` if it has one, or else on its file. */
bool repair_is_barred(const struct repair *repair, const struct place *place);
bool repair_claim(struct repair *repair, const struct place *place, struct error *err);

/* Bars each claim that this pass has an error about. */
bool pass_bar_failed_claims(const struct repair_pass *pass, struct error *err);

#define pass_fixed(pass, ...) report_add(&(pass)->repair->fixes, CODE_REPAIRED, __VA_ARGS__)

/* Notes why a fault stays. Returns true, since a refusal is an answer and not a failure to look. */
bool pass_refuse(struct repair_pass *pass, const struct place *place, const char *format, ...)
    PRINTF_LIKE(3);

/* The checkpoint record that a prepare may add to the log. */
enum { STAMP_SLACK = 32 };

/* Whether the LSN that a vendor's prepare stamped on the base is the end of this backup. */
bool vendor_has_reached(const struct backup *backup, uint64_t stamp);

/* The kinds, each in a file of its name. They fail only if they cannot look. */
bool repair_from_copies(struct repair_pass *pass, struct error *err);
bool repair_checkpoints(struct repair_pass *pass, struct error *err);
bool repair_vendor_end(struct repair_pass *pass, struct error *err);
bool repair_metas(struct repair_pass *pass, struct error *err);
bool repair_page_lists(struct repair_pass *pass, struct error *err);
bool repair_duplicates(struct repair_pass *pass, struct error *err);
bool repair_vendor_deltas(struct repair_pass *pass, struct error *err);
bool repair_pages(struct repair_pass *pass, struct error *err);
bool repair_names(struct repair_pass *pass, struct error *err);
bool repair_files(struct repair_pass *pass, struct error *err);
bool repair_orphans(struct repair_pass *pass, struct error *err);
