"""Definitions, values and checksums against a real server: what it shows must be the same after it
has loaded what `extract` made of its files. DEFINITION_SERIES lists the servers to try."""

import csv
import io
import os
import random
import re
import subprocess
import unittest
from pathlib import Path

import support  # makes the next ones importable

import contents
import library
import mysql8.library
from process import run
from rows import tables, truth
from rows.columns import Dialect
from rows.loading import COUNTER, OLD_TIME, differences
from server import MYSQL_SERIES, Server

SERIES = os.environ.get("DEFINITION_SERIES", "10.11").split()

EVERYWHERE = r"""
CREATE TABLE options (a INT, b VARCHAR(9), c TEXT, KEY (a) USING BTREE KEY_BLOCK_SIZE=4,
  KEY two (b(3), c(5)) COMMENT 'k''\\') MIN_ROWS=2 MAX_ROWS=9 AVG_ROW_LENGTH=7 PACK_KEYS=0
  STATS_PERSISTENT=1 STATS_AUTO_RECALC=0 STATS_SAMPLE_PAGES=3 CHECKSUM=1 DELAY_KEY_WRITE=1
  ROW_FORMAT=COMPRESSED KEY_BLOCK_SIZE=8 CHARSET=binary COMMENT='LONG_COMMENT';
CREATE TABLE odd_names (`a\` INT, `;
\! b` INT, `--` INT, `'` INT AS (`a\` + 1) STORED, KEY `/*` (`--`));
CREATE TABLE items (a ENUM('é','b') CHARACTER SET ucs2 DEFAULT 'é',
  b SET('é','b') CHARACTER SET utf16 DEFAULT 'é,b',
  c ENUM('Ж','a\\b') CHARACTER SET koi8r DEFAULT 'Ж',
  d ENUM('x','ÿ') CHARACTER SET latin1 NOT NULL, e ENUM('2','1') DEFAULT '1',
  f ENUM('a','A') COLLATE latin1_bin, g SET('表','ソ') CHARACTER SET sjis DEFAULT 'ソ',
  h ENUM('a','b') CHARACTER SET binary, i CHAR(2) COLLATE utf8mb4_croatian_ci);
INSERT INTO items VALUES (2, 3, 2, 2, 1, 2, 3, 1, 'x'), (1, 0, 1, 1, 2, 1, 0, 2, '');
CREATE TABLE eight_nulls (a INT, b INT DEFAULT 5, c CHAR(3), d CHAR(3) DEFAULT 'x', e DECIMAL(4,1),
  f DATETIME, g VARCHAR(4) DEFAULT 'y', h BIT(3));
CREATE TABLE seven_nulls (a INT, b INT, c INT, d TIME, e TIMESTAMP NULL, f ENUM('a'), g FLOAT);
INSERT INTO eight_nulls VALUES (1, 1, 'a', 'b', 1, 0, 'c', 1), (1, NULL, NULL, NULL, NULL,
  NULL, NULL, NULL);
INSERT INTO seven_nulls VALUES (1, 1, 1, 1, 0, 1, 1), (1, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE TABLE odd_nulls (a DATETIME(3) DEFAULT NOW(3), b TIMESTAMP NULL DEFAULT NOW(), c TIME(1),
  d DECIMAL(3) DEFAULT 1, e CHAR(2) CHARSET ucs2, f BINARY(2), g BIT(9) DEFAULT 5, h YEAR,
  i VARCHAR(3) DEFAULT 'x', j DECIMAL(3) AS (d + 1) STORED, k CHAR(2) AS (i) STORED);
ALTER TABLE odd_nulls ALTER d DROP DEFAULT, ALTER e DROP DEFAULT, ALTER i DROP DEFAULT;
INSERT INTO odd_nulls (a, b, d, e, g, i) VALUES (NULL, NULL, NULL, NULL, NULL, NULL);
CREATE TABLE zeros (a DOUBLE, b FLOAT DEFAULT 3.4028234663852886e38);
INSERT INTO zeros (a) VALUES (-0e0), (5e-324), (1e15), (123456789012345678), (1e-15), (1e-16);
CREATE TABLE long_texts (id INT PRIMARY KEY, a LONGTEXT CHARACTER SET utf8mb4,
  b LONGTEXT CHARACTER SET latin1, c LONGTEXT CHARACTER SET utf16, d LONGBLOB);
INSERT INTO long_texts SELECT 1, t, REPEAT('é''', 200000), t, t FROM (SELECT REPEAT('😀é''\\',
  50000) t) t;
INSERT INTO long_texts SELECT 2, CONCAT(a, x'1b'), NULL, NULL, CONCAT(d, x'f0') FROM long_texts;
CREATE TABLE by_columns (a INT, b VARCHAR(5), c DATE) CHARSET=utf8mb4
  PARTITION BY RANGE COLUMNS (a, b) SUBPARTITION BY LINEAR KEY ALGORITHM=1 (c)
  (PARTITION p0 VALUES LESS THAN (1, 'é''') (SUBPARTITION s0 MAX_ROWS=3, SUBPARTITION `é s`),
   PARTITION p1 VALUES LESS THAN (MAXVALUE, MAXVALUE) (SUBPARTITION s2 COMMENT 'x',
  SUBPARTITION s3));
INSERT INTO by_columns VALUES (0, 'a', '2020-01-01'), (5, 'b', '2020-01-02'), (0, 'c', NULL);
CREATE TABLE by_list (a INT) PARTITION BY LIST (a + 1)
  (PARTITION p0 VALUES IN (1, NULL, -3) COMMENT 'c', PARTITION p1 VALUES IN (5));
CREATE TABLE by_pairs (a INT, b DATE) PARTITION BY LIST COLUMNS (a, b)
  (PARTITION p0 VALUES IN ((1, '2020-01-01'), (2, NULL)), PARTITION p1 VALUES IN ((3,
  '2020-01-01')));
CREATE TABLE by_words (a CHAR(2)) CHARSET=latin1 PARTITION BY LIST COLUMNS (a)
  (PARTITION p0 VALUES IN ('é', 'b'));
CREATE TABLE by_key (a INT PRIMARY KEY) PARTITION BY KEY () PARTITIONS 2;
CREATE TABLE by_hash (a INT) PARTITION BY LINEAR HASH (a) (PARTITION one, PARTITION two);
CREATE TABLE by_range (a BIGINT UNSIGNED) PARTITION BY RANGE (a) SUBPARTITION BY HASH (a)
  (PARTITION p0 VALUES LESS THAN (18446744073709551614), PARTITION p1 VALUES LESS THAN MAXVALUE);
CREATE TABLE `é parent` (id INT PRIMARY KEY);
CREATE TABLE children (a INT, b INT, c INT,
  CONSTRAINT `é/1` FOREIGN KEY (a) REFERENCES `é parent` (id) ON DELETE NO ACTION,
  FOREIGN KEY (b) REFERENCES `é parent` (id) ON UPDATE RESTRICT,
  FOREIGN KEY (c) REFERENCES other.far (id) ON DELETE SET NULL);
CREATE TABLE audited (n INT, `end` INT, `begin` TEXT);
DELIMITER //
CREATE TRIGGER `a;b` BEFORE INSERT ON audited FOR EACH ROW outer_block: BEGIN
  DECLARE i INT DEFAULT 0;
  DECLARE c CURSOR FOR SELECT 1;
  DECLARE CONTINUE HANDLER FOR NOT FOUND, SQLSTATE VALUE '23000', 1062 BEGIN SET i = 1; END;
  IF CASE NEW.end WHEN 1 THEN 1 ELSE 0 END THEN SET NEW.n = IF(i, 1, 2);
  ELSEIF (i > 1) THEN BEGIN END; ELSE SET NEW.begin = CASE i WHEN 1 THEN ';;' END; END IF;
  CASE i WHEN 0 THEN WHILE i < 2 DO SET i = i + 1; END WHILE; ELSE LEAVE outer_block; END CASE;
  REPEAT SET i = i + 1; UNTIL i > 3 END REPEAT;
  l: LOOP LEAVE l; END LOOP l;
END outer_block//
DELIMITER ;
SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES', NAMES latin1;
CREATE TRIGGER quoted AFTER DELETE ON "audited" FOR EACH ROW SET @a = 'é\n';
SET sql_mode = '', NAMES utf8mb4;
CREATE ALGORITHM=MERGE VIEW c (`x;=`, y) AS SELECT n, 'a' FROM audited WITH LOCAL CHECK OPTION;
CREATE VIEW b AS SELECT y AS a FROM c;
CREATE VIEW a AS SELECT b.a AS b FROM audited JOIN b
""".replace(
    "LONG_COMMENT", "long " * 80
)
MARIADB = r"""
CREATE TABLE attributes (a INT DEFAULT (1 + 1) INVISIBLE COMMENT 'c' CHECK (a > 0),
  b BLOB DEFAULT '',
  c TEXT NOT NULL DEFAULT 'x''\\', d POINT REF_SYSTEM_ID=4326,
  e VARCHAR(99) COMPRESSED DEFAULT 'E90',
  f DATETIME(2) DEFAULT NOW(2) ON UPDATE NOW(2), g CHAR(1) COLLATE utf8mb4_nopad_bin,
  h INT AS (a + 1) VIRTUAL INVISIBLE COMMENT 'v', i JSON, j CHAR(36) DEFAULT (UUID()),
  UNIQUE (b(9), g) USING HASH, CHECK (c <> 'é'), CONSTRAINT named CHECK (a < 9))
  PAGE_COMPRESSED='ON' PAGE_COMPRESSION_LEVEL=3;
INSERT INTO attributes (e, f, j) VALUES (REPEAT('e', 99), 0, '');
CREATE TABLE squeezed (a LONGTEXT COMPRESSED); INSERT INTO squeezed VALUES (REPEAT('é', 900000));
SET column_compression_zlib_wrap = ON; INSERT INTO squeezed VALUES (REPEAT('w', 900));
CREATE TABLE stated_times (id INT PRIMARY KEY, n INT WITHOUT SYSTEM VERSIONING, m INT,
  s TIMESTAMP(6) AS ROW START INVISIBLE, e TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME (s, e))
  WITH SYSTEM VERSIONING;
CREATE TABLE by_time (a INT) WITH SYSTEM VERSIONING PARTITION BY SYSTEM_TIME INTERVAL 1 WEEK
  STARTS '2020-02-03 04:05:06' (PARTITION old HISTORY, PARTITION now CURRENT);
CREATE TABLE spans (id INT, s DATE, e DATE, PERIOD FOR `p q` (s, e),
  PRIMARY KEY (id, `p q` WITHOUT OVERLAPS))
""".replace(
    "E90", "e" * 90
)
SINCE_10_11 = """
CREATE TABLE newer (a UUID DEFAULT '6ccd780c-baba-1026-9564-5b8c656024db',
  b INET4 DEFAULT '1.2.3.4',
  c CHAR(1) COLLATE utf8mb4_uca1400_german2_nopad_as_ci, KEY (b DESC) IGNORED)
"""
SINCE_11_8 = """
CREATE TABLE vectors (id INT PRIMARY KEY, v VECTOR(3) NOT NULL, VECTOR KEY (v) M=8 DISTANCE=cosine);
INSERT INTO vectors VALUES (1, VEC_FromText('[1,2,3]'));
CREATE TABLE late (t TIMESTAMP); INSERT INTO late VALUES ('2100-02-28 23:59:59'), ('2100-03-01'),
  ('2106-02-07'); CREATE SEQUENCE small AS TINYINT UNSIGNED
"""
MYSQL = r"""
CREATE TABLE documents (id INT AUTO_INCREMENT PRIMARY KEY, j JSON) COMPRESSION='zlib';
INSERT INTO documents (j) VALUES (NULL), ('[1.0, -0.0, 1e15, 1e-20, 0.1, "\\u001b\\u007f/"]'),
  (CAST(CAST('2020-01-02' AS DATE) AS JSON)), (JSON_ARRAY(0.1e0 + 0.2e0, 2e0, 'é''', NULL, TRUE)),
  (JSON_OBJECT('d', 1.50, 't', CAST('-1:02:03.5' AS TIME(1)), 's', CAST('2020-01-02' AS DATETIME),
    'b', _binary x'LONG_BYTES', 'o', JSON_OBJECT(), 'i', -9223372036854775808));
CREATE TABLE ngrams (a TEXT, b INT AS (1) STORED NOT NULL, FULLTEXT (a) WITH PARSER ngram);
CREATE TABLE placed (a INT) TABLESPACE innodb_system;
CREATE TABLE own_file (a INT) TABLESPACE innodb_file_per_table;
SET GLOBAL innodb_file_per_table = OFF; CREATE TABLE inside (a INT); INSERT INTO inside VALUES (1);
SET GLOBAL innodb_file_per_table = ON
""".replace(
    "LONG_BYTES", "ff" * 70
)
MYSQL8 = r"""
CREATE TABLE attributes (a TEXT DEFAULT ('é\\'), b POINT NOT NULL SRID 4326, c INT INVISIBLE,
  j JSON,
  d DECIMAL(5,2) COLUMN_FORMAT FIXED STORAGE DISK, e DATETIME DEFAULT (NOW()), f TINYINT(1),
  g CHAR(2) COLLATE utf8mb4_0900_ai_ci, h INT SECONDARY_ENGINE_ATTRIBUTE '{}',
  KEY ((c + 2) DESC), KEY ((CAST(j->'$.a' AS UNSIGNED ARRAY))), KEY (a(3)) INVISIBLE,
  CONSTRAINT loose CHECK (a <> 'é''') NOT ENFORCED) CHARSET=utf8mb4;
CREATE TABLE computed (a DECIMAL(3) DEFAULT (1 + 1), b CHAR(2) DEFAULT (LOWER('A')), c INT);
INSERT INTO computed VALUES (NULL, NULL, NULL);
ALTER TABLE computed ADD d TIME, ADD e CHAR(2) DEFAULT 'e' FIRST, DROP c;
INSERT INTO computed VALUES (NULL, NULL, NULL, NULL)
"""
ROUTINES = """
CREATE DATABASE other; CREATE TABLE other.far (id INT PRIMARY KEY);
CREATE PROCEDURE other.dropped() SELECT 1;
  CREATE FUNCTION other.`é f`() RETURNS INT NO SQL RETURN 1;
CREATE PROCEDURE other.long_one() SELECT 'LONG'; DROP PROCEDURE other.dropped;
CREATE EVENT other.nightly ON SCHEDULE EVERY 1 DAY DISABLE DO SELECT 1
""".replace(
    "LONG", "x" * 20000
)


def statements(dialect: Dialect) -> list[str]:
    parts = [EVERYWHERE, MARIADB if dialect.mariadb else MYSQL]
    parts += [SINCE_10_11] * dialect.since("10.11") + [SINCE_11_8] * dialect.since("11.8")
    parts += [MYSQL8] * dialect.mysql8
    for table in tables.of_every_type(dialect):
        if "redundant" not in table.name:
            parts += [table.create(), table.insert(1, 16)]
    numbers = random.Random(1)
    reals = (numbers.uniform(-1, 1) * 10 ** numbers.randint(-20, 20) for _ in range(500))
    rows = ",".join(f"({x:.17e},{x:.17e},{x % 1e5:.3f},{x % 1e5:.3f})" for x in reals)
    return parts + [
        "CREATE TABLE reals (a DOUBLE, b FLOAT, c DOUBLE, d FLOAT)",
        f"INSERT INTO reals VALUES {rows}",
    ]


def every_character(server: Server) -> dict[str, list[str]]:
    """Fills a table for each character set with its characters. Returns them as Unicode."""
    server.sql("CREATE DATABASE sets; CREATE TABLE other.b (b BINARY(1) PRIMARY KEY)")
    server.sql("INSERT INTO other.b VALUES " + ",".join(f"(x'{n:02x}')" for n in range(1, 256)))
    codes = (
        "SELECT b v FROM b",
        "SELECT CONCAT(p.b, q.b) FROM b p, b q WHERE p.b > x'80' AND q.b >= x'40'",
        "SELECT CONCAT(x'8f', p.b, q.b) FROM b p, b q WHERE p.b > x'a0' AND q.b > x'a0'",
    )
    texts = {}
    for name, longest, *_ in server.sql(
        "SELECT character_set_name, maxlen FROM information_schema.character_sets"
        " WHERE character_set_name NOT RLIKE '^(utf|ucs|binary)'"
    ):
        text = f"CONVERT(v USING {name})"
        rows = server.sql(
            f"SET sql_mode = '', group_concat_max_len = 1000000;"
            f"CREATE TABLE sets.{name} (t MEDIUMTEXT CHARACTER SET {name});"
            f"INSERT INTO sets.{name}"
            f" SELECT CONVERT(GROUP_CONCAT(v ORDER BY v SEPARATOR '') USING {name})"
            f" FROM ({' UNION ALL '.join(codes[: int(longest)])}) codes"
            f" WHERE CHAR_LENGTH({text}) = 1 AND HEX({text}) = HEX(v)"
            f" AND HEX(CONVERT({text} USING utf32)) NOT IN ('0000003F', '0000FFFD');"
            f"SELECT HEX(CONVERT(t USING utf8mb4)) FROM sets.{name}",
            "other",
        )
        texts[name] = [bytes.fromhex(rows[0][0]).decode()]
    return texts


class Definitions(support.Case):
    def server(self, series: str) -> Server:
        is_mysql = series in MYSQL_SERIES
        installed = mysql8.library.installed(series) if is_mysql else library.installed(series, ())
        support.copy_tree(installed, self.folder / series)
        options = ["--innodb-flush-log-at-trx-commit=0", "--max-allowed-packet=64M"]
        return Server(series, self.folder / series, options)

    def files_of(self, server: Server) -> Path:
        """MariaDB's sums depend on its release, which a backup states and a data directory not."""
        if server.is_mysql:
            return server.datadir
        backup = self.folder / f"{server.datadir.name}.backup"
        login = ("--no-defaults", "--user=root", f"--socket={server.socket}")
        options = ("--backup", "--innodb-use-native-aio=0", f"--target-dir={backup}")
        run(server.bin / "mariadb-backup", *login, *options)
        return backup

    def check_sums(self, server: Server, files: Path, held: dict[str, str]) -> list[str]:
        """Returns the tables of which the server's own checksum differs from run to run."""
        unsteady = []
        for key, count_and_sum in held.items():
            if not key.startswith("table `d`."):
                continue
            with self.subTest(key):
                word = key.removeprefix("table ")
                shown = self.succeed("inspect", files, "--table", word).report["table"]
                self.assertIsNone(shown.get("why_no_rows"))
                count, checksum = count_and_sum.split(" rows, checksum ")
                self.assertEqual(shown["rows"], int(count))
                if server.is_mysql and re.search(r"\) VIRTUAL|KEY `\w+` \(\(", shown["definition"]):
                    self.assertIn("virtual", shown["why_no_checksum"])
                elif server.is_mysql and not server.is_mysql_8 and " json " in shown["definition"]:
                    self.assertIn("JSON", shown["why_no_checksum"])
                    unsteady.append(key)
                else:
                    self.assertEqual(shown["checksum"], int(checksum))
        return unsteady

    def check_characters(self, server: Server, texts: dict[str, list[str]]) -> None:
        csv.field_size_limit(1 << 20)
        out = self.folder / f"{server.datadir.name}.csv"
        words = ("--database", "sets", "--format", "csv", "--exact", "--output", out)
        self.succeed("extract", server.datadir, *words)
        for name, row in texts.items():
            text = (out / "sets" / f"{name}.csv").read_bytes().decode()
            self.assertEqual(list(csv.reader(io.StringIO(text, newline="")))[1], row, name)

    def round_trip(self, series: str) -> None:
        dialect = Dialect(series)
        with self.server(series) as server:
            server.sql(f"{ROUTINES}; CREATE DATABASE d")
            server.sql(";".join(["SET sql_mode = ''", *statements(dialect)]), "d")
            held, before = contents.tables(server), truth.read(server)
            files = self.files_of(server)
            texts = every_character(server)
            server.stop()

            unsteady = self.check_sums(server, files, held)
            self.check_characters(server, texts)
            result = support.run(
                "extract",
                server.datadir,
                "--database",
                "other",
                "--output",
                self.folder / f"{series}.other",
            )
            named = " ".join(finding["message"] for finding in result.findings("error"))
            for name in ("é f", "long_one", "nightly"):
                self.assertIn(name, named)
            self.assertNotIn("dropped", named)
            script = self.folder / f"{series}.sql"
            result = support.run("extract", server.datadir, "--database", "d", "--output", script)
            # 10.5 has no statement that inserts the times of a versioned table's rows.
            excused = {"d.by_time", "d.stated_times"} if series == "10.5" else set()
            self.assertEqual([f for f in result.findings("error") if f["table"] not in excused], [])

            server.start()
            server.sql("DROP DATABASE d; DROP DATABASE sets; DROP TABLE other.b")
            loaded = subprocess.run(server.client, input=script.read_bytes(), capture_output=True)
            self.assertEqual(loaded.returncode, 0, loaded.stderr[-300:])
            after, held_after = truth.read(server), contents.tables(server)

        # Not even the server's own CREATE TABLE can say that a nullable column has no default.
        del before["shown"]["table `d`.`odd_nulls`"], after["shown"]["table `d`.`odd_nulls`"]

        def plain(shown: dict[str, str]) -> dict[str, str]:
            return {k: COUNTER.sub("", text).replace(OLD_TIME, "") for k, text in shown.items()}

        faults = differences(plain(before["shown"]), plain(after["shown"]), "definition")
        faults += differences(before["digests"], after["digests"], "rows")
        for key in unsteady:
            del held[key], held_after[key]
        faults += [f for f in differences(held, held_after, "checksum") if "times_old" not in f]
        self.assertFalse(faults, "\n".join(faults))

    def test_a_server_shows_the_same_after_loading_them(self):
        for series in SERIES:
            with self.subTest(series):
                self.round_trip(series)


if __name__ == "__main__":
    unittest.main()
