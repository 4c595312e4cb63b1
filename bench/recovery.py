"""The baseline for MySQL 8, where no XtraBackup is at hand: the server's own crash recovery."""

from __future__ import annotations

import getpass
import struct
from pathlib import Path

from mysql8.formats import be, sealed
from mysql8.redo import BLOCK, LOG_HEADER
from server import programs

MIB = 1 << 20
OPTIONS = (
    "--innodb-buffer-pool-size=3G",
    "--innodb-redo-log-capacity=32G",  # a file of the log may have a 32nd of this
    "--innodb-doublewrite=0",
    "--innodb-io-capacity=20000",
    "--innodb-io-capacity-max=40000",
    "--innodb-flush-method=fsync",
    "--innodb-use-native-aio=0",
    "--skip-log-bin",
    "--performance-schema=OFF",
    "--auto-generate-certs=OFF",
    "--sha256-password-auto-generate-rsa-keys=OFF",
    "--caching-sha2-password-auto-generate-rsa-keys=OFF",
    "--skip-networking",
    "--mysqlx=OFF",
)


def as_crashed_server(backup: Path) -> None:
    """Turns a full backup's log into a server's, as XtraBackup does before it runs InnoDB on it."""
    log = backup / "#innodb_redo/#ib_redo0"
    log.parent.mkdir()
    (backup / "xtrabackup_logfile").rename(log)
    with log.open("r+b") as file:
        header = bytearray(file.read(LOG_HEADER))
        checkpoint = be(header, BLOCK + 8, 8)
        struct.pack_into(">Q32sI", header, 8, checkpoint - checkpoint % BLOCK, b"MySQL 8.4.2", 0)
        file.seek(0)
        file.write(sealed(header))
        file.truncate((log.stat().st_size // MIB + 64) * MIB)


def recovery_commands(series: str, backup: Path) -> list[list[str]]:
    """The server starts, recovers, and stops at once, which writes the pages that it changed."""
    as_crashed_server(backup)
    home, work = programs(series).parent, backup.parent
    (work / "stop.sql").write_text("SHUTDOWN;\n")
    return [
        [
            f"{home}/bin/mysqld",
            "--no-defaults",
            f"--user={getpass.getuser()}",
            f"--basedir={home}",
            f"--lc-messages-dir={home}/share/mysql",
            f"--datadir={backup}",
            f"--socket={work}/socket",
            f"--init-file={work}/stop.sql",
            *OPTIONS,
        ]
    ]
