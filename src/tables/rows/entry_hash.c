#include "tables/rows/entry_hash.h"

#include "tables/definition/charset.h"

/* No index has a longer prefix. */
enum { PREFIX_MAX = 4096 };

/* Recipes */

/* A field with the same prefix will do, and the whole column always. */
static struct entry_part find_part(const struct stored_index *in, const struct index_field *wanted)
{
    const struct stored_column *column = wanted->column;
    struct entry_part part = {0};
    for (uint32_t i = 0; i < in->field_count; i++) {
        if (in->fields[i].column != column)
            continue;
        if (in->fields[i].prefix == wanted->prefix)
            return (struct entry_part){.position = (uint16_t)i};
        if (!in->fields[i].prefix)
            part.position = (uint16_t)i;
    }
    part.prefix = (uint16_t)min_u64(wanted->prefix, PREFIX_MAX);
    if (column->shortest != column->longest)
        part.charset = collation_charset(stored_collation(column));
    return part;
}

/* For the first `count` fields of `of`, from records of `in`. */
static bool make_recipe(struct entry_recipe *recipe, const struct stored_index *of, uint32_t count,
                        const struct stored_index *in, struct arena *arena)
{
    recipe->parts = arena_alloc(arena, count * sizeof *recipe->parts);
    for (uint32_t i = 0; recipe->parts && i < count; i++)
        if (of->fields[i].column->kind != STORED_VIRTUAL)
            recipe->parts[recipe->count++] = find_part(in, &of->fields[i]);
    return recipe->parts;
}

static bool make_whole_recipe(struct entry_recipe *recipe, const struct stored_index *index,
                              struct arena *arena)
{
    recipe->parts = arena_alloc(arena, index->field_count * sizeof *recipe->parts);
    for (; recipe->parts && recipe->count < index->field_count; recipe->count++)
        recipe->parts[recipe->count].position = (uint16_t)recipe->count;
    return recipe->parts;
}

struct index_recipes *recipes_make(const struct stored_table *table, struct arena *arena,
                                   struct error *err)
{
    const struct stored_index *clustered = table->indexes;
    struct index_recipes *all = arena_alloc(arena, table->index_count * sizeof *all);
    bool ok = all && make_recipe(&all->key, clustered, clustered->key_count, clustered, arena);
    for (uint32_t i = 1; ok && i < table->index_count; i++) {
        const struct stored_index *index = &table->indexes[i];
        if (!index_mirrors_rows(index))
            continue;
        ok = make_recipe(&all[i].of_row, index, index->field_count, clustered, arena) &&
             make_recipe(&all[i].of_entry, index, index->field_count, index, arena) &&
             make_recipe(&all[i].key, clustered, clustered->key_count, index, arena);
        ok = ok && make_whole_recipe(&all[i].whole, index, arena);
        all[i].has_virtual = all[i].of_row.count < index->field_count;
    }
    if (!ok)
        error_no_memory(err);
    return ok ? all : NULL;
}

/* Hashes */

static inline uint64_t fold(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 29;
}

/* The last word may overlap the one before. As the size counts too, no two values read the same. */
static inline uint64_t fold_bytes(uint64_t hash, const uint8_t *bytes, size_t size)
{
    hash = fold(hash, size);
    if (size >= sizeof(uint64_t)) {
        for (size_t at = 0; at + sizeof(uint64_t) < size; at += sizeof(uint64_t))
            hash = fold(hash, get_le64(bytes + at));
        return fold(hash, get_le64(bytes + size - sizeof(uint64_t)));
    }
    if (size >= sizeof(uint32_t))
        return fold(hash,
                    (uint64_t)get_le32(bytes) << 32 | get_le32(bytes + size - sizeof(uint32_t)));
    return size ? fold(hash,
                       (uint64_t)bytes[0] << 16 | (uint64_t)bytes[size / 2] << 8 | bytes[size - 1])
                : hash;
}

static inline uint64_t fold_part(uint64_t hash, const struct entry_part *part,
                                 const struct stored_value *value)
{
    size_t size = value->size;
    if (value->null)
        return fold(hash, UINT64_MAX);
    if (part->prefix)
        size = part->charset ? charset_prefix_size(part->charset, value->bytes, size,
                                                   part->prefix / part->charset->longest)
                             : min_u64(size, part->prefix);
    return fold_bytes(hash, value->bytes, size);
}

static __attribute__((noinline)) bool fold_long_part(uint64_t *hash, const struct entry_part *part,
                                                     const struct stored_value *value,
                                                     struct view_reader *reader,
                                                     const struct space *space, struct error *err)
{
    uint8_t start[PREFIX_MAX];
    size_t size = min_u64(stored_value_size(value), part->prefix ? part->prefix : PREFIX_MAX);
    if (!stored_value_copy(reader, space, value, start, size, err))
        return false;
    *hash = fold_part(*hash, part, &(struct stored_value){.bytes = start, .size = (uint32_t)size});
    return true;
}

bool entry_hash(const struct entry_recipe *recipe, const struct stored_value *fields,
                struct view_reader *reader, const struct space *space, uint64_t *out,
                struct error *err)
{
    uint64_t hash = 1;
    for (const struct entry_part *part = recipe->parts; part < recipe->parts + recipe->count;
         part++) {
        const struct stored_value *value = &fields[part->position];
        if (!entry_part_needs_pages(part, value)) {
            hash = fold_part(hash, part, value);
            continue;
        }
        *out = hash;
        if (!fold_long_part(out, part, value, reader, space, err))
            return false;
        hash = *out;
    }
    *out = mix_u64(hash);
    return true;
}

uint64_t short_entry_hash(const struct entry_recipe *recipe, const struct stored_value *fields)
{
    uint64_t hash = 1;
    for (const struct entry_part *part = recipe->parts; part < recipe->parts + recipe->count;
         part++)
        hash = fold_part(hash, part, &fields[part->position]);
    return mix_u64(hash);
}
