/* A server recovers Aria tables from the last set's log, and says nothing if a part is missing. */
#include <inttypes.h>

#include "check/checking.h"
#include "support/path.h"

#define LOG_MAGIC "\xFE\xFE\x0B\x01MARIALOG"

/* With --compress, a log that was finished during the backup is this much too long. */
enum { STRAY_BYTES = 7 };

/* A server may keep the log in another folder, and early backup programs left it out. */
static bool needs_control_file(const struct set *set)
{
    bool copies_log = set->dialect == DIALECT_MARIADB && info_tool_version(&set->info) >= 100400;
    for (size_t i = 0; i < set->store.count && set->store.kind != STORE_FILE; i++) {
        const struct store_entry *entry = &set->store.entries[i];
        if ((entry->role == ROLE_ENGINE_FILE && starts_with(entry->path, "aria_log")) ||
            (copies_log && ends_with(entry->path, ".MAI")))
            return true;
    }
    return false;
}

static bool explain_control(const struct set *set, struct error *err)
{
    const struct store_entry *entry = store_find(&set->store, ARIA_CONTROL);
    if (!entry)
        return error_set(err, CODE_ARIA_LOG, "it is missing");
    uint8_t *bytes = NULL;
    size_t size;
    struct aria_control control;
    bool ok = store_read_entry(&set->store, entry, ARIA_CONTROL_MAX, &bytes, &size, err) &&
              aria_control_parse(bytes, size, &control, err);
    free(bytes);
    return ok &&
           error_set(err, CODE_IO, "%s/" ARIA_CONTROL " could not be read at first", set->name);
}

static bool check_length(const struct view *view, uint32_t number, uint64_t size, struct error *err)
{
    const struct aria_control *control = &view_last(view)->aria;
    const struct set *before = previous_set(view) ? previous_set(view)->set : NULL;
    uint64_t needed = ARIA_PAGE_SIZE;
    if (number == control->checkpoint_log)
        needed = max_u64(needed, control->checkpoint_offset + UINT64_C(1));
    if (before && set_is_raw(before) && before->has_aria && before->aria.last_log == number &&
        memcmp(before->aria.uuid, control->uuid, ARIA_UUID_SIZE) == 0)
        needed = max_u64(needed, before->aria_log_size - before->aria_log_size % ARIA_PAGE_SIZE);

    if (size < needed)
        return error_set(err, CODE_ARIA_LOG,
                         "it is cut: it has %" PRIu64 " bytes, and should have %" PRIu64
                         " at least",
                         size, needed);
    return size % ARIA_PAGE_SIZE == 0 || size % ARIA_PAGE_SIZE == STRAY_BYTES ||
           error_set(err, CODE_ARIA_LOG, "it is cut: its %" PRIu64 " bytes are not whole pages",
                     size);
}

static bool check_log(const struct view *view, uint32_t number, struct error *err)
{
    const struct store *store = &view_last(view)->store;
    const struct store_entry *entry = store_find(store, aria_log_name(number).text);
    if (!entry)
        return error_set(err, CODE_ARIA_LOG, "it is missing");
    struct source source = {0};
    char magic[sizeof LOG_MAGIC - 1];
    bool ok = store_open_entry(store, entry, &source, err) &&
              check_length(view, number, source.size, err) &&
              source_read(&source, magic, sizeof magic, 0, err) &&
              (memcmp(magic, LOG_MAGIC, sizeof magic) == 0 ||
               error_set(err, CODE_ARIA_LOG, "it does not begin as an Aria log does"));
    source_close(&source);
    return ok;
}

/* The control file is copied first, so a log beyond a gap is the only sign of that gap. */
static uint32_t highest_log(const struct set *set)
{
    uint64_t highest = set->aria.last_log;
    for (size_t i = 0; i < set->store.count; i++) {
        const struct store_entry *entry = &set->store.entries[i];
        if (entry->role == ROLE_ENGINE_FILE && starts_with(entry->path, "aria_log."))
            highest = max_u64(highest, strtoull(entry->path + strlen("aria_log."), NULL, 10));
    }
    return (uint32_t)min_u64(highest, UINT32_MAX);
}

static bool report_fault(const struct checking *checking, const char *file, struct error *err)
{
    if (!error_is_damage(err))
        return false;
    err->code = CODE_ARIA_LOG;
    set_report_failure(view_last(checking->view), file, err, checking->report);
    return true;
}

bool check_aria_log(struct checking *checking, struct error *err)
{
    const struct set *set = view_last(checking->view);
    if (!set->has_aria)
        return !needs_control_file(set) || explain_control(set, err) ||
               report_fault(checking, ARIA_CONTROL, err);

    uint32_t first = set->aria.checkpoint_log ? set->aria.checkpoint_log : set->aria.last_log;
    uint32_t last = highest_log(set);
    for (uint32_t number = first; number && number <= last; number++)
        if (!check_log(checking->view, number, err))
            return report_fault(checking, aria_log_name(number).text, err);
    return true;
}
