/* The base as a target: gets ready all that a change in place needs, and leaves the base as it is.
 *
 * A page from a delta can be copied again after a crash, so it is only noted. One that the log
 * changes exists nowhere else, and goes into STAGE_FOLDER, as does each file that is new. */
#pragma once

#include "prepare/journal/journal.h"
#include "prepare/writer.h"

struct staged_file {
    uint64_t room;        /* bytes of its final length that have no block yet */
    uint64_t patched;     /* bytes */
    uint64_t fingerprint; /* of one that is written anew */
};

struct stage {
    struct run *run;
    struct journal *journal;
    bool pretend; /* a dry run: nothing is written */

    struct writer writer;
    struct staged_file *files; /* by file number */
    bool *result_is_staged; /* for each file of the writer's result: the base's is not the same */

    pthread_mutex_t lock;
    struct plan plan;         /* the incrementals, and the patches under the files' final names */
    uint32_t stride;          /* of the fingerprints */
    uint32_t *backup_numbers; /* in the plan, for each backup of the view */
    struct pages_file *pages_files; /* one for each thread */
};

/* Runs the check. Reports why it fails. The caller fills in the first three fields, and frees the
 * stage in any case. */
bool stage_chain(struct stage *stage);
void stage_free(struct stage *stage);

/* If not, the base's file is patched. */
static inline bool stage_rewrites(const struct stage *stage, const struct space_file *file)
{
    return stage->writer.ways[file->number] == WAY_WRITTEN;
}

struct staged_name {
    char text[64];
};

/* Inside the base. */
struct staged_name staged_space_name(const struct space_file *file);
struct staged_name staged_result_name(size_t index);

/* The backup's key, "-", and a digest of its markers' names. The vendor's prepare moves a .new out
 * of an incremental and over a file of the base before it looks at the fence, and this shows that.
 */
struct plan_key {
    char text[34];
};
struct plan_key plan_key(const struct backup *backup);

/* Whether a member of the chain is one that a plan lists; the base may have been named again. */
bool is_plan_backup(const struct chain *chain, size_t index);
