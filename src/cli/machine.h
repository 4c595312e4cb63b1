/* How much of the machine a run may use. */
#pragma once

#include "support/fs.h"

/* `wanted` is 0 for one per processor that the affinity mask and the cgroup allow. Either way no
 * more than the limit on open files has room for. */
unsigned machine_threads(const struct fs *fs, unsigned wanted);

/* Half of what is available to this process, in bytes. */
uint64_t machine_memory(const struct fs *fs);
