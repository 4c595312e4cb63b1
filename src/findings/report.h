/* The findings of one run. Damage is a finding, not a failure: a check reports it and goes on. */
#pragma once

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>

#include "findings/fault.h"
#include "support/arena.h"

/* A fault as people see it. Only the output code reads these. */
struct finding {
    struct fault fault;
    enum severity severity;
    const char *message; /* about the lowest page */
    const char *hint;    /* the code's, unless the cause calls for another */
    bool shown;          /* it was printed before the run ended */
    uint64_t page_count; /* known after report_sort() */
};

/* The most ranges of pages that JSON lists for one finding. */
enum { RANGES_LISTED_MAX = 1024 };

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
void report_add_list(struct report *report, enum code code, const struct place *place,
                     const char *format, va_list args) __attribute__((format(printf, 4, 0)));
/* Returns false, for `return ok || report_failure(...)`. */
bool report_failure(struct report *report, const struct place *place, const struct error *err);

/* Adds a warning of an earlier run, whatever the severity of its code. Not thread-safe. */
void report_recall(struct report *report, enum code code, const struct place *place,
                   const char *message);
/* Makes an error a warning, because the run has found a way past it. */
void report_excuse(struct report *report, const struct fault *fault);

/* Adds the findings of `from` that `wanted` picks, or all if that is NULL. */
typedef bool fault_filter(const struct fault *fault, const void *context);
void report_merge(struct report *report, const struct report *from, fault_filter *wanted,
                  const void *context);

/* NULL past the last. A fault moves when the report grows or is sorted. */
static inline const struct fault *report_fault_at(const struct report *report, size_t index)
{
    return index < report->findings.count ? &report->findings.items[index].fault : NULL;
}

const struct fault *report_next_fault(const struct report *report, const struct fault *fault);

#define fault_each(item, report)                                                   \
    for (const struct fault *item = report_fault_at(report, 0); item; /* NOLINT */ \
         (item) = report_next_fault(report, item))

/* The words for a fault of a report, to quote in another message. */
const char *fault_message(const struct fault *fault);

/* Merges findings about pages, and puts the worst first, in an order that threads do not change. */
void report_sort(struct report *report);

size_t report_count(const struct report *report, enum severity severity);
size_t report_count_code(const struct report *report, enum code code);
bool report_has(const struct report *report, enum code code);
bool report_has_error_of(const struct report *report, enum code_kind kind);

/* Whether an error was ever added; with `salvage`, one that is not salvageable. Takes no lock. */
static inline bool report_refuses(const struct report *report, bool salvage)
{
    return salvage ? report->met_unsalvageable : report->met_error;
}
