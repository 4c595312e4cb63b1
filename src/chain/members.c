/* Opening the backups of a chain. They are listed side by side: a stream is decompressed on one
 * core, and whoever feeds several pipes may do so in any order. */
#include "chain/chain.h"
#include "store/parts.h"
#include "support/workers.h"

/* Each holds a file open while it waits. */
enum { PIPES_AT_ONCE = 32 };

struct early_listing {
    const char *path;
    struct store_plan plan;
    struct listed_store listed;
    bool is_wanted;
};

struct listings {
    const struct context *context;
    struct early_listing *all; /* by path */
};

void member_open(struct member *member, const struct context *context,
                 const struct backup_options *options, struct report *report)
{
    report_init(&member->faults, report);
    backup_open(&member->backup, context, member->path, options, &member->faults);
}

void member_close(struct member *member)
{
    backup_close(&member->backup);
    report_free(&member->faults);
}

static bool is_pipe(const struct fs *fs, const char *path)
{
    struct path real;
    struct stat status;
    struct error ignored;
    bool found;
    return same_text(path, "-") || !fs_resolve(fs, path, real.text, &ignored) ||
           (fs_stat(fs, real.text, &status, &found, &ignored) && found && S_ISFIFO(status.st_mode));
}

/* Whether it may get its turn only after an earlier one: as its part, or as the same pipe. */
static bool must_wait(const struct listings *listings, size_t index)
{
    const char *path = listings->all[index].path;
    for (const struct early_listing *other = listings->all; other < listings->all + index; other++)
        if (other->is_wanted &&
            (same_text(other->path, path) ||
             (*other->path && parts_include(listings->context, other->path, path))))
            return true;
    return false;
}

static bool list_one(void *context, unsigned worker, size_t index, struct error *err)
{
    (void)worker;
    (void)err;
    const struct listings *listings = context;
    struct early_listing *one = &listings->all[index];
    one->listed.failed =
        one->is_wanted && !store_open_planned(&one->listed.store, listings->context, one->path,
                                              &one->plan, &one->listed.err);
    return true;
}

static void list_early(struct listings *listings, size_t count)
{
    const struct context *context = listings->context;
    unsigned pipes = 0;
    struct error ignored;
    for (size_t i = 0; i < count; i++) {
        listings->all[i].is_wanted = !must_wait(listings, i);
        pipes += pipes < PIPES_AT_ONCE && is_pipe(context->fs, listings->all[i].path);
    }
    workers_run((unsigned)max_u64(store_streams_at_once(context), pipes), count, list_one, listings,
                &ignored);
}

/* A glob names every part of a split stream, and the first has brought in the others. */
static bool is_opened_part(const struct chain *chain, const char *path)
{
    for (size_t i = 0; i < chain->count; i++)
        if (store_has_part(&chain->members[i].backup.store, path))
            return true;
    return false;
}

bool chain_open_members(struct chain *chain, const char *const *paths, size_t count,
                        struct backup_options options, struct report *report, struct error *err)
{
    if (count == 0 || count > CHAIN_BACKUPS_MAX)
        return error_set(err, CODE_USAGE, "a chain has 1 to %d backups", CHAIN_BACKUPS_MAX);
    struct listings listings = {chain->context, calloc(count, sizeof *listings.all)};
    if (!listings.all || !(chain->members = calloc(count, sizeof *chain->members))) {
        free(listings.all);
        return error_no_memory(err);
    }
    /* If the last is not the newest after all, that only costs some room. */
    for (size_t i = 0; i < count; i++) {
        listings.all[i] = (struct early_listing){paths[i], .plan = options.plan};
        listings.all[i].plan.is_newest = i + 1 == count;
        options.plan.landing = NULL;
    }
    if (!options.probe && !chain->context->stores)
        list_early(&listings, count);

    for (struct early_listing *one = listings.all; one < listings.all + count; one++) {
        if (!one->is_wanted && is_opened_part(chain, one->path))
            continue;
        struct member *member = &chain->members[chain->count];
        *member = (struct member){.path = one->path, .given = chain->count++};
        options.plan = one->plan;
        options.listed = one->is_wanted ? &one->listed : NULL;
        member_open(member, chain->context, &options, report);
        options.base = paths[0];
    }
    free(listings.all);
    return true;
}
