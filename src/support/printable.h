/* Text from a backup, made safe to show. It may hold any bytes. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "support/error.h"

/* Writes control characters, direction marks and bytes that are not UTF-8 as \xNN. */
void printable_put(const char *text, FILE *out);

/* A JSON string, with \xNN for bytes that are not UTF-8. NULL gives JSON's null. */
json_t *printable_json(const char *text);
