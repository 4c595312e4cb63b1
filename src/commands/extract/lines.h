/* Prints the rows of a table on all threads, and writes them in the order of their keys.
 *
 * Each thread prints a range of keys into a buffer. When that is full it waits until the ranges
 * before it are written, and then writes as it goes. So memory is bounded whatever a row holds. */
#pragma once

#include "commands/extract/format.h"
#include "tables/definition/value.h"

/* What a format prints one range with. */
struct lines {
    const void *context; /* the style's */
    const struct table_part *part;
    struct value_printer printer; /* its `drain` is lines_drain() */
    struct text out;
    struct text scratch;
    uint64_t rows;
    uint64_t skipped;  /* rows that the format cannot hold */
    uint64_t began_at; /* the format's own: 0 at the start of the range */

    struct turns *turns;
    size_t range;
    uint64_t written;
};

struct line_style {
    enum value_style values;
    bool (*row)(struct lines *lines, const struct stored_row *row, struct error *err);
    void (*end_range)(struct lines *lines); /* may be NULL */
    const void *context;
};

struct line_counts {
    uint64_t rows;
    uint64_t skipped;
};

bool lines_write(struct extraction *extraction, struct sink *sink, const struct table *table,
                 const struct line_style *style, struct line_counts *counts, struct error *err);

/* Empties `out` if it is full. It is called after each row, and may be within one. */
bool lines_drain(struct lines *lines, struct error *err);

/* How much of the range is printed. */
static inline uint64_t lines_size(const struct lines *lines)
{
    return lines->written + lines->out.size;
}
