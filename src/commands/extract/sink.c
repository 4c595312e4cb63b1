#include "commands/extract/sink.h"

#include <errno.h>

bool sink_create(struct sink *sink, const struct fs *fs, const char *path, struct error *err)
{
    *sink = (struct sink){0};
    return file_create(&sink->file, fs, path, NULL, err);
}

bool sink_drain(struct sink *sink, struct text *text, struct error *err)
{
    if (!text_ok(text, err))
        return false;
    if (!text->size)
        return true;
    if (!sink->stream && !file_write(&sink->file, text->bytes, text->size, sink->size, err))
        return false;
    if (sink->stream &&
        (fwrite(text->bytes, 1, text->size, sink->stream) < text->size || fflush(sink->stream))) {
        int cause = errno;
        error_format(err, CODE_IO, cause, "standard output could not be written");
        if (cause == EPIPE)
            err->hint = "the program that reads it has ended: see its message";
        return false;
    }
    sink->size += text->size;
    text->size = 0;
    return true;
}

bool sink_rewind(struct sink *sink, uint64_t size, struct error *err)
{
    sink->size = size;
    return file_resize(&sink->file, size, err);
}

void sink_close(struct sink *sink)
{
    file_close(&sink->file);
    *sink = (struct sink){0};
}
