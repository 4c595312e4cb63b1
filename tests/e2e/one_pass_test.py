"""A compressed or piped base lands in the destination, and a compressed file is read twice."""

import os
import shutil
import struct
import subprocess
import threading
import unittest
import zlib

import support
from process import wait_until

PAGE = 16384


def chunk(kind, path, body=b""):
    return b"XBSTCK01\0" + kind + struct.pack("<I", len(path)) + path.encode() + body


def interleaved(folder, step):
    """A stream as --parallel writes it: a chunk of each file in turn."""
    files = {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
    chunks, offset = [], 0
    while files:
        for path, content in sorted(files.items()):
            if data := content[offset : offset + step]:
                header = struct.pack("<QQI", len(data), offset, zlib.crc32(data))
                chunks.append(chunk(b"P", path, header + data))
            else:
                chunks.append(chunk(b"E", path))
                del files[path]
        offset += step
    return b"".join(chunks)


def zstd(data):
    return subprocess.run(["zstd", "-1c"], input=data, capture_output=True, check=True).stdout


def flip(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 0x55
    path.write_bytes(data)


def verdict(result):
    """What a run found, without the names of the backups."""
    return result.status, sorted(
        (f["code"], f["severity"], f.get("file") or "", str(f.get("page_ranges")))
        for f in result.findings()
    )


class OnePass(support.Case):
    def setUp(self):
        super().setUp()
        self.data = self.folder / "new/data"

    def streams(self, chain, step=1 << 20):
        paths = [folder.with_suffix(".xb.zst") for folder in chain.sets]
        for folder, path in zip(chain.sets, paths):
            path.write_bytes(zstd(interleaved(folder, step)))
        return paths

    def written(self, chain, sets, *words, command=("restore", "--datadir"), **options):
        """The verdict and the result of a run, which is removed again."""
        result = support.run(*command, self.data, *sets, *chain.keys, *words, **options)
        found = self.data.exists() and support.snapshot(self.data)
        shutil.rmtree(self.data.parent, ignore_errors=True)
        return verdict(result), found

    def assert_like_folders(self, chain, *words, step=1 << 20, status=0, **options):
        expected = self.written(chain, chain.sets, *words, **options)
        self.assertEqual(expected[0][0], status, expected[0])
        found = self.written(chain, self.streams(chain, step), *words, **options)
        self.assertEqual(found, expected)


class Results(OnePass):
    def test_chunks_of_any_size_and_order_give_what_folders_give(self):
        for name, step in (
            ("10.11/small", 100_003),
            ("mariadb-10.4/ddl_during_inc", 4 * PAGE),
            ("pxb-8.0/tablespaces", 1 << 20),
        ):
            with self.subTest(name):
                self.assert_like_folders(self.chain(name), step=step)

    def test_a_base_that_cannot_land_is_written_as_it_is_read_again(self):
        options = self.folder / "my.cnf"
        options.write_text("[mariadb]\ninnodb_undo_directory = undo\n")
        words = ("--defaults-file", options, "--force-non-empty-directories")
        for name in ("10.11/small", "mariadb-10.4/ddl_during_inc", "pxb-8.0/tablespaces"):
            with self.subTest(name):
                self.assert_like_folders(self.chain(name), *words, step=4 * PAGE)

    def test_a_copy_of_a_full_backup(self):
        chain = self.chain("10.5/small")
        chain.sets = chain.sets[:1]
        self.assert_like_folders(chain, command=("apply", "--output"))

    def test_a_damaged_free_page_and_a_part_of_a_page_are_not_restored(self):
        chain = self.chain("10.11/small")
        chain.sets = chain.sets[:1]
        table = chain.base / "shop/untouched.ibd"
        flip(table, table.stat().st_size - 100)
        with table.open("ab") as file:
            file.write(b"x" * 100)
        self.assert_like_folders(chain)

    def test_a_salvage_leaves_out_a_table_that_has_landed(self):
        chain = self.chain("10.5/small")
        flip(chain.base / "shop/untouched.ibd", 20 * PAGE + 1000)
        self.assert_like_folders(chain, "--salvage", status=4)

    def test_files_for_another_file_system_are_copied(self):
        chain = self.chain("10.11/small")
        here = self.folder.stat().st_dev
        others = [f for f in ("/dev/shm", "/var/tmp") if os.stat(f).st_dev != here]
        if not others:
            self.skipTest("there is no second file system")
        other = subprocess.check_output(["mktemp", "-d", "-p", others[0]], text=True).strip()
        self.addCleanup(shutil.rmtree, other)
        config = self.folder / "my.cnf"
        config.write_text(f"[mysqld]\ninnodb_data_home_dir={other}\n")
        expected = self.written(chain, chain.sets)[1]
        found = self.written(chain, self.streams(chain), "--defaults-file", config)[1]
        found["ibdata1"] = support.snapshot(support.Path(other))["ibdata1"]
        self.assertEqual(found, expected)

    def test_pipes_can_be_fed_in_any_order(self):
        chain = self.chain("10.11/small")
        expected = self.written(chain, chain.sets)
        fifos = [folder.with_suffix(".fifo") for folder in chain.sets]
        for fifo in fifos:
            os.mkfifo(fifo)

        def feed():
            for folder, fifo in reversed(list(zip(chain.sets, fifos))):
                fifo.write_bytes(interleaved(folder, 1 << 20))

        threading.Thread(target=feed, daemon=True).start()
        self.assertEqual(self.written(chain, fifos, "--threads", "1"), expected)


class Interruptions(OnePass):
    def test_a_refusal_leaves_the_destination_as_it_was(self):
        chain = self.chain("10.11/small")
        flip(chain.sets[2] / "shop/secret.ibd.delta", 2 * PAGE + 5000)
        base, inc1, inc2 = self.streams(chain)
        cut = self.folder / "cut.zst"
        cut.write_bytes(base.read_bytes()[:-5000])
        cases = (("stream-cut", [cut]), ("chain-gap", [base, inc2]), ("", [base, inc1, inc2]))
        for code, sets in cases:
            words = ["restore", *sets, *chain.keys, "--datadir", self.data]
            result = self.refuse(1, code or "page-damaged", *words)
            self.assertFalse(self.data.parent.exists())
        self.assertIn(str(inc1), str(result.report["fallback"]))

        self.data.mkdir(parents=True)
        (self.data / "ibdata1").write_text("the user's")
        (self.data / "ib_logfile0").write_text("the user's" * 5000)
        before = support.snapshot(self.data)
        words = ["restore", base, *chain.keys, "--datadir", self.data]
        self.assertNotEqual(support.run(*words, "--force-non-empty-directories").status, 0)
        self.assertEqual(support.snapshot(self.data), before)

    def test_the_destination_is_fenced_and_locked_while_the_base_arrives(self):
        chain = self.chain("10.11/small")
        expected = self.written(chain, chain.sets[:1])
        stream = interleaved(chain.base, 1 << 20)
        # Only the backup can tell whether its server reads this group.
        config = self.folder / "my.cnf"
        config.write_text(f"[mariadbd]\ndatadir={self.data}\n")
        words = ["restore", "-", *chain.keys, "--defaults-file", config]
        with subprocess.Popen(
            [support.PROGRAM, *words, "--quiet"], stdin=subprocess.PIPE, bufsize=0
        ) as process:
            process.stdin.write(stream[: len(stream) // 2])
            wait_until(lambda: list(self.data.glob("*.xbprepare/*")), "a file to land")
            self.refuse(3, "locked", "restore", chain.base, *chain.keys, "--datadir", self.data)
            process.kill()
        self.refuse(1, "unfinished", "verify", self.data)
        left = sorted(path.name for path in self.data.iterdir())
        self.assertEqual(left, ["ib_logfile0", "incoming.xbprepare"])
        self.assertEqual(self.written(chain, chain.sets[:1]), expected)


class ReadingTwice(OnePass):
    def test_damage_is_found_as_in_folders(self):
        for backup, file, at in (
            (0, "shop/untouched.ibd", 20 * PAGE + 1000),
            (0, "shop/secret.ibd", 5 * PAGE + 1000),
            (1, "shop/secret.ibd.delta", -5000),
        ):
            chain = self.chain("10.11/small")
            flip(chain.sets[backup] / file, at)
            expected = verdict(support.run("verify", *chain.sets, *chain.keys))
            self.assertTrue(any(found[2] == file for found in expected[1]), expected)
            found = verdict(support.run("verify", *self.streams(chain, 70_001), *chain.keys))
            self.assertEqual(found, expected)

    def test_pages_that_are_wanted_out_of_order_are_still_right(self):
        chain = self.chain("10.11/small")
        streams = self.streams(chain, 70_001)

        def spaces(sets, table):
            text = self.succeed("inspect", *sets, *chain.keys, "--table", table).report[
                "tablespaces"
            ]
            for path, name in zip(sets, ("base", "inc1", "inc2")):
                text = str(text).replace(str(path), name)
            return text

        for table in ("shop.untouched", "shop.secret"):
            self.assertEqual(spaces(streams, table), spaces(chain.sets, table))


if __name__ == "__main__":
    unittest.main()
