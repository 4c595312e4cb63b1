/* Where text goes: a new file that only its owner can read, or a stream. */
#pragma once

#include <stdio.h>

#include "support/fs.h"
#include "support/text.h"

/* A zeroed one is closed. For a stream, set only `stream`. */
struct sink {
    struct file file;
    FILE *stream;
    uint64_t size;
};

bool sink_create(struct sink *sink, const struct fs *fs, const char *path, struct error *err);
/* Writes the text and empties it. */
bool sink_drain(struct sink *sink, struct text *text, struct error *err);
/* Takes back all that follows the first `size` bytes. Only a file can do that. */
bool sink_rewind(struct sink *sink, uint64_t size, struct error *err);
void sink_close(struct sink *sink);
