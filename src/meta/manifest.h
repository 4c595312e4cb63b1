/* The file that `seal` adds to a backup: which backup it is, which its parent, and the size and
 * hash of each file as it is stored. docs/stored-formats.md has the format. */
#pragma once

#include "store/hash.h"

enum { MANIFEST_UUID_MAX = 64, MANIFEST_SIZE_MAX = 512 * MIB };

struct manifest_identity {
    char uuid[MANIFEST_UUID_MAX]; /* of the info file; "" if it is not known */
    uint64_t from_lsn;
    uint64_t to_lsn;
};

struct manifest_file {
    const char *path;
    uint64_t size;
    uint64_t sum;
    bool is_optional;          /* unpacking the stream with a vendor's tool removes it */
    struct store_entry stored; /* as the backup has it, before unpacking; no path if it lacks it */
};

struct manifest {
    struct manifest_identity backup;
    struct manifest_identity parent; /* without a uuid if none was named */
    VEC(struct manifest_file) files; /* sorted by path */
    char *text;                      /* which the paths point into, if it was parsed */
};

/* Takes over `text`. Fails with CODE_MANIFEST. It must be freed in any case. */
bool manifest_parse(char *text, struct manifest *out, struct error *err);
void manifest_free(struct manifest *manifest);

/* NULL if memory ran out. The caller frees it. */
char *manifest_format(const struct manifest *manifest, size_t *size);

/* False for the manifest itself, and for a name that a line cannot hold. No server makes one. */
bool manifest_can_list(const char *path);

/* Reads the manifest of a store that is not unpacked yet, and has the store watch the files that it
 * lists. `out->text` stays NULL if there is none. */
bool manifest_read(struct store *store, struct manifest *out, struct error *err);

/* Lists the files of such a store, still without sizes and sums. */
bool manifest_list(const struct store *store, struct manifest *out, struct error *err);

struct manifest_identity manifest_identity(const char *uuid, uint64_t from_lsn, uint64_t to_lsn);
/* An unknown uuid matches any. */
bool manifest_is_same(const struct manifest_identity *a, const struct manifest_identity *b);
