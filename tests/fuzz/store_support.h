/* A file system in memory for the store's fuzz targets: every path is the fuzzer's input, and the
 * spool is a small disk that forgets what is written. */
#pragma once

#include <errno.h>
#include <stdlib.h>

#include "store/tape.h"
#include "support/bytes.h"

enum { INPUT_FD = 0, SPOOL_FD = 1, DISK_SIZE = 8 * MIB, READ_LIMIT = MIB };

struct memory_fs {
    struct fs fs;
    const uint8_t *bytes;
    size_t size;
    size_t piped; /* how much was read in order */
    struct spool spool;
};

static inline int64_t read_input(const struct memory_fs *memory, const struct fs_call *call,
                                 uint64_t offset)
{
    size_t size = offset < memory->size ? min_u64(call->size, memory->size - offset) : 0;
    if (size > 0)
        memcpy(call->buffer, memory->bytes + offset, size);
    return (int64_t)size;
}

static inline int64_t memory_call(const struct fs *fs, const struct fs_call *call)
{
    struct memory_fs *memory = (struct memory_fs *)fs;
    switch (call->op) {
    case FS_OPEN:
        return INPUT_FD;
    case FS_TEMPORARY:
        return SPOOL_FD;
    case FS_CLOSE:
        return 0;
    case FS_STAT:
        *(struct stat *)call->buffer =
            (struct stat){.st_mode = S_IFREG, .st_size = (off_t)memory->size};
        return 0;
    case FS_FREE_SPACE:
        return DISK_SIZE - (int64_t)min_u64(memory->spool.size, DISK_SIZE);
    case FS_WRITE:
        return (int64_t)call->size;
    case FS_READ:
        if (call->fd == INPUT_FD)
            return read_input(memory, call, call->offset);
        if (call->offset + call->size > memory->spool.size)
            abort();
        memset(call->buffer, 0, call->size);
        return (int64_t)call->size;
    case FS_READ_NEXT: {
        int64_t size = read_input(memory, call, memory->piped);
        memory->piped += (size_t)size;
        return size;
    }
    default:
        return -ENOSYS;
    }
}

/* Each stretch must begin where the one before it ended. */
static inline bool follow_stretch(void *context, unsigned worker, size_t item, uint64_t start,
                                  uint64_t end, struct error *err)
{
    (void)worker;
    (void)item;
    (void)err;
    uint64_t *reached = context;
    if (start != *reached || end <= start)
        abort();
    *reached = end;
    return true;
}

/* Opens the input as `name`, unpacks it and reads what it lists. */
static inline void fuzz_store(const char *name, const uint8_t *bytes, size_t size)
{
    static const uint8_t key[] = "0123456789abcdef0123456789abcdef";
    struct memory_fs memory = {.fs = {memory_call}, .bytes = bytes, .size = size};
    spool_init(&memory.spool, &memory.fs, "spool");
    struct context context = {.fs = &memory.fs, .threads = 1, .spool = &memory.spool};
    struct store store;
    struct error err;
    if (store_open_planned(&store, &context, name, &(struct store_plan){.reads_again = true}, &err))
        store_unpack(&store, key, sizeof key - 1, &err);

    for (size_t i = 0; i < store.count; i++) {
        const struct store_entry *entry = &store.entries[i];
        uint8_t *content;
        size_t content_size;
        uint64_t reached = 0;
        if (store_entry_is_taped(entry))
            tape_play(&context, &entry, 1, follow_stretch, &reached, &err);
        /* An I/O error here would be a piece that lies outside the input. */
        if (store_find(&store, entry->path) != entry ||
            (!store_read_entry(&store, entry, READ_LIMIT, &content, &content_size, &err) &&
             err.code == CODE_IO))
            abort();
        free(content);
    }
    store_close(&store);
    spool_close(&memory.spool);
}
