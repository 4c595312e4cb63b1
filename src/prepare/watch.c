#include "prepare/watch.h"

#include <stdio.h>

#include "store/folder.h"
#include "support/bytes.h"
#include "support/digest.h"
#include "support/path.h"

uint64_t watch_stamp(const struct stat *status)
{
    uint64_t time = mix_u64((uint64_t)status->st_mtim.tv_sec) ^ (uint64_t)status->st_mtim.tv_nsec;
    return mix_u64(mix_u64(time) ^ (uint64_t)status->st_size) | 1;
}

bool is_backup_file(const char *name, const struct stat *status)
{
    struct path plain;
    snprintf(plain.text, sizeof plain.text, "%.*s", (int)plain_name_length(name), name);
    enum file_role role = file_role(plain.text);
    /* A file of the system tablespace may have any name, but it has whole pages, and many. */
    if (role == ROLE_UNSURE && same_text(plain.text, name))
        return starts_with(name, "ibdata") ||
               (status->st_size >= (off_t)MIB && status->st_size % (off_t)(4 * KIB) == 0);
    return role != ROLE_STRAY;
}

/* One pass over the files of one input. */
struct round {
    const struct fs *fs;
    const char *root;
    struct watched_input *filled;        /* at the start */
    const struct watched_input *earlier; /* at the end */
    size_t unchanged;
    struct path other; /* a file that is not among the earlier ones; "" if there is none */
};

/* `name` is NULL for a stream. */
static bool look_at(struct round *round, const char *path, const char *name, struct error *err)
{
    struct stat status;
    bool found;
    if (!fs_stat(round->fs, path, &status, &found, err))
        return round->filled;
    if (!found || !S_ISREG(status.st_mode) || (name && !is_backup_file(name, &status)))
        return true;
    uint64_t mark = digest_block(watch_stamp(&status), (const uint8_t *)path, strlen(path));
    if (round->filled)
        return vec_push(&round->filled->marks, mark) || error_no_memory(err);
    if (vec_search(&round->earlier->marks, &mark, compare_numbers))
        round->unchanged++;
    else
        snprintf(round->other.text, sizeof round->other.text, "%s", path);
    return true;
}

static bool look_at_entry(void *context, const char *name, enum entry_type type, struct error *err)
{
    struct round *round = context;
    struct path path;
    return type != ENTRY_FILE || !path_join(&path, round->root, name, err) ||
           look_at(round, path.text, name, err);
}

static bool look_at_input(struct round *round, struct error *err)
{
    struct path stream;
    if (fs_is_folder(round->fs, round->root))
        return folder_walk(round->fs, round->root, look_at_entry, round, err);
    return same_text(round->root, "-") || !fs_resolve(round->fs, round->root, stream.text, err) ||
           look_at(round, stream.text, NULL, err);
}

void watch_begin(struct watch *watch, const struct fs *fs, const char *const *paths, size_t count)
{
    *watch = (struct watch){.fs = fs};
    for (size_t i = 0; i < count; i++) {
        struct watched_input input = {.path = arena_strdup(&watch->arena, paths[i])};
        struct error cause;
        watch->out_of_memory |=
            !look_at_input(&(struct round){fs, paths[i], .filled = &input}, &cause) &&
            cause.code == CODE_NO_MEMORY;
        vec_sort(&input.marks, compare_numbers);
        if (!input.path || !vec_push(&watch->inputs, input)) {
            vec_free(&input.marks);
            watch->out_of_memory = true;
        }
    }
}

bool watch_check(const struct watch *watch, struct error *err)
{
    vec_each (input, &watch->inputs) {
        struct round round = {watch->fs, input->path, .earlier = input};
        bool looked = !input->marks.count || look_at_input(&round, err);
        if (round.unchanged >= input->marks.count)
            continue;
        if (*round.other.text)
            return error_set(err, CODE_INPUT_CHANGED, "%s was changed during the run",
                             round.other.text);
        return looked && error_set(err, CODE_INPUT_CHANGED,
                                   "%s, or a file in it, was removed during the run", input->path);
    }
    return !watch->out_of_memory || error_no_memory(err);
}

void watch_free(struct watch *watch)
{
    vec_each (input, &watch->inputs)
        vec_free(&input->marks);
    vec_free(&watch->inputs);
    arena_free(&watch->arena);
}
