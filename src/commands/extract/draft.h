/* What --output names is written under another name first, so that nothing half written can be
 * taken for the result. Only its owner can read it, and it never replaces anything. */
#pragma once

#include "support/fs.h"

/* A zeroed one has nothing to discard. */
struct output_draft {
    const struct fs *fs;
    const char *output;
    struct path path; /* the file or folder to write */
    struct file home; /* the folder that the result will be in, kept open for the sync */
    bool is_folder;
    bool made_output;
};

/* Fails with CODE_DESTINATION unless `output` is free, or for a folder, empty. */
bool draft_check(const struct fs *fs, const char *output, bool is_folder, struct error *err);

/* Makes a folder; a file is the caller's to create. */
bool draft_begin(struct output_draft *draft, const struct fs *fs, const char *output,
                 bool is_folder, struct error *err);
/* Makes it durable under its real name. Its files must be closed. */
bool draft_publish(struct output_draft *draft, struct error *err);
/* Removes whatever was not published. */
void draft_close(struct output_draft *draft);
