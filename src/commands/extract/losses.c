/* With --salvage: reading round damage, and saying which rows that costs. */
#include "commands/extract/format.h"
#include "tables/definition/value.h"

enum { KEY_SHOWN_MAX = 120 };

bool extraction_plan(struct extraction *extraction, const struct table_part *part,
                     uint64_t range_bytes, struct scan_plan *plan, struct error *err)
{
    return extraction->request->salvage
               ? scan_plan_salvage(plan, &part->stored, extraction->readers, err)
               : scan_plan_make(plan, &part->stored, extraction->readers, range_bytes, err);
}

/* NULL for DB_ROW_ID. */
static const struct column *column_of(const struct table *table, const struct table_part *part,
                                      const struct index_field *field)
{
    for (uint32_t i = 0; i < table->definition.column_count; i++)
        if (field->column->kind == STORED_COLUMN &&
            part->stored_columns[i] == field->column->number)
            return &table->definition.columns[i];
    return NULL;
}

static void put_key(struct text *out, const struct table *table, const struct table_part *part,
                    const struct stored_value *key)
{
    const struct stored_index *index = part->stored.indexes;
    struct value_printer printer = {.style = VALUE_SQL};
    for (uint32_t i = 0; i < index->key_count; i++) {
        const struct column *column = column_of(table, part, &index->fields[i]);
        struct stored_value value = {key[i].bytes, key[i].size, .null = key[i].null};
        struct error ignored;
        text_printf(out, "%s%s = ", i ? ", " : "(", index->fields[i].column->name);
        size_t start = out->size;
        if (!column || !value_print(&printer, column, &value, out, &ignored)) {
            out->size = start;
            text_put(out, "0x");
            text_hex(out, value.bytes, value.size);
        }
        if (out->size > start + KEY_SHOWN_MAX) {
            out->size = start + KEY_SHOWN_MAX;
            text_put(out, "...");
        }
    }
    text_char(out, ')');
    value_printer_free(&printer);
}

bool extraction_report_loss(struct extraction *extraction, const struct table *table,
                            const struct table_part *part, const struct row_loss *loss,
                            struct error *err)
{
    const struct stored_value *keys[] = {loss->only, loss->after, loss->before};
    static const char *const words[] = {" ", " after ", " before "};
    struct text text = {0};
    text_put(&text, loss->only ? "the row" : loss->after || loss->before ? "any rows" : "all rows");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!keys[i] || (i && loss->only))
            continue;
        text_printf(&text, "%s%s", i == 2 && loss->after ? " and" : "", words[i]);
        put_key(&text, table, part, keys[i]);
    }
    bool ok = text_ok(&text, err);
    if (ok)
        report_add(extraction->report, CODE_ROWS_LOST, &(struct place){.table = part->stored.name},
                   "%.*s %s lost: %s", (int)text.size, text.bytes, loss->only ? "is" : "are",
                   loss->why);
    text_free(&text);
    return ok;
}
