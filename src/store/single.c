#include "store/single.h"

#include <errno.h>
#include <unistd.h>

#include "store/listing.h"
#include "store/parts.h"
#include "store/tape.h"
#include "store/tar.h"
#include "store/wrapping.h"
#include "store/xbstream.h"
#include "support/path.h"

/* One read holds the end of a file and the header after it, or several small files. */
enum { INDEX_STEP = 4 * KIB };
enum { FRAMES_SHARE = 24, FRAMES_MEMORY_MAX = 32 * MIB };

static bool list_as_file(struct store *store, struct error *err)
{
    store->kind = STORE_FILE;
    store->form = "file";
    return listing_add(store, path_name(store->path), NULL, err);
}

static bool is_named_as_stream(const char *path)
{
    const char *name = path_name(path);
    return strstr(name, ".xbstream") || strstr(name, ".mbstream") || ends_with(name, ".xb");
}

static bool is_named_as_backup_file(const struct store *store)
{
    enum file_role role = listing_plain_role(store, path_name(store->path));
    return role != ROLE_STRAY && role != ROLE_UNSURE;
}

/* What is neither a stream nor a tar can only be a file on its own. */
static bool list_other(struct store *store, const struct reader *reader, bool is_file,
                       struct error *err)
{
    bool is_empty = reader_available(reader) == 0;
    if (!is_file)
        return is_empty ? error_set(err, CODE_STREAM_CUT, "it is empty")
                        : error_set(err, CODE_NOT_A_BACKUP, "it is not an xbstream or a tar");
    if (!is_named_as_backup_file(store) && !parts_refuse_later(store, err))
        return false;
    if (is_named_as_stream(store->path))
        return error_set(err, is_empty ? CODE_STREAM_CUT : CODE_STREAM_DAMAGED,
                         "it is named as a stream, but does not begin as one");
    return list_as_file(store, err);
}

static bool name_form(struct store *store, enum holding holds, enum packing packing)
{
    const char *form =
        arena_printf(&store->state->arena, "%s%s%s%s", holds == HOLDS_TAR ? "tar" : "xbstream",
                     packing == PACKING_NONE ? "" : " in ", packing_name(packing),
                     store->parts.count ? ", split" : "");
    store->form = form ? form : store->form;
    return form != NULL;
}

/* A probe is one of many that run at once. Working ahead holds several times what is decoded. */
static bool unwrap(const struct store *store, struct reader **stack, enum packing *packing,
                   enum holding *holds, struct error *err)
{
    const struct context *context = store->context;
    uint64_t share = context->memory / FRAMES_SHARE / store_streams_at_once(context);
    struct decoder_options options = {
        .memory = context->memory,
        .threads = store->state->plan.head_size ? 1 : context->threads,
        .frames_memory = min_u64(share, FRAMES_MEMORY_MAX),
    };
    return wrapping_open(stack, &options, packing, holds, err);
}

static bool open_again(const struct store *store, const struct store_entry *packed,
                       struct source *source, struct reader **stack, struct error *err)
{
    (void)packed;
    enum packing packing;
    enum holding holds;
    if (!store->parts.count &&
        !source_open_file(source, store->context->fs, store->path, FILE_READ, err))
        return false;
    *stack = store->parts.count ? reader_of_parts(store) : reader_of_source(source, READER_STEP);
    return *stack ? unwrap(store, stack, &packing, &holds, err) : error_no_memory(err);
}

static bool list_stream(struct store *store, struct reader **stack, const struct source *source,
                        enum packing packing, enum holding holds, struct intake *intake,
                        struct error *err)
{
    enum content_place place = source && packing == PACKING_NONE ? CONTENT_STREAM : CONTENT_SPOOL;
    if ((source || store->parts.count) &&
        !(store->state->own_tape = tape_new(store, NULL, open_again)))
        return error_no_memory(err);
    /* A probe is one of many that run at once. */
    if (packing != PACKING_NONE && store->context->threads > 1 && !store->state->plan.head_size)
        reader_work_ahead(stack);
    return holds == HOLDS_TAR ? tar_list(store, *stack, place, intake, err)
                              : xbstream_list(store, *stack, place, intake, err);
}

/* `source` is what `*stack` reads if that can be read at random, and else NULL. */
static bool list_from(struct store *store, struct reader **stack, const struct source *source,
                      struct intake *intake, struct error *err)
{
    enum packing packing;
    enum holding holds;
    if (!decoder_detect(*stack, &packing, err))
        return false;
    if (source && packing != PACKING_NONE) {
        /* A file named as a backup's packed file is one, even if it is too damaged to look into. */
        if (is_packed_name(store->path) && is_named_as_backup_file(store))
            return list_as_file(store, err);
        reader_close(*stack);
        if (!(*stack = reader_of_source(source, READER_STEP)))
            return error_no_memory(err);
    }

    store->kind = STORE_STREAM;
    bool ok = unwrap(store, stack, &packing, &holds, err);
    if (!name_form(store, holds, packing))
        return error_no_memory(err);
    if (!ok)
        return false;
    if (holds == HOLDS_XBSTREAM || holds == HOLDS_TAR)
        return list_stream(store, stack, source, packing, holds, intake, err);
    if (holds == HOLDS_FOREIGN && !(source && is_named_as_backup_file(store)))
        return wrapping_refuse(*stack, err);
    return list_other(store, *stack, source != NULL, err);
}

/* Closes `stack`, which is NULL if memory ran out. */
static bool list_open(struct store *store, struct reader *stack, const struct source *source,
                      const char *name, struct error *err)
{
    struct spool *spool = store->context->spool;
    struct unpacked_share share = {.total = source ? source->size : parts_size(store)};
    struct intake intake = {.spool = spool};
    /* What comes through a pipe may have been decrypted on its way. */
    bool ok = stack ? source || store->parts.count || spool_seal(spool, err) : error_no_memory(err);
    ok = ok && list_from(store, &stack, source, &intake, err);
    lander_close(&intake.lander);
    share.kept = intake.kept;
    share.read = reader_file_position(stack);
    reader_close(stack);
    if (ok)
        return true;
    content_tell_space(spool, &share, err);
    if (err->code == CODE_PACKED_DAMAGED)
        err->code = CODE_STREAM_DAMAGED;
    if (err->code == CODE_STREAM_DAMAGED || err->code == CODE_STREAM_CUT)
        parts_blame(store, err);
    return error_wrap(err, "%s", name);
}

static bool list_pipe(struct store *store, const struct file *pipe, struct error *err)
{
    if (!store->state->plan.tap)
        store->state->plan.head_size = NULL; /* a pipe cannot be read a second time */
    return list_open(store, reader_of_pipe(pipe, READER_STEP), NULL, pipe->path, err);
}

bool single_list(struct store *store, struct error *err)
{
    const struct fs *fs = store->context->fs;
    if (same_text(store->path, "-")) {
        char name[] = "standard input";
        return list_pipe(store, &(struct file){fs, STDIN_FILENO, .path = name}, err);
    }
    if (store->parts.count)
        return list_open(store, reader_of_parts(store), NULL, store->path, err);

    struct source source;
    if (!source_open_file(&source, fs, store->path, FILE_READ, err)) {
        if (err->os_code == ENOENT || err->os_code == ENOTDIR)
            return error_set(err, CODE_NOT_A_BACKUP, "%s does not exist", store->path);
        return false;
    }
    bool ok = S_ISREG(source.owner.mode) ? list_open(store, reader_of_source(&source, INDEX_STEP),
                                                     &source, store->path, err)
                                         : list_pipe(store, &source.file, err);
    source_close(&source);
    return ok;
}
