/* What an output format provides, and what it may use. For this folder only. */
#pragma once

#include "commands/extract/extract.h"
#include "commands/extract/sink.h"
#include "tables/definition/objects.h"
#include "tables/rows/scan.h"
#include "tables/table.h"

struct extraction {
    const struct context *context;
    const struct extract_request *request;
    struct report *report;
    const struct view *view;
    struct view_reader *readers; /* one for each thread; the first is also the main thread's */
    bool names_databases;        /* whole databases were asked for */
    uint32_t collation; /* the default of the current database, where no db.opt has it; or 0 */

    /* Where a format's files go until all is written, if it writes a folder; else NULL. The folder
     * is there, and is removed if the run fails. */
    const char *folder;
    struct sink sink;       /* the one file or stream, if there is no folder */
    uint64_t bytes_written; /* to the files in the folder */
    bool is_cut_off;        /* a stream ended within a table, so nothing may follow */
    void *state;            /* the format's own */
};

/* The calls come in this order: begin; for each database: database and its tables; for each that
 * has objects: database again, if there are several, and its objects; end. Each but `table` may be
 * NULL. */
struct format {
    const char *name;
    /* Whether --output is a folder, which is then needed. */
    bool (*writes_folder)(const struct extract_request *request);

    bool (*begin)(struct extraction *extraction, struct error *err);
    /* `folder` is its name in the encoding of file names, and is safe as a part of a path. */
    bool (*database)(struct extraction *extraction, const char *name, const char *folder,
                     struct error *err);
    /* Counts the rows that it writes. If it fails with damage, or with CODE_UNSUPPORTED, the run
     * goes on with the next table, so nothing that looks like this one may be left in the output.
     */
    bool (*table)(struct extraction *extraction, const struct table *table, uint64_t *rows,
                  struct error *err);
    /* A view or a trigger that has a script. NULL if the format holds only rows. */
    bool (*object)(struct extraction *extraction, const struct schema_object *object,
                   struct error *err);
    bool (*end)(struct extraction *extraction, struct error *err);
    /* Frees `state`. It is called in any case, even if `begin` was not. */
    void (*release)(struct extraction *extraction);
};

extern const struct format sql_format;
extern const struct format csv_format;
extern const struct format ibd_format;

/* Plans the scan of a part: round damage if the request says so, else in ranges of `range_bytes`.
 * The visitor of such a plan passes each loss to the next function, which reports it. */
bool extraction_plan(struct extraction *extraction, const struct table_part *part,
                     uint64_t range_bytes, struct scan_plan *plan, struct error *err);
bool extraction_report_loss(struct extraction *extraction, const struct table *table,
                            const struct table_part *part, const struct row_loss *loss,
                            struct error *err);
