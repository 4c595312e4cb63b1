#include "chain/history.h"

#include "support/path.h"

/* The info file's uuid is what the server's UUID() gave as the backup ended. In version 1 of that
 * format, the first half is the time in UTC. The second half names the host, and has a number that
 * the server draws anew when it starts, and when it sees that its clock was set back. */
#define UUID_SHAPE "xxxxxxxx-xxxx-1xxx-xxxx-xxxxxxxxxxxx"
enum { UUID_TIME_MIDDLE = 9, UUID_TIME_HIGH = 15, UUID_RUN = 19, UUID_HOST = 24 };

/* Since MariaDB 10.0, a table's .frm has an id that is drawn when the table is made or altered. */
enum { FRM_AT_ID_TAG = 64, FRM_AT_ID = 66, FRM_ID_SIZE = 16, FRM_TRIES = 200 };

static bool has_timed_uuid(const struct backup *backup)
{
    const char *uuid = backup->info.uuid;
    for (const char *shape = UUID_SHAPE; *shape; shape++, uuid++)
        if (!*uuid || (*shape == 'x' ? !strchr("0123456789abcdef", *uuid) : *uuid != *shape))
            return false;
    return !*uuid;
}

static uint64_t uuid_time(const char *uuid)
{
    return strtoull(uuid + UUID_TIME_HIGH, NULL, 16) << 48 |
           strtoull(uuid + UUID_TIME_MIDDLE, NULL, 16) << 32 | strtoull(uuid, NULL, 16);
}

bool backup_same_run(const struct backup *a, const struct backup *b)
{
    return has_timed_uuid(a) && has_timed_uuid(b) &&
           same_text(a->info.uuid + UUID_RUN, b->info.uuid + UUID_RUN);
}

int backup_compare_time(const struct backup *a, const struct backup *b)
{
    if (has_timed_uuid(a) && has_timed_uuid(b))
        return compare_u64(uuid_time(a->info.uuid), uuid_time(b->info.uuid));
    return *a->info.end_time && *b->info.end_time ? strcmp(a->info.end_time, b->info.end_time) : 0;
}

bool backup_other_host(const struct backup *a, const struct backup *b)
{
    return has_timed_uuid(a) && has_timed_uuid(b) &&
           !same_text(a->info.uuid + UUID_HOST, b->info.uuid + UUID_HOST);
}

time_t backup_end_time(const struct backup *backup)
{
    enum { TICKS_PER_SECOND = 10000000, ZONE_OFFSET_MAX = 15 * 3600 };
    const time_t from_1582_to_1970 = 12219292800;
    struct tm parts = {.tm_isdst = -1};
    bool has_time = strptime(backup->info.end_time, "%Y-%m-%d %H:%M:%S", &parts);
    if (has_timed_uuid(backup)) {
        struct tm copy = parts;
        time_t utc = (time_t)(uuid_time(backup->info.uuid) / TICKS_PER_SECOND) - from_1582_to_1970;
        if (!has_time || llabs(timegm(&copy) - utc) <= ZONE_OFFSET_MAX)
            return utc;
    }
    return has_time ? mktime(&parts) : 0;
}

/* The binlog */

struct gtid {
    uint64_t domain;
    uint64_t server;
    uint64_t sequence;
};

/* The next of MariaDB's list, "0-1-39,1-2-7". MySQL's form ends the list at once. */
static bool next_gtid(const char **cursor, struct gtid *out)
{
    uint64_t *parts[] = {&out->domain, &out->server, &out->sequence};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char *end;
        *parts[i] = strtoull(*cursor, &end, 10);
        if (end == *cursor || (i + 1 < COUNT_OF(parts) ? *end != '-' : *end && *end != ','))
            return false;
        *cursor = end + (*end != '\0');
    }
    return true;
}

struct gtid_changes {
    bool went_back;    /* one server gave out a number again */
    bool other_server; /* a domain's last transaction is of another server than before */
};

static struct gtid_changes compare_gtids(const char *before, const char *after)
{
    enum { DOMAINS_MAX = 256 };
    struct gtid_changes changes = {0};
    struct gtid old;
    for (unsigned count = 0; count < DOMAINS_MAX && next_gtid(&before, &old); count++) {
        struct gtid new;
        for (const char *cursor = after; next_gtid(&cursor, &new);) {
            if (new.domain != old.domain)
                continue;
            changes.other_server |= new.server != old.server;
            changes.went_back |= new.server == old.server &&new.sequence < old.sequence;
        }
    }
    return changes;
}

enum binlog_course backup_binlog_course(const struct backup *parent, const struct backup *child)
{
    const struct info *before = &parent->info;
    const struct info *after = &child->info;
    const char *dot = strrchr(before->binlog_file, '.');
    size_t stem = dot ? (size_t)(dot + 1 - before->binlog_file) : 0;
    if (!stem || strncmp(before->binlog_file, after->binlog_file, stem) != 0)
        return BINLOG_UNKNOWN;

    uint64_t file = strtoull(after->binlog_file + stem, NULL, 10);
    int order = compare_u64(file, strtoull(dot + 1, NULL, 10));
    struct gtid_changes gtids = compare_gtids(before->gtid, after->gtid);
    if (order < 0 || gtids.went_back ||
        (!order && after->binlog_position < before->binlog_position))
        return BINLOG_BEGAN_ANEW;

    /* A server begins a new file whenever it starts, so this is another file of the same name. But
     * a clock that was set back looks like a start too, so it takes a second sign. */
    bool restarted = has_timed_uuid(parent) && has_timed_uuid(child) &&
                     !backup_same_run(parent, child) && backup_compare_time(parent, child) < 0;
    return !order && restarted && (file == 1 || gtids.other_server) ? BINLOG_BEGAN_ANEW
                                                                    : BINLOG_GOES_ON;
}

/* The server */

static bool read_table_id(const struct backup *backup, const char *path, uint8_t id[FRM_ID_SIZE])
{
    const struct store_entry *entry = store_find(&backup->store, path);
    uint8_t head[FRM_AT_ID + FRM_ID_SIZE];
    struct source source = {0};
    struct error ignored;
    bool found = entry && store_open_entry(&backup->store, entry, &source, &ignored) &&
                 source.size >= sizeof head &&
                 source_read(&source, head, sizeof head, 0, &ignored) && head[0] == 0xFE &&
                 head[FRM_AT_ID_TAG] == 0 && head[FRM_AT_ID_TAG + 1] == FRM_ID_SIZE;
    source_close(&source);
    if (found)
        memcpy(id, head + FRM_AT_ID, FRM_ID_SIZE);
    return found;
}

static bool share_a_table(const struct backup *a, const struct backup *b)
{
    unsigned tries = 0;
    for (size_t i = 0; i < a->store.count && tries < FRM_TRIES; i++) {
        const char *path = a->store.entries[i].path;
        uint8_t ours[FRM_ID_SIZE];
        uint8_t theirs[FRM_ID_SIZE];
        if (!ends_with(path, ".frm") || !read_table_id(b, path, theirs))
            continue;
        if (read_table_id(a, path, ours) && memcmp(ours, theirs, FRM_ID_SIZE) == 0)
            return true;
        tries++;
    }
    return false;
}

bool backup_same_aria_log(const struct backup *a, const struct backup *b)
{
    return a->has_aria && b->has_aria && memcmp(a->aria.uuid, b->aria.uuid, ARIA_UUID_SIZE) == 0;
}

bool backup_same_origin(const struct backup *a, const struct backup *b)
{
    return backup_same_aria_log(a, b) ||
           (*a->config.server_uuid && same_text(a->config.server_uuid, b->config.server_uuid)) ||
           share_a_table(a, b);
}

const char *backup_foreign_sign(const struct backup *parent, const struct backup *child)
{
    if (parent->producer.dialect != child->producer.dialect)
        return "one is of MariaDB and the other of MySQL";
    if (parent->config.page_size && child->config.page_size &&
        parent->config.page_size != child->config.page_size)
        return "their page sizes differ";
    if (*parent->config.server_uuid && *child->config.server_uuid &&
        !same_text(parent->config.server_uuid, child->config.server_uuid))
        return "their server_uuid differs";
    if (!parent->has_aria || !child->has_aria || backup_same_aria_log(parent, child))
        return NULL;

    /* The id is drawn anew if the Aria log is removed while the server is down. The tables stay. */
    if (backup_same_run(parent, child))
        return "their Aria logs have different ids, though the server was not restarted";
    return share_a_table(parent, child)
               ? NULL
               : "their Aria logs have different ids, and they have no table in common";
}
