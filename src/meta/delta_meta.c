#include "meta/delta_meta.h"

#include "innodb/page/page.h"
#include "meta/text.h"
#include "support/path.h"

struct delta_meta delta_meta_parse(char *text)
{
    uint64_t page_size = 0;
    uint64_t zip_size = 0;
    uint64_t space = SPACE_NONE;

    for (char *line, *key, *value; (line = text_next_line(&text));) {
        uint64_t number;
        text_split_pair(line, &key, &value);
        if (!text_to_u64(value, &number))
            continue;
        if (same_text(key, "page_size"))
            page_size = number;
        else if (same_text(key, "zip_size"))
            zip_size = number;
        else if (same_text(key, "space_id"))
            space = number;
    }

    /* MariaDB 10.3 gives the logical size as page_size. */
    uint64_t physical = zip_size ? zip_size : page_size;
    return (struct delta_meta){
        .page_size = page_size_is_valid(physical) ? (uint32_t)physical : 0,
        .space = (uint32_t)min_u64(space, SPACE_NONE),
    };
}
