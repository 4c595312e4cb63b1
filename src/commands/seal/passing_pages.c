#include "commands/seal/passing_pages.h"

#include <inttypes.h>
#include <stdio.h>

#include "delta/delta.h"
#include "innodb/page/any_form.h"
#include "meta/delta_meta.h"
#include "meta/names.h"
#include "store/role.h"
#include "support/crc.h"
#include "view/view.h"

enum {
    /* A backup program has one file open for each of its threads. */
    OPEN_FILES_MAX = 1024,
    META_SIZE_MAX = KIB,
};

enum passing_kind { PASSING_OTHER, PASSING_META, PASSING_WHOLE, PASSING_DELTA };

struct passing_file {
    enum passing_kind kind;
    char path[PATH_IN_BACKUP_MAX];
    uint32_t page_size; /* physical; 0 until the start of a whole file has told */
    bool is_system;
    bool has_untested_bytes; /* before its size of page was known */
    unsigned form;           /* that the last page had */
    uint64_t position;       /* of the next byte */
    uint32_t filled;         /* of `page` */
    uint8_t page[PAGE_SIZE_MAX];
    uint8_t list[PAGE_SIZE_MAX]; /* of a delta's current cluster */
};

static uint32_t stem_name(const char *path)
{
    struct file_name stem = with_extension(path, "");
    return crc32c(0, stem.text, strlen(stem.text));
}

static bool test_page(struct passing_pages *pages, struct passing_file *file, uint64_t index,
                      const uint8_t *page, struct error *err)
{
    uint32_t number = (uint32_t)index;
    if (file->kind == PASSING_DELTA) {
        size_t slot = index % (delta_cluster_pages(file->page_size) + 1);
        if (!slot) {
            memcpy(file->list, page, file->page_size);
            return true;
        }
        number = get_be32(file->list + 4 * slot);
    }
    struct space_format system = {.logical_size = file->page_size,
                                  .physical_size = file->page_size};
    struct doublewrite area = doublewrite_as_usual(&system);
    if (file->is_system && doublewrite_has(&area, SPACE_SYSTEM, number))
        return true;

    /* A delta need not have page 0, and the file that names the producer comes last. */
    struct page_result result;
    if (!page_judge_any_form(pages->codec, file->page_size, page, &file->form, &result, err))
        return false;
    pages->pages++;
    if (result.state == PAGE_DAMAGED) {
        struct place place = {pages->backup, file->path,
                              strchr(file->path, '/') ? file->path : NULL, .has_page = true,
                              .page = number};
        report_add(pages->report, CODE_PAGE_DAMAGED, &place, "page %" PRIu32 ": %s", number,
                   result.why);
    }
    return true;
}

/* From the PAGE_SIZE_MIN bytes that have just passed. Page 0 states the size, unless its table was
 * just created: then it is blank, or a stub. But a later page's number tells it too. */
static void learn_page_size(struct passing_pages *pages, struct passing_file *file)
{
    const uint8_t *head = file->page;
    uint64_t start = file->position - PAGE_SIZE_MIN;
    uint32_t number = page_number(head);
    bool is_table = file_role(file->path) != ROLE_UNSURE;
    if (!start && !number && get_be32(head + FSP_AT_SIZE) &&
        (is_table || page_type(head) == PAGE_TYPE_HEADER)) {
        file->page_size = page_size_stated(head);
        file->is_system = !is_table;
        pages->system_page_size = is_table ? pages->system_page_size : file->page_size;
    } else if (!is_table) {
        file->page_size = starts_with(file->path, "ibdata") ? pages->system_page_size : 0;
        pages->unchecked_files += starts_with(file->path, "ibdata") && !file->page_size;
        file->kind = file->page_size ? PASSING_WHOLE : PASSING_OTHER;
    } else if (number && page_lsn(head) && start % number == 0 &&
               page_size_is_valid((uint32_t)min_u64(start / number, UINT32_MAX))) {
        file->page_size = (uint32_t)(start / number);
    }
    if (!file->page_size) {
        /* A stub may be all that the file has. */
        file->has_untested_bytes |= start >= PAGE_SIZE_MAX && !all_zero(head, PAGE_SIZE_MIN);
        file->filled = 0;
    }
}

/* NULL `bytes` are zeros. */
static bool add_bytes(struct passing_pages *pages, struct passing_file *file, const uint8_t *bytes,
                      uint64_t size, struct error *err)
{
    while (size && file->kind != PASSING_OTHER) {
        uint32_t wanted = file->page_size ? file->page_size : PAGE_SIZE_MIN;
        uint64_t part = min_u64(size, wanted - file->filled);
        const uint8_t *page = file->page;
        if (bytes && part == file->page_size)
            page = bytes;
        else if (bytes)
            memcpy(file->page + file->filled, bytes, part);
        else
            memset(file->page + file->filled, 0, part);
        bytes = bytes ? bytes + part : NULL;
        size -= part;
        file->position += part;
        file->filled += part;
        if (!file->page_size && file->filled == wanted)
            learn_page_size(pages, file);
        if (!file->page_size || file->filled != file->page_size)
            continue;
        file->filled = 0;
        if (!test_page(pages, file, file->position / file->page_size - 1, page, err))
            return false;
    }
    return true;
}

static enum passing_kind kind_of(const char *path)
{
    enum file_role role = file_role(path);
    switch (role == ROLE_STRAY ? reduced_lock_role(path) : role) {
    case ROLE_META:
        return PASSING_META;
    case ROLE_DELTA:
        return PASSING_DELTA;
    case ROLE_TABLESPACE:
    case ROLE_NEW:
    case ROLE_UNSURE:
        return PASSING_WHOLE;
    default:
        return PASSING_OTHER;
    }
}

static void begin_delta(struct passing_pages *pages, struct passing_file *file)
{
    uint32_t name = stem_name(file->path);
    for (size_t i = pages->deltas.count; i-- && !file->page_size;) {
        if (pages->deltas.items[i].name != name)
            continue;
        file->page_size = pages->deltas.items[i].page_size;
        file->is_system = pages->deltas.items[i].space == SPACE_SYSTEM;
        pages->deltas.items[i] = pages->deltas.items[--pages->deltas.count];
    }
    if (!file->page_size) {
        pages->unchecked_files++;
        file->kind = PASSING_OTHER;
    }
}

static bool begin_file(struct passing_pages *pages, const char *path, enum passing_kind kind,
                       void **state, struct error *err)
{
    if (pages->open.count == OPEN_FILES_MAX)
        return error_set(err, CODE_LIMIT, "more than %d files are open at once", OPEN_FILES_MAX);
    struct passing_file *file = malloc(sizeof *file);
    if (!file || !vec_push(&pages->open, file)) {
        free(file);
        return error_no_memory(err);
    }
    memset(file, 0, offsetof(struct passing_file, page));
    file->kind = kind;
    snprintf(file->path, sizeof file->path, "%s", path);
    if (kind == PASSING_DELTA)
        begin_delta(pages, file);
    pages->files += kind != PASSING_META;
    *state = file;
    return true;
}

static bool take(struct store_tap *tap, void **state, const char *path, uint64_t start,
                 const uint8_t *bytes, size_t size, struct error *err)
{
    struct passing_pages *pages = (struct passing_pages *)tap;
    enum passing_kind kind = *state ? PASSING_OTHER : kind_of(path);
    if (kind != PASSING_OTHER && !begin_file(pages, path, kind, state, err))
        return false;
    struct passing_file *file = *state;
    if (!file || start < file->position)
        return true;
    if (file->kind != PASSING_META)
        return add_bytes(pages, file, NULL, start - file->position, err) &&
               add_bytes(pages, file, bytes, size, err);
    size_t part = min_u64(size, META_SIZE_MAX - file->filled);
    memcpy(file->page + file->filled, bytes, part);
    file->filled += part;
    return true;
}

static bool announce_delta(struct passing_pages *pages, struct passing_file *file,
                           struct error *err)
{
    file->page[file->filled] = '\0';
    struct delta_meta meta = delta_meta_parse((char *)file->page);
    struct announced_delta delta = {stem_name(file->path), meta.page_size, meta.space};
    return pages->deltas.count == OPEN_FILES_MAX || vec_push(&pages->deltas, delta) ||
           error_no_memory(err);
}

static bool end(struct store_tap *tap, void **state, uint64_t size, struct error *err)
{
    struct passing_pages *pages = (struct passing_pages *)tap;
    struct passing_file *file = *state;
    if (!file)
        return true;
    /* A hole at the end completes one page at most. */
    uint64_t hole = min_u64(size - min_u64(size, file->position), PAGE_SIZE_MAX);
    bool ok = file->kind == PASSING_META ? announce_delta(pages, file, err)
                                         : !file->filled || add_bytes(pages, file, NULL, hole, err);
    pages->unchecked_files += file->has_untested_bytes && !file->page_size;
    for (size_t i = 0; i < pages->open.count; i++)
        if (pages->open.items[i] == file)
            pages->open.items[i] = pages->open.items[--pages->open.count];
    free(file);
    *state = NULL;
    return ok;
}

bool passing_pages_init(struct passing_pages *pages, const char *backup, struct report *report,
                        struct error *err)
{
    *pages = (struct passing_pages){{take, end}, backup, report, .codec = page_codec_new(NULL)};
    return pages->codec || error_no_memory(err);
}

void passing_pages_free(struct passing_pages *pages)
{
    vec_each (file, &pages->open)
        free(*file);
    vec_free(&pages->open);
    vec_free(&pages->deltas);
    page_codec_free(pages->codec);
}

uint32_t passing_delta_page_size(const void *state)
{
    const struct passing_file *file = state;
    return file && file->kind == PASSING_DELTA ? file->page_size : 0;
}
