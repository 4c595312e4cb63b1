#include "commands/inspect/stored_file.h"

#include "check/stored.h"
#include "support/path.h"

enum { SAMPLE_SLOTS = 64 };

static void use_format(struct stored_file *file, const struct space_format *format)
{
    uint64_t pages = min_u64(file->source.size / format->physical_size, PAGE_NONE);
    uint64_t cluster = delta_cluster_pages(format->physical_size) + 1;
    file->format = *format;
    file->slot_count = (uint32_t)(file->is_delta ? pages - (pages + cluster - 1) / cluster : pages);
    file->list_at = PAGE_NONE;
}

static bool slot_number(struct stored_file *file, uint32_t slot, uint32_t *out, struct error *err)
{
    uint32_t size = file->format.physical_size;
    uint32_t first = slot - slot % delta_cluster_pages(size);
    if (file->is_delta && file->list_at != first &&
        !source_read(&file->source, file->list, size, delta_offset(size, first) - size, err))
        return false;
    file->list_at = first;
    *out = file->first_page +
           (file->is_delta ? get_be32(file->list + (size_t)4 * (slot - first + 1)) : slot);
    return true;
}

static bool load_slot(struct stored_file *file, uint32_t slot, struct stored_page *out,
                      struct error *err)
{
    uint32_t size = file->format.physical_size;
    *out = (struct stored_page){.offset = file->is_delta ? delta_offset(size, slot)
                                                         : (uint64_t)slot * size};
    return slot_number(file, slot, &out->number, err) &&
           source_read(&file->source, file->bytes, size, out->offset, err);
}

bool stored_file_read(struct stored_file *file, uint32_t slot, struct stored_page *out,
                      struct error *err)
{
    if (!load_slot(file, slot, out, err) ||
        !page_decode(file->codec, &file->format, out->number, file->bytes, &out->result, err))
        return false;

    if (file->format.id == SPACE_NONE && out->result.state == PAGE_MISFILED &&
        page_number(file->bytes) == out->number)
        out->result.state = PAGE_SOUND; /* there is no id to hold against it */

    struct doublewrite area = doublewrite_as_usual(&file->format);
    if (out->result.state >= PAGE_DAMAGED && doublewrite_has(&area, file->format.id, out->number))
        out->result.state = PAGE_EXEMPT;
    return true;
}

bool stored_file_find(struct stored_file *file, uint32_t number, uint32_t *slot, struct error *err)
{
    *slot = file->is_delta ? 0 : (uint32_t)min_u64(number - file->first_page, file->slot_count);
    for (uint32_t listed; *slot < file->slot_count; ++*slot) {
        if (!slot_number(file, *slot, &listed, err))
            return false;
        if (listed == number)
            break;
    }
    return true;
}

/* A later file of the system tablespace counts its pages on from the one before. */
static bool find_first_page(struct stored_file *file, struct error *err)
{
    file->first_page = 0;
    for (uint32_t slot = 0; slot < min_u64(file->slot_count, SAMPLE_SLOTS); slot++) {
        struct stored_page page;
        if (!load_slot(file, slot, &page, err))
            return false;
        if (page_lsn(file->bytes)) {
            uint32_t first = page_number(file->bytes) - page.number;
            bool whole_mib = (uint64_t)first * file->format.physical_size % MIB == 0;
            file->first_page = whole_mib ? first : 0;
            break;
        }
    }
    return true;
}

/* How many of the first pages are intact if the file has this format. */
static bool try_format(struct stored_file *file, struct space_format format, unsigned *score,
                       struct error *err)
{
    use_format(file, &format);
    *score = 0;
    if (format.id == SPACE_SYSTEM && !find_first_page(file, err))
        return false;
    for (uint32_t slot = 0; slot < min_u64(file->slot_count, SAMPLE_SLOTS); slot++) {
        struct stored_page page;
        if (!load_slot(file, slot, &page, err))
            return false;
        if (page_number(file->bytes) != page.number || all_zero(file->bytes, PAGE_HEAD_SIZE))
            continue;
        bool tries_id = file->format.id == SPACE_NONE && !page_hides_id(&format, file->bytes);
        if (tries_id)
            file->format.id = get_be32(file->bytes + PAGE_AT_SPACE);
        if (!stored_file_read(file, slot, &page, err))
            return false;
        if (tries_id && page.result.state >= PAGE_DAMAGED)
            file->format.id = SPACE_NONE;
        *score += page_is_intact(page.result.state);
    }
    return true;
}

static bool guess_format(struct stored_file *file, uint32_t id, enum dialect dialect,
                         struct error *err)
{
    struct space_format best = {0};
    unsigned best_score = 0;
    file->guessed = true;
    /* With no crypt data, no key is of use. */
    page_codec_free(file->codec);
    if (!(file->codec = page_codec_new(NULL)))
        return error_no_memory(err);

    for (uint32_t size = PAGE_SIZE_MIN; size <= PAGE_SIZE_MAX; size *= 2)
        for (unsigned layout = 0; layout < FORMAT_CANDIDATES; layout++) {
            unsigned score;
            struct space_format format = space_format_candidate(layout, size, dialect);
            format.id = id;
            if (format.zip ? size > PAGE_SIZE_DEFAULT : size < 4 * KIB)
                continue;
            if (!try_format(file, format, &score, err) && err->code != CODE_LIBRARY_MISSING)
                return false;
            best = score > best_score ? file->format : best;
            best_score = score > best_score ? score : best_score;
        }
    if (!best_score)
        return error_set(err, CODE_SPACE_UNKNOWN, "no intact page is in its first part");
    use_format(file, &best);
    return true;
}

bool stored_file_open(struct stored_file *file, const struct backup *backup,
                      const struct space_copy *copy, const struct key_source *keys,
                      struct space_format *format, struct error *err)
{
    *file = (struct stored_file){
        .codec = page_codec_new(keys),
        .is_delta = copy->kind == COPY_DELTA,
        .list = malloc(PAGE_SIZE_MAX),
        .bytes = malloc(PAGE_SIZE_MAX),
    };
    if (!file->codec || !file->list || !file->bytes)
        return error_no_memory(err);
    if (!store_open_entry(&backup->store, copy->entry, &file->source, err) ||
        (!format->physical_size &&
         !stored_read_format(backup, copy, SPACE_NONE, false, format, err)))
        return false;

    bool is_system = copy->space == SPACE_SYSTEM || starts_with(copy->name, "ibdata");
    if (format->physical_size)
        use_format(file, format);
    else if (file->is_delta && copy->page_size && file->source.size == copy->page_size)
        return true; /* nothing changed, so it holds no page */
    else if (!guess_format(file, is_system ? SPACE_SYSTEM : copy->space, backup->producer.dialect,
                           err))
        return false;
    return file->format.id != SPACE_SYSTEM || find_first_page(file, err);
}

void stored_file_close(struct stored_file *file)
{
    source_close(&file->source);
    page_codec_free(file->codec);
    free(file->list);
    free(file->bytes);
}
