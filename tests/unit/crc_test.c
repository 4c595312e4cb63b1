#include <criterion/criterion.h>

#include "support/bytes.h"
#include "support/crc.h"

Test(crc, the_short_form_agrees_with_the_library_at_every_length_and_alignment)
{
    uint8_t bytes[600];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)mix_u64(i + 1);
    for (size_t start = 0; start < 8; start++)
        for (size_t size = 0; start + size <= sizeof bytes; size++)
            cr_assert_eq(crc32c_short(bytes + start, size), crc32c(0, bytes + start, size));
    cr_expect_eq(crc32c_short((const uint8_t *)"123456789", 9), 0xE3069283);
}
