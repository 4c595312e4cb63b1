/* What the tests of the store share: the store under test, and bytes built by hand. */
#pragma once

#include <criterion/criterion.h>
#include <errno.h>
#include <lz4frame.h>
#include <zlib.h>
#include <zstd.h>

#include "helpers/scratch.h"
#include "store/decoder.h"
#include "store/store.h"
#include "support/path.h"

static struct store store;
static struct error err;

static inline void close_and_remove(void)
{
    store_close(&store);
    scratch_remove();
}

static inline bool try_open(const char *path)
{
    store_close(&store);
    return store_open(&store, scratch_context(), path, &err);
}

static inline void must_open(const char *path)
{
    cr_assert(try_open(path), "%s", err.text);
}

static inline void expect_failure(bool ok, enum code code, const char *words)
{
    cr_assert_not(ok, "no error about \"%s\"", words);
    cr_expect_eq(err.code, code, "%s: %s", code_info(err.code)->text, err.text);
    cr_expect(strstr(err.text, words), "no \"%s\" in: %s", words, err.text);
}

static inline void expect_refusal(const char *path, enum code code, const char *words)
{
    expect_failure(try_open(path), code, words);
}

static inline const struct store_entry *entry(const char *path)
{
    const struct store_entry *found = store_find(&store, path);
    cr_assert(found, "no entry %s", path);
    return found;
}

/* The paths, with blanks between them. */
static inline const char *listing(void)
{
    const char *text = "";
    for (size_t i = 0; i < store.count; i++)
        text = scratch_text("%s%s%s", text, i ? " " : "", store.entries[i].path);
    return text;
}

static inline void expect_bytes(const char *path, const void *expected, size_t expected_size)
{
    uint8_t *bytes;
    size_t size;
    cr_assert(store_read_entry(&store, entry(path), GIB, &bytes, &size, &err), "%s", err.text);
    cr_assert_eq(size, expected_size, "%s has %zu bytes", path, size);
    cr_expect(memcmp(bytes, expected, size) == 0 && bytes[size] == '\0', "%s differs", path);
    free(bytes);
}

static inline void expect_text(const char *path, const char *text)
{
    expect_bytes(path, text, strlen(text));
}

enum { BLOB_MAX = 4 * MIB };

/* Too large for a stack. */
struct blob {
    size_t size;
    uint8_t bytes[BLOB_MAX];
};

static inline void add(struct blob *blob, const void *bytes, size_t size)
{
    cr_assert_leq(size, BLOB_MAX - blob->size);
    memcpy(blob->bytes + blob->size, bytes, size);
    blob->size += size;
}

static inline void add_text(struct blob *blob, const char *text)
{
    add(blob, text, strlen(text));
}

static inline void add_le(struct blob *blob, uint64_t value, size_t size)
{
    uint8_t bytes[sizeof value];
    put_le64(bytes, value);
    add(blob, bytes, size);
}

/* Bytes that do not compress, around a stretch of zeros. */
static inline void add_sample(struct blob *blob, size_t size)
{
    for (size_t i = 0; i < size; i++)
        blob->bytes[blob->size++] = i > size / 4 && i < size / 4 * 3 ? 0 : (uint8_t)mix_u64(i + 1);
}

/* One frame of gzip, zstd or lz4. */
static inline void add_frame(struct blob *blob, enum packing packing, const void *bytes,
                             size_t size)
{
    uint8_t *out = blob->bytes + blob->size;
    size_t room = BLOB_MAX - blob->size;
    size_t made;
    if (packing == PACKING_ZSTD) {
        made = ZSTD_compress(out, room, bytes, size, 1);
    } else if (packing == PACKING_LZ4) {
        made = LZ4F_compressFrame(out, room, bytes, size, NULL);
    } else {
        enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS };
        z_stream z = {.next_in = (Bytef *)bytes,
                      .avail_in = (uInt)size,
                      .next_out = out,
                      .avail_out = (uInt)room};
        cr_assert_eq(deflateInit2(&z, 1, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL, 0), Z_OK);
        gz_header header = {.name = (Bytef *)"name"};
        cr_assert_eq(deflateSetHeader(&z, &header), Z_OK);
        cr_assert_eq(deflate(&z, Z_FINISH), Z_STREAM_END);
        made = z.total_out;
        deflateEnd(&z);
    }
    cr_assert_leq(made, room);
    blob->size += made;
}

static inline const char *save(const struct blob *blob, const char *name)
{
    const char *path = scratch_path("%s", name);
    disk_write(path, blob->bytes, blob->size);
    return path;
}
