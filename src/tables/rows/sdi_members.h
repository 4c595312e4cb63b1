/* The members of a table's description. One that is missing is empty, or 0. */
#pragma once

#include <jansson.h>

#include "tables/data_dictionary.h"

static inline const char *sdi_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* All numbers are read as reals, which are exact up to 2^53. */
static inline uint64_t sdi_number(const json_t *object, const char *key)
{
    double number = json_number_value(json_object_get(object, key));
    return number >= 0 && number < 0x1p63 ? (uint64_t)number : 0;
}

static inline bool sdi_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

/* From what InnoDB keeps of its own, as in "id=4;root=3;". False if that lacks the key. */
static inline bool sdi_private_number(const json_t *object, const char *key, uint64_t *out)
{
    const char *text = sdi_text(object, "se_private_data");
    return data_dictionary_number((const uint8_t *)text, strlen(text), key, out);
}
