"""What --export leaves of a base, and what the scripts of `extract --format ibd` may touch. The
drills `rows` and `imports` show that servers import the files."""

import random
import shutil
import subprocess
import time
import unittest

import support  # makes the next ones importable

import tools
from interrupt_test import stop_when
from process import DrillError, attempt
from rows import importing, loading
from server import Server

PAGE = 16384


def prepare(chain, *words):
    return ["--prepare", f"--target-dir={chain.base}", *chain.keys, *words]


class Export(support.Case):
    def prepared(self, name="10.11/small"):
        chain = self.chain(name)
        self.succeed("apply", *chain.sets, *chain.keys)
        return chain

    def exported(self, name="10.11/small"):
        chain = self.prepared(name)
        self.assertIn("export-fenced", self.succeed(*prepare(chain, "--export")).codes())
        return chain

    def restored(self, chain, *words):
        datadir = self.folder / "data"
        shutil.rmtree(datadir, ignore_errors=True)
        self.succeed("restore", chain.base, *chain.keys, "--datadir", datadir, *words)
        return support.snapshot(datadir)

    def test_each_tablespace_gets_a_cfg_and_an_untouched_one_stays_as_it_is(self):
        chain = self.prepared()
        before = support.snapshot(chain.base)
        result = support.run_text(*prepare(chain, "--export"))
        self.assertTrue(result.stderr.endswith("completed OK!\n"), result)
        after = support.snapshot(chain.base)
        for file in chain.base.glob("shop/*.ibd"):
            self.assertTrue(file.with_suffix(".cfg").exists(), file)
        changed = {name for name in before if name.endswith(".ibd") and before[name] != after[name]}
        self.assertEqual(changed, {"shop/pending.ibd", "shop/xa.ibd", "shop/secret.ibd"})

    def test_an_exported_base_verifies_and_restores_as_it_did_before(self):
        expected, chain = self.restored(self.prepared()), self.exported()
        self.succeed("verify", chain.base, *chain.keys)
        self.assertEqual(self.restored(chain), expected)
        self.assertEqual(self.restored(chain, "--move"), expected)
        self.assertEqual(list(chain.base.rglob("*.ibd*")), [])

    def test_incrementals_and_a_plain_prepare_leave_no_trace_of_it(self):
        chain = self.chain("10.11/small")
        self.succeed(*prepare(chain, "--export"))
        for incremental in chain.incrementals:
            self.succeed(*prepare(chain, "--export", f"--incremental-dir={incremental}"))
        self.assertIn("export-undone", self.succeed(*prepare(chain)).codes())
        self.assertEqual(support.snapshot(chain.base), support.snapshot(self.prepared().base))

    def test_a_refused_incremental_and_a_dry_run_leave_the_export(self):
        chain = self.chain("10.11/small")
        self.succeed(*prepare(chain, "--export"))
        before = support.snapshot(chain.base)
        self.refuse(1, "chain-gap", *prepare(chain, f"--incremental-dir={chain.sets[2]}"))
        self.succeed("apply", *chain.sets, *chain.keys, "--dry-run")
        self.refuse(2, "usage", "repair", chain.base, *chain.keys, "--dry-run")
        self.assertEqual(support.snapshot(chain.base), before)

    def test_repair_mends_the_original(self):
        donor, chain = self.prepared(), self.exported()
        with next(chain.base.rglob("pending.ibd.fix")).open("r+b") as original:
            original.seek(3 * PAGE + 200)
            original.write(b"damage")
        self.assertEqual(support.run("verify", chain.base, *chain.keys).status, 1)
        self.succeed("repair", chain.base, *chain.keys, "--donor", donor.base)
        self.assertEqual(self.restored(chain), self.restored(donor))

    def test_a_copy_without_the_originals_is_refused(self):
        chain = self.exported()
        shutil.rmtree(chain.base / ".xbprepare")
        self.refuse(1, "base-changed", "verify", chain.base, *chain.keys)
        self.refuse(1, "base-changed", *prepare(chain, "--export"))

    def test_a_backup_that_is_copied_over_it_starts_afresh(self):
        fresh, chain = self.chain("10.11/small"), self.exported()
        for entry in chain.base.iterdir():
            if entry.name != ".xbprepare":
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        subprocess.run(["cp", "-aT", fresh.base, chain.base], check=True)
        self.assertIn("state-dropped", self.succeed("apply", *chain.sets, *chain.keys).codes())
        self.assertEqual(self.restored(chain), self.restored(self.prepared()))

    def test_a_server_and_the_vendors_program_refuse_it(self):
        for series in ("10.5", "10.11", "11.8"):
            with self.subTest(series):
                chain = self.exported(f"{series}/small")
                before = support.snapshot(chain.base)
                self.assertIn("innodb_page_size", (chain.base / "backup-my.cnf").read_text())
                (command,) = tools.vendor_commands(chain.record, [chain.base])
                self.assertNotEqual(attempt(*command).returncode, 0, command)
                # The vendor's --copy-back looks at nothing, but it copies the fence too.
                copy = chain.folder / "copied"
                back = ["--copy-back", f"--target-dir={chain.base}", f"--datadir={copy}"]
                self.assertEqual(attempt(command[0], "--no-defaults", *back).returncode, 0)
                self.assertEqual(support.snapshot(chain.base), before)
                for datadir in (chain.base, copy):
                    with self.assertRaisesRegex(DrillError, "did not start.*InnoDB"):
                        with Server(series, datadir, chain.record.options):
                            pass

    def test_a_table_that_cannot_be_exported_gets_no_cfg_and_no_completed_ok(self):
        chain = self.prepared("pxb-2.4/busy")
        result = support.run_text(*prepare(chain, "--export"))
        self.assertEqual(result.status, 1, result)
        self.assertRegex(result.stderr, r"(?s)not-exported.*shop\.redundant.*xbprepare extract")
        self.assertNotIn("completed OK", result.stderr)
        self.assertFalse((chain.base / "shop/redundant.cfg").exists())
        self.assertTrue((chain.base / "shop/untouched.cfg").exists())
        self.succeed(*prepare(chain, "--export", "--accept", "not-exported"))

    def test_it_can_be_killed_again_and_again(self):
        chance, chain = random.Random(1), self.prepared()
        before, expected = support.snapshot(chain.base), self.restored(chain)
        began = time.monotonic()
        self.succeed(*prepare(chain, "--export"))
        seconds = time.monotonic() - began
        for _ in range(15):
            moment = time.monotonic() + chance.uniform(0, seconds)
            stop_when(prepare(chain, "--export"), lambda: time.monotonic() > moment)
            self.assertEqual(self.restored(chain), expected)
        self.succeed(*prepare(chain, "--export"))
        self.succeed(*prepare(chain))
        self.assertEqual(support.snapshot(chain.base), before)


class Tablespaces(support.Case):
    def extract(self, chain, table, *words):
        self.output = self.folder / table
        options = ["--table", f"shop.{table}", "--format", "ibd", "--output", self.output]
        return support.run("extract", *chain.sets, *chain.keys, *options, *words)

    def bring_in(self, server, *options):
        loading.load(server, self.output / "before.sql", *options, "rescue")
        for file in self.output.glob("shop/*.ibd"):
            importing.copy_in(file, server.datadir / "rescue" / file.name)
        attempt(*server.client, *options, "rescue", stdin=(self.output / "after.sql").read_text())

    def test_only_the_owner_can_read_them_and_clear_text_is_named(self):
        result = self.extract(self.chain("10.11/small"), "secret")
        self.assertEqual((result.status, result.codes("warning")), (0, {"written-in-clear"}))
        paths = [self.output, *self.output.rglob("*")]
        self.assertEqual({path.suffix for path in paths}, {"", ".sql", ".ibd", ".cfg"})
        self.assertEqual([path for path in paths if path.stat().st_mode & 0o077], [])

    def test_a_table_that_is_there_stays_and_salvage_gives_the_other_rows(self):
        chain = self.chain("10.11/small")
        self.assertEqual(self.extract(chain, "parts").status, 0)
        with loading.rescue_server(chain.record) as server:
            server.sql("CREATE DATABASE rescue; CREATE TABLE rescue.parts AS SELECT 7 AS id")
            self.bring_in(server, "--force")
            self.assertEqual(server.sql("SELECT * FROM rescue.parts"), [["7"]])
            (staged,) = server.sql("SHOW TABLES FROM rescue LIKE 'xbprepare%'")
            server.sql(f"DROP TABLE rescue.{staged[0]}")

            with (chain.base / "shop/untouched.ibd").open("r+b") as file:
                file.seek(5 * PAGE + 200)
                file.write(b"damage")
            self.assertEqual(self.extract(chain, "untouched").status, 1)
            self.assertFalse(self.output.exists())
            result = self.extract(chain, "untouched", "--salvage")
            self.assertEqual((result.status, "rows-lost" in result.codes()), (4, True), result)
            self.bring_in(server)
            rows = int(server.sql("SELECT COUNT(*) FROM rescue.untouched")[0][0])
            self.assertTrue(1000 < rows < 2000, rows)
            self.assertEqual(server.sql("CHECK TABLE rescue.untouched")[0][-1], "OK")


if __name__ == "__main__":
    unittest.main()
