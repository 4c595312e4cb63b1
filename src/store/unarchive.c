#include "store/unarchive.h"

#include <errno.h>
#include <inttypes.h>

struct filter_reader {
    struct reader reader;
    struct unarchiver unarchiver;
    bool has_begun;
};

static la_ssize_t give_bytes(struct archive *archive, void *context, const void **out)
{
    (void)archive;
    struct unarchiver *self = context;
    self->input_failed = self->input_failed || !reader_fill(self->input, 1, &self->input_error);
    if (self->input_failed)
        return ARCHIVE_FATAL;

    const uint8_t *bytes = reader_bytes(self->input);
    size_t size = reader_available(self->input);
    size_t used = size;
    while (used > 0 && bytes[used - 1] == 0)
        used--;
    if (used > 0)
        self->data_end = self->input->position + used;
    self->ran_out = size == 0;
    reader_consume(self->input, size);
    *out = bytes;
    return (la_ssize_t)size;
}

/* The library answers a skip of nothing with a read, which then reports the failure. */
static la_int64_t skip_bytes(struct archive *archive, void *context, la_int64_t size)
{
    (void)archive;
    struct unarchiver *self = context;
    self->input_failed =
        self->input_failed || !reader_skip(self->input, (uint64_t)size, &self->input_error);
    return self->input_failed ? 0 : size;
}

bool unarchiver_open(struct unarchiver *self, struct reader *input, const char *format,
                     int (*support)(struct archive *archive), struct error *err)
{
    *self = (struct unarchiver){archive_read_new(), input, .format = format};
    if (!self->archive || archive_read_support_format_raw(self->archive) != ARCHIVE_OK)
        return error_no_memory(err);
    /* A warning here means that the library would start a program to do the work. */
    if (support(self->archive) != ARCHIVE_OK)
        return error_set(err, CODE_UNSUPPORTED, "this machine's libarchive cannot read %s", format);
    return archive_read_open2(self->archive, self, NULL, give_bytes, skip_bytes, NULL) ==
               ARCHIVE_OK ||
           unarchiver_fail(self, err);
}

void unarchiver_close(struct unarchiver *self)
{
    archive_read_free(self->archive);
    self->archive = NULL;
}

bool unarchiver_fail(const struct unarchiver *self, struct error *err)
{
    if (self->input_failed) {
        *err = self->input_error;
        return false;
    }
    if (archive_errno(self->archive) == ENOMEM)
        return error_no_memory(err);
    if (self->ran_out)
        return error_set(err, CODE_STREAM_CUT, "%s: ends early, after %" PRIu64 " bytes",
                         self->format, self->input->position);
    const char *cause = archive_error_string(self->archive);
    return error_set(err, CODE_PACKED_DAMAGED, "%s: %s", self->format,
                     cause ? cause : "invalid data");
}

bool unarchiver_finish(struct unarchiver *self, struct error *err)
{
    uint64_t end = (uint64_t)archive_filter_bytes(self->archive, -1);
    const void *ignored;
    while (self->data_end <= end && !self->ran_out)
        if (give_bytes(self->archive, self, &ignored) < 0)
            return unarchiver_fail(self, err);
    return self->data_end <= end ||
           error_set(err, CODE_PACKED_DAMAGED, "%s: it ends at byte %" PRIu64 ", but more follows",
                     self->format, end);
}

static bool produce_filtered(struct reader *reader, struct error *err)
{
    struct filter_reader *self = (struct filter_reader *)reader;
    struct archive *archive = self->unarchiver.archive;
    if (!self->has_begun) {
        struct archive_entry *entry;
        if (archive_read_next_header(archive, &entry) != ARCHIVE_OK)
            return unarchiver_fail(&self->unarchiver, err);
        /* Bytes that the filter does not know would be handed on as they are. */
        if (archive_filter_code(archive, 0) == ARCHIVE_FILTER_NONE)
            return unarchiver_fail(&self->unarchiver, err);
        self->has_begun = true;
    }

    uint8_t *room = reader_room(reader, READER_STEP);
    if (!room)
        return error_no_memory(err);
    la_ssize_t size = archive_read_data(archive, room, READER_STEP);
    if (size < 0)
        return unarchiver_fail(&self->unarchiver, err);
    reader->end += (size_t)size;
    reader->ended = size == 0;
    return size > 0 || unarchiver_finish(&self->unarchiver, err);
}

static void release_filter(struct reader *reader)
{
    unarchiver_close(&((struct filter_reader *)reader)->unarchiver);
}

bool unarchiver_push(struct reader **stack, const char *format,
                     int (*support)(struct archive *archive), struct error *err)
{
    struct filter_reader *self = reader_push(stack, sizeof *self, produce_filtered);
    if (!self)
        return error_no_memory(err);
    self->reader.release = release_filter;
    return unarchiver_open(&self->unarchiver, self->reader.input, format, support, err);
}
