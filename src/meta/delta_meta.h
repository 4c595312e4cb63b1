/* The .meta file that says which tablespace a .delta belongs to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct delta_meta {
    uint32_t page_size; /* physical; 0 if the file does not give a valid one */
    uint32_t space;     /* SPACE_NONE if the file does not give one */
};

/* `text` may be NULL. */
struct delta_meta delta_meta_parse(char *text);
