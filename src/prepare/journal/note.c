#include "prepare/journal/note.h"

#include <stdio.h>

#include "support/path.h"
#include "support/printable.h"

static json_t *describe_warnings(const struct report *report)
{
    json_t *warnings = json_array();
    fault_each (fault, report) {
        const struct place *place = &fault->place;
        /* An error that was accepted or excused is a warning too. */
        if (!fault->is_error && code_info(fault->code)->severity <= SEVERITY_WARNING &&
            json_array_append_new(warnings, json_pack("{ss so so so so}", "code",
                                                      code_info(fault->code)->text, "message",
                                                      printable_json(fault_message(fault)), "set",
                                                      printable_json(place->backup), "file",
                                                      printable_json(place->file), "table",
                                                      printable_json(place->table))) != 0) {
            json_decref(warnings);
            return NULL;
        }
    }
    return warnings;
}

static json_t *describe_source(const struct source_position *source)
{
    return json_pack("{sI so sI so}", "count", (json_int_t)source->count, "binlog_file",
                     printable_json(source->file), "binlog_position", (json_int_t)source->position,
                     "gtid", printable_json(source->gtid));
}

char *note_make(const struct check_summary *checked, const struct report *report)
{
    const struct restore_point *point = &checked->point;
    json_t *note = json_pack(
        "{ss so so so sI so sI so sb sI sI so so}", "command", "apply", "set",
        printable_json(point->backup), "producer", printable_json(point->producer), "time",
        printable_json(point->time), "lsn", (json_int_t)point->lsn, "binlog_file",
        printable_json(point->binlog_file), "binlog_position", (json_int_t)point->binlog_position,
        "gtid", printable_json(point->gtid), "full", checked->full, "sets",
        (json_int_t)checked->backups, "spaces", (json_int_t)checked->spaces, "warnings",
        describe_warnings(report), "source", describe_source(&point->source));
    char *text = note ? json_dumps(note, JSON_COMPACT) : NULL;
    json_decref(note);
    return text;
}

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static uint64_t number_of(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static void copy_text(char *out, size_t size, const json_t *object, const char *key)
{
    const char *text = text_of(object, key);
    snprintf(out, size, "%s", text ? text : "");
}

static void read_warnings(const json_t *warnings, struct report *report)
{
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const json_t *warning = json_array_get(warnings, i);
        const char *name = text_of(warning, "code");
        const char *message = text_of(warning, "message");
        struct place place = {.backup = text_of(warning, "set"),
                              .file = text_of(warning, "file"),
                              .table = text_of(warning, "table")};
        enum code code;
        if (name && message && code_parse(name, &code))
            report_recall(report, code, &place, message);
    }
}

static void read_source(const json_t *object, struct source_position *source)
{
    source->count = (unsigned)number_of(object, "count");
    source->position = number_of(object, "binlog_position");
    copy_text(source->file, sizeof source->file, object, "binlog_file");
    copy_text(source->gtid, sizeof source->gtid, object, "gtid");
}

bool note_read(const char *note, struct check_summary *checked, struct report *report,
               struct error *err)
{
    json_t *root = json_loads(note, 0, NULL);
    const char *command = text_of(root, "command");
    bool ok = (command && same_text(command, "apply")) ||
              error_set(err, CODE_UNFINISHED,
                        "xbprepare %s began to write here and did not finish; run that again first",
                        command ? command : "itself");
    if (ok) {
        struct restore_point *point = &checked->point;
        copy_text(point->backup, sizeof point->backup, root, "set");
        copy_text(point->producer, sizeof point->producer, root, "producer");
        copy_text(point->time, sizeof point->time, root, "time");
        copy_text(point->binlog_file, sizeof point->binlog_file, root, "binlog_file");
        copy_text(point->gtid, sizeof point->gtid, root, "gtid");
        point->lsn = number_of(root, "lsn");
        point->binlog_position = number_of(root, "binlog_position");
        read_source(json_object_get(root, "source"), &point->source);
        checked->full = json_is_true(json_object_get(root, "full"));
        checked->backups = number_of(root, "sets");
        checked->spaces = number_of(root, "spaces");
        read_warnings(json_object_get(root, "warnings"), report);
    }
    json_decref(root);
    return ok;
}
