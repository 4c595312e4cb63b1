#include "cli/args/vendor_flags.h"

#include "support/bytes.h"
#include "support/path.h"

#define IN_OPTION_FILE "put it in the server's option file, and pass that as --defaults-file"
#define ONE_OPTION_FILE "pass one --defaults-file, which may !include others"
#define ROLL_BACK_XA "on the restored server, run XA RECOVER and then XA ROLLBACK"
#define USE_KEYRING "pass the keyring file itself as --key-file"
#define USE_KEY_FILES "pass --key-file, and --key-password-file if it is encrypted"

static const struct vendor_flag flags[] = {
    /* We never roll back, so every prepare is what these two ask for. */
    {"apply-log-only", false, NULL},
    {"redo-only", false, NULL},
    /* Wrappers pass these on every call, but they matter only while taking a backup. */
    {"galera-info", false, NULL},
    {"slave-info", false, NULL},
    {"no-version-check", false, NULL},
    {"no-timestamp", false, NULL},
    {"user", true, NULL},
    {"password", false, NULL},
    {"host", true, NULL},
    {"port", true, NULL},
    {"socket", true, NULL},
    /* About the vendor's own workings */
    {"open-files-limit", true, NULL},
    {"innobackupex", false, NULL},
    {"verbose", false, NULL},
    {"xtrabackup-plugin-dir", true, NULL},
    {"use-free-memory-pct", true, NULL},
    {"binlog-info", true, NULL},

    {"backup", false, "xbprepare takes no backups; keep mariadb-backup or xtrabackup for that"},
    {"export", false, "restore, start a server on the result and run FLUSH TABLES ... FOR EXPORT"},
    {"rollback-xa", false, ROLL_BACK_XA},
    {"rollback-prepared-trx", false, ROLL_BACK_XA},
    {"generate-new-master-key", false,
     "restore with the source's keyring, then run ALTER INSTANCE ROTATE INNODB MASTER KEY"},
    {"keyring-file-data", true, USE_KEYRING},
    {"component-keyring-config", true, USE_KEYRING},
    {"transition-key", true, "put it in a file, and pass that as --key-password-file"},
    {"innodb-force-recovery", true, "use xbprepare repair, or xbprepare apply --salvage"},
    {"defaults-extra-file", true, ONE_OPTION_FILE},
    {"defaults-group-suffix", true, "name the group with --defaults-group"},
    {"innodb-data-home-dir", true, IN_OPTION_FILE},
    {"innodb-log-group-home-dir", true, IN_OPTION_FILE},
    {"innodb-undo-directory", true, IN_OPTION_FILE},
    {"aria-log-dir-path", true, IN_OPTION_FILE},
    {"file-key-management-filename", true, USE_KEY_FILES},
    {"file-key-management-filekey", true, USE_KEY_FILES},
};

const struct vendor_flag *vendor_flag_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (same_text(flags[i].name, name))
            return &flags[i];
    return NULL;
}

/* The vendor reads both standard files. We read one, so we do not guess if they differ. */
static bool find_option_file(struct invocation *invocation, const struct fs *fs, struct error *err)
{
    static const char *const files[] = {"/etc/my.cnf", "/etc/mysql/my.cnf"};
    if (given(invocation, OPTION_DEFAULTS_FILE) || given(invocation, OPTION_NO_DEFAULTS))
        return true;
    struct path resolved[2];
    bool found[2];
    struct error absent;
    for (size_t i = 0; i < 2; i++)
        found[i] = fs_resolve(fs, files[i], resolved[i].text, &absent);
    if (found[0] && found[1] && !same_text(resolved[0].text, resolved[1].text))
        return error_set(err, CODE_USAGE,
                         "both %s and %s exist; name the server's with --defaults-file, or pass "
                         "--no-defaults and --datadir",
                         files[0], files[1]);
    if (found[0] || found[1])
        invocation->values[OPTION_DEFAULTS_FILE] = files[found[0] ? 0 : 1];
    return true;
}

static bool take_target(struct invocation *invocation, struct error *err)
{
    const char *target = invocation->values[OPTION_TARGET_DIR];
    if (target && !vec_push(&invocation->paths, target))
        return error_no_memory(err);
    if (invocation->paths.count != 1)
        return error_set(err, CODE_USAGE, "name one backup, with --target-dir");
    return true;
}

bool vendor_translate(struct invocation *invocation, const struct fs *fs, struct error *err)
{
    const char **values = invocation->values;
    bool prepares = values[OPTION_PREPARE] || values[OPTION_APPLY_LOG];
    bool copies = values[OPTION_COPY_BACK];
    bool moves = values[OPTION_MOVE_BACK];
    bool unpacks = values[OPTION_DECOMPRESS] || values[OPTION_DECRYPT];
    if (prepares + copies + moves + unpacks != 1)
        return error_set(err, CODE_USAGE,
                         "give one of --prepare, --copy-back, --move-back and --decompress");
    if (values[OPTION_INCREMENTAL_DIR] && !prepares)
        return error_set(err, CODE_USAGE, "--incremental-dir goes with --prepare");
    if (values[OPTION_ENCRYPT_KEY] && !unpacks)
        return error_set(err, CODE_USAGE,
                         "--encrypt-key goes with --decrypt; here pass --encrypt-key-file");
    if (!take_target(invocation, err))
        return false;

    if (values[OPTION_PARALLEL])
        values[OPTION_THREADS] = values[OPTION_PARALLEL];
    if (values[OPTION_ENCRYPT_KEY_FILE])
        values[OPTION_DECRYPT_KEY_FILE] = values[OPTION_ENCRYPT_KEY_FILE];
    if (unpacks)
        return true;
    if (prepares) {
        invocation->command = COMMAND_APPLY;
        return !values[OPTION_INCREMENTAL_DIR] ||
               vec_push(&invocation->paths, values[OPTION_INCREMENTAL_DIR]) || error_no_memory(err);
    }
    invocation->command = COMMAND_RESTORE;
    values[OPTION_MOVE] = values[OPTION_MOVE_BACK];
    return find_option_file(invocation, fs, err);
}
