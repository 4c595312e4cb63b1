/* A test that runs once for each row of a table. Its body gets the row's index in `*row`. */
#pragma once

#include <criterion/parameterized.h>

#include "support/bytes.h"

#define TestEachRow(suite, name, table)                           \
    ParameterizedTestParameters(suite, name)                      \
    {                                                             \
        static size_t rows[COUNT_OF(table)];                      \
        for (size_t i = 0; i < COUNT_OF(rows); i++)               \
            rows[i] = i;                                          \
        return cr_make_param_array(size_t, rows, COUNT_OF(rows)); \
    }                                                             \
    ParameterizedTest(const size_t *row, suite, name)
