#include "chain/keys.h"

#include <stdio.h>

#include "crypto/key_file.h"
#include "crypto/keyring.h"
#include "support/path.h"

#define BACKUP_KEYS_FILE "xtrabackup_keys"

enum { PASSWORD_FILE_MAX = 4096, BACKUP_KEYS_MAX = 64 << 20 };

static void wipe(uint8_t *bytes, size_t size)
{
    if (bytes)
        explicit_bzero(bytes, size);
    free(bytes);
}

/* A path out of a backup could name a pipe or a device, and reading that might never end. */
static bool read_secret(const struct fs *fs, const char *path, bool trusted, size_t limit,
                        uint8_t **bytes, size_t *size, struct error *err)
{
    struct path resolved;
    struct stat status = {0};
    bool found;
    if (!trusted && (!fs_resolve(fs, path, resolved.text, err) ||
                     !fs_stat(fs, resolved.text, &status, &found, err)))
        return false;
    if (!trusted && !S_ISREG(status.st_mode))
        return error_set(err, CODE_KEY_FILE, "%s is not a file", path);
    return fs_read_file(fs, path, limit, bytes, size, err);
}

static bool read_password(const struct fs *fs, const struct config *config,
                          const struct chain_options *options, uint8_t **text, size_t *size,
                          struct error *err)
{
    const char *path = options->key_password_file;
    if (!path && starts_with(config->key_password, "FILE:"))
        path = config->key_password + strlen("FILE:");
    if (!path)
        return true;
    if (!read_secret(fs, path, options->key_password_file, PASSWORD_FILE_MAX, text, size, err))
        return false;
    for (size_t end = *size; end && ((*text)[end - 1] == '\n' || (*text)[end - 1] == '\r');)
        (*text)[--end] = '\0';
    return true;
}

static bool load(struct chain *chain, const struct config *config,
                 const struct chain_options *options, struct error *err)
{
    const struct fs *fs = chain->context->fs;
    const char *path = options->key_file ? options->key_file : config->key_file;
    uint8_t *bytes = NULL;
    uint8_t *password_text = NULL;
    size_t size = 0;
    size_t password_size = 0;

    bool ok = read_secret(fs, path, options->key_file, KEY_FILE_MAX, &bytes, &size, err) &&
              (!starts_with((char *)bytes, "Salted__") ||
               read_password(fs, config, options, &password_text, &password_size, err));
    if (ok && keyring_has_magic(bytes, size)) {
        ok =
            keyring_add_file(&chain->keys.keyring, bytes, size, err) || error_wrap(err, "%s", path);
    } else if (ok) {
        struct key_password password = {
            .text = password_text           ? (char *)password_text
                    : *config->key_password ? config->key_password
                                            : NULL,
            .digest = *config->key_digest ? config->key_digest : NULL,
            .pbkdf2_rounds = config->key_pbkdf2_rounds,
        };
        ok = key_file_parse(bytes, size, &password, &chain->keys.file, err) ||
             error_wrap(err, "%s", path);
    }
    wipe(bytes, size);
    wipe(password_text, password_size);
    chain->keys.mode = config->cipher_mode;
    if (!ok && err->code != CODE_KEY_MISSING)
        err->code = CODE_KEY_FILE;
    return ok;
}

/* Each backup that was taken with a transition key has the keys of its own tablespaces. */
static bool load_backup_keys(struct chain *chain, const struct config *config,
                             const struct chain_options *options, struct error *err)
{
    uint8_t *password = NULL;
    size_t password_size = 0;
    bool ok = read_password(chain->context->fs, config, options, &password, &password_size, err);
    if (!ok)
        err->code = CODE_KEY_FILE;
    for (size_t i = 0; ok && i < chain->count; i++) {
        const struct backup *backup = &chain->members[i].backup;
        const struct store_entry *entry = store_find(&backup->store, BACKUP_KEYS_FILE);
        uint8_t *bytes = NULL;
        size_t size = 0;
        if (entry &&
            (!store_read_entry(&backup->store, entry, BACKUP_KEYS_MAX, &bytes, &size, err) ||
             !keyring_add_backup_keys(&chain->keys.keyring, bytes, size, (char *)password, err)))
            ok = error_wrap(err, BACKUP_KEYS_FILE " of %s", backup->name);
        free(bytes);
    }
    wipe(password, password_size);
    strcpy(chain->no_keys, "no " BACKUP_KEYS_FILE " has the key that it wraps");
    return ok;
}

static bool has_backup_keys(const struct chain *chain)
{
    for (size_t i = 0; i < chain->count; i++)
        if (store_find(&chain->members[i].backup.store, BACKUP_KEYS_FILE))
            return true;
    return false;
}

bool chain_load_keys(struct chain *chain, const struct chain_options *options, struct error *err)
{
    const struct config *config = &chain->members[0].backup.config;
    for (size_t i = 1; i < chain->count && !*config->key_file; i++)
        if (*chain->members[i].backup.config.key_file)
            config = &chain->members[i].backup.config;

    if (!options->key_file && !*config->key_file) {
        if (options->key_password_file && has_backup_keys(chain))
            return load_backup_keys(chain, config, options, err);
        bool managed = strstr(config->plugins, "key_management");
        snprintf(chain->no_keys, sizeof chain->no_keys, "%s",
                 managed
                     ? "the server had its keys from a key manager that cannot be read from here"
                     : "no key file was given");
        return true;
    }
    if (load(chain, config, options, err)) {
        strcpy(chain->no_keys, "the key file lacks it");
        return true;
    }
    snprintf(chain->no_keys, sizeof chain->no_keys, "the key file of " CONFIG_FILE ": %s",
             err->text);
    return !options->key_file && !options->key_password_file;
}
