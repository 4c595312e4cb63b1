#include "chain/search.h"

#include "meta/backup.h"
#include "store/parts.h"
#include "store/stream_folder.h"
#include "store/wrapping.h"

/* Enough for SERVER/YEAR/MONTH/DAY/KIND/BACKUP. */
enum { DEPTH_MAX = 6 };

struct walk {
    struct search *search;
    const struct context *context;
    VEC(struct sighting) links;
    const char *folder;
    unsigned depth;
};

struct marks {
    bool is_backup;
    bool is_packed;
};

static bool note_mark(void *context, const char *name, enum entry_type type, struct error *err)
{
    (void)err;
    struct marks *marks = context;
    bool is_mark =
        type != ENTRY_FOLDER && (marks_backup_folder(name) || starts_with(name, "ibdata1.meta"));
    marks->is_backup |= is_mark || same_text(name, STATE_FOLDER);
    marks->is_packed |= is_mark && is_packed_name(name);
    return true;
}

/* The copy that --extra-lsndir makes has no mark. */
static struct marks read_marks(const struct fs *fs, const char *path)
{
    struct marks marks = {0};
    struct error ignored;
    /* One that cannot be listed may well be a backup, and opening it says what is wrong. */
    marks.is_backup |= !fs_list(fs, path, note_mark, &marks, &ignored);
    return marks;
}

/* Such a file counts whatever is in it. To pass over one that is empty, wiped or encrypted would be
 * to fall back to an older backup without a word. */
static bool is_named_as_stream(const char *path)
{
    static const char *const kinds[] = {".xbstream", ".mbstream", ".xbs", ".xb"};
    static const char *const wrappings[] = {"",     ".zst", ".zstd", ".gz",  ".lz4",
                                            ".bz2", ".xz",  ".gpg",  ".enc", ".age"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *rest = strstr(path_name(path), kinds[i]);
        if (!rest)
            continue;
        rest += strlen(kinds[i]);
        for (size_t k = 0; k < COUNT_OF(wrappings); k++)
            rest += starts_with(rest, wrappings[k]) && strchr(".", rest[strlen(wrappings[k])])
                        ? strlen(wrappings[k])
                        : 0;
        if (!*rest)
            return true;
    }
    return false;
}

static bool stat_target(const struct fs *fs, const char *path, struct stat *out)
{
    struct path real;
    struct error ignored;
    bool found = false;
    if (!fs_stat(fs, path, out, &found, &ignored) || !found || !S_ISLNK(out->st_mode))
        return found;
    return fs_resolve(fs, path, real.text, &ignored) &&
           fs_stat(fs, real.text, out, &found, &ignored) && found;
}

bool is_same_path(const struct fs *fs, const char *a, const char *b)
{
    struct path first;
    struct path second;
    struct error ignored;
    return fs_resolve(fs, a, first.text, &ignored) && fs_resolve(fs, b, second.text, &ignored) &&
           same_text(first.text, second.text);
}

static bool may_be_backup(const struct context *context, const struct stat *status,
                          struct sighting *out)
{
    out->written = status->st_mtime > status->st_ctime ? status->st_mtime : status->st_ctime;
    if (S_ISDIR(status->st_mode)) {
        struct marks marks = read_marks(context->fs, out->path);
        out->is_costly = marks.is_packed;
        return marks.is_backup;
    }
    if (!S_ISREG(status->st_mode))
        return false;
    struct file file;
    struct error err;
    /* A log that we may not read is no concern of ours, but a compressed file may be a backup. */
    if (!file_open(&file, context->fs, out->path, FILE_READ, &err))
        return is_named_as_stream(out->path) || is_packed_name(out->path) ||
               ends_with(out->path, ".gz");
    file_close(&file);
    struct file_start start = wrapping_of_file(context, out->path);
    out->is_costly = start.packing != PACKING_NONE;
    return (start.may_be_backup && start.holds != HOLDS_FOREIGN) || is_named_as_stream(out->path);
}

static bool visit_entry(void *context, const char *name, enum entry_type type, struct error *err);

static bool descend(struct walk *walk, const char *path, struct error *err)
{
    const char *folder = walk->folder;
    walk->folder = path;
    walk->depth++;
    bool ok = fs_list(walk->context->fs, path, visit_entry, walk, err);
    walk->depth--;
    walk->folder = folder;
    return ok;
}

/* A link counts if it leads to a backup, but the search does not go on through it. */
static bool visit_path(struct walk *walk, const char *path, bool is_link, struct error *err)
{
    struct search *search = walk->search;
    const struct fs *fs = walk->context->fs;
    struct sighting sighting = {.path = path};
    struct stat status;
    if (!stat_target(fs, path, &status) ||
        (S_ISDIR(status.st_mode) && search->excluded && is_same_path(fs, path, search->excluded)))
        return true;
    if (may_be_backup(walk->context, &status, &sighting))
        return (is_link ? vec_push(&walk->links, sighting)
                        : vec_push(&search->sightings, sighting)) ||
               error_no_memory(err);
    return is_link || !S_ISDIR(status.st_mode) || walk->depth == DEPTH_MAX ||
           descend(walk, path, err);
}

static bool visit_entry(void *context, const char *name, enum entry_type type, struct error *err)
{
    struct walk *walk = context;
    if (!folder_has_role(name))
        return true;
    const char *path = arena_printf(&walk->search->texts, "%s%s%s", walk->folder,
                                    ends_with(walk->folder, "/") ? "" : "/", name);
    if (!path)
        return error_no_memory(err);
    path += starts_with(path, "./") ? strspn(path + 1, "/") + 1 : 0;
    return visit_path(walk, path, type == ENTRY_LINK, err);
}

/* A link such as `latest` is only another name for a backup that was found anyway. */
static bool add_links(struct walk *walk, struct error *err)
{
    struct search *search = walk->search;
    const struct fs *fs = walk->context->fs;
    vec_sort(&walk->links, compare_texts);
    vec_each (link, &walk->links) {
        bool is_known = false;
        vec_each (other, &search->sightings)
            is_known = is_known || (other->written == link->written &&
                                    is_same_path(fs, other->path, link->path));
        if (!is_known && !vec_push(&search->sightings, *link))
            return error_no_memory(err);
    }
    return true;
}

static bool is_other_folder(const struct fs *fs, const char *path)
{
    return !same_text(path, "-") && fs_is_folder(fs, path) && !read_marks(fs, path).is_backup;
}

static bool visit_named(struct walk *walk, const char *path, struct error *err)
{
    struct search *search = walk->search;
    const struct fs *fs = walk->context->fs;
    size_t before = search->sightings.count + walk->links.count;
    if (is_other_folder(fs, path)) {
        if (!descend(walk, path, err))
            return false;
        search->went_below |= search->sightings.count + walk->links.count > before;
    } else if (search->sifts) {
        struct stat status;
        bool found;
        if (same_text(path, "-") || (stat_target(fs, path, &status) && !S_ISREG(status.st_mode) &&
                                     !S_ISDIR(status.st_mode)))
            return error_set(err, CODE_USAGE,
                             "%s is a pipe, and choosing among backups reads each twice", path);
        if (!fs_stat(fs, path, &status, &found, err))
            return false;
        return found ? visit_path(walk, path, S_ISLNK(status.st_mode), err)
                     : error_set(err, CODE_NOT_A_BACKUP, "%s does not exist", path);
    }
    return search->sifts || search->sightings.count + walk->links.count > before ||
           vec_push(&search->sightings, (struct sighting){.path = path}) || error_no_memory(err);
}

bool search_paths(struct search *search, const struct context *context, const char *const *paths,
                  size_t count, struct error *err)
{
    struct walk walk = {search, context, .depth = 0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = visit_named(&walk, paths[i], err);
    ok = ok && add_links(&walk, err);
    vec_free(&walk.links);
    if (search->went_below || search->sifts)
        vec_sort_unique(&search->sightings, compare_texts);
    return ok;
}

void search_free(struct search *search)
{
    vec_free(&search->sightings);
    arena_free(&search->texts);
}

bool holds_backups(const struct context *context, const char *path)
{
    if (!is_other_folder(context->fs, path))
        return false;
    struct search search = {0};
    struct error err;
    struct path stream;
    bool is_several = !search_paths(&search, context, &path, 1, &err) ||
                      !stream_folder_find(context, path, &stream, &err);
    /* A folder with one stream in it stands for that stream, whole or split. */
    vec_each (sighting, &search.sightings)
        is_several = is_several ||
                     (search.went_below &&
                      !(*stream.text &&
                        (is_same_path(context->fs, sighting->path, stream.text) ||
                         parts_include(context, search.sightings.items->path, sighting->path))));
    search_free(&search);
    return is_several;
}
