/* tests/e2e/definitions_test.py has the proof against servers. These are the cases that no server
 * would write, and values whose bytes were taken from real files. */
#include <criterion/criterion.h>
#include <time.h>

#include "tables/definition/formats.h"
#include "tables/definition/scripts.h"
#include "tables/definition/sql_text.h"

enum { LATIN1 = 8, SJIS = 13, UTF8MB4 = 45, KOI8R = 7, UTF16 = 54, UTF8MB3 = 33 };

struct printed {
    char text[256];
};

/* The value as text, or the code of its refusal. */
static struct printed print(struct column column, enum value_style style, const char *hex)
{
    uint8_t bytes[128];
    struct stored_value value = {.bytes = bytes, .size = (uint32_t)strlen(hex) / 2};
    for (uint32_t i = 0; i < value.size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    column.name = "c";
    column.charset = collation_charset(column.collation ? column.collation : COLLATION_BINARY);

    struct value_printer printer = {.style = style};
    struct text out = {0};
    struct error err;
    struct printed printed = {0};
    if (!value_print(&printer, &column, &value, &out, &err))
        snprintf(printed.text, sizeof printed.text, "<%s>", code_info(err.code)->text);
    else if (out.size)
        snprintf(printed.text, sizeof printed.text, "%.*s", (int)out.size, out.bytes);
    text_free(&out);
    value_printer_free(&printer);
    return printed;
}

#define DAMAGED "<rows-damaged>"

Test(definition, prints_values_or_refuses_them)
{
    static const struct column_item items[] = {{(const uint8_t *)"a", 1},
                                               {(const uint8_t *)"b", 1}};
    static const struct {
        struct column column;
        const char *hex, *sql, *text;
    } cases[] = {
        {{.type = COLUMN_SMALLINT, .size = 2}, "7fff", "-1", "-1"},
        {{.type = COLUMN_BIGINT, .size = 8}, "0000000000000000", "-9223372036854775808", NULL},
        {{.type = COLUMN_INT, .size = 4}, "7fff", DAMAGED, NULL},
        {{.type = COLUMN_DECIMAL, .size = 5, .length = 10, .decimals = 2},
         "7fffffffcd",
         "-0.50",
         NULL},
        {{.type = COLUMN_DECIMAL, .size = 5, .length = 10, .decimals = 2},
         "8000000064",
         DAMAGED,
         NULL},
        {{.type = COLUMN_DOUBLE, .size = 8}, "0000000000000080", "-0e0", "-0"},
        {{.type = COLUMN_DOUBLE, .size = 8},
         "343333333333d33f",
         "0.30000000000000004e0",
         "0.30000000000000004"},
        {{.type = COLUMN_DOUBLE, .size = 8}, "000000000000f07f", DAMAGED, NULL},
        {{.type = COLUMN_FLOAT, .size = 4}, "cdcccc3d", "0.1", NULL},
        {{.type = COLUMN_DATE, .size = 3}, "ce1f9f", "'9999-12-31'", "9999-12-31"},
        {{.type = COLUMN_DATE, .size = 3}, "ce1fbf", DAMAGED, NULL},
        {{.type = COLUMN_TIME, .size = 5, .decimals = 3},
         "7fffffec78",
         "'-00:00:00.500'",
         "-00:00:00.500"},
        {{.type = COLUMN_UUID, .size = 16},
         "5b8c656024db95641026baba6ccd780c",
         "'6ccd780c-baba-1026-9564-5b8c656024db'",
         "6ccd780c-baba-1026-9564-5b8c656024db"},
        {{.type = COLUMN_UUID, .size = 16, .old_uuid = true},
         "00000000000100020003000400000005",
         "'00000005-0004-0003-0002-000000000001'",
         "00000005-0004-0003-0002-000000000001"},
        {{.type = COLUMN_SET, .size = 1, .items = items, .item_count = 2, .collation = LATIN1},
         "03",
         "3",
         "a,b"},
        {{.type = COLUMN_ENUM, .size = 1, .items = items, .item_count = 2, .collation = LATIN1},
         "03",
         DAMAGED,
         NULL},
        {{.type = COLUMN_CHAR, .collation = LATIN1}, "e9275c0a2020", "'é''\\\\\\n'", "é'\\\n"},
        {{.type = COLUMN_VARCHAR, .collation = LATIN1}, "80", "_latin1 x'80'", "€"},
        {{.type = COLUMN_VARCHAR, .collation = SJIS}, "955c", "_sjis x'955C'", "表"},
        {{.type = COLUMN_VARCHAR, .collation = SJIS}, "95", "_sjis x'95'", "<unsupported>"},
        {{.type = COLUMN_VARCHAR, .collation = KOI8R}, "617e", "_koi8r 'a~'", "a~"},
        {{.type = COLUMN_CHAR, .collation = UTF16}, "d83dde000020", "_utf16 x'D83DDE00'", "😀"},
        {{.type = COLUMN_VARCHAR, .collation = UTF8MB3},
         "eda080",
         "_utf8mb3 x'EDA080'",
         "<unsupported>"},
        {{.type = COLUMN_VARCHAR, .collation = UTF8MB4}, "1b5b", "_utf8mb4 x'1B5B'", "\033["},
        {{.type = COLUMN_BLOB}, "00ff", "x'00FF'", "0x00FF"},
        {{.type = COLUMN_BLOB, .compressed = true}, "89034b4c4c0400", "'aaa'", "0x616161"},
        {{.type = COLUMN_BLOB, .compressed = true}, "89044b4c4c0400", DAMAGED, NULL},
        {{.type = COLUMN_BLOB, .compressed = true}, "89034b4c", DAMAGED, NULL},
        {{.type = COLUMN_JSON}, "0001000c000b00010005ffff61", "'{\"a\": -1}'", "{\"a\": -1}"},
        {{.type = COLUMN_JSON}, "0ff60402018105", "CAST(CAST(1.5 AS DECIMAL(2,1)) AS JSON)", "1.5"},
        {{.type = COLUMN_JSON}, "0ffc01ff", "<unsupported>", "\"base64:type252:/w==\""},
        {{.type = COLUMN_JSON}, "0201000700020000", DAMAGED, NULL}, /* an array within itself */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct printed sql = print(cases[i].column, VALUE_SQL, cases[i].hex);
        struct printed text = print(cases[i].column, VALUE_PLAIN, cases[i].hex);
        cr_expect_str_eq(sql.text, cases[i].sql);
        cr_expect_str_eq(text.text, cases[i].text ? cases[i].text : cases[i].sql);
    }
}

Test(definition, knows_the_date_of_every_timestamp)
{
    struct text out = {0};
    for (uint64_t seconds = 0; seconds <= UINT32_MAX; seconds += 86399) {
        char expected[32];
        struct tm parts;
        strftime(expected, sizeof expected, "%F %T", gmtime_r(&(time_t){(time_t)seconds}, &parts));
        out.size = 0;
        time_put_unix(&out, (uint32_t)seconds);
        text_char(&out, '\0');
        if (strcmp(out.bytes, expected) != 0)
            cr_assert_fail("%s is not %s", out.bytes, expected);
    }
    text_free(&out);
}

Test(definition, names_collations)
{
    static const struct {
        unsigned id;
        bool for_mysql;
        const char *name;
    } cases[] = {
        {8, false, "latin1_swedish_ci"},
        {245, false, "utf8mb4_croatian_mysql561_ci"},
        {245, true, "utf8mb4_croatian_ci"},
        {1070, false, "utf8mb4_nopad_bin"},
        {1270, false, "utf8mb4_unicode_520_nopad_ci"},
        {2503, false, "utf8mb4_uca1400_croatian_nopad_as_cs"},
        {17, false, ""},
        {4000, false, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text name = {0};
        collation_put_name(&name, cases[i].id, cases[i].for_mysql);
        text_char(&name, '\0');
        cr_expect_str_eq(name.bytes, cases[i].name);
        cr_expect_eq(collation_charset(cases[i].id) != NULL, *cases[i].name != '\0');
        text_free(&name);
    }
}

Test(definition, keeps_an_expression_within_its_statement)
{
    static const char *const contained[] = {
        "`a;` > 'b\\';' /* ; */",
        "f(`a\\`, \"\"\";\")",
        "a -- ;\n + 1",
        "a--1",
    };
    static const char *const breaking[] = {
        "1; DROP TABLE t", "1) AS SELECT (1", "'open",  "'a\\'",        "1 \\! id",
        "1 -- rest",       "1 # rest",        "1 /* a", "1 /*! , 2 */", "1 /*M! , 2 */",
        "1 /*+ ' */",      "'a\r\nb'",        "(1",     "1 --\x01'\n'",
    };
    for (size_t i = 0; i < COUNT_OF(contained); i++)
        cr_expect(sql_is_contained(contained[i], strlen(contained[i])), "%s", contained[i]);
    for (size_t i = 0; i < COUNT_OF(breaking); i++)
        cr_expect_not(sql_is_contained(breaking[i], strlen(breaking[i])), "%s", breaking[i]);
}

static bool gives_trigger(const char *body, uint64_t sql_mode, const char *charset)
{
    struct schema_objects objects = {0};
    struct error err;
    const char *statement =
        arena_printf(&objects.arena, "CREATE TRIGGER g AFTER DELETE ON t FOR EACH ROW %s", body);
    cr_assert(script_add_trigger(&objects, "t", NULL, statement,
                                 &(struct creation){charset, NULL, sql_mode}, &err));
    cr_expect_str_eq(objects.list.items->name, "g");
    bool given = objects.list.items->script;
    cr_expect_eq(given, !objects.list.items->why_not);
    objects_free(&objects);
    return given;
}

Test(definition, gives_a_trigger_only_if_it_is_one_statement)
{
    enum { NO_BACKSLASH_ESCAPES = 1 << 20 };
    static const char *const whole[] = {
        "SET @a = 1",
        "SET @a = 1 -- why",
        "BEGIN END",
        "BEGIN SET @a = ';;'; BEGIN DO 1; END; END",
        "IF a THEN DO 1; ELSE IF (b) THEN DO 2; END IF; END IF",
        "a: BEGIN REPEAT DO 1; UNTIL 1 END REPEAT; END a",
        "BEGIN DECLARE EXIT HANDLER FOR SQLSTATE '1', NOT FOUND BEGIN END; DO 1; END",
        "FOR i IN 1..3 DO DO i; END FOR",
    };
    static const char *const more[] = {
        "SET @a = 1; DROP TABLE t",
        "BEGIN END; DROP TABLE t",
        "BEGIN END; BEGIN DROP TABLE t; END",
        "SET begin = 1; DROP TABLE t; END",
        "SET @a = CASE WHEN 1 THEN begin END; DROP TABLE t; END",
        "IF CASE end WHEN 1 THEN begin END THEN DO 1; END IF; DROP TABLE t; END",
        "WHILE do DO DO begin; END WHILE; DROP TABLE t; END",
        "REPEAT DO 1; UNTIL 1 END REPEAT; DROP TABLE t; END",
        "BEGIN DO 1;; DROP TABLE t; END",
        "BEGIN DO 1; \\! id\n; END",
        "BEGIN DO 1; /*! END; DROP TABLE t; */ END",
        "BEGIN DO 1;",
    };
    for (size_t i = 0; i < COUNT_OF(whole); i++)
        cr_expect(gives_trigger(whole[i], 0, NULL), "%s", whole[i]);
    for (size_t i = 0; i < COUNT_OF(more); i++)
        cr_expect_not(gives_trigger(more[i], 0, NULL), "%s", more[i]);
    cr_expect_not(gives_trigger("DO '\\'; DROP TABLE t; -- '", NO_BACKSLASH_ESCAPES, NULL));
    cr_expect_not(gives_trigger("DO '\x95\\'; DROP TABLE t; -- '", 0, "sjis"));
    cr_expect_not(gives_trigger("DO 1", 0, "utf8'; DROP TABLE t; -- "));
}

Test(definition, puts_a_view_after_those_that_it_reads)
{
    static const char *const views[][2] = {
        {"a", "select `b`.`c` AS `x` from (`d`.`t` join `d`.`b`)"},
        {"b", "select `c`.`a` AS `c` from `d`.`c`"},
        {"c", "select `t`.`a` AS `a`,`t`.`b` AS `b` from `d`.`t`"},
    };
    struct schema_objects objects = {0};
    struct error err;
    for (size_t i = 0; i < COUNT_OF(views); i++)
        cr_assert(script_add_view(
            &objects,
            &(struct view_parts){.name = views[i][0], .user = "", .host = "", .query = views[i][1]},
            &err));
    cr_assert(objects_sort(&objects, &err));
    for (size_t i = 0; i < COUNT_OF(views); i++)
        cr_expect_str_eq(objects.list.items[i].name, views[COUNT_OF(views) - 1 - i][0]);
    objects_free(&objects);
}
