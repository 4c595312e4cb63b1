/* Turns a page that is in use, and is not right, into a finding that names the likeliest cause. */
#pragma once

#include "view/reader.h"

void view_report_page(const struct view *view, const struct space *space, const struct page *page);

/* Pins a page that some structure leads to, so that its `plain` is there. If it is not, fails
 * with `code`, or with CODE_KEY_MISSING; or with CODE_PAGE_DAMAGED if it has reported the page. */
bool view_need_page(struct view_reader *reader, const struct space *space, uint32_t number,
                    enum code code, const struct page **page, struct error *err);
