/* The pages of one copy as they are stored, whether or not the view uses them. */
#pragma once

#include "delta/delta.h"
#include "meta/catalog.h"

struct stored {
    const struct backup *backup;
    const struct space_copy *copy; /* NULL in a closed one, which has no pages */
    uint32_t page_size;
    struct delta_index index;
    struct source source; /* opened by the first read */
};

/* Leaves it closed if there is no file, or it is a delta that cannot be read with this size. */
bool stored_open(struct stored *stored, const struct backup *backup, const struct space_copy *copy,
                 uint32_t page_size, struct error *err);
void stored_close(struct stored *stored);

/* Pages count from the start of the file. One that is not stored reads as zeros. */
bool stored_read(struct stored *stored, uint32_t number, uint8_t *page, struct error *err);
bool stored_has(const struct stored *stored, uint32_t number);

/* The first page from `number` on that is stored, or PAGE_NONE. */
uint32_t stored_next(const struct stored *stored, uint32_t number);

/* One more than its highest page. */
uint32_t stored_end(const struct stored *stored);

/* Reads the format of space `id` from a sound page 0 at the start of the copy. `out->physical_size`
 * is 0 if it has none. With `sizes_are_known`, its page sizes must be those of the backup
 * and of a delta's .meta. */
bool stored_read_format(const struct backup *backup, const struct space_copy *copy, uint32_t id,
                        bool sizes_are_known, struct space_format *out, struct error *err);
