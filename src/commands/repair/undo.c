#include "commands/repair/undo.h"

#include <inttypes.h>
#include <stdio.h>

#include "meta/backup.h"
#include "prepare/journal/plan_file.h"
#include "support/crc.h"
#include "support/path.h"

#define NOTE_START "{\"undo_version\": 1, "
#define RECORD_SIZE_MAX (4 * GIB)

/* All of a checkpoints or info file, and the header and checkpoint of a log. */
enum { HEAD_BYTES = 16 * KIB };

unsigned undo_count(const struct fs *fs, const char *base)
{
    struct path path;
    struct error ignored;
    unsigned count = 0;
    while (path_format(&path, &ignored, "%s/" REPAIRS_FOLDER "/%u", base, count + 1) &&
           fs_exists(fs, path.text))
        count++;
    return count;
}

static bool digest_entry(const struct store *store, const struct store_entry *entry,
                         uint64_t *digest, struct error *err)
{
    struct source source;
    uint8_t head[HEAD_BYTES];
    if (!store_open_entry(store, entry, &source, err))
        return false;
    bool tells_state = entry->role == ROLE_CONTROL || entry->role == ROLE_POSITION;
    size_t size = tells_state ? min_u64(source.size, sizeof head) : 0;
    bool ok = source_read(&source, head, size, 0, err);
    if (ok) {
        uint64_t name = crc32c(0, entry->path, strlen(entry->path));
        *digest += mix_u64(mix_u64(name << 32 | crc32c(0, head, size)) ^ source.size);
    }
    source_close(&source);
    return ok;
}

/* No prepare, ours or the vendor's, and no server leaves all of this as it was. A user may well
 * edit backup-my.cnf, or add files of no role. */
bool undo_make_note(const struct context *context, const char *base, struct undo_note *out,
                    struct error *err)
{
    struct store store;
    uint64_t digest = 0;
    bool ok = store_open(&store, context, base, err);
    for (size_t i = 0; ok && i < store.count; i++)
        if (store.entries[i].role != ROLE_STRAY && !same_text(store.entries[i].path, CONFIG_FILE))
            ok = digest_entry(&store, &store.entries[i], &digest, err);
    store_close(&store);
    snprintf(out->text, sizeof out->text, NOTE_START "\"base\": \"%016" PRIx64 "\"}", digest);
    return ok;
}

bool undo_read(const struct context *context, const char *base, struct plan *plan,
               struct error *err)
{
    struct path path;
    struct undo_note now;
    const char *note = "";
    uint8_t *bytes = NULL;
    size_t size;
    size_t length;
    unsigned last = undo_count(context->fs, base);
    if (!last)
        return error_set(err, CODE_UNDO_REFUSED, "it has had no repair");

    if (!path_format(&path, err, "%s/" REPAIRS_FOLDER "/%u/" UNDO_FILE, base, last))
        return false;
    if (!fs_exists(context->fs, path.text))
        return error_set(err, CODE_UNDO_REFUSED, "%s is missing", path.text);
    bool ok = fs_read_file(context->fs, path.text, RECORD_SIZE_MAX, &bytes, &size, err) &&
              (plan_file_parse(bytes, size, plan, &note, &length, err) ||
               error_wrap(err, "%s", path.text));
    free(bytes);
    if (!ok || !undo_make_note(context, base, &now, err))
        return false;
    if (!starts_with(note, NOTE_START) || plan->backups.count)
        return error_set(err, CODE_JOURNAL_DAMAGED, "%s is of another release", path.text);
    return same_text(note, now.text) ||
           error_set(err, CODE_UNDO_REFUSED,
                     "it has changed since the repair, as it does when a chain is applied to it");
}
