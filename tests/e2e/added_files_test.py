"""Files that no backup program put in a backup are restored, or named. None goes silently."""

import os
import shutil
import subprocess
import unittest

import support

from server import programs

ADDED = (
    "grastate.dat",
    "mysql_upgrade_info",
    "server-cert.pem",
    "binlog.index",
    "binlog.1000000",
    "dump.sql.zst",
    ".hidden",
    ".ssh/config",
    "certs/ca.pem",
    "shop/busy.cfg",
    "shop/deeper/and/deeper/notes.txt",
)
EMPTY = ("empty", "shop/attic")
WAYS = ("in-place", "stepwise", "output", "restore", "move")


def put(root, name, text=None):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(name if text is None else text)


def named(findings, code):
    return sorted(finding["file"] for finding in findings if finding["code"] == code)


def set_aside(base):
    return sorted(file.read_text() for file in base.glob(".xbprepare/displaced/**/*.kept"))


class AddedFiles(support.Case):
    def prepare(self, way, change):
        """Lets `change` loose on a chain. Returns the chain, the result and the findings."""
        chain = self.chain("10.11/small")
        change(*chain.sets)
        out = chain.folder / "out"
        commands = {
            "in-place": [["apply", *chain.sets]],
            "stepwise": [["apply", chain.base, one] for one in chain.incrementals],
            "output": [["apply", *chain.sets, "--output", out]],
            "restore": [["restore", *chain.sets, "--datadir", out]],
            "move": [["restore", *chain.sets, "--datadir", out, "--move"]],
        }[way]
        findings = [f for words in commands for f in self.succeed(*words, *chain.keys).findings()]
        return chain, out if out.exists() else chain.base, findings

    def test_they_reach_the_result_from_any_backup(self):
        for way in WAYS:
            for index in range(3):

                def change(*sets):
                    for name in ADDED:
                        put(sets[index], name)
                    for name in EMPTY:
                        (sets[-1] / name).mkdir()

                with self.subTest(way=way, backup=index):
                    _, result, findings = self.prepare(way, change)
                    self.assertEqual([(result / name).read_text() for name in ADDED], list(ADDED))
                    self.assertEqual([os.listdir(result / name) for name in EMPTY], [[], []])
                    older = set(named(findings, "file-carried"))
                    self.assertEqual(older, set(ADDED) if index < 2 else set())

    def test_the_newest_wins_and_the_base_keeps_its_own(self):
        def change(base, first, second):
            for backup in (base, first):
                put(backup, "grastate.dat", backup.name)
                put(backup, "same.pem")

        for way in WAYS:
            with self.subTest(way):
                chain, result, _ = self.prepare(way, change)
                self.assertEqual((result / "grastate.dat").read_text(), "inc1")
                if way not in ("output", "restore"):
                    self.assertEqual(set_aside(chain.base), ["base"])

    def test_they_do_not_bring_back_a_dropped_database(self):
        def change(base, *_):
            put(base, "gone/db.opt")
            put(base, "gone/deep/t.cfg")
            (base / "gone_empty").mkdir()

        for way in WAYS:
            with self.subTest(way):
                chain, result, findings = self.prepare(way, change)
                self.assertEqual(list(result.glob("gone*")), [])
                self.assertEqual(named(findings, "file-left-out"), ["gone/deep/t.cfg"])
                self.assertEqual(named(findings, "file-skipped"), ["gone_empty"])
                if way not in ("output", "restore"):
                    self.assertEqual(set_aside(chain.base), ["gone/deep/t.cfg"])

    def test_a_database_whose_tables_all_went_stays(self):
        def change(base, *incrementals):
            put(base, "emptied/db.opt")
            for backup in incrementals:
                (backup / "emptied").mkdir()

        for way in WAYS:
            with self.subTest(way):
                self.assertEqual(os.listdir(self.prepare(way, change)[1] / "emptied"), [])

    def test_what_is_left_out_is_named(self):
        too_long = "/".join(["shop", "d" * 250, "e" * 250, "f" * 20])
        skipped = ["ib_logfile1", "lost+found", "old", "sort.tmp"]
        left_out = ["key.pem", "notes.txt.qp", too_long, "shop/pipe", "shop/sub/t.ibd.delta"]

        def change(base, first, last):
            for name in ("ib_logfile1", "lost+found/#12", "sort.tmp", "notes.txt.qp", too_long):
                put(last, name)
            put(last, "shop/sub/t.ibd.delta")
            shutil.copytree(first, last / "old")
            (last / "key.pem").symlink_to(base / "ibdata1")
            os.mkfifo(last / "shop/pipe")

        for way in WAYS:
            with self.subTest(way):
                _, result, findings = self.prepare(way, change)
                self.assertEqual(named(findings, "file-skipped"), skipped)
                self.assertEqual(named(findings, "file-left-out"), left_out)
                self.assertEqual([n for n in skipped + left_out if os.path.lexists(result / n)], [])

    def test_a_file_gives_way_to_a_database_of_its_name(self):
        def change(_, first, second):
            put(first, "later")
            put(second, "later/db.opt")

        for way in ("in-place", "restore"):
            with self.subTest(way):
                _, result, findings = self.prepare(way, change)
                self.assertTrue((result / "later/db.opt").exists())
                self.assertEqual(named(findings, "file-left-out"), ["later"])

    def test_a_restore_is_finished_only_with_its_empty_folders(self):
        chain, result, _ = self.prepare("restore", lambda *sets: (sets[-1] / "empty").mkdir())
        words = ["restore", *chain.sets, *chain.keys, "--datadir", result]
        self.succeed(*words)
        (result / "empty").rmdir()
        self.refuse(3, "destination", *words)

    def test_a_packed_file_of_the_user_stays_in_the_base(self):
        packed = subprocess.check_output(["zstd", "-c"], input=b"rows")
        _, result, _ = self.prepare(
            "in-place", lambda base, *_: (base / "dump.zst").write_bytes(packed)
        )
        self.assertEqual((result / "dump.zst").read_bytes(), packed)

    def test_they_come_out_of_a_stream(self):
        chain = self.chain("10.11/small_streams")
        source = self.folder / "source"
        for name in (*ADDED, "lost+found/#12"):
            put(source, name)
        (source / "other.index.zst").write_bytes(
            subprocess.check_output(["zstd", "-c"], input=b"./other.000001\n")
        )
        names = [*ADDED, "lost+found/#12", "other.index.zst"]
        with open(chain.sets[1], "ab") as stream:
            for name in names:
                stream.write(support.stream_of(name, (source / name).read_bytes()))
        data = self.folder / "data"
        result = self.succeed("restore", *chain.sets, *chain.keys, "--datadir", data)
        self.assertEqual([(data / name).read_text() for name in ADDED], list(ADDED))
        self.assertEqual((data / "other.index").read_text(), "./other.000001\n")
        self.assertEqual(named(result.findings(), "file-skipped"), ["lost+found"])

    def test_all_that_the_vendor_restores_is_restored_or_named(self):
        chain, base, _ = self.prepare("in-place", lambda *_: None)
        for name in (*ADDED, "a.tmp", "a.pmap", "a.qp", "ibtmp1", "lost+found/#12"):
            put(base, name)
        (base / "empty").mkdir()
        (base / "link.pem").symlink_to("server-cert.pem")
        ours, theirs = self.folder / "ours", self.folder / "theirs"
        flags = ["--no-defaults", "--copy-back", f"--target-dir={base}"]
        vendor = programs("10.11") / "mariadb-backup"
        subprocess.run([vendor, *flags, f"--datadir={theirs}"], check=True, capture_output=True)
        result = self.succeed("restore", base, *chain.keys, "--datadir", ours)

        mine, other = support.snapshot(ours), support.snapshot(theirs)
        differing = {name for name in other if mine.get(name) != other[name]}
        state = {name for name in differing if name.startswith(".xbprepare")}
        self.assertEqual(differing - state, {"link.pem", "lost+found", "lost+found/#12"})
        self.assertLessEqual({"link.pem", "lost+found"}, {f["file"] for f in result.findings()})

        # To a server these are databases, which the source did not have.
        for folder in (".ssh", "certs", "empty"):
            shutil.rmtree(ours / folder)
        self.assertEqual(chain.judge(ours), [])


if __name__ == "__main__":
    unittest.main()
