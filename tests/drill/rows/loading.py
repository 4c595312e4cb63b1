"""The mode `extract`: a server with odd settings loads the SQL with its stock client."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import contents
import library
import mysql8.library
from chain import Chain
from judge import failed_checks
from process import RUN_LIMIT_S, DrillError, attempt, run
from rows import truth
from server import MYSQL_SERIES, Server

ODD_SETTINGS = (
    "SET GLOBAL time_zone = '-03:30', GLOBAL character_set_server = 'cp1251',"
    " GLOBAL sql_mode = 'ANSI,TRADITIONAL,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH'"
)
NOT_EXTRACTED = "not-extracted"
# The next value may be lower than the source's, which counts those of unfinished inserts.
COUNTER = re.compile(r" AUTO_INCREMENT=\d+")
# Such a column is created in today's format, which changes the table's checksum.
OLD_TIME = " /* mariadb-5.3 */"


@contextmanager
def rescue_server(chain: Chain) -> Iterator[Server]:
    """An empty server of the chain's series."""
    series = chain.judge_series
    if series in MYSQL_SERIES:
        installed = mysql8.library.installed(series)
    else:
        installed = library.installed(series, tuple(o for o in chain.options if "page-size" in o))
    with tempfile.TemporaryDirectory(prefix="drill-") as datadir:
        run("cp", "-aT", installed, datadir)
        options = [*chain.options, "--innodb-flush-log-at-trx-commit=0"]
        with Server(series, Path(datadir), options) as server:
            server.sql(ODD_SETTINGS)
            yield server


def load(server: Server, script: Path, *options: str) -> None:
    with script.open("rb") as stream:
        command = [*server.client, "--default-character-set=latin1", *options]
        done = subprocess.run(command, stdin=stream, capture_output=True, timeout=RUN_LIMIT_S)
    if done.returncode != 0:
        said = done.stderr.decode(errors="replace").strip().splitlines()
        raise DrillError(f"loading {script.name} failed: {said[-1]}")


def databases(chain: Chain) -> list[str]:
    held = chain.sets[chain.path_to()[-1]]["contents"]
    return [key.removeprefix("schema ") for key in held if key.startswith("schema ")]


def extract(program: str, chain: Chain, *words: object) -> set[str]:
    """Runs the command for all databases. Returns what it names as left out, as DB.NAME."""
    wanted = [word for name in databases(chain) for word in ("--database", name)]
    done = attempt(program, "extract", *words, *wanted, "--json")
    try:
        errors = [f for f in json.loads(done.stdout)["findings"] if f["severity"] == "error"]
    except (ValueError, KeyError):
        raise DrillError(f"extract exited {done.returncode}: {done.stderr[-600:]}") from None
    others = [f"{f['code']}: {f['message']}" for f in errors if f["code"] != NOT_EXTRACTED]
    if others or bool(errors) != bool(done.returncode):
        raise DrillError(f"extract exited {done.returncode}: " + " | ".join(others))
    for finding in errors:
        if not is_of_another_engine(finding["message"]):
            raise DrillError(f"extract left out {finding.get('table')}: {finding['message']}")
    return {finding["table"] for finding in errors if finding.get("table")}


def is_of_another_engine(message: str) -> bool:
    return bool(re.search("engine is|routines|events", message))


def differences(expected: dict[str, str], found: dict[str, str], what: str) -> list[str]:
    faults = []
    for key in sorted(expected.keys() | found.keys()):
        ours, theirs = found.get(key, "none"), expected.get(key, "none")
        if ours != theirs:
            same = next((n for n, (a, b) in enumerate(zip(ours, theirs)) if a != b), len(ours))
            part = slice(max(same - 60, 0), same + 120)
            faults.append(f"{what} of {key}: expected {theirs[part]!r}, found {ours[part]!r}")
    return faults


def faults_when_loaded(chain: Chain, server: Server, left_out: set[str]) -> list[str]:
    """How the server's tables differ from those of the source."""
    server.sql("SET GLOBAL sql_mode = ''")
    known = chain.sets[chain.path_to()[-1]]
    # With JSON, MySQL 5.7 gives another checksum each time. The digests still judge such a table.
    marks = [OLD_TIME, "` json "] if chain.judge_series == "5.7" else [OLD_TIME]
    unsure = {key for key, text in known.get("shown", {}).items() if any(m in text for m in marks)}

    def comparable(entries: dict[str, str], skipped: set[str]) -> dict[str, str]:
        return {
            key: COUNTER.sub("", text).replace(OLD_TIME, "")
            for key, text in entries.items()
            if key not in skipped
            and re.sub("^(table )?`|`", "", key) not in left_out
            and (key.startswith(("table `", "view `", "trigger `", "`")))
        }

    held = contents.tables(server)
    expected = comparable(known["contents"], unsure)
    faults = differences(expected, comparable(held, unsure), "checksum")
    if "shown" in known:
        for what, found in truth.read(server).items():
            faults += differences(comparable(known[what], set()), comparable(found, set()), what)
    tables = [key.removeprefix("table ") for key in held if key.startswith("table ")]
    return faults + failed_checks(server, tables)


def faults_of_sql(program: str, chain: Chain, words: list[object], work: Path) -> list[str]:
    """`words` are the backups and their keys."""
    left_out = extract(program, chain, *words, "--output", work / "rescue.sql")
    with rescue_server(chain) as server:
        load(server, work / "rescue.sql")
        return faults_when_loaded(chain, server, left_out)
