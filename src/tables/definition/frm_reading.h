/* What the files that read a .frm share. docs/formats/definitions.md has the format. */
#pragma once

#include "tables/definition/building.h"
#include "tables/engines/frm.h"

/* A part of the file, which is used up from its start. */
struct span {
    const uint8_t *bytes;
    size_t size;
};

enum frm_tag {
    TAG_PARTITION_ENGINE = 1,
    TAG_GEOMETRY = 2,
    TAG_PERIOD = 3,
    TAG_SYSTEM_TIME = 4,
    TAG_KEY_FLAGS = 5,
    TAG_ENGINE_OPTIONS = 128, /* from here on, a reader must know a tag to open the table */
    TAG_COLUMN_FLAGS = 129,
    TAG_TYPE_NAMES = 130,
    TAG_WITHOUT_OVERLAPS = 131,
    TAG_END,
};

struct frm_reading {
    struct builder builder;
    struct frm_layout layout;
    struct span file;
    struct span default_row;
    struct span trailer;
    struct span tags[TAG_END];
    const char *period_check; /* the name of the CHECK that the period implies */
};

/* These fail if the span is too short, and then give an empty span or 0. */
struct span frm_take(struct frm_reading *frm, struct span *from, size_t size);
uint32_t frm_number(struct frm_reading *frm, struct span *from, size_t size);
/* Bytes behind their length, which has `length_size` bytes. */
struct span frm_counted(struct frm_reading *frm, struct span *from, size_t length_size);
/* Bytes up to `separator`, which is taken too. */
struct span frm_until(struct frm_reading *frm, struct span *from, uint8_t separator);
/* The bytes from `start` to `end` of the file. */
struct span frm_part(struct frm_reading *frm, uint64_t start, uint64_t end);

/* A number of one byte, or of a marker and two bytes. */
uint32_t frm_packed_number(struct frm_reading *frm, struct span *from);

/* Appends the next list of engine options. They come for the table, each column and each key. */
void frm_put_engine_options(struct frm_reading *frm, struct text *out);

/* With their expressions and defaults, and the table's CHECKs. */
void frm_read_columns(struct frm_reading *frm);
void frm_read_keys(struct frm_reading *frm);
