/* The input is read as each of a backup's text files: the checkpoints and info files, a .meta, and
 * backup-my.cnf; and as a server's option file. */
#include <stdlib.h>

#include "innodb/page/page.h"
#include "meta/checkpoints.h"
#include "meta/config.h"
#include "meta/delta_meta.h"
#include "meta/filter.h"
#include "meta/option_file.h"
#include "meta/replica_info.h"
#include "support/path.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* What is accepted must survive being written again. */
static void as_checkpoints(char *text)
{
    struct checkpoints first, second;
    char written[CHECKPOINTS_TEXT_MAX];
    struct error err;
    if (!checkpoints_parse(text, &first, &err) || first.type == BACKUP_UNFINISHED)
        return;
    require(first.from_lsn <= first.to_lsn && first.from_lsn <= first.last_lsn);
    require(checkpoints_format(&first, written) < sizeof written);
    require(checkpoints_parse(written, &second, &err) && second.type == first.type &&
            second.from_lsn == first.from_lsn && second.to_lsn == first.to_lsn &&
            second.last_lsn == first.last_lsn);
}

static void as_info(char *text)
{
    size_t size = strlen(text);
    struct info info;
    info_parse(text, &info);
    info_tool_version(&info);
    struct filter filter;
    struct error err;
    require(filter_is_same(&info, &info) && filter_read(&filter, &info, &err));
    require(filter_judge(&filter, "shop/t#P#p0.ibd") == FILTER_KEEPS || info.partial ||
            strstr(info.tool_command, "--"));
    filter_free(&filter);
    require(strlen(info.uuid) + strlen(info.end_time) + strlen(info.binlog_file) +
                strlen(info.gtid) <=
            size);
}

static void as_replica_info(char *text)
{
    struct source_position source;
    replica_info_parse(text, &source);
    require(strlen(source.file) < sizeof source.file && strlen(source.gtid) < sizeof source.gtid);
    require(source.count == 1 || (!*source.file && !*source.gtid));
}

static void as_meta(char *text)
{
    struct delta_meta meta = delta_meta_parse(text);
    require(meta.page_size == 0 || page_size_is_valid(meta.page_size));
}

static void as_options(char *text)
{
    size_t size = strlen(text);
    while (text) {
        struct option_line line = option_line_parse(strsep(&text, "\n"));
        require(strlen(line.name) + (line.value ? strlen(line.value) : 0) <= size);
        require(!line.value || line.kind == OPTION_LINE_SETTING);
    }
}

static void as_config(char *text)
{
    struct config config;
    struct system_file files[SYSTEM_FILES_MAX];
    size_t count;
    struct error err;
    config_parse(text, &config);
    require(config.page_size == 0 || page_size_is_valid(config.page_size));
    if (config_system_files(&config, files, &count, &err))
        for (size_t i = 0; i < count; i++)
            require(path_is_safe(files[i].name) && !strchr(files[i].name, '/') &&
                    files[i].size % MIB == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    void (*const readers[])(char *) = {as_checkpoints, as_info,    as_replica_info,
                                       as_meta,        as_options, as_config};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        char *text = strndup((const char *)data, size);
        readers[i](text);
        free(text);
    }
    return 0;
}
