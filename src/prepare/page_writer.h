/* Writes batches of pages into whole tablespace files. One thread's; a zeroed one is ready. */
#pragma once

#include "view/reader.h"

struct page_writer {
    const struct space_file *open_for;
    struct file file;
    uint64_t bytes_written;
};

/* Whether the file comes in one batch, so that whoever gets that batch can create it. */
bool is_one_batch(const struct space *space, const struct space_file *file);

/* Creates the file at its full length, all of it a hole, and leaves it open. */
bool page_writer_create(struct page_writer *writer, const struct fs *fs, const char *path,
                        const struct owner *owner, const struct space *space,
                        const struct space_file *file, struct error *err);

/* If the file is not `fresh` it holds the whole copy already, and gets only what differs. */
bool page_writer_put(struct page_writer *writer, const struct fs *fs, const char *path,
                     const struct batch *batch, bool fresh, struct error *err);

void page_writer_close(struct page_writer *writer);

/* Whether a page of the result is other than the file's whole copy has it. */
static inline bool page_differs(const struct batch *batch, const struct page *page)
{
    return page->state != PAGE_UNREAD &&
           (page->replayed || page->discard ||
            (page->image.layer && page->image.layer != &batch->file->whole));
}
