"""What a definition can hold besides columns, and the objects that are no tables."""

from __future__ import annotations

from rows.columns import Dialect

EVERYWHERE = """
CREATE TABLE empty_table (id INT PRIMARY KEY);
CREATE TABLE `odd ``name``.é; --` (`a b` INT PRIMARY KEY COMMENT 'it''s \\\\ é', `select` TEXT,
  `=x,"y"` INT, KEY `k``` (`=x,"y"`) COMMENT 'a key') COMMENT 'line\\nbreak */ ;';
INSERT INTO `odd ``name``.é; --` VALUES (1, 'x', 2);
CREATE TABLE parent (id INT AUTO_INCREMENT PRIMARY KEY, code CHAR(2) NOT NULL, UNIQUE (code, id),
  made TIMESTAMP(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3))
  STATS_PERSISTENT=0 STATS_SAMPLE_PAGES=9 MAX_ROWS=1000;
INSERT INTO parent (code) VALUES ('a'), ('b'), ('c'), ('d');
UPDATE parent SET id = 0 WHERE id = 3; DELETE FROM parent WHERE id = 4;
CREATE TABLE child (id INT PRIMARY KEY, p INT, code CHAR(2), boss INT,
  CONSTRAINT to_parent FOREIGN KEY (code, p) REFERENCES parent (code, id)
    ON DELETE CASCADE ON UPDATE SET NULL,
  FOREIGN KEY (boss) REFERENCES child (id));
INSERT INTO child VALUES (2, 1, 'a', NULL), (1, 2, 'b', 2);
CREATE TABLE computed (id INT PRIMARY KEY, v INT AS (id * 2) VIRTUAL, t VARCHAR(9),
  s VARCHAR(20) AS (CONCAT(t, 'é''')) STORED, n INT, KEY (v), KEY (s)) CHARSET=utf8mb4;
INSERT INTO computed (id, t, n) VALUES (1, 'a', NULL), (2, NULL, 5), (3, 'c', 6);
CREATE TABLE words (id INT PRIMARY KEY, body TEXT, FULLTEXT (body));
INSERT INTO words VALUES (1, 'backup chain'), (2, 'restore drill');
CREATE TABLE places (id INT PRIMARY KEY, at POINT NOT NULL, SPATIAL KEY (at));
INSERT INTO places VALUES (1, POINT(1, 2)), (2, POINT(3, 4));
CREATE TABLE audited (id INT PRIMARY KEY, n INT);
INSERT INTO audited VALUES (1, 1), (2, 2);
CREATE TRIGGER doubles BEFORE INSERT ON audited FOR EACH ROW SET NEW.n = NEW.n * 2;
DELIMITER //
CREATE TRIGGER adds BEFORE INSERT ON audited FOR EACH ROW PRECEDES doubles
  BEGIN SET NEW.n = NEW.n + 1; SET @said = 'é;;\\\\'; END//
DELIMITER ;
CREATE VIEW z_inner AS SELECT id, 'é''' AS t FROM audited WHERE n > 0 WITH CHECK OPTION;
CREATE ALGORITHM=TEMPTABLE SQL SECURITY INVOKER VIEW a_outer (x) AS SELECT id FROM z_inner
"""
CHECKED = """
CREATE TABLE checked (id INT PRIMARY KEY CHECK (id > 0), hidden INT INVISIBLE DEFAULT 4,
  e INT DEFAULT (id + 1), b TEXT DEFAULT ('é'), CONSTRAINT small CHECK (e < 100)) CHARSET=utf8mb4;
INSERT INTO checked (id, hidden) VALUES (1, 9), (2, NULL)
"""
MARIADB = """
CREATE SEQUENCE counter START WITH 5 INCREMENT BY 3 CACHE 10; DO NEXTVAL(counter);
CREATE TABLE long_unique (id INT PRIMARY KEY, b BLOB, UNIQUE (b));
INSERT INTO long_unique VALUES (1, 'a'), (2, REPEAT('b', 20000));
CREATE TABLE periods (id INT, s DATE, e DATE, PERIOD FOR p (s, e), UNIQUE (id, p WITHOUT OVERLAPS));
INSERT INTO periods VALUES (1, '2020-01-01', '2021-01-01')
"""
HISTORY = """
CREATE TABLE versioned (id INT PRIMARY KEY, n INT) WITH SYSTEM VERSIONING;
INSERT INTO versioned VALUES (1, 1), (2, 2); UPDATE versioned SET n = 3;
DELETE FROM versioned LIMIT 1
"""
MYSQL8 = """
CREATE TABLE functional (id INT PRIMARY KEY, n INT, KEY ((n + 1)), KEY unseen (n) INVISIBLE);
INSERT INTO functional VALUES (1, 1), (2, NULL);
CREATE TABLE documents (id INT PRIMARY KEY, j JSON);
INSERT INTO documents VALUES (1, JSON_OBJECT('a', REPEAT('x', 60000), 'b', 'small')),
  (2, JSON_OBJECT('a', REPEAT('y', 60000), 'b', 'small'))
"""
# It stays unfinished. MySQL 8 makes both changes in place.
MYSQL8_CHANGE = """
UPDATE documents SET j = JSON_SET(j, '$.b', 'SMALL') WHERE id = 1;
UPDATE documents SET j = JSON_SET(j, '$.a', REPEAT('z', 50000)) WHERE id = 2
"""
# `extract` must name these as left out.
FOREIGN = """
CREATE DATABASE mixed;
CREATE TABLE mixed.kept (id INT PRIMARY KEY); INSERT INTO mixed.kept VALUES (1);
CREATE TABLE mixed.myisam (id INT) ENGINE=MyISAM; INSERT INTO mixed.myisam VALUES (1);
FLUSH TABLES mixed.myisam;
CREATE PROCEDURE mixed.routine() SELECT 1
"""


def create(dialect: Dialect) -> str:
    parts = [EVERYWHERE, FOREIGN]
    parts += [CHECKED] * (dialect.mariadb or dialect.mysql8)
    parts += [MARIADB] * dialect.mariadb + [HISTORY] * dialect.since("10.11")
    return ";".join(parts + [MYSQL8] * dialect.mysql8)


def unfinished(dialect: Dialect) -> str:
    parts = [
        "UPDATE computed SET t = 'new', id = id + 10 WHERE id < 3; UPDATE computed SET n = 0",
        "INSERT INTO empty_table VALUES (1), (2); UPDATE words SET body = 'changed' WHERE id = 1",
    ]
    return ";".join(parts + [MYSQL8_CHANGE] * dialect.mysql8)
