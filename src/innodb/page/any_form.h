/* Judges a page of which nothing is known but its size: not its page 0, nor its server. */
#pragma once

#include "innodb/page/codec.h"

/* The page is damaged only if it is so in every form that a page can have. `*form` starts as 0, and
 * remembers the one that fitted, to be tried first on the file's next page. */
bool page_judge_any_form(struct page_codec *codec, uint32_t size, const uint8_t *page,
                         unsigned *form, struct page_result *out, struct error *err);

/* The physical size of page that the first PAGE_SIZE_MIN bytes of a page 0 state, or 0. */
uint32_t page_size_stated(const uint8_t *page0);
