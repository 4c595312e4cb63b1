/* The files that an xbstream has made so far, by path: a stand-in for the folder that it would be
 * extracted into. */
#pragma once

#include "store/listing.h"
#include "support/name_tree.h"

struct stream_file {
    const char *path;
    struct store_content *content; /* NULL if there is no such file now */
    uint64_t position;
    unsigned patches;
    bool is_open;
    bool is_deleted_folder;
    bool is_replaceable; /* the stream deleted it, and we kept it */
};

/* Starts zeroed, but for `store`. */
struct stream_files {
    struct store *store;
    VEC(struct stream_file *) files;
    struct name_tree by_path;
    size_t opened;
    size_t prefix_deletions;
    bool has_deleted_folders;
};

void stream_files_free(struct stream_files *files);

/* Finds an open file, or starts an empty one. An earlier file of that path is an error unless
 * `may_replace`. */
bool stream_files_open(struct stream_files *files, const char *path, bool may_replace,
                       enum content_place place, struct stream_file **out, struct error *err);
bool stream_files_rename(struct stream_files *files, const char *from, const char *to,
                         struct error *err);
/* `path` is a file, a folder, or the start of some names and then '*'. */
bool stream_files_delete(struct stream_files *files, const char *path, struct error *err);

/* NULL if all are closed. */
const struct stream_file *stream_files_first_open(const struct stream_files *files);
/* Adds the files to the store, in no order. */
bool stream_files_list(const struct stream_files *files, struct error *err);
