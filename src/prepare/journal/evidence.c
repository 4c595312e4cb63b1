#include "prepare/journal/evidence.h"

#include "prepare/journal/fence.h"
#include "prepare/journal/fingerprint.h"
#include "prepare/watch.h"
#include "store/folder.h"
#include "support/crc.h"
#include "support/path.h"
#include "support/workers.h"

/* The two ends of the phase that the journal is at. Any part of that phase may be done. */
enum moment { BEFORE, AFTER, MOMENTS };

/* One file on its way through the plan. */
struct track {
    const char *start;        /* its first name; NULL if no file starts at this slot */
    struct known_file *known; /* NULL in a journal of version 1 */
    bool needed;              /* a step moves it or writes to it */
    struct whereabouts {
        const char *path; /* NULL once it is removed or replaced */
        uint64_t size;
        size_t patch_count;
        bool written;
    } last, at[MOMENTS];
    VEC(const struct step *) patches;
    VEC(struct byte_range) written; /* by the whole plan */
};

/* One name that a step has. Most files of a large base are in no step, and have no slot. */
struct slot {
    const char *path;
    struct track own; /* the file that had it first */
    struct track *holder;
    bool used;            /* a file has had it */
    bool vacant[MOMENTS]; /* a file has had it, and none has now */
    bool held[MOMENTS];
};

struct tracing {
    const struct journal *journal;
    VEC(struct slot) slots; /* by path */
    bool out_of_memory;
};

/* Following the plan */

static bool is_file_step(const struct step *step)
{
    return step->kind != STEP_BARRIER && step->kind != STEP_MAKE_FOLDER &&
           step->kind != STEP_REMOVE_FOLDER;
}

static bool is_staged(const char *path)
{
    return starts_with(path, STAGE_FOLDER "/");
}

static struct slot *find_slot(const struct tracing *tracing, const char *path)
{
    return vec_search(&tracing->slots, &path, compare_texts);
}

static bool make_slots(struct tracing *tracing)
{
    const struct plan *plan = &tracing->journal->plan;
    VEC(const char *) paths = {0};
    bool ok = true;
    vec_each (step, &plan->steps)
        ok = ok && (!is_file_step(step) || vec_push(&paths, step->path)) &&
             (!step->to || vec_push(&paths, step->to));
    vec_sort_unique(&paths, compare_texts);
    vec_each (path, &paths)
        ok = ok && vec_push(&tracing->slots, (struct slot){.path = *path});
    vec_free(&paths);
    return ok;
}

static struct track new_track(const char *path, struct known_file *known)
{
    struct whereabouts first = {path, .size = known ? known->size : 0};
    return (struct track){path, known, .last = first, .at = {first, first}};
}

static void start_track(struct slot *slot, struct known_file *known)
{
    slot->own = new_track(slot->path, known);
    slot->holder = &slot->own;
    slot->used = true;
}

static void note_writing(struct tracing *tracing, struct track *track, const struct step *step)
{
    bool ok = true;
    track->last.written = true;
    if (step->kind == STEP_RESIZE) {
        ok = vec_push(&track->written,
                      (struct byte_range){min_u64(track->last.size, step->size), UINT64_MAX});
        track->last.size = step->size;
    } else {
        ok = vec_push(&track->patches, step);
        track->last.patch_count = track->patches.count;
    }
    for (const struct extent *at = step->extents; at < step->extents + step->extent_count; at++)
        ok = ok && vec_push(&track->written, (struct byte_range){at->to, at->to + at->size});
    tracing->out_of_memory |= !ok;
}

static void follow_step(struct tracing *tracing, const struct step *step)
{
    struct slot *slot = find_slot(tracing, step->path);
    if (!slot->used)
        start_track(slot, NULL);
    struct track *track = slot->holder;
    if (!track)
        return;
    track->needed |= step->kind != STEP_REMOVE;
    if (step->kind == STEP_PATCH || step->kind == STEP_RESIZE) {
        note_writing(tracing, track, step);
        return;
    }
    slot->holder = NULL;
    track->last.path = step->to;
    if (step->to) {
        slot = find_slot(tracing, step->to);
        if (slot->holder)
            slot->holder->last.path = NULL;
        slot->holder = track;
        slot->used = true;
    }
}

static void note_moment(struct tracing *tracing, enum moment moment)
{
    vec_each (slot, &tracing->slots) {
        slot->own.at[moment] = slot->own.last;
        slot->held[moment] = slot->holder;
        slot->vacant[moment] = slot->used && !slot->holder;
    }
}

static int compare_ranges(const void *a, const void *b)
{
    uint64_t one = ((const struct byte_range *)a)->start;
    uint64_t other = ((const struct byte_range *)b)->start;
    return (one > other) - (one < other);
}

/* The tracing must be freed in any case. */
static bool trace(struct tracing *tracing, const struct journal *journal, struct error *err)
{
    const struct plan *plan = &journal->plan;
    *tracing = (struct tracing){.journal = journal};
    if (!make_slots(tracing))
        return error_no_memory(err);
    vec_each (slot, &tracing->slots) {
        struct known_file *known = vec_search(&plan->files, &slot->path, compare_texts);
        if (known)
            start_track(slot, known);
    }

    size_t at = 0;
    for (uint64_t phase = 0; at < plan->steps.count || phase <= journal->phases_done + 1ULL;
         phase++, at++) {
        if (phase == journal->phases_done || phase == journal->phases_done + 1ULL)
            note_moment(tracing, phase == journal->phases_done ? BEFORE : AFTER);
        for (; at < plan->steps.count && plan->steps.items[at].kind != STEP_BARRIER; at++)
            if (is_file_step(&plan->steps.items[at]))
                follow_step(tracing, &plan->steps.items[at]);
    }
    vec_each (slot, &tracing->slots)
        vec_sort(&slot->own.written, compare_ranges);
    return !tracing->out_of_memory || error_no_memory(err);
}

static void tracing_free(struct tracing *tracing)
{
    vec_each (slot, &tracing->slots) {
        vec_free(&slot->own.patches);
        vec_free(&slot->own.written);
    }
    vec_free(&tracing->slots);
}

/* Looking at files */

static bool changed(const char *name, const char *how, struct error *err)
{
    return error_set(err, CODE_BASE_CHANGED, "%s %s", name, how);
}

static bool find_file(const struct journal *journal, const char *name, struct stat *status,
                      bool *found, struct error *err)
{
    struct path path;
    bool ok = path_join(&path, journal->folder, name, err) &&
              fs_stat(journal->context->fs, path.text, status, found, err);
    *found = ok && *found && S_ISREG(status->st_mode);
    return ok;
}

static bool open_file(const struct journal *journal, const char *name, struct source *source,
                      struct error *err)
{
    struct path path;
    *source = (struct source){0};
    return path_join(&path, journal->folder, name, err) &&
           source_open_file(source, journal->context->fs, path.text, FILE_INSIDE, err);
}

static bool measure(const struct source *source, const struct track *track, struct known_file *out,
                    struct error *err)
{
    *out = *track->known;
    return fingerprint_source(source, track->written.items, track->written.count, out, err);
}

/* Counts how many of the first `count` patches, taking every `stride`th, the file lacks and has. */
static bool count_patches(const struct source *source, const struct track *track, size_t count,
                          size_t stride, size_t tally[2], struct error *err)
{
    uint8_t *bytes = count ? malloc(PATCH_SPAN_MAX) : NULL;
    bool ok = bytes || !count || error_no_memory(err);
    for (size_t i = 0; ok && i < count; i += stride) {
        const struct step *step = track->patches.items[i];
        const struct extent *end = step->extents + step->extent_count;
        bool inside = end[-1].to + end[-1].size <= source->size;
        uint32_t checksum = 0;
        for (const struct extent *at = step->extents; ok && inside && at < end; at++) {
            ok = source_read(source, bytes, at->size, at->to, err);
            checksum = ok ? crc32c(checksum, bytes, at->size) : 0;
        }
        tally[inside && checksum == step->checksum]++;
    }
    free(bytes);
    return ok;
}

typedef bool track_job(const struct tracing *tracing, const struct track *track, struct error *err);

struct track_work {
    const struct tracing *tracing;
    track_job *job;
};

static bool visit_track(void *context, unsigned worker, size_t index, struct error *err)
{
    const struct track_work *work = context;
    const struct tracing *tracing = work->tracing;
    (void)worker;
    if (index < tracing->slots.count)
        return work->job(tracing, &tracing->slots.items[index].own, err);
    struct known_file *known = &tracing->journal->plan.files.items[index - tracing->slots.count];
    struct track idle = new_track(known->path, known);
    return find_slot(tracing, known->path) || work->job(tracing, &idle, err);
}

static bool for_each_track(const struct tracing *tracing, track_job *job, struct error *err)
{
    const struct journal *journal = tracing->journal;
    return workers_run(journal->context->threads, tracing->slots.count + journal->plan.files.count,
                       visit_track, &(struct track_work){tracing, job}, err);
}

/* Taking the evidence */

struct census {
    struct journal *journal;
    size_t sorted; /* how many of the plan's files are */
    uint64_t bytes;
};

static bool list_file(struct census *census, const char *name, bool is_named, struct error *err)
{
    struct plan *plan = &census->journal->plan;
    struct stat status;
    bool found;
    if (census->sorted &&
        bsearch(&name, plan->files.items, census->sorted, sizeof *plan->files.items, compare_texts))
        return true;
    if (!find_file(census->journal, name, &status, &found, err))
        return false;
    if (found && (is_named || is_backup_file(name, &status))) {
        plan_add_file(plan, (struct known_file){name, .size = (uint64_t)status.st_size});
        census->bytes += (uint64_t)status.st_size;
    }
    return !plan->out_of_memory || error_no_memory(err);
}

static bool list_entry(void *context, const char *name, enum entry_type type, struct error *err)
{
    struct census *census = context;
    return type != ENTRY_FILE || list_file(census, name, false, err);
}

static bool list_files(struct journal *journal, struct error *err)
{
    struct plan *plan = &journal->plan;
    struct census census = {journal, plan->files.count, 0};
    vec_sort(&plan->files, compare_texts);
    bool ok = folder_walk(journal->context->fs, journal->folder, list_entry, &census, err);
    census.sorted = plan->files.count;
    vec_sort(&plan->files, compare_texts);
    vec_each (step, &plan->steps)
        if (ok && is_file_step(step))
            ok = list_file(&census, step->path, true, err) &&
                 (!step->to || list_file(&census, step->to, true, err));

    vec_sort(&plan->files, compare_texts);
    size_t count = 0;
    vec_each (file, &plan->files)
        if (!count || !same_text(file->path, plan->files.items[count - 1].path))
            plan->files.items[count++] = *file;
    plan->files.count = count;
    journal->stride = fingerprint_stride(census.bytes);
    return ok;
}

static bool take_track(const struct tracing *tracing, const struct track *track, struct error *err)
{
    struct known_file *known = track->known;
    struct stat status;
    bool found;
    if (!known && !track->needed)
        return true;
    if (!find_file(tracing->journal, track->start, &status, &found, err))
        return false;
    if (!known || !found)
        return error_set(err, CODE_INPUT_CHANGED, "%s was removed during the run", track->start);

    /* No later check would find a wrong byte in a MyISAM table, so all of such a file counts. */
    bool described = known->stride;
    if (!described)
        known->stride = track->last.path && file_role(track->last.path) == ROLE_TABLE_FILE
                            ? 1
                            : tracing->journal->stride;
    struct source source;
    struct known_file now;
    bool ok = open_file(tracing->journal, track->start, &source, err) &&
              measure(&source, track, &now, err) &&
              ((now.size == known->size && (!described || now.whole == known->whole)) ||
               error_set(err, CODE_INPUT_CHANGED, "%s was changed during the run", track->start));
    source_close(&source);
    if (ok) {
        *known = now;
        known->stamp = watch_stamp(&status);
    }
    return ok;
}

bool evidence_take(struct journal *journal, struct error *err)
{
    struct tracing tracing = {0};
    bool ok = list_files(journal, err) && trace(&tracing, journal, err) &&
              for_each_track(&tracing, take_track, err);
    tracing_free(&tracing);
    return ok;
}

/* Testing it */

static bool check_content(const struct source *source, const struct track *track, const char *name,
                          struct error *err)
{
    const struct whereabouts *at = track->at;
    struct known_file now;
    if (!track->known) {
        char start[sizeof FENCE_TEXT - 1];
        bool is_long = source->size >= sizeof start;
        return !starts_with(track->start, STAGE_FOLDER "/fence-") ||
               ((!is_long || source_read(source, start, sizeof start, 0, err)) &&
                ((is_long && memcmp(start, FENCE_TEXT, sizeof start) == 0) ||
                 changed(name, "is not as the run left it", err)));
    }
    if (source->size < min_u64(at[BEFORE].size, at[AFTER].size) ||
        source->size > max_u64(at[BEFORE].size, at[AFTER].size))
        return changed(name, "has another size than the run left it with", err);
    return measure(source, track, &now, err) && (now.unwritten == track->known->unwritten ||
                                                 changed(name, "is not as the run left it", err));
}

static bool check_track(const struct tracing *tracing, const struct track *track, struct error *err)
{
    const struct known_file *known = track->known;
    const char *name = track->at[BEFORE].path;
    struct stat status;
    bool found;
    /* Version 1 does not tell which of the files at the top are the backup's. */
    bool matters = known || (track->needed && (track->last.written || strchr(track->start, '/')));
    /* What ends in the staged folder is thrown away with it, perhaps before the journal is. */
    if (!track->at[AFTER].path || !matters || (track->last.path && is_staged(track->last.path)))
        return true;
    if (!find_file(tracing->journal, name, &status, &found, err) ||
        (!found &&
         !find_file(tracing->journal, name = track->at[AFTER].path, &status, &found, err)))
        return false;
    if (!found)
        return changed(name, "is gone", err);

    /* Within one run the time of change tells more than a sample does, and costs no reading. A
     * network mount may still be settling that of a file which the run has made. */
    uint64_t stamp = known && !track->at[BEFORE].written ? known->stamp : 0;
    if (stamp == watch_stamp(&status))
        return true;
    if (stamp && !is_staged(track->start))
        return changed(name, "was changed during the run", err);

    struct source source;
    size_t tally[2] = {0};
    bool ok = open_file(tracing->journal, name, &source, err) &&
              check_content(&source, track, name, err) &&
              count_patches(&source, track, track->at[BEFORE].patch_count,
                            known && known->stamp ? known->stride : 1, tally, err) &&
              (!tally[false] || changed(name, "lacks pages that the run wrote into it", err));
    source_close(&source);
    return ok;
}

struct visit {
    const struct tracing *tracing;
    bool any_moment; /* a name may be there if the plan uses it at all */
};

static bool check_entry(void *context, const char *name, enum entry_type type, struct error *err)
{
    const struct visit *visit = context;
    const struct journal *journal = visit->tracing->journal;
    const struct slot *slot = find_slot(visit->tracing, name);
    bool foreign = journal->plan.files.count || (slot && slot->vacant[BEFORE]);
    struct stat status;
    bool found;
    if (type != ENTRY_FILE || !foreign ||
        (slot ? visit->any_moment || slot->held[BEFORE] || slot->held[AFTER]
              : vec_search(&journal->plan.files, &name, compare_texts) != NULL))
        return true;
    return find_file(journal, name, &status, &found, err) &&
           (!found || !is_backup_file(name, &status) ||
            changed(name, "is there, and the run did not leave it there", err));
}

static bool check_names(const struct tracing *tracing, bool any_moment, struct error *err)
{
    return folder_walk(tracing->journal->context->fs, tracing->journal->folder, check_entry,
                       &(struct visit){tracing, any_moment}, err);
}

bool evidence_check(const struct journal *journal, struct error *err)
{
    struct tracing tracing;
    bool ok = trace(&tracing, journal, err) && for_each_track(&tracing, check_track, err) &&
              check_names(&tracing, false, err);
    tracing_free(&tracing);
    return ok;
}

static bool check_fresh_track(const struct tracing *tracing, const struct track *track,
                              struct error *err)
{
    const struct known_file *known = track->known;
    struct stat status;
    bool found;
    if (!known || is_staged(track->start))
        return true;
    if (!find_file(tracing->journal, track->start, &status, &found, err))
        return false;

    /* A sample can miss all that the run wrote, so then each patch is looked for. */
    struct source source = {0};
    struct known_file now;
    size_t tally[2] = {0};
    bool ok = (found || changed(track->start, "is gone", err)) &&
              open_file(tracing->journal, track->start, &source, err) &&
              measure(&source, track, &now, err) &&
              count_patches(&source, track, known->stride > 1 ? track->at[AFTER].patch_count : 0, 1,
                            tally, err) &&
              ((now.size == known->size && now.whole == known->whole && !tally[true]) ||
               changed(track->start, "is not as the run found it", err));
    source_close(&source);
    return ok;
}

bool evidence_is_fresh(const struct journal *journal, bool *fresh, struct error *err)
{
    struct tracing tracing;
    *fresh = false;
    if (!journal->plan.files.count)
        return true;
    *fresh = trace(&tracing, journal, err) && for_each_track(&tracing, check_fresh_track, err) &&
             check_names(&tracing, true, err);
    tracing_free(&tracing);
    return *fresh || err->code == CODE_BASE_CHANGED;
}
