/* The table of a folder's restore points. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "commands/folder/survey.h"

void survey_print(const struct survey *survey, FILE *out);

/* NULL if memory ran out. */
json_t *surveyed_as_json(const struct surveyed_backup *backup);
