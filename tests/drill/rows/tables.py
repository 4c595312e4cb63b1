"""Tables of every shape, and the statements that fill and change them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

from rows import columns
from rows.columns import Dialect, Kind

INT = Kind("INT", ("0", "-7", "2147483647", "12345"))
WORD = Kind("VARCHAR(40) CHARACTER SET utf8mb4", columns.AWKWARD)
FIXED = Kind("CHAR(12) CHARACTER SET utf8mb4", columns.AWKWARD)
LONG = Kind(
    "MEDIUMBLOB", ("''",) * 30 + tuple(map(columns.noise, (700, 9000, 70000))), "(9)", False
)
ROW_FORMATS = ("REDUNDANT", "COMPACT", "DYNAMIC", "COMPRESSED")


@dataclass
class Table:
    """Has a column `id`, and the columns c0, c1... of its kinds."""

    name: str
    kinds: list[Kind]
    rows: int = 40
    keys: str = "PRIMARY KEY (id)"
    options: str = ""
    attributes: dict[int, str] = field(default_factory=dict)  # by column; NULL if none
    alters: tuple[str, ...] = ()  # each is followed by changes to the rows; c0 and on must stay
    before: str = "DO 0"  # around its CREATE TABLE
    after: str = "DO 0"

    def create(self) -> str:
        parts = ["id INT NOT NULL"]
        parts += [
            f"c{n} {k.type} {self.attributes.get(n, 'NULL')}" for n, k in enumerate(self.kinds)
        ]
        body = ", ".join(parts + [self.keys] * bool(self.keys))
        return f"{self.before}; CREATE TABLE {self.name} ({body}) {self.options}; {self.after}"

    def value(self, column: int, turn: int) -> str:
        values = self.kinds[column].values
        values += () if "NOT NULL" in self.attributes.get(column, "") else ("NULL",)
        return values[turn % len(values)]

    def insert(self, first: int, count: int) -> str:
        numbers = range(len(self.kinds))
        rows = (
            "(" + ",".join([str(row), *(self.value(n, row + n) for n in numbers)]) + ")"
            for row in range(first, first + count)
        )
        names = "".join(f",c{n}" for n in numbers)
        return f"INSERT IGNORE INTO {self.name} (id{names}) VALUES {','.join(rows)}"

    def change(self, step: int) -> str:
        """Inserts, updates twice, deletes, inserts over a deleted row, and moves a key."""
        statements = [self.insert(10000 * step, 5)]
        for turn, modulus in ((step, 5), (step + 1, 10)):
            values = ",".join(
                f"c{n}={self.value(n, turn + n)}" for n in range(turn % 2, len(self.kinds), 2)
            )
            where = f"id % {modulus} = {step % 5}"
            statements += [f"UPDATE IGNORE {self.name} SET {values} WHERE {where}"] * bool(values)
        statements += [
            f"DELETE FROM {self.name} WHERE id % 13 = {step}",
            self.insert(step, 1),
            f"UPDATE IGNORE {self.name} SET id = -id WHERE id = {step + 20}",
        ]
        return ";".join(statements)


def of_every_type(dialect: Dialect) -> Iterator[Table]:
    for family, kinds in columns.families(dialect).items():
        yield Table(f"type_{family}", kinds)
        yield Table(f"type_{family}_redundant", kinds, 20, options="ROW_FORMAT=REDUNDANT")
        if plain := [kind for kind in kinds if kind.default]:
            given = {n: f"NOT NULL DEFAULT {kind.values[-1]}" for n, kind in enumerate(plain)}
            keys = [f"KEY (c{n}{k.key})" for n, k in enumerate(plain) if k.key is not None]
            keys = ["PRIMARY KEY (id)", *keys[::3]]
            yield Table(f"type_{family}_defaults", plain, 20, ", ".join(keys), attributes=given)
    if dialect.mariadb:
        yield Table(
            "type_times_old",
            columns.times(),
            before="SET GLOBAL mysql56_temporal_format = OFF",
            after="SET GLOBAL mysql56_temporal_format = ON",
        )


def instant_changes(dialect: Dialect) -> dict[str, tuple[str, ...]]:
    if not dialect.mariadb and not dialect.mysql8:
        return {}
    added = (
        "ADD a INT NOT NULL DEFAULT 7, ADD b VARCHAR(300) DEFAULT 'first'",
        "ALTER b SET DEFAULT 'second'",
        "ADD d CHAR(3), ADD e DECIMAL(5,2) DEFAULT 1.5",
    )
    return {"added": added, "dropped": (*added, "DROP b", "ADD f INT DEFAULT 3 FIRST", "DROP a")}


def of_every_shape(dialect: Dialect) -> Iterator[Table]:
    usual = [INT, WORD, FIXED, LONG]
    indexed = "PRIMARY KEY (id), KEY (c0), KEY two (c1(5), c2), KEY (c3(9))"
    for row_format in ROW_FORMATS:
        name, options = row_format.lower(), f"ROW_FORMAT={row_format}"
        yield Table(f"format_{name}", usual, 1500, indexed, options)
        for change, alters in instant_changes(dialect).items():
            if row_format != "COMPRESSED":
                yield Table(f"instant_{change}_{name}", usual, 300, indexed, options, alters=alters)
    yield Table("format_zip_2k", usual, 300, indexed, "KEY_BLOCK_SIZE=2")
    if dialect.mariadb:
        yield Table("format_page_compressed", usual, 300, indexed, "PAGE_COMPRESSED=1")
    yield Table("key_none", usual, 300, "KEY (c0)")
    yield Table("key_unique", usual, 300, "UNIQUE KEY u (id), KEY (c1)")
    required = {1: "NOT NULL", 2: "NOT NULL"}
    yield Table("key_text", usual, 900, "PRIMARY KEY (c1(3), c2, id), KEY (c0)", "", required)
    yield Table("key_descending", usual, 900, "PRIMARY KEY (id DESC), KEY (c0 DESC, c1)")
    wide = Kind("VARCHAR(700) CHARACTER SET latin1", tuple(map(columns.noise, range(690, 699))))
    yield Table("key_deep", [wide], 3000, "PRIMARY KEY (c0, id)", "", {0: "NOT NULL"})
    yield Table("part_hash", usual, 300, indexed, "PARTITION BY HASH (id) PARTITIONS 3")
    ranges = "(PARTITION low VALUES LESS THAN (100), PARTITION High VALUES LESS THAN MAXVALUE)"
    yield Table("part_range", usual, 300, indexed, f"PARTITION BY RANGE (id) {ranges}")
    nested = f"PARTITION BY RANGE (id) SUBPARTITION BY KEY (id) SUBPARTITIONS 2 {ranges}"
    yield Table("part_sub", usual, 300, indexed, nested)
    yield Table(
        "in_system",
        usual,
        300,
        indexed,
        before="SET GLOBAL innodb_file_per_table = OFF",
        after="SET GLOBAL innodb_file_per_table = ON",
    )


def at_random(dialect: Dialect, seed: int) -> Iterator[Table]:
    random = Random(seed)
    every = [kind for kinds in columns.families(dialect).values() for kind in kinds]
    for number in range(12):
        row_format = random.choice(ROW_FORMATS)
        kinds = random.sample(every, random.randint(1, 6 if row_format == "COMPRESSED" else 14))
        attributes = {}
        for n, kind in enumerate(kinds):
            default = f" DEFAULT {random.choice(kind.values)}" if kind.default else ""
            attributes[n] = random.choice(("NULL", "NOT NULL")) + random.choice(("", default))
        parts = [f"c{n}{kind.key}" for n, kind in enumerate(kinds) if kind.key is not None]
        keys = [f"KEY ({part})" for part in random.sample(parts, min(len(parts), 3))]
        required = [p for p in parts if "NOT NULL" in attributes[int(p[1:].partition("(")[0])]]
        primary = ", ".join([*random.sample(required, min(len(required), 1)), "id"])
        primaries: list[list[str]] = [[], ["PRIMARY KEY (id)"], [f"PRIMARY KEY ({primary})"]]
        keys += random.choice(primaries)
        options = f"ROW_FORMAT={row_format} CHARSET={random.choice(('latin1', 'utf8mb4'))}"
        if random.random() < 0.2 and not any(k.type in ("POINT", "GEOMETRY") for k in kinds):
            options += " PARTITION BY HASH (id) PARTITIONS 2"
        alters = random.choice([(), *instant_changes(dialect).values()])
        rows = random.choice((1, 30, 200))
        yield Table(f"random_{number}", kinds, rows, ", ".join(keys), options, attributes, alters)
