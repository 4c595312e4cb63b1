#include "check/manifest.h"

#include <inttypes.h>

#include "support/workers.h"

/* What the view makes of one file of a backup. */
struct file_use {
    const struct space *space; /* a live one that takes pages from it */
    bool is_blamed;            /* another check has reported it */
    bool has_harmless_damage;  /* in a page that is free or replaced */
};

struct comparison {
    const struct backup *backup;
    const struct backup *last; /* of the chain */
    const struct manifest_check *how;
    struct report *report;
    struct file_use *uses; /* by entry of the store */
    atomic_size_t unpacked;
};

static struct file_name plain_name(const char *path)
{
    return file_name_of(path, plain_name_length(path), "");
}

static struct file_use use_of(const struct comparison *comparison, const char *plain)
{
    const struct store *store = &comparison->backup->store;
    const struct store_entry *entry = store_find(store, plain);
    return entry ? comparison->uses[entry - store->entries] : (struct file_use){0};
}

static enum file_role role_of(const struct comparison *comparison, const char *plain)
{
    const struct store_entry *entry = store_find(&comparison->backup->store, plain);
    if (entry)
        return entry->role;
    enum file_role role = file_role(plain);
    return role == ROLE_STRAY ? reduced_lock_role(plain) : role;
}

/* Whether the last backup still has a tablespace of the name that this .ibd or delta has. */
static bool name_lives_on(const struct comparison *comparison, const char *plain)
{
    const struct store *last = &comparison->last->store;
    bool is_part = ends_with(plain, ".delta") || ends_with(plain, ".meta");
    struct file_name name = is_part ? with_extension(plain, "") : plain_name(plain);
    return store_find(last, name.text) ||
           store_find(last, file_name_of(name.text, strlen(name.text), ".delta").text);
}

/* Damage needs a victim: of an earlier backup, a restore takes only logs and some pages. */
static bool is_needed(const struct comparison *comparison, const char *plain)
{
    bool is_last = comparison->backup == comparison->last;
    struct file_use use = use_of(comparison, plain);
    switch (role_of(comparison, plain)) {
    case ROLE_STRAY:
        return false;
    case ROLE_CONTROL: /* people adapt it to the host that restores */
        return !same_text(plain, CONFIG_FILE);
    case ROLE_RENAMED:
    case ROLE_DELETED:
        return true;
    case ROLE_TABLE_FILE:
    case ROLE_ENGINE_FILE:
    case ROLE_POSITION:
        return is_last;
    case ROLE_UNSURE:
        return use.space;
    case ROLE_META:
        return is_last || name_lives_on(comparison, plain);
    default:
        return is_last || use.space ||
               (!store_find(&comparison->backup->store, plain) && name_lives_on(comparison, plain));
    }
}

static void report_difference(const struct comparison *comparison, const char *path,
                              bool is_explained, const char *format, ...) PRINTF_LIKE(4);

static void report_difference(const struct comparison *comparison, const char *path,
                              bool is_explained, const char *format, ...)
{
    struct file_name plain = plain_name(path);
    struct file_use use = use_of(comparison, plain.text);
    struct place place = {.backup = comparison->backup->name, .file = path};
    if (use.is_blamed)
        return;
    if (use.space) {
        place.table = space_is_table(use.space) ? use.space->files[0].name : NULL;
        place.has_space = true;
        place.space = use.space->id;
    } else if (strchr(path, '/') && file_role(plain.text) != ROLE_ENGINE_FILE &&
               file_role(plain.text) != ROLE_STRAY && !starts_with(path, "mysql/") &&
               !ends_with(plain.text, ".opt")) {
        place.table = plain.text;
    }
    va_list args;
    va_start(args, format);
    report_add_list(comparison->report,
                    is_needed(comparison, plain.text) && !is_explained ? CODE_FILE_CHANGED
                                                                       : CODE_FILE_CHANGED_UNUSED,
                    &place, format, args);
    va_end(args);
}

static bool is_wanted(const struct comparison *comparison, const char *plain)
{
    const struct manifest_check *how = comparison->how;
    const struct space *space = use_of(comparison, plain).space;
    if (space && space->state == SPACE_SETTLED &&
        space->files->whole.copy->entry == store_find(&comparison->backup->store, plain))
        return false;
    return !how->is_wanted || how->is_wanted(how->context, plain, space);
}

static bool compare_file(void *context, unsigned worker, size_t index, struct error *err)
{
    (void)worker;
    struct comparison *comparison = context;
    const struct store *store = &comparison->backup->store;
    const struct manifest_file *file = &comparison->backup->manifest.files.items[index];
    struct file_name plain = plain_name(file->path);
    const struct store_entry *used = store_find(store, plain.text);
    /* What repair has put in a file's place has a proof of its own. */
    if (!is_wanted(comparison, plain.text) || (used && store_entry_is_fix(used)))
        return true;
    if (is_packed_name(file->path) && used && !store_entry_packed_path(used)) {
        comparison->unpacked++;
        return true;
    }
    if (!file->stored.path) {
        if (!file->is_optional)
            report_difference(comparison, file->path, false,
                              "it is missing, but the backup had it when it was sealed");
        return true;
    }

    struct file_hash hash;
    struct file_use use = use_of(comparison, plain.text);
    if (!store_hash_entry(store, &file->stored, comparison->how->reads_all, &hash, err)) {
        if (!err->bad_sector)
            return false;
        report_difference(comparison, file->path, use.has_harmless_damage, "%s", err->text);
    } else if (hash.size != file->size) {
        report_difference(comparison, file->path, false,
                          "it has %" PRIu64 " bytes, but was sealed with %" PRIu64, hash.size,
                          file->size);
    } else if (hash.has_sum && hash.sum != file->sum) {
        report_difference(comparison, file->path, use.has_harmless_damage,
                          "its content is not what was sealed");
    }
    return true;
}

/* Whether the manifest has the file, plain or packed. Its packed names follow the plain one. */
static bool is_listed(const struct manifest *manifest, const char *plain)
{
    size_t low = 0;
    for (size_t high = manifest->files.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(manifest->files.items[middle].path, plain) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < manifest->files.count && starts_with(manifest->files.items[low].path, plain);
         low++)
        if (plain_name_length(manifest->files.items[low].path) == strlen(plain))
            return true;
    return false;
}

/* A table's file that was not sealed is left over from an older backup in the same folder. People
 * do add notes, keys and binlogs. */
static void report_additions(const struct comparison *comparison)
{
    const struct store *store = &comparison->backup->store;
    for (const struct store_entry *entry = store->entries; entry < store->entries + store->count;
         entry++) {
        bool may_be_added = entry->role == ROLE_STRAY || entry->role == ROLE_UNSURE ||
                            entry->role == ROLE_POSITION ||
                            (entry->role == ROLE_ENGINE_FILE && outlasts_its_backup(entry->path));
        if (!may_be_added && manifest_can_list(entry->path) && !store_entry_is_fix(entry) &&
            !is_listed(&comparison->backup->manifest, entry->path) &&
            is_wanted(comparison, entry->path))
            report_difference(comparison, entry->path, false,
                              "the backup did not have it when it was sealed");
    }
}

static void note_faults(struct comparison *comparison)
{
    const struct store *store = &comparison->backup->store;
    fault_each (fault, comparison->report) {
        const struct store_entry *entry =
            fault->place.file && fault_is_in(fault, comparison->backup)
                ? store_find(store, fault->place.file)
                : NULL;
        if (!entry)
            continue;
        struct file_use *use = &comparison->uses[entry - store->entries];
        use->is_blamed |= fault->is_error || fault->accepted;
        use->has_harmless_damage |= fault->code == CODE_PAGE_UNUSED_DAMAGED;
    }
}

static void note_layer(struct comparison *comparison, const struct view *view,
                       const struct space *space, const struct space_layer *layer)
{
    if (layer->copy && layer->copy->entry &&
        view->backups[layer->backup].backup == comparison->backup)
        comparison->uses[layer->copy->entry - comparison->backup->store.entries].space = space;
}

static void note_spaces(struct comparison *comparison, const struct view *view)
{
    vec_each (space, &view->spaces)
        for (const struct space_file *file = space->files; file < space->files + space->file_count;
             file++) {
            note_layer(comparison, view, space, &file->whole);
            for (uint32_t i = 0; i < file->delta_count; i++)
                note_layer(comparison, view, space, &file->deltas[i]);
        }
}

/* `view` may be NULL. */
static bool compare_backup(struct comparison *comparison, const struct view *view,
                           struct error *err)
{
    const struct backup *backup = comparison->backup;
    if (!backup_is_sealed(backup))
        return true;
    if (!(comparison->uses = calloc(backup->store.count + 1, sizeof *comparison->uses)))
        return error_no_memory(err);
    if (view)
        note_spaces(comparison, view);
    note_faults(comparison);
    report_additions(comparison);
    bool ok = workers_run(backup->store.context->threads, backup->manifest.files.count,
                          compare_file, comparison, err);
    free(comparison->uses);
    if (comparison->unpacked)
        report_add(comparison->report, CODE_NOT_CHECKED, &(struct place){.backup = backup->name},
                   "it was sealed in packed form, so the manifest cannot vouch for the content of "
                   "the %zu files that were unpacked since",
                   (size_t)comparison->unpacked);
    return ok;
}

bool check_manifests(const struct view *view, const struct manifest_check *how, struct error *err)
{
    struct manifest_check own = *how;
    own.reads_all |= view->settled_backups > 0;
    for (size_t i = view->settled_backups; i < view->backup_count; i++) {
        struct comparison comparison = {view->backups[i].backup, view_last(view), &own,
                                        .report = view->report};
        if (!compare_backup(&comparison, view, err))
            return false;
    }
    return true;
}

bool check_manifest_alone(const struct backup *backup, struct report *report, struct error *err)
{
    const struct manifest_check how = {.reads_all = true};
    return compare_backup(&(struct comparison){backup, backup, &how, .report = report}, NULL, err);
}
