/* Character sets and collations. Files name a collation only by its id. MariaDB and MySQL never
 * give one id to two collations, so one list serves both. */
#pragma once

#include "support/text.h"

enum { COLLATION_BINARY = 63 };

/* How bytes make up characters. */
enum charset_form {
    FORM_BINARY,
    FORM_ONE_BYTE,
    FORM_UTF8,
    FORM_UCS2,
    FORM_UTF16,
    FORM_UTF16LE,
    FORM_UTF32,
    FORM_TWO_BYTES, /* a byte from 0x81 up leads a pair */
    FORM_SJIS,
    FORM_EUC_JP,
    FORM_GB18030,
};

struct charset {
    const char *name;
    const char *iconv_name; /* NULL for Unicode and for binary */
    enum charset_form form;
    uint8_t shortest; /* bytes of a character */
    uint8_t longest;
};

/* NULL for an id that is not known. */
const struct charset *collation_charset(unsigned id);
/* Appends the name of a known one. The two servers have different names for a few. */
void collation_put_name(struct text *out, unsigned id, bool for_mysql);

/* NULL if there is none. "utf8" is utf8mb3. */
const struct charset *charset_named(const char *name);

/* The size of the character that begins here. It is above `size` if the character is cut. */
size_t charset_character_size(const struct charset *charset, const uint8_t *bytes, size_t size);

/* The size of the first `characters` characters, or `size` if there are fewer. */
size_t charset_prefix_size(const struct charset *charset, const uint8_t *bytes, size_t size,
                           size_t characters);

/* The `shortest` bytes that pad a CHAR: a space, or a zero for BINARY. */
const uint8_t *charset_pad(const struct charset *charset);
/* The size without the spaces at the end. Nothing is taken off a binary string. */
size_t charset_trimmed_size(const struct charset *charset, const uint8_t *bytes, size_t size);
