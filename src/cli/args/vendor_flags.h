/* The command lines of mariadb-backup, xtrabackup and innobackupex, put in our own terms. */
#pragma once

#include "cli/args/invocation.h"

/* One of their flags that has no option of ours. */
struct vendor_flag {
    const char *name;
    bool takes_value;    /* also as the next word */
    const char *refusal; /* what to do instead; NULL if the flag changes nothing here */
};

/* NULL if there is none. */
const struct vendor_flag *vendor_flag_find(const char *name);

/* Turns a parsed vendor's line into the command and the paths that it stands for. */
bool vendor_translate(struct invocation *invocation, const struct fs *fs, struct error *err);
