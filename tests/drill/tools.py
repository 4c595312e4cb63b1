"""The two programs that can prepare a chain."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path

from chain import KEY_FILE, PASSWORD_FILE, Chain
from process import DrillError, attempt, run
from server import programs

VENDOR = "vendor"
EXIT_DAMAGED = 1


@dataclass
class Outcome:
    status: int
    errors: dict[str, str]  # the message for each code
    stderr: str
    tables: set[str]  # those with an error, as DB.TABLE

    def __str__(self) -> str:
        said = [
            f"{code}: {text}" for code, text in self.errors.items()
        ] or self.stderr.splitlines()[-3:]
        return f"exited {self.status}: " + " | ".join(said)


def key_options(chain: Chain) -> list[str]:
    files = {
        "--key-file": chain.key_file,
        "--key-password-file": chain.option(PASSWORD_FILE),
    }
    return [word for flag, file in files.items() if file for word in (flag, file)]


class Xbprepare:
    def __init__(self, program: str, options: list[str]) -> None:
        self.program, self.options = program, options

    def attempt(self, command: str, *words: object) -> Outcome:
        done = attempt(self.program, command, *words, *self.options, "--json")
        try:
            findings = json.loads(done.stdout)["findings"]
        except (ValueError, KeyError):
            raise DrillError(
                f"{command} exited {done.returncode} with no report: {done.stderr[-600:]}"
            ) from None
        errors = {f["code"]: f.get("message", "") for f in findings if f["severity"] == "error"}
        tables = {f["table"] for f in findings if f["severity"] == "error" and f.get("table")}
        return Outcome(done.returncode, errors, done.stderr, tables)

    def succeed(self, command: str, *words: object, when: str = "") -> None:
        outcome = self.attempt(command, *words)
        if outcome.status != 0 or outcome.errors:
            raise DrillError(f"{command} {when}".strip() + f" {outcome}")


def vendor_commands(
    chain: Chain, sets: list[Path], *options: str, fresh: bool = True
) -> list[list[str]]:
    """What applies sets[1:] to sets[0], and first the base's own log if it is fresh."""
    command = [
        str(programs(chain.series) / "mariadb-backup"),
        f"--defaults-file={sets[0]}/backup-my.cnf",
        "--prepare",
        "--open-files-limit=20000",
        f"--target-dir={sets[0]}",
        *options,
    ]
    return [command] * fresh + [[*command, f"--incremental-dir={folder}"] for folder in sets[1:]]


def point_at_local_files(chain: Chain, folder: Path) -> None:
    """The vendor takes its plugin and keys from backup-my.cnf, whatever the command line says."""
    config = folder / "backup-my.cnf"
    values = {
        "plugin_dir": programs(chain.series) / "plugin",
        "file_key_management_filename": chain.option(KEY_FILE),
    }
    if password := chain.option(PASSWORD_FILE):
        values["file_key_management_filekey"] = f"FILE:{password}"
    text = config.read_text()
    for key, value in values.items():
        text = re.sub(f"(?m)^{key}=.*", f"{key}={value}", text)
    config.write_text(text)


def vendor_prepare(chain: Chain, sets: list[Path], *, fresh: bool = True) -> None:
    for folder in sets:
        point_at_local_files(chain, folder)
    for command in vendor_commands(chain, sets, "--use-memory=1G", fresh=fresh):
        run(*command)
