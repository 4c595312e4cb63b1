/* What stands in for the log, the checkpoints file and backup-my.cnf while a folder is unfinished.
 * Servers and the vendors' programs reject it as any of the three. */
#pragma once

#include "meta/backup.h"

#define FENCE                                                       \
    FENCE_TEXT ": run the same xbprepare command again to finish\n" \
               "backup_type = xbprepare-unfinished\n"

enum { FENCE_SIZE_MAX = 256 };
