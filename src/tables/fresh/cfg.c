#include "tables/fresh/cfg.h"

/* MySQL 8 needs the later version for an SDI and for descending keys. */
enum { CFG_VERSION = 1, CFG_VERSION_WITH_SDI = 4 };
enum { ROW_ID_SIZE = 6, PRTYPE_SYSTEM = PRTYPE_NOT_NULL, CHARACTER_SIZE_LIMIT = 5 };
enum { SERVER_TYPE_VARCHAR = 15, PRTYPE_TWO_BYTE_LENGTH = 0x1000, INDEX_SDI = 256 };
#define FIXED_SIZE_DESCENDING UINT32_C(0x80000000)

struct cfg {
    struct text *out;
    const struct table_shape *shape;
    uint32_t space;
    bool is_later;
};

static void put_u32(const struct cfg *cfg, uint64_t value)
{
    uint8_t bytes[sizeof(uint32_t)];
    put_be32(bytes, value);
    text_add(cfg->out, bytes, sizeof bytes);
}

static void put_u64(const struct cfg *cfg, uint64_t value)
{
    put_u32(cfg, value >> 32);
    put_u32(cfg, value);
}

static void put_name(const struct cfg *cfg, const char *name)
{
    put_u32(cfg, strlen(name) + 1);
    text_add(cfg->out, name, strlen(name) + 1);
}

/* The fields that tell the index's records apart. */
static uint32_t unique_count(const struct stored_index *index)
{
    if (index->type & INDEX_FULLTEXT)
        return 0;
    if (index->type & INDEX_CLUSTERED)
        return index->key_count;
    return index->type & INDEX_UNIQUE ? index->declared_count : index->field_count;
}

/* Whether an index is ordered by the column, and the longest prefix if none takes all of it. */
static void put_key_use(const struct cfg *cfg, const struct stored_column *column)
{
    bool is_used = false;
    bool is_whole = false;
    uint64_t prefix = 0;
    for (uint32_t i = 0; i < cfg->shape->index_count; i++) {
        const struct stored_index *index = cfg->shape->indexes[i];
        for (const struct index_field *field = index->fields;
             field < index->fields + unique_count(index); field++) {
            if (field->column->kind != column->kind || field->column->number != column->number)
                continue;
            is_used = true;
            is_whole |= !field->prefix;
            prefix = max_u64(prefix, field->prefix);
        }
    }
    put_u32(cfg, is_used);
    put_u32(cfg, is_whole ? 0 : prefix);
}

static void put_column(const struct cfg *cfg, const struct stored_column *column, uint32_t position)
{
    bool has_long_length =
        (column->prtype & PRTYPE_SERVER_TYPE) == SERVER_TYPE_VARCHAR && column->length > UINT8_MAX;
    put_u32(cfg, column->prtype | (cfg->is_later && has_long_length ? PRTYPE_TWO_BYTE_LENGTH : 0));
    put_u32(cfg, column->mtype);
    put_u32(cfg, column->length);
    put_u32(cfg, (uint32_t)column->longest * CHARACTER_SIZE_LIMIT + column->shortest);
    put_u32(cfg, position);
    put_key_use(cfg, column);
    put_name(cfg, column->name);
    if (cfg->is_later)
        text_char(cfg->out, 0); /* it has no default from an instant ADD COLUMN */
}

static void put_columns(const struct cfg *cfg)
{
    static const struct {
        const char *name;
        uint32_t size;
    } system[] = {{"DB_ROW_ID", ROW_ID_SIZE},
                  {"DB_TRX_ID", TRANSACTION_ID_SIZE},
                  {"DB_ROLL_PTR", ROLL_POINTER_SIZE}};
    uint32_t count = cfg->shape->column_count;
    for (uint32_t i = 0; i < count; i++)
        put_column(cfg, &cfg->shape->table->columns[i], i);
    for (uint32_t i = 0; i < COUNT_OF(system); i++)
        put_column(cfg,
                   &(struct stored_column){system[i].name, STORED_SYSTEM, i, MTYPE_SYS,
                                           PRTYPE_SYSTEM | i, .length = system[i].size},
                   count + i);
}

/* Where DB_TRX_ID is in each record, or 0 if that varies. */
static uint32_t transaction_offset(const struct stored_index *index)
{
    uint32_t offset = 0;
    for (uint32_t i = 0; i < index->key_count && index->type & INDEX_CLUSTERED; i++) {
        if (!index->fields[i].fixed_size || index->fields[i].prefix)
            return 0;
        offset += index->fields[i].fixed_size;
    }
    return offset;
}

static void put_index(const struct cfg *cfg, const struct stored_index *index, uint32_t root)
{
    uint32_t nullable = 0;
    for (uint32_t i = 0; i < index->field_count; i++)
        nullable += !(index->fields[i].column->prtype & PRTYPE_NOT_NULL);
    put_u64(cfg, index->id);
    put_u32(cfg, cfg->space);
    put_u32(cfg, root);
    put_u32(cfg, index->type);
    put_u32(cfg, transaction_offset(index));
    put_u32(cfg, index->declared_count);
    put_u32(cfg, unique_count(index));
    put_u32(cfg, nullable);
    put_u32(cfg, index->field_count);
    put_name(cfg, index->name);
    for (const struct index_field *field = index->fields;
         field < index->fields + index->field_count; field++) {
        put_u32(cfg, field->prefix);
        put_u32(cfg, field->fixed_size |
                         (field->descending && !cfg->is_later ? FIXED_SIZE_DESCENDING : 0));
        if (cfg->is_later)
            put_u32(cfg, !field->descending);
        put_name(cfg, field->column->name);
    }
}

static void put_sdi_index(const struct cfg *cfg, uint32_t root)
{
    static const struct stored_column columns[] = {
        {"type", .length = 4},           {"id", .length = 8},
        {"DB_TRX_ID", .length = 6},      {"DB_ROLL_PTR", .length = 7},
        {"compressed_len", .length = 4}, {"uncompressed_len", .length = 4},
        {"data", .length = 0},
    };
    struct stored_column required[COUNT_OF(columns)];
    struct index_field fields[COUNT_OF(columns)];
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        required[i] = columns[i];
        required[i].prtype = PRTYPE_NOT_NULL;
        fields[i] = (struct index_field){&required[i], .fixed_size = columns[i].length};
    }
    put_index(cfg,
              &(struct stored_index){"CLUST_IND_SDI", UINT64_MAX,
                                     .type = INDEX_CLUSTERED | INDEX_UNIQUE | INDEX_SDI,
                                     .fields = fields, .field_count = COUNT_OF(fields),
                                     .declared_count = 2, .key_count = 2},
              root);
}

void cfg_put(struct text *out, const struct table_shape *shape, const struct written_table *file)
{
    const struct stored_table *table = shape->table;
    const struct cfg cfg = {out, shape, file->format.id, .is_later = table->description};
    put_u32(&cfg, cfg.is_later ? CFG_VERSION_WITH_SDI : CFG_VERSION);
    put_name(&cfg, "xbprepare"); /* in place of a host's name */
    put_name(&cfg, table->name);
    put_u64(&cfg, table->auto_increment + (table->auto_increment % UINT64_MAX != 0));
    put_u32(&cfg, file->format.logical_size);
    put_u32(&cfg, shape->flags);
    put_u32(&cfg, shape->column_count + 3);
    if (cfg.is_later)
        put_u32(&cfg, file->format.flags);
    put_columns(&cfg);

    put_u32(&cfg, shape->index_count + (file->sdi_root != 0));
    if (file->sdi_root)
        put_sdi_index(&cfg, file->sdi_root);
    for (uint32_t i = 0; i < shape->index_count; i++)
        put_index(&cfg, shape->indexes[i], file->roots[i]);
}
