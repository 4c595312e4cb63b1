/* The description as one HTML page, whose script draws it from the JSON inside. */
#include <stdio.h>

#include "commands/inspect/inspect.h"

/* cmake/embed.cmake makes these from the files of the same names. */
extern const char embedded_page_html[];
extern const char embedded_page_css[];
extern const char embedded_page_js[];

/* With no "<" in it, no name can end the script element that holds the JSON. */
static int put_json(const char *bytes, size_t size, void *context)
{
    for (size_t i = 0; i < size; i++)
        fwrite_unlocked(bytes[i] == '<' ? "\\u003c" : &bytes[i], 1, bytes[i] == '<' ? 6 : 1,
                        context);
    return 0;
}

/* Copies the page up to the mark, and returns what follows that. */
static const char *put_up_to(FILE *out, const char *page, const char *mark)
{
    const char *found = strstr(page, mark);
    fwrite(page, 1, (size_t)(found - page), out);
    return found + strlen(mark);
}

static bool put_page(FILE *out, const json_t *document)
{
    const char *rest = put_up_to(out, embedded_page_html, "/* page.css */");
    fputs(embedded_page_css, out);
    rest = put_up_to(out, rest, "/* data */");
    if (json_dump_callback(document, put_json, out, JSON_COMPACT) != 0)
        return false;
    rest = put_up_to(out, rest, "/* page.js */");
    fputs(embedded_page_js, out);
    fputs(rest, out);
    return !ferror(out);
}

bool inspect_write_html(const struct fs *fs, const char *path, const json_t *document,
                        struct error *err)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return error_no_memory(err);
    bool ok = put_page(out, document);
    ok = fclose(out) == 0 && ok;
    ok = ok ? fs_replace_file(fs, path, text, size, NULL, err) : error_no_memory(err);
    free(text);
    return ok;
}
