"""A real chain of XtraBackup 8.0.6, and the forms of later releases made from it."""

import json
import re
import shutil
import unittest

import support

import pages
from server import Server

CHAIN = "pxb-8.0/tablespaces"


def edit(file, pattern, replacement):
    text, count = re.subn(pattern, replacement, file.read_text())
    assert count, pattern
    file.write_text(text)


class XtraBackup8(support.Case):
    def setUp(self):
        super().setUp()
        self.copy = self.chain(CHAIN)
        self.sets = self.base, self.inc1, self.inc2 = [
            self.copy.base.with_name(name) for name in ("base", "inc1", "inc2")
        ]

    def test_only_the_last_binlog_is_kept_under_a_relative_name(self):
        edit(self.inc2 / "binlog.index", r"^\./", "/var/log/mysql/")
        result = self.succeed("apply", *self.sets)
        self.assertNotIn("file-carried", result.codes())
        self.assertEqual([file.name for file in self.base.glob("binlog.0*")], ["binlog.000004"])
        self.assertEqual((self.base / "binlog.index").read_text(), "./binlog.000004\n")

    def test_a_missing_binlog_is_named(self):
        (self.inc2 / "binlog.000004").unlink()
        self.refuse(1, "file-missing", "verify", *self.sets)
        (self.inc2 / "binlog.index").unlink()
        self.assertIn("not-checked", self.succeed("apply", *self.sets).codes())
        self.assertEqual(list(self.base.glob("binlog.*")), [])

    def test_the_counters_are_in_a_log_that_must_not_get_lost(self):
        self.succeed("apply", *self.sets)
        self.assertIn("xbprepare-applied", (self.base / "xtrabackup_checkpoints").read_text())
        restore = ("restore", self.base, "--datadir", self.folder / "data")
        pages.flip_bit(self.base / "ib_logfile0", 2048 + 14)
        self.refuse(1, "redo-damaged", *restore)
        for file in self.base.glob("ib_logfile?"):
            file.unlink()
        self.refuse(1, "redo-missing", *restore)
        self.assertIn("AUTO_INCREMENT", " ".join(self.copy.judge(self.base)))

    def test_a_finished_restore_can_be_run_again(self):
        for name, *options in (("copied",), ("moved", "--move")):
            for _ in range(2):
                self.succeed("restore", *self.sets, "--datadir", self.folder / name, *options)
        self.assertEqual(self.copy.judge(self.folder / "moved"), [])

    def test_a_base_that_a_server_ran_on_takes_no_incremental(self):
        self.succeed("apply", self.base)
        with Server("8.0", self.base, []):
            pass
        self.refuse(1, "base-final", "apply", self.base, self.inc1)

    def test_a_base_that_the_vendor_began_is_refused(self):
        edit(self.base / "xtrabackup_checkpoints", "full-backuped", "log-applied")
        self.refuse(1, "unsupported", "apply", self.base, self.inc1)

    def test_a_checkpoint_beyond_the_end_is_refused(self):
        edit(self.base / "xtrabackup_checkpoints", r"last_lsn = \d+", "last_lsn = 24792000")
        self.refuse(1, "unsupported", "apply", self.base)

    def test_repair_does_not_take_the_end_from_the_log(self):
        (self.base / "xtrabackup_checkpoints").unlink()
        self.assertEqual(support.run("repair", self.base).status, 1)
        self.assertFalse((self.base / "xtrabackup_checkpoints").exists())

    def test_a_second_copy_replaces_the_first_with_a_reduced_lock(self):
        expected = self.folder / "expected"
        self.succeed("apply", self.base, self.inc1, "--output", expected)
        for folder, names in (
            (self.base, ("common.ibd{}", "undo_002{}", "ibdata1{}")),
            (self.inc1, ("common.ibd{}.delta", "common.ibd{}.meta")),
        ):
            with (folder / "xtrabackup_info").open("a") as info:
                info.write("lock_ddl_type = REDUCED\n")
            for name in names:
                first = folder / name.format("")
                shutil.copy(first, folder / name.format(".new"))
                if first.suffix != ".meta":
                    pages.flip_bit(first, 2 * pages.DEFAULT_SIZE + 100)
        (self.base / "undo_002").write_bytes(bytes(pages.DEFAULT_SIZE))
        (self.base / "undo_002.crpt").touch()
        (self.base / "77.del").touch()
        self.succeed("apply", self.base, self.inc1)
        found, wanted = support.snapshot(self.base), support.snapshot(expected)
        differing = {name for name in {*found, *wanted} if found.get(name) != wanted.get(name)}
        self.assertEqual(differing, {"xtrabackup_info"})

    def test_a_tablespace_goes_outside_only_where_that_is_allowed(self):
        outside = self.folder / "outside"
        outside.mkdir()
        entry = {"file_name": f"{outside}/common.ibd", "tablespace_name": "common"}
        listing = json.dumps({"version": 2, "external_tablespaces": [entry]})
        (self.inc2 / "xtrabackup_tablespaces").write_text(listing)

        result = self.succeed("restore", *self.sets, "--datadir", self.folder / "one")
        self.assertIn("data-directory", result.codes())
        self.assertTrue((self.folder / "one/common.ibd").exists())

        data = self.folder / "two"
        self.succeed("restore", *self.sets, "--datadir", data, "--allow-dir", outside)
        self.assertFalse((data / "common.ibd").exists())
        with Server("8.0", data, [f"--innodb-directories={outside}"]) as server:
            self.assertEqual(server.sql("CHECK TABLE shop.g")[0][2:], ["status", "OK"])

    def test_the_flags_of_its_wrappers(self):
        prepare = ("--prepare", f"--target-dir={self.base}", "--xtrabackup-plugin-dir=/nowhere")
        self.succeed(*prepare, "--apply-log-only", "--use-free-memory-pct=50", "--binlog-info=ON")
        self.succeed(*prepare, f"--incremental-dir={self.inc1}", "--rollback-prepared-trx")
        self.assertEqual(self.copy.judge(self.base, "inc1"), [])


if __name__ == "__main__":
    unittest.main()
