/* The table follows `mariadb-backup --help` of 10.5, 10.11 and 11.8, which a test holds it to, and
 * the option lists of XtraBackup 2.4 and 8. `xbprepare help mariadb-backup` prints it. */
#include "cli/args/vendor_flags.h"

#include <ctype.h>
#include <stdio.h>

#include "support/bytes.h"
#include "support/path.h"

#define ALIAS(option, names)            \
    {                                   \
        FLAG_ALIAS, option, names, NULL \
    }
#define SETTING(about, names)                    \
    {                                            \
        FLAG_SETTING, OPTION_COUNT, names, about \
    }
#define NO_EFFECT(about, names)                    \
    {                                              \
        FLAG_NO_EFFECT, OPTION_COUNT, names, about \
    }
#define REFUSED(names, instead)                    \
    {                                              \
        FLAG_REFUSED, OPTION_COUNT, names, instead \
    }

// clang-format off
static const struct flag_group groups[] = {
    ALIAS(OPTION_KEY_FILE,
        "component-keyring-config= component-keyring-file-config= file-key-management-filename= "
        "keyring-file-data="),
    ALIAS(OPTION_TRANSITION_KEY, "file-key-management-filekey="),
    ALIAS(OPTION_LOG_ONLY, "redo-only"),
    ALIAS(OPTION_ROLLBACK_XA, "rollback-xa"),

    SETTING("The server's folders and keys, as in its option file",
        "aria-log-dir-path= basedir= file-key-management-digest= "
        "file-key-management-encryption-algorithm= file-key-management-use-pbkdf2= "
        "innodb-data-file-path= innodb-data-home-dir= innodb-log-group-home-dir= "
        "innodb-undo-directory= log-bin log-bin-index= rocksdb-datadir= rocksdb-wal-dir="),
    {FLAG_REST, OPTION_COUNT, "mysqld-args", "Unknown words after this flag are passed over"},

    NO_EFFECT("They matter only while a backup is taken",
        "backup-lock-retry-count= backup-lock-timeout= binlog-info= check-privileges close-files "
        "compact compress compress-chunk-size= compress-threads= compress-zstd-level= databases= "
        "databases-exclude= databases-file= debug-sleep-before-unlock= dump-innodb-buffer-pool "
        "dump-innodb-buffer-pool-pct= dump-innodb-buffer-pool-timeout= encrypt= "
        "encrypt-chunk-size= encrypt-threads= encrypted-backup estimate-memory extended-validation "
        "extra-lsndir= fifo-dir= fifo-streams= fifo-timeout= ftwrl-wait-query-type= "
        "ftwrl-wait-threshold= ftwrl-wait-timeout= galera-info generate-transition-key history "
        "include= incremental-force-scan incremental-history-name= "
        "incremental-history-uuid= incremental-lsn= innodb-log-checkpoint-now "
        "kill-long-queries-timeout= kill-long-query-type= lock-ddl lock-ddl-per-table "
        "lock-ddl-timeout= log-copy-interval= log-innodb-page-corruption no-backup-locks no-lock "
        "no-server-version-check no-timestamp no-version-check page-tracking read-buffer-size "
        "redo-log-arch-dir= register-redo-log-consumer rocksdb-backup rocksdb-checkpoint-max-age= "
        "rocksdb-checkpoint-max-count= rsync safe-slave-backup safe-slave-backup-timeout= "
        "slave-info startup-wait-timeout= stream= tables= tables-compatibility-check "
        "tables-exclude= tables-file= throttle= version-check"),
    NO_EFFECT("No server is contacted",
        "get-server-public-key host= login-path= no-login-paths password= port= protocol= "
        "secure-auth server-public-key-path= socket= ssl ssl-ca= ssl-capath= ssl-cert= ssl-cipher= "
        "ssl-crl= ssl-crlpath= ssl-fips-mode= ssl-fp= ssl-fplist= ssl-key= ssl-mode= "
        "ssl-session-data= ssl-session-data-continue-on-failed-reuse ssl-verify-server-cert "
        "tls-ciphersuites= tls-sni-servername= tls-version= user="),
    NO_EFFECT("The backup's own files tell these",
        "innodb-checksum-algorithm= innodb-checksums innodb-directories= innodb-fast-checksum "
        "innodb-file-per-table innodb-log-block-size= innodb-log-checksum-algorithm= "
        "innodb-log-checksums innodb-page-size= innodb-redo-log-encrypt innodb-undo-log-encrypt "
        "innodb-undo-tablespaces= server-id="),
    NO_EFFECT("This hint for the cache keeps its name", "innodb-buffer-pool-filename="),
    NO_EFFECT("They tune the vendor's program or the InnoDB inside it",
        "core-file create-ib-logfile dbug debug debug-sync= early-plugin-load= ibbackup= "
        "innobackupex innodb innodb-adaptive-hash-index innodb-additional-mem-pool-size= "
        "innodb-autoextend-increment= innodb-buffer-pool-size= innodb-compression-level= "
        "innodb-data-file-buffering innodb-data-file-write-through innodb-doublewrite "
        "innodb-doublewrite-file= innodb-extra-undoslots innodb-file-io-threads= "
        "innodb-flush-log-at-trx-commit innodb-flush-method= innodb-io-capacity innodb-linux-aio= "
        "innodb-log-buffer-size= innodb-log-file-buffering innodb-log-file-mmap "
        "innodb-log-file-size= innodb-log-files-in-group= innodb-log-write-ahead-size= "
        "innodb-max-dirty-pages-pct= innodb-open-files= innodb-read-io-threads= "
        "innodb-temp-tablespaces-dir= innodb-use-native-aio innodb-write-io-threads= "
        "keyring-vault-config= log open-files-limit= plugin-dir= plugin-load= rebuild-indexes "
        "rebuild-threads= strict temp-tablespaces-dir= use-free-memory-pct= verbose "
        "xtrabackup-plugin-dir="),

    REFUSED("backup", "xbprepare takes no backups; keep mariadb-backup or xtrabackup for that"),
    REFUSED("incremental incremental-basedir=",
        "it is for taking a backup; did you mean --incremental-dir?"),
    REFUSED("innodb-force-recovery", "use xbprepare repair, or xbprepare apply --salvage"),
    REFUSED("generate-new-master-key reencrypt-for-server-id=",
        "restore with the source's keyring, then run ALTER INSTANCE ROTATE INNODB MASTER KEY"),
    REFUSED("innodb-log-arch-dir= to-archived-lsn=",
        "archived logs are not applied; restore, and then replay the binlog"),
    REFUSED("print-defaults print-param",
        "use my_print_defaults; xbprepare restore --dry-run names the folders"),
    REFUSED("stats", "use xbprepare inspect"),
};
// clang-format on

const struct flag_group *vendor_flag_group(size_t index)
{
    return index < COUNT_OF(groups) ? &groups[index] : NULL;
}

const char *vendor_flag_of_letter(char letter)
{
    static const char letters[] = "uHPpShtvV?";
    static const char *const names[] = {"user",    "host",   "port",    "password", "socket",
                                        "datadir", "tmpdir", "version", "verbose",  "help"};
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? names[found - letters] : NULL;
}

struct search {
    const char *name;
    struct vendor_flag best;
    unsigned longer; /* how many flags begin with the name, and go on */
    bool is_exact;
};

static void offer(struct search *search, const char *name, size_t length, struct vendor_flag flag)
{
    size_t typed = strlen(search->name);
    if (search->is_exact || typed > length || strncmp(name, search->name, typed) != 0)
        return;
    search->is_exact = typed == length;
    search->longer += !search->is_exact;
    search->best = flag;
    snprintf(search->best.name, sizeof search->best.name, "%.*s", (int)length, name);
}

static struct vendor_flag look_up(const char *name, bool may_be_short)
{
    struct search search = {.name = name};
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        const struct option_info *info = option_info(option);
        if (command_takes(COMMAND_VENDOR, option) || same_text(info->name, name))
            offer(&search, info->name, strlen(info->name),
                  (struct vendor_flag){.use = FLAG_OPTION,
                                       .option = option,
                                       .needs_value = info->value != VALUE_NONE});
    }
    for (const struct flag_group *group = groups; group < groups + COUNT_OF(groups); group++) {
        for (const char *at = group->names; *at; at += strspn(at, "= ")) {
            size_t length = strcspn(at, "= ");
            offer(&search, at, length,
                  (struct vendor_flag){.use = group->use,
                                       .option = group->option,
                                       .refusal = group->use == FLAG_REFUSED ? group->about : NULL,
                                       .needs_value = at[length] == '='});
            at += length;
        }
    }
    if (search.is_exact || (may_be_short && search.longer == 1))
        return search.best;
    struct vendor_flag unknown = {.option = OPTION_COUNT};
    snprintf(unknown.name, sizeof unknown.name, "%s", name);
    return unknown;
}

struct vendor_flag vendor_flag_find(const char *text, bool may_be_short)
{
    char spelling[FLAG_NAME_SIZE] = "";
    size_t length = strcspn(text, "=");
    for (size_t i = 0; i < length && i + 1 < sizeof spelling; i++)
        spelling[i] = (char)(text[i] == '_' ? '-' : tolower((unsigned char)text[i]));

    const char *name = spelling;
    bool is_loose = starts_with(name, "loose-");
    name += is_loose ? strlen("loose-") : 0;
    bool is_off = starts_with(name, "skip-") || starts_with(name, "disable-");
    if (is_off || starts_with(name, "enable-"))
        name = strchr(name, '-') + 1;

    struct vendor_flag flag = look_up(name, may_be_short);
    flag.value = text[length] ? text + length + 1 : NULL;
    flag.is_loose = is_loose;
    flag.is_off = is_off;
    return flag;
}
