"""Files that are not InnoDB's: damage is found, and what a healthy server leaves is accepted."""

import re
import shutil
import unittest

import support
from breaking import cut, flip, overwrite, read, recorded_chain

import contents
from recorder import Recorder
from server import Server

ARIA_PAGE = 8192
ARIA_AT_OPEN_COUNT = 24
ARIA_AT_STATE, ARIA_IN_REPAIR = 26, b"\x05\xbb"
LOG = "aria_log.00000001"
DAMAGED, MISSING = "table-file-damaged", "table-file-missing"
OPTIONS = ["--plugin-load-add=ha_archive", "--innodb-buffer-pool-size=16M"]
ROWS = "INSERT INTO @ SELECT seq, seq * 7 % 101, MD5(seq) FROM seq_1_to_2000"
THIN = "DELETE FROM @ WHERE id % 3 = 0"
WRITE = "DELETE FROM @ WHERE id % 7 = 1; INSERT INTO @ VALUES (90001, 1, 'late')"
ONE_ROW = "INSERT INTO @ VALUES (1, 1, 'a')"

ENGINES = {
    "myisam": "ENGINE=MyISAM",
    "myisam_fixed": "ENGINE=MyISAM ROW_FORMAT=FIXED",
    "aria": "ENGINE=Aria TRANSACTIONAL=1",
    "aria_page": "ENGINE=Aria TRANSACTIONAL=0 ROW_FORMAT=PAGE",
    "aria_dynamic": "ENGINE=Aria TRANSACTIONAL=0 ROW_FORMAT=DYNAMIC",
    "parts": "ENGINE=Aria PARTITION BY HASH (id) PARTITIONS 2",
}


def swap(one, other):
    return f"RENAME TABLE {one} TO away, {other} TO {one}, away TO {other}"


# Each runs on an Aria table of that name, just after the backup has copied the table.
RECOVERABLE = {
    "written": WRITE,
    "repaired": f"{THIN}; REPAIR TABLE @; {WRITE}",
    "optimized_last": f"{THIN}; OPTIMIZE TABLE @",
    "rebuilt": f"ALTER TABLE @ FORCE; {WRITE}",
    "emptied": "DELETE FROM @; INSERT INTO @ VALUES (1, 1, 'a')",
    "renamed_back": f"{THIN}; RENAME TABLE @ TO away, away TO @; {WRITE}",
    "empty_truncated": f"TRUNCATE @; {ONE_ROW}",
    "empty_loaded": ROWS,
    "swapped": swap("@", "swapped_too"),
}
UNRECOVERABLE = {
    "optimized": f"{THIN}; OPTIMIZE TABLE @; {WRITE}",
    "truncated": "TRUNCATE @; INSERT INTO @ VALUES (1, 1, 'a')",
    "renamed": f"{THIN}; RENAME TABLE @ TO renamed_to",
    "empty_written": f"{ONE_ROW}; TRUNCATE @",
    # mariadb-backup does not copy a renamed table again, whatever else happens to it.
    "empty_moved": f"RENAME TABLE @ TO @_to; {ROWS.replace('@', '@_to')}",
    "altered": "ALTER TABLE @ TRANSACTIONAL=0; DELETE FROM @ LIMIT 9; RENAME TABLE @ TO @_to",
}
# Each pair swaps names before its copies are made, which mariadb-backup then swaps once more.
SWAPPED_EARLY = {
    "one": ENGINES["aria"],
    "other": ENGINES["aria"],
    "logged": ENGINES["aria"],
    "unlogged": ENGINES["aria_page"],
}


def create(db, name, clause, keys=", PRIMARY KEY (id), KEY (k), KEY (s)"):
    columns = f"id INT NOT NULL, k INT NOT NULL, s VARCHAR(100) NOT NULL{keys}"
    db.sql(f"CREATE TABLE @ ({columns}) {clause}".replace("@", name))
    if not name.startswith("empty_"):
        db.sql(ROWS.replace("@", name))


def zero(file, start=0):
    overwrite(file, start, bytes(file.stat().st_size - start))


def halve(file):
    cut(file, file.stat().st_size // 2)


def remove_table(frm):
    for file in frm.parent.glob(f"{frm.stem}.*"):
        file.unlink()


class Recorded(support.Case):
    """One backup for the whole class, of which each test gets copies."""

    @classmethod
    def setUpClass(cls):
        maker = support.Case()
        maker.setUp()
        cls.addClassCleanup(maker.doCleanups)
        server = Server("10.11", maker.folder / "data", OPTIONS)
        server.install()
        with server:
            db = Recorder(server, "10.11", maker.folder)
            cls.play(db)
        cls.original, cls.contents = maker.folder / "base", db.sets[0]["contents"]

    def copy(self):
        base = self.folder / "base"
        shutil.rmtree(base, ignore_errors=True)
        support.copy_tree(self.original, base)
        return base

    def errors(self, result):
        return {(f["code"], f["file"]) for f in result.findings("error")}


class Damage(Recorded):
    @staticmethod
    def play(db):
        for name, clause in ENGINES.items():
            create(db, name, clause)
            db.sql(THIN.replace("@", name))
        create(db, "csv", "ENGINE=CSV", keys="")
        create(db, "archive", "ENGINE=ARCHIVE", keys="")
        db.sql(
            """CREATE TABLE unopened (a INT) ENGINE=ARCHIVE; CREATE VIEW v AS SELECT id FROM myisam;
            CREATE TRIGGER bump BEFORE INSERT ON myisam FOR EACH ROW SET NEW.k = 1;
            CREATE TABLE `naïve-t` (k INT);
            CREATE TRIGGER other BEFORE INSERT ON `naïve-t` FOR EACH ROW SET NEW.k = 1"""
        )
        # The new checkpoint leaves these tables out of the part of the log that recovery reads.
        db.restart()
        create(db, "busy", ENGINES["aria"])
        db.sql(f"{THIN}; {WRITE}".replace("@", "busy"))
        db.backup()

    def test_the_untouched_backup_passes(self):
        base = self.copy()
        self.assertFalse((base / "shop/unopened.frm").exists())
        self.succeed("verify", base)

    def test_each_fault_is_found_in_its_file(self):
        faults = [
            ("mysql/global_priv.MAD", MISSING, lambda f: cut(f, 0)),
            ("mysql/global_priv.MAD", DAMAGED, lambda f: flip(f, ARIA_PAGE + 100)),
            ("mysql/global_priv.frm", MISSING, remove_table),
            ("mysql/db.frm", MISSING, remove_table),
            ("shop/aria.MAD", DAMAGED, lambda f: flip(f, 3)),
            ("shop/aria.MAD", DAMAGED, lambda f: zero(f, 2 * ARIA_PAGE)),
            ("shop/aria.MAD", MISSING, lambda f: cut(f, 2 * ARIA_PAGE)),
            ("shop/aria.MAI", DAMAGED, lambda f: flip(f, ARIA_PAGE + 30)),
            ("shop/aria.MAI", DAMAGED, lambda f: zero(f, 2 * ARIA_PAGE)),
            ("shop/busy.MAI", MISSING, lambda f: cut(f, ARIA_PAGE + 1)),
            ("shop/busy.MAI", MISSING, lambda f: cut(f, 2 * ARIA_PAGE)),
            ("shop/aria_page.MAI", DAMAGED, lambda f: flip(f, ARIA_PAGE + 30)),
            ("shop/aria_dynamic.MAD", DAMAGED, lambda f: zero(f, 4000)),
            ("shop/parts#P#p1.MAD", DAMAGED, lambda f: flip(f, ARIA_PAGE + 30)),
            ("shop/myisam.MYD", DAMAGED, lambda f: zero(f, 4000)),
            ("shop/myisam_fixed.MYD", DAMAGED, lambda f: zero(f, 4000)),
            ("shop/csv.CSV", DAMAGED, halve),
            ("shop/csv.CSM", MISSING, halve),
            ("shop/archive.ARZ", DAMAGED, lambda f: flip(f, 5000)),
            ("shop/archive.ARZ", MISSING, halve),
            ("shop/myisam.frm", DAMAGED, lambda f: zero(f, 512)),
            ("shop/myisam.frm", DAMAGED, lambda f: zero(f, f.stat().st_size - 4)),
            ("shop/parts.par", DAMAGED, zero),
            ("shop/parts.par", DAMAGED, lambda f: flip(f, 21)),
            ("shop/v.frm", MISSING, lambda f: cut(f, 30)),
            ("shop/v.frm", DAMAGED, lambda f: zero(f, 30)),
            ("shop/myisam.TRG", MISSING, lambda f: f.unlink()),
            ("shop/myisam.TRG", MISSING, lambda f: cut(f, 30)),
            ("shop/bump.TRN", DAMAGED, lambda f: flip(f, 20)),
            (LOG, "aria-log", lambda f: zero(f, f.stat().st_size - ARIA_PAGE)),
            (LOG, "aria-log", lambda f: cut(f, f.stat().st_size - ARIA_PAGE)),
        ]
        for number, (file, code, harm) in enumerate(faults):
            with self.subTest(file, number=number):
                base = self.copy()
                harm(base / file)
                self.assertEqual(self.errors(support.run("verify", base)), {(code, file)})

    def test_a_table_that_only_the_aria_log_names(self):
        base = self.copy()
        remove_table(base / "shop/busy.frm")
        self.assertEqual(self.errors(support.run("verify", base)), {(MISSING, "shop/busy")})

    def test_salvage_leaves_damaged_tables_out(self):
        base = self.copy()
        flip(base / "shop/aria.MAD", ARIA_PAGE + 100)
        zero(base / "shop/myisam.MYD", 4000)
        self.assertEqual(support.run("apply", base, "--salvage").status, 4)
        self.assertEqual(len(list(base.glob(".xbprepare/**/shop/aria.MA*"))), 2)
        with Server("10.11", base, OPTIONS) as server:
            self.assertEqual(server.sql("SELECT COUNT(*) FROM shop.aria_page"), [["1334"]])
            server.sql("DROP TABLE shop.aria, shop.myisam")

    def test_salvage_cannot_leave_the_accounts_out(self):
        base = self.copy()
        flip(base / "mysql/global_priv.MAD", ARIA_PAGE + 100)
        self.refuse(1, DAMAGED, "apply", base, "--salvage")


class AriaRecovery(Recorded):
    RUINED = {"optimized", "truncated", "empty_written", *SWAPPED_EARLY}
    RUINED |= {"renamed_to", "empty_moved_to", "altered_to"}

    @staticmethod
    def play(db):
        statements = RECOVERABLE | UNRECOVERABLE
        statements |= {"flushed": "RENAME TABLE @ TO @_to"}
        for name in (*statements, "swapped_too", "idle"):
            create(db, name, ENGINES["aria"])
        for name, clause in SWAPPED_EARLY.items():
            create(db, name, clause)
        db.sql(
            "DELETE FROM one LIMIT 1; DELETE FROM logged LIMIT 2; DELETE FROM swapped_too LIMIT 3"
        )
        db.restart()

        def early():
            # The second checkpoint after a change writes its pages, and the table stays open.
            db.sql(WRITE.replace("@", "flushed"))
            db.sql(
                "SET GLOBAL aria_checkpoint_log_activity = 0, GLOBAL aria_checkpoint_interval = 1"
            )
            db.sql("DO SLEEP(5); SET GLOBAL aria_checkpoint_interval = 1000")
            db.sql(f"{swap('one', 'other')}; REPAIR TABLE one; {swap('logged', 'unlogged')}")

        after = {f"shop/{n}.MAD": sql.replace("@", n) for n, sql in statements.items()}
        # Neither may be copied after the swap.
        copied = []
        swapping = after["shop/swapped.MAD"]
        for name in ("swapped", "swapped_too"):
            after[f"shop/{name}.MAD"] = lambda: db.sql(swapping) if copied else copied.append(1)
        db.backup(early=early, after=after)

    def test_the_tables_that_recovery_would_ruin_are_named(self):
        errors = self.errors(support.run("verify", self.copy(), "--quick"))
        self.assertEqual(
            {(code, file.split(".")[0]) for code, file in errors},
            {("aria-recovery", f"shop/{table}") for table in self.RUINED},
        )

    def test_a_server_finds_the_others_whole(self):
        data = self.folder / "data"
        result = support.run("restore", self.copy(), "--datadir", data, "--salvage")
        self.assertEqual(result.status, 4, result)
        with Server("10.11", data, OPTIONS) as server:
            server.sql(f"DROP TABLE {', '.join(self.RUINED)}", "shop")
            found = contents.tables(server, ())
        for name in (*RECOVERABLE, "swapped_too", "flushed_to"):
            key = f"table `shop`.`{name}`"
            self.assertEqual(found[key], self.contents[key])

    def test_a_server_finds_wrong_rows_in_the_refused_ones(self):
        data = self.folder / "data"
        self.succeed("restore", self.copy(), "--datadir", data, "--accept", "aria-recovery")
        # Recovery of these can crash the server.
        fatal = {"optimized", "truncated"}
        for name in fatal:
            remove_table(data / f"shop/{name}.frm")
        with Server("10.11", data, OPTIONS) as server:
            found = contents.tables(server, ())
        for name in self.RUINED - fatal:
            key = f"table `shop`.`{name}`"
            self.assertNotEqual(found[key], self.contents[key], name)

    def test_a_renamed_table_with_a_page_that_was_not_yet_written(self):
        for file in ("shop/flushed_to.MAD", "shop/flushed_to.MAI"):
            with self.subTest(file):
                base = self.copy()
                # Whether the backup's flush closes the table before it is copied is a race.
                overwrite(base / "shop/flushed_to.MAI", ARIA_AT_OPEN_COUNT, b"\0\1")
                for page in range(ARIA_PAGE, (base / file).stat().st_size, ARIA_PAGE):
                    overwrite(base / file, page, bytes(7))  # its LSN
                errors = self.errors(support.run("verify", base, "--quick"))
                self.assertIn(("aria-recovery", file), errors)

    def test_a_table_that_was_copied_in_the_middle_of_an_optimize(self):
        base, data = self.copy(), self.folder / "data"
        for name in self.RUINED:
            remove_table(base / f"shop/{name}.frm")
        for name in ("written", "idle"):
            overwrite(base / f"shop/{name}.MAI", ARIA_AT_STATE, ARIA_IN_REPAIR)
        errors = self.errors(support.run("verify", base))
        refused = [file for code, file in errors if code == "aria-recovery"]
        self.assertEqual(refused, ["shop/written.MAI"])

        accepted = "--accept=aria-recovery", "--accept=table-file-missing"
        self.succeed("restore", base, "--datadir", data, *accepted)
        with Server("10.11", data, OPTIONS) as server:
            server.sql("REPAIR TABLE written, idle", "shop")
            found = contents.tables(server, ())
        for name, is_whole in (("written", False), ("idle", True)):
            key = f"table `shop`.`{name}`"
            self.assertEqual(found[key] == self.contents[key], is_whole, name)

    def test_a_table_whose_files_were_copied_by_hand_passes(self):
        base = self.copy()
        for file in base.glob("shop/rebuilt.*"):
            shutil.copy(file, file.with_stem("twin"))
        errors = self.errors(support.run("verify", base))
        self.assertEqual([file for _, file in errors if "twin" in file], [])


class ServersWithAPast(support.Case):
    def test_a_definition_of_mysql_after_check_table(self):
        chain = self.chain("pxb-2.4/rotate_between")
        for frm in chain.sets[-1].glob("shop/*.frm"):
            overwrite(frm, 51, (101118).to_bytes(4, "little"))
        self.succeed("verify", *chain.sets)

    def test_empty_files_are_a_fault_only_if_a_table_has_them(self):
        base = self.chain("mariadb-10.4/ddl_during_inc").base
        table = next(base.glob("shop/*.ibd"))
        for suffix in (".frm", ".ibd"):
            (base / f"shop/junk{suffix}").touch()
        self.assertIn("file-unidentified", self.succeed("verify", base).codes("warning"))
        (base / "shop/junk.ibd").unlink()
        self.refuse(1, "table-file-missing", "verify", base)
        (base / "shop/junk.frm").unlink()
        for suffix in (".frm", ".ibd"):
            table.with_suffix(suffix).write_bytes(b"")
        self.refuse(1, "table-file-missing", "verify", base)

    def test_an_old_aria_log_beside_the_current_one(self):
        for number in (2, 100):
            for older in (True, False):
                with self.subTest(number=number, older=older):
                    chain = self.chain("10.5/small")
                    last = chain.sets[-1]
                    other = shutil.copy(last / LOG, last / f"aria_log.{number:08}")
                    created = int.from_bytes(read(other, 12, 8), "little") + (-1 if older else 1)
                    overwrite(other, 12, created.to_bytes(8, "little"))
                    if not older:
                        self.refuse(1, "aria-log", "verify", *chain.sets, *chain.keys)
                        continue
                    control = (last / "aria_log_control").read_bytes()
                    self.succeed("apply", *chain.sets, *chain.keys)
                    self.assertEqual((chain.base / "aria_log_control").read_bytes(), control)

    def test_a_checkpoint_that_was_made_after_the_log_was_copied(self):
        chain = self.chain("10.5/small")
        checkpoint = int.from_bytes(read(chain.base / "aria_log_control", 37, 4), "little")
        log = chain.base / LOG
        overwrite(log, checkpoint, b"\xff" * (ARIA_PAGE - checkpoint % ARIA_PAGE))
        cut(log, checkpoint - checkpoint % ARIA_PAGE + ARIA_PAGE)
        result = self.refuse(1, "aria-log", "verify", chain.base, *chain.keys)
        self.assertIn("take a new backup", result.findings("error")[0]["hint"])

    def test_a_backup_program_that_left_the_aria_log_out(self):
        chain = self.chain("10.5/small")
        for file in chain.base.glob("aria_log*"):
            file.unlink()
        self.refuse(1, "aria-log", "verify", chain.base, *chain.keys)

        info = chain.base / "xtrabackup_info"
        info.write_text(re.sub(r"10\.5\.\d+", "10.5.19", info.read_text()))
        result = self.succeed("apply", chain.base, *chain.keys)
        self.assertIn("not-checked", result.codes("warning"))


class RocksDB(support.Case):
    def test_the_manifest_lists_the_files(self):
        faults = [
            ("*.sst", MISSING, lambda f: f.unlink()),
            ("*.sst", MISSING, halve),
            ("MANIFEST-*", DAMAGED, lambda f: flip(f, 20)),
            ("CURRENT", MISSING, lambda f: f.unlink()),
        ]
        for pattern, code, harm in faults:
            with self.subTest(pattern, code=code):
                chain = recorded_chain(self, "10.11", "rocksdb")
                self.succeed("verify", *chain.sets, "--quick")
                harm(max((chain.sets[-1] / "#rocksdb").glob(pattern)))
                self.refuse(1, code, "apply", *chain.sets, "--salvage")


if __name__ == "__main__":
    unittest.main()
