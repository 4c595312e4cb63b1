/* The formats of values, for the files of this folder. docs/formats/definitions.md describes them.
 * A function that gives false has found bytes that are no value of the type. */
#pragma once

#include "tables/definition/value.h"

/* Of up to 8 bytes. */
static inline uint64_t get_be_sized(const uint8_t *bytes, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

static inline uint64_t get_le_sized(const uint8_t *bytes, size_t size)
{
    uint64_t number = 0;
    while (size--)
        number = number << 8 | bytes[size];
    return number;
}

/* A signed number that is stored with its top bit flipped, so that it sorts as bytes. */
static inline int64_t get_sortable(const uint8_t *bytes, size_t size)
{
    return size ? (int64_t)(get_be_sized(bytes, size) - (UINT64_C(1) << (8 * size - 1))) : 0;
}

static inline uint64_t magnitude(int64_t number)
{
    return number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

static inline void text_signed(struct text *out, int64_t number)
{
    if (number < 0)
        text_char(out, '-');
    text_number(out, magnitude(number), 0);
}

static inline bool column_is_integer(const struct column *column)
{
    return column->type <= COLUMN_INT || column->type == COLUMN_BIGINT ||
           column->type == COLUMN_MEDIUMINT;
}

static inline bool column_is_number(const struct column *column)
{
    return column_is_integer(column) || column->type == COLUMN_FLOAT ||
           column->type == COLUMN_DOUBLE || column->type == COLUMN_DECIMAL;
}

/* Whether it has a time of day, and so may have a fraction. */
static inline bool column_is_time(const struct column *column)
{
    return column_is_old_time(column) ||
           (column->type >= COLUMN_TIMESTAMP && column->type <= COLUMN_TIME);
}

/* InnoDB stores these big-endian, and unless they are unsigned with the top bit flipped. */
static inline bool column_is_stored_as_integer(const struct column *column)
{
    return column_is_integer(column) || column->type == COLUMN_YEAR ||
           column->type == COLUMN_DATE || column->type == COLUMN_ENUM ||
           column->type == COLUMN_SET || (column_is_old_time(column) && !column->decimals);
}

/* For those of them that are no numbers. */
static inline bool column_type_is_unsigned(enum column_type type)
{
    return type == COLUMN_YEAR || type == COLUMN_ENUM || type == COLUMN_SET ||
           type == COLUMN_OLD_TIMESTAMP;
}

extern const uint64_t powers_of_ten[16];

/* numbers.c */

/* 0 if no DECIMAL has such digits. */
uint32_t decimal_size(uint32_t digits, uint32_t decimals);
bool decimal_put(struct text *out, const uint8_t *bytes, uint32_t digits, uint32_t decimals);

/* The fewest digits that give this number again, in the server's notation. With `single` it is a
 * FLOAT. `*is_short` tells whether one exact division gives it, so that any parser gets it right.
 */
bool real_put(struct text *out, double number, bool single, bool *is_short);

/* times.c */

struct time_parts {
    bool negative;
    uint64_t year, month, day, hour, minute, second;
    uint64_t fraction; /* in units of the last digit */
};

/* From a DATETIME's or TIME's whole seconds, as bit fields. */
struct time_parts time_unpack(uint64_t packed, bool has_date);
bool time_put(struct text *out, const struct time_parts *time, bool with_date, bool with_time,
              uint32_t decimals);
void time_put_unix(struct text *out, uint32_t seconds);
/* A DATE, or any column with a time of day, as stored. */
bool time_put_value(struct text *out, const struct column *column, const uint8_t *bytes);

/* strings.c */

enum literal_form {
    LITERAL_QUOTED,
    LITERAL_LATIN1,     /* quoted, after conversion to UTF-8 */
    LITERAL_INTRODUCED, /* quoted, behind the name of its character set */
    LITERAL_HEX,
};

/* The most readable form that is exact. `bytes` must not end within a character. */
enum literal_form literal_form_of(const struct charset *charset, const uint8_t *bytes, size_t size);
/* A literal is its start, any number of pieces, and a quote. */
void literal_put_start(struct text *out, const struct charset *charset, enum literal_form form);
void literal_put_piece(struct text *out, enum literal_form form, const uint8_t *bytes, size_t size);
/* A whole one. The list of an ENUM or SET cannot name a character set. */
void string_put_sql(struct text *out, const struct charset *charset, const uint8_t *bytes,
                    size_t size, bool may_name_charset);

/* The item of an ENUM, or those of a SET with commas between them, in the column's character set.
 */
bool items_join(struct text *out, const struct column *column, uint64_t number);

/* recode.c */

/* Appends whole characters as UTF-8. Fails with CODE_UNSUPPORTED if one is not in Unicode, or with
 * CODE_LIBRARY_MISSING if iconv lacks the character set. `*recoders` begins as NULL. */
bool recode_to_utf8(struct recoder **recoders, const struct charset *charset, const uint8_t *bytes,
                    size_t size, struct text *out, struct error *err);
void recoders_free(struct recoder *recoders);

/* binary_json.c */

/* Fails as value_print() does. */
bool binary_json_put(struct text *out, enum value_style style, const uint8_t *bytes, size_t size,
                     struct error *err);
