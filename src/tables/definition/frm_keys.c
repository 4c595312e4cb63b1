#include <inttypes.h>

#include "support/path.h"
#include "tables/definition/frm_reading.h"
#include "tables/definition/sql_text.h"

enum {
    KEY_ALGORITHM = 5,
    KEY_BLOCK_SIZE = 6,
    PART_FLAGS = 4,
    PART_LENGTH = 7,
    PART_DESCENDING = 0x80,

    FLAG_NOT_UNIQUE = 1,
    FLAG_FULLTEXT = 0x80,
    FLAG_SPATIAL = 0x400,
    FLAG_COMMENT = 0x1000,
    FLAG_PARSER = 0x4000,
    FLAG_BLOCK_SIZE = 0x8000,
    TAG_IGNORED = 1,
};

enum algorithm {
    ALGORITHM_BTREE = 1,
    ALGORITHM_RTREE,
    ALGORITHM_HASH,
    ALGORITHM_FULLTEXT,
    ALGORITHM_LONG_UNIQUE,
    ALGORITHM_UNIQUE_HASH,
    ALGORITHM_VECTOR,
};

static enum key_kind kind_of(const uint8_t *head, const char *name)
{
    unsigned flags = get_le16(head);
    if (flags & FLAG_FULLTEXT || head[KEY_ALGORITHM] == ALGORITHM_FULLTEXT)
        return KEY_FULLTEXT;
    if (flags & FLAG_SPATIAL || head[KEY_ALGORITHM] == ALGORITHM_RTREE)
        return KEY_SPATIAL;
    if (head[KEY_ALGORITHM] == ALGORITHM_VECTOR)
        return KEY_VECTOR;
    if (flags & FLAG_NOT_UNIQUE && head[KEY_ALGORITHM] != ALGORITHM_LONG_UNIQUE)
        return KEY_PLAIN;
    return same_text(name, "PRIMARY") ? KEY_PRIMARY : KEY_UNIQUE;
}

/* frm_locate() has checked the numbers of the columns. */
static void read_parts(struct frm_reading *frm, struct key_definition *key, const uint8_t *at)
{
    struct key_part *parts = build_array(&frm->builder, key->part_count, sizeof *parts);
    for (uint32_t i = 0; parts && i < key->part_count; i++, at += FRM_PART_SIZE) {
        uint32_t column = (get_le16(at) & FRM_PART_COLUMN_MASK) - 1U;
        parts[i] = (struct key_part){
            .column = column,
            .prefix = build_prefix(&frm->builder.table->columns[column], key->kind,
                                   get_le16(at + PART_LENGTH)),
            .descending = at[PART_FLAGS] & PART_DESCENDING,
        };
    }
    key->parts = parts;
}

static const char *read_options(struct frm_reading *frm, const uint8_t *head, struct span *comments)
{
    unsigned flags = get_le16(head);
    unsigned algorithm = head[KEY_ALGORITHM];
    struct text sql = {0};
    if (algorithm > ALGORITHM_VECTOR || algorithm == ALGORITHM_UNIQUE_HASH)
        build_unknown(&frm->builder, "index algorithm %u is not known", algorithm);
    if (algorithm == ALGORITHM_BTREE)
        text_put(&sql, " USING BTREE");
    if (algorithm == ALGORITHM_HASH || algorithm == ALGORITHM_LONG_UNIQUE)
        text_put(&sql, " USING HASH");
    if (flags & FLAG_BLOCK_SIZE)
        build_option(&sql, "KEY_BLOCK_SIZE", get_le16(head + KEY_BLOCK_SIZE));
    if (flags & FLAG_PARSER) {
        struct span parser = frm_until(frm, &frm->trailer, 0);
        text_put(&sql, " WITH PARSER ");
        sql_put_name(&sql, build_name(&frm->builder, parser.bytes, parser.size));
    }
    if (flags & FLAG_COMMENT) {
        struct span comment = frm_counted(frm, comments, 2);
        text_put(&sql, " COMMENT ");
        sql_put_string(&sql, comment.bytes, comment.size);
    }
    if (frm->tags[TAG_KEY_FLAGS].size &&
        frm_number(frm, &frm->tags[TAG_KEY_FLAGS], 1) & TAG_IGNORED)
        text_put(&sql, " IGNORED");
    frm_put_engine_options(frm, &sql);
    return build_keep(&frm->builder, &sql);
}

static void read_overlaps(struct frm_reading *frm)
{
    struct definition *table = frm->builder.table;
    struct span *tag = &frm->tags[TAG_WITHOUT_OVERLAPS];
    for (uint32_t left = tag->size ? frm_number(frm, tag, 2) : 0; left > 0; left--) {
        uint32_t key = frm_number(frm, tag, 2);
        if (key >= table->key_count || table->keys[key].part_count < 2 || !table->period.name)
            build_damaged(&frm->builder, "WITHOUT OVERLAPS does not fit its index");
        else
            table->keys[key].without_overlaps = true;
    }
}

void frm_read_keys(struct frm_reading *frm)
{
    struct definition *table = frm->builder.table;
    uint32_t count = frm->layout.key_count;
    struct span names = frm_part(frm, frm->layout.key_names, frm->file.size);
    struct span comments = names;
    frm_until(frm, &comments, 0);
    uint8_t separator = (uint8_t)frm_number(frm, &names, 1);

    const uint8_t *head = frm->file.bytes + frm->layout.keys;
    table->keys = build_array(&frm->builder, count, sizeof *table->keys);
    while (table->key_count < count && !frm->builder.failed) {
        struct key_definition *key = &table->keys[table->key_count++];
        struct span name = frm_until(frm, &names, separator);
        key->name = build_name(&frm->builder, name.bytes, name.size);
        key->kind = kind_of(head, key->name);
        key->part_count = head[FRM_KEY_PART_COUNT];
        read_parts(frm, key, head + FRM_KEY_SIZE);
        key->options = read_options(frm, head, &comments);
        head += FRM_KEY_SIZE + (size_t)key->part_count * FRM_PART_SIZE;
    }
    read_overlaps(frm);
}
