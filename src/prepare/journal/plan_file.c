/* The layout is in docs/stored-formats.md. */
#include "prepare/journal/plan_file.h"

#include <inttypes.h>

#include "support/bytes.h"
#include "support/crc.h"
#include "support/path.h"

#define MAGIC "XBPLAN\r\n"
/* Version 2 adds the list of files. A plan without one, as in an undo record, is of version 1. */
enum { VERSION = 2, AT_VERSION = 8, AT_CHECKSUM = 12, AT_LENGTH = 16, HEADER_SIZE = 24 };
enum { ALIGNMENT = 8, EXTENTS_MAX = PATCH_SPAN_MAX / 512 };
/* The largest tablespace: 2^32 pages of 64 KiB. */
#define OFFSET_MAX (UINT64_C(1) << 48)

static uint32_t checksum(const uint8_t *bytes, size_t length)
{
    uint32_t crc = 0;
    for (size_t at = AT_LENGTH; at < length; at += GIB)
        crc = crc32c(crc, bytes + at, min_u64(GIB, length - at));
    return crc;
}

/* Writing */

struct output {
    VEC(uint8_t) bytes;
    bool failed;
};

static void put(struct output *out, const void *bytes, size_t size)
{
    out->failed |= !vec_reserve(&out->bytes, out->bytes.count + size);
    if (out->failed)
        return;
    memcpy(out->bytes.items + out->bytes.count, bytes, size);
    out->bytes.count += size;
}

static void put_number(struct output *out, uint64_t value, size_t size)
{
    uint8_t bytes[8];
    put_le64(bytes, value);
    put(out, bytes, size);
}

static void put_text(struct output *out, const char *text)
{
    put(out, text ? text : "", text ? strlen(text) + 1 : 1);
}

static void put_step(struct output *out, const struct step *step)
{
    put_number(out, step->kind, 1);
    if (step->kind != STEP_BARRIER)
        put_text(out, step->path);
    if (step->kind == STEP_MOVE)
        put_text(out, step->to);
    if (step->kind == STEP_RESIZE)
        put_number(out, step->size, 8);
    if (step->kind != STEP_PATCH)
        return;
    put_number(out, step->sparse, 1);
    put_number(out, step->checksum, 4);
    put_number(out, step->extent_count, 4);
    for (const struct extent *at = step->extents; at < step->extents + step->extent_count; at++) {
        put_number(out, at->backup, 4);
        put_text(out, at->path);
        put_number(out, at->from, 8);
        put_number(out, at->to, 8);
        put_number(out, at->size, 4);
    }
}

bool plan_file_write(const struct fs *fs, const char *path, const struct plan *plan,
                     const char *note, const struct owner *owner, struct error *err)
{
    struct output out = {.failed = plan->out_of_memory};
    put(&out, MAGIC, AT_VERSION);
    put_number(&out, plan->files.count ? VERSION : 1, 8);
    put_number(&out, 0, 8);
    put_text(&out, note);
    put_number(&out, plan->backups.count, 4);
    vec_each (backup, &plan->backups) {
        put_text(&out, backup->name);
        put_text(&out, backup->key);
    }
    put_number(&out, plan->steps.count, 8);
    vec_each (step, &plan->steps)
        put_step(&out, step);
    if (plan->files.count)
        put_number(&out, plan->files.count, 8);
    vec_each (file, &plan->files) {
        put_text(&out, file->path);
        put_number(&out, file->size, 8);
        put_number(&out, file->stride, 4);
        put_number(&out, file->whole, 8);
        put_number(&out, file->unwritten, 8);
    }
    put_number(&out, 0, (ALIGNMENT - out.bytes.count % ALIGNMENT) % ALIGNMENT);

    bool ok = !out.failed || error_no_memory(err);
    if (ok) {
        put_le64(out.bytes.items + AT_LENGTH, out.bytes.count);
        put_le32(out.bytes.items + AT_CHECKSUM, checksum(out.bytes.items, out.bytes.count));
        ok = fs_write_file(fs, path, out.bytes.items, out.bytes.count, owner, err);
    }
    vec_free(&out.bytes);
    return ok;
}

/* Reading. After a fault, everything reads as zero or "". */

struct input {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static uint64_t take_number(struct input *in, size_t size, uint64_t most)
{
    uint8_t bytes[8] = {0};
    in->failed |= (size_t)(in->end - in->at) < size;
    if (in->failed)
        return 0;
    memcpy(bytes, in->at, size);
    in->at += size;
    in->failed = get_le64(bytes) > most;
    return in->failed ? 0 : get_le64(bytes);
}

static const char *take_text(struct input *in)
{
    const char *text = (const char *)in->at;
    const uint8_t *end = in->failed ? NULL : memchr(in->at, 0, (size_t)(in->end - in->at));
    in->failed = !end;
    in->at = end ? end + 1 : in->at;
    return end ? text : "";
}

/* Ours can be longer than a backup's own, by the folders that files are set aside in. */
static const char *take_path(struct input *in)
{
    const char *path = take_text(in);
    const char *rest = path;
    for (int depth = 0; depth < 4 && strlen(rest) >= PATH_IN_BACKUP_MAX; depth++) {
        size_t length = strcspn(rest, "/");
        if (!rest[length] || length > NAME_MAX || strspn(rest, ".") == length)
            break;
        rest += length + 1;
    }
    in->failed |= !path_is_safe(rest);
    return path;
}

static void take_extents(struct input *in, const struct plan *plan, struct extent *extents,
                         uint32_t count)
{
    in->failed |= count == 0;
    for (struct extent *at = extents; at < extents + count && !in->failed; at++) {
        at->backup = (uint32_t)take_number(in, 4, UINT32_MAX);
        at->path = at->backup == FROM_ZEROS ? take_text(in) : take_path(in);
        at->from = take_number(in, 8, INT64_MAX);
        at->to = take_number(in, 8, OFFSET_MAX);
        at->size = (uint32_t)take_number(in, 4, PATCH_SPAN_MAX);
        in->failed |= (at->backup < FROM_ZEROS && at->backup >= plan->backups.count) ||
                      at->size == 0 || (at > extents && at->to < at[-1].to + at[-1].size) ||
                      at->to + at->size - extents->to > PATCH_SPAN_MAX;
    }
}

static void take_step(struct input *in, struct plan *plan)
{
    struct extent extents[EXTENTS_MAX];
    struct step step = {.kind = (enum step_kind)take_number(in, 1, STEP_REMOVE_FOLDER)};
    if (step.kind != STEP_BARRIER)
        step.path = take_path(in);
    if (step.kind == STEP_MOVE)
        step.to = take_path(in);
    if (step.kind == STEP_RESIZE)
        step.size = take_number(in, 8, OFFSET_MAX);
    if (step.kind == STEP_PATCH) {
        step.sparse = take_number(in, 1, 1);
        step.checksum = (uint32_t)take_number(in, 4, UINT32_MAX);
        step.extent_count = (uint32_t)take_number(in, 4, EXTENTS_MAX);
        step.extents = extents;
        take_extents(in, plan, extents, step.extent_count);
    }
    if (!in->failed)
        plan_add(plan, step);
}

static void take_file(struct input *in, struct plan *plan)
{
    struct known_file file = {.path = take_path(in)};
    file.size = take_number(in, 8, INT64_MAX);
    file.stride = (uint32_t)take_number(in, 4, UINT32_MAX);
    file.whole = take_number(in, 8, UINT64_MAX);
    file.unwritten = take_number(in, 8, UINT64_MAX);
    size_t count = plan->files.count;
    in->failed |=
        !file.stride || (count && strcmp(plan->files.items[count - 1].path, file.path) >= 0);
    if (!in->failed)
        plan_add_file(plan, file);
}

bool plan_file_parse(const uint8_t *bytes, size_t size, struct plan *plan, const char **note,
                     size_t *length, struct error *err)
{
    *plan = (struct plan){0};
    if (size < HEADER_SIZE || memcmp(bytes, MAGIC, AT_VERSION) != 0)
        return error_set(err, CODE_JOURNAL_DAMAGED, "it does not begin as a plan does");
    uint32_t version = get_le32(bytes + AT_VERSION);
    if (version < 1 || version > VERSION)
        return error_set(err, CODE_JOURNAL_DAMAGED,
                         "it has format version %" PRIu32 ", and this release reads up to %d",
                         version, VERSION);
    *length = get_le64(bytes + AT_LENGTH);
    if (*length < HEADER_SIZE || *length > size ||
        get_le32(bytes + AT_CHECKSUM) != checksum(bytes, *length))
        return error_set(err, CODE_JOURNAL_DAMAGED, "it is cut, or fails its checksum");

    struct input in = {bytes + HEADER_SIZE, bytes + *length, false};
    *note = arena_strdup(&plan->arena, take_text(&in));
    for (uint64_t count = take_number(&in, 4, size); count && !in.failed; count--) {
        const char *name = take_text(&in);
        plan_add_backup(plan, name, take_text(&in));
    }
    for (uint64_t count = take_number(&in, 8, size); count && !in.failed; count--)
        take_step(&in, plan);
    for (uint64_t count = version > 1 ? take_number(&in, 8, size) : 0; count && !in.failed; count--)
        take_file(&in, plan);

    if (!*note || plan->out_of_memory)
        return error_no_memory(err);
    return (!in.failed && in.end - in.at < ALIGNMENT) ||
           error_set(err, CODE_JOURNAL_DAMAGED, "it has a step that no run would have planned");
}
