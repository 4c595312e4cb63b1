/* What a database has besides tables: views, triggers, routines and events. */
#pragma once

#include "support/text.h"
#include "support/vec.h"

enum object_kind { OBJECT_VIEW, OBJECT_TRIGGER, OBJECT_ROUTINE, OBJECT_EVENT };

struct schema_object {
    enum object_kind kind;
    const char *name;  /* untrusted, as is the next */
    const char *table; /* of a trigger */
    /* Whole lines for the stock client, which create it in the current database, and leave the
     * session and the delimiter as they were. NULL if it cannot be given: `why_not` says why. */
    const char *script;
    const char *why_not;
};

/* Those of one database. A zeroed list is empty. */
struct schema_objects {
    VEC(struct schema_object) list;
    uint32_t collation; /* the database's default, if the server's own tables have it; else 0 */
    struct arena arena;
};

static inline bool frm_is_view(const uint8_t *frm, size_t size)
{
    return size > 0 && frm[0] == 'T';
}

/* These two fail as definition_from_frm() does. Names are in UTF-8. */
bool objects_add_view(struct schema_objects *objects, const char *name, const uint8_t *frm,
                      size_t size, struct error *err);
bool objects_add_triggers(struct schema_objects *objects, const char *table, const uint8_t *trg,
                          size_t size, struct error *err);

/* What the server keeps in its own tables: routines and events, and in MySQL 8 also views and
 * triggers. If it fails, the database may have more objects than were added. */
struct row_source;
struct view_reader;
bool objects_add_from_system_tables(struct schema_objects *objects, const struct row_source *source,
                                    struct view_reader *reader, const char *database,
                                    struct error *err);

/* Puts them in an order in which they can be created once the tables have their rows. */
bool objects_sort(struct schema_objects *objects, struct error *err);
void objects_free(struct schema_objects *objects);
