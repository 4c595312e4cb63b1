/* Views and triggers on their way from a backup to a script. */
#pragma once

#include "tables/definition/objects.h"

/* The session that made the object. Its text means the same only in an equal one. */
struct creation {
    const char *charset; /* these two may be NULL, for utf8mb4 */
    const char *collation;
    uint64_t sql_mode; /* of a trigger */
};

enum view_algorithm { ALGORITHM_UNDEFINED, ALGORITHM_TEMPTABLE, ALGORITHM_MERGE };
enum view_check { CHECK_NONE, CHECK_LOCAL, CHECK_CASCADED };

struct view_parts {
    const char *name;
    const char *user;
    const char *host;
    uint64_t algorithm;
    uint64_t check;
    bool as_invoker;
    const char *columns; /* SQL, in parentheses; or NULL */
    const char *query;
    struct creation creation;
};

/* These fail only if memory runs out. What cannot be given safely is added with a `why_not`. */
bool script_add_view(struct schema_objects *objects, const struct view_parts *view,
                     struct error *err);
/* `statement` is a whole CREATE TRIGGER. Without `name`, that is taken from the statement. */
bool script_add_trigger(struct schema_objects *objects, const char *table, const char *name,
                        const char *statement, const struct creation *creation, struct error *err);
/* A routine or an event. */
bool script_add_name(struct schema_objects *objects, enum object_kind kind, const char *name,
                     struct error *err);

/* Appends "DEFINER=`user`@`host` ". A role has no host. */
void script_put_definer(struct text *out, const char *user, const char *host);
