#include "meta/backup.h"

#include <inttypes.h>
#include <stdio.h>

#include "meta/text.h"
#include "support/crc.h"
#include "support/path.h"

const struct store_entry *backup_find_sibling(const struct backup *backup, const char *stem,
                                              size_t length, const char *suffix)
{
    char path[PATH_MAX];
    size_t suffix_size = strlen(suffix) + 1;
    if (length + suffix_size > sizeof path)
        return NULL;
    memcpy(path, stem, length);
    memcpy(path + length, suffix, suffix_size);
    return store_find(&backup->store, path);
}

const struct store_entry *backup_find_metadata(const struct backup *backup, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "%s_%s", backup->prefix, name);
    return store_find(&backup->store, path);
}

bool backup_read_text(const struct backup *backup, const struct store_entry *entry, char **text,
                      struct error *err)
{
    uint8_t *bytes = NULL;
    size_t size;
    bool ok = !entry || store_read_entry(&backup->store, entry, TEXT_FILE_MAX, &bytes, &size, err);
    *text = ok ? (char *)bytes : NULL;
    return ok;
}

bool backup_report_failure(const struct backup *backup, const char *file, const struct error *err,
                           struct report *report)
{
    return report_failure(report, &(struct place){.backup = backup->name, .file = file}, err);
}

struct backup_key backup_key(const struct backup *backup)
{
    uint64_t digest = *backup->info.uuid ? backup->info.to_lsn : backup->log.checkpoint_lsn;
    digest = mix_u64(digest ^ (*backup->info.uuid ? 0 : mix_u64(backup->log.size_lsn)));
    for (const char *at = backup->info.uuid; *at; at++)
        digest = mix_u64(digest ^ (uint8_t)*at);
    struct backup_key key;
    snprintf(key.text, sizeof key.text, "%016" PRIx64, digest);
    return key;
}

static bool has_system_file(const struct backup *backup, const char *name)
{
    return store_find(&backup->store, name) ||
           backup_find_sibling(backup, name, strlen(name), ".delta") ||
           backup_find_sibling(backup, name, strlen(name), ".meta");
}

bool backup_system_files(const struct backup *backup, struct system_file out[SYSTEM_FILES_MAX],
                         size_t *count, struct error *err)
{
    if (!config_system_files(&backup->config, out, count, err))
        return false;
    if (*count && (has_system_file(backup, out[0].name) || !has_system_file(backup, "ibdata1")))
        return true;
    for (*count = 0; *count < SYSTEM_FILES_MAX; ++*count) {
        out[*count].size = 0;
        snprintf(out[*count].name, sizeof out->name, "ibdata%zu", *count + 1);
        if (*count && !has_system_file(backup, out[*count].name))
            break;
    }
    return true;
}

/* A prepare leaves its end LSN in the new log, or where it leaves none, in the first page. */
bool backup_read_start_lsn(const struct backup *backup, uint64_t *lsn, struct error *err)
{
    if (backup->log.family == LOG_STREAM) {
        *lsn = backup->log.size_lsn;
        return true;
    }

    struct system_file files[SYSTEM_FILES_MAX];
    size_t count;
    if (!backup_system_files(backup, files, &count, err))
        return false;
    const struct store_entry *entry = store_find(&backup->store, files[0].name);
    struct source source = {0};
    uint8_t stamp[8] = {0};
    bool ok = !entry || (store_open_entry(&backup->store, entry, &source, err) &&
                         (source.size < PAGE_SIZE_MIN ||
                          source_read(&source, stamp, sizeof stamp, PAGE_AT_FLUSH_LSN, err)));
    source_close(&source);
    *lsn = get_be64(stamp);
    return ok;
}

void backup_describe_producer(const struct backup *backup, char *text, size_t size)
{
    const char *version = backup->info.tool_version;
    const char *name = backup->dialect == DIALECT_MARIADB ? "MariaDB"
                       : backup_has_checkpoints(backup)   ? "Percona XtraBackup"
                                                          : "MySQL";
    snprintf(text, size, "%s%s%.*s", name, *version ? " " : "", (int)strcspn(version, "-"),
             version);
}

void backup_close(struct backup *backup)
{
    if (backup->config_text)
        explicit_bzero(backup->config_text, backup->config_size);
    free(backup->config_text);
    free(backup->info_text);
    store_close(&backup->store);
    *backup = (struct backup){0};
}
