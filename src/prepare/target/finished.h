/* A copy that was cut off after it took its fence down leaves nothing that marks the folder as
 * ours. So the next run makes the result again, and compares instead of writing. */
#pragma once

#include "prepare/target/destination.h"

/* Checks the chain, and fails unless the destination holds exactly its result, which is then made
 * durable. `replaces_base` says that the base is about to be emptied. Reports its own failures. */
bool finished_check(struct run *run, struct destination *destination, struct result *result,
                    bool replaces_base);
