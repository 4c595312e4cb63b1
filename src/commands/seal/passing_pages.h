/* Tests the checksum of each page of a backup's files as they pass by once, in order, with no log
 * and no other backup at hand. A backup program copies a page again until its checksum holds, so a
 * page that fails here was damaged on its way. */
#pragma once

#include "findings/report.h"
#include "innodb/page/codec.h"
#include "store/tap.h"

struct passing_file;

/* What a .meta has said about a delta that is yet to come. */
struct announced_delta {
    uint32_t name; /* a CRC of the path without its extension */
    uint32_t page_size;
    uint32_t space;
};

struct passing_pages {
    struct store_tap tap;
    const char *backup; /* its name, for findings */
    struct report *report;
    struct page_codec *codec;
    VEC(struct passing_file *) open;
    VEC(struct announced_delta) deltas;
    uint32_t system_page_size; /* 0 until the system tablespace has begun */
    uint64_t pages;            /* that were tested */
    uint64_t files;
    uint64_t unchecked_files; /* whose size of page nothing told */
};

/* It must be freed in any case. A delta's .meta must pass before the delta. */
bool passing_pages_init(struct passing_pages *pages, const char *backup, struct report *report,
                        struct error *err);
void passing_pages_free(struct passing_pages *pages);

/* For the state of a file that has not ended. 0 unless it is a delta whose .meta has told. */
uint32_t passing_delta_page_size(const void *state);
