#include "support/mapping.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum { POPULATE_READ = 22, POPULATE_WRITE = 23 }; /* for madvise(), since Linux 5.14 */

static int populate(const uint8_t *bytes, size_t size, int advice)
{
    size_t lead = (uintptr_t)bytes % (size_t)getpagesize();
    int result;
    do
        result = madvise((void *)(bytes - lead), lead + size, advice);
    while (result != 0 && errno == EINTR);
    return result;
}

bool mapping_open(struct mapping *mapping, const struct file *file, uint64_t size)
{
    void *bytes = NULL;
    struct fs_call call = {.op = FS_MAP, .fd = file->fd, .size = size, .buffer = &bytes};
    *mapping = (struct mapping){0};
    if (size > SIZE_MAX || file->fs->call(file->fs, &call) < 0)
        return false;
    *mapping = (struct mapping){bytes, size};
    if (populate(bytes, 1, POPULATE_READ) != 0)
        mapping_close(mapping);
    return mapping->bytes;
}

bool mapping_fetch(const struct mapping *mapping, size_t size, size_t offset, struct error *err)
{
    if (offset > mapping->size || size > mapping->size - offset)
        return error_set(err, CODE_IO, "cannot read %zu bytes at %zu of %zu", size, offset,
                         mapping->size);
    /* EFAULT stands for the SIGBUS that touching the bytes would have raised. */
    return size == 0 || populate(mapping->bytes + offset, size, POPULATE_READ) == 0 ||
           error_os(err, errno == EFAULT ? EIO : errno, "cannot read %zu bytes at %zu", size,
                    offset);
}

void mapping_close(struct mapping *mapping)
{
    if (mapping->bytes)
        munmap((void *)mapping->bytes, mapping->size);
    *mapping = (struct mapping){0};
}

void memory_populate(void *bytes, size_t size)
{
    (void)populate(bytes, size, POPULATE_WRITE);
}

void memory_release(void *bytes, size_t size)
{
    size_t page = (size_t)getpagesize();
    size_t lead = -(uintptr_t)bytes % page;
    if (size > lead)
        (void)madvise((uint8_t *)bytes + lead, (size - lead) / page * page, MADV_DONTNEED);
}
