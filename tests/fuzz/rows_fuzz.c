/* The input picks a table of a fixture, and changes bytes of the pages that reading it takes: the
 * dictionary, undo logs, the change buffer, records and long values. Each changed page gets a good
 * checksum. For a table of the first chain, verify's whole check runs as well.
 *
 * It must run in the project's folder, after scripts/fuzz has unpacked the fixtures. */
#include <stdlib.h>

#include "check/check.h"
#include "support/crc.h"
#include "tables/rows/entries.h"
#include "tables/rows/entry_hash.h"
#include "tables/rows/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A change is which of the reads, where in its page, and two bytes. */
enum { HEAD_SIZE = 2, CHANGE_SIZE = 6, CHANGES_MAX = 16, TABLES_MAX = 256 };

static const char *const bases[] = {
    "build/fixtures/10.11/small/base",
    "build/fixtures/mariadb-10.4/every_record/base",
    "build/fixtures/pxb-2.4/every_record/base",
    "build/fixtures/pxb-8.0/tablespaces/base",
};

struct page_read {
    uint32_t file; /* a hash of its name */
    uint32_t size;
    uint64_t offset;
};

struct reads {
    VEC(struct page_read) all;
};

struct fixture {
    struct fs fs;
    struct context context;
    struct spool spool;
    struct report report;
    struct chain chain;
    struct view view;
    struct reads reads[TABLES_MAX];

    struct reads *current; /* NULL between runs */
    bool is_learning;
    const uint8_t *changes;
    size_t change_count;
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void seal(const struct fixture *fixture, uint8_t *page, uint32_t size)
{
    const uint32_t no_checksum = 0xDEADBEEF;
    if (fixture->view.spaces.items->format.full_crc32) {
        put_be32(page + size - 4, crc32c(0, page, size - 4));
        return;
    }
    put_be32(page, no_checksum);
    if (size == PAGE_SIZE_DEFAULT)
        put_be32(page + size - 8, no_checksum);
}

static int64_t changing_call(const struct fs *fs, const struct fs_call *call)
{
    struct fixture *fixture = *(struct fixture *const *)&fs;
    int64_t result = fs_system()->call(fs_system(), call);
    struct reads *reads = fixture->current;
    if (call->op != FS_READ || !reads || result < PAGE_SIZE_MIN || !call->name)
        return result;
    uint32_t file = crc32c(0, call->name, strlen(call->name));
    if (fixture->is_learning && result <= PAGE_SIZE_DEFAULT)
        require(vec_push(&reads->all, (struct page_read){file, (uint32_t)result, call->offset}));
    for (size_t i = 0; !fixture->is_learning && i < fixture->change_count; i++) {
        const uint8_t *change = fixture->changes + i * CHANGE_SIZE;
        /* From the end, where the table's own pages are. */
        const struct page_read *read =
            &reads->all.items[reads->all.count - 1 - get_be16(change) % reads->all.count];
        if (read->file != file || read->offset < call->offset ||
            read->offset + read->size > call->offset + (uint64_t)result)
            continue;
        uint8_t *page = (uint8_t *)call->buffer + (read->offset - call->offset);
        memcpy(page + get_be16(change + 2) % (read->size - 1), change + 4, 2);
        seal(fixture, page, read->size);
    }
    return result;
}

static void open_fixture(struct fixture *fixture, const char *const *base)
{
    fixture->fs.call = changing_call;
    fixture->context = (struct context){&fixture->fs, 1, 64 * MIB, .spool = &fixture->spool};
    spool_init(&fixture->spool, fs_system(), "build");
    report_init(&fixture->report, NULL);
    struct chain_options options = {0};
    if (base == bases)
        options.key_file = "build/fixtures/10.11/small/keys.txt";
    require(chain_open(&fixture->chain, &fixture->context, base, 1, &options, &fixture->report) &&
            view_open(&fixture->view, &fixture->chain,
                      &(struct view_options){.need = REPLAY_NEEDED}, &fixture->report));
}

struct reading {
    struct view_reader reader;
    struct stored_table table;
    uint64_t size;
    uint32_t sum;
};

static bool take_piece(void *context, const uint8_t *bytes, size_t size, struct error *err)
{
    (void)err;
    struct reading *reading = context;
    reading->size += size;
    reading->sum = crc32c(reading->sum, bytes, size);
    return true;
}

static bool take_row(void *context, const struct stored_row *row, struct error *err)
{
    struct reading *reading = context;
    for (uint32_t i = 0; i < reading->table.column_count; i++) {
        reading->size = 0;
        if (!stored_value_read(&reading->reader, reading->table.space, &row->columns[i], take_piece,
                               reading, err))
            return false;
        require(reading->size == stored_value_size(&row->columns[i]));
    }
    return true;
}

static bool take_loss(void *context, const struct row_loss *loss, struct error *err)
{
    return take_piece(context, (const uint8_t *)loss->why, strlen(loss->why), err);
}

static bool take_entry(void *context, const struct stored_value *fields, struct error *err)
{
    return take_piece(context, fields->bytes, fields->size, err);
}

static bool take_buffered(void *context, const struct stored_value *fields, bool inserts,
                          struct error *err)
{
    (void)inserts;
    return take_entry(context, fields, err);
}

static void read_table(struct reading *reading, struct error *err)
{
    const struct stored_table *table = &reading->table;
    struct row_visitor visitor = {take_row, take_loss, reading};
    struct committed_entries *entries;
    bool has_entries = committed_entries_new(&entries, table, &reading->reader, err);
    for (uint32_t i = 1; i < table->index_count; i++) {
        if (has_entries)
            committed_entries_scan(entries, &table->indexes[i], &reading->reader, take_entry,
                                   reading, err);
        vec_each (page, &table->source->buffer.changes)
            if (page->space == table->space->id)
                change_buffer_each(page, &table->indexes[i], &reading->reader, take_buffered,
                                   reading, err);
    }
    committed_entries_free(entries);

    struct scan_plan plan = {0};
    if (!scan_table(table, &reading->reader, &visitor, err) &&
        scan_plan_salvage(&plan, table, &reading->reader, err) && plan.range_count)
        scan_rows(&plan, 0, &reading->reader, &visitor, err);
    scan_plan_free(&plan);
}

static void run(struct fixture *fixture, size_t table)
{
    struct reading reading = {0};
    struct transactions transactions = {0};
    struct dictionary dictionary = {0};
    struct row_source source = {0};
    struct error err;
    struct view_reader *reader = &reading.reader;
    bool is_listed = view_reader_init(reader, &fixture->view, &err) &&
                     transactions_read(&transactions, reader, &err) &&
                     dictionary_read(&dictionary, reader, &transactions, &err) &&
                     row_source_open(&source, reader, &dictionary, &transactions, &err) &&
                     source.tables.count;
    require(is_listed || !fixture->is_learning);
    if (is_listed && stored_table_open(&reading.table, &source, reader,
                                       &source.tables.items[table % source.tables.count], &err))
        read_table(&reading, &err);
    stored_table_close(&reading.table);
    row_source_close(&source);
    dictionary_free(&dictionary);
    transactions_free(&transactions);
    view_reader_free(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct fixture fixtures[COUNT_OF(bases)];
    if (size < HEAD_SIZE)
        return 0;
    struct fixture *fixture = &fixtures[data[0] % COUNT_OF(bases)];
    if (!fixture->fs.call)
        open_fixture(fixture, &bases[fixture - fixtures]);
    fixture->current = &fixture->reads[data[1]];
    fixture->changes = data + HEAD_SIZE;
    fixture->change_count = min_u64((size - HEAD_SIZE) / CHANGE_SIZE, CHANGES_MAX);
    if ((fixture->is_learning = !fixture->current->all.count))
        run(fixture, data[1]);
    fixture->is_learning = false;
    run(fixture, data[1]);

    struct check_summary checked = {0};
    if (fixture == fixtures)
        check_view(&fixture->view, &(struct check_options){.full = true}, &checked);
    report_free(&fixture->report);
    report_init(&fixture->report, NULL);
    fixture->current = NULL;
    return 0;
}
