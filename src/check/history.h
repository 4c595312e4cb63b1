/* Whether the backups of a view share one history. No backup names its parent, so this weighs all
 * that they hold.
 *
 * Pages can contradict each other, and then they decide. A counter or a binlog that went back
 * decides only if nothing proves the link: one run of the server, log records that both backups
 * have, or a page that both have at the same LSN. */
#pragma once

#include "view/reader.h"

struct history;

/* `reader` is used for single pages. NULL on failure. */
struct history *history_new(struct view_reader *reader, struct error *err);
void history_free(struct history *history);

/* Takes what a page of a batch tells. It is thread-safe. */
bool history_weigh_page(struct history *history, struct view_reader *reader,
                        const struct batch *batch, const struct page *page, struct error *err);

/* Reports on each link, and on the backups that the view leaves out. */
bool history_conclude(struct history *history, struct view_reader *reader, struct error *err);
