#include "prepare/target/layout.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "meta/producer/space_paths.h"
#include "meta/text.h"
#include "prepare/writing.h"
#include "redo/container/start_log.h"
#include "support/path.h"

static bool set_data_folder(struct layout *layout, const char *folder, struct error *err)
{
    size_t length = strlen(folder);
    while (length > 1 && folder[length - 1] == '/')
        length--;
    if (length == 0)
        return error_set(err, CODE_USAGE, "the destination is an empty text");
    layout->server.folders[FOLDER_DATA] = arena_strndup(&layout->server.arena, folder, length);
    return layout_folder(layout) || error_no_memory(err);
}

bool layout_for_backup(struct layout *layout, const char *output, struct error *err)
{
    *layout = (struct layout){0};
    return set_data_folder(layout, output, err);
}

static bool parse_owner(const char *text, struct owner *out, struct error *err)
{
    char name[256];
    char buffer[16384];
    struct passwd user;
    struct passwd *found_user = NULL;
    struct group group;
    struct group *found_group = NULL;
    uint64_t number;

    snprintf(name, sizeof name, "%.*s", (int)strcspn(text, ":"), text);
    getpwnam_r(name, &user, buffer, sizeof buffer, &found_user);
    if (found_user)
        *out = (struct owner){user.pw_uid, user.pw_gid, .is_required = true};
    else if (text_to_u64(name, &number) && number < UINT32_MAX)
        *out = (struct owner){(uid_t)number, (gid_t)number, .is_required = true};
    else
        return error_set(err, CODE_USAGE, "--owner: there is no user %s", name);
    if (geteuid() != 0 && out->user != geteuid())
        return error_set(err, CODE_PERMISSION, "--owner: only root can give files to %s", name);

    const char *colon = strchr(text, ':');
    if (!colon || !colon[1])
        return true;
    getgrnam_r(colon + 1, &group, buffer, sizeof buffer, &found_group);
    if (!found_group && !(text_to_u64(colon + 1, &number) && number < UINT32_MAX))
        return error_set(err, CODE_USAGE, "--owner: there is no group %s", colon + 1);
    out->group = found_group ? group.gr_gid : (gid_t)number;
    return true;
}

/* A server starts a relative datadir from its basedir, unless it begins with a dot. */
static bool choose_folders(struct layout *layout, const struct context *context,
                           struct server_version version, struct error *err)
{
    struct server_folders *server = &layout->server;
    server_folders_choose(server, version);
    const char *given = layout->restore->datadir;
    const char *folder = given ? given : layout_folder(layout);
    if (!folder && !(folder = layout->restore->default_datadir))
        return error_set(err, CODE_USAGE,
                         "give --datadir, or an option file that has datadir in a group that this "
                         "backup's server reads");
    if (!given && *folder && *folder != '/' && !starts_with(folder, "./") &&
        !starts_with(folder, "../")) {
        bool has_start = *folder != '~' && server->base_folder && *server->base_folder == '/';
        if (!has_start && !server->is_guess)
            return error_set(err, CODE_USAGE,
                             "the option file has datadir=%s, and only the server knows where "
                             "that starts; make it absolute, or give --datadir",
                             folder);
        if (has_start &&
            !(folder = arena_printf(&server->arena, "%s%s%s", server->base_folder,
                                    ends_with(server->base_folder, "/") ? "" : "/", folder)))
            return error_no_memory(err);
    }
    spool_move_near(context->spool, folder);
    return set_data_folder(layout, folder, err);
}

/* What a folder tells before the backup is opened. A stream tells nothing until it is unpacked. */
static struct server_version peek_at_version(const struct fs *fs, const char *base)
{
    static const char *const names[] = {MARIADB_INFO, XTRABACKUP_INFO};
    uint8_t *text = NULL;
    for (size_t i = 0; !text && i < COUNT_OF(names); i++) {
        struct path path;
        struct stat status = {0};
        struct error ignored;
        size_t size;
        bool found;
        if (path_join(&path, base, names[i], &ignored) &&
            fs_stat(fs, path.text, &status, &found, &ignored) && found && S_ISREG(status.st_mode))
            fs_read_file(fs, path.text, TEXT_FILE_MAX, &text, &size, &ignored);
    }
    struct info info;
    info_parse((char *)text, &info);
    struct server_version version = server_version_of(&info, NULL);
    free(text);
    return version;
}

bool layout_for_server(struct layout *layout, const struct context *context,
                       const struct restore_request *request, struct error *err)
{
    *layout = (struct layout){.restore = request};
    struct server_version version = {0};
    if (request->owner && !parse_owner(request->owner, &layout->file_owner, err))
        return false;
    if (!server_folders_take(&layout->server, request->settings, err))
        return false;
    if (layout->server.settings.count)
        version = peek_at_version(context->fs, request->prepare.paths[0]);
    return choose_folders(layout, context, version, err);
}

void layout_free(struct layout *layout)
{
    free(layout->space_paths);
    vec_free(&layout->unlinked);
    server_folders_free(&layout->server);
}

/* A data directory that is there already was made for the server's user; if not, the backup's owner
 * is the best guess. */
bool layout_choose_owner(struct layout *layout, const struct context *context, const char *base,
                         struct error *err)
{
    const struct fs *fs = context->fs;
    struct stat status = {.st_uid = geteuid(), .st_gid = getegid(), .st_mode = 0700};
    const char *model = layout->restore && fs_is_folder(fs, layout_folder(layout))
                            ? layout_folder(layout)
                        : store_is_folder(context, base) ? base
                                                         : NULL;
    struct file folder = {0};
    bool ok = !model ||
              (file_open(&folder, fs, model, FILE_FOLDER, err) && file_stat(&folder, &status, err));
    file_close(&folder);

    if (!layout->restore || !layout->restore->owner)
        layout->file_owner = (struct owner){.user = status.st_uid, .group = status.st_gid};
    layout->folder_owner = layout->file_owner;
    layout->folder_owner.mode = layout->restore ? 0700 : (status.st_mode & 0770) | 0700;
    layout->file_owner.mode = layout->restore ? 0660 : layout->folder_owner.mode & 0660;
    return ok;
}

static bool is_below(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    while (length && folder[length - 1] == '/')
        length--;
    return *folder == '/' && strncmp(path, folder, length) == 0 && path[length] == '/';
}

static bool is_allowed(const struct layout *layout, const struct fs *fs, const char *path,
                       const char *name)
{
    if (*path != '/' || !path_is_safe(path + 1) || !same_text(path_name(path), path_name(name)))
        return false;
    for (size_t i = 0; i < layout->restore->allowed_count; i++) {
        const char *folder = layout->restore->allowed_folders[i];
        struct path resolved;
        struct error ignored;
        if (is_below(path, folder) ||
            (fs_resolve(fs, folder, resolved.text, &ignored) && is_below(path, resolved.text)))
            return true;
    }
    return false;
}

/* Puts a table where it was if that is allowed, and else reports it. `path` may be NULL. */
static bool place_outside(struct layout *layout, const struct run *run, const struct space *space,
                          const char *path, bool *placed)
{
    const struct space_file *file = space->files;
    *placed = path && is_allowed(layout, run->context->fs, path, file->name);
    if (*placed)
        return (layout->space_paths[file->number] = arena_strdup(&layout->server.arena, path));
    struct place place = view_place(&run->view, space, NULL);
    report_add(run->report, CODE_DATA_DIRECTORY, &place,
               "it was at %s, which no --allow-dir covers", path ? path : "an unknown place");
    return true;
}

/* A server that has no .isl files finds a tablespace by its id, in either place. */
static bool follow_list(struct layout *layout, const struct run *run, struct error *err)
{
    struct space_paths outside = {0};
    bool ok = space_paths_read(&outside, view_last(&run->view), err);
    vec_each (space, &run->view.spaces) {
        const char *path = space_paths_find(&outside, space->files->name);
        bool placed;
        if (ok && path && space->state == SPACE_READABLE && space_is_table(space))
            ok = place_outside(layout, run, space, path, &placed) || error_no_memory(err);
    }
    space_paths_free(&outside);
    return ok;
}

static bool follow_link(struct layout *layout, const struct run *run, const struct space *space,
                        struct error *err)
{
    const struct backup *last = view_last(&run->view);
    const struct space_file *file = space->files;
    const struct store_entry *link = backup_find_twin(last, file->name, ".isl");
    char *text;
    if (!link)
        return true;
    if (!backup_read_text(last, link, &text, err))
        return false;

    char *cursor = text;
    bool placed;
    bool ok = place_outside(layout, run, space, text_next_line(&cursor), &placed) &&
              (placed || vec_push(&layout->unlinked, link->path));
    free(text);
    return ok || error_no_memory(err);
}

static bool note_binlog(struct layout *layout, const struct backup *last)
{
    const char *binlog = path_name(last->info.binlog_file);
    const struct store_entry *index =
        last->producer.copies_binlog && *binlog ? backup_find_twin(last, binlog, ".index") : NULL;
    return !index || ((layout->binlog_index = arena_strdup(&layout->server.arena, index->path)) &&
                      (layout->binlog = arena_strdup(&layout->server.arena, binlog)));
}

bool layout_place_spaces(struct layout *layout, const struct run *run, struct error *err)
{
    const struct backup *last = view_last(&run->view);
    if (layout->restore &&
        !choose_folders(layout, run->context, server_version_of(&last->info, &last->producer), err))
        return false;
    layout->space_paths = calloc(run->view.file_count, sizeof *layout->space_paths);
    if (!layout->space_paths || !note_binlog(layout, last))
        return error_no_memory(err);
    vec_each (space, &run->view.spaces) {
        for (uint32_t i = 0; i < space->file_count && space->state == SPACE_READABLE; i++) {
            const struct space_file *file = &space->files[i];
            enum server_folder kind = space->id == SPACE_SYSTEM ? FOLDER_SYSTEM
                                      : is_ibd(file->name)      ? FOLDER_DATA
                                                                : FOLDER_UNDO;
            layout->space_paths[file->number] =
                server_folders_place(&layout->server, kind, file->name);
            if (!layout->space_paths[file->number])
                return error_no_memory(err);
            if (layout->restore && space_is_table(space) && !follow_link(layout, run, space, err))
                return false;
        }
    }
    if (layout->restore && last->producer.lists_space_paths && !follow_list(layout, run, err))
        return false;
    vec_sort(&layout->unlinked, compare_texts);
    return layout_choose_owner(layout, run->context, view_base(&run->view)->name, err);
}

bool layout_takes(const struct layout *layout, const struct result_file *file)
{
    return !layout->restore || file->kind == RESULT_LOG || file->kind == RESULT_ARIA_CONTROL ||
           (file->kind == RESULT_OTHER &&
            !vec_search(&layout->unlinked, &file->name, compare_texts));
}

const char *layout_path(struct layout *layout, const char *name)
{
    if (layout->binlog &&
        (same_text(name, layout->binlog) || same_text(name, layout->binlog_index)))
        return server_folders_place_binlog(&layout->server, name, !same_text(name, layout->binlog));
    bool top_level = !strchr(name, '/');
    bool is_log =
        top_level ? starts_with(name, "ib_logfile") : starts_with(name, START_LOG_FOLDER "/");
    enum server_folder kind = is_log                                     ? FOLDER_LOG
                              : top_level && starts_with(name, ARIA_LOG) ? FOLDER_ARIA
                              : rocksdb_folder_of(name)                  ? FOLDER_ROCKSDB
                                                                         : FOLDER_DATA;
    return server_folders_place(&layout->server, kind, name);
}

static bool is_inside(const char *path, const char *folder)
{
    return starts_with(path, folder) && path[strlen(folder)] == '/';
}

/* Notes the folder of a file. The databases count as the data directory. */
static bool note_folder(const struct layout *layout, const char *path, struct outcome *outcome)
{
    struct path folder;
    if (is_inside(path, layout_folder(layout)) && !strstr(path, "/../"))
        return true;
    path_parent(&folder, path);
    for (size_t i = outcome->other_folders.count; i--;)
        if (same_text(outcome->other_folders.items[i], folder.text))
            return true;
    const char *name = arena_strdup(&outcome->texts, folder.text);
    return name && vec_push(&outcome->other_folders, name);
}

bool layout_name_folders(struct layout *layout, const struct run *run, const struct result *result,
                         struct error *err)
{
    struct outcome *outcome = run->outcome;
    bool ok = true;
    snprintf(outcome->destination, sizeof outcome->destination, "%s", layout_folder(layout));
    for (uint32_t i = 0; ok && i < run->view.file_count; i++)
        ok = !layout->space_paths[i] || note_folder(layout, layout->space_paths[i], outcome);
    vec_each (file, &result->files) {
        const char *path = layout_path(layout, file->name);
        ok = ok && path && (!layout_takes(layout, file) || note_folder(layout, path, outcome));
    }
    vec_sort(&outcome->other_folders, compare_texts);
    return ok || error_no_memory(err);
}
