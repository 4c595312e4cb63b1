"""The files in which XtraBackup describes a backup."""

from __future__ import annotations

import json
import shutil
import time
import uuid
from pathlib import Path
from typing import Any

from mysql8.formats import since, write_pairs
from server import Server


def describe(
    server: Server,
    series: str,
    target: Path,
    point: dict[str, Any],
    from_lsn: int,
    flushed_lsn: int,
    lock: str,
) -> None:
    """Writes the binlog and the small files."""
    datadir, now = server.datadir, time.strftime("%Y-%m-%d %H:%M:%S")
    binlog, position, gtids = (
        point["binary_log_file"],
        point["binary_log_position"],
        point["gtid_executed"],
    )
    (target / binlog).write_bytes((datadir / binlog).read_bytes()[:position])
    (target / "binlog.index").write_text(f"./{binlog}\n")
    (target / "xtrabackup_binlog_info").write_text(f"{binlog}\t{position}\t{gtids}\n")
    shutil.copy(datadir / "ib_buffer_pool", target)
    write_pairs(
        target / "xtrabackup_checkpoints",
        backup_type="incremental" if from_lsn else "full-backuped",
        from_lsn=from_lsn,
        to_lsn=point["LSN_checkpoint"],
        last_lsn=point["LSN"],
        flushed_lsn=flushed_lsn,
        redo_memory=0,
        redo_frames=0,
    )

    def setting(name: str) -> str:
        return f"{name}={server.sql(f'SHOW GLOBAL VARIABLES LIKE {name!r}')[0][1]}"

    (target / "backup-my.cnf").write_text(
        "\n".join(
            [
                "# Written by a stand-in for XtraBackup.\n\n[mysqld]",
                setting("innodb_checksum_algorithm"),
                "innodb_log_checksums=1",
                setting("innodb_data_file_path"),
                *([] if since(series, "8.4") else ["innodb_log_files_in_group=2"]),
                "innodb_log_file_size=33554432",
                setting("innodb_page_size"),
                "innodb_undo_directory=./",
                "innodb_undo_tablespaces=2",
                "server_id=0",
                "innodb_log_checksums=ON",
                setting("innodb_redo_log_encrypt"),
                setting("innodb_undo_log_encrypt"),
                setting("server_uuid"),
                "master_key_id=0\n",
            ]
        )
    )
    place = f"filename '{binlog}', position '{position}', GTID of the last change '{gtids}'"
    version, newest = f"{series}-0", since(series, "8.4")
    write_pairs(
        target / "xtrabackup_info",
        uuid=uuid.uuid1(),
        name="",
        tool_name="xtrabackup",
        tool_command="--backup (stand-in)",
        tool_version=version,
        ibbackup_version=version,
        server_version=series,
        **({"server_flavor": "MySQL Community Server - GPL"} if newest else {}),
        start_time=now,
        end_time=now,
        lock_time=0,
        binlog_pos=place,
        innodb_from_lsn=from_lsn,
        innodb_to_lsn=point["LSN_checkpoint"],
        partial="N",
        incremental="Y" if from_lsn else "N",
        format="file",
        compressed="N",
        encrypted="N",
        **({"lock_ddl_type": lock} if newest or lock != "ON" else {}),
    )
    undo = server.sql(
        "SELECT file_name, tablespace_name FROM information_schema.files"
        " WHERE file_type = 'UNDO LOG'"
    )
    listed = [
        {
            "file_name": f"/var/lib/mysql/{Path(file).name}",
            "tablespace_name": name,
            "tablespace_type": "UNDO_LOG",
        }
        for file, name in sorted(undo)
    ]
    (target / "xtrabackup_tablespaces").write_text(
        json.dumps({"version": 2, "external_tablespaces": listed}, separators=(",", ":"))
    )
