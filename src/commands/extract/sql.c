/* The format `sql`: one script for the stock client. */
#include "commands/extract/sql.h"

#include "meta/text.h"
#include "tables/definition/sql_text.h"

/* The first line is for the client, which must know the character set to find the end of a quote.
 * Each server skips the comments that are for the other. In older releases of MariaDB,
 * explicit_defaults_for_timestamp cannot be set. */
void sql_put_session(struct text *out)
{
    text_put(out,
             "/*!\\C utf8mb4 */;\n"
             "SET @old_sql_mode = @@sql_mode, @old_time_zone = @@time_zone,"
             " @old_foreign_key_checks = @@foreign_key_checks;\n"
             "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION';\n"
             "SET NAMES utf8mb4, time_zone = '+00:00', foreign_key_checks = 0;\n"
             "/*!50708 SET explicit_defaults_for_timestamp = 1 */;\n"
             "/*M!100203 SET check_constraint_checks = 0, innodb_strict_mode = 0, @statement ="
             " (SELECT IF(read_only = 'NO', 'SET explicit_defaults_for_timestamp = 1', 'DO 0')"
             " FROM information_schema.system_variables"
             " WHERE variable_name = 'EXPLICIT_DEFAULTS_FOR_TIMESTAMP') */;\n"
             "/*M!100203 EXECUTE IMMEDIATE @statement */;\n");
}

void sql_put_session_end(struct text *out)
{
    text_put(
        out,
        "\nSET sql_mode = @old_sql_mode, time_zone = @old_time_zone,"
        " foreign_key_checks = @old_foreign_key_checks;\n"
        "/*M!100203 SET check_constraint_checks = DEFAULT, innodb_strict_mode = DEFAULT */;\n");
}

static bool is_word(const char *text)
{
    return *text && !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

bool sql_put_database(struct text *out, const struct extraction *extraction, const char *name,
                      const char *folder, struct error *err)
{
    const struct backup *last = view_last(extraction->view);
    uint32_t collation = extraction->collation;
    char *options;
    if (!backup_read_text(last, backup_find_sibling(last, folder, strlen(folder), "/db.opt"),
                          &options, err))
        return false;
    text_put(out, "\nCREATE DATABASE IF NOT EXISTS ");
    sql_put_name(out, name);
    bool has_options = options && *options;
    char *cursor = options;
    for (char *line; cursor && (line = text_next_line(&cursor));) {
        char *key;
        char *value;
        text_split_pair(line, &key, &value);
        if (same_text(key, "default-character-set") && is_word(value))
            text_printf(out, " CHARACTER SET %s", value);
        else if (same_text(key, "default-collation") && is_word(value))
            text_printf(out, " COLLATE %s", value);
    }
    free(options);
    if (!has_options && collation_charset(collation)) {
        text_printf(out, " CHARACTER SET %s COLLATE ", collation_charset(collation)->name);
        collation_put_name(out, collation, true);
    }
    text_put(out, ";\nUSE ");
    sql_put_name(out, name);
    text_put(out, ";\n");
    return true;
}

static bool write_text(struct extraction *extraction, struct text *text, struct error *err)
{
    bool ok = sink_drain(&extraction->sink, text, err);
    text_free(text);
    return ok;
}

static bool begin(struct extraction *extraction, struct error *err)
{
    struct text text = {0};
    text_put(&text,
             "-- Written by xbprepare extract. The last line says whether it is complete.\n");
    sql_put_session(&text);
    return write_text(extraction, &text, err);
}

static bool use_database(struct extraction *extraction, const char *name, const char *folder,
                         struct error *err)
{
    struct text text = {0};
    return !extraction->names_databases ||
           (sql_put_database(&text, extraction, name, folder, err) &&
            write_text(extraction, &text, err));
}

static bool write_table(struct extraction *extraction, const struct table *table, uint64_t *rows,
                        struct error *err)
{
    uint64_t start = extraction->sink.size;
    if (sql_write_table(extraction, &extraction->sink, table, rows, err))
        return true;
    if (extraction->sink.size == start)
        return false;

    /* A pipe hides the exit code, so the client must fail. It does on the rest of a statement, and
     * else on this one. Nothing follows, as the text may have stopped within a quote. */
    struct text text = {0};
    struct error ignored;
    text_put(&text, "\nxbprepare: the output was cut off by an error; see its report\n");
    write_text(extraction, &text, &ignored);
    extraction->is_cut_off = true;
    return false;
}

static bool write_object(struct extraction *extraction, const struct schema_object *object,
                         struct error *err)
{
    struct text text = {0};
    text_char(&text, '\n');
    text_put(&text, object->script);
    return write_text(extraction, &text, err);
}

static bool end(struct extraction *extraction, struct error *err)
{
    const struct report *report = extraction->report;
    bool lacks = report_count(report, SEVERITY_ERROR) || report_has(report, CODE_NOT_EXTRACTED) ||
                 report_has(report, CODE_TABLE_LOST) || report_has(report, CODE_ROWS_LOST);
    struct text text = {0};
    sql_put_session_end(&text);
    text_put(&text, lacks ? "-- Incomplete: the report of xbprepare names what is missing.\n"
                          : "-- Complete.\n");
    return write_text(extraction, &text, err);
}

const struct format sql_format = {
    .name = "sql",
    .begin = begin,
    .database = use_database,
    .table = write_table,
    .object = write_object,
    .end = end,
};
