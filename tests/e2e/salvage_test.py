"""apply --salvage: a real server reads all but the lost tables, and the advice works."""

import re
import shutil
import unittest

import support
from breaking import PAGE, cut, flip_page, recorded_chain, wipe_page

import contents
import judge
from process import Skipped, wait_until
from server import Server

SMALL = "10.11/small"
EXIT_SALVAGED = 4


class Salvage(support.Case):
    def salvage(self, chain, *lost, up_to=None, options=(), result_in=None):
        """`lost` are tables of `shop`."""
        sets = chain.sets[:1] if up_to == "base" else chain.sets
        words = ["apply", *sets, *chain.keys, *options]
        before = support.snapshot(chain.folder)
        self.assertEqual(support.run(*words).status, 1)
        self.assertEqual(support.snapshot(chain.folder), before)

        result = support.run(*words, "--salvage")
        self.assertEqual(result.status, EXIT_SALVAGED, result)
        losses = [f for f in result.findings() if f["code"] == "table-lost"]
        named = {re.split(r"[ #]", f["table"])[0] for f in losses}
        self.assertEqual(named, {f"shop.{table}" for table in lost}, result)
        advice = [sql for f in losses for sql in re.findall(r"(DROP TABLE `.*`);", f["message"])]
        self.assertGreaterEqual(len(advice), len(lost), result)

        prepared = result_in or chain.base
        self.assertEqual(judge.faults_at_rest(chain.record, prepared), [])
        datadir = self.folder / "datadir"
        shutil.rmtree(datadir, ignore_errors=True)
        shutil.copytree(prepared, datadir, ignore=shutil.ignore_patterns(".xbprepare"))
        expected = chain.record.sets[chain.record.path_to(up_to)[-1]]["contents"]
        series = chain.record.judge_series
        first_start = set(re.findall(r"--innodb-force-recovery=\d", result.stdout))
        try:
            with Server(series, datadir, [*chain.record.options, *first_start]) as server:
                self.check_tables(server, expected, lost, absent=lost)
                for statement in advice:
                    server.sql(statement)
                server.stop()
            with Server(series, datadir, chain.record.options) as server:
                self.check_tables(server, expected, lost)
                for table in lost:
                    server.sql(f"CREATE TABLE shop.`{table}` (id INT PRIMARY KEY)")
        except Skipped as reason:
            self.skipTest(str(reason))

    def check_tables(self, server, expected, lost, absent=()):
        wait_until(lambda: judge.has_rolled_back(server), "the rollback")
        gone = {f"table `shop`.`{table}`" for table in lost}
        found = contents.tables(server, absent)
        self.assertEqual(
            {key: value for key, value in found.items() if key.startswith("table ")},
            {key: expected[key] for key in expected.keys() - gone if key.startswith("table ")},
        )

    def test_damaged_missing_and_cut_tables(self):
        for name in (SMALL, "10.5/small", "11.8/small"):
            with self.subTest(name):
                chain = self.chain(name)
                flip_page(chain.base / "shop/untouched.ibd", 20)
                (chain.base / "shop/a.ibd").unlink()
                cut(chain.sets[2] / "shop/secret.ibd.delta", 2 * PAGE + 7)
                self.salvage(chain, "untouched", "b", "secret")

    def test_the_damaged_file_is_kept(self):
        chain = self.chain(SMALL)
        flip_page(chain.base / "shop/untouched.ibd", 20)
        damaged = (chain.base / "shop/untouched.ibd").read_bytes()
        self.salvage(chain, "untouched")
        kept = [file for file in chain.base.glob(".xbprepare/**/*") if file.is_file()]
        self.assertTrue(any(file.read_bytes() == damaged for file in kept), kept)
        self.assertEqual([file for file in kept if file.suffix == ".ibd"], [])

    def test_a_base_that_was_damaged_after_it_was_prepared(self):
        for name in (SMALL, "10.5/small"):
            with self.subTest(name):
                chain = self.chain(name)
                self.succeed("apply", *chain.sets, *chain.keys)
                flip_page(chain.base / "shop/untouched.ibd", 20)
                self.salvage(chain, "untouched")
                self.assertFalse((chain.base / "shop/untouched.ibd").exists())

    def test_into_another_folder(self):
        chain = self.chain(SMALL)
        wipe_page(chain.base / "shop/untouched.ibd", 3)
        out = self.folder / "out"
        self.salvage(chain, "untouched", options=("--output", out), result_in=out)

    def test_a_table_with_an_open_transaction(self):
        chain = self.chain(SMALL)
        (chain.sets[2] / "shop/pending.ibd.delta").unlink()
        self.salvage(chain, "pending")

    def test_a_partition(self):
        chain = self.chain(SMALL)
        (chain.base / "shop/parts#P#p0.ibd").unlink()
        self.salvage(chain, "parts")

    def test_a_table_without_its_definition(self):
        chain = self.chain(SMALL)
        (chain.sets[2] / "shop/busy.frm").unlink()
        (chain.sets[2] / "shop/myisam.MYI").unlink()
        self.salvage(chain, "busy", "myisam")

    def test_flaws_from_birth(self):
        flawed = {"alter_spanned": "t", "import_replaced": "t", "database_dropped": "moved"}
        for name, table in flawed.items():
            with self.subTest(name):
                self.salvage(self.chain(f"10.11/{name}"), table)

    def test_a_swap_that_xtrabackup_copied_twice(self):
        for up_to in (None, "base"):
            with self.subTest(up_to):
                self.salvage(self.chain("pxb-2.4/rotate_during_close_files"), "b", up_to=up_to)

    def test_a_healthy_chain_loses_nothing(self):
        chain = self.chain(SMALL)
        result = self.succeed("apply", *chain.sets, *chain.keys, "--salvage")
        self.assertNotIn("table-lost", result.codes())


class BeyondSalvage(support.Case):
    def refuse_with_fallback(self, chain, code, fallback):
        before = support.snapshot(chain.folder)
        result = self.refuse(1, code, "apply", *chain.sets, *chain.keys, "--salvage")
        self.assertEqual(support.snapshot(chain.folder), before)
        self.assertEqual(result.report["fallback"]["set"], str(fallback), result)
        self.succeed("apply", *chain.sets[: chain.sets.index(fallback) + 1], *chain.keys)
        self.assertEqual(chain.judge(chain.base, fallback.name), [])

    def test_the_system_tablespace(self):
        chain = self.chain(SMALL)
        delta = chain.sets[2] / "ibdata1.delta"
        for slot in range(1, delta.stat().st_size // PAGE):
            flip_page(delta, slot)
        self.refuse_with_fallback(chain, "page-damaged", chain.sets[1])

    def test_an_undo_tablespace(self):
        chain = recorded_chain(self, "10.11", "undo_spaces")
        for delta in chain.sets[-1].glob("undo*.delta"):
            cut(delta, delta.stat().st_size - 1)
        self.refuse_with_fallback(chain, "delta-damaged", chain.sets[-2])

    def test_a_log(self):
        chain = self.chain(SMALL)
        cut(chain.sets[1] / "ib_logfile0", 30000)
        self.refuse_with_fallback(chain, "redo-cut", chain.base)


if __name__ == "__main__":
    unittest.main()
