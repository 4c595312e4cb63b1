#!/usr/bin/env python3
"""docs/after-restore.md on real servers: point-in-time recovery, and seeding replicas."""

import contextlib
import os
import re
import shlex
import socket
import subprocess
import unittest

import support

import library
from process import Skipped, run
from server import Server

SERIES = "10.11"
ROWS = "SELECT GROUP_CONCAT(id ORDER BY id) FROM shop.t"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class AfterRestore(support.Case):
    def start(self, name, *options):
        self.count += 1
        options = [f"--server-id={self.count}", "--innodb-buffer-pool-size=16M", *options]
        return self.servers.enter_context(Server(SERIES, self.folder / name, options))

    def back_up(self, server, name, *options):
        line = ["--no-defaults", "--backup", "--user=root", f"--socket={server.socket}", *options]
        run(server.bin / "mariadb-backup", *line, f"--target-dir={self.folder / name}")

    def restore(self, backup, name):
        """Returns the lines of the summary by their labels."""
        done = support.run_text("restore", self.folder / backup, "--datadir", self.folder / name)
        self.assertEqual(done.status, 0, done)
        return dict(re.findall(r"(?m)^([A-Z][a-z ]+): +(.*)$", done.stdout))

    def follow(self, replica, position):
        replica.sql(
            f"CHANGE MASTER TO MASTER_HOST='127.0.0.1', MASTER_PORT={self.port},"
            f" MASTER_USER='root', {position}; START SLAVE"
        )
        file, offset = self.source.sql("SHOW MASTER STATUS")[0][:2]
        replica.sql(f"DO MASTER_POS_WAIT('{file}', {offset}, 60)")
        self.assertEqual(replica.sql(ROWS), self.source.sql(ROWS))

    def replayed(self, backup, gap, files):
        """The rows after a restore, and the summary's command up to the accident."""
        summary = self.restore(backup, f"from {backup}")
        with Server(SERIES, self.folder / f"from {backup}", ["--skip-slave-start"]) as server:
            command = summary["Replay with"].replace(
                gap, f"{files} --stop-position={self.accident}"
            )
            self.assertNotEqual(command, summary["Replay with"])
            command = command.replace("| mariadb", f"| {shlex.join(server.client)}")
            command = command.replace("mariadb-binlog", "mariadb-binlog --no-defaults")
            path = {"PATH": f"{server.bin}:{os.environ['PATH']}"}
            shell = ["bash", "-o", "pipefail", "-c", command]
            subprocess.run(shell, cwd=self.source.datadir, env=os.environ | path, check=True)
            return server.sql(ROWS)

    def test_replicas_follow_and_the_binlog_replays_from_the_summary(self):
        try:
            support.copy_tree(library.installed(SERIES, ()), self.folder / "source")
        except Skipped as reason:
            self.skipTest(str(reason))
        self.count, self.port, self.servers = 0, free_port(), contextlib.ExitStack()
        self.addCleanup(self.servers.close)
        network = ["--skip-networking=0", "--bind-address=127.0.0.1", f"--port={self.port}"]
        source = self.source = self.start("source", "--log-bin=bl", *network)
        source.sql("CREATE DATABASE shop; CREATE TABLE shop.t (id INT); INSERT shop.t VALUES (1)")
        self.back_up(source, "of_source")
        source.sql("INSERT shop.t VALUES (2)")

        binlog = self.restore("of_source", "replica")["Binlog"]
        file, offset = re.match(r"(\S+), position (\d+)", binlog).groups()
        replica = self.start("replica", "--log-bin=own")
        self.follow(replica, f"MASTER_LOG_FILE='{file}', MASTER_LOG_POS={offset}")
        self.back_up(replica, "of_replica", "--slave-info")
        replica.sql("STOP SLAVE")
        source.sql("INSERT shop.t VALUES (3)")
        self.follow(replica, "MASTER_USE_GTID=slave_pos")
        self.back_up(replica, "by_gtid", "--slave-info")
        replica.stop()

        source.sql("INSERT shop.t VALUES (4); FLUSH LOGS; INSERT shop.t VALUES (5)")
        summary = self.restore("by_gtid", "sibling")
        self.assertRegex(summary["Its own binlog"], "^own")
        sibling = self.start("sibling", "--skip-slave-start")
        sibling.sql(f"SET GLOBAL gtid_slave_pos='{summary['Source binlog'].removeprefix('GTID ')}'")
        self.follow(sibling, "MASTER_USE_GTID=slave_pos")
        sibling.stop()

        last, self.accident = source.sql("SHOW MASTER STATUS")[0][:2]
        source.sql("DELETE FROM shop.t")
        wanted = [["1,2,3,4,5"]]
        self.assertEqual(self.replayed("of_source", "<later binlogs>", last), wanted)
        self.assertEqual(self.replayed("of_replica", "<later binlogs>", last), wanted)
        self.assertEqual(self.replayed("by_gtid", "<binlogs>", f"{file} {last}"), wanted)


if __name__ == "__main__":
    unittest.main()
