/* Which backups have a table, over all chains and for any engine. */
#include "check/summary.h"
#include "commands/folder/listing.h"
#include "commands/inspect/inspection.h"
#include "commands/inspect/values.h"

static json_t *describe_moment(const struct dated_backup *dated)
{
    struct restore_point point;
    restore_point_of_backup(dated->backup, &point);
    json_t *out = json_object();
    put_text(out, "set", point.backup);
    put_text(out, "time", point.time);
    put_text(out, "binlog_file", point.binlog_file);
    if (*point.binlog_file)
        put_number(out, "binlog_position", point.binlog_position);
    put_text(out, "gtid", point.gtid);
    return out;
}

/* A table's stay in one history: it ends at the first backup that would have it, and does not. */
struct stay {
    const struct dated_backup *first;
    const struct dated_backup *last;
    size_t count;
};

static void end_stay(struct stay *stay, const struct dated_backup *gone, const char *table,
                     json_t *out)
{
    if (!stay->count)
        return;
    json_t *item = append_object(out, "whereabouts");
    put_text(item, "table", table);
    put_number(item, "set_count", stay->count);
    put(item, "first", describe_moment(stay->first));
    put(item, "last", describe_moment(stay->last));
    put(item, "gone", gone ? describe_moment(gone) : NULL);
    *stay = (struct stay){0};
}

static bool has_file_somewhere(const struct timeline *timeline, const char *table)
{
    vec_each (dated, &timeline->backups)
        if (backup_has_table(dated->backup, table))
            return true;
    return false;
}

static enum presence look_for(const struct timeline *timeline, const struct dated_backup *dated,
                              const char *table, bool asks_dictionary)
{
    const struct backup *backup = dated->backup;
    if (backup_has_table(backup, table))
        return PRESENCE_YES;
    if (!backup->sound)
        return PRESENCE_UNKNOWN;
    enum presence presence = asks_dictionary && !backup->producer.has_sys_tables &&
                                     timeline->discovery->search.went_below
                                 ? listing_find(timeline->discovery, dated->found,
                                                &(struct wish){.tables = &table, .table_count = 1})
                                 : PRESENCE_NO;
    return presence == PRESENCE_NO && backup->info.partial ? PRESENCE_UNKNOWN : presence;
}

void whereabouts_describe(const struct timeline *timeline, const char *table, json_t *out)
{
    bool has_file = has_file_somewhere(timeline, table);
    for (unsigned history = 0; history < timeline->histories; history++) {
        struct stay stay = {0};
        vec_each (dated, &timeline->backups) {
            if (dated->history != history || dated->is_copy)
                continue;
            /* To ask takes long, so of a table with a file it is only asked whether it moved. */
            enum presence presence =
                look_for(timeline, dated, table,
                         !has_file || stay.count ||
                             dated + 1 == timeline->backups.items + timeline->backups.count);
            if (presence == PRESENCE_YES)
                stay = (struct stay){stay.count ? stay.first : dated, dated, stay.count + 1};
            else if (presence == PRESENCE_NO)
                end_stay(&stay, dated, table, out);
        }
        end_stay(&stay, NULL, table, out);
    }
}

const struct dated_backup *whereabouts_to_follow(const struct timeline *timeline,
                                                 const struct dated_backup *newest,
                                                 const char *table)
{
    for (const struct found_backup *found = newest->found; found; found = found->parent)
        if (backup_has_table(&found->member.backup, table))
            return NULL;
    for (const struct dated_backup *dated = newest; dated > timeline->backups.items;)
        if (backup_has_table((--dated)->backup, table))
            return dated;
    return NULL;
}
