"""A throwaway MariaDB or MySQL server on a private socket."""

from __future__ import annotations

import functools
import getpass
import json
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from process import PROJECT, DrillError, attempt, run

MARIADB_SERIES = ("10.5", "10.11", "11.8")
STAND_IN_SERIES = ("8.0.33", "8.4.2", "9.6.0")
MYSQL_SERIES = ("5.7", "8.0", "8", *STAND_IN_SERIES)
START_LIMIT_S = 300
KEYRING = "--keyring-file-data="
# That it had to repair an Aria or MyISAM table is only a warning to the server.
COMPLAINT = re.compile(r"(?:\[ERROR\] |\[Warning\] (?=Recovering table))(.*)")


@functools.cache
def programs(series: str, *plugins: str) -> Path:
    """The folder with one series' programs, downloaded on first use."""
    script = "get-mysql" if series in MYSQL_SERIES else "get-mariadb"
    done = attempt(PROJECT / "scripts" / script, series, *plugins)
    if done.returncode != 0:
        raise DrillError(f"{script} {series} failed: {done.stderr.strip()[-400:]}")
    return Path(done.stdout.strip())


class Connection:
    """A client that stays connected, to hold a transaction or a statement open."""

    def __init__(self, client: list[str]) -> None:
        self.process = subprocess.Popen(
            [*client, "--unbuffered"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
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
    """Runs inside a `with` block, and is killed at its end."""

    def __init__(self, series: str, datadir: Path, options: list[str]) -> None:
        self.bin = programs(series, *(["rocksdb"] if "rocksdb" in " ".join(options) else []))
        self.is_mysql = series in MYSQL_SERIES
        self.is_mysql_8 = self.is_mysql and series != "5.7"
        self.datadir = datadir
        self.options = (
            [*options] if series in STAND_IN_SERIES else ["--innodb-log-file-size=32M", *options]
        )
        if not self.is_mysql:
            self.options.insert(0, f"--plugin-dir={self.bin}/plugin")
        self.identity = ["--no-defaults", f"--user={getpass.getuser()}", f"--datadir={datadir}"]

    def install(self) -> None:
        # A server that starts deletes the temporary tables of any other in its tmpdir.
        with tempfile.TemporaryDirectory(prefix="drill-") as private:
            self.install_with(f"--tmpdir={private}", *self.options)

    def install_with(self, *options: str) -> None:
        if self.is_mysql:
            run(self.bin / "mysqld", *self.identity, "--initialize-insecure", *options)
            return
        words = ["--auth-root-authentication-method=normal", "--skip-test-db", *options]
        try:
            run(self.bin / "mariadb-install-db", *self.identity, *words)
        except DrillError as error:
            # With encryption, 10.11 has been seen to crash here on a busy machine.
            if "got signal" not in str(error):
                raise
            shutil.rmtree(self.datadir)
            run(self.bin / "mariadb-install-db", *self.identity, *words)

    def __enter__(self) -> Server:
        self.private = Path(tempfile.mkdtemp(prefix="drill-"))
        self.socket = self.private / "socket"
        self.log = self.private / "error.log"
        self.client = [
            str(self.bin / ("mysql" if self.is_mysql else "mariadb")),
            "--no-defaults",
            f"--socket={self.socket}",
            "--user=root",
            "--batch",
            "--skip-column-names",
            "--default-character-set=utf8mb4",
        ]
        try:
            self.start()
        except DrillError:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.private)

    def with_keyring(self, option: str) -> list[str]:
        """The options that stand for one. From 8.4 a component takes the keyring plugin's place."""
        if not option.startswith(KEYRING):
            return [option]
        keyring = Path(option.removeprefix(KEYRING))
        if keyring.exists():  # it belongs to a recorded chain, which must not change
            keyring = Path(shutil.copy(keyring, self.private))
        plugins = self.bin.parent / "lib/plugin"
        where = f"--plugin-dir={plugins}"
        if (plugins / "keyring_file.so").exists():
            return [where, "--early-plugin-load=keyring_file.so", f"{KEYRING}{keyring}"]
        (self.datadir / "mysqld.my").write_text('{"components": "file://component_keyring_file"}')
        config = {"path": str(keyring), "read_only": False}
        (self.datadir / "component_keyring_file.cnf").write_text(json.dumps(config))
        return [where]

    def start(self, *more_options: str) -> None:
        if self.is_mysql:
            program = [
                f"{self.bin}/mysqld",
                *self.identity,
                f"--basedir={self.bin.parent}",
                f"--lc-messages-dir={self.bin.parent}/share/mysql",
                "--loose-mysqlx=OFF",
                "--secure-file-priv=NULL",
            ]
        else:
            program = [f"{self.bin}/mariadbd", *self.identity, f"--basedir={self.bin}/basedir"]
        self.process = subprocess.Popen(
            [
                *program,
                f"--socket={self.socket}",
                f"--log-error={self.log}",
                f"--pid-file={self.private}/pid",
                f"--tmpdir={self.private}",
                "--skip-networking",
                "--innodb-use-native-aio=0",
                *(word for option in self.options for word in self.with_keyring(option)),
                *more_options,
            ],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        deadline = time.monotonic() + START_LIMIT_S
        while not self.socket.exists() or attempt(*self.client, "-e", "DO 1").returncode != 0:
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise DrillError("the server did not start: " + " | ".join(self.errors()))
            time.sleep(0.05)

    def stop(self) -> None:
        """Shuts down cleanly."""
        self.sql("SHUTDOWN")
        self.process.wait()

    def sql(self, statements: str, database: str | None = None) -> list[list[str]]:
        output = run(*self.client, *([database] if database else []), stdin=statements + ";")
        return [line.split("\t") for line in output.splitlines()]

    def connect(self, database: str) -> Connection:
        return Connection([*self.client, database])

    def errors(self) -> list[str]:
        lines = self.log.read_text(errors="replace").splitlines() if self.log.exists() else []
        return [found[1] for line in lines if (found := COMPLAINT.search(line))]
