/* The last backup's files that are not InnoDB's: whether each has its companions, and what
 * tables/engines/ can prove about its content. */
#include <stdio.h>

#include "check/other_engines.h"
#include "findings/sql_name.h"
#include "support/path.h"
#include "support/workers.h"
#include "tables/engines/archive.h"
#include "tables/engines/aria_table.h"
#include "tables/engines/csv.h"
#include "tables/engines/frm.h"
#include "tables/engines/text_definition.h"

struct pass {
    const struct checking *checking;
    struct aria_log aria_log;
};

/* One file that is being judged. */
struct probe {
    const struct checking *checking;
    const struct aria_log *aria_log;
    const struct backup *backup;
    const char *path;
    size_t stem; /* how much of the path comes before its suffix */
    struct table_file file;
    struct table_file header; /* for a data file: the file that describes it */
};

/* Findings */

static bool is_table(const char *path, const char *table)
{
    return starts_with(path, table) && path[strlen(table)] == '.';
}

/* No server starts without these. So a finding about one names no table to leave out. */
static bool is_needed_to_start(const char *path)
{
    static const char *const tables[] = {
        "mysql/user",         "mysql/global_priv", "mysql/db",
        "mysql/tables_priv",  "mysql/procs_priv",  "mysql/roles_mapping",
        "mysql/columns_priv", "mysql/plugin",      "mysql/proxies_priv",
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (is_table(path, tables[i]))
            return true;
    return false;
}

static struct place place_of(const struct backup *backup, const char *path)
{
    bool of_table = file_role(path) == ROLE_TABLE_FILE && !is_needed_to_start(path);
    return (struct place){backup->name, path, .table = of_table ? path : NULL};
}

static void report_missing(const struct checking *checking, const char *file, const char *because)
{
    struct place place = place_of(view_last(checking->view), file);
    report_add(checking->report, CODE_TABLE_FILE_MISSING, &place, "it is missing, though %s",
               because);
}

/* Companions */

static void need_file(const struct probe *probe, const char *file, bool taken)
{
    char because[PATH_MAX];
    if (store_find(&probe->backup->store, file) || is_filtered_out(probe->checking, file, taken))
        return;
    snprintf(because, sizeof because, "%s is there", path_name(probe->path));
    report_missing(probe->checking, file, because);
}

static void need_companion(const struct probe *probe, size_t stem, const char *suffix)
{
    /* A filter can take one partition without its table. */
    need_file(probe, file_name_of(probe->path, stem, suffix).text, stem == probe->stem);
}

static const struct store_entry *find_companion(const struct probe *probe, const char *suffix)
{
    return backup_find_sibling(probe->backup, probe->path, probe->stem, suffix);
}

/* Opens the file that describes the probe's data. False if there is none. */
static bool open_header(struct probe *probe, const char *suffix, struct error *err)
{
    const struct store_entry *entry = find_companion(probe, suffix);
    return entry ? store_open_entry(&probe->backup->store, entry, &probe->header.source, err)
                 : error_set(err, CODE_TABLE_FILE_MISSING, "it is missing");
}

static const struct engine {
    const char *suffixes[2];
    enum frm_engine number;
    bool writes_frm; /* it keeps a copy, and writes the file when it first opens the table */
} engines[] = {
    {{".MYI", ".MYD"}, FRM_MYISAM, false}, {{".MAI", ".MAD"}, FRM_ARIA, false},
    {{".CSM", ".CSV"}, FRM_CSV, false},    {{".MRG"}, FRM_MERGE, false},
    {{".ARZ"}, FRM_ARCHIVE, true},
};

static void check_companions(const struct probe *probe)
{
    const struct backup *backup = probe->backup;
    size_t table = table_stem_length(probe->path);
    for (const struct engine *engine = engines; engine < engines + COUNT_OF(engines); engine++) {
        for (size_t i = 0; i < 2 && engine->suffixes[i]; i++) {
            if (!same_text(probe->path + probe->stem, engine->suffixes[i]))
                continue;
            if (engine->suffixes[!i])
                need_companion(probe, probe->stem, engine->suffixes[!i]);
            if (i == 0 && backup->producer.has_sys_tables &&
                !(engine->writes_frm && table == probe->stem))
                need_companion(probe, table, ".frm");
        }
    }
}

/* Definitions */

/* One that has another of its files is found from there. */
static void check_engine(const struct probe *probe, const struct engine *engine)
{
    if (!engine->suffixes[1] ||
        !(find_companion(probe, engine->suffixes[0]) || find_companion(probe, engine->suffixes[1])))
        need_companion(probe, probe->stem, engine->suffixes[0]);
}

/* An empty .frm beside an empty .ibd was InnoDB's, so its dictionary tells whether a table is hit.
 */
static bool is_of_no_table(struct probe *probe)
{
    const struct checking *checking = probe->checking;
    struct error ignored;
    return !probe->file.source.size && checking->has_dictionary &&
           !dictionary_find_table(&checking->dictionary, probe->path, probe->stem) &&
           open_header(probe, ".ibd", &ignored) && !probe->header.source.size;
}

static bool check_frm(struct probe *probe, struct error *err)
{
    uint8_t number;
    if (is_of_no_table(probe))
        return true;
    if (!frm_check(&probe->file, &number, err))
        return false;
    for (const struct engine *engine = engines; engine < engines + COUNT_OF(engines); engine++)
        if (number == engine->number && (number != FRM_ARIA || probe->backup->producer.has_aria))
            check_engine(probe, engine);
    /* Since MariaDB 10.4 it is a view. */
    if (number == 0 && is_table(probe->path, "mysql/user"))
        need_file(probe, "mysql/global_priv.frm", false);
    return true;
}

static bool check_par(struct probe *probe, struct error *err)
{
    return par_check(&probe->file, err);
}

static bool check_triggers(struct probe *probe, struct error *err)
{
    return triggers_check(&probe->file, err);
}

/* Whether the probe's folder has the triggers of a table whose files have an encoded name. */
static bool has_triggers_of(const struct probe *probe, const char *table)
{
    const struct store *store = &probe->backup->store;
    const struct store_entry *entry = store_find(store, probe->path);
    while (entry > store->entries && path_same_folder(entry[-1].path, probe->path))
        entry--;
    for (; entry < store->entries + store->count && path_same_folder(entry->path, probe->path);
         entry++)
        if (ends_with(entry->path, ".TRG") && strchr(entry->path, '@') &&
            same_text(sql_name(path_name(entry->path)).text, table))
            return true;
    return false;
}

static bool check_trigger_name(struct probe *probe, struct error *err)
{
    char table[TRIGGER_TABLE_SIZE];
    if (!trigger_name_check(&probe->file, table, err))
        return false;
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%.*s%s.TRG", (int)(path_name(probe->path) - probe->path),
             probe->path, table);
    if (!strpbrk(table, "\\./") && !store_find(&probe->backup->store, file) &&
        !has_triggers_of(probe, table))
        need_file(probe, file, false);
    return true;
}

/* Rows and indexes */

/* What is wrong with that file is reported when its own turn comes. */
static bool pass_without_header(const struct error *err)
{
    return error_is_damage(err) || err->bad_sector;
}

static bool check_myisam_index(struct probe *probe, struct error *err)
{
    struct myisam_header header;
    return myisam_read_header(&probe->file, &header, err) &&
           (!header.current || table_file_need_size(&probe->file, header.index_size, err));
}

static bool check_myisam_data(struct probe *probe, struct error *err)
{
    struct myisam_header header;
    if (!open_header(probe, ".MYI", err) || !myisam_read_header(&probe->header, &header, err))
        return pass_without_header(err);
    return !header.current || myisam_check_rows(&probe->file, &header.rows, err);
}

static const struct aria_changes *find_aria_changes(const struct probe *probe)
{
    return aria_log_changes(probe->aria_log, table_file(probe->path, "").text);
}

/* An ALTER that ends a table's transactions is logged only as the DROP of its old files. */
static bool check_aria_definition(struct probe *probe, const struct aria_header *header,
                                  struct error *err)
{
    if (!header->transactional || probe->aria_log->dropped_lsn <= header->state_lsn)
        return true;
    if (!open_header(probe, ".frm", err))
        return pass_without_header(err);
    return !frm_is_aria_without_log(&probe->header) ||
           error_set(err, CODE_ARIA_RECOVERY,
                     "the table was altered after it was copied, and its .frm no longer fits");
}

static bool check_aria_index(struct probe *probe, struct error *err)
{
    struct aria_header header;
    return aria_read_header(&probe->file, &header, err) &&
           aria_check_index(&probe->file, &header, probe->aria_log, find_aria_changes(probe),
                            err) &&
           check_aria_definition(probe, &header, err);
}

static bool check_aria_data(struct probe *probe, struct error *err)
{
    struct aria_header header;
    if (!open_header(probe, ".MAI", err) || !aria_read_header(&probe->header, &header, err))
        return pass_without_header(err);
    return aria_check_data(&probe->file, &header, probe->aria_log, find_aria_changes(probe), err);
}

static bool check_csv_count(struct probe *probe, struct error *err)
{
    uint64_t rows;
    return csv_read_count(&probe->file, &rows, err);
}

static bool check_csv_data(struct probe *probe, struct error *err)
{
    uint64_t rows;
    if (!open_header(probe, ".CSM", err) || !csv_read_count(&probe->header, &rows, err))
        return pass_without_header(err);
    return csv_check_rows(&probe->file, rows, err);
}

static bool check_archive(struct probe *probe, struct error *err)
{
    return archive_check(&probe->file, err);
}

/* The whole */

static bool check_content(struct probe *probe, const struct store_entry *entry, struct error *err)
{
    static const struct {
        const char *suffix;
        bool (*check)(struct probe *probe, struct error *err);
    } kinds[] = {
        {".frm", check_frm},          {".par", check_par},          {".TRG", check_triggers},
        {".TRN", check_trigger_name}, {".MYI", check_myisam_index}, {".MYD", check_myisam_data},
        {".MAI", check_aria_index},   {".MAD", check_aria_data},    {".CSM", check_csv_count},
        {".CSV", check_csv_data},     {".ARZ", check_archive},
    };
    const char *suffix = probe->path + probe->stem;

    /* No lock stops the server's writes to its log tables, so their files need not agree. */
    if ((is_table(probe->path, "mysql/general_log") || is_table(probe->path, "mysql/slow_log")) &&
        !same_text(suffix, ".frm"))
        return true;

    bool ok = true;
    table_file_init(&probe->file, probe->checking->full || probe->checking->view->settled_backups);
    table_file_init(&probe->header, false);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (same_text(suffix, kinds[i].suffix))
            ok = store_open_entry(&probe->backup->store, entry, &probe->file.source, err) &&
                 kinds[i].check(probe, err);
    source_close(&probe->file.source);
    source_close(&probe->header.source);
    return ok;
}

static bool check_file(void *context, unsigned worker, size_t index, struct error *err)
{
    (void)worker;
    const struct pass *pass = context;
    const struct backup *backup = view_last(pass->checking->view);
    const struct store_entry *entry = &backup->store.entries[index];
    if (entry->role != ROLE_TABLE_FILE && entry->role != ROLE_ENGINE_FILE &&
        entry->role != ROLE_POSITION)
        return true;

    bool ok = store_check_entry(&backup->store, entry, err);
    if (ok && entry->role == ROLE_TABLE_FILE && !is_work_table(entry->path)) {
        struct probe probe; /* with no initialiser, which would clear both windows for each file */
        probe.checking = pass->checking;
        probe.aria_log = &pass->aria_log;
        probe.backup = backup;
        probe.path = entry->path;
        probe.stem = table_name_length(entry->path);
        check_companions(&probe);
        ok = check_content(&probe, entry, err);
    }
    if (ok || !error_is_local_damage(err))
        return ok;
    struct place place = place_of(backup, entry->path);
    report_failure(pass->checking->report, &place, err);
    return true;
}

static void check_accounts(const struct checking *checking)
{
    static const char *const files[] = {"mysql/user.frm", "mysql/db.frm", "mysql/tables_priv.frm",
                                        "mysql/columns_priv.frm"};
    const struct backup *backup = view_last(checking->view);
    for (size_t i = 0; i < COUNT_OF(files) && backup->producer.has_sys_tables; i++) {
        /* Where a .MAI or .MYI is left, that has told of the loss. */
        if (!store_find(&backup->store, files[i]) && !is_filtered_out(checking, files[i], false) &&
            !backup_find_twin(backup, files[i], ".MAI") &&
            !backup_find_twin(backup, files[i], ".MYI"))
            report_missing(checking, files[i], "a server needs it for its accounts");
    }
}

/* A server takes its GTIDs, and the fate of transactions that were committing, from its binlog. */
static void check_binlog(const struct checking *checking)
{
    const struct backup *backup = view_last(checking->view);
    const char *binlog = path_name(backup->info.binlog_file);
    if (!backup->producer.copies_binlog || !*binlog || !backup_has_checkpoints(backup) ||
        backup->server_ran || store_find(&backup->store, binlog))
        return;
    struct place place = {.backup = backup->name, .file = binlog};
    if (backup_find_twin(backup, binlog, ".index"))
        report_add(checking->report, CODE_FILE_MISSING, &place,
                   "the binlog index names it; to restore without a binlog, remove the index too");
    else
        report_add(checking->report, CODE_NOT_CHECKED, &place,
                   "it is missing, so compare the restored server's GTIDs with the backup's");
}

bool check_table_files(struct checking *checking, struct error *err)
{
    const struct store *store = &view_last(checking->view)->store;
    if (store->kind == STORE_FILE)
        return true;
    check_accounts(checking);
    check_binlog(checking);
    struct pass pass = {.checking = checking};
    bool ok = read_aria_log(checking, &pass.aria_log, err) &&
              workers_run(checking->view->context->threads, store->count, check_file, &pass, err) &&
              check_rocksdb(checking, err);
    aria_log_free(&pass.aria_log);
    return ok;
}
