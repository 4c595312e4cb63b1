/* A server recovers Aria tables from the last backup's log, and says nothing if a part is missing.
 */
#include <inttypes.h>

#include "check/other_engines.h"
#include "support/path.h"

/* The server writes its log when a commit asks for that, or when a buffer of this size is full. */
enum { LOG_BUFFER_SIZE = MIB };

static bool has_file(const struct backup *backup, const char *prefix, const char *suffix)
{
    for (size_t i = 0; i < backup->store.count; i++) {
        const struct store_entry *entry = &backup->store.entries[i];
        if (entry->role != ROLE_STRAY && starts_with(entry->path, prefix) &&
            ends_with(entry->path, suffix))
            return true;
    }
    return false;
}

static bool explain_control(const struct backup *backup, struct error *err)
{
    const struct store_entry *entry = store_find(&backup->store, ARIA_CONTROL);
    if (!entry)
        return error_set(err, CODE_ARIA_LOG, "it is missing");
    uint8_t *bytes = NULL;
    size_t size;
    struct aria_control control;
    bool ok = store_read_entry(&backup->store, entry, ARIA_CONTROL_MAX, &bytes, &size, err) &&
              aria_control_parse(bytes, size, &control, err);
    free(bytes);
    return ok &&
           error_set(err, CODE_IO, "%s/" ARIA_CONTROL " could not be read at first", backup->name);
}

/* How much of a log the server is known to have written before the last backup began. */
static uint64_t known_size(const struct view *view, uint32_t number)
{
    const struct aria_control *control = &view_last(view)->aria;
    const struct backup *before = previous_backup(view) ? previous_backup(view)->backup : NULL;
    uint64_t size = ARIA_PAGE_SIZE;
    if (number == control->checkpoint_log)
        size = max_u64(size, control->checkpoint_offset + UINT64_C(1));
    if (before && backup_is_unprepared(before) && before->has_aria &&
        before->aria.last_log == number &&
        memcmp(before->aria.uuid, control->uuid, ARIA_UUID_SIZE) == 0)
        size = max_u64(size, before->aria_log_size - before->aria_log_size % ARIA_PAGE_SIZE);
    return size;
}

static bool check_length(uint64_t size, uint64_t needed, struct error *err)
{
    if (size < needed)
        return error_set(err, CODE_ARIA_LOG,
                         "it is cut: it has %" PRIu64 " bytes, and should have %" PRIu64
                         " at least",
                         size, needed);
    return size % ARIA_PAGE_SIZE == 0 || size % ARIA_PAGE_SIZE == ARIA_STRAY_BYTES ||
           error_set(err, CODE_ARIA_LOG, "it is cut: its %" PRIu64 " bytes are not whole pages",
                     size);
}

static bool open_log(void *context, uint32_t number, struct source *source, struct error *err)
{
    const struct view *view = *(const struct view **)context;
    const struct backup *backup = view_last(view);
    const struct store_entry *entry = store_find(&backup->store, aria_log_name(number).text);
    if (!entry)
        return error_set(err, CODE_ARIA_LOG, "it is missing");
    struct aria_log_head head;
    if (!store_open_entry(&backup->store, entry, source, err) ||
        !check_length(source->size, known_size(view, number), err) ||
        !aria_log_read_head(source, &head, err))
        return false;
    if (!head.created)
        return error_set(err, CODE_ARIA_LOG, "it does not begin as an Aria log does");
    return number < backup->aria.last_log || !head.finished ||
           error_set(err, CODE_ARIA_LOG, "the server went on to %s, which is missing",
                     aria_log_name(number + 1).text);
}

/* A commit leaves the log at the end of a record. Only a full buffer does not. */
static bool check_end(const struct view *view, const struct aria_log *log, struct error *err)
{
    uint64_t first_full_buffer = known_size(view, log->number) + LOG_BUFFER_SIZE - ARIA_PAGE_SIZE;
    return !log->ends_in_record || (uint32_t)log->end_lsn >= first_full_buffer ||
           error_set(err, CODE_ARIA_LOG, "it is cut: it ends in the middle of a record");
}

/* The control file is copied first, so a newer log beyond a gap may be the only sign of that gap.
 */
static bool check_gap(const struct backup *backup, struct aria_log *log, struct error *err)
{
    for (size_t i = 0; i < backup->store.count; i++) {
        const char *path = backup->store.entries[i].path;
        uint64_t number =
            starts_with(path, ARIA_LOG ".") ? strtoull(path + strlen(ARIA_LOG "."), NULL, 10) : 0;
        bool later = false;
        if (number > backup->aria.last_log && number <= UINT32_MAX &&
            !aria_log_is_later(&backup->store, backup->aria.last_log, (uint32_t)number, &later,
                               err))
            return false;
        if (later) {
            log->number = backup->aria.last_log + 1;
            return error_set(err, CODE_ARIA_LOG, "it is missing, though %s is there", path);
        }
    }
    return true;
}

/* No other file lists a table that is gone with its .frm. */
static void check_named_tables(const struct checking *checking, const struct aria_log *log)
{
    const struct backup *backup = view_last(checking->view);
    for (const struct aria_changes *changes = log->tables; changes; changes = changes->next) {
        const char *table = changes->table;
        if (changes->exists && path_is_safe(table) && strchr(table, '/') && !is_work_table(table) &&
            !backup_find_sibling(backup, table, table_stem_length(table), ".frm") &&
            !backup_find_sibling(backup, table, strlen(table), ".MAI") &&
            !is_filtered_out(checking, table, false))
            report_add(checking->report, CODE_TABLE_FILE_MISSING,
                       &(struct place){.backup = backup->name, .file = table, .table = table},
                       "the Aria log has this table, but all its files are missing");
    }
}

static bool report_fault(const struct checking *checking, const char *file, struct error *err)
{
    if (!error_is_damage(err))
        return false;
    err->code = CODE_ARIA_LOG;
    backup_report_failure(view_last(checking->view), file, err, checking->report);
    return true;
}

static bool check_absence(const struct checking *checking, struct aria_log *log, struct error *err)
{
    const struct backup *backup = view_last(checking->view);
    const struct view_backup *before = previous_backup(checking->view);
    bool uses_aria = backup->producer.needs_aria && has_file(backup, "", ".MAI");
    if (has_file(backup, ARIA_LOG, "") || (uses_aria && (backup->producer.always_copies_aria_log ||
                                                         (before && before->backup->has_aria))))
        return explain_control(backup, err) || report_fault(checking, ARIA_CONTROL, err);

    log->left_out = uses_aria;
    if (uses_aria)
        report_add(checking->report, CODE_NOT_CHECKED, &(struct place){.backup = backup->name},
                   "it has no Aria log, which this version of mariadb-backup leaves out if the "
                   "server has aria_log_dir_path; tables that were copied closed need none");
    return true;
}

bool read_aria_log(const struct checking *checking, struct aria_log *log, struct error *err)
{
    const struct backup *backup = view_last(checking->view);
    if (!backup->has_aria)
        return check_absence(checking, log, err);
    if (!backup->aria.last_log)
        return true;

    const struct view *view = checking->view;
    struct aria_log_files files = {open_log, &view};
    if (aria_log_read(log, &backup->aria, &files, err) && check_end(checking->view, log, err) &&
        check_gap(backup, log, err)) {
        check_named_tables(checking, log);
        checking->checked->first_aria_log = log->first_needed;
        return true;
    }
    /* The tables are then judged by themselves. */
    struct file_name name = aria_log_name(log->number);
    aria_log_free(log);
    return report_fault(checking, name.text, err);
}
