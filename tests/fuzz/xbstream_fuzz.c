/* Streams and tars, plain or compressed: read in place, and from standard input. */
#include "store_support.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_store("backup", bytes, size);
    fuzz_store("-", bytes, size);
    return 0;
}
