"""What `extract` promises of its output. The drills prove that the values are right."""

import csv
import io
import os
import pty
import re
import shutil
import stat
import subprocess
import tempfile
import unittest
from pathlib import Path

import support
from breaking import PAGE, cut, flip, flip_page, overwrite, read

import contents
import library
from rows import loading
from server import Server

SMALL = "10.11/small"
EXIT_SALVAGED = 4
COMPLETE = "-- Complete.\n"
MIB = 1 << 20


def ids_in(script):
    return [int(number) for number in re.findall(r"(?m)^\((\d+),", script)]


def leaf_ids(file, page):
    """Of the fixture's rows, whose text begins with their id."""
    return {int(n) for n in re.findall(rb"public (\d+)\.", read(file, page * PAGE, PAGE))}


class ChainCase(support.Case):
    def setUp(self):
        super().setUp()
        self.copy = self.chain(SMALL)
        self.all = ["extract", *self.copy.sets, *self.copy.keys]
        self.out = self.folder / "out"
        self.untouched = self.copy.base / "shop/untouched.ibd"

    def table(self, name, *more):
        return [*self.all, "--table", f"shop.{name}", *more]

    def script(self, name, *more):
        result = support.run_text(*self.table(name, *more))
        self.assertEqual(result.status, 0, result)
        self.assertTrue(result.stdout.endswith(COMPLETE))
        return result.stdout


class Output(ChainCase):
    def test_one_table_names_no_database_and_drops_nothing(self):
        before = support.snapshot(self.copy.folder)
        script = self.script("busy")
        self.assertEqual(len(ids_in(script)), 1400)
        self.assertNotRegex(script, r"(?i)shop|\b(DROP|REPLACE|TRUNCATE|DELETE|USE|IGNORE)\b")
        self.assertEqual(support.snapshot(self.copy.folder), before)

    def test_the_output_is_the_same_on_any_number_of_threads(self):
        scripts = {self.script("untouched", "--threads", count) for count in (1, 2, 7)}
        self.assertEqual(len(scripts), 1)
        self.assertEqual(ids_in(scripts.pop()), list(range(2, 4001, 2)))

    def test_unfinished_changes_are_left_out_and_xa_is_named(self):
        self.assertEqual(ids_in(self.script("pending")), list(range(2, 41, 2)))
        result = self.succeed(*self.table("xa", "--output", self.out))
        self.assertEqual(ids_in(self.out.read_text()), list(range(2, 41, 2)))
        (warning,) = result.findings("warning")
        self.assertEqual((warning["code"], warning["table"]), ("xa-prepared", "shop.xa"))
        self.assertIn(b"undecided".hex(), warning["message"])

    def test_files_are_for_their_owner_alone(self):
        self.succeed(*self.table("a", "--output", self.out), umask=0)
        folder = self.folder / "tables"
        self.succeed(
            *self.table("a", "--table", "shop.b", "--format=csv", "--output", folder), umask=0
        )
        made = [self.out, folder, *folder.rglob("*")]
        self.assertEqual(
            {path.name: stat.S_IMODE(path.stat().st_mode) for path in made},
            {"out": 0o600, "tables": 0o700, "shop": 0o700, "a.csv": 0o600, "b.csv": 0o600},
        )

    def test_nothing_is_replaced(self):
        self.out.write_text("mine")
        self.refuse(3, "destination", *self.table("a", "--output", self.out))
        self.assertEqual(self.out.read_text(), "mine")
        link = self.folder / "link"
        link.symlink_to(self.folder / "nowhere")
        self.refuse(3, "destination", *self.table("a", "--output", link))
        self.assertTrue(link.is_symlink() and not link.exists())

    def test_no_output_goes_into_a_backup(self):
        before = support.snapshot(self.copy.folder)
        for backup in self.copy.sets:
            self.refuse(3, "destination", *self.table("a", "--output", backup / "shop/a.sql"))
        self.assertEqual(support.snapshot(self.copy.folder), before)

    def test_a_terminal_gets_no_rows(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        command = [support.PROGRAM, *self.table("naïve 表")]
        done = subprocess.run(command, stdout=theirs, stderr=subprocess.PIPE, text=True)
        self.assertEqual(done.returncode, 2)
        self.assertIn("terminal", done.stderr)

    def test_an_encrypted_table_is_said_to_come_out_in_clear(self):
        result = self.succeed(*self.table("secret", "--table", "shop.a", "--output", self.out))
        said = [f["table"] for f in result.findings() if f["code"] == "written-in-clear"]
        self.assertEqual(said, ["shop.secret"])

    def test_only_an_encrypted_table_needs_the_keys(self):
        words = ["extract", *self.copy.sets, "--output", self.out, "--table"]
        self.refuse(3, "key-missing", *words, "shop.secret")
        self.assertEqual(os.listdir(self.folder), [self.copy.folder.parent.name])
        self.succeed(*words, "shop.busy")

    def test_what_is_left_out_is_named(self):
        words = [*self.all, "--database", "shop", "--output", self.out]
        result = self.refuse(1, "not-extracted", *words)
        named = {finding["table"] for finding in result.findings("error")}
        self.assertEqual(named, {"shop.aria", "shop.csv", "shop.myisam"})
        held = self.copy.record.sets["inc2"]["contents"]
        self.assertEqual(
            {item["table"]: item["rows"] for item in result.report["extracted"]},
            {
                name: int(text.split()[0])
                for key, text in held.items()
                if key.startswith("table ") and (name := key[6:].replace("`", "")) not in named
            },
        )
        self.assertRegex(self.out.read_text(), r"\n-- Incomplete.*\n\Z")
        self.out.unlink()
        self.succeed(*words, "--accept", "not-extracted")
        self.assertRegex(self.out.read_text(), r"\n-- Incomplete.*\n\Z")

    def test_a_wrong_name_gives_no_file(self):
        result = self.refuse(1, "table-unknown", *self.table("BUSY", "--output", self.out))
        self.assertIn("did you mean shop.busy?", result.stdout)
        self.refuse(1, "table-unknown", *self.all, "--database", "shoq", "--output", self.out)
        self.refuse(1, "not-extracted", *self.table("myisam", "--output", self.out))
        self.assertFalse(self.out.exists())

    def test_a_full_disk_leaves_no_file(self):
        limit = ("prlimit", "--fsize=100000")
        result = support.run(*self.table("untouched", "--output", self.out), prefix=limit)
        self.assertEqual((result.status, result.report["extracted"]), (3, []), result)
        self.assertEqual(list(self.folder.glob("out*")), [])

    def test_a_reader_that_leaves_is_an_error(self):
        command = [support.PROGRAM, *self.table("untouched")]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.read(100)
            process.stdout.close()
            self.assertIn(b"standard output could not be written", process.stderr.read())
        self.assertEqual(process.returncode, 3)


class Inputs(ChainCase):
    def test_every_stored_form_gives_the_same(self):
        self.copy = self.chain("10.11/small_streams")
        self.all = ["extract", *self.copy.sets, *self.copy.keys]
        expected = self.script("busy")
        self.assertEqual(len(ids_in(expected)), 1400)
        packed = [self.folder / f"{stream.stem}.zst" for stream in self.copy.sets]
        for stream, path in zip(self.copy.sets, packed):
            subprocess.run(["zstd", "-q", stream, "-o", path], check=True)
        prepared = self.folder / "prepared"
        self.succeed("apply", *packed, *self.copy.keys, "--output", prepared)
        archive = self.folder / "prepared.tgz"
        subprocess.run(["tar", "-C", prepared, "-czf", archive, "."], check=True)
        for inputs in (packed, [prepared], [archive], ["-", *packed[1:]]):
            with self.subTest(inputs[0]), packed[0].open("rb") as base:
                words = ["extract", *inputs, *self.copy.keys, "--table", "shop.busy"]
                self.assertEqual(support.run_text(*words, stdin=base).stdout, expected)

    def test_a_folder_gives_the_newest_backup_that_has_the_table(self):
        words = ["extract", self.copy.folder, *self.copy.keys, "--output", self.out, "--table"]
        for table, backup, warnings in (
            ("busy", "inc2", set()),
            ("dropped", "inc1", {"not-newest"}),
        ):
            result = self.succeed(*words, f"shop.{table}")
            self.assertEqual(Path(result.report["restore_point"]["set"]).name, backup)
            self.assertEqual(result.codes("warning"), warnings)
            self.assertIn(f"CREATE TABLE `{table}`", self.out.read_text())
            self.out.unlink()

    def test_a_gap_in_the_chain_is_refused(self):
        words = ["extract", self.copy.base, self.copy.sets[2], *self.copy.keys]
        self.refuse(1, "chain-gap", *words, "--table", "shop.busy", "--output", self.out)

    def test_a_missing_delta_stops_its_table_alone(self):
        for suffix in ("delta", "meta"):
            (self.copy.sets[1] / f"shop/busy.ibd.{suffix}").unlink()
        result = self.refuse(
            1, "delta-missing", *self.table("busy", "--table", "shop.a", "--output", self.out)
        )
        self.assertEqual(result.report["extracted"], [{"table": "shop.a", "rows": 200}])
        self.assertNotIn("busy", self.out.read_text())

    def test_no_page_of_another_table_is_read(self):
        """Page 0 tells which tablespace a file is."""
        before = self.succeed(*self.table("a", "--output", self.out)).report["bytes_read"]
        size = self.untouched.stat().st_size
        overwrite(self.untouched, PAGE, b"\xa5" * (size + 64 * MIB))
        result = self.succeed(*self.table("a", "--output", self.folder / "again"))
        self.assertEqual(result.findings(), [])
        self.assertEqual(result.report["bytes_read"], before)
        self.assertEqual((self.folder / "again").read_text(), self.out.read_text())

    def test_a_sealed_backup_is_held_against_its_manifest(self):
        for parent, backup in zip([None, *self.copy.sets], self.copy.sets):
            self.succeed("seal", backup, *(["--parent", parent] if parent else []))
        for table in ("untouched", "parts"):
            definition = self.copy.sets[2] / f"shop/{table}.frm"
            at = definition.read_bytes().index(b"\xffk\xff")
            overwrite(definition, at, b"\xffq\xff")  # the name of an index
            self.refuse(1, "file-changed", *self.table(table, "--output", self.out))
            self.script("busy")
            overwrite(definition, at, b"\xffk\xff")

        flip(self.untouched, self.untouched.stat().st_size - 1)
        self.refuse(1, "file-changed", *self.table("untouched", "--output", self.out))
        result = support.run(*self.table("untouched", "--salvage", "--output", self.out))
        self.assertEqual(result.status, EXIT_SALVAGED, result)
        self.assertIn("not what was sealed", result.stdout)
        self.assertEqual(len(ids_in(self.out.read_text())), 2000)


class Damage(ChainCase):
    def salvage(self, name, code):
        self.refuse(1, code, *self.table(name, "--output", self.out))
        self.assertEqual(list(self.folder.glob("out*")), [])
        result = support.run(*self.table(name, "--salvage", "--output", self.out))
        self.assertEqual(result.status, EXIT_SALVAGED, result)
        self.assertRegex(self.out.read_text(), r"\n-- Incomplete.*\n\Z")
        return ids_in(self.out.read_text()), [f["message"] for f in result.findings("warning")]

    def test_salvage_gives_all_other_rows_and_the_lost_ranges(self):
        lost = [leaf_ids(self.untouched, page) for page in (12, 20)]
        for page in (12, 20):
            flip_page(self.untouched, page)
        ids, said = self.salvage("untouched", "rows-damaged")
        self.assertEqual(ids, sorted(set(range(2, 4001, 2)) - lost[0] - lost[1]))
        self.assertEqual(len(said), 2)
        for gone, message in zip(lost, said):
            span = f"after (id = {min(gone) - 2}) and before (id = {max(gone) + 2})"
            self.assertIn(span, message)

    def test_salvage_of_a_file_that_was_cut(self):
        cut(self.untouched, 20 * PAGE)
        ids, said = self.salvage("untouched", "rows-damaged")
        self.assertGreater(len(ids), 800)
        self.assertEqual(ids, list(range(2, ids[-1] + 1, 2)))
        self.assertIn(f"any rows after (id = {ids[-1]}) are lost", said[-1])

    def test_salvage_without_the_root_page(self):
        flip_page(self.untouched, 3)
        self.refuse(1, "rows-damaged", *self.table("untouched", "--output", self.out))
        result = support.run(*self.table("untouched", "--salvage", "--output", self.out))
        self.assertIn(result.status, (0, EXIT_SALVAGED), result)
        self.assertEqual(ids_in(self.out.read_text()), list(range(2, 4001, 2)))

    def test_salvage_keeps_the_other_partitions(self):
        whole = ids_in(self.script("parts"))
        (self.copy.base / "shop/parts#P#p0.ibd").unlink()
        ids, said = self.salvage("parts", "file-missing")
        self.assertEqual(ids, [number for number in whole if number >= 100])
        self.assertIn("this partition is lost", said[0])

    def test_a_damaged_secondary_index_costs_nothing(self):
        expected = self.script("untouched")
        flip_page(self.untouched, 4)
        self.assertEqual(self.script("untouched"), expected)

    def test_a_file_has_the_sound_tables_and_nothing_of_the_damaged_one(self):
        flip_page(self.untouched, 30)
        words = self.table("untouched", "--table", "shop.a", "--output")
        self.refuse(1, "rows-damaged", *words, self.out)
        self.assertEqual(len(ids_in(self.out.read_text())), 200)
        self.assertNotIn("untouched", self.out.read_text())
        self.refuse(1, "rows-damaged", *words, self.folder / "csv", "--format=csv")
        self.assertEqual(set(support.snapshot(self.folder / "csv")), {".", "shop", "shop/a.csv"})

    def test_csv_that_was_cut_off_is_not_valid(self):
        flip_page(self.untouched, 30)
        result = support.run_text(*self.table("untouched", "--format=csv"))
        self.assertEqual(result.status, 1)
        with self.assertRaises(csv.Error):
            list(csv.reader(io.StringIO(result.stdout), strict=True))


ODD_TABLE = "x`; DROP TABLE keep; -- \\! é'*/\n\\q /../y"
ODD_COLUMN = '=HYPERLINK("a"),\n`; DROP TABLE keep; --'
FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", " " * 40000 + "=1"]
PLAIN = ["", "NULL", "\\N", 'say "hi", ok', "two\r\nlines", "a=1", "'); DROP TABLE keep; --", "表"]
HUGE_MIB = 48
SOURCE = f"""
CREATE DATABASE shop; USE shop;
CREATE TABLE {contents.quoted(ODD_TABLE)} ({contents.quoted(ODD_COLUMN)} INT PRIMARY KEY
  COMMENT '''; DROP TABLE keep; -- \\\\');
INSERT INTO {contents.quoted(ODD_TABLE)} VALUES (-1);
CREATE TABLE texts (id INT PRIMARY KEY, t TEXT, e ENUM('=1', 'x') DEFAULT '=1', b BLOB)
  CHARSET=utf8mb4;
INSERT INTO texts (id, t, b) VALUES (-1, NULL, x'00ff'),
  {",".join(f"({n}, x'{t.encode().hex()}', NULL)" for n, t in enumerate(FORMULAS + PLAIN))};
CREATE TABLE keyless (n INT); INSERT INTO keyless SELECT seq FROM seq_1_to_9;
CREATE DATABASE big;
CREATE TABLE big.many (id INT PRIMARY KEY, c VARCHAR(2000));
INSERT INTO big.many SELECT seq, REPEAT(MD5(seq), 60) FROM seq_1_to_25000;
CREATE TABLE big.huge (id INT PRIMARY KEY, t LONGTEXT);
INSERT INTO big.huge VALUES (1, REPEAT('0123456789abcde''', {HUGE_MIB * MIB // 16}));
CREATE DATABASE code; USE code;
CREATE TABLE t (n INT);
CREATE TRIGGER doubles BEFORE INSERT ON t FOR EACH ROW SET NEW.n = NEW.n * 2;
CREATE PROCEDURE tidy() SELECT 1;
CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DO SELECT 1
"""


class WithServer(support.Case):
    """`stopped` is the server's data directory as it was once shut down; it runs on a copy."""

    @classmethod
    def setUpClass(cls):
        home = Path(tempfile.mkdtemp(prefix="e2e-"))
        cls.addClassCleanup(shutil.rmtree, home)
        cls.stopped, cls.live = home / "stopped", home / "live"
        support.copy_tree(library.installed("10.11", ()), cls.live)
        options = ["--max-allowed-packet=64M", "--innodb-log-file-size=96M"]
        cls.server = Server("10.11", cls.live, options).__enter__()
        cls.addClassCleanup(cls.server.__exit__)
        cls.server.sql(SOURCE)
        cls.server.stop()
        support.copy_tree(cls.live, cls.stopped)
        cls.server.start()

    def setUp(self):
        super().setUp()
        self.out = self.folder / "out"
        self.server.sql("DROP DATABASE IF EXISTS rescue; CREATE DATABASE rescue")

    def extract(self, table, *more):
        self.out.unlink(missing_ok=True)
        return self.succeed("extract", self.stopped, "--table", table, "--output", self.out, *more)

    def cells(self, table, *more):
        self.extract(table, "--format=csv", *more)
        with self.out.open(newline="", encoding="utf-8") as file:
            return list(csv.reader(file, strict=True))

    def client(self, script, *options):
        command = [*self.server.client, *options, "rescue"]
        return subprocess.run(command, input=script, capture_output=True).returncode

    def assert_rescued(self, database, table):
        names = [f"{schema}.{contents.quoted(table)}" for schema in (database, "rescue")]
        source, ours = self.server.sql(f"CHECKSUM TABLE {', '.join(names)}")
        self.assertEqual(ours[1], source[1])

    def test_hostile_names_and_values_stay_text(self):
        self.server.sql("CREATE TABLE rescue.keep (n INT)")
        for table in (ODD_TABLE, "texts"):
            self.extract(f"shop.{table}")
            loading.load(self.server, self.out, "rescue")
            self.assert_rescued("shop", table)
        self.assertEqual(len(self.server.sql("SHOW TABLES FROM rescue")), 3)

        folder = self.folder / "csv"
        self.succeed("extract", self.stopped, "--database=shop", "--format=csv", "--output", folder)
        made = [path.parent for path in self.folder.rglob("*.csv")]
        self.assertEqual(made, [folder / "shop"] * 3)

    def test_no_text_in_csv_is_a_formula(self):
        header, null, *rows = self.cells("shop.texts")
        self.assertEqual((header, null), (["id", "t", "e", "b"], ["-1", "NULL", "'=1", "0x00FF"]))
        self.assertEqual([row[1] for row in rows], ["'" + text for text in FORMULAS] + PLAIN)
        self.assertEqual(self.cells(f"shop.{ODD_TABLE}"), [["'" + ODD_COLUMN], ["-1"]])

    def test_exact_csv_loads_and_keeps_null_apart(self):
        rows = self.cells("shop.texts", "--exact")
        self.assertEqual([row[1] for row in rows[2:]], FORMULAS + PLAIN)
        script = (
            f"CREATE TABLE texts LIKE shop.texts; LOAD DATA LOCAL INFILE '{self.out}'"
            " INTO TABLE texts CHARACTER SET utf8mb4"
            """ FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"' ESCAPED BY ''"""
            " LINES TERMINATED BY '\\r\\n' IGNORE 1 LINES"
            " (id, t, e, @b) SET b = UNHEX(SUBSTR(@b, 3))"
        )
        self.assertEqual(self.client(script.encode(), "--local-infile"), 0)
        self.assert_rescued("shop", "texts")

    def test_a_table_that_is_there_is_not_touched_even_if_the_client_goes_on(self):
        self.server.sql("CREATE TABLE rescue.keyless (n INT); INSERT rescue.keyless VALUES (0)")
        self.extract("shop.keyless", "--table", "shop.texts")
        self.assertEqual(self.client(self.out.read_bytes()), 1)
        self.client(self.out.read_bytes(), "--force")
        self.assertEqual(self.server.sql("SELECT * FROM rescue.keyless"), [["0"]])
        self.assert_rescued("shop", "texts")

    def test_a_script_that_was_cut_off_loads_no_row(self):
        chain = self.chain(SMALL)
        words = ["extract", *chain.sets, *chain.keys, "--table", "shop.untouched"]
        whole = support.run_text(*words).stdout
        flip_page(chain.base / "shop/untouched.ibd", 30)
        failed = support.run_text(*words)
        self.assertEqual(failed.status, 1)
        self.assertTrue(ids_in(failed.stdout))
        self.assertEqual(self.client(failed.stdout.encode()), 1)
        for script in (
            failed.stdout,
            whole[: whole.index("COMMIT")],
            whole[: whole.rindex(",\n(")],
        ):
            self.server.sql("DROP TABLE rescue.untouched")
            self.client(script.encode(), "--force")
            self.assertEqual(self.server.sql("SELECT COUNT(*) FROM rescue.untouched"), [["0"]])

    def test_routines_events_and_triggers_that_are_left_out_are_named(self):
        words = ["extract", self.stopped, "--database", "code", "--output", self.out]
        said = "\n".join(f["message"] for f in self.refuse(1, "not-extracted", *words).findings())
        self.assertIn("routine code.tidy", said)
        self.assertIn("event code.nightly", said)
        self.assertIn("doubles", self.out.read_text())
        (note,) = self.extract("code.t").findings()
        self.assertIn("trigger code.doubles", note["message"])
        self.assertNotIn("doubles", self.out.read_text())

    def test_memory_does_not_grow_with_a_table_or_a_value(self):
        peak = self.folder / "peak"
        clock = ("time", "--format=%M", f"--output={peak}")
        for table in ("many", "huge"):
            for form in ("csv", "sql"):
                self.out.unlink(missing_ok=True)
                words = ["extract", self.stopped, f"--table=big.{table}", f"--format={form}"]
                more = ["--use-memory=32M", "--threads=4", "--output", self.out]
                self.succeed(*words, *more, prefix=clock)
                self.assertGreater(self.out.stat().st_size, 45 * MIB)
                self.assertLess(int(peak.read_text()) * 1024, 32 * MIB, (table, form))
        loading.load(self.server, self.out, "rescue")
        self.assert_rescued("big", "huge")

        self.server.sql("DROP TABLE rescue.huge; SET GLOBAL max_allowed_packet = 16777216")
        self.addCleanup(self.server.sql, f"SET GLOBAL max_allowed_packet = {64 * MIB}")
        with self.assertRaisesRegex(loading.DrillError, f"max_allowed_packet of {HUGE_MIB * MIB}"):
            loading.load(self.server, self.out, "rescue")

    def test_a_server_that_runs_or_was_killed_is_refused(self):
        words = ["--table", "shop.keyless", "--output", self.out]
        self.refuse(3, "locked", "extract", self.live, *words)
        self.server.sql("CREATE TABLE rescue.t (n INT); INSERT INTO rescue.t VALUES (1)")
        self.server.process.kill()
        self.server.process.wait()
        self.addCleanup(self.server.start)
        self.refuse(1, "server-unclean", "extract", self.live, *words)
        self.succeed("extract", self.live, *words, "--accept", "server-unclean")
        self.assertEqual(self.out.read_text().count("\n("), 9)


class LoneFile(support.Case):
    def test_a_mysql_8_file_is_said_to_have_no_undo(self):
        file = self.chain("pxb-8.0/tablespaces").base / "sys/sys_config.ibd"
        out = self.folder / "out"
        result = self.succeed("extract", file, "--output", out)
        self.assertEqual(result.codes("warning"), {"rows-unsettled"})
        self.assertIn(f"CREATE TABLE `{file.stem}`", out.read_text())

    def test_a_mariadb_file_has_no_definition(self):
        file = self.chain(SMALL).base / "shop/untouched.ibd"
        result = support.run_text("extract", file)
        self.assertEqual((result.status, result.stdout), (1, ""))
        self.assertIn("no definition", result.stderr)
        self.assertNotIn("damaged", result.stderr)

    def test_a_delta_is_no_table(self):
        file = self.chain(SMALL).sets[1] / "shop/busy.ibd.delta"
        self.refuse(1, "not-a-backup", "extract", file, "--output", self.folder / "out")
        self.refuse(1, "not-a-backup", "verify", file)


class AppendedColumns(support.Case):
    """The instant ALTER of MySQL 8.0.12 to 8.0.28."""

    TABLES = {
        "dynamic": "(id INT PRIMARY KEY, n INT, v INT AS (n + 1), KEY (n))",
        "redundant": "(id INT PRIMARY KEY, n INT) ROW_FORMAT=REDUNDANT",
        "keyless": "(id INT, n INT) ROW_FORMAT=COMPACT",
        "parts": "(id INT PRIMARY KEY, n INT) PARTITION BY HASH (id) PARTITIONS 3",
    }
    STEPS = """
        CREATE TABLE {0} {1}; INSERT INTO {0} (id, n) SELECT id, NULLIF(id % 7, 0) FROM numbers;
        ALTER TABLE {0} ADD a INT NOT NULL DEFAULT -7, ADD b VARCHAR(300) DEFAULT 'first',
          ADD c CHAR(3), ALGORITHM=INSTANT;
        ALTER TABLE {0} ALTER b SET DEFAULT 'second'; INSERT INTO {0} (id) VALUES (-1), (-2), (-3);
        ALTER TABLE {0} ADD d DECIMAL(5,2) DEFAULT 1.5, ADD e INT, ADD f INT, ADD g INT, ADD h INT,
          ADD i INT, ADD j VARCHAR(3) DEFAULT '', ALGORITHM=INSTANT;
        UPDATE {0} SET i = id WHERE id % 5 = 0; ALTER TABLE {0} ADD KEY (b(9), d)
    """

    def test_a_server_gets_the_same_rows_back(self):
        datadir, script = self.folder / "data", self.folder / "shop.sql"
        server = Server("8.0", datadir, [])
        server.install()
        with server:
            numbers = ",".join(f"({number})" for number in range(1, 3000))
            server.sql("CREATE DATABASE shop; CREATE TABLE shop.numbers (id INT)")
            server.sql(f"INSERT INTO numbers VALUES {numbers}", "shop")
            for table in self.TABLES.items():
                server.sql(self.STEPS.format(*table).strip(), "shop")
            server.sql("ALTER TABLE parts TRUNCATE PARTITION p1", "shop")
            server.sql("INSERT INTO parts (id) VALUES (1), (4)", "shop")
            queries = ";".join(f"SELECT * FROM {table} ORDER BY id" for table in self.TABLES)
            expected = server.sql(queries, "shop")
            server.stop()
        self.assertEqual(self.succeed("verify", datadir).codes(), set())
        self.succeed("extract", datadir, "--database", "shop", "--output", script)
        with Server("8.0", datadir, []) as server:
            server.sql("DROP DATABASE shop")
            loading.load(server, script)
            self.assertEqual(server.sql(queries, "shop"), expected)


if __name__ == "__main__":
    unittest.main()
