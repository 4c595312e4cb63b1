/* What the statements that were running at the end of the last backup leave behind, and a server
 * throws away unread when it starts: an index or a table that was being built, and a load into an
 * empty table. Damage needs a victim, so a blank page or a missing file of theirs is no loss.
 *
 * The evidence is all in the pages, so a prepared backup, which has no log, gets the same verdict.
 */
#pragma once

#include "tables/tree_pages.h"

/* A zeroed one excuses nothing. The lists are sorted. */
struct leftovers {
    VEC(uint64_t) tables;    /* ids of those that will be gone */
    VEC(uint64_t) trees;     /* ids of the indexes of which only the root will be read */
    struct tree_pages pages; /* of those trees */
};

/* Needs the dictionary's tables and indexes. Fails only if the surroundings do. */
bool leftovers_find(struct leftovers *out, const struct dictionary *dictionary,
                    const struct transactions *transactions, struct view_reader *reader,
                    struct error *err);
void leftovers_free(struct leftovers *leftovers);

bool leftovers_have_table(const struct leftovers *leftovers, const struct dictionary_table *table);
bool leftovers_have_tree(const struct leftovers *leftovers, const struct dictionary_index *index);

/* As view_page_use(), but a page that a server will free unread counts as free. */
bool leftovers_page_use(const struct leftovers *leftovers, struct view_reader *reader,
                        const struct space *space, uint32_t number, enum page_use *out,
                        struct error *err);
