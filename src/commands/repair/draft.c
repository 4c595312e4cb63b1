#include "commands/repair/draft.h"

#include "prepare/writing.h"
#include "support/bytes.h"
#include "support/path.h"

void draft_init(struct draft *draft, const struct context *real, const char *base)
{
    *draft = (struct draft){.fs = {draft_fs_call},
                            .self = draft,
                            .real = real,
                            .base = base,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
}

void draft_free(struct draft *draft)
{
    vec_each (file, &draft->files)
        vec_free(&(*file)->content.patches);
    vec_free(&draft->files);
    name_tree_free(&draft->by_path);
    vec_free(&draft->handles);
    arena_free(&draft->arena);
}

struct draft_file *draft_find(const struct draft *draft, const char *path)
{
    return name_tree_find(&draft->by_path, path);
}

/* The first `length` bytes of `path`, which are a folder unless they are all of it. */
static struct draft_file *touch_part(struct draft *draft, const char *path, size_t length,
                                     struct draft_file *parent, struct error *err)
{
    struct path whole;
    struct stat status = {0};
    bool is_folder = path[length] != '\0';
    if (!path_format(&whole, err, "%s/%.*s", draft->base, (int)length, path))
        return NULL;
    struct draft_file *file = draft_find(draft, whole.text + strlen(draft->base) + 1);
    if (file)
        return file;

    file = arena_alloc(&draft->arena, sizeof *file);
    if (!file || !(file->path = arena_strndup(&draft->arena, path, length))) {
        error_format(err, CODE_NO_MEMORY, 0, "out of memory");
        return NULL;
    }
    if (!fs_stat(draft->real->fs, whole.text, &status, &file->existed, err))
        return NULL;
    if (file->existed && !(is_folder ? S_ISDIR(status.st_mode) : S_ISREG(status.st_mode))) {
        error_format(err, CODE_UNSAFE_PATH, 0, "%s is not a %s", whole.text,
                     is_folder ? "folder" : "file");
        return NULL;
    }
    if (is_folder)
        file->content.backing = BACKING_FOLDER;
    else if (file->existed)
        file->content = (struct draft_content){.backing = BACKING_KEPT,
                                               .home = file,
                                               .backing_size = (uint64_t)status.st_size,
                                               .size = (uint64_t)status.st_size};
    file->number = draft->files.count;
    if (!vec_push(&draft->files, file) || !name_tree_add(&draft->by_path, file)) {
        error_format(err, CODE_NO_MEMORY, 0, "out of memory");
        return NULL;
    }
    if (parent) {
        file->next_sibling = parent->first_child;
        parent->first_child = file;
    }
    return file;
}

struct draft_file *draft_touch(struct draft *draft, const char *path, struct error *err)
{
    if (!path_is_safe(path)) {
        error_format(err, CODE_UNSAFE_PATH, 0, "%s cannot be a file of a backup", path);
        return NULL;
    }
    struct draft_file *file = touch_part(draft, path, 0, NULL, err);
    for (const char *slash = path; file && (slash = strchr(slash, '/')); slash++)
        file = touch_part(draft, path, (size_t)(slash - path), file, err);
    return file ? touch_part(draft, path, strlen(path), file, err) : NULL;
}

static bool replace(struct draft *draft, const char *path, struct draft_content content,
                    struct error *err)
{
    struct draft_file *file = draft_touch(draft, path, err);
    if (!file)
        return false;
    vec_free(&file->content.patches);
    file->content = content;
    draft->edits++;
    return true;
}

bool draft_write(struct draft *draft, const char *path, const void *bytes, size_t size,
                 struct error *err)
{
    struct draft_content content = {BACKING_SPOOL, .backing_size = size, .size = size};
    return (!size || spool_append(draft->real->spool, bytes, size, &content.spool_offset, err)) &&
           replace(draft, path, content, err);
}

/* Nothing else adds to the spool meanwhile, so the pieces are neighbours there. */
static bool spool_source(struct draft *draft, const struct source *source, uint64_t *start,
                         struct error *err)
{
    uint8_t *buffer = malloc(COPY_BUFFER_SIZE);
    bool ok = buffer || error_no_memory(err);
    for (uint64_t at = 0, place; ok && at < source->size; at += COPY_BUFFER_SIZE) {
        size_t size = min_u64(source->size - at, COPY_BUFFER_SIZE);
        ok = source_read(source, buffer, size, at, err) &&
             spool_append(draft->real->spool, buffer, size, at ? &place : start, err);
    }
    free(buffer);
    return ok;
}

/* A file of the base may have been moved or patched by the time that it is copied. */
static bool can_copy_later(const struct draft *draft, const struct source *source)
{
    size_t length = strlen(draft->base);
    return !source->in_pieces && !source->borrowed &&
           (strncmp(source->file.path, draft->base, length) != 0 ||
            source->file.path[length] != '/');
}

bool draft_copy(struct draft *draft, const char *path, const struct source *source,
                struct error *err)
{
    struct draft_content content = {.backing = can_copy_later(draft, source) ? BACKING_COPY
                                                                             : BACKING_SPOOL,
                                    .backing_size = source->size,
                                    .size = source->size};
    if (content.backing == BACKING_COPY &&
        !(content.origin = arena_strdup(&draft->arena, source->file.path)))
        return error_no_memory(err);
    return (content.origin || spool_source(draft, source, &content.spool_offset, err)) &&
           replace(draft, path, content, err);
}

bool draft_move(struct draft *draft, const char *path, const char *to, struct error *err)
{
    struct draft_file *file = draft_touch(draft, path, err);
    if (!file || !replace(draft, to, file->content, err))
        return false;
    file->content = (struct draft_content){.backing = BACKING_GONE};
    return true;
}

bool draft_set_aside(struct draft *draft, const char *path, struct error *err)
{
    return replace(draft, path, (struct draft_content){.backing = BACKING_GONE}, err);
}

bool draft_prune(struct draft *draft, const char *folder, struct error *err)
{
    struct path inside;
    if (!path_join(&inside, folder, "db.opt", err) || !draft_touch(draft, inside.text, err))
        return false;
    draft_find(draft, folder)->prunes = true;
    return true;
}

bool draft_extend(struct draft *draft, const char *path, uint64_t size, struct error *err)
{
    struct draft_file *file = draft_touch(draft, path, err);
    if (!file)
        return false;
    if (file->content.backing == BACKING_GONE)
        file->content.backing = BACKING_SPOOL;
    file->content.size = max_u64(file->content.size, size);
    draft->edits++;
    return true;
}

bool draft_patch(struct draft *draft, const char *path, uint64_t offset, const void *bytes,
                 uint32_t size, struct error *err)
{
    struct draft_patch patch = {.offset = offset, .size = size};
    if (!draft_extend(draft, path, offset + size, err) ||
        !spool_append(draft->real->spool, bytes, size, &patch.spool_offset, err))
        return false;

    struct draft_content *content = &draft_find(draft, path)->content;
    if (offset % size || (content->patches.count && content->patches.items->size != size))
        return error_set(err, CODE_UNSUPPORTED, "%s seems to have pages of two sizes", path);
    if (!vec_reserve(&content->patches, content->patches.count + 1))
        return error_no_memory(err);
    size_t first;
    vec_lower_bound(first, &content->patches, at, content->patches.items[at].offset < offset);
    struct draft_patch *place = &content->patches.items[first];
    if (first == content->patches.count || place->offset != offset)
        memmove(place + 1, place, (content->patches.count++ - first) * sizeof *place);
    *place = patch;
    return true;
}
