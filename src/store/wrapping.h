/* What a file is, going by its first bytes. */
#pragma once

#include "store/decoder.h"
#include "support/context.h"
#include "support/path.h"

/* What is inside any compression. */
enum holding { HOLDS_OTHER, HOLDS_XBSTREAM, HOLDS_TAR, HOLDS_FOREIGN };

/* Puts a decoder on top of `*stack` if it is compressed, and consumes nothing of what is inside. */
bool wrapping_open(struct reader **stack, const struct decoder_options *options,
                   enum packing *packing, enum holding *holds, struct error *err);

/* After HOLDS_FOREIGN: names the wrapping, and the pipe that undoes it. Always false. */
bool wrapping_refuse(const struct reader *reader, struct error *err);

struct file_start {
    enum packing packing;
    enum holding holds;
    bool may_be_backup; /* also if its compression is too damaged, or too short, to tell */
    bool is_blank;
};

/* All is zero for a file that cannot be read. `path` must be a regular file. */
struct file_start wrapping_of_file(const struct context *context, const char *path);
