/* One backup's table of tablespaces: which file holds which space id, and under what name the space
 * ends the backup. Nothing is renamed to find that out. */
#pragma once

#include "meta/backup.h"
#include "redo/index/index.h"

enum copy_kind {
    COPY_WHOLE,
    COPY_DELTA,
    COPY_LOG, /* XtraBackup: created during the backup, so only the log has it */
};

/* One tablespace file, as a backup holds it. */
struct space_copy {
    const char *name;                /* at the end of the backup: "db/t.ibd", "ibdata1" */
    const struct store_entry *entry; /* NULL for COPY_LOG, and for a .meta without its .delta */
    const char *path;                /* of that entry, or of the lone .meta; NULL for COPY_LOG */
    uint64_t size;                   /* of a whole file */
    uint32_t space;                  /* SPACE_NONE if nothing tells */
    uint32_t page_size;              /* of a delta; 0 if nothing tells */
    enum copy_kind kind;
    bool is_new_file;  /* a .new, copied at the end under its final name */
    bool dead;         /* dropped or replaced before the backup ended */
    bool meta_missing; /* what is known of this delta comes from its pages */
};

struct catalog {
    const struct backup *backup;
    VEC(struct space_copy) copies;        /* by space id; the live ones of an id come first */
    VEC(const struct file_op *) file_ops; /* the log's file records by space id, then in order */
    struct arena names;
    const char *faulty; /* the file that catalog_read() failed on, if it is known */
};

/* `log` is NULL if the backup's log was not read. Fails only on a fatal fault. Faults of single
 * copies are left in them: they matter only if the space is alive at the end of the chain. */
bool catalog_read(struct catalog *catalog, const struct backup *backup,
                  const struct log_summary *log, struct error *err);
void catalog_free(struct catalog *catalog);

/* The live copies of a space: one, unless it is the system tablespace or the backup is broken. */
const struct space_copy *catalog_find(const struct catalog *catalog, uint32_t space, size_t *count);

/* The live copy under `name` whose space id nothing tells, or NULL. */
const struct space_copy *catalog_find_nameless(const struct catalog *catalog, const char *name);

/* The log's file records about a space. */
const struct file_op *const *catalog_file_ops(const struct catalog *catalog, uint32_t space,
                                              size_t *count);

/* A space's name at the end of the log; NULL if the log does not name it, or deletes it. */
const char *catalog_logged_name(const struct catalog *catalog, uint32_t space);
