#include "view/accepted.h"

#include <inttypes.h>

#include "findings/sql_name.h"
#include "meta/text.h"
#include "support/path.h"

#define HEADER "# xbprepare oddities, format "
enum { FILE_MAX = 64 << 20 };

/* Version 1 has the path of a missing file. */
static void load_path(struct report *report, const char *path)
{
    struct sql_name name = sql_name(path);
    bool is_space = is_ibd(path);
    report_accept(report, is_space ? CODE_FILE_MISSING : CODE_TABLE_FILE_MISSING, name.text,
                  ANY_SPACE);
}

static void load_line(struct report *report, char *line)
{
    enum code code;
    uint64_t space;
    const char *code_text = strsep(&line, " ");
    const char *space_text = strsep(&line, " ");
    if (line && code_parse(code_text, &code) && code_can_be_accepted(code) &&
        text_to_u64(space_text, &space) && space <= UINT32_MAX)
        report_accept(report, code, sql_name(line).text, (uint32_t)space);
}

/* `*text` is NULL if there is no such file. The caller frees it. */
static bool read_stored(const struct backup *base, const struct fs *fs, char **text,
                        struct error *err)
{
    struct path path;
    struct stat status;
    bool found;
    uint8_t *bytes = NULL;
    size_t size;
    bool ok =
        base->store.kind != STORE_FOLDER || backup_is_unprepared(base) ||
        (path_join(&path, base->store.path, ACCEPTED_FILE, err) &&
         (!fs_stat(fs, path.text, &status, &found, err) || !found || !S_ISREG(status.st_mode) ||
          fs_read_file(fs, path.text, FILE_MAX, &bytes, &size, err)));
    *text = (char *)bytes;
    return ok;
}

bool accepted_load(const struct backup *base, const struct fs *fs, struct report *report,
                   struct error *err)
{
    char *text;
    if (!read_stored(base, fs, &text, err))
        return false;
    if (!text)
        return true;

    char *cursor = text;
    const char *header = text_next_line(&cursor);
    const char *version = header && starts_with(header, HEADER) ? header + strlen(HEADER) : "";
    bool first = same_text(version, "1");
    if (first || (starts_with(version, "2, for ") &&
                  same_text(version + strlen("2, for "), backup_key(base).text))) {
        for (char *line; (line = text_next_line(&cursor));) {
            if (first)
                load_path(report, line);
            else
                load_line(report, line);
        }
    } else {
        report_add(report, CODE_STATE_DROPPED,
                   &(struct place){.backup = base->name, .file = ACCEPTED_FILE},
                   "this list of accepted faults is not of this backup, or not of this release");
    }
    free(text);
    return true;
}

/* Whatever lost a tablespace, the result merely lacks its file. */
static enum code code_in_result(const struct view *view, const struct acceptance *used)
{
    bool lost = used->space != ANY_SPACE && !view_find_space(view, used->space);
    return lost && used->code != CODE_TABLE_FILE_MISSING ? CODE_FILE_MISSING : used->code;
}

const char *accepted_format(const struct view *view, struct arena *arena)
{
    VEC(const char *) lines = {0};
    bool ok = true;
    size_t size = 0;
    vec_each (used, &view->report->used) {
        const char *line =
            arena_printf(arena, "%s %" PRIu32 " %s\n", code_info(code_in_result(view, used))->text,
                         used->space, used->table);
        ok = ok && line && (strpbrk(used->table, "\r\n") || vec_push(&lines, line));
        size += line ? strlen(line) : 0;
    }
    vec_sort(&lines, compare_texts);

    const char *header =
        lines.count ? arena_printf(arena, HEADER "2, for %s\n", backup_key(view_last(view)).text)
                    : "";
    char *text = ok && header ? arena_alloc(arena, strlen(header) + size + 1) : NULL;
    char *end = text ? stpcpy(text, header) : NULL;
    for (size_t i = 0; end && i < lines.count; i++)
        if (!i || !same_text(lines.items[i - 1], lines.items[i]))
            end = stpcpy(end, lines.items[i]);
    vec_free(&lines);
    return text;
}

bool accepted_is_stored(const struct view *view)
{
    struct arena arena = {0};
    struct error ignored;
    char *stored;
    const char *wanted = accepted_format(view, &arena);
    bool same = read_stored(view_base(view), view->context->fs, &stored, &ignored) && wanted &&
                same_text(stored ? stored : "", wanted);
    free(stored);
    arena_free(&arena);
    return same;
}
