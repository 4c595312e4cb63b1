/* Changes a folder so that a run which is cut off anywhere can be finished by the next.
 *
 *   journal_open()    locks the folder, and finds a run that was begun
 *   journal_review()  makes sure that the files are still that run's
 *   journal_stage()   then the caller writes new files into STAGE_FOLDER
 *   journal_begin()   makes them and the plan durable; from here on there is no way back
 *   journal_finish()  carries the plan out, or what is left of it
 *   journal_close() */
#pragma once

#include "findings/report.h"
#include "prepare/journal/plan.h"
#include "prepare/watch.h"
#include "store/store.h"

#define JOURNAL_FILE STATE_FOLDER "/journal"

struct journal {
    const struct context *context;
    const char *folder;
    struct file lock;
    bool read_only;
    struct owner folder_owner; /* for new folders */
    struct owner file_owner;   /* for new files; the caller may know better */
    struct watch watch;        /* the caller may begin it; it is tested before the first step */

    bool begun; /* the rest is valid, and the folder is unfinished */
    struct plan plan;
    const char *note;
    bool checked;    /* by execute_check(), in this run */
    uint32_t stride; /* for fingerprints */
    uint32_t phases_done;
    uint64_t plan_size; /* in the file; the records of the phases that are done follow */
    uint64_t bytes_written;
};

/* Unless `read_only`, clears away what a run left that had not begun to change the folder. Fails
 * with CODE_LOCKED or CODE_JOURNAL_DAMAGED. The journal must be closed in any case. */
bool journal_open(struct journal *journal, const struct context *context, const char *folder,
                  bool read_only, struct error *err);

/* If a run was begun, and the backup has been copied over the folder since, forgets that run with
 * a note. Fails with CODE_BASE_CHANGED if the files are neither that run's nor such a copy. */
bool journal_review(struct journal *journal, struct report *report, struct error *err);

bool journal_stage(struct journal *journal, struct error *err);

/* Takes `plan` over. `note` is for the run that finishes it: a JSON object whose "command" says
 * which command can. */
bool journal_begin(struct journal *journal, struct plan *plan, const char *note, struct error *err);

/* `stores` has one for each of the plan's backups. */
bool journal_finish(struct journal *journal, const struct store *const *stores, struct error *err);

/* In place of those two, for a plan with no patches that may stop after any step and leave nothing
 * to finish. What is staged is durable before the first phase, and each phase before the next. */
bool journal_run_unrecorded(struct journal *journal, const struct plan *plan, struct error *err);

/* Unless a run is unfinished, removes STAGE_FOLDER, and the state folder if that leaves it empty.
 */
void journal_close(struct journal *journal);
