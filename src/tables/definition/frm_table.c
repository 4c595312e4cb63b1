/* The parts of a .frm that are about the whole table, and the .par. */
#include <inttypes.h>

#include "findings/sql_name.h"
#include "tables/definition/formats.h"
#include "tables/definition/frm_reading.h"
#include "tables/definition/sql_text.h"

enum {
    AT_KEYS_SIZE = 14,
    AT_MAX_ROWS = 18,
    AT_MIN_ROWS = 22,
    AT_OPTIONS = 30,
    AT_AVG_ROW_LENGTH = 34,
    AT_COLLATION_LOW = 38,
    AT_COLLATION_HIGH = 41,
    AT_SAMPLE_PAGES = 42,
    AT_AUTO_RECALC = 44,
    AT_LARGE_KEYS_SIZE = 47,
    AT_SERVER_VERSION = 51,
    AT_TRAILER_SIZE = 55,
    AT_PARTITION_ENGINE = 61,
    AT_KEY_BLOCK_SIZE = 62,
    FORM_COMMENT = 46,

    NEWEST_FORMAT = 11,
    OLDEST_VERSION = 50100, /* the first that has the trailer as it is read here */
    MARIADB_10 = 100000,
    OPTION_PACKED_ROWS = 1,
    OPTION_OLD_ENGINE_OPTIONS = 0x4000, /* MariaDB 5 has them in the trailer */
    OPTION_QUOTED = 0x8000,
    CHOICE_YES = 2,
    LONG_COMMENT = 255,
    ENGINE_INNODB = 12,
};

/* Spans */

struct span frm_take(struct frm_reading *frm, struct span *from, size_t size)
{
    if (size > from->size) {
        build_damaged(&frm->builder, "one of its parts is shorter than what it holds");
        size = from->size = 0;
    }
    struct span taken = {from->bytes, size};
    if (size)
        *from = (struct span){from->bytes + size, from->size - size};
    return taken;
}

uint32_t frm_number(struct frm_reading *frm, struct span *from, size_t size)
{
    struct span taken = frm_take(frm, from, size);
    return (uint32_t)get_le_sized(taken.bytes, taken.size);
}

uint32_t frm_packed_number(struct frm_reading *frm, struct span *from)
{
    enum { TWO_BYTES_FOLLOW = 0xFC };
    uint32_t first = frm_number(frm, from, 1);
    return first == TWO_BYTES_FOLLOW ? frm_number(frm, from, 2) : first;
}

struct span frm_counted(struct frm_reading *frm, struct span *from, size_t length_size)
{
    return frm_take(frm, from, frm_number(frm, from, length_size));
}

struct span frm_until(struct frm_reading *frm, struct span *from, uint8_t separator)
{
    const uint8_t *end = from->size ? memchr(from->bytes, separator, from->size) : NULL;
    struct span taken = frm_take(frm, from, end ? (size_t)(end - from->bytes) : 0);
    frm_take(frm, from, end ? 1 : SIZE_MAX);
    return taken;
}

struct span frm_part(struct frm_reading *frm, uint64_t start, uint64_t end)
{
    struct span rest = frm->file;
    frm_take(frm, &rest, start);
    return frm_take(frm, &rest, end - start);
}

/* The table */

void frm_put_engine_options(struct frm_reading *frm, struct text *out)
{
    struct span *options = &frm->tags[TAG_ENGINE_OPTIONS];
    for (struct span name; options->size && (name = frm_counted(frm, options, 1)).size;) {
        uint32_t size = frm_number(frm, options, 2);
        struct span value = frm_take(frm, options, size % OPTION_QUOTED);
        text_char(out, ' ');
        sql_put_name(out, build_name(&frm->builder, name.bytes, name.size));
        text_char(out, '=');
        if (size & OPTION_QUOTED)
            sql_put_string(out, value.bytes, value.size);
        else
            text_put(out, build_word(&frm->builder, value.bytes, value.size));
    }
}

static void read_tags(struct frm_reading *frm)
{
    struct span tags = frm_part(frm, FRM_AT_TAGS, FRM_AT_TAGS + frm->layout.tags_size);
    while (tags.size) {
        uint32_t tag = frm_number(frm, &tags, 1);
        uint32_t size = frm_number(frm, &tags, 1);
        struct span value = frm_take(frm, &tags, size ? size : frm_number(frm, &tags, 2));
        if (tag < TAG_END)
            frm->tags[tag] = value;
        else
            build_unknown(&frm->builder, "it has a part with the unknown tag %" PRIu32, tag);
    }
}

static void read_period_columns(struct frm_reading *frm, struct span *from, struct period *period)
{
    period->start = frm_number(frm, from, 2);
    period->end = frm_number(frm, from, 2);
    if (max_u64(period->start, period->end) >= frm->layout.column_count)
        build_damaged(&frm->builder, "a period is on a column that it lacks");
}

static const char *read_period_name(struct frm_reading *frm, struct span *from)
{
    struct span name = frm_take(frm, from, frm_packed_number(frm, from));
    return name.size ? build_name(&frm->builder, name.bytes, name.size) : "";
}

static void read_periods(struct frm_reading *frm)
{
    struct definition *table = frm->builder.table;
    struct span *tag = &frm->tags[TAG_PERIOD];
    if (tag->size) {
        table->period.name = read_period_name(frm, tag);
        frm->period_check = read_period_name(frm, tag);
        read_period_columns(frm, tag, &table->period);
    }
    if (frm->tags[TAG_SYSTEM_TIME].size) {
        table->system_time.name = "SYSTEM_TIME";
        read_period_columns(frm, &frm->tags[TAG_SYSTEM_TIME], &table->system_time);
    }
}

static void read_options(struct frm_reading *frm)
{
    static const struct {
        uint16_t bit;
        const char *sql;
    } flags[] = {
        {0x2, " PACK_KEYS=1"},           {0x80, " PACK_KEYS=0"}, {0x1000, " STATS_PERSISTENT=1"},
        {0x2000, " STATS_PERSISTENT=0"}, {0x20, " CHECKSUM=1"},  {0x40, " DELAY_KEY_WRITE=1"},
    };
    struct definition *table = frm->builder.table;
    const uint8_t *head = frm->layout.head;
    struct text sql = {0};
    build_option(&sql, "MIN_ROWS", get_le32(head + AT_MIN_ROWS));
    build_option(&sql, "MAX_ROWS", get_le32(head + AT_MAX_ROWS));
    build_option(&sql, "AVG_ROW_LENGTH", get_le32(head + AT_AVG_ROW_LENGTH));
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (get_le16(head + AT_OPTIONS) & flags[i].bit)
            text_put(&sql, flags[i].sql);
    if (head[AT_AUTO_RECALC])
        text_printf(&sql, " STATS_AUTO_RECALC=%d", head[AT_AUTO_RECALC] == 1);
    build_option(&sql, "STATS_SAMPLE_PAGES", get_le16(head + AT_SAMPLE_PAGES));
    unsigned choices = head[FRM_AT_CHOICES];
    if (choices & 3)
        text_printf(&sql, " TRANSACTIONAL=%d", (choices & 3) == CHOICE_YES);
    if (choices >> 2 & 3)
        text_printf(&sql, " PAGE_CHECKSUM=%d", (choices >> 2 & 3) == CHOICE_YES);
    table->options = build_keep(&frm->builder, &sql);

    table->sequence = (choices >> 4 & 3) == CHOICE_YES;
    table->packed_rows = head[AT_OPTIONS] & OPTION_PACKED_ROWS;
    table->key_block_size = get_le16(head + AT_KEY_BLOCK_SIZE);
    if (head[FRM_AT_ROW_FORMAT] > ROW_FORMAT_PAGE)
        build_unknown(&frm->builder, "row format %u is not known", head[FRM_AT_ROW_FORMAT]);
    else
        table->row_format = head[FRM_AT_ROW_FORMAT];
    build_collation(&frm->builder, NULL,
                    head[AT_COLLATION_LOW] | (uint32_t)head[AT_COLLATION_HIGH] << 8);
}

/* MySQL has the algorithm of KEY in a comment that a server runs. No other such comment passes. */
static const char *read_clause(struct frm_reading *frm, struct span clause)
{
    static const char *const comments[] = {"/*!50611 ALGORITHM = 1 */", "/*!50611 ALGORITHM = 2 */",
                                           "/*!50531 ALGORITHM = 1 */",
                                           "/*!50531 ALGORITHM = 2 */"};
    const size_t size = strlen(comments[0]), opening = strlen("/*!50611"), closing = strlen("*/");
    char *text = build_array(&frm->builder, clause.size, 1);
    if (!text)
        return "";
    struct sql_lexer lexer = {.at = memcpy(text, clause.bytes, clause.size),
                              .end = text + clause.size};
    for (bool opened = true; opened;) {
        while (sql_next_token(&lexer))
            continue;
        char *at = text + (lexer.token - text);
        opened = false;
        for (size_t i = 0; i < COUNT_OF(comments); i++)
            opened |= (size_t)(lexer.end - at) >= size && memcmp(at, comments[i], size) == 0;
        if (opened) {
            lexer.at = memset(at, ' ', opening);
            memset(at + size - closing, ' ', closing);
        }
    }
    return build_sql(&frm->builder, text, clause.size);
}

/* The clause is ready-made SQL, but has the start of a history's partitions as a number, which a
 * statement may not have. It ends the CREATE TABLE, where a query could follow. */
static void read_partitioning(struct frm_reading *frm, struct span clause)
{
    const char *text = read_clause(frm, clause);
    struct sql_lexer lexer = {.at = text, .end = text + strlen(text)};
    bool fits = sql_next_token(&lexer) && sql_token_is(&lexer, "PARTITION");
    const char *done = lexer.token;
    struct text sql = {0};
    text_char(&sql, ' ');
    for (bool after_starts = false; fits && sql_next_token(&lexer);
         after_starts = sql_token_is(&lexer, "STARTS")) {
        fits = !sql_token_among(&lexer, "SELECT TABLE");
        if (!after_starts || *lexer.token < '0' || *lexer.token > '9')
            continue;
        text_add(&sql, done, (size_t)(lexer.token - done));
        text_put(&sql, "TIMESTAMP'");
        time_put_unix(&sql, (uint32_t)strtoul(lexer.token, NULL, 10));
        text_char(&sql, '\'');
        done = lexer.at;
    }
    if (!fits)
        build_damaged(&frm->builder, "its PARTITION BY clause is something else");
    text_put(&sql, done);
    frm->builder.table->partitioning = build_keep(&frm->builder, &sql);
}

static const char *partition_engine(struct frm_reading *frm)
{
    struct span name = frm->tags[TAG_PARTITION_ENGINE];
    if (name.size)
        return build_word(&frm->builder, name.bytes, name.size);
    uint8_t number = frm->layout.head[AT_PARTITION_ENGINE];
    if (number != ENGINE_INNODB && number != FRM_MYISAM)
        build_unknown(&frm->builder, "the engine %u of its partitions is not known", number);
    return number == ENGINE_INNODB ? "InnoDB" : "MyISAM";
}

/* Up to the parsers of FULLTEXT keys. CONNECTION means nothing to InnoDB, and to other engines it
 * may hold a password, so it is left out. */
static void read_trailer_start(struct frm_reading *frm)
{
    enum { FIRST_WITH_AUTO_PARTITIONS = 50110 };
    struct definition *table = frm->builder.table;
    frm_counted(frm, &frm->trailer, 2);
    struct span engine = frm_counted(frm, &frm->trailer, 2);
    table->engine = build_word(&frm->builder, engine.bytes, engine.size);
    if (frm->trailer.size > sizeof(uint32_t) + 1) {
        struct span clause = frm_counted(frm, &frm->trailer, 4);
        frm_take(frm, &frm->trailer, table->server_version >= FIRST_WITH_AUTO_PARTITIONS ? 2 : 1);
        if (clause.size)
            read_partitioning(frm, clause);
    }
    if (same_text(table->engine, "partition"))
        table->engine = partition_engine(frm);
}

static void put_string_option(struct frm_reading *frm, struct text *out, const char *name)
{
    struct span value = {0};
    if (frm->trailer.size >= 2)
        value = frm_counted(frm, &frm->trailer, 2);
    if (value.size) {
        text_printf(out, " %s=", name);
        sql_put_string(out, value.bytes, value.size);
    }
}

static void read_trailer_end(struct frm_reading *frm, struct text *engine_options)
{
    enum { FORMATS_HEADER_SIZE = 8, COLUMN_FORMAT_SHIFT = 3 };
    struct definition *table = frm->builder.table;
    struct span form = frm_part(frm, frm->layout.form + FORM_COMMENT, frm->layout.columns);
    struct span comment = form.size && form.bytes[0] == LONG_COMMENT
                              ? frm_counted(frm, &frm->trailer, 2)
                              : frm_counted(frm, &form, 1);
    table->comment = build_comment(&frm->builder, comment.bytes, comment.size);
    if (frm->layout.tags_size || frm->trailer.size <= FORMATS_HEADER_SIZE)
        return;
    if (get_le16(frm->layout.head + AT_OPTIONS) & OPTION_OLD_ENGINE_OPTIONS) {
        build_unknown(&frm->builder, "it has engine options in the form of MariaDB 5");
        return;
    }
    /* MySQL goes on with a section that counts its own length. */
    struct span formats =
        frm_take(frm, &frm->trailer, (size_t)frm_number(frm, &frm->trailer, 2) - 2);
    frm_take(frm, &formats, FORMATS_HEADER_SIZE - 2);
    struct span tablespace = frm_until(frm, &formats, 0);
    for (size_t i = 0; i < formats.size; i++)
        if ((formats.bytes[i] >> COLUMN_FORMAT_SHIFT & 3) == COLUMN_FORMAT_PERCONA)
            build_unknown(&frm->builder, "Percona Server's compressed columns are not read");
    if (tablespace.size)
        build_put_tablespace(engine_options,
                             build_name(&frm->builder, tablespace.bytes, tablespace.size));
    put_string_option(frm, engine_options, "COMPRESSION");
    put_string_option(frm, engine_options, "ENCRYPTION");
}

static void read_table(struct frm_reading *frm)
{
    struct definition *table = frm->builder.table;
    const uint8_t *head = frm->layout.head;
    table->server_version = get_le32(head + AT_SERVER_VERSION);
    table->for_mysql = table->server_version < MARIADB_10;
    if (!frm->layout.column_count || head[FRM_AT_FORMAT] > NEWEST_FORMAT)
        build_unknown(&frm->builder, "format %u of .frm files is not known", head[FRM_AT_FORMAT]);
    if (table->server_version < OLDEST_VERSION)
        build_unknown(&frm->builder, "its .frm is from before MySQL 5.1");
    if (frm->layout.column_count > COLUMNS_MAX)
        build_damaged(&frm->builder, "it has more columns than a table can have");

    uint64_t keys_size = get_le16(head + AT_KEYS_SIZE);
    uint64_t row = get_le16(head + FRM_AT_KEYS) +
                   (keys_size == UINT16_MAX ? get_le32(head + AT_LARGE_KEYS_SIZE) : keys_size);
    uint64_t trailer = row + frm->layout.row_size;
    frm->default_row = frm_part(frm, row, trailer);
    frm->trailer = frm_part(frm, trailer, trailer + get_le32(head + AT_TRAILER_SIZE));
    read_tags(frm);
    read_periods(frm);
    read_options(frm);
    read_trailer_start(frm);

    struct text engine_options = {0};
    frm_put_engine_options(frm, &engine_options);
    if (!frm->builder.failed)
        frm_read_columns(frm);
    if (!frm->builder.failed)
        frm_read_keys(frm);
    read_trailer_end(frm, &engine_options);
    table->engine_options = build_keep(&frm->builder, &engine_options);
}

bool definition_from_frm(struct definition *table, const char *name, const uint8_t *frm,
                         size_t size, struct error *err)
{
    *table = (struct definition){0};
    struct frm_reading reading = {.builder = {.table = table, .err = err}, .file = {frm, size}};
    struct table_file file;
    table_file_over(&file, frm, size);
    if (!frm_locate(&file, &reading.layout, err))
        return false;
    table->name = build_name(&reading.builder, name, strlen(name));
    read_table(&reading);
    return !reading.builder.failed;
}

/* Partitions */

static const char *decode_name(struct builder *builder, const char *encoded)
{
    struct sql_name name = sql_name(encoded);
    return build_name(builder, name.text, strlen(name.text));
}

bool definition_add_par(struct definition *table, const uint8_t *par, size_t size,
                        struct error *err)
{
    static const char between[] = "#SP#";
    struct table_file file;
    table_file_over(&file, par, size);
    if (!par_check(&file, err))
        return false;
    struct frm_reading reading = {.builder = {.table = table, .err = err}, .file = {par, size}};
    struct span rest = frm_part(&reading, UINT64_C(2) * PAR_WORD, size);
    uint32_t count = frm_number(&reading, &rest, PAR_WORD);
    if (count == 0 || count > PARTITIONS_MAX)
        return table_file_damaged(err, "it lists %" PRIu32 " partitions", count);
    frm_take(&reading, &rest, (size_t)(count + PAR_WORD - 1) / PAR_WORD * PAR_WORD);
    struct span names = frm_counted(&reading, &rest, PAR_WORD);

    table->partitions = build_array(&reading.builder, count, sizeof *table->partitions);
    for (table->partition_count = 0; table->partition_count < count && !reading.builder.failed;) {
        struct partition *partition = &table->partitions[table->partition_count++];
        struct span name = frm_until(&reading, &names, 0);
        const uint8_t *split = memmem(name.bytes, name.size, between, strlen(between));
        if (split) {
            struct span parent = frm_take(&reading, &name, (size_t)(split - name.bytes));
            frm_take(&reading, &name, strlen(between));
            partition->parent = decode_name(
                &reading.builder, build_name(&reading.builder, parent.bytes, parent.size));
        }
        partition->name =
            decode_name(&reading.builder, build_name(&reading.builder, name.bytes, name.size));
    }
    return !reading.builder.failed;
}
