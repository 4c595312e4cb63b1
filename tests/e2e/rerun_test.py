"""A copy that is run again after its last rename. One that has ended looks the same to it.

tests/chain/crash_test.c cuts runs off at every call; these are the folders that must be refused.
"""

import os
import shutil
import unittest

import support  # makes the next ones importable

from process import Skipped
from server import Server


class Rerun(support.Case):
    def setUp(self):
        super().setUp()
        self.data = self.folder / "data"

    def restore(self, chain, *options, sets=None):
        return ["restore", *(sets or chain.sets), *chain.keys, "--datadir", self.data, *options]

    def assert_refused(self, words, code="destination", status=3):
        before = support.snapshot(self.folder)
        result = self.refuse(status, code, *words)
        self.assertEqual(support.snapshot(self.folder), before)
        return result

    def assert_not_moved(self, words):
        errors = self.assert_refused(words, "checkpoints", 1).findings("error")
        (hint,) = (error["hint"] for error in errors if error["code"] == "checkpoints")
        self.assertIn("restore --move has moved this backup", hint)

    def run_server(self, chain):
        try:
            with Server(chain.record.judge_series, self.data, chain.record.options):
                pass
        except Skipped as reason:
            self.skipTest(str(reason))

    def test_the_same_command_succeeds_and_writes_nothing(self):
        for name in ("10.11/small", "10.11/small_streams", "10.5/small", "pxb-2.4/ddl_during_inc"):
            chain = self.chain(name)
            output = ["apply", *chain.sets, *chain.keys, "--output", self.data]
            for words in (self.restore(chain), output):
                with self.subTest(name=name, command=words[0]):
                    first = self.succeed(*words).report
                    before = support.snapshot(self.data)
                    again = self.succeed(*words).report
                    self.assertEqual(again["bytes_written"], 0)
                    self.assertEqual(again["restore_point"], first["restore_point"])
                    self.assertEqual(support.snapshot(self.data), before)
                shutil.rmtree(self.data)

    def test_another_result_is_refused(self):
        chain = self.chain("10.11/small")
        self.succeed(*self.restore(chain, sets=chain.sets[:2]))
        for options in ([], ["--move"], ["--force-non-empty-directories"]):
            self.assert_refused(self.restore(chain, *options))

    def test_any_change_to_the_folder_is_refused(self):
        chain = self.chain("10.11/small")
        words = self.restore(chain)
        self.succeed(*words)
        for name in ("shop/untouched.ibd", "ibdata1", "shop/myisam.MYD", "ib_logfile0"):
            with self.subTest(name):
                path = self.data / name
                good = path.read_bytes()
                for bad in (good[:50] + bytes([good[50] ^ 1]) + good[51:], good + b"\0"):
                    path.write_bytes(bad)
                    self.assert_refused(words)
                path.unlink()
                self.assert_refused(words)
                path.write_bytes(good)
        (self.data / "shop/mine.frm").touch()
        self.assert_refused(words)
        self.succeed(*words, "--force-non-empty-directories")

    def test_a_folder_that_a_server_has_run_on_is_refused(self):
        for options in ([], ["--move"]):
            with self.subTest(options):
                chain = self.chain("10.11/small")
                self.succeed(*self.restore(chain, *options))
                self.run_server(chain)
                self.assert_refused(self.restore(chain, *options))
                shutil.rmtree(self.data)

    def test_a_salvage_ends_as_it_did(self):
        for options in (["--salvage"], ["--salvage", "--move"]):
            with self.subTest(options):
                chain = self.chain("10.11/small")
                with (chain.base / "shop/untouched.ibd").open("r+b") as table:
                    table.seek(3 * 16384 + 200)
                    table.write(b"damage")
                first, again = (support.run(*self.restore(chain, *options)) for _ in range(2))
                self.assertIn("table-lost", again.codes("warning"), again)
                self.assertEqual(again.status, first.status, again)
                shutil.rmtree(self.data)

    def test_a_receipt_counts_only_for_its_own_move(self):
        chain, fresh = self.chain("10.11/small"), self.chain("10.11/small")
        words = self.restore(chain, "--move")
        first = self.succeed(*words).report
        self.assertFalse((chain.base / "xtrabackup_info").samefile(self.data / "xtrabackup_info"))
        self.assertEqual(self.succeed(*words).report["restore_point"], first["restore_point"])
        self.assert_not_moved(self.restore(chain, "--move", sets=chain.sets[:2]))

        receipt = chain.base / ".xbprepare/moved"
        good = receipt.read_bytes()
        for size in range(0, len(good) - 1, len(good) // 10):
            receipt.write_bytes(good[:size])
            self.assert_not_moved(words)
        receipt.write_bytes(good)
        os.utime(self.data / "shop/untouched.ibd")
        self.assert_not_moved(words)

        shutil.rmtree(self.data)
        shutil.copytree(fresh.base, chain.base, dirs_exist_ok=True)
        self.succeed(*words)
        self.assertEqual(chain.judge(self.data), [])

    def test_a_move_does_not_take_the_bases_own_files_for_their_copies(self):
        chain = self.chain("10.11/small")
        self.succeed("apply", *chain.sets, *chain.keys)
        self.succeed(*self.restore(chain))
        shutil.rmtree(self.data / "shop")
        (self.data / "shop").symlink_to(chain.base / "shop")
        self.assert_refused(self.restore(chain, "--move", "--force-non-empty-directories"))


if __name__ == "__main__":
    unittest.main()
