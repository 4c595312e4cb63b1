/* The input is read as a manifest, and passes by as a tablespace and as a delta, in uneven pieces.
 */
#include <stdlib.h>

#include "commands/seal/passing_pages.h"
#include "meta/manifest.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* What is accepted must survive being written again. */
static void as_manifest(const uint8_t *data, size_t size)
{
    struct manifest first;
    struct manifest second = {0};
    struct error err;
    if (manifest_parse(strndup((const char *)data, size), &first, &err))
        require(manifest_parse(manifest_format(&first, &size), &second, &err) &&
                second.files.count == first.files.count &&
                manifest_is_same(&first.backup, &second.backup));
    manifest_free(&first);
    manifest_free(&second);
}

static void pass(struct store_tap *tap, const char *path, const uint8_t *data, size_t size)
{
    void *state = NULL;
    struct error err;
    for (size_t at = 0, part = 1; at < size; at += part) {
        part = min_u64(size - at, (size_t)data[at] * data[at] + 1);
        bool is_hole = data[at] == 7;
        require(is_hole || tap->take(tap, &state, path, at, data + at, part, &err));
    }
    require(tap->end(tap, &state, size, &err));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char meta[] = "page_size = 4096\nspace_id = 0\n";
    struct passing_pages pages;
    struct report report;
    struct error err;
    as_manifest(data, size);
    report_init(&report, NULL);
    require(passing_pages_init(&pages, "-", &report, &err));
    pass(&pages.tap, "ibdata1", data, size);
    pass(&pages.tap, "ibdata2", data, size);
    pass(&pages.tap, "ibdata1.meta", (const uint8_t *)meta, sizeof meta - 1);
    pass(&pages.tap, "ibdata1.delta", data, size);
    passing_pages_free(&pages);
    report_free(&report);
    return 0;
}
