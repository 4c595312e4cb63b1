/* A tablespace file that is cut, or that the base lacks: it is gone, or its page 0 no longer gives
 * its id, or the vendor's prepare has left a stub for it. A page that cannot be proven stays empty,
 * and the next pass shows whether the chain can do without it. */
#include <inttypes.h>
#include <stdio.h>

#include "commands/repair/edit.h"
#include "commands/repair/page_recovery.h"

enum { PAGES_TRIED = 16 };

struct filling {
    struct repair_pass *pass;
    struct page_recovery recovery;
    struct place place;
    struct file_name name;
    uint32_t filled;
    uint32_t gaps; /* pages that some source has, but in no proven version */
    char evidence[sizeof(struct page_recovery){0}.text];
    uint8_t page[PAGE_SIZE_MAX];
};

static bool put_page(struct filling *filling, uint32_t relative, struct error *err)
{
    struct page_recovery *recovery = &filling->recovery;
    uint32_t size = recovery->format.physical_size;
    if (!filling->filled++)
        snprintf(filling->evidence, sizeof filling->evidence, "for page %" PRIu32 ", %.900s",
                 recovery->first_page + relative, recovery->text);
    return edit_patch(filling->pass, filling->pass->view.backups[recovery->backup].backup,
                      filling->name.text, (uint64_t)relative * size, recovery->page, size, err);
}

static bool fill(struct filling *filling, uint32_t first, uint32_t end, struct error *err)
{
    struct page_recovery *recovery = &filling->recovery;
    for (uint32_t at = first; at < end; at++) {
        if (!recovery_page(recovery, recovery->first_page + at, NULL, err) ||
            (recovery->found && !put_page(filling, at, err)))
            return false;
        filling->gaps += !recovery->found && recovery->seen;
    }
    return true;
}

static bool conclude(struct filling *filling, const char *deed, uint32_t end, struct error *err)
{
    struct repair_pass *pass = filling->pass;
    const struct page_recovery *recovery = &filling->recovery;
    char gaps[160] = "";
    if (filling->gaps)
        snprintf(gaps, sizeof gaps,
                 "; %" PRIu32 " more stay empty, as they are free or a later backup replaces them",
                 filling->gaps);
    filling->place.file = filling->name.text;
    pass_fixed(pass, &filling->place, "%s with %" PRIu32 " proven pages: %s%s", deed,
               filling->filled, filling->evidence, gaps);
    return repair_claim(pass->repair, &filling->place, err) &&
           edit_extend(pass, pass->view.backups[recovery->backup].backup, filling->name.text,
                       (uint64_t)end * recovery->format.physical_size, err);
}

static bool lengthen(struct filling *filling, const struct space *space,
                     const struct space_file *file, uint32_t lacking, struct error *err)
{
    struct page_recovery *recovery = &filling->recovery;
    const struct space_copy *copy = file->whole.copy;
    if (!recovery_open(recovery, filling->pass, space->id, file, file->whole.backup, err))
        return false;
    if (!recovery->format.physical_size)
        return pass_refuse(filling->pass, &filling->place, "%s", recovery->text);

    uint32_t first = (uint32_t)min_u64(copy->size / recovery->format.physical_size, PAGE_NONE);
    uint32_t end = recovery_end(recovery);
    if (file->page_count)
        end = view_is_prepared(&filling->pass->view) ? file->page_count
                                                     : (uint32_t)min_u64(end, file->page_count);
    filling->name = copy_stem(copy, "");
    if (!fill(filling, first, end, err))
        return false;
    if (filling->filled)
        return conclude(filling, "made up for its lost end", end, err);
    lacking = (uint32_t)max_u64(lacking, recovery->first_page + first);
    return recovery_page(recovery, lacking, NULL, err) &&
           pass_refuse(filling->pass, &filling->place, "page %" PRIu32 ": %s", lacking,
                       recovery->text);
}

/* The base's file without an id that has a sound page of this space. */
static bool find_headless(struct filling *filling, const struct space_copy **out, struct error *err)
{
    struct page_recovery *recovery = &filling->recovery;
    const struct view_backup *base = filling->pass->view.backups;
    size_t count;
    const struct space_copy *copies = catalog_find(&base->catalog, SPACE_NONE, &count);
    bool ok = true;
    for (const struct space_copy *copy = copies; ok && !*out && count--; copy++) {
        struct stored stored = {0};
        if (!edit_was_made(filling->pass, base->backup, copy->entry->path))
            ok = stored_open(&stored, base->backup, copy, recovery->format.physical_size, err);
        for (uint32_t at = 1; ok && !*out && at < min_u64(stored_end(&stored), PAGES_TRIED); at++) {
            struct page_result result;
            ok = stored_read(&stored, at, filling->page, err) &&
                 page_decode(recovery->codec, &recovery->format, at, filling->page, &result, err);
            *out = ok && result.state == PAGE_SOUND ? copy : NULL;
        }
        stored_close(&stored);
    }
    return ok;
}

/* As the table was called when the base ended, if anything tells. */
static const char *name_in_base(const struct filling *filling, const char *last_name)
{
    const struct view_backup *base = filling->pass->view.backups;
    vec_each (source_file, &filling->recovery.source_files) {
        const struct space_copy *copy =
            page_source_copy(source_file->page_source, filling->recovery.space, last_name);
        if (copy && backup_is_same(source_file->page_source->backup, base->backup))
            return copy->name;
    }
    const char *logged = catalog_logged_name(&base->catalog, filling->recovery.space);
    return logged ? logged : last_name;
}

/* Where a marker renames a file that is lost, the new one goes under the old name. */
static bool choose_name(struct filling *filling, const char *wanted)
{
    const struct backup *base = view_base(&filling->pass->view);
    struct file_name *name = &filling->name;
    vec_each (source_file, &filling->recovery.source_files) {
        const struct space_copy *copy = source_file->stored.copy;
        if (copy && backup_is_unprepared(base) &&
            backup_is_unprepared(source_file->stored.backup) &&
            backup_is_same(source_file->stored.backup, base) &&
            !store_find(&base->store, copy->entry->path)) {
            *name = copy_stem(copy, "");
            return true;
        }
    }
    snprintf(name->text, sizeof name->text, "%s", wanted);
    const struct draft_file *drafted = draft_find(&filling->pass->repair->draft, wanted);
    if (backup_uses_name(base, wanted, NULL) ||
        (drafted && drafted->content.backing != BACKING_GONE))
        *name = parked_name(wanted, filling->recovery.space);
    return *wanted && !store_find(&base->store, name->text);
}

static bool read_first_page(struct filling *filling, const struct space_copy *copy,
                            struct error *err)
{
    struct stored stored;
    bool ok = stored_open(&stored, view_base(&filling->pass->view), copy,
                          filling->recovery.format.physical_size, err) &&
              stored_read(&stored, 0, filling->page, err);
    stored_close(&stored);
    return ok;
}

static bool give_first_page(struct filling *filling, const struct space_copy *copy,
                            struct error *err)
{
    filling->name = copy_stem(copy, "");
    filling->place.file = filling->name.text;
    pass_fixed(filling->pass, &filling->place,
               "replaced page 0, as its other pages are of space %" PRIu32 ": %s",
               filling->recovery.space, filling->recovery.text);
    return put_page(filling, 0, err) && repair_claim(filling->pass->repair, &filling->place, err);
}

static bool build(struct filling *filling, const struct space_copy *remains, const char *wanted,
                  struct error *err)
{
    struct repair_pass *pass = filling->pass;
    struct page_recovery *recovery = &filling->recovery;
    const struct backup *base = view_base(&pass->view);
    uint32_t size = recovery->format.physical_size;
    uint64_t stored_end = recovery_end(recovery);
    uint64_t end = stored_end;
    if (recovery->space != SPACE_SYSTEM) {
        end = min_u64(get_be32(recovery->page + FSP_AT_SIZE), stored_end + GROWTH_MAX / size);
        /* Page 0 of a copy made under load may be older than the file's length. */
        end = backup_is_unprepared(base) ? max_u64(end, stored_end) : end;
    }

    struct file_name wanted_name = {""};
    if (remains)
        wanted_name = copy_stem(remains, "");
    else if (!choose_name(filling, wanted))
        return pass_refuse(pass, &filling->place, "another file has its name in the base");
    /* The remains are still being read, so the new file takes their place only at the end. */
    if (remains)
        snprintf(filling->name.text, sizeof filling->name.text, STATE_FOLDER "/rebuilt");
    if (!fill(filling, 0, (uint32_t)min_u64(end, PAGE_NONE), err))
        return false;
    if (!filling->filled)
        return pass_refuse(pass, &filling->place, "%s", recovery->text);
    if (remains && !draft_move(&pass->repair->draft, filling->name.text, wanted_name.text, err))
        return false;
    filling->name = remains ? wanted_name : filling->name;
    return conclude(filling, "rebuilt it", (uint32_t)min_u64(end, PAGE_NONE), err);
}

static bool recovery_file(struct filling *filling, const struct space_file *file,
                          const char *last_name, struct error *err)
{
    struct repair_pass *pass = filling->pass;
    struct page_recovery *recovery = &filling->recovery;
    const struct view_backup *base = pass->view.backups;
    const struct space_copy *headless = NULL;
    if (!recovery_open(recovery, pass, filling->place.space, file, 0, err))
        return false;
    if (!recovery->format.physical_size)
        return pass_refuse(pass, &filling->place, "%s", recovery->text);
    if (recovery->first_page)
        return build(filling, NULL, last_name, err);
    if (!find_headless(filling, &headless, err) ||
        (headless && !read_first_page(filling, headless, err)))
        return false;

    /* A prepare passes over a file with an empty page 0, so its other pages may lack the log. */
    bool lacks_only_head = headless && (backup_is_unprepared(base->backup) ||
                                        !all_zero(filling->page, recovery->format.physical_size));
    const char *wanted = name_in_base(filling, last_name);
    const struct space_copy *remains =
        headless ? headless : catalog_find_nameless(&base->catalog, wanted);
    if ((remains && !lacks_only_head && !recovery_use_remains(recovery, remains, err)) ||
        !recovery_page(recovery, 0, headless ? filling->page : NULL, err))
        return false;
    if (!recovery->found)
        return pass_refuse(pass, &filling->place, "page 0: %s", recovery->text);
    return lacks_only_head ? give_first_page(filling, headless, err)
                           : build(filling, remains, wanted, err);
}

static bool replace_stub(struct filling *filling, const struct space_file *file, struct error *err)
{
    struct page_recovery *recovery = &filling->recovery;
    struct stored stored;
    bool ok = stored_open(&stored, view_base(&filling->pass->view), file->whole.copy, PAGE_SIZE_MIN,
                          err) &&
              stored_read(&stored, 0, filling->page, err);
    stored_close(&stored);
    if (!ok || !is_made_up_header(filling->page))
        return ok;
    if (!recovery_open(recovery, filling->pass, filling->place.space, file, 0, err) ||
        !recovery_use_remains(recovery, file->whole.copy, err) ||
        !recovery_page(recovery, 0, NULL, err))
        return false;
    return recovery->found
               ? build(filling, file->whole.copy, "", err)
               : pass_refuse(filling->pass, &filling->place,
                             "it is a stub that a prepare made; page 0: %s", recovery->text);
}

static bool tells_of_no_file(enum code code)
{
    return code == CODE_FILE_MISSING || code == CODE_SPACE_UNKNOWN || code == CODE_ALTER_SPANNED ||
           code == CODE_TABLE_IMPORTED || code == CODE_DATABASE_DROPPED;
}

static bool mend(struct filling *filling, const struct fault *fault, struct error *err)
{
    const struct view *view = &filling->pass->view;
    const struct space *space = view_find_space(view, fault->place.space);
    const struct space_file *file = space ? view_file_of_page(space, fault->place.page) : NULL;
    /* Before replay, nothing shows whether a page that stays empty is needed. */
    if (!view->replayed)
        return true;
    if (file && view_file_is_in_base(view, file) && !backup_is_unprepared(view_base(view)) &&
        space_is_table(space) && !replace_stub(filling, file, err))
        return false;
    if (filling->recovery.pass)
        return true;
    if (fault->code == CODE_FILE_SHORT)
        return !file || !file->whole.copy || lengthen(filling, space, file, fault->place.page, err);

    /* A space that the last incremental lacks cannot come back through the base. */
    size_t count;
    if (!tells_of_no_file(fault->code))
        return true;
    if (file ? file->whole.copy || space->first_backup > 1
             : view->backup_count > 1 ||
                   catalog_find(&view->backups->catalog, fault->place.space, &count))
        return true;
    const char *name = file ? file->name : fault->place.file;
    return recovery_file(filling, file, name ? name : "", err);
}

static int compare_by_space(const void *left, const void *right)
{
    const struct fault *a = *(const struct fault *const *)left;
    const struct fault *b = *(const struct fault *const *)right;
    int order = compare_u64(a->place.space, b->place.space);
    order = order ? order
                  : compare_u64(b->code == CODE_FILE_SHORT || tells_of_no_file(b->code),
                                a->code == CODE_FILE_SHORT || tells_of_no_file(a->code));
    return order ? order : compare_u64(a->sequence, b->sequence);
}

/* Takes one fault for each space, and one about its file if there is any. */
bool repair_files(struct repair_pass *pass, struct error *err)
{
    VEC(const struct fault *) faults = {0};
    struct filling *filling = malloc(sizeof *filling);
    bool ok = filling;
    fault_each (fault, &pass->found)
        if (pass_is_traced(pass) && fault->is_error && fault->place.has_space &&
            !repair_is_barred(pass->repair, &fault->place))
            ok = ok && vec_push(&faults, fault);
    ok = ok || error_no_memory(err);
    vec_sort(&faults, compare_by_space);

    for (size_t i = 0; ok && i < faults.count; i++) {
        if (i && faults.items[i - 1]->place.space == faults.items[i]->place.space)
            continue;
        *filling = (struct filling){.pass = pass, .place = faults.items[i]->place};
        filling->place.has_page = false;
        ok = mend(filling, faults.items[i], err);
        recovery_close(&filling->recovery);
    }
    free(filling);
    vec_free(&faults);
    return ok;
}
