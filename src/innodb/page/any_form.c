#include "innodb/page/any_form.h"

/* Each layout as MariaDB has it, as MySQL has it, and under MySQL's keyring. */
enum flavour { FLAVOUR_MARIADB, FLAVOUR_MYSQL, FLAVOUR_KEYRING, FLAVOURS };
enum { FORMS = FLAVOURS * FORMAT_CANDIDATES };

static struct space_format format_of(unsigned form, uint32_t size, const uint8_t *page)
{
    enum flavour flavour = form / FORMAT_CANDIDATES;
    struct space_format format =
        space_format_candidate(form % FORMAT_CANDIDATES, size,
                               flavour == FLAVOUR_MARIADB ? DIALECT_MARIADB : DIALECT_MYSQL);
    format.id = page_hides_id(&format, page) ? SPACE_NONE : get_be32(page + PAGE_AT_SPACE);
    if (flavour != FLAVOUR_MARIADB)
        format.crypt = flavour == FLAVOUR_KEYRING ? CRYPT_KEYRING : CRYPT_NONE;
    return format;
}

bool page_judge_any_form(struct page_codec *codec, uint32_t size, const uint8_t *page,
                         unsigned *form, struct page_result *out, struct error *err)
{
    for (unsigned tried = 0; tried < FORMS; tried++) {
        unsigned next = (*form + tried) % FORMS;
        struct space_format format = format_of(next, size, page);
        struct page_result result = {.state = PAGE_DAMAGED, .why = "it has no known form"};
        bool is_possible = format.zip ? size <= PAGE_SIZE_DEFAULT : size >= 4 * KIB;
        if (is_possible && !page_decode(codec, &format, page_number(page), page, &result, err) &&
            err->code != CODE_LIBRARY_MISSING)
            return false;
        /* The form of the page before gives the best reason. */
        if (!tried || result.state != PAGE_DAMAGED)
            *out = result;
        if (result.state != PAGE_DAMAGED) {
            *form = next;
            break;
        }
    }
    return true;
}

uint32_t page_size_stated(const uint8_t *page0)
{
    struct space_format format;
    /* MySQL's come first: its flag for encryption was a size of page in MariaDB 10.1. */
    return space_format_parse(page0, DIALECT_MYSQL, 0, &format) ||
                   space_format_parse(page0, DIALECT_MARIADB, 0, &format)
               ? format.physical_size
               : 0;
}
