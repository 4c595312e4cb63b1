#include "tables/fresh/table.h"

#include "innodb/page/new_format.h"
#include "tables/fresh/tree.h"
#include "tables/rows/entries.h"

/* IMPORT gives the file a new space id. Until then it has one that no dictionary knows, so that it
 * cannot pass for the table's own file, to which undo logs and the change buffer refer. */
#define FRESH_SPACE_IDS UINT32_C(0x40000000)

enum { COMPACT_LOCAL_SIZE = 768 };

struct copying {
    const struct table_shape *shape;
    const struct fresh_rows *from;
    struct view_reader *reader;
    struct fresh_space space;
    struct fresh_tree tree;
    uint64_t rows;
    struct fresh_value values[REC_FIELDS_MAX];
};

static bool read_long_value(void *context, const void *source, piece_taker *take, void *taker,
                            struct error *err)
{
    const struct copying *copying = context;
    return stored_value_read(copying->reader, copying->shape->table->space, source, take, taker,
                             err);
}

static bool take_value(struct fresh_value *out, const struct stored_value *value, struct error *err)
{
    uint64_t size = stored_value_size(value);
    *out = (struct fresh_value){value->bytes, value->pointer ? value : NULL, (uint32_t)size,
                                value->null};
    return size <= UINT32_MAX ||
           error_set(err, CODE_ROWS_DAMAGED, "a value is longer than any column allows");
}

static bool copy_row(void *context, const struct stored_row *row, struct error *err)
{
    /* No transaction, and a roll pointer that says that there is no earlier version. */
    static const uint8_t no_history[SYSTEM_COLUMNS_SIZE] = {[TRANSACTION_ID_SIZE] = 0x80};
    struct copying *copying = context;
    const struct table_shape *shape = copying->shape;
    for (uint32_t i = 0; i < shape->clustered.field_count; i++)
        if (!take_value(&copying->values[i], &row->fields[shape->sources[i]], err))
            return false;
    struct fresh_value *system = copying->values + shape->clustered.key_count;
    system[0] = (struct fresh_value){no_history, .size = TRANSACTION_ID_SIZE};
    system[1] = (struct fresh_value){no_history + TRANSACTION_ID_SIZE, .size = ROLL_POINTER_SIZE};
    copying->rows++;
    return fresh_tree_add(&copying->tree, copying->values, err);
}

static bool pass_loss_on(void *context, const struct row_loss *loss, struct error *err)
{
    const struct fresh_rows *from = ((const struct copying *)context)->from;
    return from->lost(from->context, loss, err);
}

static bool copy_rows(struct copying *copying, struct error *err)
{
    const struct scan_plan *plan = copying->from->plan;
    struct row_visitor visitor = {copy_row, pass_loss_on, copying};
    for (size_t range = 0; range < plan->range_count; range++)
        if (!scan_rows(plan, range, copying->reader, &visitor, err))
            return false;
    return true;
}

static bool copy_entry(void *context, const struct stored_value *fields, struct error *err)
{
    struct copying *copying = context;
    for (unsigned i = 0; i < copying->tree.style.layout->count; i++)
        if (!take_value(&copying->values[i], &fields[i], err))
            return false;
    return fresh_tree_add(&copying->tree, copying->values, err);
}

static bool copy_index(struct copying *copying, const struct stored_index *index, unsigned place,
                       const struct committed_entries *entries, struct error *err)
{
    const struct stored_table *table = copying->shape->table;
    copying->tree = (struct fresh_tree){
        .space = &copying->space,
        .index = place,
        .id = index->id,
        .style = {&index->layout, table->flags & TABLE_COMPACT,
                  table->flags & TABLE_ATOMIC_BLOBS ? 0 : COMPACT_LOCAL_SIZE},
        .read = read_long_value,
        .context = copying,
        .auto_increment = table->description ? 0 : table->auto_increment,
    };
    bool ok =
        (place ? committed_entries_scan(entries, index, copying->reader, copy_entry, copying, err)
               : copy_rows(copying, err)) &&
        fresh_tree_finish(&copying->tree, err);
    fresh_tree_close(&copying->tree);
    return ok;
}

static bool keep_encryption(struct copying *copying, struct error *err)
{
    const struct space *from = copying->shape->table->space;
    if (copying->shape->scope == SHAPE_BARE || from->format.crypt == CRYPT_NONE)
        return true;
    if (from->format.crypt != CRYPT_MARIADB ||
        from->format.physical_size != copying->space.format.physical_size)
        return error_set(err, CODE_UNSUPPORTED, "a fresh file cannot be encrypted as it is");
    PINNED_PAGE(first);
    return page_get(copying->reader, from, 0, &first, err) &&
           (first->plain || error_set(err, CODE_PAGE_DAMAGED, "its first page cannot be read")) &&
           fresh_space_encrypt(&copying->space, first->plain, &copying->reader->view->keys, err);
}

/* A FULLTEXT index has no tree in the table's file. */
static bool copy_indexes(struct copying *copying, const struct file *file,
                         struct written_table *out, struct error *err)
{
    const struct table_shape *shape = copying->shape;
    unsigned trees = 0;
    for (uint32_t i = 0; i < shape->index_count; i++)
        out->roots[i] = shape->indexes[i]->type & INDEX_FULLTEXT ? PAGE_NONE : fresh_root(trees++);

    struct committed_entries *entries = NULL;
    bool ok = fresh_space_open(&copying->space, file, &out->format, trees, err) &&
              keep_encryption(copying, err) &&
              (trees == 1 || committed_entries_new(&entries, shape->table, copying->reader, err));
    for (uint32_t i = 0; ok && i < shape->index_count; i++)
        if (out->roots[i] != PAGE_NONE)
            ok =
                copy_index(copying, shape->indexes[i], out->roots[i] - fresh_root(0), entries, err);
    committed_entries_free(entries);
    return ok && fresh_space_finish(&copying->space, err);
}

bool fresh_table_write(const struct table_shape *shape, const struct fresh_rows *rows,
                       struct view_reader *reader, const struct file *file,
                       struct written_table *out, struct error *err)
{
    const struct stored_table *table = shape->table;
    *out = (struct written_table){
        .format = space_format_new(&table->space->format, table_zip_size(table),
                                   table->flags & TABLE_ATOMIC_BLOBS, shape->scope == SHAPE_WHOLE)};
    out->format.id = FRESH_SPACE_IDS + (uint32_t)(table->id % FRESH_SPACE_IDS);

    struct copying *copying = calloc(1, sizeof *copying);
    if (!copying)
        return error_no_memory(err);
    copying->shape = shape;
    copying->from = rows;
    copying->reader = reader;
    bool ok = copy_indexes(copying, file, out, err);
    out->rows = copying->rows;
    out->bytes = copying->space.bytes_written;
    fresh_space_close(&copying->space);
    free(copying);
    return ok;
}
