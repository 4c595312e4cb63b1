#include "store/folder.h"

#include "store/listing.h"
#include "support/path.h"

/* Folders wait in a queue, so that one is open at a time however deep they are. */
struct walk {
    fs_visitor *visit;
    void *context;
    const char *folder; /* the one that is being listed; "" for the root */
    VEC(const char *) queue;
    struct arena arena;
};

static bool visit_name(void *context, const char *name, enum entry_type type, struct error *err)
{
    struct walk *walk = context;
    struct path path;
    if (*walk->folder && !path_join(&path, walk->folder, name, err))
        return false;
    const char *text = *walk->folder ? path.text : name;
    if (strlen(text) >= PATH_IN_BACKUP_MAX)
        type = ENTRY_OTHER;
    if (type == ENTRY_FOLDER && !leftover_reason(text, true)) {
        const char *kept = arena_strdup(&walk->arena, text);
        if (!kept || !vec_push(&walk->queue, kept))
            return error_no_memory(err);
    }
    return walk->visit(walk->context, text, type, err);
}

bool folder_walk(const struct fs *fs, const char *root, fs_visitor *visit, void *context,
                 struct error *err)
{
    struct walk walk = {.visit = visit, .context = context, .folder = ""};
    bool ok = fs_list(fs, root, visit_name, &walk, err);
    for (size_t i = 0; ok && i < walk.queue.count; i++) {
        struct path path;
        walk.folder = walk.queue.items[i];
        bool may_be_database = !strchr(walk.folder, '/') && folder_has_role(walk.folder);
        ok = path_join(&path, root, walk.folder, err) &&
             (fs_list(fs, path.text, visit_name, &walk, err) ||
              (!may_be_database && err->code == CODE_PERMISSION &&
               visit(context, walk.folder, ENTRY_OTHER, err)));
    }
    vec_free(&walk.queue);
    arena_free(&walk.arena);
    return ok;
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
    const char *kept = arena_strdup(&store->state->arena, path);
    if (!kept)
        return error_no_memory(err);
    if (type == ENTRY_FILE)
        return listing_add(store, kept, NULL, err);
    bool at_top = type == ENTRY_FOLDER && !strchr(path, '/');
    return (at_top || may_pass_over(store, path, type, err)) &&
           (vec_push(&store->extras, (struct store_extra){kept, type}) || error_no_memory(err));
}

bool folder_list(struct store *store, struct error *err)
{
    return folder_walk(store->context->fs, store->path, list_file, store, err);
}
