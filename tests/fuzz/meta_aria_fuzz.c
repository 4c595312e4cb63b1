/* The input is an Aria control file. It is read as it is, and again with good checksums. */
#include <stdlib.h>

#include "meta/aria.h"
#include "support/bytes.h"
#include "support/crc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { AT_FIXED_SIZE = 20, AT_CHANGING_SIZE = 22, SIZES_END = 24, CRC_SIZE = 4 };

static void parse(const uint8_t *bytes, size_t size)
{
    struct aria_control control, again;
    struct error err;
    if (!aria_control_parse(bytes, size, &control, &err))
        return;
    aria_control_set_last_log(&control, control.last_log + 1);
    if (!aria_control_parse(control.bytes, control.size, &again, &err) ||
        again.last_log != control.last_log || again.checkpoint_log != control.checkpoint_log)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    parse(data, size);
    size_t fixed = size < SIZES_END ? 0 : get_le16(data + AT_FIXED_SIZE);
    size_t changing = size < SIZES_END ? 0 : get_le16(data + AT_CHANGING_SIZE);
    if (fixed < CRC_SIZE || changing < CRC_SIZE || fixed + changing > size)
        return 0;

    uint8_t *bytes = memcpy(malloc(size), data, size);
    put_le32(bytes + fixed - CRC_SIZE, crc32_zlib(0, bytes, fixed - CRC_SIZE));
    put_le32(bytes + fixed, crc32_zlib(0, bytes + fixed + CRC_SIZE, changing - CRC_SIZE));
    parse(bytes, size);
    free(bytes);
    return 0;
}
