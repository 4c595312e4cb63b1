/* Describes pages: one by its header, or many by counting them. No row is ever looked at. */
#pragma once

#include <jansson.h>

#include "view/reader.h"

struct index_count {
    uint64_t id;
    uint64_t pages;
    uint64_t leaf_pages;
    uint64_t records; /* on its leaves, the delete-marked ones too */
    uint32_t root;
    uint32_t levels;
};

enum { CENSUS_TYPES = 17 };

/* A zeroed one is empty. */
struct census {
    uint64_t free;
    uint64_t states[PAGE_FUTURE + 1];
    uint64_t types[CENSUS_TYPES];
    uint64_t lowest_lsn;
    uint64_t highest_lsn;
    VEC(struct index_count) indexes; /* by id */
};

/* `head` is the first PAGE_HEAD_SIZE bytes of the decoded page, or NULL. */
void census_add(struct census *census, uint32_t number, enum page_state state, const uint8_t *head);

/* Adds "page_counts", "page_types", "indexes" and the range of LSNs to `out`, and frees it. */
void census_finish(struct census *census, json_t *out);

const char *page_state_name(enum page_state state);
json_t *describe_format(const struct space_format *format);

/* Of a page that is not `decoded`, only the fields that are always stored in clear. */
json_t *describe_header(const uint8_t *page, bool decoded);
