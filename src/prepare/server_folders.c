#include "prepare/server_folders.h"

#include <strings.h>

#include "meta/option_file.h"
#include "meta/text.h"
#include "support/bytes.h"
#include "support/path.h"
#include "support/vec.h"

enum { FILES_MAX = 1000, DEPTH_MAX = 10 };

struct reading {
    struct server_folders *server;
    const struct fs *fs;
    const char *group;
    unsigned files;
    unsigned depth;
};

static bool read_file(struct reading *reading, const char *path, struct error *err);

static bool is_our_group(const struct reading *reading, const char *group)
{
    static const char *const groups[] = {"mysqld",      "server",         "mariadb",   "mariadbd",
                                         "mariabackup", "mariadb-backup", "xtrabackup"};
    for (size_t i = 0; group && i < COUNT_OF(groups); i++)
        if (strcasecmp(group, groups[i]) == 0)
            return true;
    return group && reading->group && strcasecmp(group, reading->group) == 0;
}

static bool take_option(struct server_folders *server, const char *key, const char *value,
                        struct error *err)
{
    static const char *const keys[FOLDER_KINDS] = {
        [FOLDER_DATA] = "datadir",
        [FOLDER_SYSTEM] = "innodb_data_home_dir",
        [FOLDER_UNDO] = "innodb_undo_directory",
        [FOLDER_LOG] = "innodb_log_group_home_dir",
        [FOLDER_ARIA] = "aria_log_dir_path",
        [FOLDER_ROCKSDB] = "rocksdb_datadir",
    };
    const char **setting = same_text(key, "innodb_data_file_path") ? &server->data_file_path : NULL;
    for (size_t i = 0; i < FOLDER_KINDS; i++)
        setting = same_text(key, keys[i]) ? &server->folders[i] : setting;
    return !setting || (*setting = arena_strdup(&server->arena, value)) || error_no_memory(err);
}

struct folder_listing {
    struct arena *arena;
    const char *folder;
    VEC(const char *) paths;
};

static bool note_option_file(void *context, const char *name, enum entry_type type,
                             struct error *err)
{
    struct folder_listing *listing = context;
    if (type == ENTRY_FOLDER || !ends_with(name, ".cnf"))
        return true;
    const char *path = arena_printf(listing->arena, "%s/%s", listing->folder, name);
    return (path && vec_push(&listing->paths, path)) || error_no_memory(err);
}

static bool read_folder(struct reading *reading, const char *folder, struct error *err)
{
    struct folder_listing listing = {&reading->server->arena, folder, {0}};
    bool ok = fs_list(reading->fs, folder, note_option_file, &listing, err);
    vec_sort(&listing.paths, compare_texts);
    vec_each (path, &listing.paths)
        ok = ok && read_file(reading, *path, err);
    vec_free(&listing.paths);
    return ok;
}

static bool read_file(struct reading *reading, const char *path, struct error *err)
{
    uint8_t *text;
    size_t size;
    if (++reading->files > FILES_MAX || reading->depth > DEPTH_MAX)
        return error_set(err, CODE_USAGE, "%s is included by too many option files", path);
    if (!fs_read_file(reading->fs, path, TEXT_FILE_MAX, &text, &size, err))
        return false;

    struct option_reader reader = {.cursor = (char *)text};
    bool ok = true;
    reading->depth++;
    for (const char *key, *value; ok && option_file_next(&reader, &key, &value);) {
        if (same_text(key, "!include"))
            ok = read_file(reading, value, err);
        else if (same_text(key, "!includedir"))
            ok = read_folder(reading, value, err);
        else if (is_our_group(reading, reader.group))
            ok = take_option(reading->server, key, value, err);
    }
    reading->depth--;
    explicit_bzero(text, size);
    free(text);
    return ok;
}

bool server_folders_read(struct server_folders *server, const struct fs *fs, const char *path,
                         const char *group, struct error *err)
{
    return read_file(&(struct reading){server, fs, group, 0, 0}, path, err);
}

/* innodb_data_file_path can give a file folders of its own, which a backup strips. */
static const char *system_file_path(struct server_folders *server, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = server->data_file_path; at && *at; at += *at == ';') {
        size_t size = strcspn(at, ":;");
        if (size > length && at[size - length - 1] == '/' &&
            memcmp(at + size - length, name, length) == 0)
            return arena_strndup(&server->arena, at, size);
        at += strcspn(at, ";");
    }
    return name;
}

const char *server_folders_place(struct server_folders *server, enum server_folder kind,
                                 const char *name)
{
    const char *data = server->folders[FOLDER_DATA];
    const char *folder = kind == FOLDER_DATA ? NULL : server->folders[kind];
    if (kind == FOLDER_SYSTEM && !(name = system_file_path(server, name)))
        return NULL;
    if (kind == FOLDER_ROCKSDB && folder)
        name = path_name(name);
    while (folder && (starts_with(folder, "./") || same_text(folder, ".")))
        folder += folder[1] ? 2 : 1;

    if (!folder || !*folder)
        return *name == '/' ? name : arena_printf(&server->arena, "%s/%s", data, name);
    int length = (int)strlen(folder);
    while (length && folder[length - 1] == '/')
        length--;
    bool absolute = *folder == '/';
    return arena_printf(&server->arena, "%s%s%.*s/%s", absolute ? "" : data, absolute ? "" : "/",
                        length, folder, name);
}
