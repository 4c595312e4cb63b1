/* Lets a caller see the files of a stream as they pass, where none of them is kept. */
#pragma once

#include "support/bytes.h"
#include "support/error.h"

struct store_tap {
    /* `*state` is the tap's own, for one file; it starts as NULL. Skipped bytes are zeros. */
    bool (*take)(struct store_tap *tap, void **state, const char *path, uint64_t start,
                 const uint8_t *bytes, size_t size, struct error *err);
    /* After the file's last bytes. It does not come if the stream is cut. */
    bool (*end)(struct store_tap *tap, void **state, uint64_t size, struct error *err);
};
