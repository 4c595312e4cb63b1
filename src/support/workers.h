/* Runs numbered jobs on several threads. */
#pragma once

#include <stddef.h>

#include "support/error.h"

enum { WORKERS_MAX = 256 };

/* `worker` is below the number of threads, and no two jobs with the same one run at once. */
typedef bool worker_job(void *context, unsigned worker, size_t index, struct error *err);

/* Starts jobs 0 to count-1 in order. After a failure it starts no more, and returns the error of
 * the lowest job that failed. */
bool workers_run(unsigned threads, size_t count, worker_job *job, void *context, struct error *err);
