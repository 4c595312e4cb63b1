/* One copy of a tablespace, read as it lies: with no log, and with no trust in its page 0 or in a
 * delta's page lists. */
#pragma once

#include "view/reader.h"

struct stored_file {
    struct source source;
    struct page_codec *codec;
    struct space_format format;
    bool is_delta;
    bool guessed;        /* no page 0 gave the format */
    uint32_t slot_count; /* the whole pages in it */
    uint32_t first_page; /* of a later file of the system tablespace */
    uint32_t list_at;    /* the first slot of the cluster that `list` is of */
    uint8_t *list;
    uint8_t *bytes;
};

struct stored_page {
    uint32_t number;
    uint64_t offset;
    struct page_result result;
};

/* `format` is what is known of the space, with no physical size if that is nothing; the file's own
 * page 0 then fills it in. Fails with CODE_SPACE_UNKNOWN if nothing in the file looks like a page.
 * It must be closed in any case. */
bool stored_file_open(struct stored_file *file, const struct backup *backup,
                      const struct space_copy *copy, const struct key_source *keys,
                      struct space_format *format, struct error *err);
void stored_file_close(struct stored_file *file);

/* `*slot` is `slot_count` if the file lacks the page. */
bool stored_file_find(struct stored_file *file, uint32_t number, uint32_t *slot, struct error *err);

/* The page's bytes are in `file->bytes` afterwards. */
bool stored_file_read(struct stored_file *file, uint32_t slot, struct stored_page *out,
                      struct error *err);
