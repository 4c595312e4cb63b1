/* What every way of preparing does before it changes anything: open the chain, and check it. */
#pragma once

#include "check/check.h"
#include "prepare/prepare.h"

struct run {
    const struct context *context;
    const struct prepare_request *request;
    struct report *report;
    struct outcome *outcome;

    struct chain chain;
    struct view view;
    const struct page_sink *sink;
    VEC(uint32_t) lost; /* the spaces that are left out, sorted */
    bool lossy;         /* it goes on despite damage, so nothing may be deleted */
};

/* These two report why they fail. The caller fills in the first four fields, and closes the run in
 * any case. */
bool run_open(struct run *run);

/* `sink` may be NULL. The pages that it gets are fit for the disk, each one's bytes being what the
 * result has there, unless its state is PAGE_UNREAD. */
bool run_check(struct run *run, const struct page_sink *sink);

void run_close(struct run *run);

/* Returns false. */
static inline bool run_fail(const struct run *run, const struct error *err)
{
    return report_failure(run->report, NULL, err);
}

/* Whether any page of the file can differ from its whole copy's, or its length does. */
bool run_changes_file(const struct run *run, const struct space *space,
                      const struct space_file *file);

static inline uint64_t file_bytes(const struct space *space, const struct space_file *file)
{
    return (uint64_t)file->page_count * space->format.physical_size;
}
