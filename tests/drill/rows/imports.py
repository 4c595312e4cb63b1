"""Tables whose definitions are hard to reach by IMPORT TABLESPACE and ALTER TABLE."""

from __future__ import annotations

from rows import plays, tables
from rows.columns import Dialect

EVERYWHERE = """
CREATE TABLE late_counter (code CHAR(2) PRIMARY KEY, n INT NOT NULL AUTO_INCREMENT, KEY (n));
INSERT INTO late_counter (code) VALUES ('b'), ('a'), ('c');
UPDATE late_counter SET n = 0 WHERE code = 'a';
CREATE TABLE keyless_counter (n INT NOT NULL AUTO_INCREMENT, v INT, KEY (n));
INSERT INTO keyless_counter (v) VALUES (1), (2), (3);
CREATE TABLE part_counter (id INT AUTO_INCREMENT PRIMARY KEY, v INT, KEY (v))
  PARTITION BY HASH (id) PARTITIONS 2;
INSERT INTO part_counter (v) VALUES (1), (2), (3), (4), (5);
CREATE TABLE part_keyless (v INT) ROW_FORMAT=COMPACT PARTITION BY LIST (v)
  (PARTITION odd VALUES IN (1, 3), PARTITION even VALUES IN (2, NULL));
INSERT INTO part_keyless VALUES (1), (2), (3), (NULL), (1);
CREATE TABLE two_texts (id INT PRIMARY KEY, a TEXT, b TEXT, FULLTEXT (a), FULLTEXT (b), KEY (a(3)));
INSERT INTO two_texts VALUES (1, 'backup chain', 'restore drill');
CREATE TABLE once_text (id INT PRIMARY KEY, a TEXT, FULLTEXT t (a));
INSERT INTO once_text VALUES (1, 'backup chain'); ALTER TABLE once_text DROP KEY t;
CREATE TABLE tree (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES tree (id));
INSERT INTO tree VALUES (1, NULL), (2, 1);
SET GLOBAL innodb_default_row_format = COMPACT;
CREATE TABLE older_default (id INT PRIMARY KEY, b BLOB);
SET GLOBAL innodb_default_row_format = DYNAMIC;
INSERT INTO older_default VALUES (1, REPEAT('x', 20000))
"""
MARIADB = """
CREATE TABLE part_packed (id INT PRIMARY KEY, v INT, CHECK (v > 0)) PAGE_COMPRESSED=1
  PARTITION BY HASH (id) PARTITIONS 2;
INSERT INTO part_packed VALUES (1, 1), (2, 2), (3, 3)
"""
HISTORY = """
CREATE TABLE part_history (id INT PRIMARY KEY, n INT, KEY (n)) WITH SYSTEM VERSIONING
  PARTITION BY SYSTEM_TIME (PARTITION past HISTORY, PARTITION now CURRENT);
CREATE TABLE keyless_history (n INT, KEY (n)) WITH SYSTEM VERSIONING;
INSERT INTO part_history VALUES (1, 1), (2, 2); UPDATE part_history SET n = 3;
INSERT INTO keyless_history VALUES (1), (2); UPDATE keyless_history SET n = 3
"""
VECTORS = """
CREATE TABLE vectors (id INT PRIMARY KEY, v VECTOR(2) NOT NULL, n INT, VECTOR KEY (v), KEY (n));
INSERT INTO vectors VALUES (1, VEC_FROMTEXT('[1,2]'), 1), (2, VEC_FROMTEXT('[3,4]'), 2)
"""
OLDER_DEFAULT = "shop.older_default"
SHAPES = ("format_zip_2k", "instant_dropped_dynamic", "key_none", "part_range", "in_system")


def imports(db: plays.Database) -> None:
    """Counters, partitions, FULLTEXT keys and history, which an imported table gets back late."""
    dialect = Dialect(db.series)
    parts = [EVERYWHERE] + [MARIADB] * dialect.mariadb + [HISTORY] * dialect.since("10.11")
    db.sql(";".join(parts + [VECTORS] * dialect.since("11.8")))
    made = [table for table in tables.of_every_shape(dialect) if table.name in SHAPES]
    plays.play(db, made, "INSERT INTO part_counter (v) VALUES (6); UPDATE tree SET up = 2")
