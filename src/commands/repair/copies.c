/* Files that a backup lacks or that are broken, from a donor that is a copy of that very backup.
 * Whole tablespaces are left to files.c and pages.c, which keep what is good in them. */
#include "commands/repair/edit.h"
#include "prepare/writing.h"

enum { HEAD_SIZE = 64 };

struct pair {
    struct repair_pass *pass;
    const struct backup *backup;
    const struct backup *donor;
    const char *evidence;
};

/* NULL unless the two are copies of one backup, and neither is prepared. */
static const char *why_the_same(const struct backup *backup, const struct backup *donor)
{
    bool same_log = backup->log.from_backup && log_same_kind(&backup->log, &donor->log) &&
                    backup->log.checkpoint_lsn == donor->log.checkpoint_lsn &&
                    backup->log.size_lsn == donor->log.size_lsn;
    if (!backup_is_unprepared(donor) ||
        (backup_has_checkpoints(backup) ? !backup_is_unprepared(backup) : !same_log))
        return NULL;
    if (*backup->info.uuid && *donor->info.uuid && backup->info.whole)
        return same_text(backup->info.uuid, donor->info.uuid) ? "its info file has the same uuid"
                                                              : NULL;
    return same_log && backup->checkpoints.last_lsn == donor->checkpoints.last_lsn &&
                   !backup_foreign_sign(backup, donor)
               ? "its log and its checkpoints file have the same LSNs"
               : NULL;
}

/* Compares at most `limit` bytes. A file that only one of them has differs. */
static bool compare(const struct pair *pair, const char *name, uint64_t limit, bool *equal,
                    struct error *err)
{
    const struct store_entry *ours = store_find(&pair->backup->store, name);
    const struct store_entry *theirs = store_find(&pair->donor->store, name);
    *equal = !ours && !theirs;
    if (!ours || !theirs)
        return true;

    struct source a = {0};
    struct source b = {0};
    uint8_t *buffer = malloc(COPY_BUFFER_SIZE);
    bool ok = (buffer || error_no_memory(err)) &&
              store_open_entry(&pair->backup->store, ours, &a, err) &&
              store_open_entry(&pair->donor->store, theirs, &b, err);
    a.size = min_u64(a.size, limit);
    b.size = min_u64(b.size, limit);
    ok = ok && sources_are_equal(&a, &b, buffer, equal, err);
    source_close(&a);
    source_close(&b);
    free(buffer);
    return ok;
}

static bool take(const struct pair *pair, const char *name, struct error *err)
{
    const struct store_entry *entry = store_find(&pair->donor->store, name);
    struct place place = {.backup = pair->backup->name, .file = name};
    bool equal;
    if (!entry || entry->role == ROLE_TABLESPACE || entry->role == ROLE_UNSURE ||
        edit_was_made(pair->pass, pair->backup, name) ||
        repair_is_barred(pair->pass->repair, &place))
        return true;
    if (!compare(pair, name, UINT64_MAX, &equal, err))
        return false;
    if (equal)
        return true;
    pass_fixed(pair->pass, &place, "took it from %s, a copy of the same backup: %s",
               pair->donor->name, pair->evidence);
    return repair_claim(pair->pass->repair, &place, err) &&
           edit_copy(pair->pass, pair->backup, name, pair->donor, entry, err);
}

/* A marker that the vendor's prepare has carried out would now hit another table's file. */
static bool take_marker(const struct pair *pair, const char *name, struct error *err)
{
    static const char *const suffixes[] = {".ibd", ".ibd.meta"};
    bool equal = true;
    for (size_t i = 0; i < COUNT_OF(suffixes) && equal; i++)
        if (!compare(pair, with_extension(name, suffixes[i]).text, HEAD_SIZE, &equal, err))
            return false;
    return !equal || take(pair, name, err);
}

static bool take_missing(const struct pair *pair, struct error *err)
{
    const struct store *store = &pair->donor->store;
    bool ok = true;
    for (const struct store_entry *entry = store->entries;
         ok && entry < store->entries + store->count; entry++) {
        if (entry->role == ROLE_STRAY || store_find(&pair->backup->store, entry->path))
            continue;
        if (entry->role == ROLE_RENAMED || entry->role == ROLE_DELETED)
            ok = take_marker(pair, entry->path, err);
        else
            ok = take(pair, entry->path, err) &&
                 (entry->role != ROLE_DELTA ||
                  take(pair, with_extension(entry->path, ".meta").text, err));
    }
    return ok;
}

static bool take_broken(const struct pair *pair, const struct fault *fault, struct error *err)
{
    const char *file = fault->place.file;
    switch (fault->code) {
    case CODE_META_MISSING:
        return !strchr(file, '.') || take(pair, with_extension(file, ".meta").text, err);
    case CODE_DELTA_DAMAGED:
        return take(pair, file, err) &&
               (!ends_with(file, ".delta") || take(pair, with_extension(file, ".meta").text, err));
    case CODE_CHECKPOINTS:
    case CODE_INFO_MISSING:
    case CODE_CONFIG:
    case CODE_MARKER_DAMAGED:
    case CODE_REDO_MISSING:
    case CODE_REDO_CUT:
    case CODE_REDO_DAMAGED:
    case CODE_REDO_FORMAT:
    case CODE_TABLE_FILE_MISSING:
    case CODE_TABLE_FILE_DAMAGED:
    case CODE_ARIA_LOG:
        return take(pair, file, err);
    default:
        return true;
    }
}

bool repair_from_copies(struct repair_pass *pass, struct error *err)
{
    const struct repair *repair = pass->repair;
    if (!report_count(&pass->found, SEVERITY_ERROR))
        return true;
    for (size_t index = 0; index < pass->view.backup_count; index++) {
        for (size_t i = 0; i < repair->donor_count; i++) {
            struct pair pair = {pass, pass->view.backups[index].backup, &repair->donors[i], NULL};
            if (!(pair.evidence = why_the_same(pair.backup, pair.donor)))
                continue;
            bool ok = take_missing(&pair, err);
            fault_each (fault, &pass->found)
                if (ok && fault->is_error && fault->place.file &&
                    pass_backup_of(pass, fault) == index)
                    ok = take_broken(&pair, fault, err);
            if (!ok)
                return false;
        }
    }
    return true;
}
