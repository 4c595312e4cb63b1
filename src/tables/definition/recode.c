/* Any character set to UTF-8, with the result that a server gives. */
#include <iconv.h>
#include <inttypes.h>

#include "support/utf8.h"
#include "tables/definition/formats.h"

enum { NO_CHARACTER = UNICODE_MAX + 1, CACHED_CODES = 1 << 16 };

struct correction {
    uint32_t code;
    uint32_t point;
    uint32_t count; /* 0 ends a list */
};

static const struct {
    const char *charset;
    const struct correction *runs;
} corrections[] = {
#define CORRECT(name, ...) {#name, (const struct correction[]){__VA_ARGS__, {0}}},
#include "tables/definition/recode.def"
#undef CORRECT
};

struct recoder {
    struct recoder *next;
    const struct charset *charset;
    const struct correction *runs; /* or NULL */
    iconv_t converter;
    bool opened;
    uint32_t points[CACHED_CODES]; /* by code, plus 1; 0 until it is asked for */
};

static struct recoder *find_recoder(struct recoder **recoders, const struct charset *charset)
{
    struct recoder *recoder = *recoders;
    while (recoder && recoder->charset != charset)
        recoder = recoder->next;
    if (recoder || !(recoder = calloc(1, sizeof *recoder)))
        return recoder;
    recoder->next = *recoders;
    recoder->charset = charset;
    for (size_t i = 0; i < COUNT_OF(corrections); i++)
        if (strcmp(corrections[i].charset, charset->name) == 0)
            recoder->runs = corrections[i].runs;
    return *recoders = recoder;
}

void recoders_free(struct recoder *recoders)
{
    while (recoders) {
        struct recoder *next = recoders->next;
        if (recoders->opened)
            iconv_close(recoders->converter);
        free(recoders);
        recoders = next;
    }
}

static bool ask_iconv(struct recoder *recoder, const uint8_t *bytes, size_t size, uint32_t *point,
                      struct error *err)
{
    if (!recoder->opened) {
        recoder->converter = iconv_open("UTF-8", recoder->charset->iconv_name);
        if ((intptr_t)recoder->converter == -1) {
            error_format(err, CODE_LIBRARY_MISSING, 0, "iconv cannot convert from %s here",
                         recoder->charset->name);
            err->hint = "use --format sql, or a build that has the C library's iconv modules";
            return false;
        }
        recoder->opened = true;
    }
    char converted[2 * UTF8_SIZE_MAX];
    char *in = library_input(bytes);
    char *out = converted;
    size_t room = sizeof converted;
    bool ok = iconv(recoder->converter, &in, &size, &out, &room) == 0;
    iconv(recoder->converter, NULL, NULL, &out, &room);
    size_t length = sizeof converted - room;
    if (!ok || !length || utf8_decode((uint8_t *)converted, length, point) != length)
        *point = NO_CHARACTER;
    return true;
}

static bool look_up(struct recoder *recoder, const uint8_t *bytes, size_t size, uint32_t *point,
                    struct error *err)
{
    uint32_t code = (uint32_t)get_be_sized(bytes, size);
    if (code < CACHED_CODES && recoder->points[code]) {
        *point = recoder->points[code] - 1;
        return true;
    }
    const struct correction *run = recoder->runs;
    while (run && run->count && code - run->code >= run->count)
        run++;
    bool is_latin1 = strcmp(recoder->charset->name, "latin1") == 0;
    bool is_swedish = strcmp(recoder->charset->name, "swe7") == 0;
    if (run && run->count)
        *point = run->point ? run->point + (code - run->code) : NO_CHARACTER;
    else if (is_latin1 || (code < 0x80 && !is_swedish))
        *point = code;
    else if (!ask_iconv(recoder, bytes, size, point, err))
        return false;
    if (code < CACHED_CODES)
        recoder->points[code] = *point + 1;
    return true;
}

static uint32_t unicode_point(enum charset_form form, const uint8_t *bytes, size_t size)
{
    uint32_t point;
    if (form == FORM_UTF8)
        return utf8_decode(bytes, size, &point) == size ? point : NO_CHARACTER;
    if (form == FORM_UTF32)
        return get_be32(bytes);
    point = form == FORM_UTF16LE ? get_le16(bytes) : get_be16(bytes);
    if (size == 2)
        return point;
    uint32_t low = (form == FORM_UTF16LE ? get_le16(bytes + 2) : get_be16(bytes + 2)) - 0xDC00U;
    return low < 0x400 ? 0x10000 + ((point & 0x3FF) << 10) + low : NO_CHARACTER;
}

bool recode_to_utf8(struct recoder **recoders, const struct charset *charset, const uint8_t *bytes,
                    size_t size, struct text *out, struct error *err)
{
    struct recoder *recoder = charset->iconv_name ? find_recoder(recoders, charset) : NULL;
    char *room = text_room(out, UTF8_SIZE_MAX * size);
    if (!room || (charset->iconv_name && !recoder))
        return error_no_memory(err);
    for (size_t at = 0, length = 1; at < size; at += length, length = 1) {
        uint32_t point = bytes[at];
        bool is_same = point < 0x80 &&
                       (recoder ? recoder->points[point] == point + 1 : charset->form == FORM_UTF8);
        if (is_same) {
            *room++ = (char)point;
            continue;
        }
        length = charset_character_size(charset, bytes + at, size - at);
        if (length > size - at)
            point = NO_CHARACTER;
        else if (!recoder)
            point = unicode_point(charset->form, bytes + at, length);
        else if (!look_up(recoder, bytes + at, length, &point, err))
            return false;
        if (point > UNICODE_MAX || is_surrogate(point)) {
            error_format(err, CODE_UNSUPPORTED, 0, "the %s code %" PRIX64 " is not in Unicode",
                         charset->name, get_be_sized(bytes + at, min_u64(length, size - at)));
            err->hint = "--format sql gives such a value exactly";
            return false;
        }
        room = utf8_put(room, point);
    }
    out->size = (size_t)(room - out->bytes);
    return true;
}
