/* A folder of its own for each test, real backup chains to copy into it, and ways to damage them.
 *
 * Criterion runs each test in a new process, so the state here belongs to one test. Whatever goes
 * wrong in a helper fails the test. Strings and buffers are freed by scratch_remove(), which a
 * test names as its teardown:
 *
 *     TestSuite(apply, .fini = scratch_remove);
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "support/context.h"

/* The test's folder, made under $TMPDIR on first use. */
const char *scratch_folder(void);
void scratch_remove(void);
/* A path inside the test's folder. */
const char *scratch_path(const char *format, ...) PRINTF_LIKE(1);
/* Any text, such as a path below a fixture. */
const char *scratch_text(const char *format, ...) PRINTF_LIKE(1);
/* The real file system, two threads, 256 MiB, and a spool in the test's folder. The test may
 * change the fields. */
struct context *scratch_context(void);

/* The folder of a chain such as "10.11/small", shared by all tests: never change it. The key path
 * in its backup-my.cnf is another machine's, so pass its keys.txt. */
const char *fixture_path(const char *name);
/* Copies a chain into the test's folder, and returns the copy. Each call makes a new one. */
const char *scratch_copy_fixture(const char *name);

/* Copies a file, or a folder and all below it. `to` must not exist. */
void tree_copy(const char *from, const char *to);
/* Removes a file, or a folder and all below it. It must exist. */
void tree_remove(const char *path);

/* Stands for the names, kinds and contents below a folder, but not their times or modes. */
struct digest {
    uint64_t value;
};

struct digest tree_digest(const char *path);
bool digest_equal(struct digest a, struct digest b);

bool disk_exists(const char *path);
uint64_t disk_size(const char *path);
/* The whole file, with a NUL after its end. `size` may be NULL. */
uint8_t *disk_read(const char *path, size_t *size);
void disk_read_at(const char *path, uint64_t offset, void *bytes, size_t size);
/* Creates or replaces a file, and makes the folders above it. */
void disk_write(const char *path, const void *bytes, size_t size);
void disk_write_text(const char *path, const char *text);
void disk_write_at(const char *path, uint64_t offset, const void *bytes, size_t size);
/* Inverts every bit of one byte. */
void disk_flip(const char *path, uint64_t offset);
void disk_cut(const char *path, uint64_t size);
