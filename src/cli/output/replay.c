#include "cli/output/replay.h"

#include <inttypes.h>

#include "meta/producer/binlog_tools.h"

struct sentence replay_command(const struct restore_point *point)
{
    struct sentence command = {0};
    const struct source_position *source = &point->source;
    const struct binlog_tools *tools = described_producer_tools(point->producer);
    const char *file = path_name(source->count ? source->file : point->binlog_file);
    if (*file) {
        say(&command, "%s --start-position=%" PRIu64, tools->reader,
            source->count ? source->position : point->binlog_position);
        say_shell_word(&command, *file == '-' ? " ./" : " ", file);
        say(&command, " <later binlogs>");
    } else if (*source->gtid) {
        say(&command, "%s", tools->reader);
        say_shell_word(&command, tools->after_gtid, source->gtid);
        say(&command, " <binlogs>");
    } else {
        return command;
    }
    say(&command, " | %s --binary-mode", tools->client);
    return command;
}
