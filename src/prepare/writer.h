/* Writes the result, during the check's one pass over the pages. A target says where each file goes
 * and how it gets its pages. It also makes the result visible afterwards, or removes it. */
#pragma once

#include <stdatomic.h>

#include "prepare/result.h"
#include "prepare/run.h"
#include "support/path.h"

/* How a tablespace file of the result comes about. */
enum way {
    WAY_WRITTEN, /* a new file gets every page */
    WAY_CLONED,  /* a new file shares the blocks of the base's, and gets the pages that differ */
    WAY_REUSED,  /* the base's file serves; if pages differ, the target sees to them */
    WAY_LANDED,  /* the base was unpacked to a file, which gets those pages after the check */
};

struct output_file {
    struct path path;
    struct owner owner;
};

/* All of these are called on many threads. */
struct target {
    /* A file that cannot be cloned is written. NULL for a target that only looks at every page. */
    bool (*choose_way)(void *context, const struct space *space, const struct space_file *file,
                       enum way *out, struct error *err);
    bool (*locate_space)(void *context, const struct space_file *file, struct output_file *out,
                         struct error *err);
    /* May be NULL. The bytes of each page that was read are those that the result has there. */
    bool (*see_batch)(void *context, unsigned worker, const struct batch *batch, struct error *err);
    /* For a file of `result`. It is not written if the path is left empty. */
    bool (*locate_file)(void *context, unsigned worker, size_t index, struct output_file *out,
                        struct error *err);
};

/* The caller fills in the first four fields, and closes it in any case. */
struct writer {
    struct run *run;
    const struct target *target;
    void *context; /* the target's */
    bool pretend;  /* the target sees all, and nothing is written */

    struct result result;         /* the files that are no tablespaces; the target lists them */
    enum way *ways;               /* by file number */
    struct open_file *open_files; /* one for each thread */
    uint8_t *buffers;
    pthread_mutex_t lock;
    VEC(struct discard) discards; /* the pages of landed files that are to become zeros */
    _Atomic uint64_t bytes_written;
    _Atomic uint64_t bytes_cloned;
};

/* The steps, in order. The second runs the check, and reports why it fails. */
bool writer_create_spaces(struct writer *writer, struct error *err);
bool writer_put_pages(struct writer *writer);
bool writer_finish_landed(struct writer *writer, struct error *err);
bool writer_put_files(struct writer *writer, struct error *err);

void writer_close(struct writer *writer);

/* A thread's own COPY_BUFFER_SIZE bytes. */
uint8_t *writer_buffer(const struct writer *writer, unsigned worker);

/* Whether any page of the file can differ from its whole copy's, or its length does. */
bool file_changes(const struct run *run, const struct space *space, const struct space_file *file);

/* Whether a page of the result is other than the file's whole copy has it. */
bool page_differs(const struct batch *batch, const struct page *page);
