/* libarchive, drawing on a reader. It takes much for the end of its input that is not: a cut
 * between two members, a block of zeros, or bytes that it does not know. So the end is tested here.
 */
#pragma once

#include <archive.h>

#include "store/reader.h"

struct unarchiver {
    struct archive *archive;
    struct reader *input;
    const char *format; /* for messages */
    uint64_t data_end;  /* the position after the last byte seen that is not zero */
    bool ran_out;
    bool input_failed;
    struct error input_error;
};

/* `support` is the archive_read_support_*() of the one format or filter to read. Nothing of `input`
 * may be consumed yet. `self` must not move, and must be closed whatever the result. */
bool unarchiver_open(struct unarchiver *self, struct reader *input, const char *format,
                     int (*support)(struct archive *archive), struct error *err);
void unarchiver_close(struct unarchiver *self);

/* Tells why a call of the library failed. Always false. */
bool unarchiver_fail(const struct unarchiver *self, struct error *err);

/* After the library has reported the end: reads the rest of the input, which must be zeros. */
bool unarchiver_finish(struct unarchiver *self, struct error *err);

/* Puts a decoder for one of libarchive's filters on top of `*stack`. */
bool unarchiver_push(struct reader **stack, const char *format,
                     int (*support)(struct archive *archive), struct error *err);
