/* What option files and a command line say about a server and its backup program. They are read
 * once, as a file may be a pipe. */
#pragma once

#include "findings/report.h"
#include "meta/config.h"
#include "support/fs.h"

struct setting {
    const char *group; /* NULL if it is from the command line */
    const char *name;  /* as it is written */
    char *value;       /* NULL if it has none. It may be a password */
};

/* A zeroed one is empty. */
struct settings {
    VEC(struct setting) all;  /* in the order of reading, so the last one wins */
    const char *extra_group;  /* counts as well as the usual groups; may be NULL */
    const char *group_suffix; /* a group with this ending also counts as the one without */
    struct arena arena;
};

bool settings_add(struct settings *settings, const char *group, const char *name, const char *value,
                  struct error *err);
/* Adds what is in the file, in all groups. */
bool settings_read(struct settings *settings, const struct fs *fs, const char *path,
                   struct report *report, struct error *err);
void settings_free(struct settings *settings);

/* Whether it is in a group that only the backup programs read. */
bool setting_is_for_tool(const struct setting *setting);
/* Whether it counts whatever the server's vendor and version. */
bool setting_always_counts(const struct settings *settings, const struct setting *setting);

/* Where they say that the server's keys are. The texts point into `settings`. */
void settings_find_keys(const struct settings *settings, struct config *out);
