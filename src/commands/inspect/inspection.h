/* What the parts of inspect share. For this folder only.
 *
 * Each set is first read alone, which works however broken the chain is. The view, where there is
 * one, then adds what takes the whole chain to know. */
#pragma once

#include "commands/inspect/inspect.h"
#include "tables/dictionary.h"
#include "view/reader.h"

#define NO_SET SIZE_MAX

/* What one set tells by itself. */
struct witness {
    const struct member *member;
    const struct set *set;
    size_t parent;    /* among the witnesses, or NO_SET */
    const char *link; /* to the parent: "exact", "overlap" or "gap" */
    bool in_chain;    /* only then is the rest read */
    bool is_log;      /* a log file with no backup around it */
    bool has_log;
    enum log_family family;
    bool has_catalog;
    struct log_summary log;
    struct catalog catalog;
};

enum event_kind {
    EVENT_PRESENT, /* it is older than the chain */
    EVENT_CREATED,
    EVENT_RENAMED,
    EVENT_TRUNCATED,
    EVENT_DROPPED,
    EVENT_ABSENT, /* a set lacks it, though it was not dropped */
};

struct event {
    enum event_kind kind;
    bool during; /* the set's own time; if not, between its parent and it */
    size_t set;
    uint64_t lsn;     /* 0 if no log has it */
    const char *name; /* from then on */
};

struct life {
    uint32_t space;
    uint32_t replaces; /* the space that had its name before it was created, or SPACE_NONE */
    const char *name;  /* the last */
    size_t first_event;
    size_t event_count;
    bool alive;
    bool changed;
};

struct inquiry {
    const struct context *context;
    const struct inspect_request *request;
    struct report *report;
    struct report aside; /* of the sets alone; reported where the view has not said the same */

    struct chain all;
    VEC(struct witness) witnesses; /* from oldest to newest */
    struct chain chain;            /* borrows the members that are `in_chain` */
    struct view view;
    struct dictionary dictionary; /* its indexes, if a tablespace was asked for */
    bool has_view;
    bool pages_read; /* every page of the view has been checked */

    VEC(struct life) lives; /* by space id */
    VEC(struct event) events;
    struct arena arena;
};

/* Opens the sets at and below the paths, finds their parents, and picks the chain to follow. */
bool inquiry_open_sets(struct inquiry *inquiry);

/* The caller frees `*index`, which `out` points into. After a fault, it has the part before it. */
bool witness_scan_log(const struct inquiry *inquiry, const struct witness *witness,
                      struct redo_index **index, struct log_summary *out, struct error *err);
void witness_read(struct inquiry *inquiry, struct witness *witness);
json_t *witness_describe(struct inquiry *inquiry, const struct witness *witness);

/* The traces of a prepare that stopped half-way, the vendor's or ours; NULL if there are none. */
json_t *witness_describe_interruption(struct inquiry *inquiry, const struct witness *witness);

bool inquiry_trace_lives(struct inquiry *inquiry, struct error *err);
bool life_had_name(const struct inquiry *inquiry, const struct life *life, const char *table);
json_t *life_describe(const struct inquiry *inquiry, const struct life *life);

/* These two add to `out`: which files its pages come from, and all that --space and --page show. */
void space_describe_sources(const struct inquiry *inquiry, const struct space *space, json_t *out);
void space_describe_fully(struct inquiry *inquiry, uint32_t id, json_t *out);

/* NULL unless the view can read its pages. */
static inline const struct space *inquiry_readable_space(const struct inquiry *inquiry, uint32_t id)
{
    const struct space *space = inquiry->has_view ? view_find_space(&inquiry->view, id) : NULL;
    return space && space->state == SPACE_READABLE ? space : NULL;
}

/* Whether the one path is a file other than a stream. */
static inline bool inquiry_is_of_file(const struct inquiry *inquiry)
{
    return inquiry->witnesses.count == 1 && inquiry->witnesses.items->set->store.kind == STORE_FILE;
}
