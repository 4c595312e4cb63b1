/* Lays out one record of a fresh tablespace. */
#pragma once

#include "innodb/record/fields.h"
#include "support/error.h"

/* One field, as InnoDB stores it. */
struct fresh_value {
    const uint8_t *bytes;
    const void *source; /* unless NULL, the bytes are not in memory, and a reader gives them */
    uint32_t size;
    bool null;
};

struct record_style {
    const struct rec_layout *layout; /* of a table that never had an instant ALTER */
    bool compact;
    uint32_t local_size; /* of a long value, kept in the record before its pointer */
};

struct fresh_record {
    const struct fresh_value *values;
    unsigned count; /* a node pointer has the key's fields, and then its child */
    bool is_node;

    bool external[REC_FIELDS_MAX + 1];
    unsigned external_count;
    struct rec_size size;
};

/* Finds the size, and moves the longest values out for as long as it is `limit` or more. Fails if
 * a value is not one that its field can hold. */
bool fresh_record_plan(struct fresh_record *record, const struct record_style *style,
                       uint32_t limit, struct error *err);

/* How many bytes a field takes in the record. */
uint32_t fresh_field_size(const struct fresh_record *record, const struct record_style *style,
                          unsigned field);

/* Writes all of the header but the link, into zeroed bytes. */
void fresh_record_put_header(const struct fresh_record *record, const struct record_style *style,
                             struct index_page *page, uint32_t rec, uint32_t heap_number);
