#include "meta/manifest.h"

#include <inttypes.h>
#include <stdio.h>

#include "meta/text.h"
#include "support/crc.h"
#include "support/path.h"

#define HEADING "xbprepare manifest, format "
#define VERSION "1"
#define NO_UUID "-"

/* A tally has a bit for each block, so the sizes that a manifest claims cost memory. Beyond
 * this, files are read a second time instead. */
#define WATCHED_SIZE_MAX (UINT64_C(1) << 44)

bool manifest_can_list(const char *path)
{
    size_t length = strlen(path);
    return length && !strpbrk(path, "\r\n") && !strchr(" \t", path[0]) &&
           !strchr(" \t", path[length - 1]) && !same_text(path, MANIFEST_FILE);
}

struct manifest_identity manifest_identity(const char *uuid, uint64_t from_lsn, uint64_t to_lsn)
{
    struct manifest_identity identity = {.from_lsn = from_lsn, .to_lsn = to_lsn};
    if (!same_text(uuid, NO_UUID))
        snprintf(identity.uuid, sizeof identity.uuid, "%.*s",
                 (int)strspn(uuid, "0123456789abcdefABCDEF-"), uuid);
    return identity;
}

bool manifest_is_same(const struct manifest_identity *a, const struct manifest_identity *b)
{
    return a->from_lsn == b->from_lsn && a->to_lsn == b->to_lsn &&
           (!*a->uuid || !*b->uuid || same_text(a->uuid, b->uuid));
}

void manifest_free(struct manifest *manifest)
{
    vec_free(&manifest->files);
    free(manifest->text);
    *manifest = (struct manifest){0};
}

static void put_identity(FILE *out, const char *word, const struct manifest_identity *identity)
{
    fprintf(out, "%s %s %" PRIu64 " %" PRIu64 "\n", word,
            *identity->uuid ? identity->uuid : NO_UUID, identity->from_lsn, identity->to_lsn);
}

char *manifest_format(const struct manifest *manifest, size_t *size)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, size);
    if (!out)
        return NULL;
    fputs(HEADING VERSION "\n", out);
    put_identity(out, "backup", &manifest->backup);
    if (*manifest->parent.uuid)
        put_identity(out, "parent", &manifest->parent);
    vec_each (file, &manifest->files)
        fprintf(out, "%s %016" PRIx64 " %" PRIu64 " %s\n", file->is_optional ? "optional" : "file",
                file->sum, file->size, file->path);
    bool ok =
        fflush(out) == 0 && fprintf(out, "end %08" PRIx32 "\n", crc32_zlib(0, text, *size)) > 0;
    ok = !ferror(out) && ok;
    if (fclose(out) == 0 && ok)
        return text;
    free(text);
    return NULL;
}

static bool take_number(char **line, uint64_t *out)
{
    const char *word = strsep(line, " ");
    return word && text_to_u64(word, out);
}

static bool take_hex(char **line, size_t digits, uint64_t *out)
{
    const char *word = strsep(line, " ");
    if (!word || strlen(word) != digits || strspn(word, "0123456789abcdef") != digits)
        return false;
    *out = strtoull(word, NULL, 16);
    return true;
}

static bool parse_identity(char *line, struct manifest_identity *out)
{
    const char *uuid = strsep(&line, " ");
    *out = manifest_identity(uuid ? uuid : "", 0, 0);
    return take_number(&line, &out->from_lsn) && take_number(&line, &out->to_lsn) && !line;
}

static bool parse_file(char *line, const struct manifest *manifest, struct manifest_file *out)
{
    size_t count = manifest->files.count;
    if (!take_hex(&line, 16, &out->sum) || !take_number(&line, &out->size) || !line)
        return false;
    out->path = line;
    return strlen(line) < PATH_IN_BACKUP_MAX && path_is_safe(line) && manifest_can_list(line) &&
           (!count || strcmp(manifest->files.items[count - 1].path, line) < 0);
}

/* Over the lines as they were written, so that other line ends do no harm. */
static uint32_t add_line(uint32_t crc, const char *line)
{
    return crc32_zlib(crc32_zlib(crc, line, strlen(line)), "\n", 1);
}

bool manifest_parse(char *text, struct manifest *out, struct error *err)
{
    *out = (struct manifest){.text = text};
    char *line = text_next_line(&text);
    if (!line || !starts_with(line, HEADING))
        return error_set(err, CODE_MANIFEST, "it does not begin as a manifest does");
    if (!same_text(line, HEADING VERSION))
        return error_set(err, CODE_MANIFEST, "it has format %.20s, and this release reads " VERSION,
                         line + strlen(HEADING));

    uint32_t crc = add_line(0, line);
    for (size_t number = 2; (line = text_next_line(&text)); number++) {
        uint32_t before = crc;
        crc = add_line(crc, line);
        const char *word = strsep(&line, " ");
        struct manifest_file file = {.is_optional = same_text(word, "optional")};
        uint64_t stated;
        bool ok = false;
        if (number == 2)
            ok = same_text(word, "backup") && parse_identity(line, &out->backup);
        else if (number == 3 && same_text(word, "parent"))
            ok = parse_identity(line, &out->parent);
        else if (file.is_optional || same_text(word, "file"))
            ok = parse_file(line, out, &file);
        else if (same_text(word, "end") && take_hex(&line, 8, &stated))
            return (stated == before && !text_next_line(&text)) ||
                   error_set(err, CODE_MANIFEST, "it fails its own checksum");
        if (!ok)
            return error_set(err, CODE_MANIFEST, "line %zu is damaged", number);
        if (file.path && !vec_push(&out->files, file))
            return error_no_memory(err);
    }
    return error_set(err, CODE_MANIFEST, "it is cut");
}

bool manifest_read(struct store *store, struct manifest *out, struct error *err)
{
    const struct store_entry *entry = store_find(store, MANIFEST_FILE);
    uint8_t *text;
    size_t size;
    *out = (struct manifest){0};
    if (!entry)
        return true;
    if (!store_read_entry(store, entry, MANIFEST_SIZE_MAX, &text, &size, err) ||
        !manifest_parse((char *)text, out, err))
        return false;

    uint64_t room = WATCHED_SIZE_MAX;
    vec_each (file, &out->files) {
        if (!(entry = store_find(store, file->path)))
            continue;
        if (file->size <= room) {
            room -= file->size;
            if (!store_watch_entry(store, entry, file->size, err))
                return false;
        }
        file->stored = *entry;
    }
    return true;
}

bool manifest_list(const struct store *store, struct manifest *out, struct error *err)
{
    for (size_t i = 0; i < store->count; i++) {
        const struct store_entry *entry = &store->entries[i];
        struct manifest_file file = {entry->path, .is_optional = store_entry_is_withdrawn(entry),
                                     .stored = *entry};
        if (manifest_can_list(entry->path) && !vec_push(&out->files, file))
            return error_no_memory(err);
    }
    return true;
}
