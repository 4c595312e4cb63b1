/* Writes MySQL 8's newest AUTO_INCREMENT counters, which only its log has, into mysql.ibd. The
 * start log has them too, but people delete logs, and XtraBackup's --copy-back leaves ib_logfile0
 * out.
 *
 * No page is split or allocated. A counter that finds no room, or whose page cannot be read, is
 * left to the start log. */
#pragma once

#include "view/reader.h"

/* A zeroed one is empty. */
struct counter_pages {
    VEC(struct counter_page {
        uint32_t number;
        uint8_t *bytes; /* as the result stores it */
    })
    changed;
    struct source_pages before; /* the same pages without the change */
    struct arena arena;
};

/* For a view whose last log is still to be replayed, or whose start log is held. */
bool counter_pages_make(struct counter_pages *pages, const struct view *view, struct error *err);
void counter_pages_free(struct counter_pages *pages);

/* Whether the space gets counters, or loses those that an earlier prepare gave the base. */
bool counter_pages_touch(const struct counter_pages *pages, const struct view *view,
                         const struct space *space);

/* Changes those pages of a batch of such a space, and marks them as replayed. */
void counter_pages_put(const struct counter_pages *pages, const struct view *view,
                       struct batch *batch);
