/* A column's values, from the bytes that InnoDB stores to SQL or to text.
 *
 * The functions fail with CODE_ROWS_DAMAGED for bytes that are no value of the column's type, with
 * CODE_UNSUPPORTED for a value that the style cannot give exactly, or as stored_value_read() does.
 * The message names the column. A part of the value may have been printed by then. */
#pragma once

#include "tables/definition/definition.h"
#include "tables/rows/long_value.h"

enum value_style {
    /* An expression that gives exactly this value, on one line: quoted text where that is exact,
     * and hexadecimal otherwise. sql_text.h says what it expects of the session. */
    VALUE_SQL,
    /* UTF-8 as a client shows it, without quotes or escapes, and nothing for NULL. Binary strings,
     * geometry and vectors are 0x and hexadecimal, a BIT is a number, and a TIMESTAMP is in UTC. */
    VALUE_PLAIN,
};

/* One for each thread. Set the first members, zero the rest, and free it at the end. */
struct value_printer {
    enum value_style style;
    struct view_reader *reader; /* these two are for long values */
    const struct space *space;

    /* If set, it is called between the pieces of a long value, and may empty `out`. */
    bool (*drain)(void *context, struct text *out, struct error *err);
    void *context;

    struct recoder *recoders;
    struct text whole; /* a value that came in pieces */
};

/* Appends to `out`. Memory is bounded by what `drain` leaves there, but for MySQL's JSON, which is
 * held whole. */
bool value_print(struct value_printer *printer, const struct column *column,
                 const struct stored_value *value, struct text *out, struct error *err);
void value_printer_free(struct value_printer *printer);

/* Gives a value that is not NULL in the server's form, in pieces: integers are little-endian, a
 * COMPRESSED value is expanded, and a CHAR is as stored. */
bool value_read(struct view_reader *reader, const struct space *space, const struct column *column,
                const struct stored_value *value, value_piece_visit *visit, void *context,
                struct error *err);

/* Whether VALUE_PLAIN gives text that a user chose, and not a number, a time or hexadecimal. */
bool column_has_free_text(const struct column *column);

/* Whether a versioned table's row is current, by the value of its `system_time.end`. */
bool value_is_end_of_time(const struct column *column, const struct stored_value *value);
