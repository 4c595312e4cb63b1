/* The format of a tablespace that is written anew, after the model of an existing one. */
#pragma once

#include "innodb/page/format.h"

/* Has the id, page size and checksums of `like`, and is not encrypted. `zip_size` is 0 or the size
 * of a compressed page. If the sizes do not go together, `physical_size` is 0. */
struct space_format space_format_new(const struct space_format *like, uint32_t zip_size,
                                     bool atomic_blobs, bool page_compressed);

/* Gives the format and its page 0 the MariaDB crypt data of a space with the same sizes. */
void space_format_copy_crypt(struct space_format *format, uint8_t *page0, const uint8_t *like_page0,
                             const uint8_t salt[KEY_SEED_SIZE]);
