#include <criterion/criterion.h>

#include "delta/delta.h"
#include "helpers/scratch.h"
#include "innodb/page/page.h"

enum { SIZE = 1024, FULL = SIZE / 4 - 1 };

TestSuite(delta, .fini = scratch_remove);

/* A delta of the pages 0, 2, 4 and so on, each of which holds its number. */
static const char *make_delta(uint32_t count)
{
    size_t clusters = count / FULL + 1;
    uint8_t *bytes = calloc(count + clusters, SIZE);
    cr_assert(bytes);
    uint8_t *at = bytes;
    for (size_t cluster = 0, position = 0; cluster < clusters; cluster++) {
        uint8_t *list = at;
        at += SIZE;
        put_be32(list, cluster + 1 < clusters ? DELTA_MORE : DELTA_LAST);
        size_t slot = 1;
        for (; slot <= FULL && position < count; slot++, position++, at += SIZE) {
            put_be32(list + 4 * slot, 2 * position);
            put_be32(at + PAGE_AT_NUMBER, 2 * position);
        }
        if (slot <= FULL)
            put_be32(list + 4 * slot, PAGE_NONE);
    }
    const char *path = scratch_path("t.ibd.delta");
    disk_write(path, bytes, (size_t)(at - bytes));
    free(bytes);
    return path;
}

static bool read_index(const char *path, struct delta_index *index, struct error *err)
{
    struct source source;
    cr_assert(source_open_file(&source, fs_system(), path, FILE_READ, err), "%s", err->text);
    bool ok = delta_read_index(&source, SIZE, index, err);
    source_close(&source);
    return ok;
}

Test(delta, every_page_is_found_on_both_sides_of_a_cluster_boundary)
{
    const uint32_t counts[] = {0, 1, FULL - 1, FULL, FULL + 1, 2 * FULL, 2 * FULL + 3};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const char *path = make_delta(counts[i]);
        struct delta_index index;
        struct error err;
        cr_assert(read_index(path, &index, &err), "%u pages: %s", counts[i], err.text);
        cr_assert_eq(index.count, counts[i]);
        for (uint32_t position = 0; position < index.count; position++) {
            uint8_t head[PAGE_AT_BODY];
            disk_read_at(path, delta_offset(SIZE, position), head, sizeof head);
            cr_assert_eq(page_number(head), 2 * position);
            cr_assert_eq(delta_seek(&index, 2 * position), position);
            cr_assert_eq(delta_seek(&index, 2 * position + 1), position + 1);
        }
        delta_index_free(&index);
    }
}

Test(delta, a_cut_at_any_half_page_is_found)
{
    const char *path = make_delta(FULL + 2);
    for (uint64_t size = disk_size(path); size;) {
        struct delta_index index;
        struct error err;
        disk_cut(path, size -= SIZE / 2);
        cr_assert(!read_index(path, &index, &err) && err.code == CODE_DELTA_DAMAGED, "%llu bytes",
                  (unsigned long long)size);
    }
}
