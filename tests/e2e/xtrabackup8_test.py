"""A real chain of XtraBackup 8.0.6, and the forms of later releases made from it."""

import filecmp
import json
import re
import shutil
import struct
import unittest

import support

import judge
import mysql8.library
import pages
from mysql8.formats import crc32c, pairs
from server import Server

CHAIN = "pxb-8.0/tablespaces"
COUNTERS_ROOT = 5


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

    def test_the_counters_outlast_the_loss_of_the_log(self):
        self.succeed("apply", *self.sets)
        self.assertIn("xbprepare-applied", (self.base / "xtrabackup_checkpoints").read_text())
        restore = ("restore", self.base, "--datadir", self.folder / "data")
        pages.flip_bit(self.base / "ib_logfile0", 2048 + 14)
        self.refuse(1, "redo-damaged", *restore)
        for file in self.base.glob("ib_logfile?"):
            file.unlink()
        self.refuse(1, "redo-missing", *restore)
        self.assertEqual(self.copy.judge(self.base), [])

    def test_the_counters_leave_no_trace_in_a_later_step(self):
        expected = self.folder / "expected"
        self.succeed("apply", *self.sets, "--output", expected)
        self.succeed("apply", self.base)
        kept = self.base / "xtrabackup_logfile"
        self.assertGreater(kept.stat().st_size, pages.DEFAULT_SIZE)
        self.log_only(self.inc1)
        self.succeed("apply", self.base)
        earlier = kept.read_bytes()

        pages.flip_bit(kept, 2048 + 200)
        self.refuse(1, "redo-damaged", "apply", self.base, self.inc2)
        kept.unlink()
        self.refuse(1, "redo-missing", "apply", self.base, self.inc2)
        self.succeed("verify", self.base)
        kept.write_bytes(earlier)
        self.succeed("apply", self.base, self.inc2)
        self.assertEqual(support.snapshot(self.base), support.snapshot(expected))

    def test_repair_takes_no_page_that_a_prepare_wrote_counters_into(self):
        donor = self.folder / "donor"
        self.succeed("apply", self.base, "--output", donor)
        with (self.base / "mysql.ibd").open("r+b") as file:
            file.seek(COUNTERS_ROOT * pages.DEFAULT_SIZE)
            file.write(b"x" * pages.DEFAULT_SIZE)
        result = support.run("repair", self.base, "--donor", donor)
        self.assertEqual(result.status, 1, result)
        self.assertIn("may have written counters", str(result.report))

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

    def log_only(self, *incremental):
        options = [f"--incremental-dir={folder}" for folder in incremental]
        result = self.succeed(
            "--prepare", "--apply-log-only", f"--target-dir={self.base}", *options
        )
        self.assertIn("log-only", result.codes("warning"))

    def prepare_as_the_vendor(self):
        """What XtraBackup's --apply-log-only leaves: its own log, marked as used, and no other."""
        log = bytearray((self.base / "xtrabackup_logfile").read_bytes())
        self.log_only()
        log[16:20] = b"    "
        (self.base / "xtrabackup_logfile").write_bytes(log)

    def test_apply_log_only_leaves_the_vendors_form_and_loses_nothing(self):
        expected = self.folder / "expected"
        self.succeed("apply", *self.sets, "--output", expected)
        for step in ((), (self.inc1,), (self.inc2,), ()):
            self.log_only(*step)
            self.assertIn("log-applied", (self.base / "xtrabackup_checkpoints").read_text())
            self.assertEqual(list(self.base.glob("ib_logfile*")), [])
        self.succeed("verify", self.base)
        for name, *options in (("copied",), ("moved", "--move")):
            support.copy_tree(self.base, copy := self.folder / f"{name}-base")
            self.succeed("restore", copy, "--datadir", self.folder / name, *options)
            for file in ("ib_logfile0", "ib_logfile1", "mysql.ibd"):
                self.assertTrue(filecmp.cmp(self.folder / name / file, expected / file, False))
        self.succeed("--prepare", f"--target-dir={self.base}")
        self.assertEqual(support.snapshot(self.base), support.snapshot(expected))

    def test_a_held_start_log_counts_only_if_it_is_sound_and_of_this_backup(self):
        self.log_only()
        log = self.base / "xtrabackup_logfile"
        earlier = log.read_bytes()
        self.log_only(self.inc1)
        pages.flip_bit(log, 2048 + 14)
        self.refuse(1, "redo-damaged", "apply", self.base)
        log.write_bytes(earlier)  # as if XtraBackup had applied inc1
        self.refuse(1, "unsupported", "apply", self.base)

    def test_a_base_that_the_vendor_began_needs_a_further_incremental(self):
        self.prepare_as_the_vendor()
        self.refuse(1, "unsupported", "restore", self.base, "--datadir", self.folder / "data")
        self.succeed("apply", *self.sets)
        self.assertEqual(self.copy.judge(self.base), [])

    def test_a_page_that_the_vendor_changed_beyond_the_log_takes_no_record(self):
        self.prepare_as_the_vendor()
        # Such a page is in no delta if the source changed it only after the copy.
        file, delta = self.base / "common.ibd", self.inc1 / "common.ibd.delta"
        delta.write_bytes(b"XTRA\xff\xff\xff\xff".ljust(pages.DEFAULT_SIZE, b"\0"))
        checkpoints = pairs(self.base / "xtrabackup_checkpoints")
        lsn = (int(checkpoints["last_lsn"]) + 1).to_bytes(8, "big")
        page = bytearray(file.read_bytes()[: pages.DEFAULT_SIZE])
        page[pages.LSN], page[-4:] = lsn, lsn[4:]
        page[:4] = page[-8:-4] = (crc32c(page[4:26]) ^ crc32c(page[38:-8])).to_bytes(4, "big")
        with file.open("r+b") as stream:
            stream.write(page)
        self.refuse(1, "page-future", "apply", self.base, self.inc1)

    def test_myrocks_files_are_the_last_backups_and_are_checked(self):
        record = b"\1\2\5"  # a whole record, which sets the number of the log
        crc = crc32c(record)
        masked = ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32
        for number, backup in enumerate(self.sets):
            (folder := backup / ".rocksdb").mkdir()
            (folder / "CURRENT").write_text(f"MANIFEST-{number}\n")
            (folder / f"MANIFEST-{number}").write_bytes(struct.pack("<IH", masked, 2) + record)
            (folder / f"{number}.log").write_text("changes")
        pages.flip_bit(self.inc1 / ".rocksdb/MANIFEST-1", 8)
        self.refuse(1, "table-file-damaged", "verify", self.base, self.inc1)

        self.succeed("apply", *self.sets)
        self.assertEqual(
            support.snapshot(self.base / ".rocksdb"), support.snapshot(self.inc2 / ".rocksdb")
        )
        data, options = self.folder / "data", self.folder / "my.cnf"
        options.write_text(f"[mysqld]\ndatadir={data}\nrocksdb_wal_dir={self.folder}/wal\n")
        self.succeed("restore", self.base, "--defaults-file", options)
        self.assertEqual({f.name for f in data.glob(".rocksdb/*")}, {"CURRENT", "MANIFEST-2"})
        self.assertEqual([file.name for file in self.folder.glob("wal/*")], ["2.log"])

    def test_streams_give_what_folders_give(self):
        streams = [backup.with_suffix(".xbstream") for backup in self.sets]
        for backup, stream in zip(self.sets, streams):
            with stream.open("wb") as out:
                for file in (file for file in backup.rglob("*") if file.is_file()):
                    out.write(support.stream_of(str(file.relative_to(backup)), file.read_bytes()))
        self.succeed("restore", *streams, "--datadir", self.folder / "one")
        self.succeed("restore", *self.sets, "--datadir", self.folder / "two")
        self.assertEqual(*(support.snapshot(self.folder / name) for name in ("one", "two")))

    def test_inspect_names_the_producer_and_follows_undo_tablespaces(self):
        text = support.run_text("inspect", *self.sets)
        self.assertEqual(text.status, 0, text)
        self.assertIn("Percona XtraBackup 8.0.6", text.stdout)
        self.assertIn("restores to 31737775", text.stdout)
        for undo in ("more (space 4294967023, 640 pages)", "extra (space 4294967277, dropped)"):
            self.assertIn(undo, text.stdout)

    def test_repair_mends_a_meta_and_a_page_of_the_dictionary(self):
        expected, donor = self.folder / "expected", self.folder / "donor"
        self.succeed("apply", *self.sets, "--output", expected)
        support.copy_tree(self.base, donor)
        (self.inc1 / "common.ibd.meta").unlink()
        pages.flip_bit(self.base / "mysql.ibd", 3 * pages.DEFAULT_SIZE + 200)
        self.assertEqual(support.run("verify", *self.sets).status, 1)
        self.succeed("repair", *self.sets, "--donor", donor)
        self.succeed("apply", *self.sets, "--output", self.folder / "found")
        self.assertEqual(support.snapshot(self.folder / "found"), support.snapshot(expected))

    def test_salvage_leaves_out_a_damaged_table(self):
        pages.flip_bit(self.base / "sys/sys_config.ibd", 4 * pages.DEFAULT_SIZE + 200)
        self.refuse(1, "page-damaged", "apply", *self.sets)
        self.assertIn("table-lost", support.run("apply", *self.sets, "--salvage").codes())
        self.assertFalse((self.base / "sys/sys_config.ibd").exists())
        faults = self.copy.judge(self.base)
        self.assertEqual([fault for fault in faults if not fault.startswith("server log")], [])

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


class NewerServers(support.Case):
    """Chains of the stand-in, on a MySQL that keeps its log in #innodb_redo."""

    def recorded(self, name):
        self.record = mysql8.library.recorded(mysql8.library.DEFAULT_SERIES, name)
        for backup in self.record.path_to():
            support.copy_tree(self.record.folder / backup, self.folder / backup)
        return [self.folder / backup for backup in self.record.path_to()]

    def assert_no_server_starts(self, base):
        self.assertIn("did not start", " ".join(judge.judge(self.record, base)))

    def test_no_server_starts_before_the_base_is_finished(self):
        base, *incrementals = self.recorded("mysql8_log_past_the_end")
        self.succeed("apply", base)
        prepare = ("--prepare", f"--target-dir={base}")
        for incremental in incrementals:
            self.succeed(*prepare, "--apply-log-only", f"--incremental-dir={incremental}")
        self.assert_no_server_starts(base)
        self.succeed(*prepare)
        self.assertEqual(judge.judge(self.record, base), [])
        (base / "ib_logfile0").write_text("xbprepare unfinished\n")  # as after an interruption
        self.assert_no_server_starts(base)

    def test_a_late_checkpoint_needs_the_log_that_the_base_kept(self):
        base, inc1, _ = self.recorded("mysql8_checkpoint_past_the_end")
        self.succeed("apply", base)
        self.succeed("verify", base, inc1)
        (kept,) = base.glob(".xbprepare/alter-log-*")
        kept.unlink()
        self.refuse(1, "chain-gap", "apply", base, inc1)

    def test_a_commit_that_was_under_way_is_no_xa_transaction(self):
        (base,) = self.recorded("mysql8_unfinished_commit")
        result = self.succeed("--prepare", f"--target-dir={base}", "--rollback-prepared-trx")
        self.assertIn("1 unfinished commit", str(result))
        with Server(self.record.series, base, self.record.options) as server:
            self.assertEqual(server.sql("XA RECOVER; SELECT COUNT(*) FROM shop.t"), [["1000"]])

    def test_an_encrypted_dictionary_gets_the_counters(self):
        base, *incrementals = self.recorded("mysql8_encrypted")
        for step in ([], incrementals):
            self.succeed("apply", base, *step, "--key-file", self.record.key_file)
        self.assertNotIn(b"supremum", (base / "xtrabackup_logfile").read_bytes())
        (base / "#innodb_redo/#ib_redo0").unlink()
        self.assertEqual(judge.judge(self.record, base), [])

    def test_a_keyring_is_found_through_its_configuration(self):
        sets = self.recorded("mysql8_encrypted")
        self.refuse(3, "key-missing", "apply", *sets)
        config = self.folder / "component_keyring_file.cnf"
        config.write_text(f'\ufeff\r\n{{"path": "{self.record.key_file}"}}\r\n')
        self.succeed("verify", *sets, "--key-file", config)
        self.succeed("--prepare", f"--target-dir={sets[0]}", f"--component-keyring-config={config}")


if __name__ == "__main__":
    unittest.main()
