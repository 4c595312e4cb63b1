/* One table as SQL. Its rows are one transaction, so a script that is cut off loads none of them.
 */
#include <inttypes.h>

#include "commands/extract/lines.h"
#include "commands/extract/sql.h"
#include "tables/definition/create.h"
#include "tables/definition/sql_text.h"

/* MySQL 5.7 takes statements of 4 MiB by default, and hexadecimal doubles a value. */
enum { STATEMENT_SIZE = 512 * 1024, LARGE_VALUE = 128 * 1024, PIECE_SIZE = 512 * 1024 };
enum { DEFLATE_RATIO_MAX = 1032 };
enum { FIRST_TO_INSERT_HISTORY = 101100 };

struct inserts {
    const struct definition *definition;
    VEC(uint32_t) columns; /* those that get a value */
    struct text head;      /* INSERT INTO ... VALUES */
    bool only_current;     /* of a versioned table */
};

static void end_statement(struct lines *lines)
{
    if (lines->began_at)
        text_put(&lines->out, ";\n");
    lines->began_at = 0;
}

/* A large value goes into user variables, piece by piece. Then no statement is too long for the
 * client, and the server needs a max_allowed_packet only as large as the value, not twice that. */
struct pieces {
    struct lines *lines;
    uint32_t column;
    uint64_t size;
};

static bool is_large(const struct column *column, const struct stored_value *value)
{
    uint64_t size = stored_value_size(value) * (column->compressed ? DEFLATE_RATIO_MAX : 1);
    return size > LARGE_VALUE && !value->null &&
           (column_is_string(column) || column->type == COLUMN_GEOMETRY);
}

static bool take_bytes(void *context, const uint8_t *bytes, size_t size, struct error *err)
{
    struct pieces *pieces = context;
    struct text *out = &pieces->lines->out;
    while (size) {
        size_t used = pieces->size % PIECE_SIZE;
        size_t taken = min_u64(size, PIECE_SIZE - used);
        if (!used)
            text_printf(out, "%sSET @piece_%" PRIu32 "_%" PRIu64 " = x'",
                        pieces->size ? "';\n" : "", pieces->column, pieces->size / PIECE_SIZE);
        text_hex(out, bytes, taken);
        pieces->size += taken;
        bytes += taken;
        size -= taken;
    }
    return lines_drain(pieces->lines, err);
}

/* Leaves the expression that joins the pieces in `scratch`, with a NUL after it. */
static bool put_pieces(struct lines *lines, uint32_t index, const struct column *column,
                       const struct stored_value *value, struct error *err)
{
    struct pieces pieces = {lines, index, 0};
    end_statement(lines);
    if (!value_read(lines->printer.reader, lines->printer.space, column, value, take_bytes, &pieces,
                    err))
        return false;
    /* CONCAT would give NULL and only a warning. This is an error that says what to do. */
    if (pieces.size)
        text_printf(&lines->out,
                    "';\nSET sql_mode = IF(@@max_allowed_packet >= %" PRIu64
                    ", @@sql_mode, 'a value needs a max_allowed_packet of %" PRIu64 "');\n",
                    pieces.size, pieces.size);
    text_put(&lines->scratch, "CONCAT(x''");
    for (uint64_t piece = 0; piece * PIECE_SIZE < pieces.size; piece++)
        text_printf(&lines->scratch, ",@piece_%" PRIu32 "_%" PRIu64, index, piece);
    text_add(&lines->scratch, ")", sizeof ")");
    return text_ok(&lines->scratch, err);
}

static bool put_row(struct lines *lines, const struct stored_row *row, struct error *err)
{
    const struct inserts *inserts = lines->context;
    const struct column *columns = inserts->definition->columns;
    const uint32_t *stored = lines->part->stored_columns;
    uint32_t end = inserts->definition->system_time.end;
    if (inserts->only_current && !value_is_end_of_time(&columns[end], &row->columns[stored[end]])) {
        lines->skipped++;
        return true;
    }

    lines->scratch.size = 0;
    vec_each (index, &inserts->columns) {
        const struct stored_value *value = &row->columns[stored[*index]];
        if (is_large(&columns[*index], value) &&
            !put_pieces(lines, *index, &columns[*index], value, err))
            return false;
    }
    if (lines->began_at) {
        text_put(&lines->out, ",\n(");
    } else {
        text_add(&lines->out, inserts->head.bytes, inserts->head.size);
        lines->began_at = lines_size(lines);
    }

    const char *joined = lines->scratch.bytes;
    vec_each (index, &inserts->columns) {
        const struct stored_value *value = &row->columns[stored[*index]];
        if (index > inserts->columns.items)
            text_char(&lines->out, ',');
        if (lines->scratch.size && is_large(&columns[*index], value)) {
            text_put(&lines->out, joined);
            joined += strlen(joined) + 1;
        } else if (!value_print(&lines->printer, &columns[*index], value, &lines->out, err)) {
            return false;
        }
    }
    text_char(&lines->out, ')');
    lines->rows++;
    /* The next row may use the variables again. */
    if (lines->scratch.size || lines_size(lines) - lines->began_at > STATEMENT_SIZE)
        end_statement(lines);
    return true;
}

/* The script is for a server like the source. No server takes a history of transaction ids. */
static bool takes_history(const struct view *view, const struct definition *table)
{
    unsigned version = info_server_version(&view_last(view)->info);
    return table->columns[table->system_time.end].type != COLUMN_BIGINT &&
           max_u64(version, table->server_version) >= FIRST_TO_INSERT_HISTORY;
}

static bool choose_columns(struct inserts *inserts, const struct view *view, struct error *err)
{
    const struct definition *table = inserts->definition;
    const struct period *time = &table->system_time;
    inserts->only_current = time->name && !takes_history(view, table);
    text_put(&inserts->head, "INSERT INTO ");
    sql_put_name(&inserts->head, table->name);
    text_put(&inserts->head, " (");
    for (uint32_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        bool is_time = time->name && (i == time->start || i == time->end);
        if (is_time && column->generation == GENERATED_VIRTUAL)
            return error_set(err, CODE_TABLE_FILE_DAMAGED, "its system time is a virtual column");
        if (is_time ? inserts->only_current
                    : column->generation != GENERATED_NOT || column->visibility == COLUMN_IMPLICIT)
            continue;
        text_put(&inserts->head, inserts->columns.count ? ", " : "");
        sql_put_name(&inserts->head, column->name);
        if (!vec_push(&inserts->columns, i))
            return error_no_memory(err);
    }
    text_put(&inserts->head, ") VALUES\n(");
    return text_ok(&inserts->head, err);
}

/* The client's `source` and --force go on after an error. If CREATE TABLE fails because the table
 * is there, the rows must not be mixed with those that it has. */
static void put_read_only(struct text *out, const char *value)
{
    text_printf(out,
                "/*!50720 SET SESSION transaction_read_only = %s */"
                " /*M! SET SESSION tx_read_only = %s */;\n",
                value, value);
}

static bool write_statements(struct extraction *extraction, struct sink *sink,
                             const struct table *table, const struct inserts *inserts,
                             struct line_counts *counts, struct error *err)
{
    bool has_history = table->definition.system_time.name && !inserts->only_current;
    struct line_style style = {VALUE_SQL, put_row, end_statement, inserts};
    struct text text = {0};
    text_char(&text, '\n');
    create_put_table(&text, &table->definition);
    text_put(&text, ";\nSET @not_created = @@error_count > 0;\n");
    put_read_only(&text, "@not_created");
    text_put(&text, has_history ? "SET system_versioning_insert_history = 1;\n" : "");
    text_put(&text, "START TRANSACTION;\n");
    bool ok =
        sink_drain(sink, &text, err) && lines_write(extraction, sink, table, &style, counts, err);
    text_put(&text, "COMMIT;\n");
    put_read_only(&text, "DEFAULT");
    text_put(&text, has_history ? "SET system_versioning_insert_history = DEFAULT;\n" : "");
    ok = ok && sink_drain(sink, &text, err);
    text_free(&text);
    return ok;
}

bool sql_write_table(struct extraction *extraction, struct sink *sink, const struct table *table,
                     uint64_t *rows, struct error *err)
{
    struct inserts inserts = {.definition = &table->definition};
    struct line_counts counts = {0};
    uint64_t start = sink->size;
    bool ok = choose_columns(&inserts, extraction->view, err) &&
              write_statements(extraction, sink, table, &inserts, &counts, err);
    vec_free(&inserts.columns);
    text_free(&inserts.head);

    struct error rewinding;
    if (!ok && !sink->stream && !sink_rewind(sink, start, &rewinding))
        *err = rewinding;
    if (ok && inserts.only_current && (counts.rows || counts.skipped)) {
        error_format(err, CODE_NOT_EXTRACTED, 0,
                     "the SQL has its current rows without their times, and not its %" PRIu64
                     " rows of history: its server has no statement that inserts those",
                     counts.skipped);
        err->hint = "--format ibd and --format csv keep the history";
        report_failure(extraction->report, &(struct place){.table = table->path}, err);
    }
    *rows = counts.rows;
    return ok;
}
