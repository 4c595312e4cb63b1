"""verify on files that a real MySQL 8 wrote.

The chain is put together from two states of a stopped server, with a log that cannot be replayed.
xtrabackup8_test.py has a real one.
"""

import shutil
import struct
import tempfile
import unittest
from pathlib import Path

import support

import checks
import pages
from process import Skipped
from server import Server

ROOT_PAGE = checks.MYSQL_FIRST_ROOT
# It is encrypted in a way that no release knows.
ENCRYPTED_LOG = struct.pack(">I12x32s1024x976s", 6, b"xtrabkup 261225", b"lCZ")


def tablespaces(datadir):
    return [*datadir.rglob("*.ibd"), *datadir.glob("undo_0*"), datadir / "ibdata1"]


def lsn_of(page):
    return int.from_bytes(page[pages.LSN], "big")


def pages_of(file):
    return pages.read(file, pages.Format(file).size)


def write_delta(file, target, from_lsn):
    size = pages.Format(file).size
    changed = [(n, page) for n, page in enumerate(pages_of(file)) if lsn_of(page) > from_lsn]
    assert len(changed) < size // 4 - 1
    numbers = struct.pack(f">{len(changed) + 1}I", *(n for n, _ in changed), 0xFFFFFFFF)
    content = (b"XTRA" + numbers).ljust(size, b"\0") + b"".join(page for _, page in changed)
    Path(f"{target}.delta").write_bytes(content)
    space = int.from_bytes(next(pages_of(file))[38:42], "big")
    Path(f"{target}.meta").write_text(f"page_size = {size}\nzip_size = 0\nspace_id = {space}\n")


def back_up(datadir, folder, from_lsn=0):
    """Returns the backup's to_lsn."""
    to_lsn = max(lsn_of(page) for file in tablespaces(datadir) for page in pages_of(file))
    for file in tablespaces(datadir):
        target = folder / file.relative_to(datadir)
        target.parent.mkdir(parents=True, exist_ok=True)
        if from_lsn:
            write_delta(file, target, from_lsn)
        else:
            shutil.copy(file, target)
    kind = "incremental" if from_lsn else "full-backuped"
    (folder / "xtrabackup_logfile").write_bytes(ENCRYPTED_LOG)
    (folder / "xtrabackup_checkpoints").write_text(
        f"backup_type = {kind}\nfrom_lsn = {from_lsn}\nto_lsn = {to_lsn}\nlast_lsn = {to_lsn}\n"
    )
    (folder / "xtrabackup_info").write_text(
        f"uuid = {folder.name}\ntool_version = 8.0.35-30\npartial = N\n"
        f"incremental = {'Y' if from_lsn else 'N'}\n"
    )
    return to_lsn


class MySql8(support.Case):
    @classmethod
    def setUpClass(cls):
        cls.made = Path(tempfile.mkdtemp(prefix="e2e-"))
        cls.addClassCleanup(shutil.rmtree, cls.made)
        datadir = cls.made / "datadir"
        try:
            checks.make_mysql_datadir(datadir)
        except Skipped as reason:
            raise unittest.SkipTest(str(reason)) from None
        lsn = back_up(datadir, cls.made / "base")
        with Server("8", datadir, ["--skip-log-bin"]) as server:
            server.sql("UPDATE plain SET b = REPEAT(c, 9); CREATE TABLE born LIKE plain", "shop")
            server.stop()
        back_up(datadir, cls.made / "inc1", lsn)

    def copy(self, name):
        support.copy_tree(self.made / name, self.folder / name)
        return self.folder / name

    def test_a_data_directory_passes_with_everything_checked(self):
        result = self.succeed("verify", self.made / "datadir")
        self.assertEqual(result.codes(), set())

    def test_each_file_passes_and_fails_with_one_bit_flipped(self):
        datadir = self.copy("datadir")
        for file in tablespaces(datadir):
            with self.subTest(file.name):
                self.succeed("verify", file)
                offset = ROOT_PAGE * pages.Format(file).size + checks.INSIDE_A_PAGE
                pages.flip_bit(file, offset)
                self.refuse(1, "page-damaged", "verify", file)
                self.refuse(1, "page-damaged", "verify", datadir)
                pages.flip_bit(file, offset)

    def test_an_old_page_with_a_good_checksum_breaks_its_tree(self):
        file = self.copy("datadir") / "shop/plain.ibd"
        old_root = list(pages_of(self.made / "base/shop/plain.ibd"))[ROOT_PAGE]
        with file.open("r+b") as stream:
            stream.seek(ROOT_PAGE * len(old_root))
            stream.write(old_root)
        self.refuse(1, "btree-damaged", "verify", file)

    def test_a_chain_is_checked_without_its_log(self):
        base, inc1 = self.copy("base"), self.copy("inc1")
        result = self.refuse(1, "redo-format", "verify", base, inc1)
        self.assertEqual(result.report["verdict"], "unsupported")

        before = support.snapshot(self.folder)
        self.refuse(1, "redo-format", "apply", base, inc1)
        self.assertEqual(support.snapshot(self.folder), before)

        delta = inc1 / "shop/born.ibd.delta"
        pages.flip_bit(delta, (1 + ROOT_PAGE) * pages.DEFAULT_SIZE + checks.INSIDE_A_PAGE)
        self.refuse(1, "page-damaged", "verify", base, inc1)
        delta.write_bytes(delta.read_bytes()[: -pages.DEFAULT_SIZE])
        self.refuse(1, "delta-damaged", "verify", base, inc1)

    def test_a_chain_that_lacks_a_base_file_is_refused(self):
        base = self.copy("base")
        (base / "shop/zip.ibd").unlink()
        self.refuse(1, "file-missing", "verify", base, self.made / "inc1")


if __name__ == "__main__":
    unittest.main()
