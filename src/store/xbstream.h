/* The chunks of an xbstream, of either vendor. */
#pragma once

#include <stdio.h>

#include "store/content.h"
#include "store/reader.h"
#include "store/store.h"

#define XBSTREAM_MAGIC "XBSTCK01"
enum { XBSTREAM_MAGIC_SIZE = sizeof XBSTREAM_MAGIC - 1 };

/* Reads a stream to its end or its first fault, and adds its files to the store, in no order. With
 * CONTENT_STREAM, the data is only located; with CONTENT_SPOOL, it is tested and copied. */
bool xbstream_list(struct store *store, struct reader *reader, enum content_place place,
                   struct intake *intake, struct error *err);

/* Adds one file to a stream. A failure shows in ferror(). */
void xbstream_write_file(FILE *out, const char *path, const char *bytes, size_t size);
