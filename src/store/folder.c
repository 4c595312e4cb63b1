#include "store/folder.h"

#include "store/listing.h"
#include "support/path.h"

struct walk {
    const struct fs *fs;
    const char *root;
    fs_visitor *visit;
    void *context;
    char path[PATH_IN_SET_MAX];
    size_t folder_length; /* of the start of `path`, with its slash */
};

static bool append_name(struct walk *walk, const char *name, struct error *err)
{
    size_t size = strlen(name) + 1;
    if (size > sizeof walk->path - walk->folder_length)
        return error_set(err, CODE_LIMIT, "%s: the name %.100s... is too long", walk->root, name);
    memcpy(walk->path + walk->folder_length, name, size);
    return true;
}

static bool visit_inner(void *context, const char *name, enum entry_type type, struct error *err)
{
    struct walk *walk = context;
    return append_name(walk, name, err) && walk->visit(walk->context, walk->path, type, err);
}

static bool visit_top(void *context, const char *name, enum entry_type type, struct error *err)
{
    struct walk *walk = context;
    if (type != ENTRY_FOLDER)
        return walk->visit(walk->context, name, type, err);
    if (!folder_has_role(name))
        return true;

    struct path folder;
    walk->folder_length = 0;
    if (!path_join(&folder, walk->root, name, err) || !append_name(walk, name, err))
        return false;
    walk->folder_length = strlen(name) + 1;
    walk->path[walk->folder_length - 1] = '/';
    return fs_list(walk->fs, folder.text, visit_inner, walk, err);
}

bool folder_walk(const struct fs *fs, const char *root, fs_visitor *visit, void *context,
                 struct error *err)
{
    struct walk walk = {.fs = fs, .root = root, .visit = visit, .context = context};
    return fs_list(fs, root, visit_top, &walk, err);
}

/* To pass over something that stands where a backup's file or a database would be is to lose it
 * silently, and to follow it is to read or write outside the backup. */
static bool may_pass_over(const struct store *store, const char *path, enum entry_type type,
                          struct error *err)
{
    enum file_role role = listing_plain_role(store, path);
    if (role != ROLE_STRAY && role != ROLE_UNSURE)
        return error_set(err, CODE_UNSAFE_PATH, "%s/%s is %s", store->path, path,
                         type == ENTRY_LINK ? "a symbolic link" : "not a regular file");
    if (type != ENTRY_LINK || strpbrk(path, "./") || !folder_has_role(path))
        return true;

    struct path link;
    return path_join(&link, store->path, path, err) &&
           (!fs_is_folder(store->context->fs, link.text) ||
            error_set(err, CODE_UNSAFE_PATH, "%s is a symbolic link to a folder", link.text));
}

static bool list_file(void *context, const char *path, enum entry_type type, struct error *err)
{
    struct store *store = context;
    if (type != ENTRY_FILE)
        return may_pass_over(store, path, type, err);
    const char *kept = arena_strdup(&store->state->arena, path);
    return kept ? listing_add(store, kept, NULL, err) : error_no_memory(err);
}

bool folder_list(struct store *store, struct error *err)
{
    return folder_walk(store->context->fs, store->path, list_file, store, err);
}
