/* A folder that is no backup itself, but holds a stream: often beside its log and the files of
 * --extra-lsndir. */
#pragma once

#include "support/context.h"

/* Leaves `out` empty if the folder is a backup, or holds no stream. Fails if it holds several. Of a
 * split stream, gives the first part. */
bool stream_folder_find(const struct context *context, const char *folder, struct path *out,
                        struct error *err);
