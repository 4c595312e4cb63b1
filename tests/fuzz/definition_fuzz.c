/* The input is a .frm, a .par, a .TRG or a table's SDI. A definition that is accepted must give one
 * statement. */
#include "tables/definition/create.h"
#include "tables/definition/objects.h"
#include "tables/definition/sql_text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void print(const struct definition *table)
{
    struct text sql = {0};
    create_put_table(&sql, table);
    if (!sql_is_contained(sql.bytes, sql.size))
        abort();
    text_free(&sql);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    struct definition table;
    if (definition_from_frm(&table, "t", data, size, &err))
        print(&table);
    if (definition_add_par(&table, data, size, &err))
        definition_find_partition(&table, "d/t#P#p0");
    definition_free(&table);

    json_t *description =
        json_loadb((const char *)data, size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    if (definition_from_sdi(&table, description, &err))
        print(&table);
    definition_free(&table);
    json_decref(description);

    struct schema_objects objects = {0};
    objects_add_view(&objects, "v", data, size, &err);
    objects_add_view(&objects, "w", data, size, &err);
    objects_add_triggers(&objects, "t", data, size, &err);
    objects_sort(&objects, &err);
    objects_free(&objects);
    return 0;
}
