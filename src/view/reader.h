/* Reads pages of the view: finds the image, judges it, and replays the log on it. A pass over many
 * pages reads them in batches. Whoever follows a structure pins single pages in a small cache. */
#pragma once

#include "innodb/page/codec.h"
#include "view/replayer.h"
#include "view/view.h"

/* Where a page is stored. */
struct image {
    const struct space_layer *layer; /* NULL if nowhere */
    uint64_t offset;
    uint32_t number;
};

enum { PAGE_HEAD_SIZE = 94 };

struct page {
    struct image image;
    enum page_state state;
    bool has_records;
    bool replayed;        /* it differs from its image */
    bool needs_key;       /* it has records that cannot be applied, or sealed, without one */
    bool unverified;      /* no checksum vouches for it */
    bool discard;         /* a check found it damaged but free: there is nothing to keep */
    uint64_t image_lsn;   /* whether the image is sound or not */
    uint8_t *bytes;       /* in a batch: as stored; if replayed, plain unless the reader seals */
    const uint8_t *plain; /* if sound or future. It does not last in a batch; else it is `bytes` */
    unsigned *pins;       /* NULL in a batch */
    uint8_t head[PAGE_HEAD_SIZE]; /* the start of `plain`, which lasts */
    char why[160];                /* for the states from PAGE_DAMAGED on */
};

/* More than any caller pins at once, so that a page that is often wanted stays too. */
enum { CACHED_PAGES = 8 };

struct cached_page {
    const struct space *space; /* NULL if it holds no page */
    size_t last_backup;
    uint64_t last_use;
    unsigned pins;
    struct page page;
};

enum { BATCH_BYTES = 512 * 1024, BATCH_PAGES = 128 };

enum read_scope {
    READ_CHANGED, /* the pages that differ from the whole file's, or that it does not reach */
    READ_CHANGED_AND_FIRST, /* and page 0 of the tablespace */
    READ_ALL,
};

/* Whether the page is read even if nothing changes it. */
static inline bool scope_forces(enum read_scope scope, uint32_t number)
{
    return scope == READ_ALL || (scope == READ_CHANGED_AND_FIRST && number == 0);
}

/* Neighbouring pages of one file. Their bytes are neighbours too. */
struct batch {
    const struct space *space;
    const struct space_file *file;
    enum read_scope scope;
    uint32_t first;
    uint32_t count;
    struct page *pages;
};

/* One thread's buffers. It holds at most one file open. */
struct view_reader {
    const struct view *view;
    size_t last_backup; /* lower it to read the state at the end of an earlier backup */
    bool seals;         /* replayed pages of a batch are made ready for the disk */
    bool reports;       /* view_need_page() makes a finding of a damaged page */

    struct page_codec *codec;
    struct replayer replayer;
    struct source source;
    const struct space_copy *open_copy;
    uint8_t *batch_bytes;
    struct page *batch_pages;
    uint8_t *image_bytes; /* room for one page as it is stored */
    struct cached_page cache[CACHED_PAGES];
    uint64_t uses; /* of the cache, which tells the age of its pages */
};

/* The reader must be freed in any case. */
bool view_reader_init(struct view_reader *reader, const struct view *view, struct error *err);
void view_reader_free(struct view_reader *reader);

/* An array of readers, one for each thread. */
struct view_reader *view_readers_new(const struct view *view, struct error *err);
void view_readers_free(struct view_reader *readers);

/* The file of a space that page `number` falls in, or the last. */
const struct space_file *view_file_of_page(const struct space *space, uint32_t number);

/* A page in one layer of a file, and its newest copy up to backup `last_backup`. */
struct image view_layer_image(const struct space *space, const struct space_file *file,
                              const struct space_layer *layer, uint32_t number);
struct image view_find_image(const struct space *space, uint32_t number, size_t last_backup);

/* Whether the pages that creating a tablespace writes are all stored somewhere. */
bool view_has_first_pages(const struct view *view, const struct space *space);

/* Reads the first `size` bytes of an image. */
bool view_read_image(struct view_reader *reader, const struct image *image, void *buffer,
                     size_t size, struct error *err);

/* Judges an image as it is stored, taking it for page `number`. The bytes are in `image_bytes`. */
bool view_decode_image(struct view_reader *reader, const struct space *space,
                       const struct image *image, uint32_t number, struct page_result *out,
                       struct error *err);

/* Pins one page after replay, never sealed. `*page` is NULL or a pinned page, which is put first.
 * It is NULL after a failure. */
bool page_get(struct view_reader *reader, const struct space *space, uint32_t number,
              const struct page **page, struct error *err);

/* Lets the cache reuse the page. It must be called before the reader is freed. */
static inline void page_put(const struct page **page)
{
    if (*page)
        --*(*page)->pins;
    *page = NULL;
}

/* Declares a variable for page_get(), whose page is put when the variable's scope ends. */
#define PINNED_PAGE(name) const struct page *name __attribute__((cleanup(page_put))) = NULL

/* The caller fills in all of `batch` but the pages, within BATCH_BYTES and BATCH_PAGES. */
bool view_read_batch(struct view_reader *reader, struct batch *batch, struct error *err);

/* The first page from `number` on that READ_CHANGED takes; it may be beyond the file. */
uint32_t view_next_changed(const struct view *view, const struct space *space,
                           const struct space_file *file, uint32_t number);

bool view_is_doublewrite(const struct view *view, const struct space *space, uint32_t number);

enum page_use {
    USE_FREE,
    USE_IN_USE,
    USE_UNKNOWN, /* its descriptor page is damaged */
    USE_LOCKED,  /* its descriptor page needs a key */
};

/* What the extent descriptors say of a page, after replay. */
bool view_page_use(struct view_reader *reader, const struct space *space, uint32_t number,
                   enum page_use *out, struct error *err);
