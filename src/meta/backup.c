#include "meta/backup.h"

#include <inttypes.h>
#include <stdio.h>

#include "meta/text.h"
#include "support/crc.h"
#include "support/path.h"

const struct store_entry *set_find_sibling(const struct set *set, const char *stem, size_t length,
                                           const char *suffix)
{
    char path[PATH_MAX];
    size_t suffix_size = strlen(suffix) + 1;
    if (length + suffix_size > sizeof path)
        return NULL;
    memcpy(path, stem, length);
    memcpy(path + length, suffix, suffix_size);
    return store_find(&set->store, path);
}

const struct store_entry *set_find_metadata(const struct set *set, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "%s_%s", set->prefix, name);
    return store_find(&set->store, path);
}

bool set_read_text(const struct set *set, const struct store_entry *entry, char **text,
                   struct error *err)
{
    uint8_t *bytes = NULL;
    size_t size;
    bool ok = !entry || store_read_entry(&set->store, entry, TEXT_FILE_MAX, &bytes, &size, err);
    *text = ok ? (char *)bytes : NULL;
    return ok;
}

bool set_report_failure(const struct set *set, const char *file, const struct error *err,
                        struct report *report)
{
    return report_failure(report, &(struct place){.set = set->name, .file = file}, err);
}

struct set_key set_key(const struct set *set)
{
    uint64_t digest = *set->info.uuid ? set->info.to_lsn : set->log.checkpoint_lsn;
    digest = mix_u64(digest ^ (*set->info.uuid ? 0 : mix_u64(set->log.size_lsn)));
    for (const char *at = set->info.uuid; *at; at++)
        digest = mix_u64(digest ^ (uint8_t)*at);
    struct set_key key;
    snprintf(key.text, sizeof key.text, "%016" PRIx64, digest);
    return key;
}

static bool has_system_file(const struct set *set, const char *name)
{
    return store_find(&set->store, name) || set_find_sibling(set, name, strlen(name), ".delta") ||
           set_find_sibling(set, name, strlen(name), ".meta");
}

bool set_system_files(const struct set *set, struct system_file out[SYSTEM_FILES_MAX],
                      size_t *count, struct error *err)
{
    if (!config_system_files(&set->config, out, count, err))
        return false;
    if (*count && (has_system_file(set, out[0].name) || !has_system_file(set, "ibdata1")))
        return true;
    for (*count = 0; *count < SYSTEM_FILES_MAX; ++*count) {
        out[*count].size = 0;
        snprintf(out[*count].name, sizeof out->name, "ibdata%zu", *count + 1);
        if (*count && !has_system_file(set, out[*count].name))
            break;
    }
    return true;
}

/* A prepare leaves its end LSN in the new log, or where it leaves none, in the first page. */
bool set_read_start_lsn(const struct set *set, uint64_t *lsn, struct error *err)
{
    if (set->log.family == LOG_STREAM) {
        *lsn = set->log.size_lsn;
        return true;
    }

    struct system_file files[SYSTEM_FILES_MAX];
    size_t count;
    if (!set_system_files(set, files, &count, err))
        return false;
    const struct store_entry *entry = store_find(&set->store, files[0].name);
    struct source source = {0};
    uint8_t stamp[8] = {0};
    bool ok = !entry || (store_open_entry(&set->store, entry, &source, err) &&
                         (source.size < PAGE_SIZE_MIN ||
                          source_read(&source, stamp, sizeof stamp, PAGE_AT_FLUSH_LSN, err)));
    source_close(&source);
    *lsn = get_be64(stamp);
    return ok;
}

void set_describe_producer(const struct set *set, char *text, size_t size)
{
    const char *version = set->info.tool_version;
    const char *name = set->dialect == DIALECT_MARIADB ? "MariaDB"
                       : set_is_backup(set)            ? "Percona XtraBackup"
                                                       : "MySQL";
    snprintf(text, size, "%s%s%.*s", name, *version ? " " : "", (int)strcspn(version, "-"),
             version);
}

void set_close(struct set *set)
{
    if (set->config_text)
        explicit_bzero(set->config_text, set->config_size);
    free(set->config_text);
    free(set->info_text);
    store_close(&set->store);
    *set = (struct set){0};
}
