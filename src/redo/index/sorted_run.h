/* A run holds the pieces of one stretch of log, grouped by page. The pieces of one page are a
 * chunk. A chunk needs no other chunk to be read, and two chunks joined are again a chunk.
 *
 * It begins with the size of its headers, in 32 bits. Then come the pieces' headers, and then the
 * pieces; so choosing among them does not touch the bytes of those that are not needed.
 *
 * The pieces are copies of the bytes whose checksums the scan tested. The log is never read again,
 * so a program that changes it meanwhile cannot change what is replayed.
 *
 * Each piece has a 64-bit header, in the machine's byte order. From the lowest bit:
 *
 *     short:  0, kind (2), size (17), length of the mtr (20), start LSN less the previous one (24)
 *     long:   1, kind (2), size (29), length of the mtr (32); then the start LSN, in 64 more bits
 */
#pragma once

#include "redo/index/index.h"
#include "redo/index/key_set.h"
#include "redo/index/slabs.h"

/* Keys sort by space, then by page. */
static inline uint64_t page_key(uint32_t space, uint32_t page)
{
    return (uint64_t)space << 32 | page;
}

struct record_chunk {
    union {
        const uint8_t *bytes;
        uint64_t offset; /* in the spool */
    };
    uint32_t size;
    bool is_spooled;
};

struct run_entry {
    uint64_t key;
    struct record_chunk chunk;
};

struct sorted_run {
    struct run_entry *entries;
    size_t count;
};

struct staged_piece {
    uint64_t header;
    uint64_t start_lsn;
    uint32_t offset; /* in the stretch */
    uint32_t group;
};

struct piece_group {
    uint64_t last_lsn;
    uint32_t headers_size;
    uint32_t pieces_size;
    uint8_t *next_header; /* these two say where its next piece is copied to */
    uint8_t *next_piece;
};

/* One thread's means of making runs. A zeroed one is ready. */
struct run_builder {
    struct key_set pages;
    VEC(struct piece_group) groups; /* by the page's number in `pages` */
    VEC(struct staged_piece) staged;
};

/* Notes the pieces of the mtr at `offset` of the stretch. False if memory ran out. */
bool run_builder_add(struct run_builder *builder, const struct mtr_parts *parts, size_t offset,
                     uint64_t start_lsn, uint64_t end_lsn);
/* Makes a run of the noted pieces in `slabs`, and forgets them. False if memory ran out. */
bool run_builder_finish(struct run_builder *builder, const uint8_t *stretch, struct slabs *slabs,
                        struct sorted_run *out);
void run_builder_free(struct run_builder *builder);

/* Appends to `cursor->pieces` those of a chunk that lie within the two LSNs. */
bool chunk_read(const uint8_t *bytes, size_t size, uint64_t from_lsn, uint64_t to_lsn,
                struct redo_cursor *cursor, struct error *err);

struct mapped_page {
    uint64_t key;
    size_t first_chunk;
};

/* The chunks of many runs, sorted by page and then by run. A zeroed page map is empty. */
struct page_map {
    struct mapped_page *pages; /* one more than `page_count`: the last tells where chunks end */
    size_t page_count;
    struct record_chunk *chunks;
};

/* Spoils the keys of the runs' entries. False if memory ran out. */
bool page_map_make(struct page_map *out, const struct sorted_run *runs, size_t run_count);
/* The position of the first page whose key is at least `key`. */
size_t page_map_find(const struct page_map *page_map, uint64_t key);
void page_map_free(struct page_map *page_map);
