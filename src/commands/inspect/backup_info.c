/* What one set tells by itself: its metadata, its log and its list of tablespaces. */
#include "commands/inspect/inspection.h"
#include "commands/inspect/values.h"
#include "support/path.h"

/* For a log inside a set. One that is inspected alone shows them all. */
enum { FILE_OPS_SHOWN = 1000 };
/* A log in blocks is filled up to the end of one. */
enum { LOG_PADDING = 512 };

static const struct store_entry *log_entry(const struct witness *witness)
{
    return witness->is_log ? witness->set->store.entries : witness->set->log_entry;
}

static bool open_log(const struct witness *witness, struct source *source,
                     struct log_header *header, struct error *err)
{
    return store_open_entry(&witness->set->store, log_entry(witness), source, err) &&
           log_read_header(source, header, err);
}

bool witness_scan_log(const struct inquiry *inquiry, const struct witness *witness,
                      struct redo_index **index, struct log_summary *out, struct error *err)
{
    struct source source = {0};
    struct log_header header;
    struct log_input input = {&source, &header, .last_lsn = witness->set->checkpoints.last_lsn};
    *out = (struct log_summary){0};
    *index = redo_index_new(inquiry->context);
    bool ok = (*index || error_no_memory(err)) && open_log(witness, &source, &header, err);
    if (ok) {
        progress_begin(inquiry->context, "reading a log", source.size);
        ok = redo_index_add(*index, &input, inquiry->all.keys, out, err);
    }
    source_close(&source);
    return ok;
}

/* One index at a time is all that the memory budget allows, so its file records are copied out. */
static bool keep_file_ops(struct arena *arena, struct log_summary *log)
{
    struct file_op *ops = arena_alloc(arena, (log->file_op_count + 1) * sizeof *ops);
    bool ok = ops;
    for (size_t i = 0; ok && i < log->file_op_count; i++) {
        ops[i] = log->file_ops[i];
        ok = (!ops[i].path || (ops[i].path = arena_strdup(arena, ops[i].path))) &&
             (!ops[i].new_path || (ops[i].new_path = arena_strdup(arena, ops[i].new_path)));
    }
    log->file_ops = ops;
    log->file_op_count = ok ? log->file_op_count : 0;
    return ok;
}

static void read_log(struct inquiry *inquiry, struct witness *witness)
{
    const struct set *set = witness->set;
    struct source source = {0};
    struct log_header header = set->log;
    struct error err;
    if (set->store.kind == STORE_FILE && set->store.count) {
        witness->is_log = true;
        bool ok = open_log(witness, &source, &header, &err);
        source_close(&source);
        /* A tablespace can begin with the code of an old log, but not with a creator's name. */
        witness->is_log = set->log_entry || header.from_backup || (ok && header.family < LOG_SPENT);
        if (witness->is_log && !ok)
            set_report_failure(set, NULL, &err, &inquiry->aside);
        if (!witness->is_log || !ok)
            return;
    }
    if (header.family >= LOG_SPENT || !header.from_backup ||
        (set_is_backup(set) && !set_is_raw(set)))
        return;

    const char *file = witness->is_log ? NULL : set->log_entry->path;
    if (header.encrypted && !keyring_newest_version(inquiry->all.keys, 1)) {
        report_add(&inquiry->aside, CODE_NOT_CHECKED, &(struct place){set->name, .file = file},
                   "the log was not read: it is encrypted with key id 1");
        return;
    }
    struct redo_index *index;
    witness->has_log = true;
    witness->family = header.family;
    bool ok = witness_scan_log(inquiry, witness, &index, &witness->log, &err);
    /* With no checkpoints file to say where it should end, there is only its length. */
    if (ok && !set->checkpoints.last_lsn &&
        witness->log.scanned_lsn + LOG_PADDING < header.size_lsn)
        ok = error_set(&err, CODE_REDO_DAMAGED,
                       "it can be read up to LSN %" PRIu64 ", but is long enough for %" PRIu64,
                       witness->log.scanned_lsn, header.size_lsn);
    if (!(keep_file_ops(&inquiry->arena, &witness->log) || error_no_memory(&err)) || !ok)
        set_report_failure(set, file, &err, &inquiry->aside);
    if (index)
        redo_index_free(index);
}

void witness_read(struct inquiry *inquiry, struct witness *witness)
{
    const struct set *set = witness->set;
    struct catalog *catalog = &witness->catalog;
    struct error err;
    read_log(inquiry, witness);
    witness->has_catalog = catalog_read(catalog, set, &witness->log, &err) ||
                           set_report_failure(set, NULL, &err, &inquiry->aside);

    struct copy *first = catalog->copies.count ? catalog->copies.items : NULL;
    bool has_system = first && first->space == SPACE_SYSTEM;
    if (witness->is_log)
        catalog->copies.count = 0;
    else if (set->store.kind == STORE_FILE && has_system && ends_with(first->name, ".ibd"))
        first->space = SPACE_NONE; /* its page 0 is blank */
    else if (set->store.kind != STORE_FILE && !(set_is_backup(set) ? first != NULL : has_system))
        witness->has_catalog = false; /* it is unreadable, and no proof that all was dropped */
}

static void describe_file_ops(const struct witness *witness, json_t *out)
{
    static const char *const names[] = {
        [FILE_OP_CREATE] = "create",         [FILE_OP_NAME] = "name",
        [FILE_OP_RENAME] = "rename",         [FILE_OP_DELETE] = "delete",
        [FILE_OP_CHECKPOINT] = "checkpoint", [FILE_OP_SHRINK] = "shrink",
        [FILE_OP_TRUNCATE] = "truncate",     [FILE_OP_INDEX_LOAD] = "index-load",
    };
    size_t count = 0;
    put(out, "file_operations", json_array());
    for (size_t i = 0; i < witness->log.file_op_count; i++) {
        const struct file_op *op = &witness->log.file_ops[i];
        if (!witness->is_log && (op->kind == FILE_OP_NAME || ++count > FILE_OPS_SHOWN))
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

static json_t *describe_log(const struct witness *witness)
{
    struct source source = {0};
    struct log_header header;
    struct error ignored;
    bool ok = log_entry(witness) && open_log(witness, &source, &header, &ignored);
    source_close(&source);
    if (!ok)
        return NULL;

    json_t *out = json_object();
    put_text(out, "format", header.description);
    put_text(out, "creator", header.creator);
    put_if(out, "encrypted", header.encrypted);
    if (header.family < LOG_SPENT)
        put_number(out, "checkpoint_lsn", header.checkpoint_lsn);
    if (witness->has_log) {
        put_number(out, "end_lsn", witness->log.end_lsn);
        put_number(out, "mini_transactions", witness->log.mtr_count);
        describe_file_ops(witness, out);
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

static const char *state_name(const struct witness *witness)
{
    static const char *const names[] = {
        [BACKUP_FULL] = "full",
        [BACKUP_INCREMENTAL] = "incremental",
        [BACKUP_PREPARED] = "prepared",
        [BACKUP_FINAL] = "rolled-back",
        [BACKUP_UNFINISHED] = "unfinished",
        [BACKUP_NONE] = "data-directory",
    };
    const struct set *set = witness->set;
    if (set->store.kind == STORE_FILE)
        return witness->is_log ? "log-file" : "file";
    if (!set_is_backup(set) && !set->sound)
        return "unknown";
    return set_is_backup(set) && set->used ? "used" : names[set->checkpoints.type];
}

json_t *witness_describe(struct inquiry *inquiry, const struct witness *witness)
{
    const struct set *set = witness->set;
    json_t *out = json_object();
    put_text(out, "path", set->name);
    put_text(out, "state", state_name(witness));
    put_text(out, "form", set->store.form);
    put_if(out, "packed", set->store.has_packed);
    put(out, "in_chain", json_boolean(witness->in_chain));
    if (witness->parent != NO_SET) {
        put_text(out, "parent", inquiry->witnesses.items[witness->parent].set->name);
        put_text(out, "link", witness->link);
    }
    if (set->store.kind != STORE_FILE && (set_is_backup(set) || set->sound || set->info_entry)) {
        char producer[64];
        set_describe_producer(set, producer, sizeof producer);
        put_text(out, "producer", producer);
    }
    put_text(out, "server_version", set->info.server_version);
    put_text(out, "uuid", set->info.uuid);
    put_text(out, "start_time", set->info.start_time);
    put_text(out, "end_time", set->info.end_time);
    put_if(out, "partial", set->info.partial);
    if (set_is_backup(set)) {
        put_number(out, "from_lsn", set->checkpoints.from_lsn);
        put_number(out, "to_lsn", set->checkpoints.to_lsn);
        put_number(out, "last_lsn", set_end_lsn(set));
    }
    put_text(out, "binlog_file", set->info.binlog_file);
    if (*set->info.binlog_file)
        put_number(out, "binlog_position", set->info.binlog_position);
    put_text(out, "gtid", set->info.gtid);
    put_if(out, "key_management", strstr(set->config.plugins, "key_management"));

    uint64_t bytes = 0;
    for (size_t i = 0; i < set->store.count; i++)
        bytes += entry_size(&set->store, &set->store.entries[i]);
    put_number(out, "files", set->store.count);
    put_number(out, "bytes", bytes);
    put(out, "log", describe_log(witness));
    put(out, "interrupted", witness_describe_interruption(inquiry, witness));
    return out;
}
