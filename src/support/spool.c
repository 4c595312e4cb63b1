#include "support/spool.h"

void spool_init(struct spool *spool, const struct fs *fs, const char *folder)
{
    *spool = (struct spool){.fs = fs, .folder = folder, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void spool_close(struct spool *spool)
{
    file_close(&spool->file);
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
