/* The input is a key file of MariaDB, a keyring of MySQL, or xtrabackup_keys. */
#include <stdlib.h>

#include "crypto/key_file.h"
#include "crypto/keyring.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input's end also serves as key info, whose name must be printable whatever it holds. */
static void fuzz_keyring(const uint8_t *data, size_t size)
{
    struct key_source keys = {0};
    struct error err;
    (void)keyring_add_file(&keys.keyring, data, size, &err);
    (void)keyring_add_backup_keys(&keys.keyring, data, size, "secret", &err);
    if (size >= KEY_INFO_SIZE) {
        const uint8_t *info = data + size - KEY_INFO_SIZE;
        char name[MASTER_KEY_NAME_SIZE];
        key_info_master_name(info, name);
        for (const char *letter = name; *letter; letter++)
            if (*letter <= ' ' || *letter > '~')
                abort();
        if (key_info_opens(&keys, 1, info) && !key_info_is_known(info))
            abort();
    }
    keyring_free(keys.keyring);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_keyring(data, size);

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
