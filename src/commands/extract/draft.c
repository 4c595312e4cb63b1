#include "commands/extract/draft.h"

#include <unistd.h>

#define UNFINISHED "unfinished"

static bool refuse_entry(void *context, const char *name, enum entry_type type, struct error *err)
{
    (void)type;
    return same_text(name, "lost+found") ||
           error_set(err, CODE_DESTINATION, "%s is not empty: it has %s", *(const char **)context,
                     name);
}

bool draft_check(const struct fs *fs, const char *output, bool is_folder, struct error *err)
{
    struct stat status;
    bool found;
    if (!fs_stat(fs, output, &status, &found, err))
        return false;
    if (!found)
        return true;
    if (is_folder && fs_is_folder(fs, output))
        return fs_list(fs, output, refuse_entry, &output, err);
    error_format(err, CODE_DESTINATION, 0, "%s is already there", output);
    err->hint = "nothing is ever replaced: choose a new name, or move that away";
    return false;
}

/* A folder's draft is inside it, as it may be a file system of its own. */
bool draft_begin(struct output_draft *draft, const struct fs *fs, const char *output,
                 bool is_folder, struct error *err)
{
    *draft = (struct output_draft){.fs = fs, .output = output, .is_folder = is_folder};
    struct path parent;
    path_parent(&parent, output);
    if (!is_folder)
        return file_open(&draft->home, fs, parent.text, FILE_FOLDER, err) &&
               path_format(&draft->path, err, "%s.%ld." UNFINISHED, output, (long)getpid());
    draft->made_output = !fs_exists(fs, output);
    return (!draft->made_output || fs_make_folder(fs, output, NULL, err)) &&
           file_open(&draft->home, fs, output, FILE_FOLDER, err) &&
           path_format(&draft->path, err, "%s/%ld." UNFINISHED, output, (long)getpid()) &&
           fs_make_folder(fs, draft->path.text, NULL, err);
}

struct moving {
    const struct output_draft *draft;
    enum entry_type type;
};

static bool move_up(void *context, const char *name, enum entry_type type, struct error *err)
{
    const struct moving *moving = context;
    struct path from;
    struct path to;
    return type != moving->type || (path_join(&from, moving->draft->path.text, name, err) &&
                                    path_join(&to, moving->draft->output, name, err) &&
                                    fs_rename(moving->draft->fs, from.text, to.text, err));
}

/* The scripts come after the folders with the files that they need. */
static bool move_all_up(const struct output_draft *draft, struct error *err)
{
    const char *path = draft->path.text;
    return fs_list(draft->fs, path, move_up, &(struct moving){draft, ENTRY_FOLDER}, err) &&
           fs_list(draft->fs, path, move_up, &(struct moving){draft, ENTRY_FILE}, err) &&
           fs_remove_folder(draft->fs, path, err);
}

/* A sync of the whole file system could wait for minutes on the host of a busy server. */
static bool sync_entry(void *context, const char *name, enum entry_type type, struct error *err);

static bool sync_tree(const struct fs *fs, const char *path, bool is_folder, struct error *err)
{
    struct file file;
    if (!file_open(&file, fs, path, is_folder ? FILE_FOLDER : FILE_INSIDE, err))
        return false;
    bool ok = (!is_folder || fs_list(fs, path, sync_entry, &file, err)) && file_sync(&file, err);
    file_close(&file);
    return ok;
}

static bool sync_entry(void *context, const char *name, enum entry_type type, struct error *err)
{
    const struct file *folder = context;
    struct path path;
    return path_join(&path, folder->path, name, err) &&
           sync_tree(folder->fs, path.text, type == ENTRY_FOLDER, err);
}

bool draft_publish(struct output_draft *draft, struct error *err)
{
    const struct fs *fs = draft->fs;
    bool ok = sync_tree(fs, draft->path.text, draft->is_folder, err) &&
              (draft->is_folder ? move_all_up(draft, err)
                                : draft_check(fs, draft->output, false, err) &&
                                      fs_rename(fs, draft->path.text, draft->output, err));
    if (!ok)
        return false;
    *draft->path.text = '\0';
    draft->made_output = false;
    return file_sync(&draft->home, err);
}

void draft_close(struct output_draft *draft)
{
    struct error ignored;
    if (*draft->path.text && draft->is_folder)
        fs_remove_tree(draft->fs, draft->path.text, &ignored);
    else if (*draft->path.text)
        fs_remove(draft->fs, draft->path.text, &ignored);
    file_close(&draft->home);
    if (draft->made_output)
        fs_remove_folder(draft->fs, draft->output, &ignored);
}
