/* The faults that a backup program has written down. */
#include "check/checking.h"
#include "meta/text.h"
#include "support/path.h"

enum { LIST_MAX = 64 << 20 };

/* With --log-innodb-page-corruption a backup goes on past bad pages, and lists them: a line with a
 * tablespace's name and id, then a line with page numbers. */
static bool read_list(struct checking *checking, const struct backup *backup, struct error *err)
{
    const struct store_entry *entry = store_find(&backup->store, CORRUPTED_PAGES_FILE);
    uint8_t *bytes = NULL;
    size_t size;
    if (entry && !store_read_entry(&backup->store, entry, LIST_MAX, &bytes, &size, err))
        return error_wrap(err, "%s/" CORRUPTED_PAGES_FILE, backup->name);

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

bool read_known_faults(struct checking *checking, struct error *err)
{
    for (size_t i = 0; i < checking->view->backup_count; i++)
        if (!read_list(checking, checking->view->backups[i].backup, err))
            return false;
    vec_sort(&checking->suspects, compare_ids);
    return true;
}
