"""seal, and what a manifest lets the other commands see."""

import shutil
import struct
import subprocess
import unittest
import zlib

import support
from process import run
from server import Server

MANIFEST = "xbprepare.manifest"
FORMAT_1 = "xbprepare manifest, format 1\n"


def flip(path, at):
    with open(path, "r+b") as file:
        file.seek(at)
        byte = file.read(1)[0]
        file.seek(at)
        file.write(bytes([byte ^ 1]))


def stream_of_folder(folder):
    """As a backup program orders it: a .meta before its delta, and the info file last."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    paths.sort(key=lambda path: (path.name.endswith("_info"), path.suffix != ".meta", path))
    metas = {path.with_suffix(".delta"): path for path in paths if path.suffix == ".meta"}
    ordered = [one for path in paths if path.suffix != ".meta" for one in (metas.get(path), path)]
    return b"".join(
        support.stream_of(str(path.relative_to(folder)), path.read_bytes())
        for path in ordered
        if path
    )


def through_filter(stream, *words):
    done = subprocess.run(
        [support.PROGRAM, "seal", "-", "--quiet", "--json", *map(str, words)],
        input=stream,
        capture_output=True,
    )
    return done.stdout, support.Result(done.returncode, done.stderr.decode(), "")


class Folders(support.Case):
    def setUp(self):
        super().setUp()
        self.copy = self.chain("10.11/small")
        self.base, self.inc1, self.inc2 = self.copy.sets
        self.all = [*self.copy.sets, *self.copy.keys]
        self.succeed("seal", self.base)
        self.succeed("seal", self.inc1, "--parent", self.base)
        self.succeed("seal", self.inc2, "--parent", self.inc1)

    def assert_refused(self, file, code="file-changed"):
        before = support.snapshot(self.base)
        for command in (["verify"], ["apply"], ["restore", "--datadir", self.folder / "data"]):
            result = self.refuse(1, code, *command, *self.all)
            self.assertEqual([found["file"] for found in result.findings("error")], [file])
        self.assertEqual(support.snapshot(self.base), before)

    def test_a_sealed_chain_restores(self):
        self.assertTrue((self.base / MANIFEST).read_text().startswith(FORMAT_1))
        self.assertEqual(self.succeed("verify", *self.all).report["sealed_count"], 3)
        self.assertRegex(support.run_text("verify", *self.all).stdout, "Manifest: +all 3 backups")
        self.succeed("verify", "--quick", *self.all)
        self.succeed("apply", *self.all)
        self.assertFalse((self.base / MANIFEST).exists())
        self.assertEqual(self.copy.judge(self.base), [])
        self.assertRegex(
            support.run_text("verify", self.base, *self.copy.keys).stdout, "Manifest: +none"
        )

    def test_a_changed_myisam_byte(self):
        flip(self.inc2 / "shop/myisam.MYD", 12)
        self.assert_refused("shop/myisam.MYD")
        self.refuse(1, "file-changed", "seal", self.inc2)
        self.succeed("verify", *self.all, "--accept", "file-changed:shop.myisam")
        saved = support.run("apply", "--salvage", *self.all)
        self.assertEqual((saved.status, saved.codes("error")), (4, set()), saved)
        self.assertFalse((self.base / "shop/myisam.MYD").exists())

    def test_a_lost_view(self):
        (self.inc2 / MANIFEST).unlink()
        shutil.copy(self.inc2 / "mysql/user.frm", self.inc2 / "shop/view.frm")
        self.succeed("seal", self.inc2)
        (self.inc2 / "shop/view.frm").unlink()
        self.assert_refused("shop/view.frm")

    def test_a_view_left_over_from_an_older_backup(self):
        shutil.copy(self.inc2 / "mysql/user.frm", self.inc2 / "mysql/older.frm")
        self.assert_refused("mysql/older.frm")

    def test_a_delta_without_its_pages(self):
        delta = max(self.inc1.glob("shop/*.delta"), key=lambda path: path.stat().st_size)
        delta.write_bytes((b"XTRA" + b"\xff" * 4).ljust(16384, b"\0"))
        result = support.run("verify", *self.all)
        self.assertIn(f"shop/{delta.name}", [found["file"] for found in result.findings("error")])

    def test_a_change_that_the_restore_does_not_need_only_warns(self):
        flip(self.base / "shop/myisam.MYD", 12)
        (self.inc1 / "mysql/user.frm").unlink()
        with open(self.inc2 / "backup-my.cnf", "a") as config:
            config.write("# for this host\n")
        (self.inc2 / "notes.txt").write_text("mine")
        warned = self.succeed("verify", *self.all).findings("warning")
        self.assertEqual([found["code"] for found in warned].count("file-changed-unused"), 3)

    def test_a_damaged_page_is_named_once(self):
        flip(self.base / "shop/untouched.ibd", 3 * 16384 + 500)
        self.assert_refused("shop/untouched.ibd", "page-damaged")

    def test_damage_that_a_later_backup_replaces_stops_no_command(self):
        flip(self.base / "shop/busy.ibd", 3 * 16384 + 900)
        flip(self.inc1 / "shop/busy.ibd.delta", 3 * 16384 + 900)
        for command in (["verify"], ["restore", "--datadir", self.folder / "data"], ["apply"]):
            self.assertIn("file-changed-unused", self.succeed(*command, *self.all).codes("warning"))

    def test_repair_from_a_donor_meets_the_manifest(self):
        donor = self.chain("10.11/small").base
        flip(self.base / "shop/untouched.ibd", 3 * 16384 + 500)
        self.succeed("repair", *self.all, "--donor", donor)
        self.assertEqual(self.succeed("verify", *self.all).report["sealed_count"], 3)

    def test_the_manifest_of_another_backup(self):
        shutil.copy(self.inc1 / MANIFEST, self.inc2)
        self.assert_refused(MANIFEST, "manifest")
        result = self.succeed("verify", *self.all, "--accept", "manifest")
        self.assertEqual(result.report["sealed_count"], 2)

    def test_a_damaged_manifest_and_one_with_other_line_ends(self):
        path = self.inc2 / MANIFEST
        text = path.read_bytes()
        lines = text.splitlines(keepends=True)
        newer = text.replace(b"format 1", b"format 2")
        for damaged in (b"", text[:500], b"".join(lines[:5] + lines[6:]), newer):
            path.write_bytes(damaged)
            self.refuse(1, "manifest", "verify", *self.all)
        path.write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
        self.assertEqual(self.succeed("verify", *self.all).report["sealed_count"], 3)

    def test_sealing_again_changes_nothing(self):
        before = support.snapshot(self.copy.folder)
        for folder in self.copy.sets:
            self.assertEqual(self.succeed("seal", folder).report["change"], "none")
        self.assertEqual(support.snapshot(self.copy.folder), before)

    def test_a_tar_of_a_sealed_folder(self):
        flip(self.inc2 / "shop/myisam.MYD", 12)
        for flags in ("-cf", "-czf"):
            run("tar", flags, self.folder / "inc2.tar", "-C", self.inc2, ".")
            chain = [self.base, self.inc1, self.folder / "inc2.tar", *self.copy.keys]
            self.refuse(1, "file-changed", "verify", *chain)


class Refusals(support.Case):
    def test_what_is_damaged_is_not_sealed(self):
        copy = self.chain("10.11/small")
        base, inc1, inc2 = copy.sets
        flip(base / "shop/untouched.ibd", 3 * 16384 + 500)
        flip(inc1 / "ibdata1.delta", 16384 + 500)
        flip(inc2 / "ib_logfile0", 12400)
        self.refuse(1, "page-damaged", "seal", base)
        self.refuse(1, "page-damaged", "seal", inc1)
        self.assertEqual(support.run("seal", inc2).status, 1)
        self.assertEqual(list(copy.folder.rglob(MANIFEST)), [])

    def test_a_wrong_parent_a_prepared_base_and_a_stream_file(self):
        copy = self.chain("10.11/small")
        base, inc1, inc2 = copy.sets
        self.refuse(1, "chain-gap", "seal", inc2, "--parent", base)
        self.succeed("apply", base, *copy.keys)
        self.refuse(2, "usage", "seal", base)
        self.refuse(2, "usage", "seal", self.chain("10.11/small_streams").base)


class Filter(support.Case):
    def test_the_stream_is_kept_and_its_manifest_is_that_of_the_folder(self):
        for name in ("10.11/small", "pxb-2.4/busy", "pxb-8.0/tablespaces"):
            for folder in self.chain(name).sets:
                stream = stream_of_folder(folder)
                sealed, result = through_filter(stream)
                self.assertEqual((result.status, result.codes("error")), (0, set()), result)
                self.assertGreater(result.report["pages_checked"], 0)
                self.succeed("seal", folder)
                tail = support.stream_of(MANIFEST, (folder / MANIFEST).read_bytes())
                self.assertTrue(sealed == stream + tail, folder)
                again, result = through_filter(sealed)
                self.assertTrue(result.status == 0 and again == sealed, result)

    def test_tablespaces_with_an_unusual_first_page(self):
        base = self.chain("pxb-8.0/tablespaces").base
        mysql = bytearray((base / "mysql.ibd").read_bytes())
        blank_first = bytes(16384) + mysql[16384:]
        damaged = bytearray(blank_first)
        damaged[3 * 16384 + 500] ^= 1
        # The flag for encryption, with the checksum that means "none".
        mysql[56] |= 0x20
        mysql[0:4] = mysql[16376:16380] = bytes.fromhex("deadbeef")
        for content, codes in ((mysql, set()), (blank_first, set()), (damaged, {"page-damaged"})):
            (base / "mysql.ibd").write_bytes(content)
            self.assertEqual(through_filter(stream_of_folder(base))[1].codes(), codes)

    def test_a_bad_stream_passes_whole_but_fails(self):
        base = self.chain("10.11/small").base
        good = stream_of_folder(base)
        last_file = good.rindex(b"XBSTCK01\0P")
        flip(base / "shop/untouched.ibd", 3 * 16384 + 500)
        for stream, status, code in (
            (good[: len(good) // 2], 1, "stream-cut"),
            (good[:last_file], 1, "info-missing"),
            (b"", 1, "stream-cut"),
            (good[:9000] + b"x" + good[9001:], 1, "stream-damaged"),
            (stream_of_folder(base), 1, "page-damaged"),
            (subprocess.run(["zstd"], input=good, capture_output=True).stdout, 2, "usage"),
        ):
            passed, result = through_filter(stream)
            self.assertEqual(result.status, status, result)
            self.assertIn(code, result.codes("error"))
            self.assertTrue(passed == stream, code)

    def test_the_stream_passes_even_if_the_parent_is_not_there(self):
        stream = self.chain("10.11/small_streams").incrementals[0].read_bytes()
        passed, result = through_filter(stream, "--parent", self.folder / "none")
        self.assertTrue(result.status == 1 and passed == stream, result)

    def test_a_block_that_is_written_again(self):
        base = self.chain("10.11/small").base
        name = "aria_log.00000001"
        log = (base / name).read_bytes()

        def chunk(kind, body):
            return b"XBSTCK01\0" + kind + struct.pack("<I", len(name)) + name.encode() + body

        def payload(at, data):
            return chunk(b"P", struct.pack("<QQI", len(data), at, zlib.crc32(data)) + data)

        patched = payload(0, b"\1" * 40 + log[40:]) + chunk(b"S", bytes(8)) + payload(0, log[:40])
        stream = stream_of_folder(base)
        stream = stream.replace(support.stream_of(name, log), patched + chunk(b"E", b""))
        self.assertIn(patched, stream)
        self.succeed("seal", base)
        self.assertIn((base / MANIFEST).read_bytes(), through_filter(stream)[0][len(stream) :])

    def test_a_full_disk_behind_it(self):
        stream = self.chain("10.11/small_streams").base
        with open(stream, "rb") as source, open("/dev/full", "wb") as full:
            done = subprocess.run(
                [support.PROGRAM, "seal", "-"], stdin=source, stdout=full, stderr=subprocess.PIPE
            )
        self.assertEqual(done.returncode, 3, done.stderr)

    def test_packed_files(self):
        copy = self.chain("pxb-2.4/compress")
        sealed, result = through_filter(stream_of_folder(copy.base))
        self.assertEqual((result.status, result.codes("warning")), (0, {"not-checked"}), result)
        (self.folder / "sealed.xbstream").write_bytes(sealed)
        self.succeed("seal", copy.base)
        for backup in (self.folder / "sealed.xbstream", copy.base):
            self.assertEqual(self.succeed("verify", backup).report["sealed_count"], 1)
        self.succeed("--decompress", "--remove-original", "--target-dir", copy.base)
        self.assertIn("not-checked", self.succeed("verify", copy.base).codes("warning"))


class RealServer(support.Case):
    def backup(self, server, name, *more):
        """Streams a backup through the filter, and unpacks it with the vendor's tool."""
        folder = self.folder / name
        folder.mkdir()
        command = [server.bin / "mariadb-backup", "--no-defaults", "--backup", "--user=root"]
        command += [f"--socket={server.socket}", "--innodb-use-native-aio=0", "--parallel=3"]
        command += ["--stream=xbstream", f"--target-dir={folder}"]
        command += [f"--incremental-basedir={parent}" for parent in more]
        stream = subprocess.run(command, capture_output=True, check=True).stdout
        sealed, result = through_filter(stream, *(f"--parent={parent}" for parent in more))
        self.assertEqual((result.status, result.codes()), (0, set()), result)
        subprocess.run([server.bin / "mbstream", "-x", "-C", folder], input=sealed, check=True)
        subprocess.run(["zstd", "-qo", folder.with_suffix(".zst")], input=sealed, check=True)
        return folder

    def test_last_weeks_files_the_wrong_parent_and_the_vendors_tools(self):
        server = Server("10.11", self.folder / "data", ["--innodb-log-file-size=16M"])
        server.install()
        with server:
            server.sql(
                "CREATE DATABASE shop; CREATE TABLE shop.money (id INT PRIMARY KEY, v INT);"
                "USE shop; INSERT INTO money SELECT seq, 100 FROM seq_1_to_5000"
            )
            self.succeed("verify", self.backup(server, "with_unwritten_table"))
            server.stop()
            server.start()
            old = self.backup(server, "old")
            server.sql("UPDATE shop.money SET v = 5")
            server.stop()
            server.start()
            base = self.backup(server, "base")
            server.stop()
            server.start()
            other = self.backup(server, "other")
            server.stop()
            server.start()
            server.sql("UPDATE shop.money SET v = 6")
            inc = self.backup(server, "inc", base)

        for chain in ([base, inc], [base.with_suffix(".zst"), inc.with_suffix(".zst")]):
            result = self.succeed("verify", *chain)
            self.assertEqual((result.report["sealed_count"], result.codes("warning")), (2, set()))
        self.assertIn("sealed as", self.refuse(1, "chain-foreign", "verify", other, inc).stdout)
        support.copy_tree(old / "shop", other)
        self.refuse(1, "file-changed", "verify", other)

        prepare = [server.bin / "mariadb-backup", "--no-defaults", "--prepare"]
        run(*prepare, f"--target-dir={base}")
        self.succeed("verify", base, inc)
        run(*prepare, f"--target-dir={base}", f"--incremental-dir={inc}")
        self.succeed("restore", base, "--datadir", self.folder / "restored")
        with Server("10.11", self.folder / "restored", []) as restored:
            self.assertEqual(restored.sql("SELECT SUM(v) FROM shop.money"), [["30000"]])


if __name__ == "__main__":
    unittest.main()
