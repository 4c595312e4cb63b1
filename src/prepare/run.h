/* What every way of preparing does before it changes anything: open the chain, and check it. */
#pragma once

#include "check/check.h"
#include "prepare/counters.h"
#include "prepare/prepare.h"

struct run {
    const struct context *context;
    const struct prepare_request *request;
    struct report *report;
    struct outcome *outcome;
    bool is_copy;            /* the backups are only read, and by the check's passes */
    struct landing *landing; /* for a copy; may be NULL */

    struct chain chain;
    struct view view;
    struct counter_pages counters; /* while there is a writer */
    VEC(uint32_t) lost;            /* the spaces that are left out, sorted */
    bool lossy;                    /* it goes on despite damage, so nothing may be deleted */
};

/* These three report why they fail. The caller fills in the first four fields, and closes the run
 * in any case. */
bool run_open_chain(struct run *run); /* the first step of the next */
bool run_open(struct run *run);
bool run_check(struct run *run, const struct page_sink *sink /* may be NULL */);

void run_close(struct run *run);

/* Returns false. */
static inline bool run_fail(const struct run *run, const struct error *err)
{
    return report_failure(run->report, NULL, err);
}

/* Keeps other runs from changing the base. `lock` stays closed if that is no folder. */
bool lock_base(const struct fs *fs, const char *base, bool exclusive, struct file *lock,
               struct error *err);

static inline uint64_t file_bytes(const struct space *space, const struct space_file *file)
{
    return (uint64_t)file->page_count * space->format.physical_size;
}
