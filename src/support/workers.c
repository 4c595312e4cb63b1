#include "support/workers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "support/bytes.h"

struct team {
    worker_job *job;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_uint members;
    pthread_mutex_t lock;
    size_t failed_job; /* SIZE_MAX until one fails */
    struct error *err;
};

static void *work(void *argument)
{
    struct team *team = argument;
    unsigned worker = atomic_fetch_add(&team->members, 1);
    struct error err;

    for (size_t index; (index = atomic_fetch_add(&team->next, 1)) < team->count;) {
        if (team->job(team->context, worker, index, &err))
            continue;
        atomic_store(&team->next, team->count);
        pthread_mutex_lock(&team->lock);
        if (index < team->failed_job) {
            team->failed_job = index;
            *team->err = err;
        }
        pthread_mutex_unlock(&team->lock);
    }
    return NULL;
}

bool workers_run(unsigned threads, size_t count, worker_job *job, void *context, struct error *err)
{
    struct team team = {.job = job,
                        .context = context,
                        .count = count,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .failed_job = SIZE_MAX,
                        .err = err};
    pthread_t others[WORKERS_MAX];
    size_t wanted = min_u64(min_u64(threads, count), WORKERS_MAX);
    size_t started = 0;

    /* If a thread cannot be started, the others do its share. */
    while (started + 1 < wanted && pthread_create(&others[started], NULL, work, &team) == 0)
        started++;
    work(&team);
    for (size_t i = 0; i < started; i++)
        pthread_join(others[i], NULL);
    return team.failed_job == SIZE_MAX;
}
