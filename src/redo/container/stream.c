/* The container of MariaDB 10.8 and later: mtrs back to back, each with its own checksum. They are
 * checked and decrypted only as they are taken, since that needs to know where one starts. */
#include <inttypes.h>

#include "redo/container/reader.h"
#include "redo/physical/record.h"
#include "support/crc.h"

/* A guess may look at each loaded byte this often, on average. */
enum { GUESS_EFFORT = 4 };

/* What follows the records: terminator, nonce and CRC. */
static size_t trailer_size(const struct log_file *log)
{
    return 1 + (log->header->encrypted ? STREAM_NONCE_SIZE : 0) + LOG_CRC_SIZE;
}

static bool fetch(struct log_reader *reader, size_t size, struct error *err)
{
    const struct log_file *log = reader->log;
    uint64_t offset = STREAM_START + log_reader_end(reader);
    return (vec_reserve(&reader->bytes, reader->bytes.count + size + 1) || error_no_memory(err)) &&
           source_read(log->source, reader->bytes.items + reader->bytes.count, size, offset, err);
}

static void load(struct log_reader *reader, uint64_t end)
{
    const struct log_file *log = reader->log;
    size_t size = min_u64(end, log->end) - log_reader_end(reader);
    if (!fetch(reader, size, &reader->load_limit.why)) {
        reader->load_limit.kind = STOP_ERROR;
        return;
    }
    reader->bytes.count += size;
    reader->loaded_lsn += size;
    if (log_reader_end(reader) == log->end)
        reader->load_limit.kind = STOP_FILE_END;
}

static struct unread loaded_from(const struct log_reader *reader, uint64_t position)
{
    const uint8_t *bytes = reader->bytes.items;
    return (struct unread){bytes + (position - reader->start), bytes + reader->bytes.count};
}

/* Hops to the terminator by the records' lengths, which are never encrypted. */
static enum mtr_status skip_records(struct unread *in)
{
    struct unread body;
    while (in->at<in->end && * in->at> RECORD_TERMINATOR_MAX) {
        enum mtr_status status = read_record(in, &body);
        if (status != MTR_WHOLE)
            return status;
    }
    return in->at < in->end ? MTR_WHOLE : MTR_INCOMPLETE;
}

static enum mtr_status check_trailer(const struct log_file *log, struct unread mtr,
                                     size_t records_size)
{
    const uint8_t *terminator = mtr.at + records_size;
    if (records_size == 0 || *terminator != STREAM_TERMINATOR)
        return MTR_FAILED;
    if (span_size(mtr) - records_size < trailer_size(log))
        return MTR_INCOMPLETE;
    uint32_t crc = crc32c_short(mtr.at, records_size);
    if (log->header->encrypted)
        crc = crc32c(crc, terminator + 1, STREAM_NONCE_SIZE);
    return crc == get_be32(terminator + trailer_size(log) - LOG_CRC_SIZE) ? MTR_WHOLE : MTR_FAILED;
}

/* Checks the mtr at the start of `mtr`. `*records_size` is also how far a failed check looked. */
static enum mtr_status check_mtr(const struct log_file *log, struct unread mtr,
                                 size_t *records_size)
{
    struct unread rest = mtr;
    enum mtr_status status = skip_records(&rest);
    *records_size = (size_t)(rest.at - mtr.at);
    return status == MTR_WHOLE ? check_trailer(log, mtr, *records_size) : status;
}

/* Tries each place that has a terminator one trailer before it. Inside a long mtr there are too
 * many of those. But a false start there soon falls in step with the true records, and so leads to
 * the true terminator: the nearest such one serves if the effort runs out. */
static uint64_t guess(struct log_reader *reader, uint64_t begin, uint64_t end)
{
    const struct log_file *log = reader->log;
    size_t trailer = trailer_size(log);
    log_reader_seek(reader, begin - trailer);
    load(reader, end);
    if (reader->bytes.count <= trailer)
        return POSITION_NONE;

    struct unread all = loaded_from(reader, reader->start);
    const uint8_t *last = all.end - trailer;
    const uint8_t *nearest = last;
    size_t effort = 0;
    for (const uint8_t *at = all.at; effort < GUESS_EFFORT * span_size(all); at++) {
        at = memchr(at, STREAM_TERMINATOR, (size_t)(nearest - at));
        if (!at)
            break;
        size_t size;
        if (check_mtr(log, (struct unread){at + trailer, all.end}, &size) == MTR_WHOLE)
            return begin + (size_t)(at - all.at);
        effort += size;

        const uint8_t *reached = at + trailer + size;
        if (reached < nearest && *reached == STREAM_TERMINATOR) {
            if (check_mtr(log, (struct unread){reached + trailer, all.end}, &size) == MTR_WHOLE)
                nearest = reached;
            effort += size;
        }
    }
    return nearest < last ? begin + (size_t)(nearest - all.at) : POSITION_NONE;
}

/* The newer encryption: all that follows the records' lengths is one message. */
static bool decrypt_joined(struct log_reader *reader, uint8_t *mtr, size_t size, struct stop *stop)
{
    if (!vec_reserve(&reader->message, size))
        return stop_no_memory(stop);
    uint8_t iv[CIPHER_IV_SIZE] = {0};
    memcpy(iv, mtr + size + 1, STREAM_NONCE_SIZE);

    struct unread body;
    uint8_t *message = reader->message.items;
    uint8_t *next = message;
    for (struct unread in = {mtr, mtr + size}; in.at < in.end;) {
        bool first = in.at == mtr;
        if (read_record(&in, &body) != MTR_WHOLE)
            break;
        if (first)
            memcpy(iv + STREAM_NONCE_SIZE, mtr, (size_t)(body.at - mtr));
        next = mempcpy(next, body.at, span_size(body));
    }
    if (!log_reader_decrypt(reader, iv, message, (size_t)(next - message), stop))
        return false;

    for (struct unread in = {mtr, mtr + size};
         in.at < in.end && read_record(&in, &body) == MTR_WHOLE;) {
        memcpy(mtr + (body.at - mtr), message, span_size(body));
        message += span_size(body);
    }
    return true;
}

/* The older encryption: the payload of each page record is a message. */
static bool decrypt_each(struct log_reader *reader, uint8_t *mtr, size_t size, struct stop *stop)
{
    uint8_t iv[CIPHER_IV_SIZE];
    memcpy(iv, mtr + size + 1, STREAM_NONCE_SIZE);
    bool has_page = false;

    for (struct unread in = {mtr, mtr + size}; in.at < in.end;) {
        bool names_page = !(*in.at & RECORD_FLAG);
        struct unread body;
        uint32_t space;
        uint32_t page;
        if (read_record(&in, &body) != MTR_WHOLE)
            break;
        if (names_page) {
            if (!read_varint(&body, &space) || !read_varint(&body, &page))
                break; /* split() will refuse it */
            put_be32(iv + STREAM_NONCE_SIZE, space);
            put_be32(iv + STREAM_NONCE_SIZE + sizeof space, page);
            has_page = true;
        }
        if (has_page &&
            !log_reader_decrypt(reader, iv, mtr + (body.at - mtr), span_size(body), stop))
            return false;
    }
    return true;
}

static bool decrypt(struct log_reader *reader, uint64_t position, struct stop *stop)
{
    const struct log_header *header = reader->log->header;
    uint8_t *mtr = reader->bytes.items + (position - reader->start);
    if (!log_reader_use_key(reader, header->key_version, stop))
        return false;
    return header->code == FORMAT_10_8_SEALED
               ? decrypt_joined(reader, mtr, reader->plain_size, stop)
               : decrypt_each(reader, mtr, reader->plain_size, stop);
}

static enum mtr_status bad_checksum(const struct log_reader *reader, uint64_t position,
                                    struct stop *stop)
{
    (void)stop_damaged(stop, STOP_CHECKSUM,
                       "fails a checksum in the mini-transaction at LSN %" PRIu64,
                       position_lsn(reader->log, position));
    return MTR_FAILED;
}

static enum mtr_status check_then_split(struct log_reader *reader, uint64_t position,
                                        struct stop *stop)
{
    const struct log_file *log = reader->log;
    struct unread mtr = loaded_from(reader, position);
    enum mtr_status status = check_mtr(log, mtr, &reader->plain_size);
    if (status == MTR_FAILED)
        return bad_checksum(reader, position, stop);
    if (status == MTR_INCOMPLETE || log->locked)
        return status;
    if (log->header->encrypted && !decrypt(reader, position, stop))
        return MTR_FAILED;

    size_t size;
    status = log->records->split(mtr.at, span_size(mtr), &reader->parts, &size, &stop->why);
    return status == MTR_FAILED ? log_reader_bad_records(reader, position, stop) : status;
}

/* Splitting finds the terminator too, which saves a plain log one pass over its records. */
static bool split_then_check(struct log_reader *reader, uint64_t position, struct stop *stop)
{
    const struct log_file *log = reader->log;
    struct unread mtr = loaded_from(reader, position);
    size_t size;
    if (log->records->split(mtr.at, span_size(mtr), &reader->parts, &size, &stop->why) != MTR_WHOLE)
        return false;
    reader->plain_size = size - 1;
    if (check_trailer(log, mtr, reader->plain_size) == MTR_WHOLE)
        return true;
    reader->parts.pieces.count = reader->parts.file_ops.count = 0;
    return false;
}

static enum mtr_status take(struct log_reader *reader, uint64_t position, size_t *size,
                            struct stop *stop)
{
    const struct log_file *log = reader->log;
    bool plain = !log->header->encrypted && !log->locked;
    enum mtr_status status = plain && split_then_check(reader, position, stop)
                                 ? MTR_WHOLE
                                 : check_then_split(reader, position, stop);
    *size = reader->plain_size + trailer_size(log);
    return status;
}

const struct container *container_stream(void)
{
    static const struct container container = {load, guess, take};
    return &container;
}
