/* What one backup tells by itself: its metadata, its log and its list of tablespaces. */
#include "commands/inspect/inspection.h"
#include "commands/inspect/values.h"
#include "support/path.h"

/* For a log inside a backup. One that is inspected alone shows them all. */
enum { FILE_OPS_SHOWN = 1000 };
/* A log in blocks is filled up to the end of one. */
enum { LOG_PADDING = 512 };

static const struct store_entry *log_entry(const struct backup_facts *facts)
{
    return facts->is_log ? facts->backup->store.entries : facts->backup->log_entry;
}

static bool open_log(const struct backup_facts *facts, struct source *source,
                     struct log_header *header, struct error *err)
{
    return store_open_entry(&facts->backup->store, log_entry(facts), source, err) &&
           log_read_header(source, header, err);
}

bool backup_facts_scan_log(struct inspection *inspection, struct backup_facts *facts,
                           struct redo_index *index, struct error *err)
{
    struct source source = {0};
    struct log_header header;
    struct log_input input = {&source, &header, .last_lsn = facts->backup->checkpoints.last_lsn};
    struct log_summary same_again;
    bool ok = open_log(facts, &source, &header, err);
    if (ok) {
        struct key_source *keys = &inspection->discovery.chain.keys;
        progress_begin(inspection->context, "reading a log", source.size);
        ok = index
                 ? redo_index_add(index, &input, keys, &same_again, err)
                 : redo_scan(inspection->context, &input, keys, &facts->file_ops, &facts->log, err);
    }
    source_close(&source);
    return ok;
}

/* The view has scanned the logs that it needs, up to the first fault, which it has reported. */
static bool take_log_from_view(const struct view *view, struct backup_facts *facts)
{
    for (size_t i = 0; i < view->backup_count; i++)
        if (view->backups[i].backup->name == facts->backup->name && view->backups[i].log.end_lsn) {
            facts->log = view->backups[i].log;
            return true;
        }
    return false;
}

static void read_log(struct inspection *inspection, struct backup_facts *facts)
{
    const struct backup *backup = facts->backup;
    struct source source = {0};
    struct log_header header = backup->log;
    struct error err;
    if (backup->store.kind == STORE_FILE && backup->store.count) {
        facts->is_log = true;
        bool ok = open_log(facts, &source, &header, &err);
        source_close(&source);
        /* A tablespace can begin with the code of an old log, but not with a creator's name. */
        facts->is_log =
            backup->log_entry || header.from_backup || (ok && header.state == LOG_READABLE);
        if (facts->is_log && !ok)
            backup_report_failure(backup, NULL, &err, &inspection->aside);
        if (!facts->is_log || !ok)
            return;
    }
    if (header.state != LOG_READABLE || !header.from_backup ||
        (backup_has_checkpoints(backup) && !backup_is_unprepared(backup)))
        return;

    const char *file = facts->is_log ? NULL : backup->log_entry->path;
    if (log_is_locked(&header, &inspection->discovery.chain.keys)) {
        report_add(&inspection->aside, CODE_NOT_CHECKED,
                   &(struct place){backup->name, .file = file},
                   "the log was not read: it is encrypted with key id 1");
        return;
    }
    facts->has_log = true;
    facts->records = header.format.records();
    facts->log_in_view = take_log_from_view(&inspection->view, facts);
    bool ok = facts->log_in_view || backup_facts_scan_log(inspection, facts, NULL, &err);
    /* With no checkpoints file to say where it should end, there is only its length. */
    if (ok && !backup->checkpoints.last_lsn &&
        facts->log.scanned_lsn + LOG_PADDING < header.size_lsn)
        ok = error_set(&err, CODE_REDO_DAMAGED,
                       "it can be read up to LSN %" PRIu64 ", but is long enough for %" PRIu64,
                       facts->log.scanned_lsn, header.size_lsn);
    if (!ok)
        backup_report_failure(backup, file, &err, &inspection->aside);
}

void backup_facts_read(struct inspection *inspection, struct backup_facts *facts)
{
    const struct backup *backup = facts->backup;
    struct catalog *catalog = &facts->catalog;
    struct error err;
    read_log(inspection, facts);
    facts->has_catalog = catalog_read(catalog, backup, &facts->log, &err) ||
                         backup_report_failure(backup, NULL, &err, &inspection->aside);

    struct space_copy *first = catalog->copies.count ? catalog->copies.items : NULL;
    bool has_system = first && first->space == SPACE_SYSTEM;
    if (facts->is_log)
        catalog->copies.count = 0;
    else if (backup->store.kind == STORE_FILE && has_system && is_ibd(first->name))
        first->space = SPACE_NONE; /* its page 0 is blank */
    else if (backup->store.kind != STORE_FILE &&
             !(backup_has_checkpoints(backup) ? first != NULL : has_system))
        facts->has_catalog = false; /* it is unreadable, and no proof that all was dropped */
}

static void describe_file_ops(const struct backup_facts *facts, json_t *out)
{
    static const char *const names[] = {
        [FILE_OP_CREATE] = "create",         [FILE_OP_NAME] = "name",
        [FILE_OP_RENAME] = "rename",         [FILE_OP_DELETE] = "delete",
        [FILE_OP_CHECKPOINT] = "checkpoint", [FILE_OP_SHRINK] = "shrink",
        [FILE_OP_TRUNCATE] = "truncate",     [FILE_OP_INDEX_LOAD] = "index-load",
    };
    size_t count = 0;
    put(out, "file_operations", json_array());
    for (size_t i = 0; i < facts->log.file_op_count; i++) {
        const struct file_op *op = &facts->log.file_ops[i];
        if (!facts->is_log && (op->kind == FILE_OP_NAME || ++count > FILE_OPS_SHOWN))
            continue;
        json_t *item = append_object(out, "file_operations");
        put_number(item, "lsn", op->lsn);
        put_text(item, "operation", names[op->kind]);
        put_number(item, "space", op->space);
        put_text(item, "file", op->path);
        put_text(item, "new_file", op->new_path);
    }
    if (count > FILE_OPS_SHOWN)
        put_number(out, "file_operations_left_out", count - FILE_OPS_SHOWN);
}

static json_t *describe_log(const struct backup_facts *facts)
{
    struct source source = {0};
    struct log_header header;
    struct error ignored;
    bool ok = log_entry(facts) && open_log(facts, &source, &header, &ignored);
    source_close(&source);
    if (!ok)
        return NULL;

    json_t *out = json_object();
    put_text(out, "format", header.description);
    put_text(out, "creator", header.creator);
    put_if(out, "encrypted", header.encrypted);
    if (header.state == LOG_READABLE)
        put_number(out, "checkpoint_lsn", header.checkpoint_lsn);
    if (facts->has_log) {
        put_number(out, "end_lsn", facts->log.end_lsn);
        put_number(out, "mini_transactions", facts->log.mtr_count);
        describe_file_ops(facts, out);
    }
    return out;
}

static uint64_t entry_size(const struct store *store, const struct store_entry *entry)
{
    struct error ignored;
    if (store_entry_is_plain(store, entry)) {
        struct path path;
        struct stat status;
        bool found;
        bool ok = path_join(&path, store->path, entry->path, &ignored) &&
                  fs_stat(store->context->fs, path.text, &status, &found, &ignored) && found;
        return ok ? (uint64_t)status.st_size : 0;
    }
    struct source source = {0};
    uint64_t size = store_open_entry(store, entry, &source, &ignored) ? source.size : 0;
    source_close(&source);
    return size;
}

static const char *state_name(const struct backup_facts *facts)
{
    static const char *const names[] = {
        [BACKUP_FULL] = "full",
        [BACKUP_INCREMENTAL] = "incremental",
        [BACKUP_PREPARED] = "prepared",
        [BACKUP_FINAL] = "rolled-back",
        [BACKUP_UNFINISHED] = "unfinished",
        [BACKUP_NONE] = "data-directory",
    };
    const struct backup *backup = facts->backup;
    if (backup->store.kind == STORE_FILE)
        return facts->is_log ? "log-file" : "file";
    if (!backup_has_checkpoints(backup) && !backup->sound)
        return "unknown";
    return backup_has_checkpoints(backup) && backup->server_ran ? "used"
                                                                : names[backup->checkpoints.type];
}

json_t *backup_facts_describe(struct inspection *inspection, const struct backup_facts *facts)
{
    const struct backup *backup = facts->backup;
    json_t *out = json_object();
    put_text(out, "path", backup->name);
    put_text(out, "state", state_name(facts));
    put_text(out, "form", backup->store.form);
    put_if(out, "packed", backup->store.has_packed);
    put(out, "in_chain", json_boolean(facts->found->in_chain));
    if (facts->found->parent) {
        static const char *const links[] = {
            [LINK_GAP] = "gap", [LINK_OVERLAP] = "overlap", [LINK_EXACT] = "exact"};
        put_text(out, "parent", facts->found->parent->member.backup.name);
        put_text(out, "link", links[facts->found->link]);
    }
    if (backup->store.kind != STORE_FILE &&
        (backup_has_checkpoints(backup) || backup->sound || backup->info_entry)) {
        char producer[64];
        backup_describe_producer(backup, producer, sizeof producer);
        put_text(out, "producer", producer);
    }
    put_text(out, "server_version", backup->info.server_version);
    put_text(out, "uuid", backup->info.uuid);
    put_text(out, "start_time", backup->info.start_time);
    put_text(out, "end_time", backup->info.end_time);
    put_if(out, "sealed", store_find(&backup->store, MANIFEST_FILE));
    put_if(out, "partial", backup->info.partial);
    if (backup_has_checkpoints(backup)) {
        put_number(out, "from_lsn", backup->checkpoints.from_lsn);
        put_number(out, "to_lsn", backup->checkpoints.to_lsn);
        put_number(out, "last_lsn", backup_end_lsn(backup));
    }
    put_text(out, "binlog_file", backup->info.binlog_file);
    if (*backup->info.binlog_file)
        put_number(out, "binlog_position", backup->info.binlog_position);
    put_text(out, "gtid", backup->info.gtid);
    put_if(out, "key_management", strstr(backup->config.plugins, "key_management"));

    uint64_t bytes = 0;
    for (size_t i = 0; i < backup->store.count; i++)
        bytes += entry_size(&backup->store, &backup->store.entries[i]);
    put_number(out, "files", backup->store.count);
    put_number(out, "bytes", bytes);
    put(out, "log", describe_log(facts));
    put(out, "interrupted", backup_facts_describe_interruption(inspection, facts));
    return out;
}
