#include "chain/chain.h"

#include "chain/keys.h"
#include "crypto/key_file.h"
#include "crypto/keyring.h"
#include "support/path.h"

enum { DECRYPT_KEY_MAX = 4096 };

uint64_t backup_end_lsn(const struct backup *backup)
{
    /* The vendor leaves last_lsn stale if to_lsn did not grow. XtraBackup's stamp is no help, as
     * its prepare writes log of its own. */
    bool stamped =
        backup->checkpoints.type == BACKUP_PREPARED && backup->producer.prepare_stamps_end;
    return max_u64(backup->checkpoints.last_lsn,
                   stamped && !backup->server_ran ? backup->start_lsn : 0);
}

enum backup_link backup_link(const struct backup *parent, const struct backup *child)
{
    uint64_t from = child->checkpoints.from_lsn;
    /* If to_lsn is the higher one, the parent's log has what lies between: see log_input. */
    if (from > max_u64(backup_end_lsn(parent), parent->checkpoints.to_lsn))
        return LINK_GAP;
    return from == parent->checkpoints.to_lsn ? LINK_EXACT : LINK_OVERLAP;
}

int backup_compare_age(const struct backup *a, const struct backup *b)
{
    int order = compare_u64(backup_end_lsn(a), backup_end_lsn(b));
    /* The vendor's prepare adds to the Aria log, so a prepared backup's tells nothing. */
    if (!order && backup_same_aria_log(a, b) && backup_is_unprepared(a) &&
        backup_is_unprepared(b)) {
        order = compare_u64(a->aria.last_log, b->aria.last_log);
        order = order ? order : compare_u64(a->aria_log_size, b->aria_log_size);
    }
    return order ? order : backup_compare_time(a, b);
}

bool backup_is_same(const struct backup *a, const struct backup *b)
{
    if (*a->info.uuid && *b->info.uuid)
        return same_text(a->info.uuid, b->info.uuid) &&
               a->checkpoints.to_lsn == b->checkpoints.to_lsn;
    return same_text(a->name, b->name);
}

/* A backup whose LSNs cannot be read goes last, so that all before it can still be restored. */
static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    int order = compare_u64(!a->backup.has_lsns || !backup_is_unprepared(&a->backup),
                            !b->backup.has_lsns || !backup_is_unprepared(&b->backup));
    order = order ? order : backup_compare_age(&a->backup, &b->backup);
    return order ? order : compare_u64(a->given, b->given);
}

bool chain_backup_options(const struct context *context, const struct chain_options *options,
                          struct backup_options *out, struct error *err)
{
    uint8_t *key = NULL;
    *out =
        (struct backup_options){.plan = {options->landing, .reads_again = !options->unpacks_all}};
    if (options->decrypt_key_file &&
        !fs_read_file(context->fs, options->decrypt_key_file, DECRYPT_KEY_MAX, &key,
                      &out->decrypt_key_size, err)) {
        err->code = CODE_KEY_FILE;
        return false;
    }
    out->decrypt_key = key;
    return true;
}

void chain_backup_options_free(struct backup_options *options)
{
    if (options->decrypt_key)
        explicit_bzero(options->decrypt_key, options->decrypt_key_size);
    free(options->decrypt_key);
    *options = (struct backup_options){0};
}

bool chain_open(struct chain *chain, const struct context *context, const char *const *paths,
                size_t count, const struct chain_options *options, struct report *report)
{
    struct error err;
    struct backup_options backup_options;
    *chain = (struct chain){.context = context};
    bool ok = chain_backup_options(context, options, &backup_options, &err) &&
              chain_open_members(chain, paths, count, backup_options, report, &err);
    chain_backup_options_free(&backup_options);
    if (ok)
        qsort(chain->members + 1, chain->count - 1, sizeof *chain->members, compare_members);
    return (ok && chain_load_keys(chain, options, &err)) || report_failure(report, NULL, &err);
}

void chain_close(struct chain *chain)
{
    for (size_t i = 0; i < chain->count; i++)
        member_close(&chain->members[i]);
    free(chain->members);
    key_file_free(chain->keys.file);
    keyring_free(chain->keys.keyring);
    *chain = (struct chain){0};
}
