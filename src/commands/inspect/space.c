/* All about one tablespace, and about one page of it. */
#include "commands/inspect/census.h"
#include "commands/inspect/inspection.h"
#include "commands/inspect/stored_file.h"
#include "commands/inspect/values.h"
#include "tables/dictionary.h"
#include "view/page_fault.h"

/* A page that is always being changed, such as a rollback segment's, can have millions. */
enum { RECORDS_SHOWN = 10000 };

static void add_source(const struct view *view, const struct space_layer *layer, uint64_t pages,
                       json_t *out)
{
    if (!pages)
        return;
    json_t *item = append_object(out, "sources");
    put_text(item, "set", view->backups[layer->backup].backup->name);
    put_text(item, "file", layer->copy->entry->path);
    put_number(item, "pages", pages);
}

void space_describe_sources(const struct inspection *inspection, const struct space *space,
                            json_t *out)
{
    const struct view *view = &inspection->view;
    for (const struct space_file *file = space->files; file < space->files + space->file_count;
         file++) {
        uint64_t whole =
            file->whole.copy ? file->whole.copy->size / space->format.physical_size : 0;
        uint64_t left = whole = min_u64(whole, file->page_count);
        for (uint32_t k = 0; k < file->delta_count; k++) {
            const struct space_layer *delta = &file->deltas[k];
            uint64_t pages = 0;
            for (uint32_t i = 0; i < delta_seek(&delta->index, file->page_count); i++) {
                uint32_t number = delta->index.pages[i];
                bool wins =
                    view_find_image(space, file->first_page + number, SIZE_MAX).layer == delta;
                pages += wins;
                left -= wins && number < whole;
            }
            add_source(view, delta, pages, out);
        }
        add_source(view, &file->whole, left, out);
    }
    uint64_t logged = redo_index_count_pages(view->redo, space->id, 0, PAGE_NONE);
    if (logged)
        put_number(out, "pages_in_log", logged);
}

/* The copies as they are stored */

struct copy_reading {
    struct inspection *inspection;
    const struct space *space; /* in the view; NULL if that cannot read it */
    struct space_format format;
    json_t *out;
    json_t *page; /* NULL if none was asked for */
};

static bool count_stored(struct copy_reading *reading, struct stored_file *file, struct place place,
                         json_t *out, struct error *err)
{
    struct census census = {0};
    bool ok = true;
    place.has_page = true;
    for (uint32_t slot = 0; slot < file->slot_count; slot++) {
        struct stored_page page;
        if (!(ok = stored_file_read(file, slot, &page, err)))
            break;
        census_add(&census, page.number, page.result.state, page.result.plain);
        place.page = page.number;
        if (page.result.state >= PAGE_DAMAGED)
            report_add(&reading->inspection->aside,
                       page.result.state == PAGE_MISFILED ? CODE_PAGE_MISFILED : CODE_PAGE_DAMAGED,
                       &place, "page %" PRIu32 ", which may or may not be needed: %s", page.number,
                       page.result.why);
    }
    census_finish(&census, out);
    return ok;
}

static bool describe_stored_page(struct copy_reading *reading, struct stored_file *file,
                                 const struct place *place, struct error *err)
{
    uint32_t slot;
    struct stored_page page;
    if (!stored_file_find(file, reading->inspection->request->page, &slot, err))
        return false;
    if (slot == file->slot_count)
        return true;
    if (!stored_file_read(file, slot, &page, err))
        return false;

    json_t *item = append_object(reading->page, "copies");
    put_text(item, "set", place->backup);
    put_text(item, "file", place->file);
    put_number(item, "offset", page.offset);
    put_text(item, "state", page_state_name(page.result.state));
    put_text(item, "why", page.result.state >= PAGE_DAMAGED ? page.result.why : NULL);
    put_if(item, "encrypted", page.result.encrypted);
    if (page.result.state != PAGE_EMPTY)
        put(item, "header",
            describe_header(page.result.plain ? page.result.plain : file->bytes,
                            page.result.plain));
    return true;
}

static void describe_copy(struct copy_reading *reading, const struct backup *backup,
                          const struct space_copy *copy)
{
    struct inspection *inspection = reading->inspection;
    bool alone = backup->store.kind == STORE_FILE;
    struct place place = {backup->name, alone ? NULL : copy->entry->path,
                          .has_space = copy->space != SPACE_NONE, .space = copy->space};
    json_t *item = append_object(reading->out, "copies");
    put_text(item, "set", backup->name);
    put_text(item, "file", place.file);
    put_text(item, "kind", copy->kind == COPY_DELTA ? "delta" : "whole");

    struct stored_file file;
    struct error err;
    bool ok = stored_file_open(&file, backup, copy, &inspection->discovery.chain.keys,
                               &reading->format, &err);
    put_number(item, "bytes", file.source.size);
    if (ok)
        put_number(item, "pages", file.slot_count);
    if (ok && file.guessed) {
        json_t *format = describe_format(&file.format);
        json_object_del(format, "flags");
        json_object_del(format, "encryption");
        json_object_del(format, "key_id");
        put(item, "guessed_format", format);
    }
    if (ok && copy->space == SPACE_NONE && file.slot_count && file.format.id != SPACE_NONE) {
        put_number(reading->out, "space", place.space = file.format.id);
        place.has_space = true;
    }
    ok = ok && (reading->space || count_stored(reading, &file, place, item, &err)) &&
         (!reading->page || describe_stored_page(reading, &file, &place, &err));

    struct delta_index index = {0};
    if (ok && !reading->space && file.is_delta && file.slot_count)
        ok = delta_read_index(&file.source, file.format.physical_size, &index, &err);
    delta_index_free(&index);
    if (!ok && alone && err.code == CODE_SPACE_UNKNOWN && copy->entry->role != ROLE_TABLESPACE &&
        copy->entry->role != ROLE_DELTA)
        err.hint = "it seems to be no tablespace: give the backup's folder, and --table DB.TABLE";
    /* A file that was copied before anything was written to it is no fault. */
    if (!ok && (alone || err.code != CODE_SPACE_UNKNOWN))
        report_failure(&inspection->aside, &place, &err);
    stored_file_close(&file);
}

/* Leaves out the records before `from_lsn`, which an earlier log has shown. */
static void describe_records(struct copy_reading *reading, struct backup_facts *facts,
                             uint32_t space, uint64_t from_lsn)
{
    struct inspection *inspection = reading->inspection;
    const struct redo_index *index = inspection->view.redo;
    struct redo_index *own = NULL;
    struct redo_cursor cursor = {0};
    struct error err;
    bool ok = true;

    /* A view that failed may not have finished its index. */
    if (!facts->log_in_view || !inspection->has_view) {
        index = own = redo_index_new(inspection->context);
        ok = own || error_no_memory(&err);
    }
    if (own) {
        backup_facts_scan_log(inspection, facts, own, &err); /* its faults are reported already */
        ok = redo_index_finish(own, &err);
    }
    from_lsn = max_u64(from_lsn, facts->backup->log.checkpoint_lsn);
    if (!ok || !redo_index_read(index, &cursor, space, inspection->request->page, from_lsn,
                                facts->log.end_lsn, &err))
        backup_report_failure(facts->backup, NULL, &err, &inspection->aside);

    json_int_t count = json_integer_value(json_object_get(reading->page, "record_count"));
    vec_each (piece, &cursor.pieces) {
        if (++count > RECORDS_SHOWN)
            continue;
        char text[256];
        facts->records->describe(piece, text, sizeof text);
        json_t *item = append_object(reading->page, "records");
        put_text(item, "set", facts->backup->name);
        put_number(item, "lsn", piece->start_lsn);
        put_number(item, "end_lsn", piece->end_lsn);
        put_text(item, "types", text);
    }
    put_number(reading->page, "record_count", (uint64_t)count);
    redo_cursor_free(&cursor);
    redo_index_free(own);
}

/* The space as it is at the end of the chain */

static bool count_batch(struct view_reader *reader, const struct batch *batch,
                        struct census *census, bool reports, struct error *err)
{
    for (const struct page *page = batch->pages; page < batch->pages + batch->count; page++) {
        enum page_use use;
        if (!view_page_use(reader, batch->space, page->image.number, &use, err))
            return false;
        bool decoded = page->state == PAGE_SOUND || page->state == PAGE_FUTURE;
        if (use == USE_FREE)
            census->free++;
        else
            census_add(census, page->image.number, page->state, decoded ? page->head : NULL);
        /* The system tablespace has pages that are in use and blank; verify knows which. */
        bool lost = page_is_blank(page->state) && use == USE_IN_USE && reader->view->replayed &&
                    batch->space->id != SPACE_SYSTEM;
        if (reports && use != USE_FREE && (lost || page->state >= PAGE_DAMAGED))
            view_report_page(reader->view, batch->space, page);
    }
    return true;
}

static bool count_pages(struct view_reader *reader, const struct space *space, bool reports,
                        json_t *out, struct error *err)
{
    struct census census = {0};
    uint64_t most = min_u64(BATCH_PAGES, BATCH_BYTES / space->format.physical_size);
    bool ok = true;
    for (uint32_t i = 0; i < space->file_count; i++) {
        const struct space_file *file = &space->files[i];
        struct batch batch = {space, file, READ_ALL, .first = file->first_page};
        for (uint32_t left = file->page_count; ok && left; left -= batch.count) {
            batch.first += batch.count;
            batch.count = (uint32_t)min_u64(most, left);
            ok = view_read_batch(reader, &batch, err) &&
                 count_batch(reader, &batch, &census, reports, err);
        }
    }
    census_finish(&census, out);
    return ok;
}

static bool describe_result(struct view_reader *reader, const struct space *space, uint32_t number,
                            json_t *out, struct error *err)
{
    enum page_use use;
    PINNED_PAGE(page);
    if (!view_page_use(reader, space, number, &use, err) ||
        !page_get(reader, space, number, &page, err))
        return false;
    put_text(out, "state", page_state_name(page->state));
    put_text(out, "why", page->state >= PAGE_DAMAGED ? page->why : NULL);
    put_text(out, "use", use == USE_FREE ? "free" : use == USE_IN_USE ? "in-use" : "unknown");
    if (page->image.layer)
        put_text(out, "from", reader->view->backups[page->image.layer->backup].backup->name);
    put_if(out, "replayed", page->replayed);
    if (page->plain)
        put(out, "header", describe_header(page->plain, true));
    return true;
}

static void name_indexes(const struct inspection *inspection, uint32_t space, json_t *indexes)
{
    size_t count;
    const struct dictionary_index *named =
        dictionary_space_indexes(&inspection->dictionary, space, &count);
    for (size_t i = 0, k = 0; i < json_array_size(indexes); i++) {
        json_t *index = json_array_get(indexes, i);
        uint64_t id = (uint64_t)json_integer_value(json_object_get(index, "id"));
        while (k < count && named[k].id < id)
            k++;
        if (k < count && named[k].id == id)
            put_text(index, "name", named[k].name);
    }
}

static void describe_from_view(const struct copy_reading *reading)
{
    struct inspection *inspection = reading->inspection;
    struct view_reader reader;
    struct error err;
    bool ok = view_reader_init(&reader, &inspection->view, &err) &&
              (reading->page ? describe_result(&reader, reading->space, inspection->request->page,
                                               reading->page, &err)
                             : count_pages(&reader, reading->space, !inspection->pages_read,
                                           reading->out, &err));
    if (!ok)
        report_failure(inspection->report, NULL, &err);
    view_reader_free(&reader);
    name_indexes(inspection, reading->space->id, json_object_get(reading->out, "indexes"));
}

void space_describe_fully(struct inspection *inspection, uint32_t id, json_t *out)
{
    struct copy_reading reading = {inspection, inspection_readable_space(inspection, id),
                                   .out = out};
    put_if(out, "selected", true);
    if (inspection->request->has_page) {
        reading.page = json_object();
        put_number(reading.page, "number", inspection->request->page);
    }
    if (reading.space) {
        reading.format = reading.space->format;
        describe_from_view(&reading);
    }
    uint64_t shown_lsn = 0;
    vec_each (facts, &inspection->backups) {
        const struct catalog *catalog = &facts->catalog;
        size_t at;
        vec_lower_bound(at, &catalog->copies, i, catalog->copies.items[i].space < id);
        for (; facts->has_catalog && at < catalog->copies.count &&
               catalog->copies.items[at].space == id;
             at++)
            if (catalog->copies.items[at].entry)
                describe_copy(&reading, facts->backup, &catalog->copies.items[at]);
        if (reading.page && facts->has_log)
            describe_records(&reading, facts, id, shown_lsn);
        shown_lsn = max_u64(shown_lsn, facts->log.end_lsn);
    }
    if (reading.format.physical_size)
        put(out, "format", describe_format(&reading.format));
    put(out, "page", reading.page);
}
