/* The description as text. */
#include "commands/inspect/inspect.h"
#include "support/bytes.h"
#include "support/path.h"
#include "support/printable.h"
#include "support/units.h"

/* NULL past the end, or if there is no such list. */
static const json_t *nth(const json_t *object, const char *list, size_t index)
{
    return json_array_get(json_object_get(object, list), index);
}

static const json_t *look_up(const json_t *object, const char *field, size_t length)
{
    char key[32];
    snprintf(key, sizeof key, "%.*s", (int)length, field);
    const json_t *value = json_object_get(object, key);
    return json_is_false(value) || (json_is_object(value) && !json_object_size(value)) ? NULL
                                                                                       : value;
}

static void put_value(const json_t *value, FILE *out)
{
    const char *separator = "";
    const char *key;
    json_t *item;
    if (json_is_string(value))
        printable_put(json_string_value(value), out);
    else if (json_is_integer(value))
        fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    json_object_foreach(library_input(value), key, item)
    {
        fprintf(out, "%s%" JSON_INTEGER_FORMAT " %s", separator, json_integer_value(item), key);
        separator = ", ";
    }
}

static bool has_fields(const json_t *object, const char *part)
{
    for (; (part = strpbrk(part, "{]")) && *part == '{'; part++)
        if (!look_up(object, part + 1, strcspn(part + 1, "}:")))
            return false;
    return true;
}

/* "{key}" is a value of `object`, "{key:B}" one in bytes, and "{key:word}" counts words. What is
 * between "[" and "]" is left out unless all of its values are there. */
static void say(FILE *out, const json_t *object, const char *form)
{
    for (const char *at = form; *at; at++) {
        if (*at == '[' && !has_fields(object, at)) {
            at += strcspn(at, "]");
        } else if (*at == '{') {
            size_t length = strcspn(at + 1, "}:");
            const json_t *value = look_up(object, at + 1, length);
            const char *unit = at + 1 + length;
            at += strcspn(at, "}");
            if (starts_with(unit, ":B"))
                fputs(phrase_bytes((uint64_t)json_integer_value(value)).text, out);
            else
                put_value(value, out);
            if (*unit == ':' && unit[1] != 'B')
                fprintf(out, " %.*s%s", (int)(at - unit - 1), unit + 1,
                        json_integer_value(value) == 1 ? "" : "s");
        } else if (*at != '[' && *at != ']') {
            fputc(*at, out);
        }
    }
}

static void say_each(FILE *out, const json_t *object, const char *list, const char *form)
{
    for (size_t i = 0; nth(object, list, i); i++)
        say(out, nth(object, list, i), form);
}

static bool is(const json_t *object, const char *key, const char *text)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value && same_text(value, text);
}

static void print_interruption(const json_t *stop, FILE *out)
{
    if (!stop)
        return;
    say(out, stop,
        is(stop, "by", "vendor") ? "  A prepare by the vendor's tool has left traces:\n"
                                 : "  A run of xbprepare[ {command}] did not finish:\n");
    say_each(out, stop, "signs", "    {found}\n      {outlook}\n");
    const json_t *name;
    for (size_t i = 0; (name = nth(stop, "incrementals", i)); i++) {
        fputs("    it was given ", out);
        put_value(name, out);
        fputc('\n', out);
    }
    say_each(out, stop, "parked", "    {file} is space {space}[, {table}]\n");
}

static void print_backup(const json_t *backup, bool alone, FILE *out)
{
    const json_t *log = json_object_get(backup, "log");
    say(out, backup,
        "{path}: {state}[, partial{partial}][, sealed{sealed}][, {producer}], {bytes:B}");
    if (!is(backup, "form", "file"))
        say(out, backup, " in {files:file} ({form}[, packed{packed}])");
    fputs(json_is_true(json_object_get(backup, "in_chain")) ? "\n" : "; not followed below\n", out);
    say(out, backup, "[  taken   {start_time} to {end_time}\n]");
    say(out, backup, "[  LSNs    from {from_lsn} to {to_lsn}; restores to {last_lsn}\n]");
    say(out, backup,
        is(backup, "link", "gap")       ? "  parent  missing: there is a gap after {parent}\n"
        : is(backup, "link", "overlap") ? "  parent  {parent}, which covers its start\n"
                                        : "[  parent  {parent}\n]");
    if (json_object_get(backup, "binlog_file"))
        say(out, backup, "  binlog  {binlog_file}:{binlog_position}[, GTID {gtid}]\n");
    if (log)
        say(out, log,
            "  log     {format}[; LSN {checkpoint_lsn} to {end_lsn}, "
            "{mini_transactions:mini-transaction}]\n");
    print_interruption(json_object_get(backup, "interrupted"), out);
    if (alone && json_array_size(json_object_get(log, "file_operations"))) {
        fputs("\nFile operations in the log\n", out);
        say_each(out, log, "file_operations",
                 "  LSN {lsn}  {operation} space {space}[  {file}][ -> {new_file}]\n");
        say(out, log, "[  and {file_operations_left_out} more; inspect the log file to see all\n]");
    }
}

static void print_format(const json_t *format, const char *label, FILE *out)
{
    if (!format)
        return;
    fputs(label, out);
    say(out, format,
        "{layout}, pages of {page_size} bytes[, {compression}-compressed into {stored_page_size}]"
        "[, general tablespace{general}][, flags {flags}][; encryption {encryption}]"
        "[, key id {key_id}]\n");
}

static void print_census(const json_t *census, FILE *out)
{
    say(out, census,
        "[  pages   {page_counts}\n][  types   {page_types}\n]"
        "[  LSNs    {lowest_lsn} to {highest_lsn}\n]");
    say_each(out, census, "indexes",
             "  index   [{name}, ]id {id}:[ root page {root},] {levels:level}, {pages:page}, "
             "{leaf_records:leaf record}\n");
}

static void print_header(const json_t *header, FILE *out)
{
    if (header)
        say(out, header,
            "      page {number}[ of space {space}], LSN {lsn}, type {type} ({type_code})"
            "[, size {size}, free limit {free_limit}][, index {index}, level {level}, "
            "{records:record}][, previous {previous}][, next {next}]\n");
}

static void print_page(const json_t *page, FILE *out)
{
    say(out, page, "\n  Page {number}\n");
    const json_t *copy;
    for (size_t i = 0; (copy = nth(page, "copies", i)); i++) {
        say(out, copy,
            "    in {set}[/{file}] at byte {offset}: {state}[, encrypted{encrypted}][: {why}]\n");
        print_header(json_object_get(copy, "header"), out);
    }
    if (!json_object_get(page, "copies"))
        fputs("    no file has a copy\n", out);
    say(out, page, "[    {record_count:change} in the logs\n]");
    say_each(out, page, "records", "      LSN {lsn} to {end_lsn} in {set}: {types}\n");
    if (json_object_get(page, "state"))
        say(out, page,
            "    in the end: {state}, {use}[, from {from}][, with the log applied{replayed}]"
            "[: {why}]\n");
    print_header(json_object_get(page, "header"), out);
}

static void print_space(const json_t *space, FILE *out)
{
    say(out, space,
        json_object_get(space, "space")
            ? "\n[{table} ](space {space}[, dropped{dropped}][, {pages:page}]"
              "[, replaces space {replaces}])\n"
            : "\n{table} (space id unknown)\n");
    const json_t *event;
    for (size_t i = 0; (event = nth(space, "life", i)); i++) {
        say(out, event,
            is(event, "event", "present")   ? "  was {table} at the start of"
            : is(event, "event", "absent")  ? "  not in"
            : is(event, "event", "created") ? "  created as {table} {when}"
            : is(event, "event", "renamed") ? "  renamed to {table} {when}"
                                            : "  {event} {when}");
        fputs(is(event, "when", "by") ? " the end of" : "", out);
        say(out, event, " {set}[, at LSN {lsn}]\n");
    }
    print_format(json_object_get(space, "format"), "  format  ", out);
    if (!json_object_get(space, "page")) {
        print_census(space, out);
        const json_t *copy;
        for (size_t i = 0; (copy = nth(space, "copies", i)); i++) {
            say(out, copy, "  stored  {set}[/{file}]: {kind}, {bytes:B}[, {pages:page}]\n");
            print_format(json_object_get(copy, "guessed_format"), "  format  guessed: ", out);
            print_census(copy, out);
        }
        say_each(out, space, "sources", "  takes   {pages:page} from {set}/{file}\n");
        say(out, space, "[  log     has changes to {pages_in_log:page}\n]");
    }
    say_each(out, space, "damage", "  damage  {code}[, {page_count:page}][ in {set}]\n");
    if (json_object_get(space, "page"))
        print_page(json_object_get(space, "page"), out);
}

static void print_whereabouts(const json_t *description, FILE *out)
{
    static const char *const moments[][2] = {{"first", "  first with it  "},
                                             {"last", "  last with it   "},
                                             {"gone", "  first without  "}};
    const json_t *stay;
    for (size_t i = 0; (stay = nth(description, "whereabouts", i)); i++) {
        say(out, stay, "\n{table} is in {set_count:backup}");
        fputs(json_object_get(stay, "gone") ? ", and then gone\n" : "\n", out);
        for (size_t k = 0; k < COUNT_OF(moments); k++) {
            const json_t *moment = json_object_get(stay, moments[k][0]);
            if (!moment)
                continue;
            fputs(moments[k][1], out);
            say(out, moment,
                "{set}[, {time}][, binlog {binlog_file}:{binlog_position}][, GTID {gtid}]\n");
        }
    }
}

static void print_table(const json_t *table, FILE *out)
{
    if (!table)
        return;
    say(out, table, "\n[{name} ]at the end of {set}\n");
    say(out, table,
        "[  rows      {rows}\n][  rows      not counted: {why_no_rows}\n]"
        "[  checksum  {checksum}\n][  checksum  none: {why_no_checksum}\n]");
    const char *line = json_string_value(json_object_get(table, "definition"));
    for (size_t length; line && *line; line += length + (line[length] == '\n')) {
        length = strcspn(line, "\n");
        json_t *text = json_stringn_nocheck(line, length);
        fputs("  ", out);
        put_value(text, out);
        fputc('\n', out);
        json_decref(text);
    }
}

void inspect_print(const json_t *description, FILE *out)
{
    const json_t *backups = json_object_get(description, "sets");
    const json_t *backup;
    for (size_t i = 0; (backup = nth(description, "sets", i)); i++) {
        print_backup(backup, json_array_size(backups) == 1, out);
        if (!is(backup, "form", "file") || json_array_size(backups) > 1)
            fputc('\n', out);
    }
    const json_t *key;
    for (size_t i = 0; (key = nth(description, "keys", i)); i++) {
        say(out, key, "Key {id} encrypts {tablespaces:tablespace}");
        fputs(json_is_true(json_object_get(key, "given")) ? ".\n" : ", and was not given.\n", out);
    }
    if (!is(json_array_get(backups, 0), "form", "file")) {
        say(out, description, "{tablespace_count:tablespace} at the end.");
        fputs(json_is_true(json_object_get(description, "resolved"))
                  ? "\n"
                  : " The sets do not make a whole chain, so this is what each tells alone.\n",
              out);
    }
    /* A description that is also for the HTML page lists every tablespace. */
    bool selective = false;
    const json_t *space;
    for (size_t i = 0; (space = nth(description, "tablespaces", i)); i++)
        selective |= json_object_get(space, "selected") != NULL;
    for (size_t i = 0; (space = nth(description, "tablespaces", i)); i++)
        if (json_object_get(space, "selected") ||
            (!selective && (json_object_get(space, "changed") || json_object_get(space, "damage"))))
            print_space(space, out);
    say(out, description, "[\n{tablespaces_left_out} more are left out; --html has them all.\n]");
    print_table(json_object_get(description, "table"), out);
    print_whereabouts(description, out);
}
