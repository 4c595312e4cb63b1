/* qpress files; and bare QuickLZ packets, which a checksum would keep the fuzzer from. */
#include "store/quicklz.h"
#include "store_support.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void fuzz_packet(const uint8_t *bytes, size_t size)
{
    struct quicklz_packet packet;
    if (size == 0 || size < quicklz_header_size(bytes[0]) ||
        !quicklz_parse_header(bytes, &packet) || packet.size > size)
        return;
    /* Exact sizes, so that the sanitizer sees any overrun. */
    uint8_t *in = malloc(packet.size);
    uint8_t *out = malloc(packet.plain_size);
    if (in && out)
        quicklz_decode(&packet, memcpy(in, bytes, packet.size), out);
    free(in);
    free(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_store("t.ibd.qp", bytes, size);
    fuzz_packet(bytes, size);
    return 0;
}
