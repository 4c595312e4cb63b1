#include "meta/config.h"

#include <stdio.h>
#include <strings.h>

#include "meta/option_file.h"
#include "meta/text.h"
#include "page/page.h"
#include "support/path.h"

/* Far above what anyone configures, and still a matter of seconds. */
enum { PBKDF2_ROUNDS_MAX = 10000000 };

void config_parse(char *text, struct config *out)
{
    *out = (struct config){0};
    const struct {
        const char *key;
        const char **value;
    } texts[] = {
        {"innodb_data_file_path", &out->data_file_path},
        {"server_uuid", &out->server_uuid},
        {"plugin_load", &out->plugins},
        {"file_key_management_filename", &out->key_file},
        {"file_key_management_filekey", &out->key_password},
        {"file_key_management_digest", &out->key_digest},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i].value = "";

    struct option_reader reader = {.cursor = text};
    for (const char *key, *value; option_file_next(&reader, &key, &value);) {
        uint64_t number;
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            if (same_text(key, texts[i].key))
                *texts[i].value = value;
        if (same_text(key, "file_key_management_encryption_algorithm"))
            out->cipher_mode = strcasecmp(value, "aes_ctr") ? CIPHER_CBC : CIPHER_CTR;
        else if (same_text(key, "file_key_management_use_pbkdf2") && text_to_u64(value, &number))
            out->key_pbkdf2_rounds = (uint32_t)min_u64(number, PBKDF2_ROUNDS_MAX);
        else if (same_text(key, "innodb_page_size") && text_to_size(value, &number) &&
                 page_size_is_valid(number) && number >= 4 * KIB)
            out->page_size = (uint32_t)number;
    }
}

/* NAME:SIZE[:autoextend[:max:SIZE]] */
static bool parse_system_file(const char *text, size_t length, struct system_file *out)
{
    char item[PATH_MAX];
    snprintf(item, sizeof item, "%.*s", (int)length, text);
    char *rest = item;
    const char *name = path_name(strsep(&rest, ":"));
    const char *size = strsep(&rest, ":");
    if (!size || !text_to_size(size, &out->size))
        out->size = 0;
    return path_is_safe(name) &&
           (size_t)snprintf(out->name, sizeof out->name, "%s", name) < sizeof out->name;
}

bool config_system_files(const struct config *config, struct system_file out[SYSTEM_FILES_MAX],
                         size_t *count, struct error *err)
{
    *count = 0;
    for (const char *at = config->data_file_path; *(at += strspn(at, "; \t"));) {
        size_t length = strcspn(at, ";");
        if (*count == SYSTEM_FILES_MAX)
            return error_set(err, CODE_CONFIG, "innodb_data_file_path has more than %d files",
                             SYSTEM_FILES_MAX);
        if (!parse_system_file(at, length, &out[*count]))
            return error_set(err, CODE_CONFIG, "innodb_data_file_path has an unusable file name");
        for (size_t i = 0; i < *count; i++)
            if (same_text(out[i].name, out[*count].name))
                return error_set(err, CODE_CONFIG, "innodb_data_file_path names a file twice");
        ++*count;
        at += length;
    }
    return true;
}
