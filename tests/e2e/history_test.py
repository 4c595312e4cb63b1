"""An LSN is not a history: real servers that are restored and go their own way, and real servers
that only look as if they had. HISTORY_SERIES picks the MariaDB series; the default is 10.11."""

import os
import re
import shutil
import tempfile
import time
import unittest
from pathlib import Path

import support
from process import run
from server import Server

SERIES = os.environ.get("HISTORY_SERIES", "10.11")
BINLOG = ["--log-bin=binlog", "--server-id=1"]
TABLES = ("money", "hot", "cold")
MISTAKE = "UPDATE money SET v = 0 WHERE id < 900"


def traffic(count, table="hot"):
    return f"UPDATE {table} SET v = v + 1 WHERE id <= 20;" * count + "DO 0"


def bulk(table):
    """Much log, and few transactions."""
    return f"UPDATE {table} SET v = v + 1;" * 4 + "DO 0"


def rows(server):
    return server.sql("CHECKSUM TABLE " + ", ".join(TABLES), "shop")


class Histories(support.Case):
    """The backups are taken once for each class, by record(). Each test works on copies."""

    options: list[str] = []

    @classmethod
    def setUpClass(cls):
        cls.store = Path(tempfile.mkdtemp(prefix="history-"))
        cls.addClassCleanup(shutil.rmtree, cls.store)
        cls.rows = {}
        cls.record()

    @classmethod
    def server(cls, datadir, *more):
        small = ["--innodb-log-file-size=16M", "--innodb-flush-log-at-trx-commit=2"]
        return Server(SERIES, datadir, [*small, *cls.options, *more])

    @classmethod
    def new_server(cls, name):
        server = cls.server(cls.store / name)
        server.install()
        return server

    @classmethod
    def restored(cls, name, *sets, more=()):
        result = support.run(
            "restore", *(cls.store / s for s in sets), "--datadir", cls.store / name
        )
        assert result.status == 0, result
        return cls.server(cls.store / name, *more)

    @classmethod
    def fill(cls, server):
        server.sql("CREATE DATABASE shop")
        for table in TABLES:
            server.sql(
                f"CREATE TABLE {table} (id INT PRIMARY KEY, v INT) STATS_PERSISTENT=0;"
                f"INSERT INTO {table} SELECT seq, 100 FROM seq_1_to_5000",
                "shop",
            )

    @classmethod
    def flush(cls, server):
        """Leaves the next backup no log record or page to share with the one after it."""
        server.sql(
            "SET GLOBAL innodb_max_dirty_pages_pct_lwm=0, GLOBAL innodb_max_dirty_pages_pct=0"
        )
        for _ in range(50):
            status = server.sql("SHOW ENGINE INNODB STATUS")[0][2]
            now, checkpoint = (
                int(re.findall(name + r" +(\d+)", status)[0])
                for name in ("Log sequence number", "Last checkpoint at")
            )
            if now - checkpoint < 64:
                break
            time.sleep(0.1)
        server.sql("SET GLOBAL innodb_max_dirty_pages_pct=90")

    @classmethod
    def backup(cls, server, name, parent=None, *more, after="DO 0", flush=True):
        server.sql(after, "shop")
        if flush:
            cls.flush(server)
        run(
            server.bin / "mariadb-backup",
            "--no-defaults",
            "--backup",
            "--user=root",
            f"--socket={server.socket}",
            "--innodb-use-native-aio=0",
            f"--target-dir={cls.store / name}",
            *([f"--incremental-basedir={cls.store / parent}"] if parent else []),
            *more,
        )
        cls.rows[name] = rows(server)

    def copies(self, names):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        for name in names:
            support.copy_tree(self.store / name, folder / name)
        return [folder / name for name in names]

    def assert_parted(self, *names, saying="", code="chain-foreign"):
        """The last backup is refused, in one run and after the others were applied."""
        base, *middle, last = self.copies(names)
        for command in (["verify"], ["apply", "--verify"]):
            result = self.refuse(1, code, *command, base, *middle, last)
            self.assertIn(saying, result.stdout)
        self.succeed("apply", base, *middle)
        before = support.snapshot(base)
        self.refuse(1, code, "apply", "--verify", base, last)
        self.assertEqual(support.snapshot(base), before)

    def assert_one_history(self, *names, judged=False):
        """Nothing is doubted, in one run, one backup at a time, or with all named again."""
        base, *others = self.copies(names)
        runs = [["verify", base, *others], ["apply", base]]
        runs += [["apply", "--verify", base, one] for one in others] + [["apply", base, *others]]
        for words in runs:
            result = self.succeed(*words)
            self.assertNotIn("ancestry-unproven", result.codes(), result)
        if judged:
            with self.server(base) as server:
                self.assertEqual(rows(server), self.rows[names[-1]])


class WithBinlog(Histories):
    options = BINLOG

    @classmethod
    def record(cls):
        with cls.new_server("a") as server:
            cls.fill(server)
            cls.backup(server, "base")
            cls.backup(server, "inc1", "base", after=MISTAKE)
            cls.backup(server, "reset", "inc1", after="RESET MASTER;" + traffic(300))
            cls.backup(server, "replica", "reset", after="SET server_id = 7;" + traffic(3))
            server.stop()
            server.start()
            cls.backup(server, "restarted", "replica", after=traffic(3))
            server.stop()
            server.start()
            cls.backup(server, "both", "restarted", after="RESET MASTER;" + traffic(3))
        for name, more in (("same_id", ()), ("clone", ("--server-id=2",))):
            with cls.restored(name + "_data", "base", more=more) as server:
                cls.backup(server, name, "inc1", after=traffic(600))

    def test_a_restored_server_is_not_blended_in(self):
        for name in ("same_id", "clone"):
            with self.subTest(name):
                self.assert_parted("base", "inc1", name)

    def test_reset_master_another_writer_and_a_restart(self):
        self.assert_one_history("base", "inc1", "reset", "replica", "restarted", judged=True)

    def test_a_restart_with_reset_master_can_be_accepted(self):
        sets = self.copies(["base", "inc1", "reset", "replica", "restarted", "both"])
        self.succeed("apply", *sets, "--accept", "chain-foreign")
        with self.server(sets[0]) as server:
            self.assertEqual(rows(server), self.rows["both"])


class WithoutBinlog(Histories):
    @classmethod
    def record(cls):
        with cls.new_server("a") as server:
            cls.fill(server)
            cls.backup(server, "base")
            cls.backup(server, "idle", "base")
            cls.backup(server, "busy", "base", after=MISTAKE, flush=False)
            cls.backup(server, "flushed", "busy", after=traffic(300))
            cls.backup(server, "many", "base")
            cls.backup(server, "table", "many", after="CREATE TABLE x (a INT); DROP TABLE x")
            server.stop()
            for file in server.datadir.glob("aria_log*"):
                file.unlink()
            server.start()
            server.sql(
                ";".join(f"REPAIR TABLE mysql.{f.stem}" for f in server.datadir.glob("mysql/*.MAI"))
            )
            cls.backup(server, "aria_reset", "table", after=traffic(3))
            cls.backup(server, "by_lsn", None, f"--incremental-lsn={cls.to_lsn('many') - 5000}")
            cls.backup(server, "differential", "base", after=traffic(3))
        with cls.restored("b", "base") as server:
            cls.backup(server, "newest", "base", after="UPDATE cold SET v = 7 WHERE id < 50")
            cls.backup(server, "after_busy", "busy", after=bulk("hot"))
            cls.backup(server, "few", "many", after=bulk("hot"))
            cls.backup(server, "other_tables", "table", after=traffic(400))
            cls.backup(server, "far", "base")
        with cls.restored("d", "base") as server:
            reader = server.connect("shop")  # Its snapshot keeps the undo logs from being purged.
            reader.sql("START TRANSACTION WITH CONSISTENT SNAPSHOT")
            cls.backup(server, "caught_up", "many", after=traffic(700, "cold"))
            reader.close()
        with cls.new_server("c") as server:
            cls.fill(server)
            cls.backup(server, "stranger", "base", after=bulk("hot"))

    @classmethod
    def to_lsn(cls, name):
        text = next((cls.store / name).glob("*_checkpoints")).read_text()
        return int(re.findall(r"to_lsn = (\d+)", text)[0])

    def test_pages_show_a_restored_server(self):
        self.assert_parted("base", "busy", "after_busy", saying="the later backup")

    def test_counters_show_a_restored_server(self):
        self.assert_parted("base", "many", "few")
        self.assert_parted("base", "many", "table", "other_tables")

    def test_undo_logs_show_a_restored_server_whose_counters_have_caught_up(self):
        self.assert_parted("base", "many", "caught_up", saying="has a transaction from")

    def test_another_server(self):
        self.assert_parted("base", "stranger", saying="no table in common")

    def test_the_newest_backup_is_not_skipped_for_an_abandoned_one(self):
        base, many, newest = self.copies(["base", "many", "newest"])
        for command in ("verify", "apply"):
            result = self.refuse(1, "chain-foreign", command, base, many, newest)
            self.assertIn("it has changes that the chain lacks", result.stdout)
        self.succeed("apply", base, many)
        self.refuse(1, "chain-foreign", "apply", base, many, newest)
        self.refuse(1, "chain-behind", "apply", base, newest)

    def test_an_abandoned_backup_is_skipped_for_the_newest(self):
        sets = self.copies(["base", "many", "far"])
        self.assertIn("set-skipped", self.succeed("apply", *sets).codes())
        with self.server(sets[0]) as server:
            self.assertEqual(rows(server), self.rows["far"])

    def test_healthy_chains(self):
        self.assert_one_history("base", "idle", "busy", "flushed", "many")
        self.assert_one_history("base", "many", "table", "aria_reset", judged=True)
        self.assert_one_history("base", "many", "by_lsn", judged=True)
        self.assert_one_history("base", "busy", "many", "differential", judged=True)

    def test_a_clock_that_was_set_back(self):
        """The differential is dated years before the backup that it covers."""
        sets = self.copies(["base", "many", "table", "differential"])
        info = next(sets[-1].glob("*p_info"))
        text = re.sub(r"(uuid = \w+-\w+)-1\w+", r"\1-11e0", info.read_text())
        info.write_text(re.sub(r"_time = \d{4}-", "_time = 2011-", text))
        self.succeed("verify", *sets)
        self.succeed("apply", *sets[:3])
        self.succeed("apply", *sets)

    def test_a_delta_from_another_backup(self):
        """`idle` has an empty one, with no page that is too old."""
        base, busy, flushed = self.copies(["base", "busy", "flushed"])
        shutil.copy(self.store / "idle/shop/money.ibd.delta", flushed / "shop")
        result = self.refuse(1, "file-stale", "verify", base, busy, flushed)
        self.assertEqual([f["table"] for f in result.findings("error")], ["shop.money"])
        self.succeed("apply", base, busy)
        self.refuse(1, "file-stale", "apply", "--verify", base, flushed)


if __name__ == "__main__":
    unittest.main()
