#include "support/sparse.h"

#include "support/bytes.h"

enum { EARLY_SIZE_MIN = 256 * 1024 };

bool write_sparse(const struct file *file, const uint8_t *bytes, size_t size, uint64_t offset,
                  size_t block, bool fresh, struct error *err)
{
    for (size_t at = 0, end; at < size; at = end) {
        bool hole = all_zero(bytes + at, min_u64(block, size - at));
        for (end = min_u64(at + block, size);
             end < size && all_zero(bytes + end, min_u64(block, size - end)) == hole;)
            end = min_u64(end + block, size);
        /* Zeros are written before they are punched, for a file system that makes no holes. */
        if ((!hole || !fresh) && !file_write(file, bytes + at, end - at, offset + at, err))
            return false;
        if (hole && !fresh && !file_punch(file, end - at, offset + at, err))
            return false;
    }
    return true;
}

void write_early(const struct file *file, uint64_t size, uint64_t offset)
{
    if (size >= EARLY_SIZE_MIN)
        file_write_back(file, size, offset);
}
