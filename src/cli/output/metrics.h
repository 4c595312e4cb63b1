/* The result of verify, in the Prometheus text format. docs/nightly.md lists the metrics. */
#pragma once

#include "cli/output/conclusion.h"

/* Replaces the file in one step, so that a collector never reads half of it. */
bool metrics_write(const struct fs *fs, const char *path, const struct conclusion *result,
                   struct error *err);
