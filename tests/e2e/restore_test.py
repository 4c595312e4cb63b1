"""From backups as they are stored to a data directory: restore, and apply --output."""

import os
import subprocess
import unittest
from pathlib import Path

import support

import judge
import library
from chain import Chain
from process import Skipped
from server import Server

NOBODY = 65534
needs_root = unittest.skipUnless(os.geteuid() == 0, "needs root")


class Restore(support.Case):
    def setUp(self):
        super().setUp()
        self.data = self.folder / "data"

    def words(self, chain, *sets):
        return ["restore", *(sets or chain.sets), *chain.keys, "--datadir", self.data]

    def restored_from_folders(self):
        chain = self.chain("10.11/small")
        reference = self.folder / "reference"
        self.succeed("restore", *chain.sets, *chain.keys, "--datadir", reference)
        return support.snapshot(reference)

    def recorded(self, name):
        try:
            support.copy_tree(library.recorded("10.11", name).folder, self.folder / name)
        except Skipped as reason:
            self.skipTest(str(reason))
        chain = Chain(self.folder / name)
        return chain, [chain.folder / name for name in chain.path_to()]

    def assert_server_accepts(self, record):
        self.assertEqual(judge.judge_datadir(record, self.data), [])


class StoredForms(Restore):
    def test_a_server_accepts_a_chain_from_three_wrappers(self):
        chain = self.chain("10.11/small_streams")
        # The names tell nothing: the content does.
        wrapped = [self.folder / name for name in ("sunday", "monday", "tuesday")]
        for packer, stream, file in zip(("zstd", "gzip", "lz4"), chain.sets, wrapped):
            file.write_bytes(subprocess.check_output([packer, "-1c", stream]))
        self.succeed(*self.words(chain, *wrapped))
        self.assertEqual(support.snapshot(self.data), self.restored_from_folders())
        self.assert_server_accepts(chain.record)

    def test_any_one_backup_can_come_through_a_pipe(self):
        chain = self.chain("10.11/small_streams")
        expected = self.restored_from_folders()
        for index, feeder in enumerate((["cat"], ["zstd", "-1c"], ["gzip", "-1c"])):
            self.data = self.folder / f"data{index}"
            sets = [*chain.sets[:index], "-", *chain.sets[index + 1 :]]
            with subprocess.Popen([*feeder, chain.sets[index]], stdout=subprocess.PIPE) as pipe:
                self.succeed(*self.words(chain, *sets), stdin=pipe.stdout)
            self.assertEqual(support.snapshot(self.data), expected)

    def test_unpacking_uses_tmpdir_and_leaves_nothing(self):
        chain = self.chain("mariadb-10.4/compress")
        spare = self.folder / "spare"
        self.refuse(3, "io", *self.words(chain), "--tmpdir", spare)
        spare.mkdir()
        self.succeed(*self.words(chain), "--tmpdir", spare)
        self.assertEqual(list(spare.iterdir()), [])
        # By default it is beside the result, wherever TMPDIR points.
        self.data = self.folder / "new/deep/data"
        self.succeed(*self.words(chain), env={"TMPDIR": str(self.folder / "absent")})

    def test_a_cut_stream_is_refused_and_nothing_is_written(self):
        chain = self.chain("10.11/small_streams")
        whole = chain.sets[1].read_bytes()
        packed = subprocess.check_output(["zstd", "-1c", chain.sets[1]])
        for content in (whole[: len(whole) // 2], whole[:-3], packed[:-100]):
            chain.sets[1].write_bytes(content)
            self.refuse(1, "stream-cut", *self.words(chain))
            self.assertFalse(self.data.exists())
        self.refuse(1, "stream-cut", *self.words(chain, "-"), stdin=subprocess.DEVNULL)

    def test_a_path_outside_the_backup_is_refused(self):
        chain = self.chain("10.11/small_streams")
        whole = chain.base.read_bytes()
        for path in ("../escaped.frm", "shop/../../escaped.frm", f"{self.folder}/escaped.frm"):
            chain.base.write_bytes(whole + support.stream_of(path, b"x"))
            self.refuse(1, "unsafe-path", *self.words(chain, chain.base))
            self.assertEqual(list(self.folder.rglob("escaped*")), [])
            self.assertFalse(self.data.exists())

    def test_a_stream_cannot_be_prepared_in_place(self):
        chain = self.chain("10.11/small_streams")
        result = self.refuse(2, "usage", "apply", *chain.sets, *chain.keys)
        self.assertIn("--output", result.findings("error")[0]["message"])


class Destination(Restore):
    def test_a_folder_must_be_empty_but_for_lost_and_found(self):
        chain = self.chain("10.11/small")
        (self.data / "lost+found").mkdir(parents=True)
        (self.data / "notes").write_text("mine")
        before = support.snapshot(self.data)
        self.refuse(3, "destination", *self.words(chain))
        self.assertEqual(support.snapshot(self.data), before)
        (self.data / "notes").unlink()
        self.succeed(*self.words(chain))

    def test_a_collision_is_found_before_the_first_write(self):
        chain = self.chain("10.11/small")
        words = [*self.words(chain), "--force-non-empty-directories"]
        (self.data / "shop").mkdir(parents=True)
        (self.data / "notes").write_text("mine")
        for name in ("shop/xa.ibd", "shop/xa.frm", "ib_logfile0", "mysql"):
            (self.data / name).write_text("mine")
            before = support.snapshot(self.data)
            result = self.refuse(3, "destination", *words)
            self.assertIn(name, result.findings("error")[0]["message"])
            self.assertEqual(
                (support.snapshot(self.data), result.report["bytes_written"]), (before, 0)
            )
            (self.data / name).unlink()
        self.succeed(*words)
        self.assertEqual((self.data / "notes").read_text(), "mine")

    def test_a_folder_that_a_server_is_using_is_refused(self):
        chain = self.chain("10.11/small")
        self.succeed(*self.words(chain))
        with Server("10.11", self.data, chain.record.options):
            self.refuse(3, "locked", *self.words(chain), "--force-non-empty-directories")

    def test_a_dry_run_and_a_damaged_chain_leave_no_folder(self):
        chain = self.chain("10.11/small")
        self.succeed(*self.words(chain), "--dry-run")
        self.assertFalse(self.data.exists())
        with open(chain.base / "shop/untouched.ibd", "r+b") as file:
            file.seek(5 * 16384 + 200)
            file.write(b"spoiled")
        output = ["apply", *chain.sets, *chain.keys, "--output", self.data]
        for words in (self.words(chain), output):
            self.assertEqual(self.refuse(1, "page-damaged", *words).report["change"], "none")
            self.assertFalse(self.data.exists())

    def test_the_option_file_names_the_other_folders(self):
        chain, sets = self.recorded("undo_spaces")
        options = {
            "innodb-undo-directory": self.folder / "undo",
            "innodb_log_group_home_dir": self.folder / "log",
            "innodb-data-home-dir": self.folder / "system",
            "aria_log_dir_path": self.folder / "aria",
        }
        lines = "".join(f"{key} = {value}\n" for key, value in options.items())
        (self.folder / "more.cnf").write_text(f"[mysqld.second]\n{lines}")
        (self.folder / "my.cnf").write_text(
            f"[client]\ndatadir={self.folder}/wrong\n"
            f"[mysqld]\ndatadir={self.data}\n!include {self.folder}/more.cnf\n"
        )

        self.succeed(
            "restore",
            *sets,
            "--defaults-file",
            self.folder / "my.cnf",
            "--defaults-group=mysqld.second",
        )

        for name in ("undo/undo001", "log/ib_logfile0", "system/ibdata1", "aria/aria_log_control"):
            self.assertTrue((self.folder / name).exists(), name)
            self.assertFalse((self.data / Path(name).name).exists(), name)
        chain.options += [f"--{key}={value}" for key, value in options.items()]
        self.assert_server_accepts(chain)

    def chain_with_tables_at(self, elsewhere):
        chain, sets = self.recorded("data_directory")
        for link in chain.folder.glob("*/*/*.isl"):
            link.write_text(f"{elsewhere}/{link.parent.name}/{link.stem}.ibd")
        return chain, ["restore", *sets, "--datadir", self.data]

    def test_data_directory_tables_stay_inside_unless_allowed(self):
        chain, words = self.chain_with_tables_at(self.folder / "elsewhere")
        result = self.succeed(*words, "--allow-dir", self.folder / "else")
        self.assertEqual(result.codes("warning"), {"data-directory"})
        self.assertFalse((self.folder / "elsewhere").exists())
        self.assert_server_accepts(chain)

    def test_allowed_data_directory_tables_go_back(self):
        elsewhere = self.folder / "elsewhere"
        chain, words = self.chain_with_tables_at(elsewhere)
        words += ["--allow-dir", self.folder / "other", "--allow-dir", elsewhere]
        (elsewhere / "shop").mkdir(parents=True)
        (elsewhere / "shop/t.ibd").write_text("mine")
        self.refuse(3, "destination", *words)
        (elsewhere / "shop/t.ibd").unlink()

        self.assertEqual(self.succeed(*words).codes("warning"), set())
        self.assertEqual({file.name for file in elsewhere.glob("*/*")}, {"t.ibd", "renamed.ibd"})
        self.assertFalse((self.data / "shop/t.ibd").exists())
        self.assert_server_accepts(chain)

    def test_a_link_cannot_climb_out_of_an_allowed_folder(self):
        _, words = self.chain_with_tables_at(self.folder / "allowed/../elsewhere")
        (self.folder / "allowed").mkdir()
        self.succeed(*words, "--allow-dir", self.folder / "allowed")
        self.assertFalse((self.folder / "elsewhere").exists())

    @needs_root
    def test_owner_covers_every_file_and_folder(self):
        for move in ([], ["--move"]):
            self.data = self.folder / f"data{len(move)}"
            self.succeed(*self.words(self.chain("10.11/small")), "--owner", f"{NOBODY}:7", *move)
            found = [path.stat() for path in (self.data, *self.data.rglob("*"))]
            self.assertEqual({(status.st_uid, status.st_gid) for status in found}, {(NOBODY, 7)})
            self.assertEqual({status.st_mode & 0o007 for status in found}, {0})

    def test_an_unknown_owner_is_a_usage_error(self):
        self.refuse(2, "usage", *self.words(self.chain("10.11/small")), "--owner", "no such user")
        self.assertFalse(self.data.exists())

    def test_move_uses_up_the_base_and_leaves_the_incrementals(self):
        chain = self.chain("10.11/small")
        before = [support.snapshot(folder) for folder in chain.incrementals]
        inode = (chain.base / "shop/untouched.ibd").stat().st_ino

        self.succeed(*self.words(chain), "--move")

        self.assertEqual((self.data / "shop/untouched.ibd").stat().st_ino, inode)
        self.assertEqual([support.snapshot(folder) for folder in chain.incrementals], before)
        self.assertEqual(support.run("verify", chain.base).status, 1)
        self.assert_server_accepts(chain.record)


class Output(Restore):
    def test_an_output_takes_later_incrementals(self):
        chain = self.chain("10.11/small_streams")
        before = support.snapshot(chain.folder)
        self.succeed("apply", *chain.sets[:2], *chain.keys, "--output", self.data)
        self.succeed("apply", self.data, chain.sets[2], *chain.keys)
        self.assertEqual(support.snapshot(chain.folder), before)
        self.assertEqual(chain.judge(self.data), [])

    def test_an_output_inside_a_backup_is_refused(self):
        chain = self.chain("10.11/small")
        before = support.snapshot(chain.folder)
        for output in (chain.base, chain.base / "out", chain.sets[1] / "out"):
            self.refuse(3, "destination", "apply", *chain.sets, *chain.keys, "--output", output)
        self.assertEqual(support.snapshot(chain.folder), before)

    def mount_xfs(self):
        image, mounted = self.folder / "xfs.img", self.folder / "xfs"
        mounted.mkdir()
        with image.open("w") as file:
            file.truncate(400 << 20)
        script = 'mkfs.xfs -q -m reflink=1 "$0" && mount -o loop "$0" "$1"'
        done = subprocess.run(["sh", "-c", script, image, mounted], capture_output=True, text=True)
        if done.returncode:
            self.skipTest(f"cannot mount an XFS image: {done.stderr.strip()}")
        self.addCleanup(subprocess.run, ["umount", mounted], check=True)
        return mounted

    @needs_root
    def test_cloning_gives_the_same_bytes_and_says_what_it_did_not_read(self):
        mounted = self.mount_xfs()
        chain = support.Copy("10.11/small", mounted / "small")
        before = support.snapshot(chain.folder)
        words = ["apply", *chain.sets, *chain.keys, "--output"]

        copied = self.succeed(*words, self.data).report
        cloned = self.succeed(*words, mounted / "cloned", "--quick").report
        verified = self.succeed(*words, mounted / "verified").report

        self.assertEqual(copied["bytes_cloned"], 0)
        self.assertGreater(cloned["bytes_cloned"], 0)
        self.assertLess(cloned["bytes_written"], copied["bytes_written"])
        self.assertIn("cloned-pages", cloned["not_checked"])
        self.assertNotIn("cloned-pages", verified["not_checked"])
        for name in ("cloned", "verified"):
            self.assertEqual(support.snapshot(mounted / name), support.snapshot(self.data))
        self.assertEqual(support.snapshot(chain.folder), before)


if __name__ == "__main__":
    unittest.main()
