"""The stand-in: takes backups as XtraBackup 8 does, and notes what the database held at each."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import contents
from mysql8.formats import pairs
from mysql8.redo import Redo
from mysql8.small_files import describe
from mysql8.spaces import Space, copy_space, spaces_in, written_since
from process import DrillError, wait_until
from server import Connection, Server

Action = str | Callable[[], object]
OTHER_ENGINES = (".MYD", ".MYI", ".MRG", ".ARM", ".ARZ", ".CSM", ".CSV", ".sdi")


class Recorder:
    """What a scenario drives: a live server, and the backups taken of it so far."""

    def __init__(self, server: Server, series: str, folder: Path) -> None:
        self.server, self.series, self.folder = server, series, folder
        self.sets: list[dict[str, Any]] = []
        self.connections: list[Connection] = []
        # A scenario with writers of its own holds them with this while the truth is read.
        self.standstill: Callable[[], AbstractContextManager[None]] = nullcontext
        # As with --page-tracking: a delta has only pages that were written before its backup began.
        self.tracks_pages = False
        # What the present backup restores to. Its `late` action may move the LSNs.
        self.point: dict[str, Any] = {}
        server.sql("CREATE DATABASE IF NOT EXISTS shop")

    def sql(self, statements: str) -> list[list[str]]:
        return self.server.sql(statements, "shop")

    def connect(self, *options: str) -> Connection:
        self.connections.append(Connection([*self.server.client, *options, "shop"]))
        return self.connections[-1]

    def act(self, action: Action) -> None:
        action() if callable(action) else self.sql(action or "DO 0")

    def status(self) -> dict[str, Any]:
        ((local, engines),) = self.sql(
            "SELECT local, storage_engines FROM performance_schema.log_status"
        )
        return {**json.loads(local), **json.loads(engines)["InnoDB"]}

    def flush(self) -> None:
        """Waits for a checkpoint beyond all changes so far."""
        lsn = self.status()["LSN"]
        self.sql(
            "SET GLOBAL innodb_max_dirty_pages_pct_lwm = 0, GLOBAL innodb_max_dirty_pages_pct = 0"
        )
        wait_until(lambda: self.status()["LSN_checkpoint"] >= lsn, "a checkpoint")
        self.sql("SET GLOBAL innodb_max_dirty_pages_pct = 90")

    def backup(
        self,
        *,
        after: dict[str, Action] | None = None,
        late: Action = "",
        lock: str = "ON",
        parent: str | None = None,
        full: bool = False,
    ) -> None:
        """Takes the next backup: `base`, then `inc1`, `inc2`, each on top of the last.

        after: for each file named (`shop/t.ibd`), runs once it is copied. DDL needs a lock of
            "REDUCED" or "OFF".
        late: runs after the point to restore is fixed, and before the copy of the log ends.
        """
        name = f"{'full' if full else 'inc'}{len(self.sets)}" if self.sets else "base"
        parent = None if full or not self.sets else parent or self.sets[-1]["name"]
        target, datadir = self.folder / name, self.server.datadir
        from_lsn = (
            int(pairs(self.folder / parent / "xtrabackup_checkpoints")["to_lsn"]) if parent else 0
        )
        pending, holder = dict(after or {}), self.server.connect("shop")
        holder.sql("LOCK INSTANCE FOR BACKUP" if lock == "ON" else "DO 0")
        holder.sql("DO innodb_redo_log_consumer_register()")
        self.sql("FLUSH NO_WRITE_TO_BINLOG ENGINE LOGS")
        flushed_lsn, redo = self.status()["LSN"] if lock == "ON" else 0, Redo(datadir)
        tracked = {
            space_id: written_since(datadir / space.name, space, from_lsn)
            for space_id, space in spaces_in(datadir).items()
            if self.tracks_pages and space.name != "mysql.ibd"
        }

        def copy(spaces: dict[int, Space], suffix: str = "") -> None:
            files = {
                space_id: os.open(datadir / space.name, os.O_RDONLY)
                for space_id, space in spaces.items()
            }
            for space_id, space in spaces.items():
                copy_space(
                    files[space_id],
                    space_id,
                    space,
                    target / (space.name + suffix),
                    redo.checkpoint,
                    from_lsn,
                    tracked.get(space_id),
                )
                os.close(files[space_id])
                self.act(pending.pop(space.name, ""))

        copy(copied := spaces_in(datadir))
        if pending:
            raise DrillError(f"{target.name} never copied {list(pending)}")
        if lock == "REDUCED":
            holder.sql("LOCK INSTANCE FOR BACKUP")
            final = spaces_in(datadir)
            for space_id, space in copied.items():
                if space_id not in final:
                    (target / space.name).with_name(f"{space_id}.del").touch()
                elif final[space_id].name != space.name:
                    (target / space.name).with_name(f"{space_id}.ren").write_text(
                        final[space_id].name
                    )
            copy(
                {space_id: space for space_id, space in final.items() if space_id not in copied},
                ".new",
            )
        for folder in datadir.glob("[!#]*/"):
            (target / folder.name).mkdir(exist_ok=True)
            for file in (file for file in folder.iterdir() if file.suffix in OTHER_ENGINES):
                shutil.copy(file, target / folder.name)
            if not any(folder.iterdir()):
                (target / folder.name / "db.opt").touch()
        self.sql("FLUSH NO_WRITE_TO_BINLOG BINARY LOGS")
        with self.standstill():
            self.point = point = self.status()
            held = contents.tables(self.server) | {"gtid_executed": point["gtid_executed"]}
        self.sets.append({"name": target.name, "parent": parent, "contents": held})
        self.act(late)
        end = self.status()["LSN"]
        self.sql("FLUSH NO_WRITE_TO_BINLOG ENGINE LOGS")
        (target / "xtrabackup_logfile").write_bytes(redo.read(end))
        describe(self.server, self.series, target, point, from_lsn, flushed_lsn, lock)
        holder.sql("UNLOCK INSTANCE; DO innodb_redo_log_consumer_unregister()")
        holder.close()
