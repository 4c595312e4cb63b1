/* The faults that a backup program, or an earlier prepare, has written down. */
#include "check/checking.h"
#include "meta/text.h"
#include "support/path.h"

enum { LIST_MAX = 64 << 20 };

/* With --log-innodb-page-corruption a backup goes on past bad pages, and lists them: a line with a
 * tablespace's name and id, then a line with page numbers. */
static bool read_list(struct checking *checking, const struct set *set, struct error *err)
{
    const struct store_entry *entry = store_find(&set->store, CORRUPTED_PAGES_FILE);
    uint8_t *bytes = NULL;
    size_t size;
    if (entry && !store_read_entry(&set->store, entry, LIST_MAX, &bytes, &size, err))
        return error_wrap(err, "%s/" CORRUPTED_PAGES_FILE, set->name);

    bool ok = true;
    char *cursor = (char *)bytes;
    for (const char *line; ok && (line = text_next_line(&cursor));) {
        const char *blank = strrchr(line, ' ');
        uint64_t id;
        if (!line[strspn(line, "0123456789 ")])
            continue;
        if (blank && text_to_u64(blank + 1, &id) && id < SPACE_NONE)
            ok = vec_push(&checking->suspects, (uint32_t)id);
        else /* Nothing tells which pages are meant. */
            checking->full = true;
    }
    free(bytes);
    return ok || error_no_memory(err);
}

static bool read_oddities(struct checking *checking, struct error *err)
{
    const struct set *base = view_base(checking->view);
    const struct fs *fs = checking->view->context->fs;
    struct path path;
    struct stat status;
    bool found;
    uint8_t *bytes;
    size_t size;
    if (base->store.kind != STORE_FOLDER || set_is_raw(base))
        return true;
    if (!path_join(&path, base->store.path, ODDITIES_FILE, err))
        return false;
    if (!fs_stat(fs, path.text, &status, &found, err) || !found || !S_ISREG(status.st_mode))
        return true;
    if (!fs_read_file(fs, path.text, LIST_MAX, &bytes, &size, err))
        return false;

    char *cursor = checking->oddities_text = (char *)bytes;
    for (const char *line; (line = text_next_line(&cursor));)
        if (!vec_push(&checking->oddities, line))
            return error_no_memory(err);
    vec_sort(&checking->oddities, compare_texts);
    return true;
}

bool is_known_oddity(const struct checking *checking, const char *file)
{
    return vec_search(&checking->oddities, &file, compare_texts);
}

bool read_known_faults(struct checking *checking, struct error *err)
{
    for (size_t i = 0; i < checking->view->set_count; i++)
        if (!read_list(checking, checking->view->sets[i].set, err))
            return false;
    vec_sort(&checking->suspects, compare_ids);
    return read_oddities(checking, err);
}
