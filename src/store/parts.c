/* Names alone cannot tell parts from backups that are numbered, so the second file's first bytes
 * have a say, and store_open() goes back to the first file alone if that one is whole. */
#include "store/parts.h"

#include <ctype.h>
#include <inttypes.h>

#include "store/listing.h"
#include "store/wrapping.h"

enum { PARTS_MAX = 1000 * 1000, SUFFIX_MIN = 2 };

struct parts_reader {
    struct reader reader;
    const struct store *store;
    size_t next;
    struct file file;
};

static bool is_named_first(const char *path)
{
    return ends_with(path, "aa") || ends_with(path, "00") || ends_with(path, "01");
}

/* 0 unless it is a regular file. Follows a link, as for any path that the user names. */
static uint64_t part_size(const struct fs *fs, const char *path)
{
    struct path real;
    struct stat status;
    struct error ignored;
    bool found = fs_exists(fs, path) && fs_resolve(fs, path, real.text, &ignored) &&
                 fs_stat(fs, real.text, &status, &found, &ignored) && found;
    return found && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}

/* Counts the suffix up by one. False if it has no room for that. */
static bool name_next(const struct fs *fs, const char *path, struct path *next)
{
    struct error ignored;
    if (!path_format(next, &ignored, "%s", path))
        return false;
    char *at = next->text + strlen(path) - 1;
    const char *digits = isdigit((uint8_t)*at) ? "09" : "az";
    for (; at > next->text && *at == digits[1]; at--)
        *at = digits[0];
    if (*at < digits[0] || *at >= digits[1])
        return false;
    ++*at;

    /* Before split runs out of names, it makes them longer: "yz" is followed by "zaaa". */
    struct path longer;
    if (*at == digits[1] && !fs_exists(fs, next->text) &&
        path_format(&longer, &ignored, "%s%c%c", next->text, digits[0], digits[0]) &&
        fs_exists(fs, longer.text))
        *next = longer;
    return true;
}

static bool continues(const struct context *context, const char *first, const char *second)
{
    struct file_start start = wrapping_of_file(context, first);
    struct file_start next = wrapping_of_file(context, second);
    /* Any member of a tar begins as the tar does, so that says nothing. */
    if (!start.may_be_backup || next.packing != PACKING_NONE || next.holds == HOLDS_XBSTREAM)
        return false;
    /* A backup that was wiped would pass for padding. */
    return start.packing == PACKING_NONE || !next.is_blank;
}

static bool is_split(const struct context *context, const char *first)
{
    struct path next;
    return is_named_first(first) && name_next(context->fs, first, &next) &&
           part_size(context->fs, first) && part_size(context->fs, next.text) &&
           continues(context, first, next.text);
}

bool parts_include(const struct context *context, const char *first, const char *path)
{
    size_t stem = strlen(first) - 1;
    const char *digits =
        isdigit((uint8_t)first[stem]) ? "0123456789" : "abcdefghijklmnopqrstuvwxyz";
    while (stem > 0 && first[stem - 1] == digits[0])
        stem--;
    return strncmp(first, path, stem) == 0 && path[stem + strspn(path + stem, digits)] == '\0' &&
           is_split(context, first);
}

bool parts_find(struct store *store, struct error *err)
{
    const struct fs *fs = store->context->fs;
    struct path next;
    if (!is_split(store->context, store->path))
        return true;

    for (const char *path = store->path;;) {
        if (store->parts.count == PARTS_MAX)
            return error_set(err, CODE_LIMIT, "%s has more than %d parts", store->path, PARTS_MAX);
        if (!path || !vec_push(&store->parts, path))
            return error_no_memory(err);
        if (!name_next(fs, path, &next) || !part_size(fs, next.text))
            return true;
        path = arena_strdup(&store->state->arena, next.text);
    }
}

uint64_t parts_size(const struct store *store)
{
    uint64_t size = 0;
    vec_each (path, &store->parts)
        size += part_size(store->context->fs, *path);
    return size;
}

static bool produce_from_parts(struct reader *reader, struct error *err)
{
    struct parts_reader *self = (struct parts_reader *)reader;
    const struct store *store = self->store;
    uint8_t *room = reader_room(reader, READER_STEP);
    size_t got;
    if (!room)
        return error_no_memory(err);
    if (!self->file.fs && !file_open(&self->file, store->context->fs,
                                     store->parts.items[self->next++], FILE_READ, err))
        return false;
    if (!file_read_next(&self->file, room, READER_STEP, &got, err))
        return false;
    reader->end += got;
    if (got < READER_STEP) {
        file_close(&self->file);
        reader->ended = self->next == store->parts.count;
    }
    return true;
}

static void release_parts(struct reader *reader)
{
    file_close(&((struct parts_reader *)reader)->file);
}

struct reader *reader_of_parts(const struct store *store)
{
    struct reader *reader = NULL;
    struct parts_reader *self = reader_push(&reader, sizeof *self, produce_from_parts);
    if (self) {
        self->reader.release = release_parts;
        self->store = store;
    }
    return reader;
}

void parts_blame(const struct store *store, struct error *err)
{
    const struct fs *fs = store->context->fs;
    if (!is_named_first(store->path))
        return;
    /* All parts but the last have one size, or with `split -n` differ by a byte. */
    uint64_t usual = 0;
    vec_each (path, &store->parts)
        usual = max_u64(usual, part_size(fs, *path));
    size_t count = store->parts.count;
    for (size_t i = 0; i + 1 < count; i++) {
        uint64_t size = part_size(fs, store->parts.items[i]);
        if (size + count < usual) {
            error_append(err, "; the part %s has only %" PRIu64 " of %" PRIu64 " bytes",
                         store->parts.items[i], size, usual);
            return;
        }
    }

    const char *last = count ? store->parts.items[count - 1] : store->path;
    struct path next;
    if (err->code == CODE_STREAM_CUT && part_size(fs, last) + count >= usual &&
        name_next(fs, last, &next) && !part_size(fs, next.text))
        error_append(err, "; %sthe part %s is missing", count ? "" : "if it was split, ",
                     next.text);
}

bool parts_refuse_later(const struct store *store, struct error *err)
{
    const struct fs *fs = store->context->fs;
    size_t length = strlen(store->path);
    struct path first;
    struct path next;
    if (strlen(path_name(store->path)) <= SUFFIX_MIN ||
        !path_format(&first, err, "%s", store->path))
        return true;
    memset(first.text + length - SUFFIX_MIN, isdigit((uint8_t)store->path[length - 1]) ? '0' : 'a',
           SUFFIX_MIN);
    if (same_text(first.text, store->path))
        return true;
    if (part_size(fs, first.text) && wrapping_of_file(store->context, first.text).may_be_backup)
        return error_set(err, CODE_NOT_A_BACKUP, "it is a later part of %s", first.text);
    if (!fs_exists(fs, first.text) && name_next(fs, store->path, &next) && part_size(fs, next.text))
        return error_set(err, CODE_STREAM_CUT, "if it was split, the part %s is missing",
                         first.text);
    return true;
}
