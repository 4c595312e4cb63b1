#include "tables/table.h"

#include <inttypes.h>
#include <strings.h>

#include "findings/sql_name.h"
#include "tables/definition/objects.h"
#include "tables/definition/sql_text.h"

bool table_read_file(const struct view *view, const char *path, const char *suffix, uint8_t **bytes,
                     size_t *size, struct error *err)
{
    const struct backup *last = view_last(view);
    const struct store_entry *entry = backup_find_sibling(last, path, strlen(path), suffix);
    *bytes = NULL;
    *size = 0;
    return !entry || store_read_entry(&last->store, entry, DEFINITION_FILE_MAX, bytes, size, err) ||
           error_wrap(err, "%s", entry->path);
}

static bool check_engine(const char *engine, struct error *err)
{
    return strcasecmp(engine, "InnoDB") == 0 ||
           error_set(err, CODE_UNSUPPORTED, "its engine is %s, and only InnoDB's rows can be read",
                     engine);
}

static bool read_frm(struct table *table, const struct view *view, const char *name,
                     struct error *err)
{
    uint8_t *bytes;
    size_t size;
    if (!table_read_file(view, table->path, ".frm", &bytes, &size, err))
        return false;
    if (!bytes)
        return error_set(err, CODE_TABLE_FILE_MISSING, "its .frm is not in the last backup");
    bool ok = frm_is_view(bytes, size)
                  ? error_set(err, CODE_UNSUPPORTED, "it is a view, which has no rows of its own")
                  : definition_from_frm(&table->definition, name, bytes, size, err);
    free(bytes);
    if (!ok || !check_engine(table->definition.engine, err))
        return false;
    if (!table->definition.partitioning)
        return true;

    ok = table_read_file(view, table->path, ".par", &bytes, &size, err) &&
         (!bytes || definition_add_par(&table->definition, bytes, size, err));
    free(bytes);
    return ok;
}

/* InnoDB's names for the table and its partitions. */
typedef VEC(const struct listed_table *) listing;

static bool list_exactly(const struct row_source *source, const char *path, listing *out)
{
    size_t length = strlen(path);
    size_t at;
    vec_lower_bound(at, &source->tables, i, strcmp(source->tables.items[i].name, path) < 0);
    for (; at < source->tables.count && starts_with(source->tables.items[at].name, path); at++) {
        const struct listed_table *listed = &source->tables.items[at];
        bool is_part = table_stem_length(listed->name) == length &&
                       (!listed->name[length] || is_partition(listed->name));
        if (is_part && !listed->internal && !vec_push(out, listed))
            return false;
    }
    return true;
}

/* A server that ignores case keeps its dictionary in lower case, and its .frm files as typed. */
static bool list_parts(const struct table *table, const struct row_source *source, listing *out,
                       struct error *err)
{
    struct file_name lower = file_name_of(table->path, strlen(table->path), "");
    for (char *at = lower.text; *at; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    bool is_other_table =
        backup_find_sibling(view_last(source->view), lower.text, strlen(lower.text), ".frm");
    if (!list_exactly(source, table->path, out) ||
        (!out->count && !is_other_table && !list_exactly(source, lower.text, out)))
        return error_no_memory(err);
    return out->count ||
           error_set(err, CODE_FILE_MISSING, "it has a definition, but InnoDB does not know it");
}

static bool lose(struct table *table, const char *name, const struct error *why, struct error *err)
{
    return vec_push(&table->lost, (struct lost_part){name, *why}) || error_no_memory(err);
}

static bool open_parts(struct table *table, const struct row_source *source,
                       struct view_reader *reader, const listing *listed, bool salvage,
                       struct error *err)
{
    if (!(table->parts = calloc(listed->count, sizeof *table->parts)))
        return error_no_memory(err);
    vec_each (one, listed) {
        struct stored_table *stored = &table->parts[table->part_count].stored;
        if (stored_table_open(stored, source, reader, *one, err)) {
            table->part_count++;
            continue;
        }
        stored_table_close(stored);
        const char *name = (*one)->name;
        if (!is_partition(name))
            return false;
        if (!salvage || !error_is_damage(err))
            return error_wrap(err, "%s", sql_name(name).text);
        if (!lose(table, name, err, err))
            return false;
    }
    return table->part_count > 0;
}

/* MySQL 5.7 has no .par file, so the names of InnoDB's tables are the only list. */
static bool name_partitions(struct definition *definition, const listing *listed, struct error *err)
{
    struct arena *arena = &definition->arena;
    if (!(definition->partitions = arena_alloc(arena, listed->count * sizeof(struct partition))))
        return error_no_memory(err);
    vec_each (one, listed) {
        const char *mark = strcasestr((*one)->name, PARTITION_MARK);
        if (!mark)
            continue;
        const char *own = mark + strlen(PARTITION_MARK);
        const char *sub = strcasestr(own, "#SP#");
        struct file_name outer = file_name_of(own, sub ? (size_t)(sub - own) : strlen(own), "");
        const char *name = arena_strdup(arena, sql_name(outer.text).text);
        const char *inner = sub ? arena_strdup(arena, sql_name(sub + strlen("#SP#")).text) : name;
        if (!name || !inner)
            return error_no_memory(err);
        if (!sql_is_utf8(name, strlen(name)) || !sql_is_utf8(inner, strlen(inner)))
            return error_set(err, CODE_DICTIONARY_DAMAGED, "a partition's name is not UTF-8");
        definition->partitions[definition->partition_count++] =
            (struct partition){inner, sub ? name : NULL};
    }
    return true;
}

static int compare_parts(const void *left, const void *right)
{
    const struct table_part *a = left;
    const struct table_part *b = right;
    return (a->partition > b->partition) - (a->partition < b->partition);
}

static bool is_listed(const struct definition *definition, const listing *listed,
                      const struct partition *partition)
{
    vec_each (one, listed)
        if (definition_find_partition(definition, (*one)->name) == partition)
            return true;
    return false;
}

/* A partition that only one side knows would be rows that are missing, or there twice. */
static bool match_partitions(struct table *table, const listing *listed, bool salvage,
                             struct error *err)
{
    struct definition *definition = &table->definition;
    if (definition->partitioning && !definition->partition_count &&
        !name_partitions(definition, listed, err))
        return false;
    for (struct table_part *part = table->parts; part < table->parts + table->part_count; part++) {
        const char *name = part->stored.name;
        part->partition = is_partition(name) ? definition_find_partition(definition, name) : NULL;
        if (!part->partition && (is_partition(name) || definition->partitioning))
            return error_set(err, CODE_DDL_UNFINISHED,
                             "InnoDB has %s, which is no partition of the definition",
                             sql_name(name).text);
    }
    for (uint32_t i = 0;
         listed->count < definition->partition_count && i < definition->partition_count; i++) {
        const struct partition *partition = &definition->partitions[i];
        if (is_listed(definition, listed, partition))
            continue;
        error_format(err, CODE_FILE_MISSING, 0, "its partition %s is missing", partition->name);
        if (!salvage || !lose(table, table->path, err, err))
            return false;
    }
    qsort(table->parts, table->part_count, sizeof *table->parts, compare_parts);
    return true;
}

static const struct stored_column *find_stored(const struct stored_table *stored, const char *name,
                                               uint32_t usual)
{
    for (uint32_t i = 0; i < stored->column_count; i++) {
        const struct stored_column *column = &stored->columns[(usual + i) % stored->column_count];
        if (strcasecmp(column->name, name) == 0)
            return column;
    }
    return NULL;
}

/* A .frm has no checksum, and may be from before or after an ALTER. */
static bool join_columns(const struct definition *definition, struct table_part *part,
                         struct error *err)
{
    const struct stored_table *stored = &part->stored;
    if (!(part->stored_columns = calloc(definition->column_count + 1, sizeof(uint32_t))))
        return error_no_memory(err);
    uint32_t joined = 0;
    bool has_document_id = false;
    for (uint32_t i = 0; i < definition->column_count; i++) {
        const struct column *column = &definition->columns[i];
        part->stored_columns[i] = COLUMN_NOT_STORED;
        if (column->generation == GENERATED_VIRTUAL)
            continue;
        const struct stored_column *own = find_stored(stored, column->name, joined++);
        if (!own || (column->size && column->size != own->length))
            return error_set(err, CODE_TABLE_FILE_DAMAGED,
                             "its definition is not that of its rows: InnoDB has %s column %s",
                             own ? "another type for the" : "no", column->name);
        part->stored_columns[i] = own->number;
        has_document_id |= strcasecmp(column->name, "FTS_DOC_ID") == 0;
    }
    joined += !has_document_id && find_stored(stored, "FTS_DOC_ID", joined);
    return joined == stored->column_count ||
           error_set(err, CODE_TABLE_FILE_DAMAGED,
                     "its definition is not that of its rows: it stores %" PRIu32
                     " columns, but InnoDB has %" PRIu32,
                     joined, stored->column_count);
}

bool table_open(struct table *table, const struct row_source *source, struct view_reader *reader,
                const struct table_name *name, bool salvage, struct error *err)
{
    *table = (struct table){.path = name->path};
    if (!sql_is_utf8(name->name, strlen(name->name)))
        return error_set(err, CODE_DICTIONARY_DAMAGED, "its name is not UTF-8");
    if (name->engine && !check_engine(name->engine, err))
        return false;

    bool has_frm = source->dictionary && view_last(source->view)->producer.has_sys_tables;
    listing listed = {0};
    bool ok = (!has_frm || read_frm(table, source->view, name->name, err)) &&
              list_parts(table, source, &listed, err) &&
              open_parts(table, source, reader, &listed, salvage, err) &&
              (has_frm ||
               definition_from_sdi(&table->definition, table->parts->stored.description, err)) &&
              match_partitions(table, &listed, salvage, err);
    vec_free(&listed);
    for (uint32_t i = 0; ok && i < table->part_count; i++)
        ok = join_columns(&table->definition, &table->parts[i], err) &&
             definition_add_stored(&table->definition, &table->parts[i].stored, err);
    return ok;
}

static void close_part(struct table_part *part)
{
    stored_table_close(&part->stored);
    free(part->stored_columns);
}

bool table_lose_part(struct table *table, uint32_t index, const struct error *why,
                     struct error *err)
{
    struct table_part *part = &table->parts[index];
    const char *name = arena_strdup(&table->definition.arena, part->stored.name);
    if (!name || !lose(table, name, why, err))
        return error_no_memory(err);
    close_part(part);
    memmove(part, part + 1, (--table->part_count - index) * sizeof *part);
    return true;
}

void table_close(struct table *table)
{
    for (uint32_t i = 0; i < table->part_count; i++)
        close_part(&table->parts[i]);
    free(table->parts);
    vec_free(&table->lost);
    definition_free(&table->definition);
    *table = (struct table){0};
}

bool table_is_encrypted(const struct table *table)
{
    for (uint32_t i = 0; i < table->part_count; i++) {
        const struct space_format *format = &table->parts[i].stored.space->format;
        if (format->encrypts || format->crypt == CRYPT_KEYRING)
            return true;
    }
    return false;
}
