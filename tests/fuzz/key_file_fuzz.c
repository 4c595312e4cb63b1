/* The input is a key file. */
#include <stdlib.h>

#include "crypto/key_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct key_password password = {.text = "secret"};
    struct keyring *keys = NULL;
    struct error err;
    if (!keyring_parse(data, size, &password, &keys, &err))
        return 0;

    uint8_t seed[KEY_SEED_SIZE] = {0};
    uint8_t key[DERIVED_KEY_SIZE];
    uint32_t version = keyring_newest_version(keys, 1);
    if (keyring_derive(keys, 1, version, seed, key) != (version != 0))
        abort();
    keyring_free(keys);
    return 0;
}
