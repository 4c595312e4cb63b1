"""A throwaway MariaDB server on a private socket."""

from __future__ import annotations

import functools
import getpass
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

GET_MARIADB = Path(__file__).resolve().parents[2] / "scripts" / "get-mariadb"
START_LIMIT_S = 300
RUN_LIMIT_S = 600


class DrillError(Exception):
    """A step failed; the text says which and why."""


@functools.cache
def programs(series: str) -> Path:
    """The folder with one series' programs, downloaded on first use."""
    return Path(subprocess.check_output([GET_MARIADB, series], text=True).strip())


def run(*command: object, stdin: str | None = None) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, input=stdin, capture_output=True, text=True, errors="replace", timeout=RUN_LIMIT_S)
    except subprocess.TimeoutExpired:
        raise DrillError(f"{Path(words[0]).name} did not end in {RUN_LIMIT_S} s") from None
    if done.returncode != 0:
        lines = (done.stdout + done.stderr).strip().splitlines()
        said = [line for line in lines if "error" in line.lower()][:3] or lines[-3:]
        raise DrillError(f"{Path(words[0]).name} exited {done.returncode}: " + " | ".join(said))
    return done.stdout


class Connection:
    """A client that stays connected, to hold a transaction or a statement open."""

    def __init__(self, client: list[str]) -> None:
        self.process = subprocess.Popen(
            [*client, "--unbuffered"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL, text=True)
        self.id = int(self.sql("SELECT CONNECTION_ID()")[0])

    def start(self, statements: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(statements + ";\n")
        self.process.stdin.flush()

    def sql(self, statements: str) -> list[str]:
        assert self.process.stdout
        self.start(statements + "; SELECT '<done>'")
        lines: list[str] = []
        for line in self.process.stdout:
            if line == "<done>\n":
                return lines
            lines.append(line.rstrip("\n"))
        raise DrillError(f"the connection ended during: {statements}")

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


class Server:
    def __init__(self, series: str, datadir: Path, options: list[str]) -> None:
        self.bin = programs(series)
        self.datadir = datadir
        self.options = [f"--plugin-dir={self.bin}/plugin", "--innodb-log-file-size=32M", *options]
        self.private = Path(tempfile.mkdtemp(prefix="drill-"))
        self.socket = self.private / "socket"
        self.log = self.private / "error.log"
        self.client = [f"{self.bin}/mariadb", "--no-defaults", f"--socket={self.socket}", "--user=root",
                       "--batch", "--skip-column-names", "--default-character-set=utf8mb4"]

    def install(self) -> None:
        run(self.bin / "mariadb-install-db", "--no-defaults", f"--datadir={self.datadir}",
            f"--user={getpass.getuser()}", "--auth-root-authentication-method=normal",
            "--skip-test-db", *self.options)

    def __enter__(self) -> Server:
        self.process = subprocess.Popen(
            [f"{self.bin}/mariadbd", "--no-defaults", f"--user={getpass.getuser()}",
             f"--basedir={self.bin}/basedir", f"--datadir={self.datadir}", f"--socket={self.socket}",
             f"--log-error={self.log}", f"--pid-file={self.private}/pid", f"--tmpdir={self.private}",
             "--skip-networking", "--innodb-use-native-aio=0", *self.options],
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        deadline = time.monotonic() + START_LIMIT_S
        while subprocess.run([*self.client, "-e", "DO 1"], capture_output=True).returncode != 0:
            if self.process.poll() is not None or time.monotonic() > deadline:
                why = " | ".join(self.errors()[:4])
                self.__exit__()
                raise DrillError(f"the server did not start: {why}")
            time.sleep(0.05)
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.private)

    def sql(self, statements: str, database: str | None = None) -> list[list[str]]:
        output = run(*self.client, *([database] if database else []), stdin=statements + ";")
        return [line.split("\t") for line in output.splitlines()]

    def connect(self, database: str) -> Connection:
        return Connection([*self.client, database])

    def errors(self) -> list[str]:
        lines = self.log.read_text(errors="replace").splitlines() if self.log.exists() else []
        return [line.partition("[ERROR] ")[2] for line in lines if "[ERROR]" in line]
