/* The input is an xtrabackup_tablespaces. */
#include <stdlib.h>

#include "meta/producer/space_paths.h"
#include "support/path.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct space_paths paths = {0};
    if (!space_paths_parse(&paths, data, size))
        abort();
    vec_each (entry, &paths.list)
        if (!space_paths_find(&paths, entry->name) || !ends_with(entry->path, entry->name))
            abort();
    space_paths_free(&paths);
    return 0;
}
