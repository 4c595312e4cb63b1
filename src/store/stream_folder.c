#include "store/stream_folder.h"

#include "store/parts.h"
#include "store/wrapping.h"
#include "support/arena.h"

struct folder_files {
    const char *folder;
    bool is_backup;
    VEC(const char *) paths;
    struct arena arena;
};

static bool note_name(void *context, const char *name, enum entry_type type, struct error *err)
{
    struct folder_files *files = context;
    /* A base that a run is changing, or has moved away, may lack all the marks. */
    files->is_backup |= marks_backup_folder(name) || same_text(name, STATE_FOLDER);
    if (type != ENTRY_FILE || name[0] == '.')
        return true;
    const char *path = arena_printf(&files->arena, "%s/%s", files->folder, name);
    return (path && vec_push(&files->paths, path)) || error_no_memory(err);
}

static bool pick_stream(const struct context *context, const struct folder_files *files,
                        struct path *out, struct error *err)
{
    const char *found = NULL;
    vec_each (path, &files->paths) {
        if (!wrapping_of_file(context, *path).may_be_backup ||
            (found && parts_include(context, found, *path)))
            continue;
        if (found)
            return error_set(err, CODE_NOT_A_BACKUP,
                             "it holds several streams, such as %s and %s: name the files", found,
                             *path);
        found = *path;
    }
    return !found || path_format(out, err, "%s", found);
}

bool stream_folder_find(const struct context *context, const char *folder, struct path *out,
                        struct error *err)
{
    struct folder_files files = {.folder = folder};
    *out->text = '\0';
    bool ok = fs_list(context->fs, folder, note_name, &files, err);
    vec_sort(&files.paths, compare_texts);
    ok = ok && (files.is_backup || pick_stream(context, &files, out, err));
    vec_free(&files.paths);
    arena_free(&files.arena);
    return ok;
}
