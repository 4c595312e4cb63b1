"""Records a chain of real backups, and what the database held at each of them.

A backup is streamed through a pipe of one page. When the reader pauses, mariadb-backup
stalls, so a scenario can run statements at an exact point in the middle of the copy.
Nothing else writes, so the contents read just after a backup are what it must restore to.
"""

from __future__ import annotations

import fcntl
import json
import shutil
import struct
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import contents
from process import RUN_LIMIT_S, DrillError, run
from server import Connection, Server

Action = str | Callable[[], object]
FIRST_FILE = "ibdata1"
TRIES_UNDER_LOAD = 8


def last_lines(stream: Path) -> str:
    """Of what mariadb-backup said while it wrote the stream."""
    return " | ".join(stream.with_suffix(".log").read_text(errors="replace").splitlines()[-4:])


def chunks(stream: IO[bytes], copy: IO[bytes]) -> Iterator[str]:
    """Copies an xbstream, and yields each payload's file name before taking the payload."""

    def take(size: int) -> bytes:
        data = bytearray()
        while len(data) < size and (part := stream.read(size - len(data))):
            data += part
        copy.write(data)
        return bytes(data)

    while len(header := take(14)) == 14:
        kind = header[9:10]
        name = take(struct.unpack("<I", header[10:])[0]).decode()
        if kind == b"P":
            size = struct.unpack("<Q", take(20)[:8])[0]
            yield name
            take(size)
        elif kind == b"R":
            take(struct.unpack("<I", take(4))[0])
        elif kind == b"S":
            take(8)


class Recorder:
    """What a scenario drives: a live server, and the backups taken of it so far."""

    def __init__(self, server: Server, series: str, folder: Path) -> None:
        self.server, self.series, self.folder = server, series, folder
        self.sets: list[dict[str, object]] = []
        self.connections: list[Connection] = []
        # A scenario may set these. `Chain` says what the last two mean to the judge.
        self.backup_options: tuple[str, ...] = ()
        self.keep_streams = True
        self.absent: list[str] = []
        self.encrypted_files: list[str] = []
        server.sql("CREATE DATABASE IF NOT EXISTS shop")

    def sql(self, statements: str) -> list[list[str]]:
        return self.server.sql(statements, "shop")

    def status(self, name: str) -> int:
        return int(self.sql(f"SHOW GLOBAL STATUS LIKE '{name}'")[0][1])

    def connect(self) -> Connection:
        self.connections.append(self.server.connect("shop"))
        return self.connections[-1]

    def flush(self) -> None:
        """Writes the changed pages out, so that the next backup finds them in the files."""
        self.sql(
            "SET GLOBAL innodb_max_dirty_pages_pct_lwm = 0, GLOBAL innodb_max_dirty_pages_pct = 0"
        )
        for _ in range(1200):
            self.sql("DO SLEEP(0.1)")
            if self.status("Innodb_buffer_pool_pages_dirty") == 0:
                break
        self.sql("SET GLOBAL innodb_max_dirty_pages_pct = 90")

    def restart(self, *options: str, meanwhile: Callable[[], object] = lambda: None) -> None:
        """The options hold for this run of the server only; the judge does not get them."""
        self.server.stop()
        meanwhile()
        self.server.start(*options)

    def backup(
        self,
        *,
        early: Action = "",
        after: dict[str, Action] | None = None,
        parent: str | None = None,
        full: bool = False,
    ) -> None:
        """Takes the next backup: `base`, then `inc1`, `inc2`, each on top of the last.

        early: runs once the list of tablespaces is made, before any table is copied.
        after: for each file named (`shop/t.ibd`), runs once its first 10 MiB are read.
        """
        name, last = self.next_names()
        name, parent = (name.replace("inc", "full"), None) if full else (name, parent or last)
        stream = self.folder / f"{name}.xbstream"
        self.stream(stream, parent, {**({FIRST_FILE: early} if early else {}), **(after or {})})
        self.extract(stream)
        if not self.keep_streams:
            stream.unlink()
        self.sets.append({"name": name, "parent": parent, "contents": self.held()})

    def backup_at_full_speed(self, streamed: bool) -> dict[str, object]:
        """Takes the next backup while others write. The caller adds the truth to its entry."""
        name, parent = self.next_names()
        target, stream = self.server.private / "target", self.folder / f"{name}.xbstream"
        command = [*self.command(name, parent), f"--target-dir={target}"]
        # mariadb-backup gives up when the small log wraps around, or on some DDL.
        for _ in range(TRIES_UNDER_LOAD):
            shutil.rmtree(target, ignore_errors=True)
            with stream.open("wb") as output, stream.with_suffix(".log").open("wb") as messages:
                words = command + ["--stream=xbstream"] * streamed
                done = subprocess.run(words, stdout=output, stderr=messages, timeout=RUN_LIMIT_S)
            if done.returncode == 0:
                break
        else:
            raise DrillError(f"backup {name} kept failing: {last_lines(stream)}")
        if streamed:
            self.extract(stream)
        else:
            stream.unlink()
            run("cp", "-a", "--sparse=always", target, self.folder / name)
        self.sets.append({"name": name, "parent": parent})
        return self.sets[-1]

    def next_names(self) -> tuple[str, str | None]:
        """Of the next backup, and of the last."""
        return (f"inc{len(self.sets)}", str(self.sets[-1]["name"])) if self.sets else ("base", None)

    def held(self) -> dict[str, str]:
        return contents.definitions(self.server) | contents.tables(self.server, self.absent)

    def extract(self, stream: Path) -> None:
        folder = stream.with_suffix("")
        folder.mkdir()
        run("sh", "-c", '"$0" -x -C "$1" <"$2"', self.server.bin / "mbstream", folder, stream)

    def command(self, name: str, parent: str | None) -> list[str]:
        lsn_dirs = self.server.private
        return [
            f"{self.server.bin}/mariadb-backup",
            "--no-defaults",
            "--backup",
            "--user=root",
            f"--socket={self.server.socket}",
            "--innodb-use-native-aio=0",
            f"--extra-lsndir={lsn_dirs}/{name}",
            *self.backup_options,
            *([f"--incremental-basedir={lsn_dirs}/{parent}"] if parent else []),
        ]

    def stream(self, path: Path, parent: str | None, pending: dict[str, Action]) -> None:
        command = self.command(path.stem, parent)
        command += ["--stream=xbstream", f"--target-dir={self.server.private}/unused"]
        log = path.with_suffix(".log")
        with (
            path.open("wb") as copy,
            log.open("wb") as messages,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=messages, bufsize=0) as backup,
        ):
            assert backup.stdout
            fcntl.fcntl(backup.stdout, fcntl.F_SETPIPE_SZ, 4096)
            for file in chunks(backup.stdout, copy):
                action = pending.pop(file.removesuffix(".qp").removesuffix(".delta"), None)
                if action:
                    action() if callable(action) else self.sql(action)
                if not pending:
                    fcntl.fcntl(backup.stdout, fcntl.F_SETPIPE_SZ, 1 << 20)
        if backup.returncode != 0 or pending:
            raise DrillError(
                f"backup {path.stem} exited {backup.returncode}, never copied {list(pending)}:"
                f" {last_lines(path)}"
            )

    def finish(self, options: tuple[str, ...]) -> None:
        for connection in self.connections:
            connection.close()
        record = {
            "series": self.series,
            "options": options,
            "absent": self.absent,
            "encrypted_files": self.encrypted_files,
            "sets": self.sets,
        }
        (self.folder / "chain.json").write_text(json.dumps(record, indent=1))
