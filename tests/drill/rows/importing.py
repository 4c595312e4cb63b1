"""The modes `ibd` and `export`: a server imports tablespaces."""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path

import contents
from chain import Chain
from judge import failed_checks, judge_datadir
from process import DrillError, attempt
from rows import imports, loading
from server import MYSQL_SERIES, Server
from tools import Xbprepare

SESSION = (
    "SET NAMES utf8mb4, foreign_key_checks = 0, sql_mode = 'NO_AUTO_VALUE_ON_ZERO'"
    " /*M! , system_versioning_alter_history = KEEP */;"
)
# What the manual lists as causes of not-exported.
MAY_BE_REFUSED = re.compile("one entry for each row|change buffer|overwritten|virtual|5\\.7|\\.cfp")
REBUILD = "FORCE, ALGORITHM=COPY"


def table_names(server: Server) -> list[str]:
    rows = server.sql(
        f"{SESSION} SELECT table_schema, table_name FROM information_schema.tables WHERE"
        f" engine = 'InnoDB' AND table_type != 'SEQUENCE'"
        f" AND table_schema NOT IN {contents.SYSTEM_SCHEMAS}"
    )
    return [f"{contents.quoted(schema)}.{contents.quoted(name)}" for schema, name in rows]


def faults_when_emptied(server: Server) -> list[str]:
    """Freeing every page and long value makes the server use the lists that we wrote."""
    tables = table_names(server)
    for schema, name in server.sql(
        "SELECT trigger_schema, trigger_name FROM information_schema.triggers"
        f" WHERE trigger_schema NOT IN {contents.SYSTEM_SCHEMAS}"
    ):
        server.sql(f"DROP TRIGGER {contents.quoted(schema)}.{contents.quoted(name)}")
    server.sql(SESSION + "".join(f"DELETE FROM {table};" for table in tables))
    return failed_checks(server, tables)


def faults_of_counters(server: Server) -> list[str]:
    """The next AUTO_INCREMENT value must be above those that were imported."""
    faults = []
    for schema, name, column in server.sql(
        f"{SESSION} SELECT table_schema, table_name, column_name FROM information_schema.columns"
        f" WHERE extra LIKE '%auto_increment%' AND table_schema NOT IN {contents.SYSTEM_SCHEMAS}"
    ):
        table = f"{contents.quoted(schema)}.{contents.quoted(name)}"
        shown, (highest,) = server.sql(
            f"{SESSION} SHOW CREATE TABLE {table};"
            f" SELECT IFNULL(MAX({contents.quoted(column)}), 0) FROM {table}"
        )
        stated = re.search(r" AUTO_INCREMENT=(\d+)", " ".join(shown))
        counter = int(stated[1]) if stated else 1
        if not stated and server.is_mysql_8 and "PARTITION BY" in " ".join(shown):
            # It shows no counter after an import of partitions, even of its own export.
            insert = f"BEGIN; INSERT INTO {table} () VALUES (); SELECT LAST_INSERT_ID(); ROLLBACK"
            counter = int(server.sql(SESSION + insert)[0][0])
        if counter <= float(highest) < 2**63:
            faults.append(f"the counter of {table} is not above {highest}")
    return faults


def faults_of_searches(server: Server) -> list[str]:
    """Each FULLTEXT index must find the rows that have a word."""
    faults = []
    for schema, name, column in server.sql(
        "SELECT table_schema, table_name, column_name FROM information_schema.statistics"
        f" WHERE index_type = 'FULLTEXT' AND table_schema NOT IN {contents.SYSTEM_SCHEMAS}"
    ):
        table, text = f"{contents.quoted(schema)}.{contents.quoted(name)}", contents.quoted(column)
        matched, scanned = server.sql(
            f"SELECT COUNT(*) FROM {table} WHERE MATCH ({text}) AGAINST ('drill' IN BOOLEAN MODE);"
            f" SELECT COUNT(*) FROM {table} WHERE {text} LIKE '% drill'"
        )
        if matched != scanned:
            faults.append(f"MATCH finds {matched} rows in {table}, not {scanned}")
    return faults


def faults_when_imported(chain: Chain, server: Server, left_out: set[str]) -> list[str]:
    faults = faults_of_counters(server) + faults_of_searches(server)
    faults += loading.faults_when_loaded(chain, server, left_out)
    return faults or faults_when_emptied(server)


def copy_in(source: Path, target: Path) -> None:
    """Both are paths of a .ibd."""
    for suffix in (".ibd", ".cfg"):
        shutil.copyfile(source.with_suffix(suffix), target.with_suffix(suffix))


def faults_of_ibd(program: str, chain: Chain, words: list[object], work: Path) -> list[str]:
    """`words` are the backups and their keys."""
    output = work / "rescue"
    left_out = loading.extract(program, chain, *words, "--format", "ibd", "--output", output)
    files = list(output.glob("*/*.ibd"))
    if not files:
        return ["extract wrote no tablespace"]
    with loading.rescue_server(chain) as server:
        loading.load(server, output / "before.sql")
        for file in files:
            copy_in(file, server.datadir / file.relative_to(output))
        loading.load(server, output / "after.sql")
        return faults_when_imported(chain, server, left_out)


def export(tool: Xbprepare, base: Path, *options: str) -> tuple[set[str], set[str]]:
    """Returns the tables that it refuses, and those that it says to rebuild after the import."""
    line = ["--prepare", "--export", f"--target-dir={base}", *options, *tool.options]
    done = attempt(tool.program, *line, "--json")
    findings = json.loads(done.stdout)["findings"]
    errors = [finding for finding in findings if finding["severity"] == "error"]
    for error in errors:
        if error["code"] != "not-exported" or not MAY_BE_REFUSED.search(error["message"]):
            raise DrillError(f"--export: {error.get('table')}: {error['message']}")
    if bool(errors) != bool(done.returncode):
        raise DrillError(f"--export exited {done.returncode}: {done.stderr[-600:]}")
    rebuilt = [finding for finding in findings if REBUILD in finding["message"]]
    return tables_of(errors), tables_of(rebuilt)


def tables_of(findings: list[dict[str, str]]) -> set[str]:
    return {re.split("#| ", finding["table"])[0] for finding in findings}


def import_over(server: Server, table: str, base: Path) -> None:
    """The files that DISCARD removes tell which ones IMPORT wants."""
    before = set(server.datadir.glob("*/*.ibd"))
    server.sql(f"{SESSION} ALTER TABLE {table} DISCARD TABLESPACE")
    for file in before - set(server.datadir.glob("*/*.ibd")):
        if not file.name.upper().startswith("FTS_"):
            copy_in(base / file.relative_to(server.datadir), file)
    server.sql(f"{SESSION} ALTER TABLE {table} IMPORT TABLESPACE")


def exchange_partitions(server: Server, table: str, base: Path) -> None:
    """MariaDB imports a partition only by way of a plain table."""
    schema, name = (part.strip("`") for part in table.split(".", 1))
    files = list((base / schema).glob(f"{name}#P#*.ibd"))
    if not files:
        raise DrillError(f"{table} has no partitions in the base")
    for file in files:
        server.sql(
            f"{SESSION} USE {schema};"
            f" CREATE TABLE stand_in LIKE {table}; ALTER TABLE stand_in REMOVE PARTITIONING;"
            " ALTER TABLE stand_in DISCARD TABLESPACE"
        )
        copy_in(file, server.datadir / schema / "stand_in.ibd")
        server.sql(
            f"{SESSION} USE {schema}; ALTER TABLE stand_in IMPORT TABLESPACE; ALTER TABLE {table}"
            f" EXCHANGE PARTITION `{file.stem.rpartition('#')[2]}` WITH TABLE stand_in;"
            " DROP TABLE stand_in"
        )


def faults_of_export(tool: Xbprepare, chain: Chain, sets: list[Path], work: Path) -> list[str]:
    """Each step is exported, so each later one is applied to an exported base."""
    base = sets[0]
    refused, rebuilt = export(tool, base)
    for incremental in sets[1:]:
        refused, rebuilt = export(tool, base, f"--incremental-dir={incremental}")

    # The SQL gives each table its own definition. The rows that it brings are discarded.
    left_out = loading.extract(tool.program, chain, base, *tool.options, "--output", work / "x.sql")
    shown = chain.sets[chain.path_to()[-1]].get("shown", {})
    faults = []
    with loading.rescue_server(chain) as server:
        loading.load(server, work / "x.sql")
        for table in table_names(server):
            definition = shown.get(f"table {table}", "")
            name = table.replace("`", "")
            if loading.OLD_TIME in definition or name in refused:
                continue
            if name == imports.OLDER_DEFAULT:
                server.sql(
                    f"{SESSION} SET GLOBAL innodb_default_row_format = COMPACT;"
                    f" ALTER TABLE {table} FORCE; SET GLOBAL innodb_default_row_format = DYNAMIC"
                )
            is_exchanged = "PARTITION BY" in definition and chain.judge_series not in MYSQL_SERIES
            shared = re.search("TABLESPACE `innodb_system`", definition)
            try:
                if shared:
                    server.sql(f"ALTER TABLE {table} TABLESPACE innodb_file_per_table")
                (exchange_partitions if is_exchanged else import_over)(server, table, base)
                if shared:
                    server.sql(f"ALTER TABLE {table} {shared[0]}")
                if name in rebuilt:
                    server.sql(f"{SESSION} ALTER TABLE {table} {REBUILD}")
            except (DrillError, FileNotFoundError) as error:
                faults.append(f"{table}: {error}")
        faults = faults or faults_when_imported(chain, server, left_out)
    if faults:
        return faults
    tool.succeed("restore", base, "--datadir", work / "datadir", when="after --export")
    return judge_datadir(chain, work / "datadir")
