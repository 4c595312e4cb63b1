#include "store/store.h"

#include <inttypes.h>

#include "store/folder.h"
#include "store/listing.h"
#include "store/parts.h"
#include "store/single.h"
#include "store/stream_folder.h"
#include "store/tape.h"
#include "support/path.h"

bool store_is_folder(const struct context *context, const char *path)
{
    struct path stream;
    struct error ignored;
    return fs_is_folder(context->fs, path) &&
           !(stream_folder_find(context, path, &stream, &ignored) && *stream.text);
}

static bool list_by_kind(struct store *store, bool joins_parts, struct error *err)
{
    if (!same_text(store->path, "-") && fs_is_folder(store->context->fs, store->path)) {
        struct path stream;
        store->kind = STORE_FOLDER;
        store->form = "folder";
        if (!stream_folder_find(store->context, store->path, &stream, err))
            return false;
        if (!*stream.text)
            return folder_list(store, err);
        const char *kept = arena_strdup(&store->state->arena, stream.text);
        if (!kept)
            return error_no_memory(err);
        store->path = kept;
        store->kind = STORE_FILE;
    }
    return (!joins_parts || parts_find(store, err)) && single_list(store, err);
}

static bool open_store(struct store *store, const struct context *context, const char *path,
                       const struct store_plan *plan, bool joins_parts, struct error *err)
{
    *store = (struct store){.context = context, .path = "", .kind = STORE_FILE, .form = "file"};
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    store->state = calloc(1, sizeof *store->state);
    const char *kept = store->state ? arena_strndup(&store->state->arena, path, length) : NULL;
    if (!kept)
        return error_no_memory(err);
    store->path = kept;
    store->state->plan = *plan;

    bool ok = list_by_kind(store, joins_parts, err);
    listing_sort(store);
    vec_sort(&store->extras, compare_texts);
    return ok;
}

static bool has_checkpoints(const struct store *store)
{
    for (size_t i = 0; i < store->count; i++)
        if (!strchr(store->entries[i].path, '/') && strstr(store->entries[i].path, "_checkpoints"))
            return true;
    return false;
}

bool store_open_planned(struct store *store, const struct context *context, const char *path,
                        const struct store_plan *plan, struct error *err)
{
    if (open_store(store, context, path, plan, true, err))
        return true;
    if (!store->parts.count || !error_is_damage(err) || !has_checkpoints(store))
        return false;

    /* What looked like its next part may be another backup, such as inc02 after inc01. */
    struct store alone;
    struct error ignored;
    bool is_whole =
        open_store(&alone, context, store->path, plan, false, &ignored) && has_checkpoints(&alone);
    store_close(is_whole ? store : &alone);
    if (is_whole)
        *store = alone;
    return is_whole;
}

bool store_probe(struct store *store, const struct context *context, const char *path,
                 head_rule *head_size, struct error *err)
{
    return store_open_planned(store, context, path, &(struct store_plan){.head_size = head_size},
                              err);
}

/* Each may need the largest window that zstd allows without being asked. */
unsigned store_streams_at_once(const struct context *context)
{
    return (unsigned)min_u64(context->threads, 1 + context->memory / (128 * MIB));
}

bool store_tap_input(struct store *store, const struct context *context, head_rule *head_size,
                     struct store_tap *tap, struct error *err)
{
    return open_store(store, context, "-", &(struct store_plan){.head_size = head_size, .tap = tap},
                      false, err);
}

bool store_has_part(const struct store *store, const char *path)
{
    for (size_t i = 1; i < store->parts.count; i++)
        if (same_text(store->parts.items[i], path))
            return true;
    return false;
}

void store_close(struct store *store)
{
    if (store->state && !store->state->is_loan) {
        vec_free(&store->extras);
        vec_free(&store->parts);
    }
    if (store->state) {
        vec_each (content, &store->state->contents)
            content_free(*content);
        vec_free(&store->state->contents);
        vec_each (tape, &store->state->tapes)
            tape_free(*tape);
        vec_free(&store->state->tapes);
        arena_free(&store->state->arena);
        free(store->state);
    }
    free(store->entries);
    *store = (struct store){0};
}

const struct store_entry *store_find(const struct store *store, const char *path)
{
    if (store->count == 0)
        return NULL;
    return bsearch(&path, store->entries, store->count, sizeof *store->entries, compare_texts);
}

/* The number of entries that sort before `folder` and then `last`. */
static size_t count_before(const struct store *store, const char *folder, char last)
{
    size_t length = strlen(folder);
    size_t low = 0;
    for (size_t high = store->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const char *path = store->entries[middle].path;
        int order = strncmp(path, folder, length);
        if (order < 0 || (order == 0 && (uint8_t)path[length] < (uint8_t)last))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t store_find_below(const struct store *store, const char *folder,
                        const struct store_entry **first)
{
    size_t start = count_before(store, folder, '/');
    size_t count = count_before(store, folder, '/' + 1) - start;
    *first = count ? &store->entries[start] : NULL;
    return count;
}

const char *store_entry_packed_path(const struct store_entry *entry)
{
    return entry->content && entry->content->place != CONTENT_FILE ? entry->content->origin : NULL;
}

bool store_entry_has_landed(const struct store_entry *entry)
{
    return entry && entry->content && entry->content->place == CONTENT_LANDED &&
           entry->content->number;
}

static bool open_landed(const struct store_content *content, struct source *out, struct error *err)
{
    struct path path;
    if (!landing_path(content, &path, err) ||
        !source_open_file(out, content->landing->fs, path.text, FILE_INSIDE, err))
        return false;
    out->is_ours = true;
    return true;
}

static bool open_pieces(const struct store *store, struct store_content *content,
                        struct source *out, struct error *err)
{
    struct source source = {
        .borrowed = content->place != CONTENT_STREAM,
        .is_ours = content->place == CONTENT_SPOOL,
        .fetch = content->place == CONTENT_TAPE ? tape_fetch : NULL,
        .fetch_context = content,
        .pieces = content->pieces.items,
        .piece_count = content->pieces.count,
        .in_pieces = true,
        .head_only = content->head_only,
        .head = content->head.items,
        .head_size = content->head.count,
        .size = content->size,
    };
    if (!source.borrowed &&
        !file_open(&source.file, store->context->fs, store->path, FILE_READ, err))
        return false;
    /* With no piece in it, the spool may not exist, or be in the making on another thread. */
    if (content->place == CONTENT_SPOOL && source.piece_count > 0)
        source.file = store->context->spool->file;
    *out = source;
    return true;
}

static bool open_entry(const struct store *store, const struct store_entry *entry,
                       struct source *out, struct error *err)
{
    const struct fs *fs = store->context->fs;
    *out = (struct source){0};
    if (entry->content && entry->content->place == CONTENT_FILE)
        return source_open_file(out, fs, entry->content->origin, FILE_INSIDE, err);
    if (store_entry_has_landed(entry))
        return open_landed(entry->content, out, err);
    if (entry->content)
        return open_pieces(store, entry->content, out, err);
    if (store->kind == STORE_FILE)
        return source_open_file(out, fs, store->path, FILE_READ, err);

    struct path path;
    return path_join(&path, store->path, entry->path, err) &&
           source_open_file(out, fs, path.text, FILE_INSIDE, err);
}

bool store_open_entry(const struct store *store, const struct store_entry *entry,
                      struct source *out, struct error *err)
{
    bool ok = open_entry(store, entry, out, err);
    if (ok && entry->tally && entry->tally->size == out->size)
        out->tally = entry->tally;
    return ok;
}

static bool test_sums(const struct store *store, const struct store_entry *entry,
                      const struct source *source, struct error *err)
{
    return !entry->content || content_test_sums(entry->content, &source->file, err) ||
           error_wrap(err, "%s/%s", store->path, entry->path);
}

static bool read_whole(const struct source *source, uint8_t **bytes, struct error *err)
{
    *bytes = malloc(source->size + 1);
    if (!*bytes)
        return error_no_memory(err);
    (*bytes)[source->size] = '\0';
    return source_read(source, *bytes, source->size, 0, err);
}

bool store_read_entry(const struct store *store, const struct store_entry *entry, size_t limit,
                      uint8_t **bytes, size_t *size, struct error *err)
{
    struct source source;
    *bytes = NULL;
    *size = 0;
    bool ok = store_open_entry(store, entry, &source, err) &&
              (source.size <= limit ||
               error_set(err, CODE_LIMIT, "%s/%s has %" PRIu64 " bytes, more than %zu", store->path,
                         entry->path, source.size, limit)) &&
              test_sums(store, entry, &source, err) && read_whole(&source, bytes, err);
    if (ok) {
        *size = source.size;
    } else {
        free(*bytes);
        *bytes = NULL;
    }
    source_close(&source);
    return ok;
}

bool store_check_entry(const struct store *store, const struct store_entry *entry,
                       struct error *err)
{
    if (!entry->content || entry->content->sums.count == 0)
        return true;
    struct source source;
    bool ok = store_open_entry(store, entry, &source, err) && test_sums(store, entry, &source, err);
    source_close(&source);
    return ok;
}
