#include "store/tape.h"

#include "innodb/page/page.h"
#include "store/listing.h"
#include "store/reader.h"
#include "support/workers.h"

enum {
    /* Whatever the size of a page, none lies in two blocks. */
    BLOCK = PAGE_SIZE_MAX,
    STRETCH_MAX = MIB,
    /* A view reads these of every table: the header, the change buffer's bitmap, the inodes and
     * the first root. */
    FIRST_PAGES = 4,
    /* A delta's page lists are at multiples of this, with the smallest pages. */
    CLUSTER_MIN = PAGE_SIZE_MIN * PAGE_SIZE_MIN / 4,
    MISSES_MAX = 3,
};

/* Marks the place of a retained piece as one in the spool's memory, and not in its file. */
#define IS_HELD (UINT64_C(1) << 63)

struct tape {
    struct store store; /* a copy, since a store may move; its entries are not used */
    struct store_entry packed;
    tape_opener *open;
    VEC(struct store_content *) contents;

    pthread_mutex_t lock; /* for what follows, and for what the contents have retained */
    unsigned misses;
    const uint8_t *window; /* the bytes that are passing */
    uint64_t window_start;
    size_t window_size;
};

struct tape *tape_new(struct store *store, const struct store_entry *packed, tape_opener *open)
{
    struct tape *tape = arena_alloc(&store->state->arena, sizeof *tape);
    if (!tape || !vec_push(&store->state->tapes, tape))
        return NULL;
    *tape = (struct tape){*store, .open = open, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (packed)
        tape->packed = *packed;
    return tape;
}

void tape_free(struct tape *tape)
{
    vec_free(&tape->contents);
}

/* The dictionary and the undo logs are read at random, and so is MySQL 8's mysql.ibd. */
bool tape_takes(const struct store *store, const char *name)
{
    return store->state->plan.reads_again && !starts_with(name, "mysql.ibd") &&
           (ends_with(name, ".ibd") || ends_with(name, ".ibd.delta"));
}

bool tape_add(struct tape *tape, struct store_content *content, const char *name)
{
    content->place = CONTENT_TAPE;
    content->tape = tape;
    content->is_delta = ends_with(name, ".delta");
    if (content->is_delta && tape->store.state->plan.is_newest)
        content->retains_until = UINT64_MAX;
    return vec_push(&tape->contents, content);
}

bool store_entry_is_taped(const struct store_entry *entry)
{
    return entry && entry->content && entry->content->place == CONTENT_TAPE &&
           entry->content->lacks_bytes;
}

/* What is retained. These are called with the lock held, or while the store is listed. */

static uint64_t round_up(uint64_t offset)
{
    return (offset + BLOCK - 1) / BLOCK * BLOCK;
}

/* The first retained piece that ends after `at`. */
static size_t find_retained(const struct store_content *content, uint64_t at)
{
    const struct source_piece *pieces = content->retained.items;
    size_t first;
    vec_lower_bound(first, &content->retained, i, pieces[i].start + pieces[i].size <= at);
    return first;
}

static bool insert_retained(struct store_content *content, size_t place, struct source_piece piece)
{
    struct source_piece *before = place ? &content->retained.items[place - 1] : NULL;
    if (before && before->start + before->size == piece.start &&
        before->at + before->size == piece.at) {
        before->size += piece.size;
        return true;
    }
    if (!vec_push(&content->retained, piece))
        return false;
    struct source_piece *own = &content->retained.items[place];
    memmove(own + 1, own, (content->retained.count - 1 - place) * sizeof *own);
    *own = piece;
    return true;
}

/* Spools those of the bytes at `at` of the tape that are not there yet. */
static bool retain(struct store_content *content, uint64_t at, const uint8_t *bytes, size_t size,
                   struct error *err)
{
    struct spool *spool = content->tape->store.context->spool;
    for (uint64_t from = at, end = at + size; from < end;) {
        size_t place = find_retained(content, from);
        struct source_piece next = place < content->retained.count
                                       ? content->retained.items[place]
                                       : (struct source_piece){.start = end};
        if (next.start <= from) {
            from = next.start + next.size;
            continue;
        }
        struct source_piece piece = {from, .size = min_u64(end, next.start) - from};
        uint8_t *room = spool_hold(spool, piece.size, content->tape->store.context->memory);
        if (room) {
            memcpy(room, bytes + (from - at), piece.size);
            piece.at = IS_HELD | (uint64_t)(room - spool->memory);
        } else if (!content_append(spool, bytes + (from - at), &piece, err)) {
            return false;
        }
        if (!insert_retained(content, place, piece))
            return error_no_memory(err);
        from += piece.size;
    }
    return true;
}

/* Listing */

/* Whether a view will read the block at `start`, which begins with `bytes`, before any pass. */
static bool is_read_early(const struct store_content *content, uint64_t start, const uint8_t *bytes,
                          size_t size)
{
    uint64_t list_size = content->is_delta ? BLOCK : 0;
    if (start <= list_size || size < PAGE_AT_BODY)
        return true;
    if (start < list_size + (uint64_t)FIRST_PAGES * BLOCK && page_number(bytes) < FIRST_PAGES)
        return true;
    return content->is_delta && start % CLUSTER_MIN == 0 &&
           strncasecmp((const char *)bytes, "xtra", 4) == 0;
}

void tape_note_break(struct store_content *content, uint64_t start)
{
    content->retains_until = max_u64(content->retains_until, round_up(start));
}

bool tape_note(struct store_content *content, struct source_piece piece, const uint8_t *bytes,
               struct error *err)
{
    for (size_t done = 0, part; done < piece.size; done += part) {
        uint64_t start = piece.start + done;
        part = min_u64(piece.size - done, BLOCK - start % BLOCK);
        if (start % BLOCK == 0 && is_read_early(content, start, bytes + done, part))
            content->retains_until = max_u64(content->retains_until, start + BLOCK);
        if (start >= content->retains_until)
            content->lacks_bytes = true;
        else if (!retain(content, piece.at + done, bytes + done, part, err))
            return false;
    }
    return content_put(content, piece, err);
}

/* Winding through a tape */

/* A piece of a content, in the order of the tape. */
struct track {
    struct source_piece piece;
    struct store_content *content;
    size_t item;
};

struct winding {
    struct tape *tape;
    VEC(struct track) tracks;
    struct source source;
    struct reader *stack;
};

static bool add_tracks(struct winding *winding, struct store_content *content, size_t item,
                       struct error *err)
{
    vec_each (piece, &content->pieces)
        if (!vec_push(&winding->tracks, (struct track){*piece, content, item}))
            return error_no_memory(err);
    return true;
}

static int compare_tracks(const void *a, const void *b)
{
    return compare_u64(((const struct track *)a)->piece.at, ((const struct track *)b)->piece.at);
}

static bool begin_winding(struct winding *winding, struct error *err)
{
    struct tape *tape = winding->tape;
    vec_sort(&winding->tracks, compare_tracks);
    return tape->open(&tape->store, &tape->packed, &winding->source, &winding->stack, err);
}

/* The same bytes were decoded once, so a fault that shows now is no damage of the backup. */
static bool wind_to(struct winding *winding, uint64_t at, size_t size, struct error *err)
{
    struct reader *stack = winding->stack;
    if (reader_skip(stack, at - stack->position, err) && reader_need(stack, size, err))
        return true;
    if (error_is_damage(err))
        err->code = CODE_INPUT_CHANGED;
    const char *packed = winding->tape->packed.path;
    return error_wrap(err, "%s%s%s, when it was read again", winding->tape->store.path,
                      packed ? "/" : "", packed ? packed : "");
}

static void end_winding(struct winding *winding)
{
    reader_close(winding->stack);
    source_close(&winding->source);
    vec_free(&winding->tracks);
}

static bool retain_track(struct winding *winding, const struct track *track, struct error *err)
{
    for (uint64_t done = 0, part; done < track->piece.size; done += part) {
        uint64_t at = track->piece.at + done;
        if (!wind_to(winding, at, 1, err))
            return false;
        part = min_u64(track->piece.size - done, reader_available(winding->stack));
        if (!retain(track->content, at, reader_bytes(winding->stack), part, err))
            return false;
    }
    return true;
}

/* With the lock held. */
static bool retain_whole(struct store_content *wanted, struct error *err)
{
    struct tape *tape = wanted->tape;
    struct winding winding = {.tape = tape};
    bool takes_all = ++tape->misses > MISSES_MAX;
    bool ok = true;
    vec_each (content, &tape->contents)
        if (ok && (*content == wanted || (takes_all && (*content)->lacks_bytes)))
            ok = add_tracks(&winding, *content, 0, err);
    ok = ok && begin_winding(&winding, err);
    vec_each (track, &winding.tracks)
        ok = ok && retain_track(&winding, track, err);
    for (size_t i = 0; ok && i < winding.tracks.count; i++)
        winding.tracks.items[i].content->lacks_bytes = false;
    end_winding(&winding);
    return ok;
}

/* Reading */

static bool is_passing(const struct tape *tape, uint64_t at)
{
    return at >= tape->window_start && at - tape->window_start < tape->window_size;
}

/* Copies the first of the bytes from the window, or else tells where in the spool they are. */
static bool locate(struct store_content *content, struct source_piece *wanted, uint8_t *buffer,
                   bool *is_copied, struct error *err)
{
    const struct tape *tape = content->tape;
    uint64_t at = wanted->start;
    if ((*is_copied = is_passing(tape, at))) {
        wanted->size = min_u64(wanted->size, tape->window_start + tape->window_size - at);
        memcpy(buffer, tape->window + (at - tape->window_start), wanted->size);
        return true;
    }
    size_t place = find_retained(content, at);
    bool is_there = place < content->retained.count && content->retained.items[place].start <= at;
    if (!is_there && !retain_whole(content, err))
        return false;
    const struct source_piece *piece = &content->retained.items[find_retained(content, at)];
    wanted->at = piece->at + (at - piece->start);
    wanted->size = min_u64(wanted->size, piece->start + piece->size - at);
    return true;
}

static bool read_retained(const struct spool *spool, const struct source_piece *piece, uint8_t *out,
                          struct error *err)
{
    if (!(piece->at & IS_HELD))
        return file_read(&spool->file, out, piece->size, piece->at, err);
    memcpy(out, spool->memory + (piece->at & ~IS_HELD), piece->size);
    return true;
}

bool tape_fetch(void *content, void *buffer, size_t size, uint64_t at, struct error *err)
{
    struct tape *tape = ((struct store_content *)content)->tape;
    for (size_t done = 0; done < size;) {
        struct source_piece part = {at + done, .size = size - done};
        uint8_t *out = (uint8_t *)buffer + done;
        bool is_copied;
        pthread_mutex_lock(&tape->lock);
        bool ok = locate(content, &part, out, &is_copied, err);
        pthread_mutex_unlock(&tape->lock);
        if (!ok || (!is_copied && !read_retained(tape->store.context->spool, &part, out, err)))
            return false;
        done += part.size;
    }
    return true;
}

bool tape_retain(const struct store_entry *entry, uint64_t start, size_t size, struct error *err)
{
    struct store_content *content = entry->content;
    struct tape *tape = content->tape;
    const struct source_piece *pieces = content->pieces.items;
    size_t next;
    bool ok = true;
    vec_lower_bound(next, &content->pieces, i, pieces[i].start + pieces[i].size <= start);
    pthread_mutex_lock(&tape->lock);
    for (; ok && next < content->pieces.count && pieces[next].start < start + size; next++) {
        uint64_t from = max_u64(start, pieces[next].start);
        uint64_t part = min_u64(start + size, pieces[next].start + pieces[next].size) - from;
        uint64_t at = pieces[next].at + (from - pieces[next].start);
        if (is_passing(tape, at) && is_passing(tape, at + part - 1))
            ok = retain(content, at, tape->window + (at - tape->window_start), part, err);
    }
    pthread_mutex_unlock(&tape->lock);
    return ok;
}

/* Playing. One tape is shared out among the threads a window at a time. Of several, each has one
 * thread. */

struct item {
    struct store_content *content;
    size_t number;    /* among the caller's entries */
    uint64_t reached; /* by its stretches so far */
};

struct stretch {
    size_t item;
    uint64_t start;
    uint64_t end;
};

struct playing {
    const struct context *context;
    stretch_visitor *visit;
    void *visit_context;
    VEC(struct item) items; /* by tape */
    VEC(size_t) firsts;     /* where each tape's items begin, and then their count */
};

/* One tape of a playing. */
struct player {
    const struct playing *playing;
    struct winding winding;
    unsigned threads;
    unsigned worker;    /* the first of them */
    size_t window_size; /* at which it is full */
    uint64_t start;     /* of the window that is being planned */
    uint64_t end;
    VEC(struct stretch) stretches;
};

static bool visit_stretch(void *context, unsigned worker, size_t index, struct error *err)
{
    const struct player *player = context;
    const struct stretch *stretch = &player->stretches.items[index];
    return player->playing->visit(player->playing->visit_context, player->worker + worker,
                                  stretch->item, stretch->start, stretch->end, err);
}

static void set_window(struct tape *tape, const uint8_t *bytes, uint64_t start, size_t size)
{
    pthread_mutex_lock(&tape->lock);
    tape->window = bytes;
    tape->window_start = start;
    tape->window_size = size;
    pthread_mutex_unlock(&tape->lock);
}

static bool show_window(struct player *player, struct error *err)
{
    struct winding *winding = &player->winding;
    size_t size = player->end - player->start;
    if (!wind_to(winding, player->start, size, err))
        return false;
    set_window(winding->tape, reader_bytes(winding->stack), player->start, size);
    bool ok = workers_run(player->threads, player->stretches.count, visit_stretch, player, err);
    set_window(winding->tape, NULL, 0, 0);
    player->stretches.count = 0;
    player->start = player->end;
    return ok;
}

static bool reach(struct player *player, struct item *item, uint64_t end, struct error *err)
{
    size_t count = player->stretches.count;
    struct stretch *all = player->stretches.items;
    if (end <= item->reached)
        return true;
    if (count && all[count - 1].item == item->number && end - all[count - 1].start <= STRETCH_MAX)
        all[count - 1].end = end;
    else if (!vec_push(&player->stretches, (struct stretch){item->number, item->reached, end}))
        return error_no_memory(err);
    item->reached = end;
    return true;
}

/* A stretch ends with a block. The rest of a block that has begun either follows at once, after a
 * hole, and joins the window even if that is full; or it follows a break, and was retained. */
static bool play_track(struct player *player, const struct track *track, struct error *err)
{
    struct item *item = &player->playing->items.items[track->item];
    for (uint64_t done = 0, part; done < track->piece.size; done += part) {
        uint64_t start = track->piece.start + done;
        uint64_t at = track->piece.at + done;
        part = min_u64(track->piece.size - done, start < item->reached
                                                     ? item->reached - start
                                                     : STRETCH_MAX - start % STRETCH_MAX);
        uint64_t span = at + part - player->start;
        if (start < item->reached && span > player->window_size + STRETCH_MAX)
            continue;
        if (start >= item->reached && span > player->window_size && !show_window(player, err))
            return false;
        if (player->start == player->end)
            player->start = at;
        player->end = at + part;
        if (!reach(player, item, round_up(start + part), err))
            return false;
    }
    return true;
}

static bool play_tape(void *context, unsigned worker, size_t index, struct error *err)
{
    const struct playing *playing = context;
    struct item *items = playing->items.items;
    size_t first = playing->firsts.items[index];
    size_t end = playing->firsts.items[index + 1];
    bool is_alone = end - first == playing->items.count;
    struct player player = {playing, .winding.tape = items[first].content->tape, .worker = worker,
                            .threads = is_alone ? playing->context->threads : 1};
    uint64_t affordable = max_u64(playing->context->memory / 16 / STRETCH_MAX, 1);
    player.window_size = min_u64(player.threads, affordable) * STRETCH_MAX;

    bool ok = true;
    for (size_t i = first; ok && i < end; i++)
        ok = add_tracks(&player.winding, items[i].content, i, err);
    ok = ok && begin_winding(&player.winding, err);
    if (ok && player.threads > 1)
        reader_work_ahead(&player.winding.stack);
    vec_each (track, &player.winding.tracks)
        ok = ok && play_track(&player, track, err);
    /* A file may end with a hole. */
    for (size_t i = first; ok && i < end; i++)
        ok = reach(&player, &items[i], items[i].content->size, err);
    ok = ok && show_window(&player, err);
    end_winding(&player.winding);
    vec_free(&player.stretches);
    return ok;
}

static int compare_items(const void *a, const void *b)
{
    return compare_u64((uintptr_t)((const struct item *)a)->content->tape,
                       (uintptr_t)((const struct item *)b)->content->tape);
}

bool tape_play(const struct context *context, const struct store_entry *const *entries,
               size_t count, stretch_visitor *visit, void *visit_context, struct error *err)
{
    struct playing playing = {context, visit, .visit_context = visit_context};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = vec_push(&playing.items, (struct item){entries[i]->content, i, 0});
    vec_sort(&playing.items, compare_items);
    for (size_t i = 0; ok && i <= count; i++)
        if (i == 0 || i == count ||
            compare_items(&playing.items.items[i - 1], &playing.items.items[i]))
            ok = vec_push(&playing.firsts, i);
    ok = ok ? workers_run(store_streams_at_once(context), playing.firsts.count - 1, play_tape,
                          &playing, err)
            : error_no_memory(err);
    vec_free(&playing.items);
    vec_free(&playing.firsts);
    return ok;
}
