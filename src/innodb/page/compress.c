#include "innodb/page/compress.h"

#include <lz4.h>
#include <stdlib.h>
#include <zlib.h>
#ifdef HAVE_BZIP2
#include <bzlib.h>
#endif
#ifdef HAVE_LZMA
#include <lzma.h>
#endif
#ifdef HAVE_LZO
#include <lzo/lzo1x.h>
#endif
#ifdef HAVE_SNAPPY
#include <snappy-c.h>
#endif

enum outcome { UNPACKED, NOT_INTACT, OUT_OF_MEMORY };

static enum outcome outcome_of(bool intact, bool out_of_memory)
{
    if (out_of_memory)
        return OUT_OF_MEMORY;
    return intact ? UNPACKED : NOT_INTACT;
}

static size_t pack_zlib(const uint8_t *in, size_t size, uint8_t *out)
{
    uLongf length = COMPRESS_ROOM;
    return compress(out, &length, in, size) == Z_OK ? length : 0;
}

static enum outcome unpack_zlib(const uint8_t *in, size_t size, uint8_t *out, size_t out_size)
{
    uLongf length = out_size;
    int status = uncompress(out, &length, in, size);
    return outcome_of(status == Z_OK && length == out_size, status == Z_MEM_ERROR);
}

static size_t pack_lz4(const uint8_t *in, size_t size, uint8_t *out)
{
    return (size_t)LZ4_compress_default((const char *)in, (char *)out, (int)size, COMPRESS_ROOM);
}

static enum outcome unpack_lz4(const uint8_t *in, size_t size, uint8_t *out, size_t out_size)
{
    int length = LZ4_decompress_safe((const char *)in, (char *)out, (int)size, (int)out_size);
    return outcome_of(length == (int)out_size, false);
}

#ifdef HAVE_LZO
static size_t pack_lzo(const uint8_t *in, size_t size, uint8_t *out)
{
    void *work = malloc(LZO1X_1_15_MEM_COMPRESS);
    lzo_uint length = 0;
    bool ok = work && lzo_init() == LZO_E_OK &&
              lzo1x_1_15_compress(in, size, out, &length, work) == LZO_E_OK;
    free(work);
    return ok ? length : 0;
}

static enum outcome unpack_lzo(const uint8_t *in, size_t size, uint8_t *out, size_t out_size)
{
    lzo_uint length = out_size;
    int status = lzo1x_decompress_safe(in, size, out, &length, NULL);
    return outcome_of(status == LZO_E_OK && length == out_size, false);
}
#endif

#ifdef HAVE_LZMA
/* At the server's highest level a stream asks for a dictionary of 64 MiB. Only a page's worth of it
 * is ever touched. */
#define LZMA_MEMORY_LIMIT (66 * MIB)

static size_t pack_lzma(const uint8_t *in, size_t size, uint8_t *out)
{
    lzma_options_lzma options;
    if (lzma_lzma_preset(&options, LZMA_PRESET_DEFAULT))
        return 0;
    options.dict_size = PAGE_SIZE_MAX; /* the preset's would take longer to clear than to use */
    lzma_filter filters[] = {{LZMA_FILTER_LZMA2, &options}, {LZMA_VLI_UNKNOWN, NULL}};
    size_t length = 0;
    lzma_ret status = lzma_stream_buffer_encode(filters, LZMA_CHECK_NONE, NULL, in, size, out,
                                                &length, COMPRESS_ROOM);
    return status == LZMA_OK ? length : 0;
}

static enum outcome unpack_lzma(const uint8_t *in, size_t size, uint8_t *out, size_t out_size)
{
    uint64_t limit = LZMA_MEMORY_LIMIT;
    size_t used = 0;
    size_t length = 0;
    lzma_ret status =
        lzma_stream_buffer_decode(&limit, 0, NULL, in, &used, size, out, &length, out_size);
    return outcome_of(status == LZMA_OK && length == out_size, status == LZMA_MEM_ERROR);
}
#endif

#ifdef HAVE_BZIP2
enum { BZIP2_SMALLEST_BLOCK = 1 };

static size_t pack_bzip2(const uint8_t *in, size_t size, uint8_t *out)
{
    unsigned length = COMPRESS_ROOM;
    int status = BZ2_bzBuffToBuffCompress((char *)out, &length, library_input(in), (unsigned)size,
                                          BZIP2_SMALLEST_BLOCK, 0, 0);
    return status == BZ_OK ? length : 0;
}

/* The format itself keeps the decoder under 4 MB. */
static enum outcome unpack_bzip2(const uint8_t *in, size_t size, uint8_t *out, size_t out_size)
{
    unsigned length = (unsigned)out_size;
    int status =
        BZ2_bzBuffToBuffDecompress((char *)out, &length, library_input(in), (unsigned)size, 0, 0);
    return outcome_of(status == BZ_OK && length == out_size, status == BZ_MEM_ERROR);
}
#endif

#ifdef HAVE_SNAPPY
static size_t pack_snappy(const uint8_t *in, size_t size, uint8_t *out)
{
    size_t length = COMPRESS_ROOM;
    return snappy_compress((const char *)in, size, (char *)out, &length) == SNAPPY_OK ? length : 0;
}

static enum outcome unpack_snappy(const uint8_t *in, size_t size, uint8_t *out, size_t out_size)
{
    size_t length = out_size;
    snappy_status status = snappy_uncompress((const char *)in, size, (char *)out, &length);
    return outcome_of(status == SNAPPY_OK && length == out_size, false);
}
#endif

static const struct {
    const char *name;
    const char *library;
    bool needs_length;
} facts[COMPRESSION_LAST + 1] = {
    [COMPRESSION_ZLIB] = {"zlib", "zlib", false},
    [COMPRESSION_LZ4] = {"lz4", "liblz4", true},
    [COMPRESSION_LZO] = {"lzo", "liblzo2", true},
    [COMPRESSION_LZMA] = {"lzma", "liblzma", false},
    [COMPRESSION_BZIP2] = {"bzip2", "libbz2", false},
    [COMPRESSION_SNAPPY] = {"snappy", "libsnappy", true},
};

static const struct {
    size_t (*pack)(const uint8_t *in, size_t size, uint8_t *out);
    enum outcome (*unpack)(const uint8_t *in, size_t size, uint8_t *out, size_t out_size);
} built_in[COMPRESSION_LAST + 1] = {
    [COMPRESSION_ZLIB] = {pack_zlib, unpack_zlib},       [COMPRESSION_LZ4] = {pack_lz4, unpack_lz4},
#ifdef HAVE_LZO
    [COMPRESSION_LZO] = {pack_lzo, unpack_lzo},
#endif
#ifdef HAVE_LZMA
    [COMPRESSION_LZMA] = {pack_lzma, unpack_lzma},
#endif
#ifdef HAVE_BZIP2
    [COMPRESSION_BZIP2] = {pack_bzip2, unpack_bzip2},
#endif
#ifdef HAVE_SNAPPY
    [COMPRESSION_SNAPPY] = {pack_snappy, unpack_snappy},
#endif
};

const char *compression_name(enum compression algorithm)
{
    return facts[algorithm].name;
}

bool compression_is_built_in(enum compression algorithm)
{
    return built_in[algorithm].unpack != NULL;
}

bool compression_needs_length(enum compression algorithm)
{
    return facts[algorithm].needs_length;
}

size_t compression_pack(enum compression algorithm, const uint8_t *page, size_t size, uint8_t *out)
{
    return compression_is_built_in(algorithm) ? built_in[algorithm].pack(page, size, out) : 0;
}

bool compression_unpack(enum compression algorithm, const uint8_t *payload, size_t size,
                        uint8_t *out, size_t out_size, bool *intact, struct error *err)
{
    if (!compression_is_built_in(algorithm))
        return error_set(err, CODE_LIBRARY_MISSING,
                         "a page is compressed with %s, and this build lacks %s",
                         facts[algorithm].name, facts[algorithm].library);
    enum outcome outcome = built_in[algorithm].unpack(payload, size, out, out_size);
    *intact = outcome == UNPACKED;
    return outcome != OUT_OF_MEMORY || error_no_memory(err);
}
