/* A new folder, or a server's folders, as the target: it gets the whole result, each byte once. */
#pragma once

#include "prepare/target/move.h"

/* Opens and closes the run, and reports why it fails. With a `move`, the base's files are linked
 * where they can be, and removed once the copy is durable; the base must be the result already. */
bool copy_out(struct run *run, struct layout *layout, const struct move *move);
