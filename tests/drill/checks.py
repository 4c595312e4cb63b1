"""Drills that do not follow the pattern of preparing one chain in one way."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path

import library
import pages
from judge import judge, judge_datadir
from process import DrillError
from room import little_written, tight_disk
from server import MARIADB_SERIES, Server
from tools import EXIT_DAMAGED, Xbprepare
from trial import copy_set, unchanged

SERIES = "10.11"
MYSQL_TABLES = {
    "shop/plain.ibd": "",
    "shop/zip.ibd": "ROW_FORMAT=COMPRESSED KEY_BLOCK_SIZE=4",
    "shop/transparent.ibd": "COMPRESSION='zlib'",
    "general.ibd": "TABLESPACE general",
}
MYSQL_FIRST_ROOT = 4  # The page before it holds the file's own dictionary.
INSIDE_A_PAGE = 130
PAGE_TYPE, INDEX_ID, BTREE_PAGE = slice(24, 26), slice(66, 74), b"\x45\xbf"
KEPT_LOGS = ".xbprepare/alter-log-*"
FRAGMENT_PAGES = 32  # A segment gets whole extents after these.


def configured_keys(program: str, work: Path) -> list[str]:
    """With no --key-file, the keys come from the path in backup-my.cnf."""
    chain = library.recorded(SERIES, "encrypted")
    sets = [copy_set(chain, name, "folder", work) for name in chain.path_to()]
    Xbprepare(program, []).succeed("apply", *sets)
    return judge(chain, sets[0])


def allowed_directory(program: str, work: Path) -> list[str]:
    """With --allow-dir, restore puts DATA DIRECTORY tables where their links point."""
    chain = library.recorded(SERIES, "data_directory")
    sets = [copy_set(chain, name, "folder", work) for name in chain.path_to()]
    elsewhere, datadir = work / "elsewhere", work / "datadir"
    elsewhere.mkdir()
    for link in work.glob("*/shop/*.isl"):
        link.write_text(f"{elsewhere}/shop/{link.stem}.ibd")
    Xbprepare(program, []).succeed("restore", *sets, "--datadir", datadir, "--allow-dir", elsewhere)
    faults = [
        f"{name}.ibd is not where its link points, and there alone"
        for name in ("t", "renamed")
        if not (elsewhere / f"shop/{name}.ibd").exists() or (datadir / f"shop/{name}.ibd").exists()
    ]
    return faults or judge_datadir(chain, datadir)


def make_mysql_datadir(datadir: Path) -> None:
    server = Server("8", datadir, ["--skip-log-bin"])
    server.install()
    with server:
        server.sql("CREATE DATABASE shop; CREATE TABLESPACE general ADD DATAFILE 'general.ibd'")
        for file, clause in MYSQL_TABLES.items():
            table = f"shop.`{Path(file).stem}`"
            server.sql(
                f"""CREATE TABLE {table} (id INT PRIMARY KEY, k INT, c VARCHAR(99), b BLOB,
                KEY(k)) {clause};
                INSERT INTO {table} WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1
                FROM n WHERE i < 999)
                SELECT i, CRC32(i) % 9973, SHA2(i, 256), IF(i % 97, NULL, REPEAT(SHA1(i), i))
                FROM n"""
            )
        server.stop()


def mysql_datadir(program: str, work: Path) -> list[str]:
    """verify passes the files of a stopped MySQL 8, and fails each with one bit flipped."""
    datadir, tool = work / "datadir", Xbprepare(program, [])
    make_mysql_datadir(datadir)
    with unchanged([datadir], "verify"):
        for path in (datadir, *(datadir / file for file in MYSQL_TABLES)):
            tool.succeed("verify", path, when=path.name)
    faults = []
    for file in (datadir / name for name in MYSQL_TABLES):
        shutil.copy(file, work / "healthy")
        pages.flip_bit(file, MYSQL_FIRST_ROOT * pages.Format(file).size + INSIDE_A_PAGE)
        for path in (file, datadir):
            if (outcome := tool.attempt("verify", path)).status != EXIT_DAMAGED:
                faults.append(f"with a bit flipped in {file.name}, verify {path.name} {outcome}")
        shutil.copy(work / "healthy", file)
    return faults


def blank_index(file: Path, newest: bool) -> None:
    """Zeroes all pages but the root of the file's newest index, or else of its oldest."""
    trees: dict[bytes, list[int]] = {}
    for number, page in enumerate(pages.read(file, pages.DEFAULT_SIZE)):
        if page[PAGE_TYPE] == BTREE_PAGE:
            trees.setdefault(page[INDEX_ID], []).append(number)
    _root, *others = trees[(max if newest else min)(trees)]
    if len(others) < 2 * FRAGMENT_PAGES:
        raise DrillError(f"the index in {file.name} is too small to own a whole extent")
    with file.open("r+b") as stream:
        for number in others:
            stream.seek(number * pages.DEFAULT_SIZE)
            stream.write(bytes(pages.DEFAULT_SIZE))


def blank_pages(program: str, work: Path) -> list[str]:
    """Blank pages pass in a tree that a server frees unread, and in no other."""
    tool, faults = Xbprepare(program, []), []
    for series in MARIADB_SERIES:
        for name, table, newest, harmless in (
            ("index_unfinished", "t", True, True),
            ("index_unfinished", "t", False, False),
            # 10.5 undoes a load row by row.
            ("load_unfinished", "t", False, series != "10.5"),
            ("load_unfinished", "changed", False, False),
        ):
            chain = library.recorded(series, name)
            base = copy_set(chain, "base", "folder", work)
            tool.succeed("apply", base)
            blank_index(base / f"shop/{table}.ibd", newest)
            outcome = tool.attempt("verify", base)
            if list(outcome.errors) != ([] if harmless else ["page-lost"]):
                faults.append(f"{series} {name}, {table}: verify {outcome}")
            elif harmless:
                tool.succeed("restore", base, "--datadir", work / "datadir")
                faults += judge_datadir(chain, work / "datadir", "base")
                shutil.rmtree(work / "datadir")
            shutil.rmtree(base)
    return faults


def missing_fulltext(program: str, work: Path) -> list[str]:
    """While a FULLTEXT index is being added, the files of the table's other one are needed."""
    chain, tool = library.recorded(SERIES, "fulltext_unfinished"), Xbprepare(program, [])
    sets = [copy_set(chain, name, "folder", work) for name in chain.path_to("inc2")]
    tool.succeed("apply", *sets)
    faults = []
    for suffix in ("INDEX_1", "CONFIG"):
        (file,) = sets[0].glob(f"shop/FTS_*_{suffix}.ibd")
        file.rename(work / "aside")
        if "file-missing" not in (outcome := tool.attempt("verify", sets[0])).errors:
            faults.append(f"without {file.name}, verify {outcome}")
        (work / "aside").rename(file)
    return faults


def kept_logs(program: str, work: Path) -> list[str]:
    """The logs that are kept for an ALTER serve their own base alone, and go when it has ended."""
    chain, tool = library.recorded(SERIES, "alter_across_backups"), Xbprepare(program, [])
    base, inc1, inc2 = (copy_set(chain, name, "folder", work) for name in chain.path_to())
    tool.succeed("apply", base, inc1)
    oldest, newest = sorted(base.glob(KEPT_LOGS), key=lambda log: int(log.name.split("-")[-1]))
    tool.succeed("restore", base, "--datadir", work / "datadir")
    faults = [f"restore copied {log.name}" for log in (work / "datadir").glob(KEPT_LOGS)]

    def expect(code: str, when: str) -> None:
        if code not in (outcome := tool.attempt("verify", base, inc2)).errors:
            faults.append(f"{when}, verify {outcome}")

    middle = oldest.stat().st_size // 2
    pages.flip_bit(oldest, middle)
    expect("redo-damaged", "with a bit flipped in a kept log")
    pages.flip_bit(oldest, middle)

    foreign = newest.with_name(f"alter-log-v1-{'0' * 16}-{newest.name.split('-')[-1]}")
    newest.rename(foreign)
    expect("alter-spanned", "with the log of another backup")
    shutil.copy(foreign, newest)

    tool.succeed("apply", base, "--output", work / "copy")
    for prepared in (base, work / "copy"):
        tool.succeed("apply", prepared, inc2)
        faults += [f"left over: {log}" for log in prepared.glob(KEPT_LOGS)]
    return faults + judge(chain, work / "copy")


CHECKS: dict[str, Callable[[str, Path], list[str]]] = {
    check.__name__: check
    for check in (
        configured_keys,
        allowed_directory,
        mysql_datadir,
        blank_pages,
        missing_fulltext,
        kept_logs,
        tight_disk,
        little_written,
    )
}
