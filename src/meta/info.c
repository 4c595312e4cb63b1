#include "meta/info.h"

#include <stdlib.h>

#include "meta/text.h"
#include "support/bytes.h"
#include "support/path.h"

/* The next text in single quotes. */
static const char *next_quoted(char **cursor)
{
    strsep(cursor, "'");
    const char *quoted = strsep(cursor, "'");
    return quoted ? quoted : "";
}

/* filename 'bl.000001', position '6743', GTID of the last change '0-1-39' */
static void parse_binlog(char *value, struct info *out)
{
    out->binlog_file = next_quoted(&value);
    if (!text_to_u64(next_quoted(&value), &out->binlog_position))
        out->binlog_file = "";
    out->gtid = next_quoted(&value);
}

void info_parse(char *text, struct info *out)
{
    *out = (struct info){.binlog_file = "", .gtid = ""};
    const struct {
        const char *key;
        const char **value;
    } texts[] = {
        {"uuid", &out->uuid},
        {"tool_version", &out->tool_version},
        {"tool_command", &out->tool_command},
        {"server_version", &out->server_version},
        {"start_time", &out->start_time},
        {"end_time", &out->end_time},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i].value = "";

    bool has_from = false;
    bool has_to = false;
    bool has_partial = false;
    bool has_incremental = false;
    for (char *line, *key, *value; (line = text_next_line(&text));) {
        text_split_pair(line, &key, &value);
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            if (same_text(key, texts[i].key))
                *texts[i].value = value;
        if (same_text(key, "binlog_pos")) {
            parse_binlog(value, out);
        } else if (same_text(key, "innodb_from_lsn")) {
            has_from = text_to_u64(value, &out->from_lsn);
        } else if (same_text(key, "innodb_to_lsn")) {
            has_to = text_to_u64(value, &out->to_lsn);
        } else if (same_text(key, "lock_ddl_type")) {
            out->reduced_lock = same_text(value, "REDUCED");
        } else if (same_text(key, "partial")) {
            has_partial = *value;
            out->partial = *value == 'Y';
        } else if (same_text(key, "incremental")) {
            has_incremental = *value;
            out->incremental = *value == 'Y';
        }
    }
    out->whole = has_partial && has_incremental;
    out->has_lsns = out->whole && has_from && has_to;
}

static unsigned parse_version(const char *at)
{
    unsigned version = 0;
    for (int part = 0; part < 3; part++) {
        char *end;
        version = version * 100 + (unsigned)(strtoul(at, &end, 10) % 100);
        at = end + (*end == '.');
    }
    return version;
}

unsigned info_tool_version(const struct info *info)
{
    return parse_version(info->tool_version);
}

unsigned info_server_version(const struct info *info)
{
    return parse_version(info->server_version);
}
