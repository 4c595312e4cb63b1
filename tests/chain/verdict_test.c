/* Every command gives one verdict, and the surroundings do not change it. */
#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "cli/cli.h"
#include "helpers/command.h"
#include "helpers/harm.h"
#include "helpers/rows.h"
#include "helpers/scratch.h"
#include "innodb/page/page.h"
#include "support/path.h"

#define P(pages) ((int64_t)(pages)*PAGE_SIZE_DEFAULT)
#define HARM(folder, ...) \
    harm_all(folder, (struct harm[]){__VA_ARGS__}, COUNT_OF(((struct harm[]){__VA_ARGS__})))
#define CHAIN " @base @inc1 @inc2"
#define KEYS " --key-file @keys.txt"

TestSuite(verdict, .fini = scratch_remove);

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void expect(const char *folder, const char *line, int status, const char *code)
{
    struct command run = command_run(fs_system(), folder, "%s", line);
    cr_expect(run.status == status && (!code || command_finding(&run, NULL, code, NULL)), "%s",
              run.summary);
    command_free(&run);
}

static const char *const writers[] = {
    "apply" CHAIN,
    "apply" CHAIN " --output @out",
    "restore" CHAIN " --datadir @out",
    "restore" CHAIN " --datadir @out --move",
    "--prepare --target-dir @base",
};

TestEachRow(verdict, a_cold_page_is_checked_by_default, writers)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    HARM(folder, ZERO("base/shop/untouched.ibd", P(7), 4096));
    struct digest before = tree_digest(folder);
    expect(folder, scratch_text("%s" KEYS, writers[*row]), STATUS_DAMAGED, "page-damaged");
    cr_expect(digest_equal(before, tree_digest(folder)));
}

Test(verdict, a_quick_apply_does_not_read_a_cold_page)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    HARM(folder, ZERO("base/shop/untouched.ibd", P(7), 4096));
    expect(folder, "--prepare --target-dir @base --quick" KEYS, STATUS_GOOD, NULL);
    expect(folder, "apply --quick" CHAIN KEYS, STATUS_GOOD, NULL);
    expect(folder, "apply --quick --verify" CHAIN KEYS, STATUS_USAGE, NULL);
}

Test(verdict, verify_needs_the_keys_that_apply_needs)
{
    const char *folder = scratch_copy_fixture("mariadb-10.4/encrypted_log");
    HARM(folder, WRITE("keys.txt", "77;5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c5c\n"));
    expect(folder, "verify @base" KEYS, STATUS_SURROUNDINGS, "key-missing");
    expect(folder, "apply @base" KEYS, STATUS_SURROUNDINGS, "key-missing");

    struct command run = command_run(fs_system(), folder, "verify @base --without-keys" KEYS);
    cr_expect(run.status == STATUS_GOOD && starts_with(text_of(run.report, "summary"), "No fault"),
              "%s", run.summary);
    command_free(&run);
}

Test(verdict, a_log_of_mariadb_10_1_is_neither_restorable_nor_damaged)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    HARM(folder, PUT("base/ib_logfile0", 0, 0), SEAL_LOG("base/ib_logfile0"));
    const char *const lines[] = {"verify @base", "verify @base --without-keys", "apply @base"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct command run = command_run(fs_system(), folder, "%s" KEYS, lines[i]);
        cr_expect(run.status == STATUS_DAMAGED &&
                      same_text(text_of(run.report, "verdict"), "unsupported") &&
                      starts_with(text_of(run.report, "summary"), "This release cannot"),
                  "%s", run.summary);
        command_free(&run);
    }
}

Test(verdict, verify_beside_an_apply_says_locked)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    int lock = open(scratch_text("%s/base", folder), O_RDONLY | O_DIRECTORY);
    cr_assert_eq(flock(lock, LOCK_SH), 0);
    expect(folder, "verify" CHAIN KEYS, STATUS_GOOD, NULL);
    cr_assert_eq(flock(lock, LOCK_EX), 0);
    expect(folder, "verify" CHAIN KEYS, STATUS_SURROUNDINGS, "locked");
    close(lock);
}

Test(verdict, a_killed_backup_is_not_sent_to_repair)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    HARM(folder, REMOVE("inc2/xtrabackup_checkpoints"), REMOVE("inc2/xtrabackup_info"));
    struct command run = command_run(fs_system(), folder, "verify" CHAIN KEYS);
    const char *hint = text_of(command_finding(&run, "error", "checkpoints", NULL), "hint");
    cr_expect(strstr(hint, "earlier") && !strstr(hint, "repair"), "%s", hint);
    command_free(&run);
}

/* Counts how often the base's log is opened while nothing has been printed yet. */
struct watched {
    struct fs fs;
    FILE *out;
    atomic_uint silent_opens;
    atomic_uint opens;
};

static int64_t call_watched(const struct fs *fs, const struct fs_call *call)
{
    struct watched *watched = (struct watched *)fs;
    if (call->op == FS_OPEN && ends_with(call->path, "base/ib_logfile0")) {
        watched->opens++;
        watched->silent_opens += lseek(fileno(watched->out), 0, SEEK_END) == 0;
    }
    return fs_system()->call(fs_system(), call);
}

Test(verdict, the_findings_are_printed_once_and_before_the_search_for_a_fallback)
{
    const char *folder = scratch_copy_fixture("10.11/oddity");
    HARM(folder, REMOVE("inc1/shop/other.ibd.delta"));
    struct watched watched = {{call_watched}, tmpfile(), 0, 0};
    const char *argv[] = {"xbprepare",
                          "verify",
                          scratch_text("%s/base", folder),
                          scratch_text("%s/inc1", folder),
                          "--accept=file-missing:shop.lost",
                          "--quiet"};
    struct cli_environment environment = {&watched.fs, watched.out, stderr};
    cr_assert_eq(cli_main(COUNT_OF(argv), argv, &environment), STATUS_DAMAGED);
    cr_expect_lt(watched.silent_opens, watched.opens);

    char text[4096] = "";
    rewind(watched.out);
    cr_assert(fread(text, 1, sizeof text - 1, watched.out));
    const char *first = strstr(text, "error[delta-missing]");
    cr_expect(first && !strstr(first + 1, "error[delta-missing]") && strstr(first, "Fall back to"),
              "%s", text);
    fclose(watched.out);
}

/* A disk on which one sector of one file cannot be read. */
struct failing {
    struct fs fs;
    struct stat file;
    uint64_t at;
};

static int64_t call_failing(const struct fs *fs, const struct fs_call *call)
{
    const struct failing *disk = (const struct failing *)fs;
    struct stat status;
    if (call->op == FS_READ && disk->at - call->offset < call->size &&
        fstat(call->fd, &status) == 0 && status.st_ino == disk->file.st_ino)
        return -EIO;
    return fs_system()->call(fs_system(), call);
}

static const struct sector {
    const char *file;
    uint64_t at;
    const char *table;
} sectors[] = {
    {"base/shop/untouched.ibd", P(7), "shop.untouched"},
    {"base/shop/untouched.ibd", 0, "shop.untouched"},
    {"inc2/shop/busy.ibd.delta", 0, "shop.busy"},
    {"inc2/shop/busy.ibd.meta", 0, "shop.busy"},
    {"inc2/shop/secret.ibd.delta", P(5), "shop.secret"},
    {"inc2/shop/untouched.frm", 0, "shop.untouched"},
};

TestEachRow(verdict, a_bad_sector_is_a_fault_of_its_table, sectors)
{
    const struct sector *sector = &sectors[*row];
    const char *folder = scratch_copy_fixture("10.11/small");
    struct failing disk = {{call_failing}, .at = sector->at};
    cr_assert_eq(stat(scratch_text("%s/%s", folder, sector->file), &disk.file), 0);

    struct command run = command_run(&disk.fs, folder, "verify" CHAIN KEYS);
    cr_expect(
        run.status == STATUS_DAMAGED &&
            same_text(text_of(command_finding(&run, "error", NULL, NULL), "table"), sector->table),
        "%s", run.summary);
    command_free(&run);
    run = command_run(&disk.fs, folder, "restore" CHAIN KEYS " --salvage --datadir @out");
    cr_expect_eq(run.status, STATUS_SALVAGED, "%s", run.summary);
    command_free(&run);
}

Test(verdict, a_bad_sector_in_a_log_cannot_be_accepted)
{
    const char *folder = scratch_copy_fixture("10.11/small");
    struct failing disk = {{call_failing}, .at = 12288};
    cr_assert_eq(stat(scratch_text("%s/inc1/ib_logfile0", folder), &disk.file), 0);
    struct command run = command_run(&disk.fs, folder, "apply --accept page-unreadable" CHAIN KEYS);
    cr_expect_eq(run.status, STATUS_SURROUNDINGS, "%s", run.summary);
    command_free(&run);
}
