/* The format `csv`: RFC 4180 in UTF-8, with a header. Text is always in quotes, so the bare word
 * NULL is nothing else. That is also how LOAD DATA reads it. */
#include "commands/extract/lines.h"

struct csv_table {
    const struct definition *definition;
    bool exact;
};

/* A text that is being put between quotes, piece by piece. */
struct cell {
    struct lines *lines;
    bool guards;
};

/* Spreadsheets skip blanks, and some take the full-width forms of the signs too. */
static bool may_be_formula(const char *text, size_t size)
{
    static const char *const signs[] = {"=",  "+",      "-",      "@",      "\t",    "\r",
                                        "\n", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
    size_t at = 0;
    while (at < size && (text[at] == ' ' || !text[at]))
        at++;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (size - at >= strlen(signs[i]) && memcmp(text + at, signs[i], strlen(signs[i])) == 0)
            return true;
    return false;
}

static void put_doubling_quotes(struct text *out, const char *text, size_t size)
{
    for (const char *quote; size && (quote = memchr(text, '"', size));) {
        size_t length = (size_t)(quote - text) + 1;
        text_add(out, text, length);
        text_char(out, '"');
        text += length;
        size -= length;
    }
    text_add(out, text, size);
}

static bool take_piece(void *context, struct text *piece, struct error *err)
{
    struct cell *cell = context;
    if (!piece->size)
        return text_ok(piece, err);
    /* A piece of nothing but blanks may be followed by a sign. */
    bool is_open = piece->size > PAGE_SIZE_MIN && piece->bytes[0] == ' ' &&
                   memcmp(piece->bytes, piece->bytes + 1, piece->size - 1) == 0;
    if (cell->guards && (is_open || may_be_formula(piece->bytes, piece->size)))
        text_char(&cell->lines->out, '\'');
    cell->guards = false;
    put_doubling_quotes(&cell->lines->out, piece->bytes, piece->size);
    piece->size = 0;
    return text_ok(piece, err) && lines_drain(cell->lines, err);
}

/* The start of a long text is judged only once there is enough of it. */
static bool take_long_piece(void *context, struct text *piece, struct error *err)
{
    return piece->size <= PAGE_SIZE_MIN || take_piece(context, piece, err);
}

static bool put_text(struct lines *lines, const struct column *column,
                     const struct stored_value *value, struct error *err)
{
    const struct csv_table *table = lines->context;
    struct cell cell = {lines, !table->exact};
    struct value_printer printer = lines->printer;
    printer.drain = take_long_piece;
    printer.context = &cell;
    text_char(&lines->out, '"');
    bool ok = value_print(&printer, column, value, &lines->scratch, err) &&
              take_piece(&cell, &lines->scratch, err);
    text_char(&lines->out, '"');
    lines->printer.recoders = printer.recoders;
    return ok;
}

static bool is_written(const struct definition *table, uint32_t index)
{
    return table->columns[index].generation != GENERATED_VIRTUAL;
}

static bool put_row(struct lines *lines, const struct stored_row *row, struct error *err)
{
    const struct definition *table = ((const struct csv_table *)lines->context)->definition;
    const char *separator = "";
    for (uint32_t i = 0; i < table->column_count; i++) {
        if (!is_written(table, i))
            continue;
        const struct column *column = &table->columns[i];
        const struct stored_value *value = &row->columns[lines->part->stored_columns[i]];
        text_put(&lines->out, separator);
        separator = ",";
        if (value->null)
            text_put(&lines->out, "NULL");
        else if (!(column_has_free_text(column)
                       ? put_text(lines, column, value, err)
                       : value_print(&lines->printer, column, value, &lines->out, err)))
            return false;
    }
    text_put(&lines->out, "\r\n");
    lines->rows++;
    return true;
}

static void put_header(struct text *out, const struct csv_table *table)
{
    for (uint32_t i = 0; i < table->definition->column_count; i++) {
        const char *name = table->definition->columns[i].name;
        if (!is_written(table->definition, i))
            continue;
        text_put(out, out->size ? ",\"" : "\"");
        if (!table->exact && may_be_formula(name, strlen(name)))
            text_char(out, '\'');
        put_doubling_quotes(out, name, strlen(name));
        text_char(out, '"');
    }
    text_put(out, "\r\n");
}

static bool write_rows(struct extraction *extraction, struct sink *sink, const struct table *table,
                       uint64_t *rows, struct error *err)
{
    struct csv_table context = {&table->definition, extraction->request->exact};
    struct line_style style = {VALUE_PLAIN, put_row, .context = &context};
    struct line_counts counts = {0};
    struct text text = {0};
    put_header(&text, &context);
    bool ok =
        sink_drain(sink, &text, err) && lines_write(extraction, sink, table, &style, &counts, err);
    /* What has gone down a pipe cannot be taken back, but a stray quote makes it invalid. */
    if (!ok && sink->stream) {
        struct error ignored;
        text_put(&text, "\r\n\"xbprepare: the output was cut off by an error\r\n");
        sink_drain(sink, &text, &ignored);
    }
    text_free(&text);
    *rows = counts.rows;
    return ok;
}

static bool write_table(struct extraction *extraction, const struct table *table, uint64_t *rows,
                        struct error *err)
{
    if (!extraction->folder)
        return write_rows(extraction, &extraction->sink, table, rows, err);

    const struct fs *fs = extraction->context->fs;
    struct path path;
    struct path folder;
    struct sink sink;
    if (!path_format(&path, err, "%s/%s.csv", extraction->folder, table->path))
        return false;
    path_parent(&folder, path.text);
    if (!fs_make_folder(fs, folder.text, NULL, err) || !sink_create(&sink, fs, path.text, err))
        return false;
    bool ok = write_rows(extraction, &sink, table, rows, err);
    extraction->bytes_written += ok ? sink.size : 0;
    sink_close(&sink);
    struct error removal;
    if (!ok && !fs_remove(fs, path.text, &removal))
        *err = removal;
    return ok;
}

static bool has_several_tables(const struct extract_request *request)
{
    return request->database_count || request->table_count > 1;
}

const struct format csv_format = {
    .name = "csv",
    .writes_folder = has_several_tables,
    .table = write_table,
};
