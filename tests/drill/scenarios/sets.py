"""What else a backup can hold, and the options that it can be taken with."""

from __future__ import annotations

import socket
import time

import pages
from process import DrillError
from recorder import Recorder
from scenarios.common import BINLOG, churn, create, three_row_formats, write_during_backup
from scenarios.registry import scenario


@scenario("sets", "--aria-log-file-size=8M")
def aria_log_rotated(db: Recorder) -> None:
    """Rows and a user are committed to an Aria log that the copied control file does not name."""

    def rotate(step: int) -> None:
        before = max(db.server.datadir.glob("aria_log.*"))
        db.sql(
            f"""INSERT INTO aria SELECT seq + {step}000, REPEAT('a', 60000) FROM seq_1_to_160;
            INSERT INTO aria VALUES ({step}, 'late'); CREATE USER u{step}"""
        )
        if max(db.server.datadir.glob("aria_log.*")) == before:
            raise DrillError("the Aria log did not rotate")

    db.sql(
        create("t") + "; CREATE TABLE aria (id INT PRIMARY KEY, b BLOB) ENGINE=Aria TRANSACTIONAL=1"
    )
    db.sql("INSERT INTO aria VALUES (0, '')")  # Filling an empty table would write no log.
    # 10.5 copies Aria's files under a lock, where a write would wait for ever.
    trigger = "shop/t.ibd" if db.series == "10.5" else "shop/aria.MAD"
    db.backup(after={trigger: lambda: rotate(1)})
    db.backup(after={trigger: lambda: rotate(2)})


@scenario("sets", "--aria-log-file-size=8M", "--aria-log-purge-type=external")
def aria_logs_kept(db: Recorder) -> None:
    """The server keeps logs from before its checkpoint, which the result leaves out."""
    db.sql(
        "CREATE TABLE aria (id INT PRIMARY KEY, b BLOB) ENGINE=Aria TRANSACTIONAL=1;"
        " INSERT INTO aria VALUES (0, '');" + create("t")
    )
    for step in (1, 2):
        db.sql(
            f"""INSERT INTO aria SELECT seq + {step}000, REPEAT('a', 60000) FROM seq_1_to_160;
            FLUSH TABLES; SET GLOBAL aria_checkpoint_interval = DEFAULT"""
        )
        trigger = "shop/t.ibd" if db.series == "10.5" else "shop/aria.MAD"
        db.backup(after={trigger: f"INSERT INTO aria VALUES ({step}, 'late')"})


@scenario("sets", "--plugin-load-add=ha_rocksdb")
def rocksdb(db: Recorder) -> None:
    """Compaction replaces RocksDB's files between the backups."""
    db.sql(create("t") + ";" + create("rocks", clause="ENGINE=RocksDB"))
    for step in (1, 3):
        db.sql(
            churn("rocks", step)
            + """; SET GLOBAL rocksdb_force_flush_memtable_now = 1;
            SET GLOBAL rocksdb_compact_cf = 'default';"""
            + churn("rocks", step + 1)
        )
        write_during_backup(db, step)


@scenario("sets", *BINLOG, "--skip-slave-start")
def replica(db: Recorder) -> None:
    """The replica's position file. Replication is set up, but never started."""
    db.backup_options = ("--slave-info",)
    db.sql(
        create("t")
        + "; CHANGE MASTER TO master_host = 'primary.invalid', master_use_gtid = slave_pos"
    )
    for step in (1, 3):
        db.sql(f"SET GLOBAL gtid_slave_pos = '5-9-{step}00'")
        write_during_backup(db, step)


@scenario("sets", *BINLOG, "--binlog-format=ROW")
def galera(db: Recorder) -> None:
    """The position files of a cluster of one node, which listens on the loopback address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    db.restart(
        "--wsrep-on=ON",
        f"--wsrep-provider={db.server.bin}/basedir/lib/galera/libgalera_smm.so",
        "--wsrep-cluster-address=gcomm://",
        f"--wsrep-node-address=127.0.0.1:{port}",
        f"--wsrep-provider-options=gmcast.listen_addr=tcp://127.0.0.1:{port};gcache.size=16M",
    )
    db.backup_options = ("--galera-info",)
    db.sql(create("t"))
    for step in (1, 3):
        write_during_backup(db, step)


@scenario("sets")
def corrupt_free_page(db: Recorder) -> None:
    """--log-innodb-page-corruption lists a bad page, which no table uses."""

    def spoil_last_page() -> None:
        with (db.server.datadir / "shop" / "spoiled.ibd").open("r+b") as file:
            start = file.seek(-pages.DEFAULT_SIZE, 2)
            if any(file.read()):
                raise DrillError("the last page is in use")
            file.seek(start)
            file.write(b"\x5a" * pages.DEFAULT_SIZE)

    db.sql(create("t") + ";" + create("spoiled", 8000))
    db.restart(meanwhile=spoil_last_page)
    db.backup_options = ("--log-innodb-page-corruption",)
    for step in (1, 3):
        write_during_backup(db, step)
    if not (db.folder / "base" / "innodb_corrupted_pages").exists():
        raise DrillError("the backup did not list the page")


@scenario("sets")
def partial(db: Recorder) -> None:
    """One table is left out of every backup, and is written to during each."""
    db.sql(create("t") + ";" + create("left_out"))
    db.backup_options = ("--tables-exclude=left_out",)
    db.absent = ["left_out"]
    for step in (1, 3):
        db.flush()
        db.backup(after={"shop/t.ibd": churn("t", step) + ";" + churn("left_out", step)})


@scenario("sets", *BINLOG, series=("10.11",))
def weeks(db: Recorder) -> None:
    """Two full backups, with incrementals and differentials. A table goes in the first week."""
    db.sql(create("t") + ";" + create("coupons", 100))
    for step, parent in enumerate(("", "", "", "base", "", "full", "", "base"), 1):
        db.sql(churn("t", step) + "; DROP TABLE coupons" * (step == 5))
        db.flush()
        time.sleep(1)  # No two end in the same second.
        db.backup(
            after={"shop/t.ibd": churn("t", step + 8, 200)}, parent=parent, full=parent == "full"
        )


@scenario("sets")
def compressed(db: Recorder) -> None:
    """busy, taken with --compress."""
    db.backup_options = ("--compress",)
    three_row_formats(db)
