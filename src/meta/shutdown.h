/* Whether a data directory is at rest. Only then do its pages hold all that was committed. */
#pragma once

#include "meta/backup.h"

/* Fails with CODE_LOCKED if a server runs on the folder, and with CODE_SERVER_UNCLEAN unless its
 * log shows that no change came after the last checkpoint. */
bool backup_check_shutdown(const struct backup *backup, struct error *err);
