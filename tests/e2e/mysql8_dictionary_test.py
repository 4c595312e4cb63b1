"""verify holds the files of MySQL 8 against its data dictionary."""

import shutil
import tempfile
import unittest
from pathlib import Path

import support

from process import Skipped
from server import Server

STALE = ("other.ibd", "parts#p#p1.ibd")
COLUMNS = "(id INT PRIMARY KEY, k INT, KEY by_k (k))"
SCHEMA = f"""
CREATE TABLESPACE general ADD DATAFILE 'common.ibd';
CREATE TABLESPACE unused ADD DATAFILE 'unused.ibd';
CREATE UNDO TABLESPACE extra ADD DATAFILE 'more.ibu';
CREATE TABLE plain {COLUMNS};
CREATE TABLE other {COLUMNS};
CREATE TABLE `Größe.1/2` {COLUMNS};
CREATE TABLE in_general {COLUMNS} TABLESPACE general;
CREATE TABLE in_system {COLUMNS} TABLESPACE innodb_system;
CREATE TABLE parts {COLUMNS} PARTITION BY HASH (id) PARTITIONS 2;
CREATE TABLE subparts {COLUMNS} PARTITION BY RANGE (id) SUBPARTITION BY HASH (id)
    SUBPARTITIONS 2 (PARTITION Low VALUES LESS THAN (9), PARTITION High VALUES LESS THAN MAXVALUE);
CREATE TABLE exchanged {COLUMNS};
ALTER TABLE parts EXCHANGE PARTITION p0 WITH TABLE exchanged;
ALTER TABLE parts TRUNCATE PARTITION p1;
CREATE TABLE words (t TEXT, g POINT NOT NULL SRID 0, FULLTEXT (t), SPATIAL (g));
INSERT INTO words VALUES ('some words', POINT(1, 2));
CREATE TABLE discarded {COLUMNS};
ALTER TABLE discarded DISCARD TABLESPACE;
CREATE TABLE half_discarded {COLUMNS} PARTITION BY HASH (id) PARTITIONS 2;
ALTER TABLE half_discarded DISCARD PARTITION p1 TABLESPACE;
CREATE TABLE imported {COLUMNS};
ALTER TABLE imported DISCARD TABLESPACE;
CREATE TABLE myisam {COLUMNS} ENGINE=MyISAM;
CREATE DATABASE old;
CREATE TABLE old.moved (t TEXT, FULLTEXT (t));
RENAME TABLE old.moved TO moved;
DROP DATABASE old;
CREATE TABLE dropped {COLUMNS};
"""


def make_datadir(datadir, elsewhere):
    shop = datadir / "shop"
    server = Server("8", datadir, ["--skip-log-bin", f"--innodb-directories={elsewhere}"])
    elsewhere.mkdir()
    server.install()
    with server:
        server.sql("CREATE DATABASE shop")
        server.sql("SET NAMES utf8mb4;" + SCHEMA, "shop")
        server.sql(
            f"""CREATE TABLE far {COLUMNS} DATA DIRECTORY '{elsewhere}';
            CREATE TABLESPACE outside ADD DATAFILE '{elsewhere}/outside.ibd'""",
            "shop",
        )
        session = server.connect("shop")
        session.sql("FLUSH TABLES dropped, other, parts FOR EXPORT")
        shutil.copy(shop / "dropped.ibd", shop / "imported.ibd")
        for name in ("dropped.ibd", *STALE):
            shutil.copy(shop / name, datadir.parent)
        session.sql("UNLOCK TABLES; ALTER TABLE imported IMPORT TABLESPACE; DROP TABLE dropped")
        session.sql("CREATE INDEX late ON other (k, id); CREATE INDEX late ON parts (k, id)")
        session.sql("XA START 'x'; INSERT INTO plain VALUES (1, 1); XA END 'x'; XA PREPARE 'x'")
        session.close()
        server.stop()


class Dictionary(support.Case):
    @classmethod
    def setUpClass(cls):
        cls.made = Path(tempfile.mkdtemp(prefix="e2e-"))
        cls.addClassCleanup(shutil.rmtree, cls.made)
        try:
            make_datadir(cls.made / "datadir", cls.made / "elsewhere")
        except Skipped as reason:
            raise unittest.SkipTest(str(reason)) from None

    def setUp(self):
        super().setUp()
        self.datadir = self.folder / "datadir"
        support.copy_tree(self.made / "datadir", self.datadir)

    def errors(self, code):
        return self.refuse(1, code, "verify", self.datadir).findings("error")

    def test_every_kind_of_table_passes(self):
        found = self.succeed("verify", self.datadir).findings()
        self.assertCountEqual(
            [(finding["code"], finding.get("file")) for finding in found],
            [
                ("xa-prepared", None),
                ("not-checked", "shop/far.ibd"),
                ("not-checked", "outside.ibd"),
            ],
        )

    def test_each_missing_file_is_named(self):
        files = [*self.datadir.rglob("*.ibd"), *self.datadir.glob("undo_*")]
        files = [*(file for file in files if file.name != "mysql.ibd"), self.datadir / "more.ibu"]
        for file in files:
            file.unlink()
        errors = {error["file"]: error for error in self.errors("file-missing")}
        self.assertCountEqual(errors, [str(file.relative_to(self.datadir)) for file in files])
        self.assertIn("plain", errors["shop/plain.ibd"]["table"])
        self.assertIn("tablespace general", errors["common.ibd"]["message"])

    def test_a_missing_dictionary_is_refused(self):
        (self.datadir / "mysql.ibd").unlink()
        self.assertIn("mysql.ibd", self.errors("file-missing")[0]["message"])

    def test_swapped_files_are_misnamed(self):
        plain, other = self.datadir / "shop/plain.ibd", self.datadir / "shop/other.ibd"
        content = plain.read_bytes()
        other.replace(plain)
        other.write_bytes(content)
        self.assertEqual(len(self.errors("file-misnamed")), 2)

    def test_a_file_of_no_table_is_noted(self):
        shutil.copy(self.made / "dropped.ibd", self.datadir / "shop")
        self.assertIn("orphan-file", self.succeed("verify", self.datadir).codes())

    def test_a_file_from_before_an_index_was_added_is_refused(self):
        for name in STALE:
            shutil.copy(self.made / name, self.datadir / "shop")
        errors = self.errors("btree-damaged")
        self.assertCountEqual([error["file"] for error in errors], [f"shop/{n}" for n in STALE])
        for error in errors:
            self.assertIn("index late", error["message"])


class Chain(support.Case):
    def test_a_table_that_every_backup_lacks_is_missed(self):
        backups = self.chain("pxb-8.0/tablespaces").sets
        self.succeed("verify", *backups)
        for file in list(self.folder.rglob("sys_config.ibd*")):
            file.unlink()

        before = support.snapshot(self.folder)
        for command in ("verify", "apply"):
            (error,) = self.refuse(1, "delta-missing", command, *backups).findings("error")
            self.assertEqual(error["table"], "sys.sys_config")
        self.assertEqual(support.snapshot(self.folder), before)


if __name__ == "__main__":
    unittest.main()
