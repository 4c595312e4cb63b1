/* No checksum covers a chunk's header. What guards it is that each chunk must start where its file
 * left off, and that each file must be closed. */
#include "store/xbstream.h"

#include <inttypes.h>

#include "store/stream_files.h"
#include "store/tape.h"
#include "support/crc.h"
#include "support/path.h"

enum {
    /* Every chunk: the magic, flags, type, path length (4), path. */
    HEADER_FLAGS = 8,
    HEADER_TYPE = 9,
    HEADER_SIZE = 10,
    FLAG_IGNORABLE = 1,
    FLAG_REPLACE = 2,
    /* Then, with data: its length (8), the offset in the file (8), CRC-32 (4). */
    DATA_OFFSET = 8,
    DATA_CRC = 16,
    DATA_HEADER_SIZE = 20,
    /* A sparse chunk's map: bytes to skip (4), bytes to write (4). */
    RUN_SIZE = 8,
    SEEK_SIZE = 8,
};

enum chunk_type {
    CHUNK_PAYLOAD = 'P',
    CHUNK_END = 'E',
    CHUNK_SEEK_OR_SPARSE = 'S',
    CHUNK_RENAME = 'R',
    CHUNK_DELETE = 'D',
};

/* Far above anything real: a chunk is at most one cluster of a delta, a hole is part of a page, and
 * the one file that is ever patched is patched once. */
#define DATA_SIZE_MAX (4 * GIB)
enum { RUNS_MAX = 1 << 20, HOLE_MAX = MIB, PATCHES_MAX = 64 };

struct run {
    uint64_t skip;
    uint64_t size;
};

struct chunk {
    uint8_t flags;
    uint8_t type;
    char path[PATH_IN_BACKUP_MAX];
    uint64_t size;
    uint64_t offset;
    uint32_t crc;
};

struct parser {
    struct reader *reader;
    enum content_place place;
    struct intake *intake;
    struct stream_files files;
    VEC(struct run) runs; /* of the current chunk */
    uint32_t crc;         /* of what was read of it */
};

static bool read_path(struct reader *reader, char *path, struct error *err)
{
    const uint8_t *bytes;
    if (!reader_take(reader, sizeof(uint32_t), &bytes, err))
        return false;
    size_t length = get_le32(bytes);
    if (length >= PATH_IN_BACKUP_MAX)
        return error_set(err, CODE_STREAM_DAMAGED, "a path has %zu bytes", length);
    if (!reader_take(reader, length, &bytes, err))
        return false;
    for (; length > 2 && bytes[0] == '.' && bytes[1] == '/'; length -= 2)
        bytes += 2;
    memcpy(path, bytes, length);
    path[length] = '\0';
    return strlen(path) == length || error_set(err, CODE_UNSAFE_PATH, "a path holds a NUL byte");
}

static bool require_safe(const char *path, struct error *err)
{
    return path_is_safe(path) ||
           error_set(err, CODE_UNSAFE_PATH, "the path \"%s\" is not inside the backup", path);
}

static bool read_header(struct reader *reader, struct chunk *chunk, struct error *err)
{
    if (!reader_fill(reader, HEADER_SIZE, err))
        return false;
    size_t seen = min_u64(reader_available(reader), XBSTREAM_MAGIC_SIZE);
    if (memcmp(reader_bytes(reader), XBSTREAM_MAGIC, seen) != 0)
        return error_set(err, CODE_STREAM_DAMAGED, "it does not begin with " XBSTREAM_MAGIC);

    const uint8_t *header;
    if (!reader_take(reader, HEADER_SIZE, &header, err))
        return false;
    chunk->flags = header[HEADER_FLAGS];
    chunk->type = header[HEADER_TYPE];
    if (!read_path(reader, chunk->path, err))
        return false;
    /* Old releases also stream the info file of --extra-lsndir, under the path that they were given
     * (MDEV-18438). It gets a name that no store lists. */
    if (!path_is_safe(chunk->path) && (ends_with(chunk->path, "/xtrabackup_info") ||
                                       ends_with(chunk->path, "/xtrabackup_info.qp")))
        strcpy(chunk->path, STATE_FOLDER "/stray_info");
    return require_safe(chunk->path, err);
}

static bool read_data_header(struct reader *reader, struct chunk *chunk, struct error *err)
{
    const uint8_t *header;
    if (!reader_take(reader, DATA_HEADER_SIZE, &header, err))
        return false;
    chunk->size = get_le64(header);
    chunk->offset = get_le64(header + DATA_OFFSET);
    chunk->crc = get_le32(header + DATA_CRC);
    return chunk->size <= DATA_SIZE_MAX ||
           error_set(err, CODE_LIMIT, "it claims %" PRIu64 " bytes of data", chunk->size);
}

static bool open_file(struct parser *parser, const struct chunk *chunk, struct stream_file **file,
                      struct error *err)
{
    /* MariaDB's --compress loses the flag when it copies a changed table again. */
    bool may_replace = (chunk->flags & FLAG_REPLACE) || ends_with(chunk->path, ".qp");
    return stream_files_open(&parser->files, chunk->path, may_replace, parser->place, file, err);
}

static bool spool_run(struct parser *parser, struct stream_file *file, uint64_t size,
                      struct error *err)
{
    for (uint64_t done = 0; done < size;) {
        if (!reader_need(parser->reader, 1, err))
            return false;
        const uint8_t *bytes = reader_bytes(parser->reader);
        size_t part = min_u64(size - done, reader_available(parser->reader));
        parser->crc = crc32_zlib(parser->crc, bytes, part);
        parser->intake->position = parser->reader->position;
        if (!content_take(file->content, parser->intake, file->position + done, bytes, part, err))
            return false;
        reader_consume(parser->reader, part);
        done += part;
    }
    return true;
}

static bool locate_run(struct parser *parser, struct stream_file *file, uint64_t size,
                       struct error *err)
{
    struct source_piece piece = {file->position, parser->reader->position, size};
    return reader_skip(parser->reader, size, err) && content_put(file->content, piece, err);
}

static bool write_run(struct parser *parser, struct stream_file *file, struct run run,
                      struct error *err)
{
    file->position += run.skip;
    if (file->position < file->content->size && ++file->patches > PATCHES_MAX)
        return error_set(err, CODE_LIMIT, "the file is patched more than %d times", PATCHES_MAX);
    if (!(parser->place == CONTENT_SPOOL ? spool_run : locate_run)(parser, file, run.size, err))
        return false;
    file->position += run.size;
    return content_extend(file->content, file->position, err);
}

/* Reads the data of `parser->runs`. The chunk's checksum covers the bytes from `covered_from`. */
static bool write_runs(struct parser *parser, const struct chunk *chunk, uint64_t covered_from,
                       struct error *err)
{
    struct stream_file *file = NULL;
    if (!open_file(parser, chunk, &file, err))
        return false;
    if (chunk->offset != file->position)
        return error_set(err, CODE_STREAM_DAMAGED,
                         "it is for offset %" PRIu64 ", but the file is at %" PRIu64, chunk->offset,
                         file->position);
    tape_note_break(file->content, file->position);
    vec_each (run, &parser->runs)
        if (!write_run(parser, file, *run, err))
            return false;

    if (parser->place == CONTENT_SPOOL)
        return parser->crc == chunk->crc ||
               error_set(err, CODE_STREAM_DAMAGED,
                         "its data has checksum %08" PRIx32 ", not %08" PRIx32, parser->crc,
                         chunk->crc);
    struct content_sum sum = {covered_from, parser->reader->position - covered_from, chunk->crc};
    return vec_push(&file->content->sums, sum) || error_no_memory(err);
}

/* Turns the map into runs. Data that the map does not mention follows its last run. */
static bool read_map(struct parser *parser, const struct chunk *chunk, size_t count,
                     struct error *err)
{
    const uint8_t *map;
    if (!reader_take(parser->reader, count * RUN_SIZE, &map, err))
        return false;
    if (!vec_reserve(&parser->runs, count + 1))
        return error_no_memory(err);
    parser->crc = crc32_zlib(0, map, count * RUN_SIZE);
    parser->runs.count = 0;

    uint64_t left = chunk->size;
    for (size_t i = 0; i < count; i++) {
        struct run run = {get_le32(map + i * RUN_SIZE), get_le32(map + i * RUN_SIZE + 4)};
        if (run.skip > HOLE_MAX)
            return error_set(err, CODE_LIMIT, "it claims a hole of %" PRIu64 " bytes", run.skip);
        if (run.size > left)
            return error_set(err, CODE_STREAM_DAMAGED, "its map is longer than its data");
        left -= run.size;
        parser->runs.items[parser->runs.count++] = run;
    }
    if (left > 0)
        parser->runs.items[parser->runs.count++] = (struct run){0, left};
    return true;
}

static bool read_data(struct parser *parser, struct chunk *chunk, size_t map_count,
                      struct error *err)
{
    if (!read_data_header(parser->reader, chunk, err))
        return false;
    uint64_t covered_from = parser->reader->position;
    return read_map(parser, chunk, map_count, err) && write_runs(parser, chunk, covered_from, err);
}

static bool read_seek(struct parser *parser, const struct chunk *chunk, struct error *err)
{
    const uint8_t *bytes;
    struct stream_file *file = NULL;
    if (!reader_take(parser->reader, SEEK_SIZE, &bytes, err) ||
        !open_file(parser, chunk, &file, err))
        return false;
    file->position = get_le64(bytes);
    return file->position <= file->content->size ||
           error_set(err, CODE_STREAM_DAMAGED,
                     "it moves to offset %" PRIu64 " of a file of %" PRIu64 " bytes",
                     file->position, file->content->size);
}

/* The vendors gave one letter two meanings. A seek is short, and always has a chunk after it. */
static bool read_seek_or_sparse(struct parser *parser, struct chunk *chunk, struct error *err)
{
    struct reader *reader = parser->reader;
    if (!reader_need(reader, SEEK_SIZE + XBSTREAM_MAGIC_SIZE, err))
        return false;
    if (memcmp(reader_bytes(reader) + SEEK_SIZE, XBSTREAM_MAGIC, XBSTREAM_MAGIC_SIZE) == 0)
        return read_seek(parser, chunk, err);

    uint32_t count = get_le32(reader_bytes(reader));
    reader_consume(reader, sizeof count);
    if (count > RUNS_MAX)
        return error_set(err, CODE_LIMIT, "it claims %" PRIu32 " holes", count);
    return read_data(parser, chunk, count, err);
}

static bool read_end(struct parser *parser, const struct chunk *chunk, struct error *err)
{
    struct stream_file *file = NULL;
    if (!open_file(parser, chunk, &file, err))
        return false;
    file->is_open = false;
    return content_finish(file->content, parser->intake, err);
}

static bool read_rename(struct parser *parser, const struct chunk *chunk, struct error *err)
{
    char to[PATH_IN_BACKUP_MAX];
    return read_path(parser->reader, to, err) && require_safe(to, err) &&
           stream_files_rename(&parser->files, chunk->path, to, err);
}

static bool read_unknown(struct parser *parser, struct chunk *chunk, struct error *err)
{
    if (!(chunk->flags & FLAG_IGNORABLE))
        return error_set(err, CODE_STREAM_DAMAGED, "it has the unknown type 0x%02x", chunk->type);
    return read_data_header(parser->reader, chunk, err) &&
           reader_skip(parser->reader, chunk->size, err);
}

static bool read_body(struct parser *parser, struct chunk *chunk, struct error *err)
{
    switch (chunk->type) {
    case CHUNK_PAYLOAD:
        return read_data(parser, chunk, 0, err);
    case CHUNK_END:
        return read_end(parser, chunk, err);
    case CHUNK_SEEK_OR_SPARSE:
        return read_seek_or_sparse(parser, chunk, err);
    case CHUNK_RENAME:
        return read_rename(parser, chunk, err);
    case CHUNK_DELETE:
        return stream_files_delete(&parser->files, chunk->path, err);
    default:
        return read_unknown(parser, chunk, err);
    }
}

static bool read_chunks(struct parser *parser, struct error *err)
{
    struct chunk chunk;
    for (;;) {
        if (!reader_fill(parser->reader, 1, err))
            return false;
        if (reader_available(parser->reader) == 0)
            break;
        uint64_t position = parser->reader->position;
        if (!read_header(parser->reader, &chunk, err))
            return error_wrap(err, "chunk at byte %" PRIu64, position);
        if (!read_body(parser, &chunk, err))
            return error_wrap(err, "chunk of %s at byte %" PRIu64, chunk.path, position);
    }
    const struct stream_file *open = stream_files_first_open(&parser->files);
    return !open || error_set(err, CODE_STREAM_CUT, "ends after %" PRIu64 " bytes, before %s does",
                              parser->reader->position, open->path);
}

bool xbstream_list(struct store *store, struct reader *reader, enum content_place place,
                   struct intake *intake, struct error *err)
{
    struct parser parser = {reader, place, intake, .files.store = store};
    struct error later;
    bool ok = read_chunks(&parser, err);
    ok = stream_files_list(&parser.files, ok ? err : &later) && ok;
    stream_files_free(&parser.files);
    vec_free(&parser.runs);
    return ok;
}

static void write_header(FILE *out, enum chunk_type type, const char *path)
{
    uint8_t header[HEADER_SIZE + sizeof(uint32_t)] = XBSTREAM_MAGIC;
    header[HEADER_TYPE] = type;
    put_le32(header + HEADER_SIZE, (uint32_t)strlen(path));
    fwrite(header, sizeof header, 1, out);
    fputs(path, out);
}

void xbstream_write_file(FILE *out, const char *path, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += MIB) {
        size_t part = min_u64(size - done, MIB);
        uint8_t header[DATA_HEADER_SIZE];
        put_le64(header, part);
        put_le64(header + DATA_OFFSET, done);
        put_le32(header + DATA_CRC, crc32_zlib(0, bytes + done, part));
        write_header(out, CHUNK_PAYLOAD, path);
        fwrite(header, sizeof header, 1, out);
        fwrite(bytes + done, part, 1, out);
    }
    write_header(out, CHUNK_END, path);
}
