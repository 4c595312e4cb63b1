/* A .meta that is missing or has no space id: from the delta's pages, or the backups beside it. */
#include <inttypes.h>
#include <stdio.h>

#include "check/stored.h"
#include "commands/repair/edit.h"
#include "commands/repair/page_source.h"

enum { PAGES_TRIED = 8 };

/* A tablespace that a neighbour has, and that has no delta in this backup. */
struct absentee {
    const char *name; /* without ".ibd" */
    uint32_t space;
    bool later;   /* by the next backup or the dictionary, rather than the backup before */
    bool certain; /* it existed at this backup's end */
    bool taken;
};

struct matching {
    struct repair_pass *pass;
    const struct view_backup *member;
    VEC(struct absentee) absentees; /* by name, then the later first */
    size_t certain_count;           /* of those in the backup before */
    struct arena names;
};

static bool has_file(const struct catalog *catalog, uint32_t space)
{
    size_t count;
    const struct space_copy *copies = catalog_find(catalog, space, &count);
    while (count && copies[count - 1].kind == COPY_DELTA && !copies[count - 1].entry)
        count--;
    return count;
}

static bool add_absentee(struct matching *matching, const char *name, struct absentee absentee)
{
    if (absentee.space == SPACE_NONE || has_file(&matching->member->catalog, absentee.space))
        return true;
    matching->certain_count += absentee.certain && !absentee.later;
    absentee.name = arena_strndup(&matching->names, name, table_name_length(name));
    return absentee.name && vec_push(&matching->absentees, absentee);
}

static int compare_absentees(const void *left, const void *right)
{
    const struct absentee *a = left;
    const struct absentee *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : compare_u64(b->later, a->later);
}

static bool list_absentees(struct matching *matching, struct error *err)
{
    struct repair_pass *pass = matching->pass;
    const struct view_backup *member = matching->member;
    const struct catalog *before = &member[-1].catalog;
    bool is_last = member->backup == view_last(&pass->view);
    size_t count;
    bool ok = true;

    vec_each (copy, &before->copies) {
        bool lives = is_last ? !pass->tables.count || pass_table_in(pass, copy->space)
                             : catalog_find(&member[1].catalog, copy->space, &count) != NULL;
        struct absentee absentee = {.space = copy->space,
                                    .certain = lives || !strchr(copy->name, '/')};
        ok = ok && (copy->dead || add_absentee(matching, copy->name, absentee));
    }
    vec_each (table, &pass->tables) {
        struct absentee absentee = {.space = (*table)->space, .later = true, .certain = true};
        ok = ok && (!is_last || add_absentee(matching, (*table)->name, absentee));
    }
    for (size_t i = 0; !is_last && i < member[1].catalog.copies.count; i++) {
        const struct space_copy *copy = &member[1].catalog.copies.items[i];
        struct absentee absentee = {.space = copy->space, .later = true};
        absentee.certain = catalog_find(before, copy->space, &count) ||
                           (member->has_counters && copy->space <= member->highest_space);
        ok = ok && (!absentee.certain || add_absentee(matching, copy->name, absentee));
    }
    vec_sort(&matching->absentees, compare_absentees);
    return ok || error_no_memory(err);
}

static struct absentee *find_namesake(const struct matching *matching,
                                      const struct space_copy *copy)
{
    struct file_name name = table_file(copy->name, "");
    size_t first;
    struct absentee *absentees = matching->absentees.items;
    vec_lower_bound(first, &matching->absentees, at, strcmp(absentees[at].name, name.text) < 0);
    return first < matching->absentees.count && same_text(absentees[first].name, name.text)
               ? &absentees[first]
               : NULL;
}

static struct place place_of(const struct matching *matching, const struct space_copy *copy)
{
    return (struct place){.backup = matching->member->backup->name,
                          .file = copy->entry->path,
                          .table = is_ibd(copy->name) ? copy->name : NULL};
}

static bool write_meta(struct matching *matching, const struct space_copy *copy, uint32_t space,
                       const char *evidence, struct error *err)
{
    const struct backup *backup = matching->member->backup;
    struct file_name file = copy_stem(copy, ".meta");
    struct place place = place_of(matching, copy);
    char text[96];
    int size = snprintf(text, sizeof text,
                        "page_size = %" PRIu32 "\nzip_size = %" PRIu32 "\nspace_id = %" PRIu32 "\n",
                        copy->page_size,
                        copy->page_size < backup->config.page_size ? copy->page_size : 0, space);
    place.file = file.text;
    place.has_space = true;
    place.space = space;
    pass_fixed(matching->pass, &place, "rebuilt it with space id %" PRIu32 ": %s", space, evidence);
    return edit_write(matching->pass, backup, file.text, text, (size_t)size, err);
}

/* A page decodes only with its own space id, which also goes into its encryption. */
static bool pages_are_of(struct matching *matching, const struct space_copy *copy, uint32_t space,
                         bool *proven, struct error *err)
{
    struct repair_pass *pass = matching->pass;
    struct space_format format;
    struct stored stored = {0};
    uint8_t page[PAGE_SIZE_MAX];
    struct page_codec *codec = page_codec_new(&pass->view.keys);
    bool ok = (codec || error_no_memory(err)) &&
              page_sources_find_format(pass, space, copy->name, &format, err) &&
              stored_open(&stored, matching->member->backup, copy, format.physical_size, err);
    for (uint32_t i = 0; ok && !*proven && i < min_u64(stored.index.count, PAGES_TRIED); i++) {
        struct page_result result;
        ok = stored_read(&stored, stored.index.pages[i], page, err) &&
             page_decode(codec, &format, stored.index.pages[i], page, &result, err);
        *proven = ok && (result.state == PAGE_SOUND ||
                         (result.state == PAGE_LOCKED && !format.full_crc32));
    }
    stored_close(&stored);
    page_codec_free(codec);
    return ok;
}

static bool match_by_pages(struct matching *matching, const struct space_copy *copy,
                           struct error *err)
{
    const struct absentee *namesake = find_namesake(matching, copy);
    uint32_t likely[] = {copy->space, namesake ? namesake->space : SPACE_NONE};
    for (size_t i = 0; i < COUNT_OF(likely) + matching->absentees.count; i++) {
        uint32_t space = i < COUNT_OF(likely)
                             ? likely[i]
                             : matching->absentees.items[i - COUNT_OF(likely)].space;
        bool proven = false;
        if (space != SPACE_NONE && !pages_are_of(matching, copy, space, &proven, err))
            return false;
        if (proven)
            return write_meta(matching, copy, space, "the delta's pages are sound ones of it", err);
    }
    struct place place = place_of(matching, copy);
    return pass_refuse(matching->pass, &place,
                       "its pages fit no tablespace; if they are encrypted, that needs the key");
}

/* An empty delta says only that its tablespace did not change. That is safe to believe if there
 * are as many of them as tablespaces without a delta, so that none can have lost its pages. */
static bool match_by_name(struct matching *matching, const struct space_copy *copy,
                          size_t empty_count, struct error *err)
{
    struct absentee *match = find_namesake(matching, copy);
    struct place place = place_of(matching, copy);
    if (!match && empty_count == 1 && matching->certain_count == 1)
        vec_each (absentee, &matching->absentees)
            match = absentee->certain && !absentee->later ? absentee : match;
    if (!match || match->taken)
        return pass_refuse(matching->pass, &place,
                           "it has no pages, and no neighbouring backup has its name");
    if (matching->certain_count > empty_count)
        return pass_refuse(matching->pass, &place,
                           "it has no pages, and more tablespaces lack a delta than there are "
                           "such files: it could be that of any");
    match->taken = true;
    return write_meta(matching, copy, match->space,
                      match->later ? "the delta is empty, no other has this id, and the next "
                                     "backup or the dictionary has it under this name"
                                   : "the delta is empty, no other has this id, and the backup "
                                     "before has it",
                      err);
}

static bool lacks_meta(const struct space_copy *copy)
{
    return copy->kind == COPY_DELTA && copy->entry && copy->meta_missing && !copy->dead;
}

/* Sets `*empty` for a delta that is left to match_by_name(). */
static bool match_alone(struct matching *matching, const struct space_copy *copy, bool *empty,
                        struct error *err)
{
    struct stored stored;
    struct place place = place_of(matching, copy);
    if (copy->page_size &&
        !stored_open(&stored, matching->member->backup, copy, copy->page_size, err))
        return false;
    if (!copy->page_size || !stored.copy)
        return pass_refuse(matching->pass, &place, "its page list is damaged as well");
    bool has_pages = stored.index.count;
    stored_close(&stored);

    if (copy->space == SPACE_SYSTEM)
        return write_meta(matching, copy, SPACE_SYSTEM, "it is a file of the system tablespace",
                          err);
    if (has_pages)
        return match_by_pages(matching, copy, err);
    *empty = copy->space == SPACE_NONE;
    return *empty ||
           write_meta(matching, copy, copy->space, "the delta's length gives its page size", err);
}

static bool repair_backup(struct repair_pass *pass, const struct view_backup *member,
                          struct error *err)
{
    struct matching matching = {.pass = pass, .member = member};
    VEC(const struct space_copy *) empties = {0};
    size_t others = 0;
    bool ok = list_absentees(&matching, err);
    vec_each (copy, &member->catalog.copies) {
        bool empty = false;
        if (!ok || !lacks_meta(copy))
            continue;
        ok = match_alone(&matching, copy, &empty, err) &&
             (!empty || vec_push(&empties, copy) || error_no_memory(err));
        others += !empty && copy->space == SPACE_NONE;
    }
    /* The absentees are only known once those with pages are. */
    vec_each (copy, &empties)
        ok = ok && (others || match_by_name(&matching, *copy, empties.count, err));
    vec_free(&empties);
    vec_free(&matching.absentees);
    arena_free(&matching.names);
    return ok;
}

bool repair_metas(struct repair_pass *pass, struct error *err)
{
    for (size_t index = 1; pass_is_traced(pass) && index < pass->view.backup_count; index++) {
        const struct view_backup *member = &pass->view.backups[index];
        bool any = false;
        vec_each (copy, &member->catalog.copies)
            any |= lacks_meta(copy);
        if (any && !repair_backup(pass, member, err))
            return false;
    }
    return true;
}
