/* RocksDB's folder: CURRENT names the MANIFEST, which lists each .sst with its length. */
#include "tables/engines/rocksdb.h"

#include <inttypes.h>
#include <stdio.h>

#include "check/other_engines.h"
#include "support/path.h"

enum { NAME_SIZE = 64 };

struct rocksdb {
    const struct checking *checking;
    const char *folder;
    char path[2 * NAME_SIZE]; /* of the file that is open */
    struct table_file file;
};

static bool open_file(struct rocksdb *rocksdb, const char *name, struct error *err)
{
    const struct store *store = &view_last(rocksdb->checking->view)->store;
    snprintf(rocksdb->path, sizeof rocksdb->path, "%s%s", rocksdb->folder, name);
    source_close(&rocksdb->file.source);
    table_file_init(&rocksdb->file, true);
    const struct store_entry *entry = store_find(store, rocksdb->path);
    return entry ? store_open_entry(store, entry, &rocksdb->file.source, err)
                 : error_set(err, CODE_TABLE_FILE_MISSING, "it is missing");
}

/* All tables share these files, so the finding names none, and none can be left out. */
static bool report_damage(const struct rocksdb *rocksdb, const struct error *err)
{
    const struct checking *checking = rocksdb->checking;
    if (error_is_damage(err))
        backup_report_failure(view_last(checking->view), rocksdb->path, err, checking->report);
    return error_is_damage(err);
}

static bool open_manifest(struct rocksdb *rocksdb, struct error *err)
{
    if (!open_file(rocksdb, "CURRENT", err))
        return false;
    size_t size = min_u64(max_u64(rocksdb->file.source.size, sizeof "MANIFEST-"), NAME_SIZE);
    const uint8_t *line = table_file_head(&rocksdb->file, "MANIFEST-", size, err);
    if (!line)
        return false;
    if (line[size - 1] != '\n')
        return table_file_damaged(err, "it does not name a MANIFEST");
    char name[NAME_SIZE] = "";
    memcpy(name, line, size - 1);
    return open_file(rocksdb, name, err);
}

static bool check_sst(struct rocksdb *rocksdb, const struct sst *sst, struct error *err)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%06" PRIu64 ".sst", sst->number);
    return open_file(rocksdb, name, err) && table_file_need_size(&rocksdb->file, sst->size, err) &&
           (rocksdb->file.source.size == sst->size ||
            table_file_damaged(err, "it is longer than the MANIFEST says"));
}

bool check_rocksdb(const struct checking *checking, struct error *err)
{
    const struct store *store = &view_last(checking->view)->store;
    struct rocksdb rocksdb = {.checking = checking};
    for (size_t i = 0; i < store->count && !rocksdb.folder; i++)
        if (store->entries[i].role == ROLE_ENGINE_FILE)
            rocksdb.folder = rocksdb_folder_of(store->entries[i].path);
    if (!rocksdb.folder)
        return true;

    struct ssts ssts = {0};
    bool ok = (open_manifest(&rocksdb, err) && rocksdb_read_manifest(&rocksdb.file, &ssts, err)) ||
              report_damage(&rocksdb, err);
    vec_each (sst, &ssts.live)
        ok = ok && (check_sst(&rocksdb, sst, err) || report_damage(&rocksdb, err));
    source_close(&rocksdb.file.source);
    vec_free(&ssts.live);
    return ok;
}
