/* Files that are compressed or encrypted one by one. */
#include "store/cache.h"
#include "store/decoder.h"
#include "store/listing.h"
#include "store/tape.h"
#include "support/path.h"
#include "support/workers.h"

/* Real files have two at most, and each layer has buffers of its own. */
enum { LAYERS_MAX = 4, RELEASE_STEP = MIB };

struct job {
    const char *plain_path;
    size_t entry; /* the packed one */
    struct store_content *content;
    uint64_t read; /* of the packed bytes */
    uint64_t kept; /* of the plain ones */
    bool is_unpacked;
};

struct unpacking {
    struct store *store;
    struct decoder_options options;
    VEC(struct job) jobs;
};

/* By plain name; of several files with one plain name, the least packed comes first. */
static int compare_jobs(const void *left, const void *right)
{
    const struct job *a = left;
    const struct job *b = right;
    int order = strcmp(a->plain_path, b->plain_path);
    return order ? order : compare_u64(a->entry, b->entry);
}

static tape_opener open_again;

/* The key of --decrypt-key-file is not kept, so what needs it cannot be read again. */
static bool place_content(const struct unpacking *unpacking, const struct job *job)
{
    struct store *store = unpacking->store;
    struct tape *tape = NULL;
    if (!unpacking->options.key && tape_takes(store, path_name(job->plain_path)) &&
        !(tape = tape_new(store, &store->entries[job->entry], open_again)))
        return false;
    return listing_place_content(store, job->plain_path, job->content, tape);
}

static bool plan_job(struct unpacking *unpacking, size_t index)
{
    struct store *store = unpacking->store;
    const char *path = store->entries[index].path;
    const struct store_content *packed = store->entries[index].content;
    if (!is_packed_name(path) ||
        (packed && packed->head_only && packed->head.count < packed->size) ||
        (listing_plain_role(store, path) == ROLE_STRAY && !is_packed_by_producer(path)))
        return true;
    struct job job = {
        .plain_path = arena_strndup(&store->state->arena, path, plain_name_length(path)),
        .entry = index,
    };
    if (!job.plain_path)
        return false;
    if (store_find(store, job.plain_path))
        return true;
    /* An earlier opening of this backup may have unpacked the file already. */
    const struct store *kept = store_find_kept(store);
    const struct store_entry *earlier = kept ? store_find(kept, job.plain_path) : NULL;
    const char *origin = earlier ? store_entry_packed_path(earlier) : NULL;
    job.is_unpacked = origin && same_text(origin, path);
    job.content = job.is_unpacked ? earlier->content
                                  : listing_new_content(store, job.plain_path, CONTENT_SPOOL);
    if (!job.content)
        return false;
    if (!job.is_unpacked) {
        job.content->origin = path;
        job.content->has_digest = false; /* a manifest knows it in its packed form */
        job.content->tap = NULL;
    }
    return (job.is_unpacked || place_content(unpacking, &job)) && vec_push(&unpacking->jobs, job);
}

static bool plan_jobs(struct unpacking *unpacking, struct error *err)
{
    for (size_t i = 0; i < unpacking->store->count; i++)
        if (unpacking->store->entries[i].role == ROLE_STRAY && !plan_job(unpacking, i))
            return error_no_memory(err);

    vec_sort(&unpacking->jobs, compare_jobs);
    struct job *jobs = unpacking->jobs.items;
    size_t kept = 0;
    for (size_t i = 0; i < unpacking->jobs.count; i++)
        if (kept == 0 || !same_text(jobs[kept - 1].plain_path, jobs[i].plain_path))
            jobs[kept++] = jobs[i];
    unpacking->jobs.count = kept;
    return true;
}

/* Stacks a decoder for each suffix. `*is_known` is false if some layer is in no known format. */
static bool push_decoders(struct reader **stack, const char *suffixes,
                          const struct decoder_options *options, bool *is_known, struct error *err)
{
    *is_known = true;
    const char *unread = suffixes + strlen(suffixes);
    for (unsigned layers = 0; unread > suffixes; layers++) {
        unread = memrchr(suffixes, '.', (size_t)(unread - suffixes));
        enum packing packing;
        if (layers == LAYERS_MAX)
            return error_set(err, CODE_LIMIT, "it is packed more than %d times", LAYERS_MAX);
        if (!decoder_detect(*stack, &packing, err))
            return false;
        if (packing == PACKING_NONE) {
            /* An empty file stays empty in every format but qpress, which has a header. */
            *is_known = reader_available(*stack) == 0 && !starts_with(unread, ".qp");
            if (!*is_known)
                return true;
        }
        if (!decoder_push(stack, packing, options, err))
            return false;
    }
    return true;
}

static bool open_again(const struct store *store, const struct store_entry *packed,
                       struct source *source, struct reader **stack, struct error *err)
{
    bool is_known;
    struct decoder_options options = {.memory = store->context->memory};
    if (!store_open_entry(store, packed, source, err))
        return false;
    if (!(*stack = reader_of_source(source, READER_STEP)))
        return error_no_memory(err);
    if (!push_decoders(stack, packed->path + plain_name_length(packed->path), &options, &is_known,
                       err))
        return false;
    return is_known || error_set(err, CODE_INPUT_CHANGED, "%s/%s was changed during the run",
                                 store->path, packed->path);
}

/* A packed file from a pipe makes room as it lands, unless its hash must yet be read from it. */
static bool gives_way(const struct store_content *packed, const struct store_content *plain)
{
    return plain->place == CONTENT_LANDED && packed && packed->place == CONTENT_SPOOL &&
           !packed->digest.is_void && !packed->digest.first_is_stale;
}

static bool drain(struct reader *reader, const struct store_content *packed,
                  struct store_content *content, struct intake *intake, struct error *err)
{
    for (uint64_t released = 0;;) {
        if (!reader_fill(reader, 1, err))
            return false;
        size_t size = reader_available(reader);
        uint64_t read = reader_file_position(reader);
        if (gives_way(packed, content) && (size == 0 || read - released >= RELEASE_STEP)) {
            content_release(packed, intake->spool, released, read);
            released = read;
        }
        if (size == 0)
            return content_finish(content, intake, err);
        intake->position = reader->position;
        if (!content_take(content, intake, content->size, reader_bytes(reader), size, err))
            return false;
        reader_consume(reader, size);
    }
}

static bool unpack_from(const struct unpacking *unpacking, struct job *job, struct reader **stack,
                        struct error *err)
{
    const struct store *store = unpacking->store;
    if (listing_plain_role(store, job->plain_path) == ROLE_UNSURE) {
        enum packing packing;
        if (!decoder_detect(*stack, &packing, err))
            return false;
        if (packing == PACKING_NONE)
            return true;
    }

    bool is_known;
    const char *suffixes = job->content->origin + strlen(job->plain_path);
    if (!push_decoders(stack, suffixes, &unpacking->options, &is_known, err))
        return false;
    if (!is_known && reader_available(*stack) > 0 && xbcrypt_key_is_unproven(*stack))
        return error_set(err, CODE_KEY_WRONG, "the key of --decrypt-key-file does not decrypt it");
    if (!is_known)
        return error_set(err, CODE_PACKED_DAMAGED, "it does not begin as a packed file does");
    struct intake intake = {.spool = store->context->spool};
    job->is_unpacked =
        drain(*stack, store->entries[job->entry].content, job->content, &intake, err);
    job->kept = intake.kept;
    lander_close(&intake.lander);
    return job->is_unpacked;
}

static bool run_job(void *context, unsigned worker, size_t index, struct error *err)
{
    (void)worker;
    const struct unpacking *unpacking = context;
    const struct store *store = unpacking->store;
    struct job *job = &unpacking->jobs.items[index];
    const struct store_entry *entry = &store->entries[job->entry];
    if (job->is_unpacked)
        return true;

    /* A frame of lz4 or zstd need not have a checksum of its own. */
    struct source source;
    if (!store_check_entry(store, entry, err) || !store_open_entry(store, entry, &source, err))
        return false;
    struct reader *stack = reader_of_source(&source, READER_STEP);
    bool ok = stack ? unpack_from(unpacking, job, &stack, err) : error_no_memory(err);
    job->read = reader_file_position(stack);
    reader_close(stack);
    source_close(&source);
    if (ok)
        return true;
    if (err->code == CODE_STREAM_CUT)
        err->code = CODE_PACKED_DAMAGED;
    return store->kind == STORE_FILE ? error_wrap(err, "%s", store->path)
                                     : error_wrap(err, "%s/%s", store->path, entry->path);
}

static bool run_jobs(struct unpacking *unpacking, struct error *err)
{
    const struct store *store = unpacking->store;
    struct spool *spool = store->context->spool;
    struct unpacked_share share = {0};
    if (unpacking->options.key && !spool_seal(spool, err))
        return false;
    if (workers_run(store->context->threads, unpacking->jobs.count, run_job, unpacking, err))
        return true;

    for (size_t i = 0; err->code == CODE_NO_SPACE && i < unpacking->jobs.count; i++) {
        const struct job *job = &unpacking->jobs.items[i];
        struct source source;
        struct error ignored;
        if (store_open_entry(store, &store->entries[job->entry], &source, &ignored))
            share.total += source.size;
        share.read += job->read;
        share.kept += job->kept;
        source_close(&source);
    }
    content_tell_space(spool, &share, err);
    return false;
}

static void list_unpacked(struct unpacking *unpacking)
{
    struct store *store = unpacking->store;
    vec_each (job, &unpacking->jobs) {
        if (!job->is_unpacked)
            continue;
        store->entries[job->entry] = (struct store_entry){
            job->plain_path, job->content, .role = listing_plain_role(store, job->plain_path)};
        store->has_packed = true;
    }
    listing_sort(store);
}

bool store_unpack(struct store *store, const uint8_t *key, size_t key_size, struct error *err)
{
    struct unpacking unpacking = {
        .store = store,
        .options = {.memory = store->context->memory, .key = key, .key_size = key_size}};
    bool ok = plan_jobs(&unpacking, err);
    if (ok && unpacking.jobs.count > 0) {
        ok = run_jobs(&unpacking, err);
        list_unpacked(&unpacking);
        if (store->state->contents.count && !store_keep(store, err))
            ok = false;
    }
    vec_free(&unpacking.jobs);
    return ok;
}
