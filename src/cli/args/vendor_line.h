/* A command line of mariadb-backup, xtrabackup or innobackupex, put in our own terms. */
#pragma once

#include "cli/args/invocation.h"

/* Whether only such a line has this word. */
bool vendor_line_is_marked_by(const char *word);

/* Reads the words and the option files that they call for, and then sets the command and the paths
 * that they stand for. */
bool vendor_line_parse(struct invocation *invocation, const char *const *words, size_t count,
                       const struct fs *fs, struct report *report, struct error *err);
