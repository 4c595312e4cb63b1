"""--salvage keeps a table with a bad index or one bad partition, and its SQL mends that table."""

import functools
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import indexes
import support
from breaking import PAGE, flip_page, overwrite, read, wipe_page

import contents
import judge
import library
import mysql8.library
from chain import Chain
from process import Skipped, wait_until
from scenarios.common import create
from scenarios.registry import Scenario
from server import Server

EXIT_SALVAGED = 4
WHOLE = ("leaf", "root", "blank", "differs")
PARTS = "PARTITION BY HASH (id) (PARTITION `p 0`, PARTITION p1, PARTITION p2, PARTITION p3)"
RECORDINGS = tempfile.TemporaryDirectory(prefix="e2e-")


def play(db):
    """Purge has yet to visit every leaf of every index."""
    tables = {**dict.fromkeys((*WHOLE, "open", "stale"), ""), "parts": PARTS, "gone": PARTS}
    db.sql(";".join(create(table, 3000, clause) for table, clause in tables.items()))
    reader, writer = db.connect(), db.connect()
    reader.sql("START TRANSACTION WITH CONSISTENT SNAPSHOT")
    db.sql(";".join(f"DELETE FROM {table} WHERE id % 10 = 1" for table in tables))
    db.flush()
    shutil.copy(db.server.datadir / "shop/stale.ibd", db.folder)
    db.sql("UPDATE stale SET k = k + 1")
    writer.sql("BEGIN; UPDATE open SET k = k + 1")
    db.flush()
    db.backup()


@functools.cache
def recorded(series):
    folder = Path(RECORDINGS.name) / series
    library.record(series, Scenario("", play, ()), folder)
    return Chain(folder)


class Kept(support.Case):
    def prepared(self, series):
        """So that the log cannot make a damaged page anew."""
        try:
            with mock.patch.object(library, "fixture", lambda _: recorded(series)):
                chain = self.chain(series)
        except Skipped as reason:
            self.skipTest(str(reason))
        self.succeed("apply", chain.base)
        return chain

    def salvage(self, chain, *command):
        """Tells the advice, by code and table."""
        result = support.run(*command, *chain.sets, "--salvage")
        self.assertEqual(result.status, EXIT_SALVAGED, result)
        return {
            (f["code"], f["table"].removeprefix("shop.")): f["message"]
            for f in result.findings()
            if f["code"] in ("index-lost", "table-lost")
        }

    def mend(self, chain, datadir, advice):
        """Does as it is told. Gives the server, ready for an ordinary start."""
        record, text = chain.record, "\n".join(advice.values())
        first_start = set(re.findall(r"(--innodb-force-recovery=\d), and before", text))
        with Server(record.judge_series, datadir, [*record.options, *first_start]) as server:
            wait_until(lambda: judge.has_rolled_back(server), "the rollback")
            for statement in re.findall(r"run: (.*);", text):
                server.sql(statement)
            server.stop()
        return Server(record.judge_series, datadir, record.options)

    def assert_whole(self, chain, server, tables):
        expected = chain.record.sets[chain.record.path_to()[-1]]["contents"]
        found = contents.tables(server)
        names = [f"`shop`.`{table}`" for table in tables]
        for name in names:
            self.assertEqual(found[f"table {name}"], expected[f"table {name}"], name)
        self.assertEqual(judge.failed_checks(server, names), [])

    def check_series(self, series):
        chain = self.prepared(series)
        file = {path.stem: path for path in chain.base.glob("shop/*.ibd")}
        for name, index in (("leaf", 2), ("open", 1), ("parts#P#p1", 2), ("parts#P#p@00200", 0)):
            flip_page(file[name], indexes.level(file[name], index)[1])
        flip_page(file["root"], indexes.level(file["root"], 1, 1)[0])
        wipe_page(file["blank"], indexes.level(file["blank"], 1)[0])
        leaf = indexes.level(file["differs"], 1)[1]
        for at in indexes.records(file["differs"], leaf)[:3]:
            indexes.add(file["differs"], leaf, at + 4, 1)
        at = indexes.level(file["stale"], 0)[1] * PAGE
        overwrite(file["stale"], at, read(chain.folder / "stale.ibd", at, PAGE))
        file["gone#P#p1"].unlink()

        datadir = self.folder / "datadir"
        advice = self.salvage(chain, "restore", "--datadir", datadir)
        self.assertEqual(
            set(advice),
            {("index-lost", table) for table in (*WHOLE, "stale", "parts#P#p1")}
            | {("table-lost", table) for table in ("open", "parts#P#p 0", "gone#P#p1")},
        )
        self.assertIn("gives all its rows", advice["table-lost", "open"])
        self.assertIn("may be the rows that are stale", advice["index-lost", "stale"])
        rescued = [
            support.run_text("extract", chain.base, "--table", f"shop.{table}", "--salvage").stdout
            for table in ("open", "gone")
        ]
        self.assertEqual(self.salvage(chain, "apply"), advice)

        with self.mend(chain, datadir, advice) as server:
            for script in rescued:
                subprocess.run([*server.client, "shop"], input=script.encode(), check=True)
            self.assert_whole(chain, server, (*WHOLE, "open"))
            self.assertEqual(judge.failed_checks(server, ["shop.parts"]), [])
            for table, lost in (("parts", 0), ("gone", 1)):
                self.assertEqual(
                    server.sql(f"SELECT id, k, c FROM shop.{table} ORDER BY id"),
                    server.sql(
                        f"SELECT id, k, c FROM shop.leaf WHERE id % 4 != {lost} ORDER BY id"
                    ),
                )

    def test_on_10_11(self):
        self.check_series("10.11")

    def test_on_10_5(self):
        self.check_series("10.5")

    def test_on_11_8(self):
        self.check_series("11.8")

    def check_mysql(self, chain, height, code):
        """Damages the last page on that level of the largest table's secondary index."""
        self.succeed("apply", *chain.sets)
        chain.sets = [chain.base]
        file = max(chain.base.glob("shop/*.ibd"), key=lambda path: path.stat().st_size)
        flip_page(file, indexes.level(file, 1, height)[-1])
        datadir = chain.folder / "datadir"
        advice = self.salvage(chain, "restore", "--datadir", datadir)
        self.assertEqual(set(advice), {(code, file.stem)})
        with self.mend(chain, datadir, advice) as server:
            if code == "table-lost":
                self.assertIn("gives all its rows", advice[code, file.stem])
                script = support.run_text("extract", chain.base, "--table", f"shop.{file.stem}")
                subprocess.run([*server.client, "shop"], input=script.stdout.encode(), check=True)
            self.assert_whole(chain, server, [file.stem])

    def test_mysql_5_7_cannot_drop_a_bad_root(self):
        self.check_mysql(self.chain("pxb-2.4/rotate_between"), 0, "table-lost")

    def test_mysql_8_mends_a_bad_leaf_but_not_a_bad_root(self):
        record = mysql8.library.recorded(mysql8.library.DEFAULT_SERIES, "mysql8_log_past_the_end")
        for height, code in enumerate(("index-lost", "table-lost")):
            with self.subTest(code), mock.patch.object(library, "fixture", lambda _: record):
                self.check_mysql(self.chain("mysql8"), height, code)

    def test_any_damage_to_the_rows_or_to_the_file_loses_the_table(self):
        for name, find in {
            "a leaf": lambda file: indexes.level(file, 0)[1],
            "a long value": lambda file: indexes.of_type(file, indexes.BLOB)[0],
            "the inodes": lambda file: 2,
        }.items():
            with self.subTest(name):
                chain = self.prepared("10.11")
                file = chain.base / "shop/leaf.ibd"
                for page in (find(file), indexes.level(file, 1)[1]):
                    flip_page(file, page)
                self.assertEqual(set(self.salvage(chain, "apply")), {("table-lost", "leaf")})
                self.assertFalse(file.exists())


if __name__ == "__main__":
    unittest.main()
