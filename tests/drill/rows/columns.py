"""Every column type, with the values at its edges."""

from __future__ import annotations

from dataclasses import dataclass

SERIES_ORDER = ("10.5", "10.11", "11.8")


@dataclass(frozen=True)
class Dialect:
    series: str

    @property
    def mariadb(self) -> bool:
        return self.series in SERIES_ORDER

    @property
    def mysql8(self) -> bool:
        return not self.mariadb and self.series != "5.7"

    def since(self, series: str) -> bool:
        """Whether it is MariaDB of that series or a later one."""
        return self.mariadb and SERIES_ORDER.index(self.series) >= SERIES_ORDER.index(series)


@dataclass(frozen=True)
class Kind:
    type: str
    values: tuple[str, ...]  # SQL expressions
    key: str | None = ""  # the prefix that an index on it needs; None if it can have none
    default: bool = True  # its values are literals that can follow DEFAULT


def quoted(*texts: str) -> tuple[str, ...]:
    return tuple("'" + text.replace("\\", "\\\\").replace("'", "''") + "'" for text in texts)


def numbers() -> list[Kind]:
    kinds = []
    for name, bits in (("TINY", 8), ("SMALL", 16), ("MEDIUM", 24), ("", 32), ("BIG", 64)):
        half = 1 << bits - 1
        kinds.append(Kind(f"{name}INT", tuple(map(str, (-half, -1, 0, 1, half - 1)))))
        kinds.append(Kind(f"{name}INT UNSIGNED", tuple(map(str, (0, half, 2 * half - 1)))))
    for whole, part in ((1, 0), (8, 2), (9, 9), (0, 5), (19, 10), (35, 30), (65, 0)):
        most = "9" * whole + "." + "9" * part if part else "9" * whole
        small = "0." + "0" * (part - 1) + "1" if part else "1"
        values = (most, "-" + most, "0", small, "-" + small)
        kinds.append(Kind(f"DECIMAL({whole + part},{part})", values))
    for bits in (1, 7, 9, 33, 64):
        kinds.append(Kind(f"BIT({bits})", ("b'0'", "b'1'", f"b'{'1' * bits}'")))
    return kinds + [
        Kind("INT(7) ZEROFILL", ("0", "42", "4294967295")),
        Kind("DECIMAL(6,2) UNSIGNED", ("0", "9999.99", "0.5")),
        Kind("FLOAT", ("0", "0.1", "-1.17549e-38", "3.40282e38", "16777217", "1e-40")),
        Kind("DOUBLE", ("0", "0.1", "-2.2250738585072014e-308", "1.7976931348623157e308", "1e22")),
        Kind("FLOAT(7,3)", ("0", "-9999.999", "1.001")),
        Kind("DOUBLE(16,4)", ("0", "-123456789012.3456", "0.0001")),
    ]


def times() -> list[Kind]:
    kinds = [
        Kind("YEAR", ("0", "1901", "2000", "2155")),
        Kind("DATE", quoted("0000-00-00", "1000-01-01", "2024-02-29", "2020-00-00", "9999-12-31")),
    ]
    for digits in range(7):
        most, least = (".999999"[: digits + 1], "." + "1".zfill(digits)) if digits else ("", "")
        clock = ("00:00:00", f"-00:00:00{least}", "-838:59:59", f"837:59:59{most}", "-01:02:03")
        moments = ("0000-00-00 00:00:00", f"1000-01-01 00:00:00{least}")
        stamps = ("0000-00-00 00:00:00", f"1970-01-02 00:00:01{least}", "2021-10-31 00:30:00")
        kinds += [
            Kind(f"TIME({digits})", quoted(*clock)),
            Kind(f"DATETIME({digits})", quoted(*moments, f"9999-12-31 23:59:59{most}")),
            Kind(f"TIMESTAMP({digits})", quoted(*stamps, f"2038-01-18 03:14:07{most}")),
        ]
    return kinds


AWKWARD = quoted("", " ", "a ", "it's", 'a,"b"', "\\", "\\N", "NULL", "=1+1", "-- ;", "x\ny", "é€")
CONTROLS = ("x'00'", "x'0d0a'", "x'1a09'")
BYTES = ("x''", "x'00'", "x'ff00275c'", "x'2020'", "x'c328'")


def texts() -> list[Kind]:
    kinds = []
    for charset, own in (
        ("latin1", ("_latin1 x'81e9ff'",)),
        ("utf8mb4", quoted("😀表")),
        ("utf8 COLLATE utf8_bin", quoted("表ß")),
        ("cp1251", quoted("Жук")),
        ("sjis", quoted("表ソ")),  # their second bytes are backslashes
        ("gbk", quoted("汉字")),
        ("ujis", quoted("日本")),
        ("ucs2", quoted("表")),
        ("utf16", quoted("😀")),
        ("utf32", quoted("😀")),
    ):
        rich = charset.startswith(("latin1", "utf", "ucs2"))
        values = (AWKWARD if rich else AWKWARD[:-1]) + own
        kinds += [Kind(f"{t} CHARACTER SET {charset}", values) for t in ("CHAR(9)", "VARCHAR(70)")]
    many = ",".join(f"'v{n}'" for n in range(300))
    bits = ",".join(f"'s{n}'" for n in range(64))
    return kinds + [
        Kind("VARCHAR(20) CHARACTER SET utf8mb4", AWKWARD + CONTROLS, default=False),
        Kind("CHAR(0)", quoted(""), key=None),
        Kind("CHAR(255) CHARACTER SET utf8mb4", quoted("", "😀" * 255, "a" * 255), key="(10)"),
        Kind("BINARY(5)", BYTES, default=False),
        Kind("VARBINARY(300)", BYTES + ("REPEAT(x'fe', 300)",), default=False),
        Kind("ENUM('a','it''s','é','','3','x,y')", quoted("a", "it's", "é", "", "3", "x,y")),
        Kind("ENUM('no','yes')", quoted("no", "yes", "neither"), default=False),
        Kind(f"ENUM({many})", quoted("v0", "v255", "v299")),
        Kind("SET('a','b','é')", quoted("", "a", "a,b,é")),
        Kind(f"SET({bits})", quoted("", "s63", "s0,s31,s32,s63")),
    ]


def noise(size: int) -> str:
    """Bytes that compress to about a fifth."""
    return (
        f"LEFT(REPEAT(CONCAT(SHA2({size}, 512), SHA2({size + 1}, 512)), {size // 256 + 1}), {size})"
    )


def long_values() -> list[Kind]:
    sizes = tuple(map(noise, (40, 767, 769, 9000, 17000, 40000)))
    return [
        Kind("TINYBLOB", BYTES, "(3)", False),
        Kind("TINYTEXT CHARACTER SET utf8mb4", AWKWARD, "(3)", False),
        Kind("BLOB", BYTES + sizes, "(30)", False),
        Kind("TEXT CHARACTER SET utf8mb4", AWKWARD + ("REPEAT('😀é', 5000)",), "(30)", False),
        Kind("MEDIUMTEXT CHARACTER SET latin1", AWKWARD + sizes, "(30)", False),
        Kind("LONGBLOB", BYTES + sizes, "(30)", False),
    ]


def special(dialect: Dialect) -> list[Kind]:
    def shapes(*texts: str) -> tuple[str, ...]:
        return tuple(f"ST_GeomFromText('{text}')" for text in texts)

    documents = quoted(
        "null",
        "[]",
        '"é\\n\\"😀"',
        '{"a": [1, -70000, 5000000000, 18446744073709551615, 1.5, 1e100, true], "bb": {"c": null}}',
    ) + ("JSON_ARRAY(REPEAT('x', 70000), 1)",)
    kinds = [
        Kind("JSON", documents, None, False),
        Kind("POINT", shapes("POINT(1 -2.5)"), None, False),
        Kind("GEOMETRY", shapes("LINESTRING(0 0,1 1)", "POLYGON((0 0,0 1,1 1,0 0))"), None, False),
    ]
    if dialect.mariadb:
        kinds += [
            Kind("INET6", quoted("::", "::ffff:1.2.3.4", "2001:db8::1")),
            Kind("VARCHAR(500) COMPRESSED", quoted("", "a", "b" * 400), None, False),
            Kind("BLOB COMPRESSED", BYTES + (noise(30000),), None, False),
        ]
    if dialect.since("10.11"):
        ids = ("6ccd780c-baba-1026-9564-5b8c656024db", "018f4e2a-7c3b-7def-8123-456789abcdef")
        kinds += [Kind("INET4", quoted("0.0.0.0", "192.0.2.1")), Kind("UUID", quoted(*ids))]
    if dialect.since("11.8"):
        kinds.append(Kind("VECTOR(2)", ("VEC_FromText('[1,-0.5]')",), None, False))
    return kinds


def families(dialect: Dialect) -> dict[str, list[Kind]]:
    return {
        "numbers": numbers(),
        "times": times(),
        "texts": texts(),
        "long": long_values(),
        "special": special(dialect),
    }
