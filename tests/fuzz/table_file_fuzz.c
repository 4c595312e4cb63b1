/* The input is any file of a table. Its first half also serves as the header of its second. */
#include "store_support.h"
#include "tables/engines/archive.h"
#include "tables/engines/aria_table.h"
#include "tables/engines/csv.h"
#include "tables/engines/frm.h"
#include "tables/engines/rocksdb.h"
#include "tables/engines/text_definition.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* An I/O error would be a read outside the file. */
static bool judged(bool ok, const struct error *err)
{
    if (!ok && !error_is_damage(err))
        abort();
    return ok;
}

static bool open_log(void *context, uint32_t number, struct source *out, struct error *err)
{
    (void)number;
    return source_open_file(out, context, "input", FILE_READ, err);
}

/* The checkpoint is taken to be the log's first record, and then to be absent. */
static void read_log(struct memory_fs *memory, struct error *err)
{
    for (uint32_t checkpoint = 0; checkpoint < 2; checkpoint++) {
        struct aria_control control = {
            .checkpoint_log = checkpoint, .checkpoint_offset = ARIA_PAGE_SIZE + 7, .last_log = 1};
        struct aria_log log;
        judged(aria_log_read(&log, &control, &(struct aria_log_files){open_log, memory}, err), err);
        aria_log_free(&log);
    }
}

static void read_rows(struct table_file *header, struct table_file *data, struct error *err)
{
    struct myisam_header myisam;
    if (judged(myisam_read_header(header, &myisam, err), err))
        judged(myisam_check_rows(data, &myisam.rows, err), err);
    struct aria_header aria;
    struct aria_log log = {.known = true};
    if (judged(aria_read_header(header, &aria, err), err)) {
        judged(aria_check_index(header, &aria, &log, NULL, err), err);
        judged(aria_check_data(data, &aria, &log, NULL, err), err);
    }
    uint64_t rows;
    if (judged(csv_read_count(header, &rows, err), err))
        judged(csv_check_rows(data, rows, err), err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct memory_fs whole = {.fs = {memory_call}, .bytes = data, .size = size};
    struct memory_fs half = {.fs = {memory_call}, .bytes = data + size / 2, .size = size / 2};
    struct table_file file, rows;
    struct error err;
    table_file_init(&file, true);
    table_file_init(&rows, true);
    if (!source_open_file(&file.source, &whole.fs, "input", FILE_READ, &err) ||
        !source_open_file(&rows.source, &half.fs, "input", FILE_READ, &err))
        abort();

    uint8_t engine;
    char table[TRIGGER_TABLE_SIZE];
    struct ssts ssts = {0};
    judged(frm_check(&file, &engine, &err), &err);
    judged(par_check(&file, &err), &err);
    judged(triggers_check(&file, &err), &err);
    judged(trigger_name_check(&file, table, &err), &err);
    judged(archive_check(&file, &err), &err);
    judged(rocksdb_read_manifest(&file, &ssts, &err), &err);
    vec_free(&ssts.live);
    read_rows(&file, &rows, &err);
    read_log(&whole, &err);
    source_close(&file.source);
    source_close(&rows.source);
    return 0;
}
