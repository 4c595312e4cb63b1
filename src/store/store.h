/* The files of one backup, wherever they are: a folder, an xbstream, compressed or encrypted. */
#pragma once

#include "store/role.h"
#include "support/context.h"
#include "support/source.h"
#include "support/vec.h"

enum store_kind {
    STORE_FOLDER,
    STORE_STREAM, /* an xbstream or a tar: plain, compressed, split, or from a pipe */
    STORE_FILE,   /* any other single file, listed under its own name */
};

/* Where an entry's bytes are, if they are not simply in the file of its name. */
struct store_content;

struct store_entry {
    const char *path; /* inside the backup: "ibdata1", "shop/t.ibd" */
    struct store_content *content;
    enum file_role role;
    struct digest_tally *tally; /* see store/hash.h */
};

/* What a folder has beside its files. ENTRY_OTHER also stands for what cannot be listed. */
struct store_extra {
    const char *path;
    enum entry_type type;
};

/* Holds no file open, so that a chain can have any number. Reading is thread-safe. */
struct store {
    const struct context *context;
    const char *path; /* as given, less any final slash, or the stream in that folder; "-" is
                         standard input */
    enum store_kind kind;
    const char *form;            /* for people: "folder", "xbstream", "xbstream in zstd" */
    bool has_packed;             /* some files are, or were, compressed or encrypted one by one */
    bool has_heads;              /* some files were probed, and cannot be read whole */
    struct store_entry *entries; /* sorted by path; strays are listed too */
    size_t count;
    size_t unused_fixes;            /* see store_overlay() */
    VEC(struct store_extra) extras; /* sorted by path */
    VEC(const char *) parts;        /* of a split stream, in order; `path` is the first */
    struct store_state *state;
};

/* Lists a backup as store_open() does. But of a file that it or store_unpack() would spool, only
 * the first `head_size(path)` bytes are kept, in memory. Still spooled are a pipe, the packed files
 * inside a compressed stream, and what exceeds the memory budget. */
typedef size_t head_rule(const char *path);
bool store_probe(struct store *store, const struct context *context, const char *path,
                 head_rule *head_size, struct error *err);

/* What becomes of the files that have to be unpacked. With a zeroed plan, all go to the spool. */
struct store_plan {
    struct landing *landing; /* may be NULL; takes those that will be part of the result */
    bool reads_again;        /* tables and deltas may be left where they are: see store/tape.h */
    bool is_newest;        /* but its deltas are kept, since no later backup replaces their pages */
    head_rule *head_size;  /* NULL unless it probes */
    struct store_tap *tap; /* may be NULL */
};

/* As store_open(). The plan holds for store_unpack() too. */
bool store_open_planned(struct store *store, const struct context *context, const char *path,
                        const struct store_plan *plan, struct error *err);

/* How many streams may be decompressed side by side. */
unsigned store_streams_at_once(const struct context *context);

/* Probes a stream on standard input, and spools none of it. The tap sees all its files. */
bool store_tap_input(struct store *store, const struct context *context, head_rule *head_size,
                     struct store_tap *tap, struct error *err);

/* Lists all that a backup has, and tells its kind by content. A stream that
 * cannot be read at random is unpacked into the spool. Fails with CODE_STREAM_CUT, _DAMAGED,
 * CODE_UNSAFE_PATH or CODE_LIMIT; the store then lists what came before the fault, and must be
 * closed all the same. Thread-safe, for different stores. */
static inline bool store_open(struct store *store, const struct context *context, const char *path,
                              struct error *err)
{
    return store_probe(store, context, path, NULL, err);
}

/* Whether store_open() would take `path` as STORE_FOLDER, and not for a stream that lies in it. */
bool store_is_folder(const struct context *context, const char *path);
/* Whether `path` is a later part of the store's stream, and so was read with it. */
bool store_has_part(const struct store *store, const char *path);
/* Takes a zeroed store too. */
void store_close(struct store *store);

/* Unpacks each .qp, .zst, .lz4 and .xbcrypt file of the backup into the spool, on all threads, and
 * lists it under its plain name instead, unless that name is there already. `key` is the content of
 * --decrypt-key-file, or NULL. Entries move, so pointers to them are void afterwards. */
bool store_unpack(struct store *store, const uint8_t *key, size_t key_size, struct error *err);

/* Lets the files under `folder` stand in for the backup's own: "db/t.ibd.meta.fix" replaces or adds
 * that entry, and "db/t.ibd.meta.hide" removes it. An empty delta was made for one that had been
 * used up, so it does not replace a delta that has pages. Does nothing if there is no such folder.
 * Entries move. */
bool store_overlay(struct store *store, const char *folder, struct error *err);

/* NULL if there is none. */
const struct store_entry *store_find(const struct store *store, const char *path);

/* The entries at any depth below a folder are neighbours. Returns how many, from `*first` on. */
size_t store_find_below(const struct store *store, const char *folder,
                        const struct store_entry **first);

/* Whether the entry is the file `store->path`/`entry->path`, as it is. */
static inline bool store_entry_is_plain(const struct store *store, const struct store_entry *entry)
{
    return store->kind == STORE_FOLDER && !entry->content;
}

/* Whether the entry is a file that stands in for the backup's own. */
bool store_entry_is_fix(const struct store_entry *entry);

/* Whether the entry was unpacked to the plan's landing. It may be NULL. */
bool store_entry_has_landed(const struct store_entry *entry);

/* The path of the packed file that an entry was unpacked from, or NULL. */
const char *store_entry_packed_path(const struct store_entry *entry);

/* Opens at most one file. */
bool store_open_entry(const struct store *store, const struct store_entry *entry,
                      struct source *out, struct error *err);

/* Reads a whole entry, and tests what checksums its container has. Fails with CODE_LIMIT above
 * `limit` bytes. The caller frees `*bytes`, which has a NUL after its end. */
bool store_read_entry(const struct store *store, const struct store_entry *entry, size_t limit,
                      uint8_t **bytes, size_t *size, struct error *err);

/* Tests the container's checksums over an entry. Reading in place skips them, as pages and logs
 * have their own. Costs nothing where there are none, or unpacking has tested them. */
bool store_check_entry(const struct store *store, const struct store_entry *entry,
                       struct error *err);
