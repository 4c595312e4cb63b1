#include "helpers/scratch.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <isa-l/crc64.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* CMake sets both. These serve a test that is compiled by hand and run from the project's root. */
#ifndef FIXTURE_FOLDER
#define FIXTURE_FOLDER "fixtures"
#define FIXTURE_CACHE "build/fixtures"
#endif

enum { CONTEXT_THREADS = 2, CONTEXT_MEMORY = 256 << 20, READ_SIZE = 1 << 16 };

struct allocation {
    struct allocation *next;
    _Alignas(max_align_t) uint8_t bytes[];
};

static struct scratch {
    const char *folder;
    struct allocation *allocations;
    struct context context;
    struct spool spool;
    unsigned copies;
} scratch;

static void *allocate(size_t size)
{
    struct allocation *allocation = calloc(1, sizeof *allocation + size);
    if (!allocation)
        abort();
    allocation->next = scratch.allocations;
    scratch.allocations = allocation;
    return allocation->bytes;
}

/* Criterion reports each assertion that holds to its parent, which is too slow for every call. */
static void require(bool ok, const char *action, const char *path)
{
    if (!ok)
        cr_assert_fail("cannot %s %s: %s", action, path, strerror(errno));
}

static __attribute__((format(printf, 1, 0))) char *format_text(const char *format, va_list list)
{
    char *text;
    if (vasprintf(&text, format, list) < 0)
        abort();
    size_t size = strlen(text) + 1;
    char *kept = memcpy(allocate(size), text, size);
    free(text);
    return kept;
}

const char *scratch_text(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    const char *text = format_text(format, list);
    va_end(list);
    return text;
}

const char *scratch_path(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    const char *name = format_text(format, list);
    va_end(list);
    return scratch_text("%s/%s", scratch_folder(), name);
}

const char *scratch_folder(void)
{
    if (!scratch.folder) {
        const char *parent = getenv("TMPDIR");
        char *path = (char *)scratch_text("%s/xbprepare-test-XXXXXX", parent ? parent : "/tmp");
        require(mkdtemp(path), "make", path);
        scratch.folder = path;
    }
    return scratch.folder;
}

void scratch_remove(void)
{
    if (scratch.context.spool)
        spool_close(&scratch.spool);
    if (scratch.folder)
        tree_remove(scratch.folder);
    while (scratch.allocations) {
        struct allocation *next = scratch.allocations->next;
        free(scratch.allocations);
        scratch.allocations = next;
    }
    scratch = (struct scratch){0};
}

struct context *scratch_context(void)
{
    if (!scratch.context.spool) {
        spool_init(&scratch.spool, fs_system(), scratch_folder());
        scratch.context = (struct context){.fs = fs_system(),
                                           .threads = CONTEXT_THREADS,
                                           .memory = CONTEXT_MEMORY,
                                           .spool = &scratch.spool};
    }
    return &scratch.context;
}

static void run_program(const char *const *words)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    errno = posix_spawnp(&child, words[0], &actions, NULL, (char *const *)words, environ);
    require(errno == 0, "start", words[0]);
    posix_spawn_file_actions_destroy(&actions);

    int status;
    while (waitpid(child, &status, 0) < 0)
        require(errno == EINTR, "wait for", words[0]);
    if (status != 0)
        cr_assert_fail("%s %s failed", words[0], words[1]);
}

const char *fixture_path(const char *name)
{
    const char *path = scratch_text("%s/%s", FIXTURE_CACHE, name);
    if (!disk_exists(path))
        run_program((const char *[]){FIXTURE_FOLDER "/unpack", name, FIXTURE_CACHE, NULL});
    return path;
}

const char *scratch_copy_fixture(const char *name)
{
    const char *copy = scratch_path("chain%u", ++scratch.copies);
    tree_copy(fixture_path(name), copy);
    return copy;
}

void tree_copy(const char *from, const char *to)
{
    run_program((const char *[]){"cp", "-RT", "--", from, to, NULL});
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static FTS *walk(const char *path)
{
    require(disk_exists(path), "find", path);
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
    require(tree, "list", path);
    return tree;
}

void tree_remove(const char *path)
{
    FTS *tree = walk(path);
    for (FTSENT *entry; (entry = fts_read(tree));) {
        /* A test may have made a folder read-only. */
        bool ok = entry->fts_info == FTS_D ? chmod(entry->fts_path, S_IRWXU) == 0
                                           : remove(entry->fts_path) == 0;
        require(ok, "remove", entry->fts_path);
    }
    fts_close(tree);
}

static int open_file(const char *path, int flags)
{
    int fd = open(path, flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
    require(fd >= 0, "open", path);
    return fd;
}

static uint64_t digest_file(uint64_t crc, const char *path)
{
    uint8_t buffer[READ_SIZE];
    int fd = open_file(path, O_RDONLY);
    ssize_t size;
    while ((size = read(fd, buffer, sizeof buffer)) > 0)
        crc = crc64_ecma_refl(crc, buffer, (uint64_t)size);
    require(size == 0, "read", path);
    close(fd);
    return crc;
}

struct digest tree_digest(const char *path)
{
    uint64_t crc = 0;
    FTS *tree = walk(path);
    for (FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_level > 0)
            crc = crc64_ecma_refl(crc, (uint8_t *)entry->fts_name, entry->fts_namelen + 1U);
        crc = crc64_ecma_refl(crc, (uint8_t *)&entry->fts_info, sizeof entry->fts_info);
        if (entry->fts_info == FTS_F)
            crc = digest_file(crc, entry->fts_path);
    }
    fts_close(tree);
    return (struct digest){crc};
}

bool digest_equal(struct digest a, struct digest b)
{
    return a.value == b.value;
}

bool disk_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

uint64_t disk_size(const char *path)
{
    struct stat status = {0};
    require(stat(path, &status) == 0, "find", path);
    return (uint64_t)status.st_size;
}

void disk_read_at(const char *path, uint64_t offset, void *bytes, size_t size)
{
    int fd = open_file(path, O_RDONLY);
    require(pread(fd, bytes, size, (off_t)offset) == (ssize_t)size, "read enough of", path);
    close(fd);
}

uint8_t *disk_read(const char *path, size_t *size)
{
    size_t length = disk_size(path);
    uint8_t *bytes = allocate(length + 1);
    disk_read_at(path, 0, bytes, length);
    if (size)
        *size = length;
    return bytes;
}

void disk_write_at(const char *path, uint64_t offset, const void *bytes, size_t size)
{
    int fd = open_file(path, O_WRONLY);
    require(pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size, "write", path);
    close(fd);
}

static void make_folders_above(const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        const char *folder = scratch_text("%.*s", (int)(slash - path), path);
        require(disk_exists(folder) || mkdir(folder, S_IRWXU) == 0, "make", folder);
    }
}

void disk_write(const char *path, const void *bytes, size_t size)
{
    make_folders_above(path);
    close(open_file(path, O_WRONLY | O_CREAT | O_TRUNC));
    if (size > 0)
        disk_write_at(path, 0, bytes, size);
}

void disk_write_text(const char *path, const char *text)
{
    disk_write(path, text, strlen(text));
}

void disk_flip(const char *path, uint64_t offset)
{
    uint8_t byte = 0;
    disk_read_at(path, offset, &byte, 1);
    byte = (uint8_t)~byte;
    disk_write_at(path, offset, &byte, 1);
}

void disk_cut(const char *path, uint64_t size)
{
    require(truncate(path, (off_t)size) == 0, "cut", path);
}
