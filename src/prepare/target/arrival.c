#include "prepare/target/arrival.h"

#include <errno.h>

#include "prepare/writing.h"

/* It is named as a draft is, and so does not count when a folder must be empty. */
static bool name_folder(const struct layout *layout, struct path *out, struct error *err)
{
    struct path stem;
    return path_join(&stem, layout_folder(layout), "incoming", err) &&
           destination_draft(stem.text, out, err);
}

static bool remove_folder(const struct layout *layout, const struct fs *fs, struct error *err)
{
    struct path folder;
    return name_folder(layout, &folder, err) &&
           (!fs_exists(fs, folder.text) || fs_remove_tree(fs, folder.text, err));
}

static bool make_folder(struct arrival *arrival, struct error *err)
{
    struct layout *layout = arrival->layout;
    struct landing *landing = &arrival->landing;
    struct path folder;
    if (!layout_choose_owner(layout, arrival->run->context, arrival->run->request->paths[0], err) ||
        !destination_claim(&arrival->claim, layout, arrival->run, err) ||
        !remove_folder(layout, landing->fs, err) || !name_folder(layout, &folder, err) ||
        !fs_make_folder(landing->fs, folder.text, NULL, err))
        return false;
    landing->folder = folder;
    landing->owner = layout->file_owner;
    return true;
}

static bool begin(struct landing *landing, struct error *err)
{
    struct arrival *arrival = (struct arrival *)landing;
    arrival->has_failed = arrival->has_failed || !make_folder(arrival, &arrival->failure);
    if (arrival->has_failed)
        *err = arrival->failure;
    return !arrival->has_failed;
}

/* Which groups of an option file count is known only once the base has been read. That does not
 * matter if the data directory is the same anyway, and is empty. */
static bool is_certain(struct layout *layout, const struct run *run)
{
    const struct restore_request *restore = layout->restore;
    struct error ignored;
    if (!layout->server.is_guess)
        return true;
    return (restore->datadir ||
            (!restore->default_datadir && server_folders_agree_on_data(&layout->server))) &&
           !restore->may_be_filled && destination_check_empty(layout, run, &ignored);
}

struct landing *arrival_offer(struct arrival *arrival, const struct run *run, struct layout *layout)
{
    const struct prepare_request *request = run->request;
    const struct fs *fs = run->context->fs;
    if (request->dry_run || !is_certain(layout, run) || destination_may_be_finished(layout, run))
        return NULL;
    for (size_t i = 0; i < request->count; i++)
        if (destination_is_inside(layout, fs, request->paths[i]))
            return NULL;
    *arrival = (struct arrival){
        {begin, fs, request->count == 1, .lock = PTHREAD_MUTEX_INITIALIZER}, run, .layout = layout};
    return &arrival->landing;
}

bool arrival_name_file(const struct arrival *arrival, const struct store_entry *entry,
                       const char *path, struct error *err)
{
    const struct fs *fs = arrival->landing.fs;
    struct path own;
    if (!landing_path(entry->content, &own, err))
        return false;
    if (fs_rename(fs, own.text, path, err))
        return true;
    struct source source = {0};
    bool ok = err->os_code == EXDEV && source_open_file(&source, fs, own.text, FILE_INSIDE, err) &&
              write_sparse_copy(fs, path, &arrival->landing.owner, &source, err);
    source_close(&source);
    return ok;
}

bool arrival_clear(struct layout *layout, const struct fs *fs, struct error *err)
{
    return remove_folder(layout, fs, err) && destination_remove_first_fence(layout, fs, err);
}

bool arrival_abandon(struct arrival *arrival, struct error *err)
{
    struct destination *claim = &arrival->claim;
    return !claim->fs || ((!claim->is_claimed || arrival_clear(claim->layout, claim->fs, err)) &&
                          destination_abandon(claim, err));
}

void arrival_close(struct arrival *arrival)
{
    destination_close(&arrival->claim);
}
