#include "meta/shutdown.h"

#include <stdio.h>

#include "redo/container/server_log.h"
#include "redo/container/start_log.h"

enum { LOG_FILES_MAX = 100 };

struct log_files {
    const struct store *store;
    const struct store_entry *entries[LOG_FILES_MAX];
    size_t count;
};

static void find_files(struct log_files *files)
{
    const struct store_entry *first;
    size_t count = store_find_below(files->store, START_LOG_FOLDER, &first);
    for (size_t i = 0; i < count && files->count < LOG_FILES_MAX; i++)
        if (starts_with(path_name(first[i].path), "#ib_redo") && !ends_with(first[i].path, "_tmp"))
            files->entries[files->count++] = &first[i];
    while (!count && files->count < LOG_FILES_MAX) {
        char name[32];
        snprintf(name, sizeof name, "ib_logfile%zu", files->count);
        if (!(files->entries[files->count] = store_find(files->store, name)))
            break;
        files->count++;
    }
}

static bool open_file(const void *context, size_t index, struct source *out, struct error *err)
{
    const struct log_files *files = context;
    return store_open_entry(files->store, files->entries[index], out, err);
}

static bool check_no_server(const struct store *store, struct error *err)
{
    static const char *const names[] = {"ibdata1", LOG_FILE, ARIA_CONTROL};
    for (size_t i = 0; store->kind == STORE_FOLDER && i < COUNT_OF(names); i++) {
        struct path path;
        if (!path_join(&path, store->path, names[i], err))
            return false;
        struct file file;
        bool locked = file_open(&file, store->context->fs, path.text, FILE_READ, err) &&
                      file_is_locked(&file);
        file_close(&file);
        if (locked)
            return error_set(err, CODE_LOCKED, "a running server holds %s", names[i]);
    }
    return true;
}

bool backup_check_shutdown(const struct backup *backup, struct error *err)
{
    struct log_files files = {.store = &backup->store};
    if (!check_no_server(&backup->store, err))
        return false;
    find_files(&files);
    if (!files.count)
        return error_set(err, CODE_SERVER_UNCLEAN,
                         "it has no redo log, so nothing shows that its server was shut down");
    bool is_clean;
    if (server_log_is_clean(&(struct server_log){files.count, open_file, &files}, &is_clean, err))
        return is_clean || error_set(err, CODE_SERVER_UNCLEAN,
                                     "its server was not shut down: the redo log has changes that "
                                     "the tables' files may lack");
    if (error_is_damage(err)) {
        error_prefix(err, "whether its server was shut down is not known from the redo log, which");
        err->code = CODE_SERVER_UNCLEAN;
    }
    return false;
}
