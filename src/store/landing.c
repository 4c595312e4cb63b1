#include "store/landing.h"

#include <stdio.h>

#include "innodb/page/format.h"
#include "store/content.h"
#include "store/role.h"
#include "support/sparse.h"

enum { LANDER_STEP = 512 * KIB };

/* Only the name counts, since a tar may have any folders before it. */
bool landing_takes(const struct landing *landing, const char *name)
{
    char inside[sizeof "db/" + PATH_IN_BACKUP_MAX];
    snprintf(inside, sizeof inside, "db/%s", name);
    enum file_role role = file_role(inside);
    role = role == ROLE_STRAY ? file_role(name) : role;
    if (role == ROLE_TABLESPACE || role == ROLE_NEW || role == ROLE_UNSURE)
        return true;
    return landing->takes_all &&
           (role == ROLE_TABLE_FILE || role == ROLE_ENGINE_FILE || ends_with(name, ".sst"));
}

bool landing_path(const struct store_content *content, struct path *out, struct error *err)
{
    return path_format(out, err, "%s/%zu", content->landing->folder.text, content->number);
}

void landing_drop(const struct store_content *content)
{
    struct path path;
    struct error ignored;
    if (content->number && landing_path(content, &path, &ignored))
        fs_remove(content->landing->fs, path.text, &ignored);
}

static bool open_file(struct lander *lander, struct error *err)
{
    struct store_content *content = lander->content;
    struct landing *landing = content->landing;
    struct path path;
    if (lander->file.fs)
        return true;
    if (content->number)
        return landing_path(content, &path, err) &&
               file_open(&lander->file, landing->fs, path.text, FILE_WRITE, err);

    pthread_mutex_lock(&landing->lock);
    bool ok = *landing->folder.text || landing->begin(landing, err);
    pthread_mutex_unlock(&landing->lock);
    if (!ok)
        return false;
    content->number = ++landing->files;
    return landing_path(content, &path, err) &&
           file_create(&lander->file, landing->fs, path.text, &landing->owner, err);
}

/* A PAGE_COMPRESSED table is small only thanks to the holes inside its pages. In any other file
 * such holes would just scatter it over the disk. */
static bool has_holes_in_pages(const uint8_t *page0, size_t size)
{
    struct space_format format = {0};
    return size >= PAGE_SIZE_MIN &&
           space_format_parse(page0, space_format_guess_dialect(page0, size), 0, &format) &&
           format.page_compressed;
}

static bool flush(struct lander *lander, struct error *err)
{
    struct store_content *content = lander->content;
    size_t size = lander->size;
    if (size == 0)
        return true;
    if (!open_file(lander, err))
        return false;
    if (lander->start == 0)
        content->has_small_holes = has_holes_in_pages(lander->buffer, size);
    bool is_fresh = lander->start >= content->landed_size;
    content->landed_size = max_u64(content->landed_size, lander->start + size);
    lander->size = 0;
    if (!write_sparse(&lander->file, lander->buffer, size, lander->start,
                      content->has_small_holes ? HOLE_SIZE : PAGE_SIZE_DEFAULT, is_fresh, err))
        return false;
    write_early(&lander->file, size, lander->start);
    return true;
}

static bool turn_to(struct lander *lander, struct store_content *content, struct error *err)
{
    if (lander->content == content)
        return true;
    bool ok = flush(lander, err);
    file_close(&lander->file);
    lander->content = content;
    return ok;
}

bool lander_write(struct lander *lander, struct store_content *content, uint64_t start,
                  const uint8_t *bytes, size_t size, struct error *err)
{
    if (!lander->buffer && !(lander->buffer = malloc(LANDER_STEP)))
        return error_no_memory(err);
    if (!turn_to(lander, content, err) ||
        (start != lander->start + lander->size && !flush(lander, err)))
        return false;
    for (size_t done = 0; done < size;) {
        size_t room = LANDER_STEP - (start + done) % LANDER_STEP;
        size_t part = min_u64(size - done, room);
        lander->start = start + done - lander->size;
        memcpy(lander->buffer + lander->size, bytes + done, part);
        lander->size += part;
        done += part;
        if (part == room && !flush(lander, err))
            return false;
    }
    return true;
}

bool lander_finish(struct lander *lander, struct store_content *content, struct error *err)
{
    return turn_to(lander, content, err) && flush(lander, err) && open_file(lander, err) &&
           file_resize(&lander->file, content->size, err) && turn_to(lander, NULL, err);
}

void lander_close(struct lander *lander)
{
    file_close(&lander->file);
    free(lander->buffer);
    *lander = (struct lander){0};
}
