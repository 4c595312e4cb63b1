/* Between a page as it is stored and the plain page that the log and the checks work on. */
#pragma once

#include "innodb/page/format.h"
#include "support/error.h"

/* The verdict on a page. page_decode() gives those that its bytes alone show; the ones marked
 * "view" need the rest of the chain. The order counts: from PAGE_ABSENT on, a page is of no use to
 * a server, and from PAGE_DAMAGED on, it comes with a reason. */
enum page_state {
    PAGE_UNREAD, /* view: left as the base has it */
    PAGE_SOUND,
    PAGE_LOCKED,         /* intact as far as can be seen without its key, which is absent */
    PAGE_EXEMPT,         /* view: a doublewrite page, and so a copy of some other one */
    PAGE_ABSENT,         /* view: no backup has it */
    PAGE_EMPTY,          /* all zero */
    PAGE_DAMAGED,        /* a checksum fails, or it does not decompress */
    PAGE_UNREADABLE,     /* view: it lies on a bad sector */
    PAGE_MISFILED,       /* intact, but it has another page number or space id */
    PAGE_UNDECIPHERABLE, /* the stored bytes are intact, but the key does not decrypt them */
    PAGE_MISMATCH,       /* view: a record does not fit it */
    PAGE_FUTURE,         /* view: newer than the log */
};

static inline bool page_is_intact(enum page_state state)
{
    return state == PAGE_SOUND || state == PAGE_LOCKED;
}

static inline bool page_is_blank(enum page_state state)
{
    return state == PAGE_ABSENT || state == PAGE_EMPTY;
}

struct page_result {
    enum page_state state;
    const uint8_t *plain; /* if sound: the stored page itself, or the codec's buffer until its next
                           * use; it has the physical size */
    bool encrypted;       /* as stored */
    bool unverified;      /* sound or locked, but no checksum vouches for its content */
    char why[96];         /* if damaged, misfiled or undecipherable: what was expected and found */
};

/* One thread's buffers and cipher. */
struct page_codec;

/* `keys` may be NULL. Its mode is looked up at each use. NULL if memory ran out. */
struct page_codec *page_codec_new(const struct key_source *keys);
void page_codec_free(struct page_codec *codec);

/* Judges page `number`, and decodes it. Damage is a result; this fails only if the surroundings
 * do, as with CODE_LIBRARY_MISSING. */
bool page_decode(struct page_codec *codec, const struct space_format *format, uint32_t number,
                 const uint8_t *stored, struct page_result *out, struct error *err);

/* The format that a stored page 0 gives, of which `size` bytes are there. `*out` has the space's
 * id, or SPACE_NONE to take the page's own, and stays as it is unless the page is sound by its own
 * flags. `logical_size` is as for space_format_parse(). */
bool page_decode_format(const uint8_t *page0, size_t size, enum dialect dialect,
                        uint32_t logical_size, struct space_format *out, struct error *err);

/* In the full_crc32 layout, a stored page's space id is encrypted or compressed with the rest.
 * `format` is NULL if it is not known. */
bool page_hides_id(const struct space_format *format, const uint8_t *stored);

/* Turns a plain page, whose LSN is already set, into its stored form, in place. A PAGE_COMPRESSED
 * page is compressed again where its tablespace's algorithm is built in. Fails with
 * CODE_KEY_MISSING rather than leave a page of an encrypted tablespace in clear. */
bool page_seal(struct page_codec *codec, const struct space_format *format, uint32_t number,
               uint8_t *page, struct error *err);

/* Whether page_seal() can encrypt this page, if it must. */
bool page_can_seal(struct page_codec *codec, const struct space_format *format, uint32_t number);

/* How many leading bytes of a sound or locked stored page matter. The rest may be a hole. */
uint32_t page_stored_size(const struct space_format *format, const uint8_t *stored);

/* Records the LSN at which a server without a log starts, in page 0 of the system tablespace as
 * it is stored. The page stays sound. */
void page_stamp_flush_lsn(const struct space_format *format, uint8_t *page0, uint64_t lsn);
