/* The flags of mariadb-backup, xtrabackup and innobackupex, and what each means here. */
#pragma once

#include "cli/args/commands.h"

enum { FLAG_NAME_SIZE = 64 };

enum flag_use {
    FLAG_UNKNOWN,
    FLAG_OPTION,    /* it is an option of ours */
    FLAG_ALIAS,     /* it is another name for one */
    FLAG_SETTING,   /* it describes the server, as an option file does */
    FLAG_REST,      /* the words after it are the server's own command line */
    FLAG_NO_EFFECT, /* it cannot change the result */
    FLAG_REFUSED,   /* unless it is switched off */
};

/* Flags that are treated alike. */
struct flag_group {
    enum flag_use use;
    enum option option; /* for FLAG_ALIAS */
    const char *names;  /* between blanks; "name=" needs a value, which may be the next word */
    const char *about;  /* for FLAG_REFUSED, what to do instead */
};

/* The flags that are not in options.def. NULL past the last. */
const struct flag_group *vendor_flag_group(size_t index);

struct vendor_flag {
    char name[FLAG_NAME_SIZE]; /* in full, and without prefixes such as "loose-" */
    const char *value;         /* NULL if there is none. It may be a secret, so it is never shown */
    enum flag_use use;
    enum option option;
    const char *refusal;
    bool needs_value;
    bool is_loose; /* it is no error if nobody knows it */
    bool is_off;   /* as in --skip-name */
};

/* Looks up `text`, which is "name" or "name=value" in any spelling that the vendors take. A name
 * that is cut short counts only with `may_be_short`, and only if no other flag begins so. */
struct vendor_flag vendor_flag_find(const char *text, bool may_be_short);

/* The name of the flag that -`letter` stands for, or NULL. */
const char *vendor_flag_of_letter(char letter);
