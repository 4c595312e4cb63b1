/* What a chain has beside the files of its engines: grastate.dat, a certificate, a .cfg, an empty
 * database. Nothing of it goes silently: it is in the result, or a finding says why not.
 *
 * No backup program copies such files again, so a later backup that lacks one says nothing about
 * it. The result has the newest copy of each, which is also what one backup at a time gives. */
#pragma once

#include "view/view.h"

#define DISPLACED_FOLDER STATE_FOLDER "/displaced"

enum added_fate {
    ADDED_COPIED,
    ADDED_SKIPPED,   /* a leftover */
    ADDED_LEFT_OUT,  /* it cannot be copied */
    ADDED_REPLACED,  /* a later backup has a file of its name */
    ADDED_DISPLACED, /* it would spoil the result, so it must leave a base that is prepared */
};

struct added_file {
    const char *path;
    size_t backup;                   /* an index into the view's backups */
    const struct store_entry *entry; /* NULL unless it is a file */
    enum entry_type type;            /* a folder is listed only if it has no file */
    enum added_fate fate;
    const char *why;  /* it is not copied; NULL if that is not worth saying */
    int named_length; /* of the start of `path` that `why` is about */
};

/* A zeroed one is empty. */
struct added_files {
    VEC(struct added_file) files; /* by path, the newest first */
};

/* False if memory ran out. */
bool added_files_list(struct added_files *added, const struct view *view);

/* Names what is not in the result, and what is older than the rest. In place, that which merely
 * stays in the base needs no word. */
void added_files_report(const struct added_files *added, const struct view *view, bool in_place);

/* Whether the result has this folder although it has no file in it. */
bool added_files_have_folder(const struct added_files *added, const char *path);
