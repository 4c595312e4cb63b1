#include "support/spool.h"

void spool_init(struct spool *spool, const struct fs *fs, const char *folder)
{
    *spool = (struct spool){.fs = fs, .folder = folder, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void spool_close(struct spool *spool)
{
    file_close(&spool->file);
}

void spool_move_near(struct spool *spool, const char *result)
{
    if (!spool->may_move || spool->file.fs)
        return;
    struct path folder = fs_nearest(spool->fs, result);
    struct error ignored;
    if (fs_is_folder(spool->fs, folder.text) && fs_may_write(spool->fs, folder.text, &ignored)) {
        spool->near_result = folder;
        spool->folder = spool->near_result.text;
    }
}

bool spool_append(struct spool *spool, const void *bytes, size_t size, uint64_t *offset,
                  struct error *err)
{
    pthread_mutex_lock(&spool->lock);
    bool ok = spool->file.fs || file_temporary(&spool->file, spool->fs, spool->folder, err);
    *offset = spool->size;
    spool->size += size;
    pthread_mutex_unlock(&spool->lock);

    return (ok && file_write(&spool->file, bytes, size, *offset, err)) ||
           error_wrap(err, "temporary space (--tmpdir moves it)");
}
