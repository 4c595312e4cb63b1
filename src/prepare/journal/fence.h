/* What stands in for the log, the checkpoints file, backup-my.cnf and aria_log_control while a
 * folder is unfinished. Servers and the vendors' programs reject it as any of them. */
#pragma once

#include "meta/backup.h"

#define FENCE                                                       \
    FENCE_TEXT ": run the same xbprepare command again to finish\n" \
               "backup_type = xbprepare-unfinished\n"

enum { FENCE_SIZE_MAX = 256 };
