/* What the parts of inspect share. For this folder only.
 *
 * Each backup is first read alone, which works however broken the chain is. The view, where there
 * is one, then adds what takes the whole chain to know. */
#pragma once

#include "chain/timeline.h"
#include "commands/inspect/inspect.h"
#include "redo/scan/file_ops.h"
#include "tables/dictionary.h"
#include "view/reader.h"

/* What one backup tells by itself. */
struct backup_facts {
    const struct found_backup *found;
    const struct backup *backup; /* that of `found`; the rest is read only if it is in the chain */
    bool is_log;                 /* a log file with no backup around it */
    bool has_log;
    bool log_in_view; /* the view has scanned it; if not, `log` points into `file_ops` */
    const struct record_format *records; /* of its log */
    bool has_catalog;
    uint64_t running_lsn; /* from here on its log is known to be of its own time */
    struct log_summary log;
    struct file_op_list file_ops;
    struct catalog catalog;
};

enum event_kind {
    EVENT_PRESENT, /* it is older than the chain */
    EVENT_CREATED,
    EVENT_RENAMED,
    EVENT_TRUNCATED,
    EVENT_DROPPED,
    EVENT_ABSENT, /* a backup lacks it, though it was not dropped */
};

enum event_time {
    TIME_BEFORE, /* between the backup and its parent */
    TIME_BY,     /* its log has it, but that begins at a checkpoint, which can be days old */
    TIME_DURING,
};

struct event {
    enum event_kind kind;
    enum event_time when;
    size_t backup;
    uint64_t lsn;     /* 0 if no log has it */
    const char *name; /* from then on */
};

struct space_history {
    uint32_t space;
    uint32_t replaces; /* the space that had its name before it was created, or SPACE_NONE */
    const char *name;  /* the last */
    size_t first_event;
    size_t event_count;
    bool alive;
    bool changed;
};

struct inspection {
    const struct context *context;
    const struct inspect_request *request;
    struct report *report;
    struct report aside; /* of the backups alone; reported where the view has not said the same */

    struct discovery discovery;
    struct timeline timeline;
    VEC(struct backup_facts) backups; /* in the order of the discovery */
    struct view view;
    struct dictionary dictionary; /* its indexes, if a tablespace was asked for */
    bool has_view;
    bool pages_read; /* every page of the view has been checked */

    VEC(struct space_history) histories; /* by space id */
    VEC(struct event) events;
};

/* Adds the backup's log to `index`, or if that is NULL only fills `facts->log`. After a fault,
 * either has the part before it. */
bool backup_facts_scan_log(struct inspection *inspection, struct backup_facts *facts,
                           struct redo_index *index, struct error *err);
void backup_facts_read(struct inspection *inspection, struct backup_facts *facts);
json_t *backup_facts_describe(struct inspection *inspection, const struct backup_facts *facts);

/* The traces of a prepare that stopped half-way, the vendor's or ours; NULL if there are none. */
json_t *backup_facts_describe_interruption(struct inspection *inspection,
                                           const struct backup_facts *facts);

bool inspection_trace_spaces(struct inspection *inspection, struct error *err);
bool space_history_had_name(const struct inspection *inspection,
                            const struct space_history *history, const char *table);
json_t *space_history_describe(const struct inspection *inspection,
                               const struct space_history *history);

/* Adds "whereabouts" to `out`, unless no backup has the table. */
void whereabouts_describe(const struct timeline *timeline, const char *table, json_t *out);
/* The newest backup before `newest` that has the table, unless the chain of `newest` has it too. */
const struct dated_backup *whereabouts_to_follow(const struct timeline *timeline,
                                                 const struct dated_backup *newest,
                                                 const char *table);

/* These two add to `out`: which files its pages come from, and all that --space and --page show. */
void space_describe_sources(const struct inspection *inspection, const struct space *space,
                            json_t *out);
void space_describe_fully(struct inspection *inspection, uint32_t id, json_t *out);

/* The definition, row count and checksum of the table that was asked for. NULL if the chain's end
 * has no such table. */
json_t *table_facts_describe(const struct inspection *inspection);

/* NULL unless the view can read its pages. */
static inline const struct space *inspection_readable_space(const struct inspection *inspection,
                                                            uint32_t id)
{
    const struct space *space =
        inspection->has_view ? view_find_space(&inspection->view, id) : NULL;
    return space && space->state == SPACE_READABLE ? space : NULL;
}

/* Whether the one path is a file other than a stream. */
static inline bool inspection_is_of_file(const struct inspection *inspection)
{
    return inspection->backups.count == 1 &&
           inspection->backups.items->backup->store.kind == STORE_FILE;
}
