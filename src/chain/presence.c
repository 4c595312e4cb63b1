#include "chain/presence.h"

#include "findings/sql_name.h"

static bool is_named(const char *name, const char *wanted, const char *endings)
{
    if (!starts_with(name, wanted))
        return false;
    const char *rest = name + strlen(wanted);
    return !*rest || starts_with(rest, "#P#") || starts_with(rest, "#p#") || strchr(endings, *rest);
}

bool file_is_of_table(const char *path, const char *table)
{
    return is_named(path, table, ".") || is_named(sql_name(path).text, table, "") ||
           (*table == '`' && same_text(sql_name_quoted(path).text, table));
}

bool file_is_of_database(const char *path, const char *database)
{
    return is_named(path, database, "/") || is_named(sql_name(path).text, database, ".");
}

/* A .frm is copied while no DDL runs, but a tablespace's copy may outlive its table. */
static bool shows_table(const struct backup *backup, const struct store_entry *entry)
{
    if (backup->producer.has_sys_tables)
        return entry->role == ROLE_TABLE_FILE && ends_with(entry->path, ".frm");
    if (entry->role == ROLE_TABLE_FILE)
        return !ends_with(entry->path, ".sdi") && !ends_with(entry->path, ".opt");
    return strchr(entry->path, '/') &&
           (entry->role == ROLE_TABLESPACE || entry->role == ROLE_DELTA || entry->role == ROLE_NEW);
}

bool backup_has_table(const struct backup *backup, const char *table)
{
    /* The user may have named any of its files. */
    struct file_name stem = file_name_of(table, table_stem_length(table), "");
    for (size_t i = 0; i < backup->store.count; i++) {
        const struct store_entry *entry = &backup->store.entries[i];
        if (shows_table(backup, entry) &&
            (file_is_of_table(entry->path, table) ||
             (strchr(table, '/') && is_named(entry->path, stem.text, "."))))
            return true;
    }
    return false;
}

bool backup_has_database(const struct backup *backup, const char *database)
{
    for (size_t i = 0; i < backup->store.count; i++) {
        const struct store_entry *entry = &backup->store.entries[i];
        if (shows_table(backup, entry) && file_is_of_database(entry->path, database))
            return true;
    }
    return false;
}
