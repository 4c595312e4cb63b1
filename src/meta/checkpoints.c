#include "meta/checkpoints.h"

#include <inttypes.h>
#include <stdio.h>

#include "meta/text.h"
#include "support/bytes.h"
#include "support/path.h"

static const char *const type_names[] = {
    [BACKUP_FULL] = "full-backuped",
    [BACKUP_INCREMENTAL] = "incremental",
    [BACKUP_PREPARED] = "log-applied",
    [BACKUP_FINAL] = "full-prepared",
    [BACKUP_UNFINISHED] = "xbprepare-unfinished",
    [BACKUP_NONE] = "none",
};
static const char with_start_log[] = "xbprepare-applied";
static const char *const lsn_keys[] = {"from_lsn", "to_lsn", "last_lsn"};
static const char *const extra_keys[CHECKPOINTS_EXTRAS] = {
    [EXTRA_COMPACT] = "compact",         [EXTRA_RECOVER_BINLOG_INFO] = "recover_binlog_info",
    [EXTRA_FLUSHED_LSN] = "flushed_lsn", [EXTRA_REDO_MEMORY] = "redo_memory",
    [EXTRA_REDO_FRAMES] = "redo_frames",
};

const char *backup_type_name(enum backup_type type)
{
    return type_names[type];
}

bool checkpoints_parse(char *text, struct checkpoints *out, struct error *err)
{
    *out = (struct checkpoints){.type = BACKUP_NONE};
    uint64_t *lsns[] = {&out->from_lsn, &out->to_lsn, &out->last_lsn};
    bool found[COUNT_OF(lsns)] = {0};

    for (char *line, *key, *value; (line = text_next_line(&text));) {
        text_split_pair(line, &key, &value);
        for (enum backup_type type = 0; type < BACKUP_NONE; type++)
            if (same_text(key, "backup_type") && same_text(value, type_names[type]))
                out->type = type;
        if (same_text(key, "backup_type") && same_text(value, with_start_log)) {
            out->type = BACKUP_PREPARED;
            out->has_start_log = true;
        }
        for (size_t i = 0; i < COUNT_OF(lsns); i++)
            if (same_text(key, lsn_keys[i]))
                found[i] = text_to_u64(value, lsns[i]);
        for (size_t i = 0; i < CHECKPOINTS_EXTRAS; i++)
            if (same_text(key, extra_keys[i]))
                out->extras[i].present = text_to_u64(value, &out->extras[i].value);
    }

    if (out->type == BACKUP_UNFINISHED)
        return true;
    if (out->type == BACKUP_NONE)
        return error_set(err, CODE_CHECKPOINTS, "it has no known backup_type");
    for (size_t i = 0; i < COUNT_OF(lsns); i++)
        if (!found[i])
            return error_set(err, CODE_CHECKPOINTS, "it has no number for %s", lsn_keys[i]);
    /* XtraBackup before 8.0.23 can read the server's LSN first, and then a later checkpoint. */
    bool by_xtrabackup_8 =
        out->extras[EXTRA_FLUSHED_LSN].present && !out->extras[EXTRA_COMPACT].present;
    bool may_end_sooner = by_xtrabackup_8 && out->last_lsn && out->from_lsn <= out->last_lsn;
    if (out->from_lsn > out->to_lsn || (out->to_lsn > out->last_lsn && !may_end_sooner))
        return error_set(err, CODE_CHECKPOINTS,
                         "from_lsn %" PRIu64 ", to_lsn %" PRIu64 " and last_lsn %" PRIu64
                         " are not in rising order",
                         out->from_lsn, out->to_lsn, out->last_lsn);
    if (out->type == BACKUP_FULL && out->from_lsn != 0)
        return error_set(err, CODE_CHECKPOINTS, "a full backup cannot have from_lsn %" PRIu64,
                         out->from_lsn);
    return true;
}

size_t checkpoints_format(const struct checkpoints *checkpoints, char out[CHECKPOINTS_TEXT_MAX])
{
    size_t length = (size_t)snprintf(
        out, CHECKPOINTS_TEXT_MAX,
        "backup_type = %s\nfrom_lsn = %" PRIu64 "\nto_lsn = %" PRIu64 "\nlast_lsn = %" PRIu64 "\n",
        checkpoints->has_start_log ? with_start_log : type_names[checkpoints->type],
        checkpoints->from_lsn, checkpoints->to_lsn, checkpoints->last_lsn);
    for (size_t i = 0; i < CHECKPOINTS_EXTRAS; i++)
        if (checkpoints->extras[i].present)
            length +=
                (size_t)snprintf(out + length, CHECKPOINTS_TEXT_MAX - length, "%s = %" PRIu64 "\n",
                                 extra_keys[i], checkpoints->extras[i].value);
    return length;
}
