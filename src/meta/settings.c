#include "meta/settings.h"

#include <stdio.h>
#include <strings.h>

#include "meta/option_file.h"
#include "meta/producer/server_version.h"
#include "support/path.h"

bool settings_add(struct settings *settings, const char *group, const char *name, const char *value,
                  struct error *err)
{
    struct arena *arena = &settings->arena;
    struct setting setting = {group ? arena_strdup(arena, group) : NULL, arena_strdup(arena, name),
                              value ? arena_strdup(arena, value) : NULL};
    return ((setting.group || !group) && setting.name && (setting.value || !value) &&
            vec_push(&settings->all, setting)) ||
           error_no_memory(err);
}

static bool add_from_file(void *context, const char *group, const char *name, const char *value,
                          struct error *err)
{
    struct settings *settings = context;
    const char *suffix = settings->group_suffix;
    if (!settings_add(settings, group, name, value, err))
        return false;
    if (!suffix || strlen(group) <= strlen(suffix))
        return true;
    size_t length = strlen(group) - strlen(suffix);
    if (strcasecmp(group + length, suffix) != 0)
        return true;
    const char *plain = arena_strndup(&settings->arena, group, length);
    return plain ? settings_add(settings, plain, name, value, err) : error_no_memory(err);
}

bool settings_read(struct settings *settings, const struct fs *fs, const char *path,
                   struct report *report, struct error *err)
{
    return option_file_read(fs, path, add_from_file, settings, report, err);
}

void settings_free(struct settings *settings)
{
    vec_each (setting, &settings->all)
        if (setting->value)
            explicit_bzero(setting->value, strlen(setting->value));
    vec_free(&settings->all);
    arena_free(&settings->arena);
}

static bool is_in(const struct setting *setting, const char *group)
{
    return setting->group && group && strcasecmp(setting->group, group) == 0;
}

bool setting_is_for_tool(const struct setting *setting)
{
    return is_in(setting, "mariadb-backup") || is_in(setting, "mariabackup") ||
           is_in(setting, "xtrabackup");
}

bool setting_always_counts(const struct settings *settings, const struct setting *setting)
{
    return !setting->group || is_in(setting, "mysqld") || is_in(setting, "server") ||
           is_in(setting, settings->extra_group) || setting_is_for_tool(setting);
}

/* A wrong key is always noticed, so the groups of every server may count. */
void settings_find_keys(const struct settings *settings, struct config *out)
{
    config_parse(NULL, out);
    vec_each (setting, &settings->all) {
        char name[64];
        snprintf(name, sizeof name, "%s", setting->name);
        if (setting->value && (setting_always_counts(settings, setting) ||
                               server_reads_group((struct server_version){0}, setting->group)))
            config_set(out, name, setting->value);
    }
}
