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

/* Where a key file and its password are said to be. */
struct key_place {
    const struct config *config;
    const struct backup *backup; /* whose config it is, or else the base */
};

/* A server starts a relative path at its data directory, of which the backup is a copy. */
static bool read_named_secret(const struct fs *fs, const struct key_place *place, const char *name,
                              size_t limit, uint8_t **bytes, size_t *size, struct error *err)
{
    struct path inside;
    bool is_inside = *name != '/' && place->backup->store.kind == STORE_FOLDER &&
                     path_join(&inside, place->backup->name, name, err) &&
                     fs_exists(fs, inside.text);
    return read_secret(fs, is_inside ? inside.text : name, false, limit, bytes, size, err);
}

/* `*text` stays NULL if no password is known. */
static bool read_password(const struct fs *fs, const struct key_place *place,
                          const struct chain_options *options, uint8_t **text, size_t *size,
                          struct error *err)
{
    const char *said = options->key_password ? options->key_password : place->config->key_password;
    const char *given = options->key_password_file;
    if (!given && !starts_with(said, "FILE:")) {
        *size = strlen(said);
        return !*said || (*text = (uint8_t *)strdup(said)) || error_no_memory(err);
    }
    if (given ? !read_secret(fs, given, true, PASSWORD_FILE_MAX, text, size, err)
              : !read_named_secret(fs, place, said + strlen("FILE:"), PASSWORD_FILE_MAX, text, size,
                                   err))
        return false;
    for (size_t end = *size; end && ((*text)[end - 1] == '\n' || (*text)[end - 1] == '\r');)
        (*text)[--end] = '\0';
    return true;
}

/* `bytes` is a keyring, or the configuration that says where one is. */
static bool load_keyring(struct chain *chain, const struct key_place *place, const uint8_t *bytes,
                         size_t size, struct error *err)
{
    char *path = keyring_configured_path(bytes, size);
    if (!path)
        return keyring_add_file(&chain->keys.keyring, bytes, size, err);
    uint8_t *named = NULL;
    size_t named_size = 0;
    bool ok = read_named_secret(chain->context->fs, place, path, KEY_FILE_MAX, &named, &named_size,
                                err) &&
              (keyring_add_file(&chain->keys.keyring, named, named_size, err) ||
               error_wrap(err, "%s", path));
    wipe(named, named_size);
    free(path);
    return ok;
}

static bool load(struct chain *chain, const struct key_place *place,
                 const struct chain_options *options, struct error *err)
{
    const struct fs *fs = chain->context->fs;
    const struct config *config = place->config;
    const char *path = options->key_file ? options->key_file : config->key_file;
    uint8_t *bytes = NULL;
    uint8_t *password_text = NULL;
    size_t size = 0;
    size_t password_size = 0;

    bool ok = (options->key_file
                   ? read_secret(fs, path, true, KEY_FILE_MAX, &bytes, &size, err)
                   : read_named_secret(fs, place, path, KEY_FILE_MAX, &bytes, &size, err)) &&
              (!starts_with((char *)bytes, "Salted__") ||
               read_password(fs, place, options, &password_text, &password_size, err));
    if (ok && keyring_has_magic(bytes, size)) {
        ok = load_keyring(chain, place, bytes, size, err) || error_wrap(err, "%s", path);
    } else if (ok) {
        struct key_password password = {
            .text = (char *)password_text,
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
static bool load_backup_keys(struct chain *chain, const struct key_place *place,
                             const struct chain_options *options, struct error *err)
{
    uint8_t *password = NULL;
    size_t password_size = 0;
    bool ok = read_password(chain->context->fs, place, options, &password, &password_size, err);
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
    const struct backup *base = &chain->members[0].backup;
    struct key_place own = {&base->config, base};
    for (size_t i = 1; i < chain->count && !*own.config->key_file; i++)
        if (*chain->members[i].backup.config.key_file)
            own = (struct key_place){&chain->members[i].backup.config, &chain->members[i].backup};
    struct key_place server = {options->server_keys, base};
    bool has_own = options->key_file || *own.config->key_file;
    bool has_server = server.config && *server.config->key_file;
    bool has_password = options->key_password_file || options->key_password;

    if (has_password && has_backup_keys(chain)) {
        if (!load_backup_keys(chain, &own, options, err))
            return false;
        if (!options->key_file)
            return true;
    }
    if (!has_own && !has_server) {
        bool managed = strstr(own.config->plugins, "key_management");
        snprintf(chain->no_keys, sizeof chain->no_keys, "%s",
                 managed
                     ? "the server had its keys from a key manager that cannot be read from here"
                     : "no key file was given");
        return true;
    }
    if ((has_own && load(chain, &own, options, err)) ||
        (has_server && load(chain, &server, options, err))) {
        strcpy(chain->no_keys, "the key file lacks it");
        return true;
    }
    snprintf(chain->no_keys, sizeof chain->no_keys, "the key file of %s: %s",
             has_server ? "the server's options" : CONFIG_FILE, err->text);
    return !options->key_file && !has_password;
}
