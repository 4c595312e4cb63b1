/* How much of the machine a run may use. */
#pragma once

#include "support/fs.h"

/* `wanted` is 0 for one per processor that the affinity mask and the cgroup allow, and more to wait
 * for the disk if the `memory` budget has room for them. Either way no more than the limit on open
 * files allows. */
unsigned machine_threads(const struct fs *fs, unsigned wanted, uint64_t memory);

/* Half of what is available to this process, in bytes. */
uint64_t machine_memory(const struct fs *fs);
