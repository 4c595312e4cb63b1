/* Reads pages of the view: finds the image, judges it, and replays the log on it. */
#pragma once

#include "innodb/page/codec.h"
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
    uint8_t *bytes;       /* as stored; if replayed, plain unless the reader seals */
    const uint8_t *plain; /* if sound or future; valid until the reader's next page */
    uint8_t head[PAGE_HEAD_SIZE]; /* the start of `plain`, which lasts */
    char why[160];                /* for the states from PAGE_DAMAGED on */
};

enum { BATCH_BYTES = 512 * 1024, BATCH_PAGES = 128 };

enum read_scope {
    READ_NOTHING,
    READ_CHANGED, /* the pages that differ from the whole file's, or that it does not reach */
    READ_ALL,
};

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
    struct redo_cursor cursor;
    struct replay_scratch scratch;
    struct source source;
    const struct space_copy *open_copy;
    uint8_t *batch_bytes;
    struct page *batch_pages;
    uint8_t *single_bytes;

    /* The descriptor page that view_page_use() read last */
    const struct space *described_space;
    uint32_t descriptor_number;
    enum page_state descriptor_state;
    uint8_t *descriptors;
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

/* Judges an image as it is stored, taking it for page `number`. The bytes are in `single_bytes`. */
bool view_decode_image(struct view_reader *reader, const struct space *space,
                       const struct image *image, uint32_t number, struct page_result *out,
                       struct error *err);

/* One page after replay, never sealed. It lasts until the next call for a single page. */
bool view_read_page(struct view_reader *reader, const struct space *space, uint32_t number,
                    struct page *out, struct error *err);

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

/* Counts as a call for a single page. */
bool view_page_use(struct view_reader *reader, const struct space *space, uint32_t number,
                   enum page_use *out, struct error *err);
