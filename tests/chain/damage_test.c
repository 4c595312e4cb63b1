/* One kind of damage at a time, done to a real chain. verify must name the code and the file, and
 * apply must refuse and leave every byte as it was. */
#include <criterion/criterion.h>

#include "helpers/command.h"
#include "helpers/harm.h"
#include "helpers/rows.h"
#include "helpers/scratch.h"
#include "support/bytes.h"
#include "support/codes.h"
#include "support/path.h"

enum reach {
    EVERY_RUN, /* a plain apply and verify --quick refuse it too */
    WHEN_READ, /* a plain apply refuses it too, since it reads the page */
    FULL_READ, /* only verify and apply --verify can see it */
};

struct damage {
    const char *name;
    enum code code;
    const char *place; /* how the finding's set and file end; NULL if it has none */
    enum reach reach;
    struct harm harms[4];
    const char *fixture; /* 10.11/small if NULL */
    const char *words;   /* the whole chain and its keys if NULL */
};

#define DO(...) .harms = {__VA_ARGS__}
#define KEYS " --key-file @keys.txt"
#define CHAIN "@base @inc1 @inc2"
#define OLD_MARIADB .fixture = "mariadb-10.4/rotate_during_inc"
#define OLD_PERCONA .fixture = "pxb-2.4/rotate_during_inc"
#define PERCONA_8 .fixture = "pxb-8.0/tablespaces"
#define STREAMS \
    .fixture = "10.11/small_streams", .words = "@base.xbstream @inc1.xbstream @inc2.xbstream" KEYS
#define P(number) ((number)*INT64_C(16384))

/* In `small`, no later backup touches `untouched`. The log changes page 16 of the base's `busy`.
 * The pages that `born` has in inc1 (0 to 7) and `busy` has in inc2 are the newest. */
#define UNTOUCHED "base/shop/untouched.ibd"
#define BORN "inc1/shop/born.ibd.delta"
#define BUSY "inc2/shop/busy.ibd.delta"

// clang-format off
static const struct damage damages[] = {
    /* The links */
    {"an incremental left out", CODE_CHAIN_GAP, "inc2", EVERY_RUN, .words = "@base @inc2" KEYS},
    {"an incremental as the base", CODE_BASE_INCREMENTAL, "inc1", EVERY_RUN, .words = "@inc1 @inc2" KEYS},
    {"a full backup as an incremental", CODE_NOT_INCREMENTAL, "other", EVERY_RUN,
     DO(IMPORT("11.8/small", "base", "other")), .words = "@base @other" KEYS},
    {"an incremental of another server", CODE_CHAIN_FOREIGN, "inc2", EVERY_RUN,
     DO(IMPORT("11.8/small", "inc2/aria_log_control", "inc2/aria_log_control"))},
    {"another page size", CODE_CHAIN_FOREIGN, "inc2", EVERY_RUN,
     DO(EDIT("inc2/backup-my.cnf", "page_size=16384", "page_size=4096"))},
    {"a narrower incremental", CODE_PARTIAL_NARROWER, "inc2", EVERY_RUN,
     DO(EDIT("inc2/xtrabackup_info", "partial = N", "partial = Y"), REMOVE("inc2/shop/xa.frm"),
      REMOVE("inc2/shop/xa.ibd.delta"), REMOVE("inc2/shop/xa.ibd.meta"))},
    {"a base that was rolled back", CODE_BASE_FINAL, "base", EVERY_RUN,
     DO(EDIT("base/xtrabackup_checkpoints", "full-backuped", "full-prepared")), OLD_PERCONA},
    {"a folder that is no backup", CODE_NOT_A_BACKUP, "inc3", EVERY_RUN,
     DO(WRITE("inc3/notes.txt", "empty")), .words = CHAIN " @inc3" KEYS},

    /* The small files */
    {"no checkpoints file", CODE_CHECKPOINTS, "inc1/xtrabackup_checkpoints", EVERY_RUN,
     DO(REMOVE("inc1/xtrabackup_checkpoints"))},
    {"a cut checkpoints file", CODE_CHECKPOINTS, "base/xtrabackup_checkpoints", EVERY_RUN,
     DO(CUT("base/xtrabackup_checkpoints", 45))},
    {"a cut checkpoints file in the last set", CODE_CHECKPOINTS, "inc2/xtrabackup_checkpoints", EVERY_RUN,
     DO(CUT("inc2/xtrabackup_checkpoints", 40))},
    {"LSNs that make the last set look old", CODE_CHECKPOINTS, "inc2/xtrabackup_checkpoints", EVERY_RUN,
     DO(WRITE("inc2/xtrabackup_checkpoints", "backup_type = incremental\nfrom_lsn = 1\nto_lsn = 2\nlast_lsn = 3\n"))},
    {"a cut checkpoints file of 11.8", CODE_CHECKPOINTS, "inc2/mariadb_backup_checkpoints", EVERY_RUN,
     DO(CUT("inc2/mariadb_backup_checkpoints", 0)), .fixture = "11.8/small"},
    {"an edited from_lsn", CODE_CHECKPOINTS, "inc2/xtrabackup_checkpoints", EVERY_RUN,
     DO(EDIT("inc2/xtrabackup_checkpoints", "1522873", "1346796")), .words = "@base @inc2" KEYS},
    {"a raw base marked as prepared", CODE_CHECKPOINTS, "base/ib_logfile0", EVERY_RUN,
     DO(EDIT("base/xtrabackup_checkpoints", "full-backuped", "log-applied"))},
    {"no info file", CODE_INFO_MISSING, "inc2/xtrabackup_info", EVERY_RUN, DO(REMOVE("inc2/xtrabackup_info"))},
    {"a cut info file", CODE_INFO_MISSING, "base/xtrabackup_info", EVERY_RUN, DO(CUT("base/xtrabackup_info", 200))},
    {"a system file named twice", CODE_CONFIG, NULL, EVERY_RUN,
     DO(EDIT("base/backup-my.cnf", "=ibdata1:3M", "=ibdata1:3M;ibdata1:3M"))},
    {"an empty .ren", CODE_MARKER_DAMAGED, "inc1/shop/a.ren", EVERY_RUN, DO(CUT("inc1/shop/a.ren", 0))},
    {"a .ren that leads outside", CODE_MARKER_DAMAGED, "inc1/shop/a.ren", EVERY_RUN, DO(WRITE("inc1/shop/a.ren", "../b"))},
    {"a .ren with a letter in another case", CODE_FILE_MISNAMED, NULL, EVERY_RUN,
     DO(WRITE("inc2/shop/t.ren", "shop/t_olD")), OLD_MARIADB},
    {"half of a swap", CODE_SPACE_DUPLICATE, NULL, EVERY_RUN, DO(REMOVE("inc1/shop/b.ren")), .words = "@base @inc1" KEYS},
    {"a link in place of a table", CODE_UNSAFE_PATH, NULL, EVERY_RUN,
     DO(MOVE("base/shop/busy.ibd", "elsewhere"), LINK("base/shop/busy.ibd", "../../elsewhere"))},

    /* Deltas */
    {"a .delta without its .meta", CODE_META_MISSING, "inc2/shop/busy.ibd.meta", EVERY_RUN, DO(REMOVE("inc2/shop/busy.ibd.meta"))},
    {"an empty .meta", CODE_META_MISSING, "inc1/shop/born.ibd.meta", EVERY_RUN, DO(CUT("inc1/shop/born.ibd.meta", 0))},
    {"a .meta without its .delta", CODE_DELTA_MISSING, BUSY, EVERY_RUN, DO(REMOVE(BUSY))},
    {"no pair in the last set", CODE_DELTA_MISSING, BUSY, EVERY_RUN, DO(REMOVE(BUSY), REMOVE("inc2/shop/busy.ibd.meta"))},
    {"no pair for an idle table", CODE_DELTA_MISSING, "inc2/shop/untouched.ibd.delta", EVERY_RUN,
     DO(REMOVE("inc2/shop/untouched.ibd.delta"), REMOVE("inc2/shop/untouched.ibd.meta"))},
    {"no pair in the middle set", CODE_DELTA_MISSING, "inc1/shop/busy.ibd.delta", EVERY_RUN,
     DO(REMOVE("inc1/shop/busy.ibd.delta"), REMOVE("inc1/shop/busy.ibd.meta"))},
    {"no pair for the system tablespace", CODE_DELTA_MISSING, "inc1/ibdata1.delta", EVERY_RUN,
     DO(REMOVE("inc1/ibdata1.delta"), REMOVE("inc1/ibdata1.meta"))},
    {"a delta cut inside a page", CODE_DELTA_DAMAGED, BUSY, EVERY_RUN, DO(CUT(BUSY, -100))},
    {"a delta cut between pages", CODE_DELTA_DAMAGED, BUSY, EVERY_RUN, DO(CUT(BUSY, -P(1)))},
    {"an empty delta", CODE_DELTA_DAMAGED, BORN, EVERY_RUN, DO(CUT(BORN, 0))},
    {"a delta that is too long", CODE_DELTA_DAMAGED, BORN, EVERY_RUN, DO(CUT(BORN, P(10)))},
    {"a delta without its magic", CODE_DELTA_DAMAGED, "inc2/ibdata1.delta", EVERY_RUN, DO(FLIP("inc2/ibdata1.delta", 1))},
    {"a page list out of order", CODE_DELTA_DAMAGED, BUSY, EVERY_RUN, DO(PUT(BUSY, 8, 25))},
    {"a page list with a wrong number", CODE_DELTA_DAMAGED, BUSY, WHEN_READ, DO(PUT(BUSY, 16, 10))},
    {"a .meta with another table's id", CODE_SPACE_DUPLICATE, NULL, EVERY_RUN,
     DO(EDIT("inc2/shop/busy.ibd.meta", "id = 6", "id = 5"))},
    {"the delta of another table", CODE_PAGE_MISFILED, "inc2/shop/xa.ibd.delta", WHEN_READ,
     DO(COPY("inc2/shop/pending.ibd.delta", "inc2/shop/xa.ibd.delta"))},

    /* Logs */
    {"no log", CODE_REDO_MISSING, "inc1/ib_logfile0", EVERY_RUN, DO(REMOVE("inc1/ib_logfile0"))},
    {"an empty log", CODE_REDO_MISSING, "base/ib_logfile0", EVERY_RUN, DO(CUT("base/ib_logfile0", 0))},
    {"a log one byte short", CODE_REDO_CUT, "inc2/ib_logfile0", EVERY_RUN, DO(CUT("inc2/ib_logfile0", -1))},
    {"a log cut in the middle set", CODE_REDO_CUT, "inc1/ib_logfile0", EVERY_RUN, DO(CUT("inc1/ib_logfile0", 40000))},
    {"a damaged log record", CODE_REDO_DAMAGED, "base/ib_logfile0", EVERY_RUN, DO(FLIP("base/ib_logfile0", 30000))},
    {"a damaged log header", CODE_REDO_DAMAGED, "inc2/ib_logfile0", EVERY_RUN, DO(FLIP("inc2/ib_logfile0", 12))},
    {"a damaged checkpoint", CODE_REDO_DAMAGED, "inc2/ib_logfile0", EVERY_RUN, DO(ZERO("inc2/ib_logfile0", 4096, 8192))},
    {"the log of another set", CODE_REDO_DAMAGED, "inc2/ib_logfile0", EVERY_RUN, DO(COPY("base/ib_logfile0", "inc2/ib_logfile0"))},
    {"a cut log of 10.5", CODE_REDO_CUT, "inc2/ib_logfile0", EVERY_RUN, DO(CUT("inc2/ib_logfile0", -512)), .fixture = "10.5/small"},
    {"a damaged log of 10.5", CODE_REDO_DAMAGED, "inc1/ib_logfile0", EVERY_RUN, DO(FLIP("inc1/ib_logfile0", 9000)), .fixture = "10.5/small"},

    /* Pages and tablespace files */
    {"a damaged page that nothing changes", CODE_PAGE_DAMAGED, UNTOUCHED, FULL_READ, DO(FLIP(UNTOUCHED, P(7) + 900))},
    {"a damaged page that the log changes", CODE_PAGE_DAMAGED, "base/shop/busy.ibd", WHEN_READ, DO(FLIP("base/shop/busy.ibd", P(16) + 900))},
    {"a damaged page in a delta", CODE_PAGE_DAMAGED, BORN, WHEN_READ, DO(FLIP(BORN, P(6) + 900))},
    {"a damaged encrypted page", CODE_PAGE_DAMAGED, "inc2/shop/secret.ibd.delta", WHEN_READ, DO(FLIP("inc2/shop/secret.ibd.delta", P(5) + 900))},
    {"a damaged page 0", CODE_PAGE_DAMAGED, UNTOUCHED, EVERY_RUN, DO(FLIP(UNTOUCHED, 9000))},
    {"a torn page", CODE_PAGE_DAMAGED, UNTOUCHED, FULL_READ, DO(ZERO(UNTOUCHED, P(7) + 4096, P(1) - 4096))},
    {"a damaged system page", CODE_PAGE_DAMAGED, "base/ibdata1", WHEN_READ, DO(FLIP("base/ibdata1", P(5) + 900))},
    {"a damaged dictionary page", CODE_PAGE_DAMAGED, "inc2/ibdata1.delta", EVERY_RUN, DO(FLIP("inc2/ibdata1.delta", P(2) + 900))},
    {"an empty page", CODE_PAGE_LOST, UNTOUCHED, FULL_READ, DO(ZERO(UNTOUCHED, P(7), P(1)))},
    {"an empty page that the log changes", CODE_PAGE_LOST, "base/shop/busy.ibd", WHEN_READ, DO(ZERO("base/shop/busy.ibd", P(16), P(1)))},
    {"a page at another's place", CODE_PAGE_MISFILED, UNTOUCHED, FULL_READ, DO(COPY_PAGE(UNTOUCHED, P(8), UNTOUCHED, P(7)))},
    {"a page of another table", CODE_PAGE_MISFILED, UNTOUCHED, FULL_READ, DO(COPY_PAGE("base/shop/busy.ibd", P(7), UNTOUCHED, P(7)))},
    {"a page from the future", CODE_PAGE_FUTURE, UNTOUCHED, FULL_READ,
     DO(PUT(UNTOUCHED, P(7) + 20, 99000000), PUT(UNTOUCHED, P(8) - 8, 99000000), SEAL(UNTOUCHED, P(7)))},
    {"a leaf with a wrong neighbour", CODE_BTREE_DAMAGED, NULL, FULL_READ, DO(PUT(UNTOUCHED, P(7) + 12, 9), SEAL(UNTOUCHED, P(7)))},
    {"a new table with a lost page", CODE_PAGE_LOST, NULL, WHEN_READ, DO(PUT(BORN, 32, 0xFFFFFFFF), CUT(BORN, -P(1)))},
    {"a stale page", CODE_BTREE_DAMAGED, NULL, FULL_READ, DO(COPY_PAGE("inc1/shop/busy.ibd.delta", P(3), BUSY, P(3)))},
    {"a shortened base file", CODE_FILE_SHORT, UNTOUCHED, EVERY_RUN, DO(CUT(UNTOUCHED, P(20)))},
    {"a shortened system tablespace", CODE_FILE_SHORT, "base/ibdata1", EVERY_RUN, DO(CUT("base/ibdata1", P(200)))},
    {"a base file of no bytes", CODE_SPACE_UNKNOWN, UNTOUCHED, EVERY_RUN, DO(CUT(UNTOUCHED, 0))},
    {"no base file", CODE_FILE_MISSING, NULL, EVERY_RUN, DO(REMOVE(UNTOUCHED))},
    {"no base file, and no incrementals", CODE_FILE_MISSING, "shop/untouched.ibd", EVERY_RUN, DO(REMOVE(UNTOUCHED)), .words = "@base" KEYS},
    {"no system tablespace", CODE_FILE_MISSING, "base/ibdata1", EVERY_RUN, DO(REMOVE("base/ibdata1"))},
    {"a .new that is lost", CODE_DELTA_MISSING, "inc2/shop/rebuilt.ibd.delta", EVERY_RUN, DO(REMOVE("inc2/shop/rebuilt.new"))},
    {"one id in two files", CODE_SPACE_DUPLICATE, NULL, EVERY_RUN, DO(COPY(UNTOUCHED, "base/shop/copy.ibd")), .words = "@base" KEYS},
    {"two files that changed names", CODE_FILE_MISNAMED, NULL, EVERY_RUN,
     DO(MOVE("base/shop/a.ibd", "t"), MOVE("base/shop/b.ibd", "base/shop/a.ibd"), MOVE("t", "base/shop/b.ibd")), .words = "@base" KEYS},

    /* The other files of a table */
    {"no .frm", CODE_TABLE_FILE_MISSING, "inc2/shop/busy.frm", EVERY_RUN, DO(REMOVE("inc2/shop/busy.frm"))},
    {"an empty .frm", CODE_TABLE_FILE_MISSING, "inc2/shop/busy.frm", EVERY_RUN, DO(CUT("inc2/shop/busy.frm", 0))},
    {"no .par", CODE_TABLE_FILE_MISSING, "inc2/shop/parts.par", EVERY_RUN, DO(REMOVE("inc2/shop/parts.par"))},
    {"no .MYI", CODE_TABLE_FILE_MISSING, "inc2/shop/myisam.MYI", EVERY_RUN, DO(REMOVE("inc2/shop/myisam.MYI"))},
    {"no .MAD", CODE_TABLE_FILE_MISSING, "inc2/mysql/global_priv.MAD", EVERY_RUN, DO(REMOVE("inc2/mysql/global_priv.MAD"))},
    {"no .CSV", CODE_TABLE_FILE_MISSING, "inc2/shop/csv.CSV", EVERY_RUN, DO(REMOVE("inc2/shop/csv.CSV"))},
    {"no Aria log", CODE_ARIA_LOG, "inc2/aria_log.00000001", EVERY_RUN, DO(REMOVE("inc2/aria_log.00000001"))},
    {"a cut Aria log", CODE_ARIA_LOG, "inc2/aria_log.00000001", EVERY_RUN, DO(CUT("inc2/aria_log.00000001", 8192))},
    {"no Aria control file", CODE_ARIA_LOG, "inc2/aria_log_control", EVERY_RUN, DO(REMOVE("inc2/aria_log_control"))},
    {"a damaged Aria control file", CODE_ARIA_LOG, "inc2/aria_log_control", EVERY_RUN, DO(FLIP("inc2/aria_log_control", 41))},

    /* Keys */
    {"a wrong key", CODE_KEY_WRONG, NULL, WHEN_READ, DO(EDIT("keys.txt", "1;a1", "1;b1"))},
    {"no key file", CODE_KEY_FILE, NULL, EVERY_RUN, DO(REMOVE("keys.txt"))},
    {"a key file of something else", CODE_KEY_FILE, NULL, EVERY_RUN, DO(WRITE("keys.txt", "1;not a key\n"))},
    {"a wrong key for the log", CODE_KEY_WRONG, NULL, EVERY_RUN, DO(WRITE("keys.txt", "1;00112233445566778899aabbccddeeff\n")),
     .fixture = "mariadb-10.4/encrypted_log", .words = "@base @inc1" KEYS},
    {"no key for .xbcrypt files", CODE_KEY_MISSING, NULL, EVERY_RUN, .fixture = "pxb-2.4/encrypt", .words = "@base @inc1"},

    /* Newer than we know */
    {"a binlog inside InnoDB", CODE_UNSUPPORTED, "inc2/binlog-000001.ibb", EVERY_RUN, DO(WRITE("inc2/binlog-000001.ibb", "x"))},
    {"a log in archive files", CODE_UNSUPPORTED, "base/ib_0000000000003000.log", EVERY_RUN,
     DO(MOVE("base/ib_logfile0", "base/ib_0000000000003000.log"))},
    {"a log of an unknown format", CODE_REDO_FORMAT, "inc2/ib_logfile0", EVERY_RUN,
     DO(PUT("inc2/ib_logfile0", 0, 0x50687974), SEAL_LOG("inc2/ib_logfile0"))},

    /* Older producers */
    {"a cut legacy log", CODE_REDO_CUT, "inc2/ib_logfile0", EVERY_RUN, DO(CUT("inc2/ib_logfile0", -8192)), OLD_MARIADB},
    {"a damaged legacy log", CODE_REDO_DAMAGED, "inc1/xtrabackup_logfile", EVERY_RUN, DO(FLIP("inc1/xtrabackup_logfile", 9000)), OLD_PERCONA},
    {"a spent legacy log", CODE_REDO_MISSING, "inc1/xtrabackup_logfile", EVERY_RUN, DO(PUT("inc1/xtrabackup_logfile", 16, 0x20202020)), OLD_PERCONA},
    {"a base with pages newer than its log", CODE_PAGE_FUTURE, "base/ibdata1", EVERY_RUN,
     DO(COPY_PAGE("inc2/ibdata1.delta", P(1), "base/ibdata1", 0)), OLD_PERCONA, .words = "@base"},
    {"a page number that would fill the disk", CODE_DELTA_DAMAGED, BORN, WHEN_READ, DO(PUT(BORN, 32, 0xFFFFFF00))},
    {"one id under two names, one missing", CODE_SPACE_DUPLICATE, NULL, EVERY_RUN, .fixture = "pxb-2.4/rotate_during_close_files", .words = "@base"},
    {"a backup that died", CODE_NOT_A_BACKUP, "base", EVERY_RUN, .fixture = "pxb-2.4/rotate_during_open", .words = "@base"},

    /* XtraBackup 8 */
    {"8: an incremental left out", CODE_CHAIN_GAP, "inc2", EVERY_RUN, PERCONA_8, .words = "@base @inc2"},
    {"8: no checkpoints file", CODE_CHECKPOINTS, "inc1/xtrabackup_checkpoints", EVERY_RUN, DO(REMOVE("inc1/xtrabackup_checkpoints")), PERCONA_8},
    {"8: no log", CODE_REDO_MISSING, "inc1/xtrabackup_logfile", EVERY_RUN, DO(REMOVE("inc1/xtrabackup_logfile")), PERCONA_8},
    {"8: a cut log", CODE_REDO_CUT, "inc2/xtrabackup_logfile", EVERY_RUN, DO(CUT("inc2/xtrabackup_logfile", -8192)), PERCONA_8},
    {"8: a damaged log", CODE_REDO_DAMAGED, "base/xtrabackup_logfile", EVERY_RUN, DO(FLIP("base/xtrabackup_logfile", 90000)), PERCONA_8},
    {"8: no dictionary", CODE_FILE_MISSING, NULL, EVERY_RUN, DO(REMOVE("base/mysql.ibd")), PERCONA_8, .words = "@base"},
    {"8: no general tablespace", CODE_FILE_MISSING, NULL, EVERY_RUN, DO(REMOVE("base/common.ibd")), PERCONA_8, .words = "@base"},
    {"8: no undo tablespace", CODE_FILE_MISSING, NULL, EVERY_RUN, DO(REMOVE("base/extra.ibu")), PERCONA_8, .words = "@base"},
    {"8: no pair for a general tablespace", CODE_DELTA_MISSING, NULL, EVERY_RUN,
     DO(REMOVE("inc2/common.ibd.delta"), REMOVE("inc2/common.ibd.meta")), PERCONA_8},
    {"8: no pair for an undo tablespace", CODE_DELTA_MISSING, NULL, EVERY_RUN,
     DO(REMOVE("inc1/undo_002.delta"), REMOVE("inc1/undo_002.meta")), PERCONA_8},
    {"8: a cut delta", CODE_DELTA_DAMAGED, "inc2/more.ibu.delta", EVERY_RUN, DO(CUT("inc2/more.ibu.delta", -P(1))), PERCONA_8},
    {"8: a damaged page in a delta", CODE_PAGE_DAMAGED, "inc2/common.ibd.delta", WHEN_READ, DO(FLIP("inc2/common.ibd.delta", P(20) + 900)), PERCONA_8},
    {"8: a shortened dictionary", CODE_FILE_SHORT, "base/mysql.ibd", EVERY_RUN, DO(CUT("base/mysql.ibd", P(700))), PERCONA_8},

    /* Holes from birth */
    {"an ALTER across a backup", CODE_ALTER_SPANNED, NULL, WHEN_READ, .fixture = "10.11/alter_spanned", .words = "@base @inc1"},
    {"an import over old rows", CODE_TABLE_IMPORTED, NULL, EVERY_RUN, .fixture = "10.11/import_replaced", .words = "@base @inc1"},
    {"an import into a new table", CODE_TABLE_IMPORTED, NULL, EVERY_RUN, .fixture = "10.11/import_created", .words = "@base @inc1"},
    {"a database dropped in a backup", CODE_DATABASE_DROPPED, NULL, EVERY_RUN, .fixture = "10.11/database_dropped", .words = "@base"},

    /* Streams and packed files */
    {"a cut stream", CODE_STREAM_CUT, NULL, EVERY_RUN, DO(CUT("inc1.xbstream", 1000000)), STREAMS},
    {"a damaged stream", CODE_STREAM_DAMAGED, NULL, WHEN_READ, DO(FLIP("inc2.xbstream", 100)), STREAMS},
    {"a stream without its magic", CODE_STREAM_DAMAGED, NULL, EVERY_RUN, DO(FLIP("inc2.xbstream", 1)), STREAMS},
    {"a cut .qp file", CODE_PACKED_DAMAGED, NULL, EVERY_RUN, DO(CUT("inc1/ibdata1.delta.qp", -100)), .fixture = "pxb-2.4/compress", .words = "@base @inc1"},
};
// clang-format on

TestSuite(damage, .fini = scratch_remove);

static const char *fixture_of(const struct damage *damage)
{
    return damage->fixture ? damage->fixture : "10.11/small";
}

static void expect_refusal(const struct damage *damage, const char *folder, const char *command)
{
    const char *keys = scratch_text("%s/keys.txt", fixture_path(fixture_of(damage)));
    const char *words = damage->words ? damage->words : disk_exists(keys) ? CHAIN KEYS : CHAIN;
    const struct code_info *info = code_info(damage->code);
    struct command run = command_run(fs_system(), folder, "%s %s", command, words);
    int status = info->kind == KIND_SURROUNDINGS ? STATUS_SURROUNDINGS : STATUS_DAMAGED;
    cr_assert(run.status == status && command_finding(&run, "error", info->text, damage->place),
              "%s: expected exit %d with %s in %s, but %s", damage->name, status, info->text,
              damage->place ? damage->place : "any file", run.summary);
    command_free(&run);
}

TestEachRow(damage, is_named_and_refused, damages)
{
    const struct damage *damage = &damages[*row];
    const char *folder = scratch_copy_fixture(fixture_of(damage));
    harm_all(folder, damage->harms, COUNT_OF(damage->harms));
    struct digest before = tree_digest(folder);

    /* A stream or a packed base cannot change in place. */
    bool packed = strstr(fixture_of(damage), "stream") || strstr(fixture_of(damage), "compress") ||
                  ends_with(fixture_of(damage), "/encrypt");
    const char *apply = packed ? "apply --output @out" : "apply";
    /* verify takes two full backups for two chains. */
    bool is_one_chain = damage->code != CODE_NOT_INCREMENTAL;
    if (is_one_chain)
        expect_refusal(damage, folder, "verify");
    expect_refusal(damage, folder, scratch_text("%s --verify", apply));
    if (damage->reach == EVERY_RUN && is_one_chain)
        expect_refusal(damage, folder, "verify --quick");
    if (damage->reach != FULL_READ)
        expect_refusal(damage, folder, apply);
    cr_expect(digest_equal(before, tree_digest(folder)), "%s: the files changed", damage->name);
}
