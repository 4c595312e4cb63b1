#include "commands/folder/listing.h"

#include "tables/table.h"

static bool has_name(const struct table_names *names, const char *word,
                     bool (*is_of)(const char *path, const char *word))
{
    vec_each (name, &names->list)
        if (is_of(name->path, word))
            return true;
    return false;
}

static bool has_all(const struct table_names *names, const struct backup *backup,
                    const struct wish *wish)
{
    bool found = true;
    for (size_t i = 0; found && i < wish->table_count; i++)
        found = backup_has_table(backup, wish->tables[i]) ||
                has_name(names, wish->tables[i], table_is_called);
    for (size_t i = 0; found && i < wish->database_count; i++)
        found = backup_has_database(backup, wish->databases[i]) ||
                has_name(names, wish->databases[i], file_is_of_database);
    return found;
}

static enum presence find_in_view(const struct view *view, const struct wish *wish)
{
    struct view_reader reader;
    struct dictionary dictionary = {0};
    struct row_source source = {0};
    struct table_names names = {0};
    struct error err;
    enum presence presence = PRESENCE_UNKNOWN;
    if (view_reader_init(&reader, view, &err) && view_has_dictionary(view) &&
        dictionary_read(&dictionary, &reader, NULL, &err) &&
        row_source_open(&source, &reader, &dictionary, &(struct transactions){0}, &err) &&
        table_names_read(&names, &source, &err))
        presence = has_all(&names, view_last(view), wish) ? PRESENCE_YES
                   : source.incomplete                    ? PRESENCE_UNKNOWN
                                                          : PRESENCE_NO;
    table_names_free(&names);
    row_source_close(&source);
    dictionary_free(&dictionary);
    view_reader_free(&reader);
    return presence;
}

enum presence listing_find(const struct discovery *discovery, const struct found_backup *last,
                           const struct wish *wish)
{
    struct context context = *discovery->context;
    struct spool spool;
    struct report unheard;
    struct error err;
    path_list paths = {0};
    struct chain chain = {0};
    struct view view = {0};
    spool_init(&spool, context.fs, context.spool->folder);
    context.spool = &spool;
    report_init(&unheard, NULL);

    const struct view_options options = {.list_work_spaces = dictionary_list_work_spaces};
    bool is_open =
        last->has_base && chain_paths_to(last, &paths, &err) &&
        chain_open(&chain, &context, paths.items, paths.count, discovery->options, &unheard) &&
        view_open(&view, &chain, &options, &unheard);
    enum presence presence = is_open ? find_in_view(&view, wish) : PRESENCE_UNKNOWN;
    view_close(&view);
    chain_close(&chain);
    vec_free(&paths);
    report_free(&unheard);
    spool_close(&spool);
    return presence;
}
