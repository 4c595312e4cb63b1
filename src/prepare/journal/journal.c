#include "prepare/journal/journal.h"

#include "prepare/journal/evidence.h"
#include "prepare/journal/execute.h"
#include "prepare/journal/plan_file.h"
#include "prepare/writing.h"
#include "support/bytes.h"
#include "support/crc.h"
#include "support/path.h"

#define DRAFT_FILE STAGE_FOLDER "/journal"
#define JOURNAL_SIZE_MAX (64 * GIB)

/* A phase that is durable is recorded after the plan: its number from 1, and a CRC of that. */
enum { RECORD_SIZE = 8 };

static void make_record(uint8_t record[RECORD_SIZE], uint32_t phase)
{
    put_le32(record, phase);
    put_le32(record + 4, crc32c(0, record, 4));
}

static bool sync_all(const struct journal *journal, struct error *err)
{
    return file_sync_file_system(&journal->lock, err);
}

static size_t phase_end(const struct plan *plan, size_t first)
{
    while (first < plan->steps.count && plan->steps.items[first].kind != STEP_BARRIER)
        first++;
    return first;
}

/* A record cannot tear, being within a sector; but it can be zeros if the power failed. */
static bool read_records(struct journal *journal, const uint8_t *bytes, size_t size,
                         struct error *err)
{
    uint8_t record[RECORD_SIZE];
    for (size_t first = 0; first < journal->plan.steps.count && size >= RECORD_SIZE;
         first = phase_end(&journal->plan, first) + 1) {
        make_record(record, journal->phases_done + 1);
        if (memcmp(bytes, record, RECORD_SIZE) != 0)
            break;
        journal->phases_done++;
        bytes += RECORD_SIZE;
        size -= RECORD_SIZE;
    }
    return (size <= RECORD_SIZE && all_zero(bytes, size)) ||
           error_set(err, CODE_JOURNAL_DAMAGED, "its record of the work done is damaged");
}

static bool read_journal(struct journal *journal, const char *path, struct error *err)
{
    struct source source;
    if (!source_open_file(&source, journal->context->fs, path, FILE_INSIDE, err))
        return false;
    size_t size = source.size;
    size_t length = 0;
    uint8_t *bytes = size <= JOURNAL_SIZE_MAX ? malloc(size + 1) : NULL;
    bool ok = (bytes || error_no_memory(err)) && source_read(&source, bytes, size, 0, err) &&
              plan_file_parse(bytes, size, &journal->plan, &journal->note, &length, err) &&
              read_records(journal, bytes + length, size - length, err);
    journal->plan_size = length;
    source_close(&source);
    free(bytes);
    return ok || error_wrap(err, "%s", path);
}

/* Until its first step a run has not fenced the folder off, so another program may have changed it
 * since; such a plan is dropped, not finished. */
static bool has_changed_nothing(const struct journal *journal)
{
    const struct plan *plan = &journal->plan;
    for (size_t i = 0, end = phase_end(plan, 0); i < end; i++) {
        struct path path;
        struct error ignored;
        if (plan->steps.items[i].kind != STEP_MOVE ||
            !path_join(&path, journal->folder, plan->steps.items[i].path, &ignored) ||
            !fs_exists(journal->context->fs, path.text))
            return false;
    }
    return journal->phases_done == 0;
}

static bool remove_stage(const struct journal *journal, struct error *err)
{
    const struct fs *fs = journal->context->fs;
    struct path path;
    return path_join(&path, journal->folder, STAGE_FOLDER, err) &&
           fs_remove_tree(fs, path.text, err) &&
           path_join(&path, journal->folder, STATE_FOLDER, err) &&
           fs_remove_folder(fs, path.text, err);
}

static bool forget_run(struct journal *journal, struct error *err)
{
    const struct fs *fs = journal->context->fs;
    struct path path;
    /* The sync keeps a journal from coming back after its staged files have gone. */
    if (!path_join(&path, journal->folder, JOURNAL_FILE, err) ||
        (journal->begun && !fs_remove(fs, path.text, err)) ||
        !path_join(&path, journal->folder, STAGE_FOLDER, err))
        return false;
    if (fs_exists(fs, path.text) && (!sync_all(journal, err) || !remove_stage(journal, err)))
        return false;
    plan_free(&journal->plan);
    journal->begun = false;
    return true;
}

static bool find_earlier_run(struct journal *journal, struct error *err)
{
    const struct fs *fs = journal->context->fs;
    struct path path;
    struct stat status;
    bool found;
    if (!path_join(&path, journal->folder, STATE_FOLDER, err) ||
        !fs_stat(fs, path.text, &status, &found, err))
        return false;
    if (!found)
        return true;
    if (!S_ISDIR(status.st_mode))
        return error_set(err, CODE_UNSAFE_PATH, "%s is not a folder", path.text);

    if (!path_join(&path, journal->folder, JOURNAL_FILE, err) ||
        !fs_stat(fs, path.text, &status, &journal->begun, err) ||
        (journal->begun && !read_journal(journal, path.text, err)))
        return false;
    return journal->read_only || (journal->begun && !has_changed_nothing(journal)) ||
           forget_run(journal, err);
}

bool journal_open(struct journal *journal, const struct context *context, const char *folder,
                  bool read_only, struct error *err)
{
    struct stat status;
    *journal = (struct journal){.context = context, .folder = folder, .read_only = read_only};
    bool ok = file_open(&journal->lock, context->fs, folder, FILE_FOLDER, err) &&
              file_lock(&journal->lock, !read_only, err) &&
              file_stat(&journal->lock, &status, err) && find_earlier_run(journal, err);
    if (!ok) {
        journal->read_only = true; /* what is there is not this run's to clear away */
        return false;
    }
    journal->folder_owner = journal->file_owner = owner_like(&status);
    journal->file_owner.mode &= 0660;
    return true;
}

/* A copy that deletes nothing leaves the tables that the run had brought in or parked. Each was
 * made from files that are all there again. */
static bool remove_additions(const struct journal *journal, struct error *err)
{
    const struct plan *plan = &journal->plan;
    const struct fs *fs = journal->context->fs;
    for (size_t i = plan->steps.count; i--;) {
        const struct step *step = &plan->steps.items[i];
        struct path path;
        if (step->to && !vec_search(&plan->files, &step->to, compare_texts) &&
            (!path_join(&path, journal->folder, step->to, err) || !fs_remove(fs, path.text, err)))
            return false;
        if (step->kind == STEP_MAKE_FOLDER &&
            (!path_join(&path, journal->folder, step->path, err) ||
             !fs_remove_folder(fs, path.text, err)))
            return false;
    }
    return sync_all(journal, err);
}

bool journal_review(struct journal *journal, struct report *report, struct error *err)
{
    struct error mismatch;
    bool fresh = false;
    if (!journal->begun || (journal->read_only && has_changed_nothing(journal)) ||
        evidence_check(journal, &mismatch))
        return true;
    if (mismatch.code == CODE_BASE_CHANGED && !evidence_is_fresh(journal, &fresh, err))
        return false;
    if (!fresh) {
        *err = mismatch;
        return error_wrap(err, "a run was interrupted here");
    }
    if (journal->read_only)
        return error_set(err, CODE_UNFINISHED,
                         "the backup was copied over an interrupted run; without --dry-run, what "
                         "is left of that run is cleared away");
    report_add(report, CODE_STATE_DROPPED, &(struct place){.backup = journal->folder},
               "the backup was copied over an interrupted run, so this run starts from the "
               "beginning");
    return execute_check(journal, &journal->plan, err) && remove_additions(journal, err) &&
           forget_run(journal, err);
}

bool journal_stage(struct journal *journal, struct error *err)
{
    const struct fs *fs = journal->context->fs;
    struct path path;
    return path_join(&path, journal->folder, STATE_FOLDER, err) &&
           fs_make_folder(fs, path.text, &journal->folder_owner, err) &&
           path_join(&path, journal->folder, STAGE_FOLDER, err) &&
           fs_make_folder(fs, path.text, &journal->folder_owner, err);
}

bool journal_begin(struct journal *journal, struct plan *plan, const char *note, struct error *err)
{
    const struct fs *fs = journal->context->fs;
    struct path draft;
    struct path path;
    struct stat status = {0};
    bool found;

    plan_free(&journal->plan);
    journal->plan = *plan;
    *plan = (struct plan){0};
    journal->phases_done = 0;
    journal->note = arena_strdup(&journal->plan.arena, note);
    if (!journal->note || journal->plan.out_of_memory)
        return error_no_memory(err);

    journal->begun =
        plan_validate(&journal->plan, err) && execute_check(journal, &journal->plan, err) &&
        evidence_take(journal, err) && watch_check(&journal->watch, err) &&
        path_join(&draft, journal->folder, DRAFT_FILE, err) &&
        path_join(&path, journal->folder, JOURNAL_FILE, err) &&
        plan_file_write(fs, draft.text, &journal->plan, note, &journal->file_owner, err) &&
        fs_stat(fs, draft.text, &status, &found, err) && sync_all(journal, err) &&
        fs_rename(fs, draft.text, path.text, err);
    journal->checked = journal->begun;
    journal->plan_size = (uint64_t)status.st_size;
    journal->bytes_written += journal->plan_size;
    return journal->begun;
}

static bool write_record(const struct journal *journal, const struct file *file, uint32_t phase,
                         struct error *err)
{
    uint8_t record[RECORD_SIZE];
    make_record(record, phase);
    return file_write(file, record, sizeof record,
                      journal->plan_size + (uint64_t)(phase - 1) * RECORD_SIZE, err);
}

/* The files are looked at again before pages are written, while the time of change still tells of
 * every one; and before the last phase, which takes the fence down. */
static bool needs_evidence(const struct plan *plan, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        if (plan->steps.items[i].kind == STEP_PATCH || plan->steps.items[i].kind == STEP_RESIZE)
            return true;
    return end + 1 >= plan->steps.count;
}

static bool run_phases(struct journal *journal, const struct file *file,
                       const struct store *const *stores, struct error *err)
{
    const struct plan *plan = &journal->plan;
    size_t first = 0;
    for (uint32_t i = 0; i < journal->phases_done; i++)
        first = phase_end(plan, first) + 1;
    uint64_t total = 0;
    for (size_t i = first; i < plan->steps.count; i++)
        total += step_bytes(&plan->steps.items[i]);
    progress_begin(journal->context, "writing", total);

    /* What was read of the journal may be only in memory, even after a sync that failed. */
    if ((journal->phases_done && !write_record(journal, file, journal->phases_done, err)) ||
        !sync_all(journal, err))
        return false;

    for (size_t end; first < plan->steps.count; first = end + 1) {
        end = phase_end(plan, first);
        if ((needs_evidence(plan, first, end) && !evidence_check(journal, err)) ||
            !execute_phase(journal, plan->steps.items + first, end - first, stores, err) ||
            !sync_all(journal, err) || !write_record(journal, file, ++journal->phases_done, err) ||
            !file_sync(file, err))
            return false;
    }
    return true;
}

bool journal_finish(struct journal *journal, const struct store *const *stores, struct error *err)
{
    const struct fs *fs = journal->context->fs;
    struct path path;
    struct file file = {0};
    bool ok = (journal->checked || execute_check(journal, &journal->plan, err)) &&
              path_join(&path, journal->folder, JOURNAL_FILE, err) &&
              execute_unshare(journal, JOURNAL_FILE, err) &&
              file_open(&file, fs, path.text, FILE_WRITE, err) &&
              run_phases(journal, &file, stores, err);
    file_close(&file);
    if (!ok || !fs_remove(fs, path.text, err))
        return false;
    journal->begun = false;
    return remove_stage(journal, err) && sync_all(journal, err);
}

bool journal_run_unrecorded(struct journal *journal, const struct plan *plan, struct error *err)
{
    bool ok = (!plan->out_of_memory || error_no_memory(err)) && execute_check(journal, plan, err) &&
              sync_all(journal, err);
    for (size_t first = 0, end; ok && first < plan->steps.count; first = end + 1) {
        end = phase_end(plan, first);
        ok = execute_phase(journal, plan->steps.items + first, end - first, NULL, err) &&
             sync_all(journal, err);
    }
    return ok;
}

void journal_close(struct journal *journal)
{
    struct path path;
    struct error ignored; /* the next run clears away what is left */
    if (journal->lock.fs && !journal->read_only && !journal->begun &&
        path_join(&path, journal->folder, STATE_FOLDER, &ignored) &&
        fs_exists(journal->context->fs, path.text))
        remove_stage(journal, &ignored);
    watch_free(&journal->watch);
    file_close(&journal->lock);
    plan_free(&journal->plan);
    *journal = (struct journal){0};
}
