/* What the files that read a table's SDI share. */
#pragma once

#include "tables/definition/building.h"
#include "tables/rows/sdi_members.h"

/* From the member "options", which is a text such as "max_rows=4;compress=zlib;". */
static inline struct record_field sdi_option(const json_t *object, const char *key)
{
    const char *text = sdi_text(object, "options");
    return data_dictionary_value((const uint8_t *)text, strlen(text), key);
}

/* 0 if there is none. */
static inline uint64_t sdi_option_number(const json_t *object, const char *key)
{
    const char *text = sdi_text(object, "options");
    uint64_t number;
    return data_dictionary_number((const uint8_t *)text, strlen(text), key, &number) ? number : 0;
}

const char *sdi_name(struct builder *builder, const json_t *object, const char *key);
const char *sdi_sql(struct builder *builder, const json_t *object, const char *key);

/* Appends `before` and the member as a quoted string, unless that is empty. */
void sdi_put_string(struct text *out, const char *before, const json_t *object, const char *key);

void sdi_read_partitions(struct builder *builder, const json_t *description);
