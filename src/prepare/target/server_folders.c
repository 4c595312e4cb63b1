#include "prepare/target/server_folders.h"

#include <ctype.h>
#include <stdio.h>

#include "meta/config.h"
#include "support/bytes.h"
#include "support/path.h"

enum {
    OPTION_DATA_FILE_PATH = FOLDER_KINDS,
    OPTION_BASE_FOLDER,
    OPTION_BINLOG,
    OPTION_BINLOG_INDEX,
    OPTION_KINDS
};

struct folder_setting {
    const struct setting *source;
    size_t option;
    bool always; /* every server reads its group */
    bool loose;  /* a server that does not know this spelling starts all the same */
    bool shortened;
    bool has_capitals;
};

/* MariaDB takes any start of a name that no other option shares. */
static const struct {
    const char *name;
    const char *shortest;
} options[OPTION_KINDS] = {
    [FOLDER_DATA] = {"datadir", "data"},
    [FOLDER_SYSTEM] = {"innodb_data_home_dir", "innodb_data_h"},
    [FOLDER_UNDO] = {"innodb_undo_directory", "innodb_undo_d"},
    [FOLDER_LOG] = {"innodb_log_group_home_dir", "innodb_log_g"},
    [FOLDER_ARIA] = {"aria_log_dir_path", "aria_log_d"},
    [FOLDER_ROCKSDB] = {"rocksdb_datadir", "rocksdb_data"},
    [FOLDER_ROCKSDB_WAL] = {"rocksdb_wal_dir", "rocksdb_wal_d"},
    [OPTION_DATA_FILE_PATH] = {"innodb_data_file_path", "innodb_data_f"},
    [OPTION_BASE_FOLDER] = {"basedir", "bas"},
    [OPTION_BINLOG] = {"log_bin", "log_bin"},
    [OPTION_BINLOG_INDEX] = {"log_bin_index", "log_bin_index"},
};

static bool skip_prefix(const char **name, const char *prefix)
{
    bool found = starts_with(*name, prefix);
    *name += found ? strlen(prefix) : 0;
    return found;
}

static bool note_setting(struct server_folders *server, const struct settings *settings,
                         const struct setting *source)
{
    struct folder_setting setting = {source, .always = setting_always_counts(settings, source)};
    const char *written = source->name;
    char spelling[128] = "";
    for (size_t i = 0; written[i] && i + 1 < sizeof spelling; i++) {
        spelling[i] = (char)(written[i] == '-' ? '_' : tolower((unsigned char)written[i]));
        setting.has_capitals |= isupper((unsigned char)written[i]) != 0;
    }
    const char *name = spelling;
    while (skip_prefix(&name, "loose_"))
        setting.loose = true;
    skip_prefix(&name, "plugin_"); /* an engine's options have this second name */

    for (; setting.option < OPTION_KINDS; setting.option++) {
        const char *full = options[setting.option].name;
        if (!starts_with(full, name) || !starts_with(name, options[setting.option].shortest))
            continue;
        setting.shortened = !same_text(full, name);
        return vec_push(&server->settings, setting);
    }
    return true;
}

bool server_folders_take(struct server_folders *server, const struct settings *settings,
                         struct error *err)
{
    vec_each (setting, &settings->all)
        if (setting->value && !note_setting(server, settings, setting))
            return error_no_memory(err);
    return true;
}

void server_folders_free(struct server_folders *server)
{
    vec_free(&server->settings);
    arena_free(&server->arena);
}

bool server_folders_agree_on_data(const struct server_folders *server)
{
    const char *first = NULL;
    vec_each (setting, &server->settings) {
        if (setting->option != FOLDER_DATA)
            continue;
        first = first ? first : setting->source->value;
        if (*first != '/' || !same_text(first, setting->source->value))
            return false;
    }
    return true;
}

void server_folders_choose(struct server_folders *server, struct server_version version)
{
    const char *values[OPTION_KINDS] = {0};
    server->is_guess = false;
    vec_each (setting, &server->settings) {
        /* Without "loose", a spelling that the server does not know stops it, and will be
         * corrected. */
        bool ignored = setting->loose &&
                       !server_knows_spelling(version, setting->shortened, setting->has_capitals);
        if (ignored || !(setting->always || server_reads_group(version, setting->source->group)))
            continue;
        values[setting->option] = setting->source->value;
        server->is_guess |= setting->option < OPTION_BINLOG && !version.known &&
                            (!setting->always || setting->loose);
    }
    memcpy(server->folders, values, sizeof server->folders);
    server->data_file_path = values[OPTION_DATA_FILE_PATH];
    server->base_folder = values[OPTION_BASE_FOLDER];
    server->binlog = values[OPTION_BINLOG];
    server->binlog_index = values[OPTION_BINLOG_INDEX];
}

/* innodb_data_file_path can give a file folders of its own, which a backup strips. */
static const char *system_file_path(struct server_folders *server, const char *name)
{
    struct data_file file;
    for (const char *at = server->data_file_path; at && data_file_next(&at, &file);)
        if ((size_t)file.name_length == strlen(name) && starts_with(file.name, name))
            return arena_strndup(&server->arena, file.path, (size_t)file.path_length);
    return name;
}

const char *server_folders_place(struct server_folders *server, enum server_folder kind,
                                 const char *name)
{
    const char *data = server->folders[FOLDER_DATA];
    const char *wal = server->folders[FOLDER_ROCKSDB_WAL];
    if (kind == FOLDER_ROCKSDB && wal && *wal && ends_with(name, ".log"))
        kind = FOLDER_ROCKSDB_WAL;
    const char *folder = kind == FOLDER_DATA ? NULL : server->folders[kind];
    if (kind == FOLDER_SYSTEM && !(name = system_file_path(server, name)))
        return NULL;
    if ((kind == FOLDER_ROCKSDB || kind == FOLDER_ROCKSDB_WAL) && folder)
        name = strchr(name, '/') + 1;
    while (starts_with(name, "./"))
        name += 2;
    while (folder && (starts_with(folder, "./") || same_text(folder, ".")))
        folder += folder[1] ? 2 : 1;

    if (!folder || !*folder)
        return *name == '/' ? name : arena_printf(&server->arena, "%s/%s", data, name);
    int length = (int)strlen(folder);
    while (length && folder[length - 1] == '/')
        length--;
    bool absolute = *folder == '/';
    return arena_printf(&server->arena, "%s%s%.*s/%s", absolute ? "" : data, absolute ? "" : "/",
                        length, folder, name + (*name == '/'));
}

/* A server looks for a relative name of its index in the folder of log_bin, so the binlog may keep
 * its name, and the index its text. */
const char *server_folders_place_binlog(struct server_folders *server, const char *name,
                                        bool is_index)
{
    struct arena *arena = &server->arena;
    const char *index = server->binlog_index;
    const char *stem = server->binlog;
    if (is_index && index && *index) {
        name = arena_printf(arena, "%s%s", index, strchr(path_name(index), '.') ? "" : ".index");
    } else if (stem && *stem) {
        const char *last_part = path_name(stem);
        const char *dot = strrchr(last_part, '.');
        const char *end = !is_index ? last_part : dot ? dot : stem + strlen(stem);
        name = arena_printf(arena, "%.*s%s", (int)(end - stem), stem, is_index ? ".index" : name);
    }
    return name ? server_folders_place(server, FOLDER_DATA, name) : NULL;
}
