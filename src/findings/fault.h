/* What a check found, as facts that a repair, a salvage or the search for a fallback can act on.
 * How it is worded and how much of it is shown is the report's business. */
#pragma once

#include <stdint.h>

#include "support/error.h"
#include "support/vec.h"

/* What a fault is about. Each part may be left out. */
struct place {
    const char *backup;
    const char *file;  /* inside the backup */
    const char *table; /* one of its files, or "db/t"; never the system or an undo tablespace */
    bool has_space;
    bool has_page;
    uint32_t space;
    uint32_t page;
    /* Set by the report, before it copies `backup`: that text's address, and so the identity of
     * the open backup that owns it. See fault_is_in(). */
    const void *backup_id;
};

struct page_range {
    uint32_t first;
    uint32_t count;
};

/* Faults with one code about pages of one file become one, whose place has the lowest page. */
struct fault {
    enum code code;
    bool is_error;                /* it stops the run */
    bool accepted;                /* it would, but for --accept */
    struct place place;           /* `table` has no suffix here */
    VEC(struct page_range) pages; /* all of them; in order after report_sort() */
    size_t sequence;              /* how many were found before it */
};
