/* Encrypted files, alone and over a compressed one. */
#include "store_support.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_store("t.ibd.xbcrypt", bytes, size);
    fuzz_store("t.ibd.qp.xbcrypt", bytes, size);
    return 0;
}
