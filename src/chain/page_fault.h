/* Turns a page that is in use, and is not right, into a finding that names the likeliest cause. */
#pragma once

#include "chain/reader.h"

void view_report_page(const struct view *view, const struct space *space, const struct page *page);
