/* A tar of a backup's folder. */
#pragma once

#include "store/content.h"
#include "store/reader.h"
#include "store/store.h"

enum { TAR_BLOCK = 512 };

/* Goes by the available bytes, of which it wants TAR_BLOCK. */
bool tar_begins(const struct reader *reader);

/* As xbstream_list(). The backup may lie at any depth, and what is outside its folder is left out.
 */
bool tar_list(struct store *store, struct reader *reader, enum content_place place,
              struct intake *intake, struct error *err);
