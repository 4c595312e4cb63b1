/* What --export has done to a base, and how to see the base as it was before.
 *
 * Both folders are overlays, as store_overlay() reads them. The first hides the .cfg files. The
 * second is there if tablespaces were replaced, and has the originals. They count only while the
 * checkpoints file is the fence below: a backup that is copied over the base replaces that file. */
#pragma once

#include "store/store.h"

#define EXPORT_FOLDER STATE_FOLDER "/export-v1"
#define EXPORT_CFGS EXPORT_FOLDER "/cfg"
#define EXPORT_ORIGINALS EXPORT_FOLDER "/originals"

#define EXPORT_FENCE_TEXT "xbprepare exported"
#define EXPORT_FENCE                                                                          \
    EXPORT_FENCE_TEXT ": some tablespaces here are only for IMPORT TABLESPACE; restore this " \
                      "folder with xbprepare\nbackup_type = xbprepare-exported\n"

bool export_is_fenced(const struct fs *fs, const char *folder);

/* Does nothing to a backup that was not exported. Fails with CODE_BASE_CHANGED if it has the fence
 * and no originals, as a copy without the state folder does. */
bool export_see_through(struct store *store, struct error *err);
