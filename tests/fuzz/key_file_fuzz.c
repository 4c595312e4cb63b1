/* The input is a key file. */
#include <stdlib.h>

#include "crypto/key_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct key_password password = {.text = "secret"};
    struct key_source keys = {0};
    struct error err;
    if (!key_file_parse(data, size, &password, &keys.file, &err))
        return 0;

    uint8_t seed[KEY_SEED_SIZE] = {0};
    uint8_t key[DERIVED_KEY_SIZE];
    uint32_t version = key_newest_version(&keys, 1);
    if (key_derive(&keys, 1, version, seed, key) != (version != 0))
        abort();
    key_file_free(keys.file);
    return 0;
}
