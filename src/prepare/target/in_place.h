/* Turns the base itself into the result: check and stage, plan, and then let the journal run. */
#pragma once

#include "prepare/run.h"

/* Opens and closes the run. Reports why it fails. */
bool apply_in_place(struct run *run);
