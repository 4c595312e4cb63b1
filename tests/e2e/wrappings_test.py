"""Backups as people store them: compressed, in a tar, split, or wrapped in what we only name."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import subprocess
import tarfile
import unittest

import support

NO_BACKUP, CUT, DAMAGED = "not-a-backup", "stream-cut", "stream-damaged"


def piped(command, data):
    return subprocess.run(command.split(), input=data, capture_output=True, check=True).stdout


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]


PACKERS = {
    "bzip2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "legacy lz4": lambda data: piped("lz4 -l", data),
    "gzip": lambda data: gzip.compress(data, 1),
}


class Wrappings(support.Case):
    def setUp(self):
        super().setUp()
        self.source = self.chain("10.11/small")
        self.base = self.source.base
        self.expected = self.restored(self.base)
        self.stream = b"".join(
            support.stream_of(str(path.relative_to(self.base)), path.read_bytes())
            for path in sorted(self.base.rglob("*"))
            if path.is_file()
        )

    def save(self, name, data):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        return path

    def restored(self, *paths, **options):
        out = self.folder / "out"
        self.succeed("restore", *paths, *self.source.keys, "--datadir", out, **options)
        result = support.snapshot(out)
        shutil.rmtree(out)
        return result

    def restores(self, *paths, **options):
        self.assertEqual(self.restored(*paths, **options), self.expected)

    def refused(self, path, code, text, command=("verify",)):
        result = support.run(*command, path, *self.source.keys)
        said = [f"{f['message']} {f['hint']}" for f in result.findings() if f["code"] == code]
        self.assertTrue(result.status and any(text in line for line in said), result)
        return result

    def tar(self, *words):
        return subprocess.run(["tar", "-c", *words], capture_output=True, check=True).stdout

    def tar_with(self, name, kind=tarfile.REGTYPE, target=""):
        """A tar of the base with one more member."""
        member = tarfile.TarInfo(name)
        member.type, member.linkname = kind, target
        data = io.BytesIO()
        with tarfile.open(fileobj=data, mode="w") as archive:
            archive.add(self.base, "base")
            archive.addfile(member)
        return self.save("more.tar", data.getvalue())

    def split(self, data, prefix, *options):
        (self.folder / prefix).parent.mkdir(exist_ok=True)
        subprocess.run(
            ["split", *options, self.save("whole", data), self.folder / prefix], check=True
        )
        return sorted(self.folder.glob(prefix + "*"))

    def test_each_compression_is_read_and_its_faults_are_told(self):
        middle = len(self.stream) // 2
        for name, pack in PACKERS.items():
            with self.subTest(name):
                data = pack(self.stream[:middle]) + pack(self.stream[middle:])
                self.restores(self.save("packed", data))
                self.refused(self.save("packed", data[:-3]), CUT, "ends early")
                self.refused(self.save("packed", data[:20]), CUT, "ends early")
                self.refused(self.save("packed", flipped(data, 5000)), DAMAGED, "packed")
                result = support.run("verify", self.save("packed", data + b"more" * 9))
                self.assertTrue(result.codes("error") & {CUT, DAMAGED}, result)

    def test_gzip_may_be_padded_with_zeros_and_nothing_else(self):
        data = gzip.compress(self.stream, 1) + bytes(600000)
        self.restores(self.save("padded", data))
        self.refused(self.save("padded", data + b"x"), DAMAGED, "follows a run of zeros")

    def test_tars_of_a_folder(self):
        (self.base / "empty").mkdir()
        (self.base / "caf\u00e9.txt").write_text("added")
        (self.base.parent / "backup.log").write_text("outside the backup")
        self.expected = self.restored(self.base)
        for path in self.base.glob("ibdata1"):
            subprocess.run(["fallocate", "--dig-holes", path], check=True)
        parent = self.base.parent
        whole = len(self.tar("-C", self.base, "."))
        for words in (
            ("-C", self.base, "."),
            ("-C", parent, "base", "backup.log"),
            ("-P", self.base),
            ("--sparse", "-C", parent, "base"),
            ("--sparse", "--format=pax", "-C", parent, "base"),
        ):
            with self.subTest(words):
                data = self.tar(*words)
                self.assertEqual(len(data) < whole, "--sparse" in words)
                self.restores(self.save("plain", data))
                with self.save("packed", gzip.compress(data, 1)).open("rb") as pipe:
                    self.restores("-", stdin=pipe)

    def test_a_tar_that_is_cut_or_damaged(self):
        data = self.tar("-C", self.base, ".")
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            last = [member for member in archive if member.size][-1]
        at = last.offset
        packed = gzip.compress(data, 1)
        for bad, code, text in (
            (data[:at], CUT, "no end mark"),
            (data[: at + 100], CUT, "ends early"),
            (data[: last.offset_data + 1], CUT, "ends early"),
            (flipped(data, at + 3), DAMAGED, "tar: "),
            (data[:at] + bytes(512) + data[at + 512 :], DAMAGED, "more follows"),
            (flipped(packed, len(packed) - 6), DAMAGED, "wrong checksum"),
        ):
            with self.subTest(text):
                self.refused(self.save("bad", bad), code, text)

    def test_paths_and_links_of_a_tar_stay_inside_it(self):
        unsafe = "unsafe-path"
        self.refused(self.tar_with("base/../x"), unsafe, "not inside")
        self.refused(self.tar_with("base/" + "d/" * 300 + "x"), "limit", "a path has")
        self.refused(self.tar_with("base/db", tarfile.SYMTYPE, "shop"), unsafe, "a link")
        self.refused(
            self.tar_with("base/shop/x.frm", tarfile.LNKTYPE, "base/ibdata1"), unsafe, "link"
        )
        self.refused(self.tar_with("base/shop/x.ibd", tarfile.FIFOTYPE), unsafe, "not a regular")
        self.restores(self.tar_with("base/my.log", tarfile.SYMTYPE, str(self.base / "ibdata1")))
        self.refused(self.tar_with("inc1/backup-my.cnf"), NO_BACKUP, "several backups")

    def test_the_parts_of_a_split(self):
        packed = gzip.compress(self.stream, 1)
        tar = self.tar("-C", self.base, ".")
        for data, prefix, options in (
            (packed, "a/base.gz.", ("-b", str(len(packed) // 700))),  # goes on from yz to zaaa
            (self.stream, "b/base.xbstream.", ("-d", "-b", str(len(self.stream) // 95))),
            (tar, "c/x", ("--numeric-suffixes=1", "-n", "3")),
        ):
            with self.subTest(prefix):
                parts = self.split(data, prefix, *options)
                self.restores(parts[0])
                self.restores(parts[0].parent)
                whole = self.restored(*self.source.sets)
                self.assertEqual(self.restored(*parts, *self.source.incrementals), whole)

    def test_a_part_that_is_missing_or_short_is_named(self):
        parts = self.split(gzip.compress(self.stream, 1), "base.gz.", "-n", "5")
        self.refused(parts[2], NO_BACKUP, f"later part of {parts[0]}")
        for part in parts:
            part.rename(self.folder / "aside")
            self.refused(parts[part == parts[0]], CUT, f"the part {part} is missing")
            (self.folder / "aside").rename(part)
        os.truncate(parts[1], 1000)
        result = support.run("verify", parts[0])
        self.assertIn(f"the part {parts[1]} has only 1000", result.stdout)

    def test_numbered_backups_are_not_parts(self):
        packed = gzip.compress(self.stream, 1)
        tar = self.tar("-C", self.base, ".")
        for first, second in (
            (packed, packed),
            (tar, tar),
            (packed, b"junk"),
            (packed, bytes(9999)),
        ):
            paths = self.save("day01", first), self.save("day02", second)
            self.restores(paths[0])
            if first != second:
                self.assertEqual(support.run("verify", *paths, *self.source.keys).status, 1)

    def test_a_folder_with_a_stream_and_its_lsn_files(self):
        folder = self.save("kept/backup.stream.gz", gzip.compress(self.stream, 1)).parent
        self.save("kept/backup.log.gz", gzip.compress(b"completed OK!"))
        for name in ("xtrabackup_checkpoints", "xtrabackup_info"):
            shutil.copy(self.base / name, folder)
        before = support.snapshot(folder)
        self.restores(folder)
        self.restores(folder, "--move")
        self.refused(folder, "usage", "cannot change in place", ("apply",))
        self.refused(folder, "usage", "extract it first", ("repair",))
        self.assertEqual(support.snapshot(folder), before)
        self.save("kept/other", self.stream)
        report = self.succeed("verify", folder, *self.source.keys).report
        self.assertEqual(len(report["restore_points"]), 2)

    def test_inspect_finds_wrapped_backups_and_passes_over_other_files(self):
        self.save("all/base.xz", PACKERS["xz"](self.stream))
        self.save("all/inc1.tar", self.tar("-C", self.source.sets[1], "."))
        self.save("all/etc.tar", self.tar("-C", self.source.folder, "keys.txt"))
        said = self.succeed("inspect", self.folder / "all", *self.source.keys).stdout
        self.assertIn("xbstream in xz", said)
        self.assertIn("inc1.tar", said)
        self.assertNotIn("etc.tar", said)

    def test_other_wrappings_are_named_with_their_pipe(self):
        """The starts of gpg's files are real; those of age and 7z follow their specifications."""
        for data, pipe in (
            (piped("openssl enc -aes-256-cbc -pbkdf2 -k x", self.stream[:999]), "openssl enc -d"),
            (
                piped("openssl enc -aes-256-cbc -pbkdf2 -k x -a", self.stream[:999]),
                "openssl enc -d",
            ),
            (bytes.fromhex("8c0d04090302e80f939940b03595ffd2"), "gpg --decrypt"),
            (bytes.fromhex("845e030e49b8ca0056e9011201074029"), "gpg --decrypt"),
            (b"age-encryption.org/v1\n-> X25519 ", "age --decrypt"),
            (b"7z\xbc\xaf\x27\x1c\0\4", "7z x -so"),
        ):
            result = self.refused(self.save("base.xbstream.x", data), "unsupported", pipe)
            self.assertEqual(result.report["verdict"], "unsupported")

    def test_an_old_stream_with_the_info_file_of_its_lsn_folder(self):
        stray = self.folder / "lsn"
        extra = support.stream_of(f"{stray}//xtrabackup_info", b"not the backup's own")
        self.restores(self.save("old", self.stream + extra))
        self.assertFalse(stray.exists())


if __name__ == "__main__":
    unittest.main()
