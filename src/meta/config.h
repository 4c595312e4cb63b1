/* backup-my.cnf: the settings of the server that was backed up. */
#pragma once

#include "crypto/key_source.h"
#include "support/error.h"

enum { SYSTEM_FILES_MAX = 128 };

struct system_file {
    char name[128];
    uint64_t size; /* as configured; the last file may have grown. 0 if not known */
};

/* The texts point into the parsed text, and are "" where the file has none. */
struct config {
    const char *data_file_path;
    const char *server_uuid;
    const char *plugins;
    const char *key_file;
    const char *key_password; /* never shown */
    const char *key_digest;
    uint32_t key_pbkdf2_rounds;
    enum cipher_mode cipher_mode;
    uint32_t page_size; /* 0 if not known */
};

/* `text` may be NULL. */
void config_parse(char *text, struct config *out);
/* Takes one more setting, if it is among these. It may change `name`, and keeps `value`. */
void config_set(struct config *config, char *name, const char *value);

/* One item of innodb_data_file_path. Its texts have no NUL at their end. */
struct data_file {
    const char *path;
    int path_length;
    const char *name; /* the path's last part, under which a backup has the file */
    int name_length;
    uint64_t size; /* 0 if not known */
};

/* False at the end. Advances `*cursor`. */
bool data_file_next(const char **cursor, struct data_file *out);

/* The files of the system tablespace, in order. Fails with CODE_CONFIG. */
bool config_system_files(const struct config *config, struct system_file out[SYSTEM_FILES_MAX],
                         size_t *count, struct error *err);
