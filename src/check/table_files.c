/* The last set's files that are not InnoDB's. They have no checksums, so all that can be seen is
 * whether each has its companions, and the length that its own header gives. */
#include <inttypes.h>
#include <stdio.h>

#include "check/checking.h"
#include "support/path.h"
#include "support/workers.h"

enum {
    HEAD_SIZE = 128,

    FRM_AT_ENGINE = 3,
    FRM_AT_EXTRA_SIZE = 4,
    FRM_AT_SIZE = 10,
    FRM_AT_SERVER = 51,
    FRM_HEADER_SIZE = 64,
    FRM_SERVER_WITH_SIZE = 100000, /* MariaDB 10.0 */

    MYI_AT_OPEN_COUNT = 24,
    MYI_AT_KEY_SIZE = 60,
    MYI_AT_DATA_SIZE = 68,
};

static const struct engine {
    uint8_t number; /* in a .frm */
    const char *suffixes[2];
} engines[] = {
    {9, {".MYI", ".MYD"}}, {42, {".MAI", ".MAD"}}, {17, {".CSM", ".CSV"}},
    {10, {".MRG"}},        {16, {".ARZ"}},
};

/* One file that is being judged. */
struct probe {
    const struct checking *checking;
    const struct set *set;
    const char *path;
    struct source source;
    uint8_t head[HEAD_SIZE]; /* filled up with zeros */
};

size_t table_stem_length(const char *path)
{
    size_t length = strcspn(path, ".");
    for (size_t at = 0; at + 3 < length; at++)
        if (path[at] == '#' && path[at + 2] == '#' && strchr("Ppi", path[at + 1]))
            return at;
    return length;
}

static void need_companion(const struct probe *probe, size_t stem, const char *suffix)
{
    if (set_find_sibling(probe->set, probe->path, stem, suffix))
        return;
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%.*s%s", (int)stem, probe->path, suffix);
    /* A filter can take one partition without its table. */
    if (!is_filtered_out(probe->checking, file, probe->path[stem] == '.'))
        report_add(probe->checking->report, CODE_TABLE_FILE_MISSING,
                   &(struct place){.set = probe->set->name, .file = file, .table = file},
                   "it is missing, though %s is there", path_name(probe->path));
}

static bool need_size(uint64_t actual, uint64_t wanted, struct error *err)
{
    return actual >= wanted ||
           error_set(err, CODE_TABLE_FILE_MISSING,
                     "it is cut: it has %" PRIu64 " bytes, and should have %" PRIu64 " at least",
                     actual, wanted);
}

static bool need_start(const struct probe *probe, const char *magic, struct error *err)
{
    return need_size(probe->source.size, HEAD_SIZE, err) &&
           (memcmp(probe->head, magic, strlen(magic)) == 0 ||
            error_set(err, CODE_TABLE_FILE_MISSING, "it does not begin as such a file does"));
}

static bool read_le(const struct probe *probe, uint64_t offset, size_t size, uint64_t *out,
                    struct error *err)
{
    uint8_t bytes[8] = {0};
    bool ok = need_size(probe->source.size, offset + size, err) &&
              source_read(&probe->source, bytes, size, offset, err);
    *out = get_le64(bytes);
    return ok;
}

/* An older .frm gives only the place and the length of its last part. */
static bool check_frm_size(const struct probe *probe, struct error *err)
{
    if (get_le32(probe->head + FRM_AT_SERVER) >= FRM_SERVER_WITH_SIZE)
        return need_size(probe->source.size, get_le32(probe->head + FRM_AT_SIZE), err);
    uint64_t start, size;
    return read_le(probe, FRM_HEADER_SIZE + get_le16(probe->head + FRM_AT_EXTRA_SIZE), 4, &start,
                   err) &&
           read_le(probe, start, 2, &size, err) && need_size(probe->source.size, start + size, err);
}

/* One that has another of its files is found from there. */
static void check_engine(const struct probe *probe, const struct engine *engine)
{
    size_t stem = strcspn(probe->path, ".");
    if (!engine->suffixes[1] ||
        !(set_find_sibling(probe->set, probe->path, stem, engine->suffixes[0]) ||
          set_find_sibling(probe->set, probe->path, stem, engine->suffixes[1])))
        need_companion(probe, stem, engine->suffixes[0]);
}

static bool check_frm(const struct probe *probe, struct error *err)
{
    if (memcmp(probe->head, "TYPE=", strlen("TYPE=")) == 0) /* a view */
        return true;
    if (!need_start(probe, "\xFE\x01", err) || !check_frm_size(probe, err))
        return false;
    /* MySQL gives Aria's number to whichever plugin comes first. */
    for (const struct engine *engine = engines; engine < engines + COUNT_OF(engines); engine++)
        if (probe->head[FRM_AT_ENGINE] == engine->number &&
            (engine->number != 42 || probe->set->dialect == DIALECT_MARIADB))
            check_engine(probe, engine);
    return true;
}

static bool report_damage(const struct probe *probe, const char *path, const struct error *err)
{
    struct place place = {probe->set->name, path, .table = strchr(path, '/') ? path : NULL};
    if (error_is_damage(err))
        report_failure(probe->checking->report, &place, err);
    return error_is_damage(err);
}

/* The header of a table that was open for writing is out of date. */
static bool check_myisam(const struct probe *probe, struct error *err)
{
    if (!need_start(probe, "\xFE\xFE\x07", err))
        return false;
    const struct store_entry *data =
        set_find_sibling(probe->set, probe->path, strcspn(probe->path, "."), ".MYD");
    if (!data || get_be16(probe->head + MYI_AT_OPEN_COUNT))
        return true;

    struct source source;
    if (!store_open_entry(&probe->set->store, data, &source, err))
        return false;
    uint64_t size = source.size;
    source_close(&source);
    if (!need_size(size, get_be64(probe->head + MYI_AT_DATA_SIZE), err))
        report_damage(probe, data->path, err);
    return need_size(probe->source.size, get_be64(probe->head + MYI_AT_KEY_SIZE), err);
}

static bool check_aria(const struct probe *probe, struct error *err)
{
    return need_start(probe, "\xFE\xFE\x09", err);
}

/* It begins with its length in words. */
static bool check_par(const struct probe *probe, struct error *err)
{
    return need_size(probe->source.size, max_u64(get_le32(probe->head), 1) * 4, err);
}

static bool check_content(struct probe *probe, const struct store_entry *entry, const char *suffix,
                          struct error *err)
{
    static const struct {
        const char *suffix;
        bool (*check)(const struct probe *probe, struct error *err);
    } kinds[] = {
        {".frm", check_frm}, {".par", check_par}, {".MYI", check_myisam}, {".MAI", check_aria}};

    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (same_text(suffix, kinds[i].suffix))
            ok = store_open_entry(&probe->set->store, entry, &probe->source, err) &&
                 source_read(&probe->source, probe->head, min_u64(HEAD_SIZE, probe->source.size), 0,
                             err) &&
                 kinds[i].check(probe, err);
    source_close(&probe->source);
    return ok;
}

static void check_companions(const struct probe *probe, const char *suffix)
{
    for (const struct engine *engine = engines; engine < engines + COUNT_OF(engines); engine++) {
        for (size_t i = 0; i < 2 && engine->suffixes[i]; i++) {
            if (!same_text(suffix, engine->suffixes[i]))
                continue;
            if (engine->suffixes[!i])
                need_companion(probe, strcspn(probe->path, "."), engine->suffixes[!i]);
            if (i == 0 && probe->set->has_sys_tables)
                need_companion(probe, table_stem_length(probe->path), ".frm");
        }
    }
}

static bool check_file(void *context, unsigned worker, size_t index, struct error *err)
{
    (void)worker;
    const struct checking *checking = context;
    const struct set *set = view_last(checking->view);
    const struct store_entry *entry = &set->store.entries[index];
    if (entry->role != ROLE_TABLE_FILE && entry->role != ROLE_ENGINE_FILE &&
        entry->role != ROLE_POSITION)
        return true;

    struct probe probe = {checking, set, .path = entry->path};
    bool ok = store_check_entry(&set->store, entry, err);
    if (ok && entry->role == ROLE_TABLE_FILE && !is_work_table(entry->path)) {
        const char *suffix = strrchr(entry->path, '.');
        check_companions(&probe, suffix);
        ok = check_content(&probe, entry, suffix, err);
    }
    return ok || report_damage(&probe, entry->path, err);
}

bool check_table_files(struct checking *checking, struct error *err)
{
    const struct store *store = &view_last(checking->view)->store;
    return store->kind == STORE_FILE ||
           workers_run(checking->view->context->threads, store->count, check_file, checking, err);
}
