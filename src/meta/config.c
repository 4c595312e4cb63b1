#include "meta/config.h"

#include <stdio.h>
#include <strings.h>

#include "innodb/page/page.h"
#include "meta/text.h"
#include "support/path.h"

/* Far above what anyone configures, and still a matter of seconds. */
enum { PBKDF2_ROUNDS_MAX = 10000000 };

/* A backup writes its values as they are, passwords too. So unlike in a server's option file, there
 * are no escapes, and only a "#" after a blank starts a comment. */
static char *bare_value(char *value)
{
    char *close = *value == '"' || *value == '\'' ? strrchr(value + 1, *value) : NULL;
    if (close) {
        *close = '\0';
        return value + 1;
    }
    char *end = value;
    for (char *at = value; *at && !(*at == '#' && at > end); at++)
        if (*at != ' ' && *at != '\t')
            end = at + 1;
    *end = '\0';
    return value;
}

void config_set(struct config *config, char *name, const char *value)
{
    const struct {
        const char *key;
        const char **value;
    } texts[] = {
        {"innodb_data_file_path", &config->data_file_path},
        {"server_uuid", &config->server_uuid},
        {"plugin_load", &config->plugins},
        {"keyring_file_data", &config->key_file},
        {"file_key_management_filename", &config->key_file},
        {"file_key_management_filekey", &config->key_password},
        {"file_key_management_digest", &config->key_digest},
    };
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    const char *key = starts_with(name, "loose_") ? name + strlen("loose_") : name;
    uint64_t number;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (same_text(key, texts[i].key))
            *texts[i].value = value;
    if (same_text(key, "file_key_management_encryption_algorithm"))
        config->cipher_mode = strcasecmp(value, "aes_ctr") ? CIPHER_CBC : CIPHER_CTR;
    else if (same_text(key, "file_key_management_use_pbkdf2") && text_to_u64(value, &number))
        config->key_pbkdf2_rounds = (uint32_t)min_u64(number, PBKDF2_ROUNDS_MAX);
    else if (same_text(key, "innodb_page_size") && text_to_size(value, &number) &&
             page_size_is_valid(number) && number >= 4 * KIB)
        config->page_size = (uint32_t)number;
}

void config_parse(char *text, struct config *out)
{
    *out = (struct config){.data_file_path = "",
                           .server_uuid = "",
                           .plugins = "",
                           .key_file = "",
                           .key_password = "",
                           .key_digest = ""};
    for (char *line; (line = text_next_line(&text));) {
        char *name;
        char *value;
        text_split_pair(line, &name, &value);
        config_set(out, name, bare_value(value));
    }
}

/* A number of bytes, or of K, M or G. The server rounds it down to whole MiB. */
static uint64_t data_file_size(const char *text)
{
    char number[32];
    uint64_t size;
    text += strspn(text, " \t");
    text += *text == '+';
    size_t length = strspn(text, "0123456789");
    length += text[length] && strchr("KkMmGg", text[length]);
    snprintf(number, sizeof number, "%.*s", (int)min_u64(length, sizeof number), text);
    return length < sizeof number && text_to_size(number, &size) ? size / MIB * MIB : 0;
}

bool data_file_next(const char **cursor, struct data_file *out)
{
    const char *path = *cursor;
    if (!path[strspn(path, "; \t")])
        return false;
    /* All up to the colon is the name, blanks and semicolons too. A colon before a slash or another
     * colon belongs to it, as in a Windows path. */
    const char *end = strchrnul(path, ':');
    while (*end && end[1] && strchr("/\\:", end[1]))
        end = strchrnul(end + 1, ':');

    const char *name = end;
    while (name > path && name[-1] != '/')
        name--;
    *out = (struct data_file){path, (int)(end - path), name, (int)(end - name),
                              *end ? data_file_size(end + 1) : 0};
    /* What follows the size only says how the file may grow or shrink, or that it is a device. */
    end = strchrnul(end, ';');
    *cursor = *end ? end + 1 : end;
    return true;
}

static bool take_system_file(const struct data_file *file, struct system_file *out)
{
    out->size = file->size;
    return (size_t)snprintf(out->name, sizeof out->name, "%.*s", file->name_length, file->name) <
               sizeof out->name &&
           path_is_safe(out->name);
}

bool config_system_files(const struct config *config, struct system_file out[SYSTEM_FILES_MAX],
                         size_t *count, struct error *err)
{
    *count = 0;
    struct data_file file;
    for (const char *at = config->data_file_path; data_file_next(&at, &file);) {
        if (*count == SYSTEM_FILES_MAX)
            return error_set(err, CODE_CONFIG, "innodb_data_file_path has more than %d files",
                             SYSTEM_FILES_MAX);
        if (!take_system_file(&file, &out[*count]))
            return error_set(err, CODE_CONFIG, "innodb_data_file_path has an unusable file name");
        for (size_t i = 0; i < *count; i++)
            if (same_text(out[i].name, out[*count].name))
                return error_set(err, CODE_CONFIG, "innodb_data_file_path names a file twice");
        ++*count;
    }
    return true;
}
