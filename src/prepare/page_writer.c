#include "prepare/page_writer.h"

#include "prepare/run.h"
#include "prepare/writing.h"

bool is_one_batch(const struct space *space, const struct space_file *file)
{
    return file->page_count <= BATCH_PAGES && file_bytes(space, file) <= BATCH_BYTES &&
           space->id != SPACE_SYSTEM;
}

void page_writer_close(struct page_writer *writer)
{
    file_close(&writer->file);
    writer->open_for = NULL;
}

bool page_writer_create(struct page_writer *writer, const struct fs *fs, const char *path,
                        const struct owner *owner, const struct space *space,
                        const struct space_file *file, struct error *err)
{
    page_writer_close(writer);
    if (!file_create(&writer->file, fs, path, owner, err))
        return false;
    writer->open_for = file;
    return file_resize(&writer->file, file_bytes(space, file), err);
}

static bool is_written(const struct batch *batch, uint32_t index, bool fresh)
{
    const struct page *page = &batch->pages[index];
    return fresh ? page->state != PAGE_UNREAD : page_differs(batch, page);
}

bool page_writer_put(struct page_writer *writer, const struct fs *fs, const char *path,
                     const struct batch *batch, bool fresh, struct error *err)
{
    size_t page_size = batch->space->format.physical_size;
    size_t block = batch->space->format.page_compressed ? HOLE_SIZE : max_u64(page_size, HOLE_SIZE);
    uint64_t start = (uint64_t)(batch->first - batch->file->first_page) * page_size;
    if (writer->open_for != batch->file) {
        page_writer_close(writer);
        if (!file_open(&writer->file, fs, path, FILE_WRITE, err))
            return false;
        writer->open_for = batch->file;
    }
    writer->file.uncached = !is_one_batch(batch->space, batch->file);

    for (uint32_t first = 0, end; first < batch->count; first = end + 1) {
        for (end = first; end < batch->count && is_written(batch, end, fresh);)
            end++;
        if (!write_sparse(&writer->file, batch->pages[first].bytes, (end - first) * page_size,
                          start + first * page_size, block, fresh, err))
            return false;
        writer->bytes_written += (end - first) * page_size;
    }
    write_early(&writer->file, batch->count * page_size, start);
    return true;
}
