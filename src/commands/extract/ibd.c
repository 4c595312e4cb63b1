/* The format `ibd`: a fresh tablespace and its .cfg for each table or partition, between two
 * scripts. */
#include "commands/extract/import_sql.h"
#include "commands/extract/sql.h"
#include "tables/fresh/cfg.h"

struct bundle {
    struct sink before;
    struct sink after;
    uint64_t names_used;
};

static bool always(const struct extract_request *request)
{
    (void)request;
    return true;
}

/* Frees the text. */
static bool write_to_both(struct bundle *bundle, struct text *text, struct error *err)
{
    struct text copy = {0};
    text_add(&copy, text->bytes, text->size);
    bool ok = sink_drain(&bundle->before, text, err) && sink_drain(&bundle->after, &copy, err);
    text_free(&copy);
    text_free(text);
    return ok;
}

static bool create_script(const struct extraction *extraction, struct sink *sink, const char *name,
                          struct error *err)
{
    struct path path;
    return path_join(&path, extraction->folder, name, err) &&
           sink_create(sink, extraction->context->fs, path.text, err);
}

static bool begin(struct extraction *extraction, struct error *err)
{
    struct bundle *bundle = extraction->state = calloc(1, sizeof *bundle);
    if (!bundle)
        return error_no_memory(err);
    if (!create_script(extraction, &bundle->before, "before.sql", err) ||
        !create_script(extraction, &bundle->after, "after.sql", err))
        return false;
    struct text text = {0};
    text_put(&text,
             "-- Written by xbprepare extract. Run before.sql, copy the .ibd and .cfg files "
             "into the server's\n"
             "-- folder of the database, give them to the server's user, and run after.sql.\n");
    sql_put_session(&text);
    text_put(&text, "/*M!100304 SET system_versioning_alter_history = KEEP */;\n");
    return write_to_both(bundle, &text, err);
}

static bool use_database(struct extraction *extraction, const char *name, const char *folder,
                         struct error *err)
{
    struct text text = {0};
    return !extraction->names_databases ||
           (sql_put_database(&text, extraction, name, folder, err) &&
            write_to_both(extraction->state, &text, err));
}

static bool file_path(struct path *out, const struct extraction *extraction,
                      const struct table *table, uint32_t part, const char *suffix,
                      struct error *err)
{
    const struct bundle *bundle = extraction->state;
    return path_format(out, err, "%s/%.*s/%s%s", extraction->folder, (int)strcspn(table->path, "/"),
                       table->path, staging_name(table, bundle->names_used + 1 + part).text,
                       suffix);
}

struct writing_part {
    struct extraction *extraction;
    const struct table *table;
    const struct table_part *part;
};

static bool report_loss(void *context, const struct row_loss *loss, struct error *err)
{
    const struct writing_part *writing = context;
    return extraction_report_loss(writing->extraction, writing->table, writing->part, loss, err);
}

static bool write_part(struct extraction *extraction, const struct table *table, uint32_t index,
                       struct written_table *written, struct error *err)
{
    const struct fs *fs = extraction->context->fs;
    struct writing_part writing = {extraction, table, &table->parts[index]};
    struct table_shape *shape = table_shape_new(&writing.part->stored, SHAPE_BARE, err);
    struct scan_plan plan = {0};
    struct sink rows = {0};
    struct sink description = {0};
    struct text cfg = {0};
    struct path path;
    struct path folder;
    bool ok = shape && file_path(&path, extraction, table, index, ".ibd", err);
    if (ok)
        path_parent(&folder, path.text);
    ok = ok && extraction_plan(extraction, writing.part, UINT64_MAX, &plan, err) &&
         fs_make_folder(fs, folder.text, NULL, err) && sink_create(&rows, fs, path.text, err) &&
         fresh_table_write(shape, &(struct fresh_rows){&plan, report_loss, &writing},
                           extraction->readers, &rows.file, written, err);
    if (ok)
        cfg_put(&cfg, shape, written);
    ok = ok && file_path(&path, extraction, table, index, ".cfg", err) &&
         sink_create(&description, fs, path.text, err) && sink_drain(&description, &cfg, err);
    written->bytes += description.size;
    sink_close(&description);
    sink_close(&rows);
    text_free(&cfg);
    scan_plan_free(&plan);
    free(shape);
    return ok;
}

/* If that fails too, its error is the one that counts. */
static void remove_parts(const struct extraction *extraction, const struct table *table,
                         struct error *err)
{
    struct path path;
    struct error removal;
    for (uint32_t i = 0; i < 2 * table->part_count; i++)
        if (!file_path(&path, extraction, table, i / 2, i % 2 ? ".cfg" : ".ibd", &removal) ||
            !fs_remove(extraction->context->fs, path.text, &removal))
            *err = removal;
}

static bool write_parts(struct extraction *extraction, const struct table *table, uint64_t *rows,
                        struct error *err)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < table->part_count; i++) {
        struct written_table written = {0};
        if (!write_part(extraction, table, i, &written, err)) {
            remove_parts(extraction, table, err);
            return false;
        }
        *rows += written.rows;
        bytes += written.bytes;
    }
    extraction->bytes_written += bytes;
    return true;
}

static bool write_table(struct extraction *extraction, const struct table *table, uint64_t *rows,
                        struct error *err)
{
    struct bundle *bundle = extraction->state;
    if (!import_is_possible(table))
        return sql_write_table(extraction, &bundle->before, table, rows, err);

    struct text before = {0};
    struct text after = {0};
    bool ok = import_put_statements(&before, &after, table, bundle->names_used + 1, err) &&
              write_parts(extraction, table, rows, err) &&
              sink_drain(&bundle->before, &before, err) && sink_drain(&bundle->after, &after, err);
    bundle->names_used += ok ? table->part_count + (table->parts[0].partition != NULL) : 0;
    text_free(&before);
    text_free(&after);
    return ok;
}

static bool write_object(struct extraction *extraction, const struct schema_object *object,
                         struct error *err)
{
    struct bundle *bundle = extraction->state;
    struct text text = {0};
    text_printf(&text, "\n%s", object->script);
    bool ok = sink_drain(&bundle->after, &text, err);
    text_free(&text);
    return ok;
}

static bool end(struct extraction *extraction, struct error *err)
{
    struct text text = {0};
    sql_put_session_end(&text);
    text_put(&text, "/*M!100304 SET system_versioning_alter_history = DEFAULT */;\n");
    struct bundle *bundle = extraction->state;
    bool ok = write_to_both(bundle, &text, err);
    extraction->bytes_written += bundle->before.size + bundle->after.size;
    return ok;
}

static void release(struct extraction *extraction)
{
    struct bundle *bundle = extraction->state;
    if (!bundle)
        return;
    sink_close(&bundle->before);
    sink_close(&bundle->after);
    free(bundle);
}

const struct format ibd_format = {
    .name = "ibd",
    .writes_folder = always,
    .begin = begin,
    .database = use_database,
    .table = write_table,
    .object = write_object,
    .end = end,
    .release = release,
};
