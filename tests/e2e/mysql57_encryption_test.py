"""Encrypted tables of a real MySQL 5.7, whose files and log are copied as XtraBackup 2.4 does."""

import json
import os
import re
import shutil
import unittest

import support

import contents
import judge
from chain import Chain
from mysql8.formats import be, write_pairs
from mysql8.redo import BLOCK, LOG_HEADER
from mysql8.spaces import copy_space, spaces_in
from server import KEYRING, Server

DIGITS = "(SELECT 0 d UNION SELECT " + " UNION SELECT ".join("123456789") + ")"
NUMBERS = f"(SELECT a.d * 100 + b.d * 10 + c.d n FROM {DIGITS} a, {DIGITS} b, {DIGITS} c) s"


def create(table, clause=""):
    return (
        f"CREATE TABLE {table} (id INT AUTO_INCREMENT PRIMARY KEY, c VARCHAR(99), p POINT NOT NULL,"
        f" KEY (c), SPATIAL (p)) ENCRYPTION='Y' {clause}; {change(table)}"
    )


def change(table):
    return (
        f"INSERT INTO {table} (c, p) SELECT CONCAT('{judge.SECRET}', n), POINT(n, n % 7)"
        f" FROM {NUMBERS}; UPDATE {table} SET c = CONCAT(c, id) WHERE id % 5 = 0;"
    )


def newest_checkpoint(datadir):
    """The header of the log, and the LSN and file offset of its checkpoint."""
    with (datadir / "ib_logfile0").open("rb") as log:
        header = log.read(LOG_HEADER)
    return header, *max((be(header, at + 8, 8), be(header, at + 16, 8)) for at in (512, 1536))


def back_up(server, folder, during, from_lsn=0):
    """`during` runs once the files are copied. The log must not leave its first file."""
    datadir = server.datadir
    header, checkpoint, offset = newest_checkpoint(datadir)
    folder.mkdir()
    for space_id, space in spaces_in(datadir).items():
        file = os.open(datadir / space.name, os.O_RDONLY)
        copy_space(file, space_id, space, folder / space.name, checkpoint, from_lsn)
        os.close(file)
    server.sql(during, "shop")
    others = shutil.ignore_patterns("ib*", "*.ibd", "auto.cnf", "*.pem")
    shutil.copytree(datadir, folder, ignore=others, dirs_exist_ok=True)

    status = server.sql("SHOW ENGINE INNODB STATUS")[0][2]
    end = int(re.search(r"Log sequence number +(\d+)", status)[1])
    server.sql("FLUSH ENGINE LOGS")
    blocks = end // BLOCK - checkpoint // BLOCK + 1
    log = (datadir / "ib_logfile0").read_bytes()[offset - offset % BLOCK :][: blocks * BLOCK]
    last_lsn = end - end % BLOCK + be(log, len(log) - BLOCK + 4, 2)
    (folder / "xtrabackup_logfile").write_bytes(header[:16] + b"xtrabkup\0" + header[25:] + log)
    write_pairs(
        folder / "xtrabackup_checkpoints",
        backup_type="incremental" if from_lsn else "full-backuped",
        from_lsn=from_lsn,
        to_lsn=checkpoint,
        last_lsn=last_lsn,
    )
    write_pairs(
        folder / "xtrabackup_info",
        uuid=folder.name,
        tool_version="2.4.7",
        partial="N",
        incremental="Y" if from_lsn else "N",
    )
    (folder / "backup-my.cnf").write_text("[mysqld]\n")
    (folder / "ib_buffer_pool").touch()
    return checkpoint


class MySql57Encryption(support.Case):
    def record(self):
        options, sets = [f"{KEYRING}{self.folder}/keyring"], []
        server = Server("5.7", self.folder / "source", [])
        server.install()
        with Server("5.7", server.datadir, options) as server:
            server.sql(
                "CREATE DATABASE shop; USE shop;"
                + create("t")
                + create("z", "KEY_BLOCK_SIZE=4")
                + "DO 0"
            )
            server.sql("FLUSH TABLES t, z FOR EXPORT", "shop")  # so that their pages are on disk
            lsn = 0
            for name, parent, during in (
                ("base", None, change("t") + change("z") + "DO 0"),
                (
                    "inc1",
                    "base",
                    change("t") + create("young") + "ALTER INSTANCE ROTATE INNODB MASTER KEY",
                ),
            ):
                lsn = back_up(server, self.folder / name, during, lsn)
                sets.append({"name": name, "parent": parent, "contents": contents.tables(server)})
        about = {"series": "5.7", "producer": "stand-in", "options": options, "sets": sets}
        (self.folder / "chain.json").write_text(json.dumps(about))
        return Chain(self.folder)

    def test_they_are_replayed_with_the_keyring_and_stay_encrypted(self):
        chain = self.record()
        base, inc1 = self.folder / "base", self.folder / "inc1"
        self.assertIn("INNODBKey-", str(self.refuse(3, "key-missing", "apply", base, inc1)))

        keys = ("--key-file", chain.key_file)
        self.succeed("apply", base, inc1, *keys, "--output", self.folder / "whole")
        self.assertEqual(judge.judge(chain, self.folder / "whole"), [])
        self.succeed("apply", base, *keys)
        self.assertEqual(judge.judge(chain, base, "base"), [])


if __name__ == "__main__":
    unittest.main()
