/* The findings of one run. Damage is a finding, not a failure: a check reports it and goes on. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "support/arena.h"
#include "support/error.h"
#include "support/vec.h"

/* What a finding is about. Each part may be left out. */
struct place {
    const char *backup;
    const char *file;  /* inside the backup */
    const char *table; /* one of its files, or "db/t"; never the system or an undo tablespace */
    bool has_space;
    bool has_page;
    uint32_t space;
    uint32_t page;
};

struct page_range {
    uint32_t first;
    uint32_t count;
};

/* Findings with one code about pages of one file become one, with the message of the lowest. */
struct finding {
    enum code code;
    enum severity severity;
    bool accepted;      /* it would be an error, but for --accept */
    struct place place; /* `table` has no suffix here */
    const char *message;
    const char *hint; /* the code's, unless the cause calls for another */
    bool shown;       /* it was printed before the run ended */
    uint64_t page_count;
    VEC(struct page_range) pages; /* at most REPORT_RANGES_MAX of them */
    size_t sequence;
};

enum { REPORT_RANGES_MAX = 1024 };

#define ANY_SPACE UINT32_MAX

/* The user's word that a finding about one table is not to stop the run. */
struct acceptance {
    const char *table;
    enum code code;
    uint32_t space; /* or ANY_SPACE */
};

struct report {
    pthread_mutex_t lock;
    bool accepted[CODE_COUNT];     /* for every table */
    VEC(struct acceptance) tables; /* with names as SQL has them */
    bool tables_sorted;
    VEC(struct acceptance) used; /* the findings that those met, with names as `place` has them */
    bool out_of_memory;          /* a finding was lost */
    atomic_bool met_error;
    atomic_bool met_unsalvageable;
    VEC(struct finding) findings;
    struct arena texts;
};

/* Accepts what `like` does, which may be NULL. */
void report_init(struct report *report, const struct report *like);
void report_free(struct report *report);

/* `table` is "db.table". It stands for its partitions too. */
void report_accept(struct report *report, enum code code, const char *table, uint32_t space);
bool report_accepts(struct report *report, enum code code, const struct place *place);

/* These are thread-safe, and copy their texts. `place` may be NULL. */
void report_add(struct report *report, enum code code, const struct place *place,
                const char *format, ...) PRINTF_LIKE(4);
/* Returns false, for `return ok || report_failure(...)`. */
bool report_failure(struct report *report, const struct place *place, const struct error *err);

/* Adds the findings of `from`, which has none about pages. */
void report_copy(struct report *report, const struct report *from);

/* Merges findings about pages, and puts the worst first, in an order that threads do not change. */
void report_sort(struct report *report);

size_t report_count(const struct report *report, enum severity severity);
bool report_has(const struct report *report, enum code code);
bool report_has_error_of(const struct report *report, enum code_kind kind);

/* Whether an error was ever added; with `salvage`, one that is not salvageable. Takes no lock. */
static inline bool report_refuses(const struct report *report, bool salvage)
{
    return salvage ? report->met_unsalvageable : report->met_error;
}

/* Whether leaving one table out would remove this error. */
bool finding_is_salvageable(const struct finding *finding);
