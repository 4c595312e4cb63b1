/* A checkpoints file that is missing or cut, from the info file and the log. */
#include <inttypes.h>

#include "commands/repair/edit.h"
#include "redo/scan/file_ops.h"

enum { LOG_BLOCK_SIZE = 512 };

struct rebuilding {
    struct repair_pass *pass;
    const struct backup *backup;
    struct place place;
    char *old_text; /* NULL if the file is missing */
    struct checkpoints checkpoints;
    const char *obstacle;
};

static bool obstruct(struct rebuilding *rebuilding, const char *why)
{
    rebuilding->obstacle = why;
    return true;
}

static bool scan_log(struct rebuilding *rebuilding, struct log_summary *out, struct error *err)
{
    const struct backup *backup = rebuilding->backup;
    struct source source = {0};
    struct log_input input = {.source = &source, .header = &backup->log};
    struct repair_pass *pass = rebuilding->pass;
    struct file_op_list file_ops = {0};
    bool ok = store_open_entry(&backup->store, backup->log_entry, &source, err) &&
              redo_scan(&pass->repair->context, &input, &pass->view.keys, &file_ops, out, err);
    source_close(&source);
    file_op_list_free(&file_ops);
    return ok || error_wrap(err, "%s/%s", backup->name, backup->log_entry->path);
}

/* Only last_lsn told where the log should end. A backup program stops after a whole record, or in
 * a block that is not full; a cut falls anywhere. */
static bool find_raw_end(struct rebuilding *rebuilding, struct error *err)
{
    const struct backup *backup = rebuilding->backup;
    struct checkpoints *out = &rebuilding->checkpoints;
    struct log_summary log;
    if (backup->log.checkpoint_lsn < out->from_lsn)
        return obstruct(rebuilding, "the log does not begin within the info file's LSNs");
    if (backup->log.format.runs_past_last_lsn)
        return obstruct(rebuilding, "XtraBackup 8 copies log beyond the backup's end, which only "
                                    "this file tells; --extra-lsndir may have kept a copy of it");
    if (!scan_log(rebuilding, &log, err))
        return false;
    bool ends_cleanly = backup->log.format.in_blocks ? log.scanned_lsn % LOG_BLOCK_SIZE != 0
                                                     : log.end_lsn == backup->log.size_lsn;
    if (!ends_cleanly || log.scanned_lsn < out->to_lsn)
        return obstruct(rebuilding,
                        "the log is cut or damaged too, so its end is not the backup's");
    out->type = backup->info.incremental ? BACKUP_INCREMENTAL : BACKUP_FULL;
    out->last_lsn = log.scanned_lsn;
    return true;
}

static bool find_prepared_end(struct rebuilding *rebuilding, struct error *err)
{
    const struct backup *backup = rebuilding->backup;
    struct checkpoints *out = &rebuilding->checkpoints;
    if (backup != &rebuilding->pass->chain.members[0].backup || !backup->log_entry ||
        !log_is_emptied(&backup->log))
        return obstruct(rebuilding, "the backup's log is missing too, or is not its own");
    if (backup->producer.prepare_rolls_back)
        return obstruct(rebuilding, "nothing tells whether XtraBackup's prepare has rolled back");
    if (!backup_read_start_lsn(backup, &out->last_lsn, err))
        return false;
    if (out->last_lsn < out->to_lsn)
        return obstruct(rebuilding, "the log is used up, and no prepare has stamped its end");

    /* A prepare that dies as it rewrites the file has not yet copied the other files. */
    bool awaited = false;
    for (size_t i = 1; i < rebuilding->pass->chain.count; i++)
        awaited |= vendor_has_reached(&rebuilding->pass->chain.members[i].backup, out->last_lsn);
    if (rebuilding->old_text && !*rebuilding->old_text && !awaited)
        return obstruct(rebuilding, "a prepare may have died as it wrote the file; name the "
                                    "incremental that it was applying");
    out->type = BACKUP_PREPARED;
    out->from_lsn = 0;
    return true;
}

/* The digits that are left of a cut file still count. */
static bool agrees_with_rest(const char *old_text, const char *text)
{
    const char *key = "last_lsn = ";
    const char *old = old_text ? strstr(old_text, key) : NULL;
    return !old || strncmp(old, strstr(text, key),
                           strlen(key) + strspn(old + strlen(key), "0123456789")) == 0;
}

static bool rebuild(struct rebuilding *rebuilding, struct error *err)
{
    const struct backup *backup = rebuilding->backup;
    struct checkpoints *out = &rebuilding->checkpoints;
    *out = (struct checkpoints){.from_lsn = backup->info.from_lsn, .to_lsn = backup->info.to_lsn};
    if (!backup->info.has_lsns)
        return obstruct(rebuilding, "the info file, which a backup writes last, is missing or cut "
                                    "too: the backup did not finish");
    if (backup->log.state == LOG_FOREIGN)
        return obstruct(rebuilding, "this release cannot read the log to find its end");

    /* A prepare leaves a log of one checkpoint, and so does the backup of an idle server. */
    bool is_base = backup == &rebuilding->pass->chain.members[0].backup;
    bool raw = backup->log.from_backup && backup->log.state != LOG_SPENT &&
               backup->log.checkpoint_lsn <= out->to_lsn &&
               !(is_base && backup->info.incremental && backup->log.only_checkpoint);
    if (raw ? !find_raw_end(rebuilding, err) : !find_prepared_end(rebuilding, err))
        return false;
    if (rebuilding->obstacle)
        return true;

    char text[CHECKPOINTS_TEXT_MAX];
    size_t size = checkpoints_format(out, text);
    if (!agrees_with_rest(rebuilding->old_text, text))
        return obstruct(rebuilding, "what is left of its last_lsn is not where the log ends");
    pass_fixed(rebuilding->pass, &rebuilding->place,
               "rebuilt it as %s: the info file gives LSNs %" PRIu64 " to %" PRIu64
               ", and %s %" PRIu64,
               backup_type_name(out->type), out->from_lsn, out->to_lsn,
               raw ? "the log is sound and ends cleanly at" : "a prepare has left the base at",
               out->last_lsn);
    return edit_write(rebuilding->pass, backup, rebuilding->place.file, text, size, err);
}

bool repair_checkpoints(struct repair_pass *pass, struct error *err)
{
    for (size_t i = 0; i < pass->chain.count; i++) {
        const struct backup *backup = &pass->chain.members[i].backup;
        struct file_name name = metadata_name(backup->prefix, "checkpoints");
        struct rebuilding rebuilding = {pass, backup,
                                        .place = {.backup = backup->name, .file = name.text}};
        struct checkpoints parsed;
        struct error ignored;
        if (!report_has(&pass->chain.members[i].faults, CODE_CHECKPOINTS))
            continue;

        char *text = NULL;
        bool ok = backup_read_text(backup, backup->checkpoints_entry, &text, err) &&
                  backup_read_text(backup, backup->checkpoints_entry, &rebuilding.old_text, err);
        if (ok && text && checkpoints_parse(text, &parsed, &ignored))
            obstruct(&rebuilding, "it is whole, and nothing tells which of the files is wrong");
        else
            ok = ok && rebuild(&rebuilding, err);
        if (rebuilding.obstacle)
            pass_refuse(pass, &rebuilding.place, "%s", rebuilding.obstacle);
        free(text);
        free(rebuilding.old_text);
        if (!ok)
            return false;
    }
    return true;
}
