#include "meta/option_file.h"

#include <errno.h>

#include "meta/text.h"
#include "support/path.h"

#define BLANKS " \t\r\v\f"

enum {
    DEPTH_MAX = 10, /* the server's own limit */
    FILES_MAX = 1000,
};

/* One line */

static char *trim_end(char *text)
{
    for (size_t length = strlen(text); length && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static char *trim(char *text)
{
    return trim_end(text + strspn(text, BLANKS));
}

/* A quote protects a "#" wherever it opens, and even if it is never closed. */
static void cut_comment(char *text)
{
    for (char quote = '\0'; *text; text++) {
        if (!quote && *text == '#') {
            *text = '\0';
            return;
        }
        if (quote && *text == '\\' && text[1])
            text++;
        else if (*text == quote)
            quote = '\0';
        else if (!quote && strchr("\"'", *text))
            quote = *text;
    }
}

static char *unquote(char *value)
{
    size_t length = strlen(value);
    if (length < 2 || !strchr("\"'", *value) || value[length - 1] != *value)
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

/* A backslash before any other letter stays. */
static char *unescape(char *value)
{
    static const char letters[] = "ntrbs\"'\\";
    static const char meanings[] = "\n\t\r\b \"'\\";
    char *to = value;
    for (const char *from = value; *from; from++) {
        const char *letter = *from == '\\' && from[1] ? strchr(letters, from[1]) : NULL;
        *to++ = *(letter ? &meanings[letter - letters] : from);
        from += letter != NULL;
    }
    *to = '\0';
    return value;
}

static struct option_line parse_directive(char *text)
{
    char *argument = text;
    const char *word = strsep(&argument, BLANKS);
    enum option_line_kind kind = same_text(word, "include")      ? OPTION_LINE_INCLUDE
                                 : same_text(word, "includedir") ? OPTION_LINE_INCLUDE_FOLDER
                                                                 : OPTION_LINE_EMPTY;
    return (struct option_line){kind, argument ? trim(argument) : text + strlen(text), NULL};
}

struct option_line option_line_parse(char *line)
{
    line = trim(line);
    if (!*line || *line == '#' || *line == ';')
        return (struct option_line){OPTION_LINE_EMPTY, line, NULL};
    if (*line == '!' || *line == '?')
        return parse_directive(trim(line + 1));
    if (*line == '[') {
        char *rest = line + 1;
        char *name = trim_end(strsep(&rest, "]"));
        return (struct option_line){rest ? OPTION_LINE_GROUP : OPTION_LINE_OPEN_GROUP, name, NULL};
    }
    cut_comment(line);
    char *name = trim(strsep(&line, "="));
    return (struct option_line){OPTION_LINE_SETTING, name,
                                line ? unescape(unquote(trim(line))) : NULL};
}

/* Files */

struct reading {
    const struct fs *fs;
    option_visitor *visit;
    void *context;
    struct report *report;
    unsigned files;
    unsigned depth;
};

static bool read_file(struct reading *reading, const char *path, struct error *err);

/* A server gives up on an included file at its first fault, and goes on with the one that named it.
 * A file that we may not read is another matter: the server's user may well be allowed to. */
static bool include_file(struct reading *reading, const char *path, struct error *err)
{
    if (++reading->files > FILES_MAX)
        return error_set(err, CODE_USAGE, "%s: option files include each other without end", path);
    reading->depth++;
    bool ok = read_file(reading, path, err);
    reading->depth--;
    if (ok || err->code != CODE_USAGE || reading->files > FILES_MAX)
        return ok;
    report_add(reading->report, CODE_OPTION_IGNORED, NULL, "%s", err->text);
    return true;
}

struct folder_listing {
    const char *folder;
    VEC(const char *) paths;
    struct arena arena;
};

static bool note_option_file(void *context, const char *name, enum entry_type type,
                             struct error *err)
{
    struct folder_listing *listing = context;
    if (type == ENTRY_FOLDER || !ends_with(name, ".cnf"))
        return true;
    const char *path = arena_printf(&listing->arena, "%s%s%s", listing->folder,
                                    ends_with(listing->folder, "/") ? "" : "/", name);
    return (path && vec_push(&listing->paths, path)) || error_no_memory(err);
}

static bool include_folder(struct reading *reading, const char *folder, struct error *err)
{
    struct folder_listing listing = {.folder = folder};
    bool ok = fs_list(reading->fs, folder, note_option_file, &listing, err);
    vec_sort(&listing.paths, compare_texts);
    vec_each (path, &listing.paths)
        ok = ok && include_file(reading, *path, err);
    vec_free(&listing.paths);
    arena_free(&listing.arena);
    return ok;
}

static bool is_absent(const struct error *err)
{
    return err->os_code == ENOENT || err->os_code == ENOTDIR || err->os_code == EISDIR;
}

static bool follow(struct reading *reading, const char *path, unsigned number,
                   const struct option_line *line, struct error *err)
{
    if (reading->depth == DEPTH_MAX) {
        report_add(reading->report, CODE_OPTION_IGNORED, NULL,
                   "%s, line %u: files include each other more than %d deep", path, number,
                   DEPTH_MAX);
        return true;
    }
    if (!*line->name)
        return error_set(err, CODE_USAGE, "%s, line %u: it names nothing to include", path, number);
    if (line->kind == OPTION_LINE_INCLUDE)
        return include_file(reading, line->name, err);
    return include_folder(reading, line->name, err) ||
           (is_absent(err) && error_set(err, CODE_USAGE, "%s, line %u: there is no folder %s", path,
                                        number, line->name));
}

/* A server takes the last byte of a directive for its newline, whatever it is. */
static void cut_unended_directive(struct reading *reading, const char *path, char *line)
{
    char *last = line + strlen(line) - (*line != '\0');
    char first = line[strspn(line, BLANKS)];
    if (first != '!' && first != '?')
        return;
    if (!strchr(BLANKS "/", *last))
        report_add(reading->report, CODE_OPTION_IGNORED, NULL,
                   "%s: its last line has no newline, so the name in it loses its last letter",
                   path);
    *last = '\0';
}

static bool read_lines(struct reading *reading, const char *path, char *text, struct error *err)
{
    const char *group = NULL;
    for (unsigned number = 1; text; number++) {
        char *raw = strsep(&text, "\n");
        if (!text)
            cut_unended_directive(reading, path, raw);
        struct option_line line = option_line_parse(raw);
        switch (line.kind) {
        case OPTION_LINE_EMPTY:
            break;
        case OPTION_LINE_GROUP:
            group = line.name;
            break;
        case OPTION_LINE_OPEN_GROUP:
            return error_set(err, CODE_USAGE, "%s, line %u: the group has no ]", path, number);
        case OPTION_LINE_INCLUDE:
        case OPTION_LINE_INCLUDE_FOLDER:
            if (!follow(reading, path, number, &line, err))
                return false;
            break;
        case OPTION_LINE_SETTING:
            if (!group)
                return error_set(err, CODE_USAGE,
                                 "%s, line %u: an option stands before any group, such as [mysqld]",
                                 path, number);
            if (!reading->visit(reading->context, group, line.name, line.value, err))
                return false;
            break;
        }
    }
    return true;
}

/* Why a server gets nothing out of the file, or NULL. */
static const char *why_unusable(const struct fs *fs, const char *path, const char *text)
{
    struct path real;
    struct stat status = {0};
    struct error ignored;
    bool found = false;
    if (fs_resolve(fs, path, real.text, &ignored) &&
        fs_stat(fs, real.text, &status, &found, &ignored) && found && S_ISREG(status.st_mode) &&
        (status.st_mode & S_IWOTH))
        return "anyone may write to it, so a server ignores it; run chmod o-w on it";
    if (starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF"))
        return "it is in UTF-16, which a server cannot read; save it as UTF-8";
    if (starts_with(text, "\xEF\xBB\xBF"))
        return "it begins with a byte order mark, which a server cannot read; save it without";
    const char *carriage_return = strchr(text, '\r');
    if (carriage_return && carriage_return[1] && !strchr(text, '\n'))
        return "its lines end in CR, so a server takes them for one; save it with LF";
    return NULL;
}

static bool read_file(struct reading *reading, const char *path, struct error *err)
{
    uint8_t *bytes;
    size_t size;
    if (!fs_read_file(reading->fs, path, TEXT_FILE_MAX, &bytes, &size, err))
        return reading->depth && is_absent(err) &&
               error_set(err, CODE_USAGE, "%s is included, but there is no such file", path);

    char *text = (char *)bytes;
    const char *why = why_unusable(reading->fs, path, text);
    if (!why && strlen(text) != size)
        why = "it has NUL bytes, as UTF-16 has; save it as UTF-8";
    bool ok = why ? error_set(err, CODE_USAGE, "%s: %s", path, why)
                  : read_lines(reading, path, text, err);
    explicit_bzero(bytes, size); /* option files hold passwords */
    free(bytes);
    return ok;
}

bool option_file_read(const struct fs *fs, const char *path, option_visitor *visit, void *context,
                      struct report *report, struct error *err)
{
    return read_file(&(struct reading){fs, visit, context, report, 0, 0}, path, err);
}
