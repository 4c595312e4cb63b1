/* How to go on from a restore point with the binlog. */
#pragma once

#include "commands/commands.h"

/* A command for a shell, with a gap for the binlogs that only the user can know. "" if the backup
 * names no place to start from. That of a replica starts in its source's binlog, since its own
 * need not hold what it replicated. */
struct sentence replay_command(const struct restore_point *point);
