#include "store/single.h"

#include <errno.h>
#include <unistd.h>

#include "store/decoder.h"
#include "store/listing.h"
#include "store/xbstream.h"
#include "support/path.h"

/* One read holds the end of a file and the header after it, or several small files. */
enum { INDEX_STEP = 4 * KIB };

static const char *const forms[] = {
    [PACKING_NONE] = "xbstream",
    [PACKING_GZIP] = "xbstream in gzip",
    [PACKING_ZSTD] = "xbstream in zstd",
    [PACKING_LZ4] = "xbstream in lz4",
    [PACKING_QPRESS] = "xbstream in qpress",
};

static bool list_as_file(struct store *store, struct error *err)
{
    store->kind = STORE_FILE;
    store->form = "file";
    return listing_add(store, path_name(store->path), NULL, err);
}

/* Even a part of the magic counts: that is a stream cut very early. */
static bool begins_as_stream(const struct reader *reader)
{
    size_t seen = min_u64(reader_available(reader), XBSTREAM_MAGIC_SIZE);
    return seen > 0 && memcmp(reader_bytes(reader), XBSTREAM_MAGIC, seen) == 0;
}

static bool list_from(struct store *store, struct reader **stack, const struct source *source,
                      struct error *err)
{
    enum packing packing;
    if (!decoder_detect(*stack, &packing, err))
        return false;
    /* A file named as a backup's packed file is one, even if it is too damaged to look into. */
    if (source && packing != PACKING_NONE && is_packed_name(store->path)) {
        enum file_role role = listing_plain_role(store, path_name(store->path));
        if (role != ROLE_STRAY && role != ROLE_UNSURE)
            return list_as_file(store, err);
    }
    if (packing == PACKING_XBCRYPT)
        return error_set(err, CODE_UNSUPPORTED,
                         "it is encrypted as a whole; pipe it through xbcrypt --decrypt");
    if (source && packing != PACKING_NONE) {
        reader_close(*stack);
        if (!(*stack = reader_of_source(source, READER_STEP)))
            return error_no_memory(err);
    }

    store->kind = STORE_STREAM;
    store->form = forms[packing];
    struct decoder_options options = {.memory = store->context->memory};
    if (!decoder_push(stack, packing, &options, err) ||
        !reader_fill(*stack, XBSTREAM_MAGIC_SIZE, err))
        return false;
    if (begins_as_stream(*stack))
        return xbstream_list(
            store, *stack, source && packing == PACKING_NONE ? CONTENT_STREAM : CONTENT_SPOOL, err);
    if (source && (strstr(path_name(store->path), ".xbstream") || ends_with(store->path, ".xb") ||
                   strstr(path_name(store->path), ".mbstream")))
        return error_set(err, reader_available(*stack) ? CODE_STREAM_DAMAGED : CODE_STREAM_CUT,
                         "it is named as a stream, but does not begin as one");
    if (source)
        return list_as_file(store, err);
    return reader_available(*stack) == 0
               ? error_set(err, CODE_STREAM_CUT, "it is empty")
               : error_set(err, CODE_NOT_A_BACKUP, "it is not an xbstream");
}

/* `source` is the same file as `file` if that can be read at random, and else NULL. */
static bool list_open(struct store *store, const struct file *file, const struct source *source,
                      struct error *err)
{
    if (!source)
        store->state->head_size = NULL; /* a pipe cannot be read a second time */
    struct reader *stack =
        source ? reader_of_source(source, INDEX_STEP) : reader_of_pipe(file, READER_STEP);
    bool ok = stack ? list_from(store, &stack, source, err) : error_no_memory(err);
    reader_close(stack);
    if (ok)
        return true;
    if (err->code == CODE_PACKED_DAMAGED)
        err->code = CODE_STREAM_DAMAGED;
    return error_wrap(err, "%s", file->path);
}

bool single_list(struct store *store, struct error *err)
{
    const struct fs *fs = store->context->fs;
    if (same_text(store->path, "-")) {
        char name[] = "standard input";
        return list_open(store, &(struct file){fs, STDIN_FILENO, .path = name}, NULL, err);
    }

    struct source source;
    if (!source_open_file(&source, fs, store->path, FILE_READ, err)) {
        if (err->os_code == ENOENT || err->os_code == ENOTDIR)
            return error_set(err, CODE_NOT_A_BACKUP, "%s does not exist", store->path);
        return false;
    }
    bool ok = list_open(store, &source.file, S_ISREG(source.owner.mode) ? &source : NULL, err);
    source_close(&source);
    return ok;
}
