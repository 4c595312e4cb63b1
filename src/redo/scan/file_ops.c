#include "redo/scan/file_ops.h"

#include <inttypes.h>

#include "support/path.h"

struct part {
    const char *text;
    int length;
};

static bool is_separator(uint8_t byte)
{
    return byte == '/' || byte == '\\'; /* a table's own backslashes are spelled @005c */
}

/* Takes the last part off a path. */
static struct part take_last_part(const uint8_t *path, size_t *size)
{
    size_t end = *size;
    size_t begin = end;
    while (begin > 0 && !is_separator(path[begin - 1]))
        begin--;
    for (*size = begin; *size > 0 && is_separator(path[*size - 1]);)
        --*size;
    return (struct part){(const char *)path + begin, (int)(end - begin)};
}

/* Undo tablespaces, which are not .ibd files, are at a backup's top level wherever they were. */
static bool is_in_folder(struct part folder, struct part name)
{
    static const char suffix[] = ".ibd";
    int length = sizeof suffix - 1;
    return folder.length > 0 && !(folder.length == 1 && folder.text[0] == '.') &&
           name.length >= length && memcmp(name.text + name.length - length, suffix, length) == 0;
}

static bool shorten_path(const uint8_t *path, size_t size, uint64_t lsn, struct arena *paths,
                         const char **out, struct error *err)
{
    if (!path)
        return true;
    bool has_nul = memchr(path, 0, size);
    struct part name = take_last_part(path, &size);
    struct part folder = take_last_part(path, &size);
    *out = is_in_folder(folder, name) ? arena_printf(paths, "%.*s/%.*s", folder.length, folder.text,
                                                     name.length, name.text)
                                      : arena_printf(paths, "%.*s", name.length, name.text);
    if (!*out)
        return error_no_memory(err);
    return (!has_nul && path_is_safe(*out)) ||
           error_set(err, CODE_UNSAFE_PATH,
                     "names a file at LSN %" PRIu64 " that cannot be inside a backup", lsn);
}

bool file_op_from_record(const struct mtr_file_op *record, uint64_t lsn, struct arena *paths,
                         struct file_op *out, struct error *err)
{
    *out = (struct file_op){
        .kind = record->kind, .space = record->space, .lsn = lsn, .value = record->value};
    return shorten_path(record->path, record->path_size, lsn, paths, &out->path, err) &&
           shorten_path(record->new_path, record->new_path_size, lsn, paths, &out->new_path, err);
}

static bool copy_path(struct arena *paths, const char **path)
{
    return !*path || (*path = arena_strdup(paths, *path));
}

bool file_op_list_add(struct file_op_list *list, const struct file_op *op)
{
    uint32_t number;
    if (!key_set_number(&list->spaces, op->space, &number) ||
        (number == list->names.count && !vec_push(&list->names, NULL)))
        return false;
    const char **name = &list->names.items[number];
    if (op->kind == FILE_OP_NAME && op->path && *name && same_text(*name, op->path))
        return true;

    struct file_op copy = *op;
    if (!copy_path(&list->paths, &copy.path) || !copy_path(&list->paths, &copy.new_path))
        return false;
    if (op->kind == FILE_OP_DELETE)
        *name = NULL;
    else if (copy.path)
        *name = copy.new_path ? copy.new_path : copy.path;
    return vec_push(&list->ops, copy);
}

void file_op_list_free(struct file_op_list *list)
{
    vec_free(&list->ops);
    note_list_free(&list->notes);
    arena_free(&list->paths);
    key_set_free(&list->spaces);
    vec_free(&list->names);
}
