/* The description as one HTML page, whose script draws it from the JSON inside. */
#include <unistd.h>

#include "commands/inspect/inspect.h"
#include "support/bytes.h"
#include "support/path.h"

/* cmake/embed.cmake makes these from the files of the same names. */
extern const char embedded_page_html[];
extern const char embedded_page_css[];
extern const char embedded_page_js[];

struct output {
    struct file file;
    struct error *err;
    bool ok;
    uint64_t written;
    size_t used;
    char buffer[64 * KIB];
};

static void flush(struct output *out)
{
    out->ok = out->ok && file_write(&out->file, out->buffer, out->used, out->written, out->err);
    out->written += out->used;
    out->used = 0;
}

static void put_bytes(struct output *out, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (out->used == sizeof out->buffer)
            flush(out);
        out->buffer[out->used++] = bytes[i];
    }
}

/* With no "<" in it, no name can end the script element that holds the JSON. */
static int put_json(const char *bytes, size_t size, void *context)
{
    for (size_t i = 0; i < size; i++)
        put_bytes(context, bytes[i] == '<' ? "\\u003c" : &bytes[i], bytes[i] == '<' ? 6 : 1);
    return 0;
}

/* Copies the page up to the mark, and returns what follows that. */
static const char *put_up_to(struct output *out, const char *page, const char *mark)
{
    const char *found = strstr(page, mark);
    put_bytes(out, page, (size_t)(found - page));
    return found + strlen(mark);
}

static void put_page(struct output *out, const json_t *document)
{
    const char *rest = put_up_to(out, embedded_page_html, "/* page.css */");
    put_bytes(out, embedded_page_css, strlen(embedded_page_css));
    rest = put_up_to(out, rest, "/* data */");
    if (json_dump_callback(document, put_json, out, JSON_COMPACT) != 0)
        out->ok = error_no_memory(out->err);
    rest = put_up_to(out, rest, "/* page.js */");
    put_bytes(out, embedded_page_js, strlen(embedded_page_js));
    put_bytes(out, rest, strlen(rest));
    flush(out);
}

bool inspect_write_html(const struct fs *fs, const char *path, const json_t *document,
                        struct error *err)
{
    struct stat status;
    struct path draft;
    bool found;
    if (!fs_stat(fs, path, &status, &found, err) ||
        !path_format(&draft, err, "%s.%d.new", path, (int)getpid()))
        return false;
    if (found && !S_ISREG(status.st_mode))
        return error_set(err, CODE_DESTINATION, "%s is there, and is not a plain file", path);

    struct output out = {.err = err, .ok = true};
    if (!file_create(&out.file, fs, draft.text, NULL, err))
        return false;
    put_page(&out, document);
    file_close(&out.file);
    if (out.ok && fs_rename(fs, draft.text, path, err))
        return true;
    struct error ignored;
    fs_remove(fs, draft.text, &ignored);
    return false;
}
