/* Damage to a copy of a chain, as data, so that a test can be a table. Paths are relative to the
 * chain's folder, and a negative offset counts from the end of the file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct harm {
    enum {
        HARM_NONE,
        HARM_REMOVE,
        HARM_CUT,
        HARM_FLIP,
        HARM_ZERO,
        HARM_PUT,
        HARM_WRITE,
        HARM_EDIT,
        HARM_COPY,
        HARM_COPY_PAGE,
        HARM_MOVE,
        HARM_LINK,
        HARM_SEAL,
        HARM_SEAL_LOG,
    } kind;
    const char *path;
    int64_t offset;
    int64_t number;
    const char *text;
    const char *other_text;
};

// clang-format off
#define REMOVE(file) {.kind = HARM_REMOVE, .path = (file)}
#define CUT(file, size) {.kind = HARM_CUT, .path = (file), .offset = (size)}
#define FLIP(file, at) {.kind = HARM_FLIP, .path = (file), .offset = (at)}
#define ZERO(file, at, size) {.kind = HARM_ZERO, .path = (file), .offset = (at), .number = (size)}
/* Four bytes, big-endian. */
#define PUT(file, at, value) {.kind = HARM_PUT, .path = (file), .offset = (at), .number = (value)}
#define WRITE(file, content) {.kind = HARM_WRITE, .path = (file), .text = (content)}
/* Replaces the first occurrence, which must exist. */
#define EDIT(file, old, new) {.kind = HARM_EDIT, .path = (file), .text = (old), .other_text = (new)}
#define COPY(from, to) {.kind = HARM_COPY, .path = (to), .text = (from)}
#define IMPORT(fixture, from, to) {.kind = HARM_COPY, .path = (to), .text = (from), .other_text = (fixture)}
/* Pages have 16 KiB here. */
#define COPY_PAGE(from, from_at, to, at) {.kind = HARM_COPY_PAGE, .path = (to), .offset = (at), .number = (from_at), .text = (from)}
#define MOVE(from, to) {.kind = HARM_MOVE, .path = (to), .text = (from)}
#define LINK(file, target) {.kind = HARM_LINK, .path = (file), .text = (target)}
/* These put a good checksum on a full_crc32 page, and on a log's header. */
#define SEAL(file, at) {.kind = HARM_SEAL, .path = (file), .offset = (at)}
#define SEAL_LOG(file) {.kind = HARM_SEAL_LOG, .path = (file)}
// clang-format on

void harm_all(const char *folder, const struct harm *harms, size_t count);
