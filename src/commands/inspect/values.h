/* Shorthands for building the description. A value that is NULL is left out. */
#pragma once

#include <inttypes.h>

#include "support/printable.h"

static inline void put(json_t *object, const char *key, json_t *value)
{
    if (value)
        json_object_set_new_nocheck(object, key, value);
}

static inline void put_text(json_t *object, const char *key, const char *text)
{
    if (text && *text)
        put(object, key, printable_json(text));
}

/* What Jansson's signed numbers cannot hold becomes a string of digits. */
static inline void put_number(json_t *object, const char *key, uint64_t number)
{
    put(object, key,
        number > INT64_MAX ? json_sprintf("%" PRIu64, number) : json_integer((json_int_t)number));
}

static inline void put_if(json_t *object, const char *key, bool is_so)
{
    if (is_so)
        put(object, key, json_true());
}

/* Appends to the array `key`, which it makes if need be. */
static inline bool append(json_t *object, const char *key, json_t *value)
{
    if (!json_object_get(object, key))
        put(object, key, json_array());
    return json_array_append_new(json_object_get(object, key), value) == 0;
}

/* Appends an empty object, and lends it to be filled in. */
static inline json_t *append_object(json_t *object, const char *key)
{
    json_t *item = json_object();
    return append(object, key, item) ? item : NULL;
}
