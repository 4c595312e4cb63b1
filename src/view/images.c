/* Where each page of the view is stored. */
#include "view/reader.h"

const struct space_file *view_file_of_page(const struct space *space, uint32_t number)
{
    const struct space_file *file = space->files;
    while (file + 1 < space->files + space->file_count && file[1].first_page &&
           number >= file[1].first_page)
        file++;
    return file;
}

static uint64_t whole_pages(const struct space *space, const struct space_file *file)
{
    return file->whole.copy ? file->whole.copy->size / space->format.physical_size : 0;
}

struct image view_layer_image(const struct space *space, const struct space_file *file,
                              const struct space_layer *layer, uint32_t number)
{
    uint32_t relative = number - file->first_page;
    struct image image = {.number = number};
    if (layer == &file->whole) {
        if (relative < whole_pages(space, file))
            image = (struct image){layer, (uint64_t)relative * space->format.physical_size, number};
        return image;
    }
    uint32_t position = delta_seek(&layer->index, relative);
    if (position < layer->index.count && layer->index.pages[position] == relative)
        image = (struct image){layer, delta_offset(layer->copy->page_size, position), number};
    return image;
}

struct image view_find_image(const struct space *space, uint32_t number, size_t last_backup)
{
    const struct space_file *file = view_file_of_page(space, number);
    for (const struct space_layer *delta = file->deltas;
         delta && delta < file->deltas + file->delta_count; delta++) {
        struct image image = view_layer_image(space, file, delta, number);
        if (image.layer && delta->backup <= last_backup)
            return image;
    }
    return view_layer_image(space, file, &file->whole, number);
}

bool view_has_first_pages(const struct view *view, const struct space *space)
{
    for (uint32_t number = 0; number <= PAGE_FIRST_INODES; number++)
        if (!view_find_image(space, number, view->backup_count - 1).layer)
            return false;
    return true;
}

uint32_t view_next_changed(const struct view *view, const struct space *space,
                           const struct space_file *file, uint32_t number)
{
    uint64_t next = max_u64(number, file->first_page + whole_pages(space, file));
    next = min_u64(next, redo_index_next_page(view->redo, space->id, number));
    for (uint32_t i = 0; i < file->delta_count; i++) {
        const struct delta_index *index = &file->deltas[i].index;
        uint32_t position = delta_seek(index, number - file->first_page);
        if (position < index->count)
            next = min_u64(next, (uint64_t)file->first_page + index->pages[position]);
    }
    return (uint32_t)next;
}

bool view_is_doublewrite(const struct view *view, const struct space *space, uint32_t number)
{
    const struct doublewrite *area = &view->doublewrite;
    return space->id == SPACE_SYSTEM && (number - area->blocks[0] < area->block_pages ||
                                         number - area->blocks[1] < area->block_pages);
}
