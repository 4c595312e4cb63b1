#include "cli/args/commands.h"

static const struct command_info commands[COMMAND_NONE] = {
    [COMMAND_APPLY] =
        {
            .name = "apply",
            .operands = "BASE [INC...]",
            .summary = "merge a chain into its full backup, ready for a server",
            .description = "Merges the incrementals, named in any order, into the full backup BASE "
                           "and replays "
                           "their logs. The incrementals are never changed, and the result takes "
                           "further ones.\n"
                           "It checks before it writes: a refused chain is left as it was. After a "
                           "kill, a power "
                           "loss or a full disk, run the same command again.",
            .examples =
                {
                    {"Prepare a chain in place", "apply base inc*"},
                    {"See what that would do", "apply base inc* --dry-run"},
                    {"Leave the backups as they are",
                     "apply base.xbstream inc1.xbstream --output ready"},
                    {"Save all but the damaged tables", "apply base inc* --salvage"},
                },
        },
    [COMMAND_VERIFY] =
        {
            .name = "verify",
            .operands = "[FOLDER | BASE [INC...]]",
            .summary = "say whether a chain will restore, changing nothing",
            .description =
                "Checks the links, the logs, every page and index, and the dictionary against the "
                "files, as they will be once the chain is prepared. If it is broken, names the "
                "newest "
                "backup that does restore. Given a folder of backups, by default the current one, "
                "it lists each and whether it restores.",
            .examples =
                {
                    {"Check a chain", "verify base inc*"},
                    {"Check a stream on its way somewhere", "verify - < base.xbstream"},
                    {"Check all of a folder's backups every night",
                     "verify . --quiet --metrics backup.prom"},
                },
        },
    [COMMAND_RESTORE] =
        {
            .name = "restore",
            .operands = "FOLDER|BASE [INC...] --datadir DIR",
            .summary = "write a chain straight into a server's data directory",
            .description =
                "Goes from backups, prepared or not, to a data directory in one pass. It refuses a "
                "folder that is not empty or that a server is using. Without --move it changes no "
                "backup.\n"
                "Of a folder of backups it takes the newest, or the newest up to --until. If that "
                "one is broken, it refuses, and prints the command for the newest that works.",
            .examples =
                {
                    {"Restore the newest backup in a folder", "restore . --datadir data"},
                    {"Restore a chain", "restore base inc* --datadir data --owner mysql"},
                    {"Take the folders from the server's options",
                     "restore base inc* --defaults-file my.cnf"},
                    {"Restore from compressed streams", "restore *.xbstream.zst --datadir data"},
                },
        },
    [COMMAND_EXTRACT] =
        {
            .name = "extract",
            .operands = "FOLDER|BASE [INC...] --table DB.TABLE|--database DB",
            .summary = "get tables out of a chain, without a server",
            .description =
                "Writes the definitions and the rows as they were committed at the end of the last "
                "backup. It also takes a stopped server's data directory, or one .ibd file of "
                "MySQL 8. It changes no input.\n"
                "The SQL goes to standard output unless there is --output. It never drops or "
                "replaces a table, and with --table it names no database: pipe it into the client "
                "of any.",
            .examples =
                {
                    {"Get one table back", "extract base inc* --table shop.busy --output busy.sql"},
                    {"Look at it in a spreadsheet",
                     "extract base inc* --table shop.busy --format csv --output busy.csv"},
                },
        },
    [COMMAND_INSPECT] =
        {
            .name = "inspect",
            .operands = "PATH...",
            .summary = "show what is in backups, however broken",
            .description =
                "Takes a backup, a chain, a folder of backups, or one .ibd, .delta or log file, "
                "and "
                "shows what it can: the backups and their parents, and the tablespaces that were "
                "created, renamed, rebuilt or dropped. It exits 0 if it could show something.",
            .examples =
                {
                    {"See which backups form chains", "inspect ."},
                    {"Follow one table through a chain", "inspect base inc* --table shop.busy"},
                    {"See each version of one page",
                     "inspect base inc* --table shop.busy --page 3"},
                    {"Draw the chain", "inspect base inc* --html chain.html"},
                },
        },
    [COMMAND_REPAIR] =
        {
            .name = "repair",
            .operands = "BASE [INC...]",
            .summary = "fix what can be proven right in a broken chain",
            .description =
                "Says what it did and on what evidence, and then verifies the chain. It deletes "
                "nothing, and never changes an incremental: what it replaces, and its fixes to "
                "incrementals, are kept under BASE/.xbprepare/.",
            .examples =
                {
                    {"See what can be fixed", "repair base inc* --dry-run"},
                    {"Take damaged pages from another copy",
                     "repair base inc* --donor offsite/base"},
                    {"Take the last repair back", "repair base inc* --undo"},
                },
        },
    [COMMAND_SEAL] =
        {
            .name = "seal",
            .operands = "BACKUP|-",
            .summary = "check a fresh backup, and add a manifest of its files",
            .description =
                "Adds one file with each file's size and hash. Every command then notices a file "
                "that is changed, lost or from another backup. Run it right after the backup.\n"
                "With - it is a filter: it passes an xbstream on as it comes, tests its pages, "
                "appends the manifest, and fails if the stream was cut.",
            .examples =
                {
                    {"Seal a full backup", "seal base"},
                    {"Seal an incremental", "seal inc1 --parent base"},
                    {"Seal a stream on its way", "seal - < base.xbstream > sealed.xbstream"},
                },
        },
    [COMMAND_VENDOR] =
        {
            .name = "mariadb-backup",
            .operands = "--prepare|--copy-back|--move-back|--decompress --target-dir=DIR",
            .summary = "the command lines of mariadb-backup and xtrabackup",
            .description =
                "Scripts written for mariadb-backup, xtrabackup or innobackupex work with only the "
                "program's name changed, except where they take the backup. Messages go to "
                "standard error, where the last line ends in \"completed OK!\" on success. Flags "
                "that cannot change the result, like --throttle, are accepted. Those whose effect "
                "is lacking, like --innodb-force-recovery, are refused.",
            .examples =
                {
                    {"Prepare the full backup", "--prepare --target-dir=base"},
                    {"Add an incremental", "--prepare --target-dir=base --incremental-dir=inc1"},
                    {"Restore", "--copy-back --no-defaults --target-dir=base --datadir=data"},
                },
        },
};

enum {
    APPLY = 1 << COMMAND_APPLY,
    VERIFY = 1 << COMMAND_VERIFY,
    RESTORE = 1 << COMMAND_RESTORE,
    EXTRACT = 1 << COMMAND_EXTRACT,
    INSPECT = 1 << COMMAND_INSPECT,
    REPAIR = 1 << COMMAND_REPAIR,
    SEAL = 1 << COMMAND_SEAL,
    VENDOR = 1 << COMMAND_VENDOR,
    ALL = (1 << COMMAND_NONE) - 1,
    REPEATS = 1 << COMMAND_NONE,
    ACTION = REPEATS << 1,
};

static const struct option_info options[OPTION_COUNT] = {
#define OPTION(id, text, kind, placeholder, where, about) \
    {.name = (text),                                      \
     .value = VALUE_##kind,                               \
     .value_name = (placeholder),                         \
     .commands = (where)&ALL,                             \
     .repeats = ((where)&REPEATS) != 0,                   \
     .action = ((where)&ACTION) != 0,                     \
     .help = (about)},
#include "cli/args/options.def"
#undef OPTION
};

static const struct exit_info exits[EXIT_CODE_COUNT] = {
    [EXIT_OK] = {"ok", "done; the chain is good as far as it was checked"},
    [EXIT_DAMAGED] = {"damaged", "the backups have a problem; apply changed nothing"},
    [EXIT_USAGE] = {"usage", "wrong command line"},
    [EXIT_SURROUNDINGS] = {"failed", "I/O, space, permissions or a key: fix that and run again"},
    [EXIT_SALVAGED] = {"salvaged", "done with --salvage; some tables, rows or indexes are lost"},
};

const struct command_info *command_info(enum command command)
{
    return &commands[command];
}

const struct option_info *option_info(enum option option)
{
    return &options[option];
}

const struct exit_info *exit_info(enum exit_code code)
{
    return &exits[code];
}

bool command_takes(enum command command, enum option option)
{
    return options[option].commands >> command & 1;
}

bool option_is_common(enum option option)
{
    return options[option].commands == ALL;
}
