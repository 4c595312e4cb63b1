/* Lists the tables of MySQL 8, and finds the description of each. */
#include <ctype.h>
#include <pthread.h>
#include <stdio.h>

#include "meta/names.h"
#include "tables/rows/building.h"
#include "tables/rows/sdi_members.h"
#include "tables/sdi.h"

struct last_description {
    pthread_mutex_t lock;
    const char *partition; /* the name of one */
    json_t *description;
};

enum { TABLE_VISIBLE = 1 };

/* Partitions */

/* The partitions that have rows, one by one: those of a partition if it has any. */
static const json_t *partition_at(const json_t *table, size_t position)
{
    const json_t *partitions = json_object_get(table, "partitions");
    size_t each = json_array_size(json_object_get(json_array_get(partitions, 0), "subpartitions"));
    const json_t *partition = json_array_get(partitions, each ? position / each : position);
    return each ? json_array_get(json_object_get(partition, "subpartitions"), position % each)
                : partition;
}

static const json_t *partition_in(const json_t *table, uint32_t space)
{
    const json_t *partition;
    for (size_t i = 0; (partition = partition_at(table, i)); i++) {
        uint64_t id;
        if (sdi_private_number(sdi_clustered_index(partition), "space_id", &id) && id == space)
            break;
    }
    return partition;
}

/* The list */

struct listing {
    struct row_source *source;
    const struct space *space;
    const struct dictionary_table *row;
};

/* As in file names, but with a number for each letter beyond ASCII, which reads the same. */
static void put_encoded(FILE *out, const char *name)
{
    for (const uint8_t *at = (const uint8_t *)name; *at;) {
        unsigned code = *at++;
        if (code < 0x80 && (isalnum((int)code) || code == '_')) {
            fputc((int)code, out);
            continue;
        }
        if (code >= 0x80)
            code &= code < 0xE0 ? 0x1F : 0x0F;
        while ((*at & 0xC0) == 0x80)
            code = code << 6 | (*at++ & 0x3F);
        fprintf(out, "@%04x", code);
    }
}

static const char *listed_name(const struct listing *listing, const json_t *table)
{
    const json_t *partition = partition_in(table, listing->space->id);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    put_encoded(out, sdi_text(table, "schema_ref"));
    fputc('/', out);
    put_encoded(out, sdi_text(table, "name"));
    if (partition) {
        fputs("#p#", out);
        put_encoded(out, sdi_text(partition, "name"));
    }
    const char *name = fclose(out) == 0 ? arena_strdup(&listing->source->arena, text) : NULL;
    free(text);
    return name;
}

static bool list_entry(void *context, const struct sdi_entry *entry, struct error *err)
{
    const struct listing *listing = context;
    json_t *table;
    if (entry->deleted)
        return true;
    if (!sdi_parse(entry, &table, err))
        return false;
    struct listed_table listed = {
        .name = listed_name(listing, table),
        .space = listing->space->id,
        .internal = sdi_number(table, "hidden") != TABLE_VISIBLE,
        .row = listing->row,
        .id = entry->id,
    };
    json_decref(table);
    return (listed.name && vec_push(&listing->source->tables, listed)) || error_no_memory(err);
}

/* Its own tables can be read whatever is wrong with a shared tablespace. */
static bool list_shared(struct row_source *source, struct view_reader *reader,
                        const struct dictionary_table *row, struct error *err)
{
    struct listing listing = {source, view_find_space(source->view, row->space), row};
    if (!listing.space || listing.space->state != SPACE_READABLE)
        error_format(err, CODE_FILE_MISSING, 0, "the backups have no readable file of it");
    else if (sdi_each_table(reader, listing.space, list_entry, &listing, err))
        return true;
    if (!error_is_unreadable(err))
        return false;
    source->incomplete = arena_printf(&source->arena, "the tables in %s cannot be listed: %s",
                                      row->shared_file, err->text);
    return source->incomplete || error_no_memory(err);
}

bool sdi_schema_list(struct row_source *source, struct view_reader *reader, struct error *err)
{
    if (!(source->last = calloc(1, sizeof *source->last)))
        return error_no_memory(err);
    pthread_mutex_init(&source->last->lock, NULL);
    bool ok = true;
    if (!source->dictionary) {
        vec_each (space, &source->view->spaces)
            if (ok && space->state == SPACE_READABLE)
                ok = sdi_each_table(reader, space, list_entry,
                                    &(struct listing){source, space, NULL}, err);
        return ok;
    }
    ok = counters_of_log(source->view, &source->counters, err);
    vec_each (row, &source->dictionary->tables) {
        struct listed_table table = {
            .name = row->name,
            .space = row->space,
            .internal = is_work_table(row->name) || starts_with(path_name(row->name), "fts_00") ||
                        is_fulltext_table(row->name),
            .row = row,
        };
        if (!row->shared_name)
            ok = ok && (vec_push(&source->tables, table) || error_no_memory(err));
        else if (!is_undo_space_8(row->space))
            ok = ok && list_shared(source, reader, row, err);
    }
    return ok;
}

void sdi_schema_free(struct last_description *last)
{
    if (!last)
        return;
    pthread_mutex_destroy(&last->lock);
    json_decref(last->description);
    free(last);
}

/* Descriptions */

struct finding_one {
    const struct row_source *source;
    uint64_t id; /* 0 for any */
    json_t *description;
};

static bool take_entry(void *context, const struct sdi_entry *entry, struct error *err)
{
    struct finding_one *finding = context;
    const struct transactions *transactions = finding->source->transactions;
    if (finding->id && entry->id != finding->id)
        return true;
    if (transactions && transaction_is_open(transactions, entry->transaction))
        return ddl_unfinished(err);
    if (entry->deleted)
        return true;
    return finding->description ? schema_damaged("its file describes two tables", err)
                                : sdi_parse(entry, &finding->description, err);
}

static bool read_description(struct stored_table *table, const struct listed_table *listed,
                             struct view_reader *reader, struct error *err)
{
    const struct space *space = view_find_space(reader->view, listed->space);
    struct finding_one finding = {table->source, listed->id, NULL};
    bool ok = !space || space->state != SPACE_READABLE ||
              sdi_each_table(reader, space, take_entry, &finding, err);
    table->description = finding.description;
    return ok;
}

static bool same_table(const char *a, const char *b)
{
    size_t length = table_stem_length(a);
    return length == table_stem_length(b) && memcmp(a, b, length) == 0;
}

/* Only one partition has it, and it is large. Those of one table are listed together. */
static bool read_from_partitions(struct stored_table *table, const struct listed_table *listed,
                                 struct view_reader *reader, struct error *err)
{
    const struct row_source *source = table->source;
    struct last_description *last = source->last;
    pthread_mutex_lock(&last->lock);
    if (last->partition && same_table(last->partition, listed->name))
        table->description = json_incref(last->description);
    const struct listed_table *other = listed;
    while (other > source->tables.items && same_table(other[-1].name, listed->name))
        other--;
    /* Damage in one of the others matters only if the description is nowhere else. */
    struct error cause = {0};
    bool failed = false;
    for (; !table->description && other < source->tables.items + source->tables.count &&
           same_table(other->name, listed->name);
         other++)
        if (!read_description(table, other, reader, &cause)) {
            json_decref(table->description);
            table->description = NULL;
            *err = cause;
            failed = true;
        }
    if (table->description) {
        json_decref(last->description);
        last->description = json_incref(table->description);
        last->partition = listed->name;
    }
    pthread_mutex_unlock(&last->lock);
    return table->description || !failed;
}

/* The description has the counter as the last DDL statement left it. */
static bool read_counter(struct stored_table *table, struct view_reader *reader, struct error *err)
{
    struct log_note counter = {NOTE_COUNTER, .table = table->id};
    if (!sdi_private_number(table->description, "autoinc", &counter.value))
        return true;
    sdi_private_number(table->description, "version", &counter.table_version);
    bool ok = counter_raise(&counter, &table->source->counters, reader, err);
    table->auto_increment = counter.value;
    return ok;
}

bool sdi_schema_fill(struct stored_table *table, const struct listed_table *listed,
                     struct view_reader *reader, struct error *err)
{
    bool partitioned = is_partition(listed->name);
    if (!(partitioned ? read_from_partitions : read_description)(table, listed, reader, err))
        return false;
    const json_t *part =
        partitioned ? partition_in(table->description, listed->space) : table->description;
    return part ? sdi_schema_convert(table, part, err) && read_counter(table, reader, err)
                : schema_damaged("no file describes it", err);
}
