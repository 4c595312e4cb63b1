"""Key files, and the states that encryption can be in."""

from __future__ import annotations

from pathlib import Path

import pages
from process import DrillError, run, wait_until
from recorder import Recorder
from scenarios.common import (
    ENCRYPT_ALL,
    KEYS,
    churn,
    create,
    public,
    write_during_backup,
    write_throughout,
)
from scenarios.registry import scenario, write_keys

KEY_BYTES = {1: 32, 2: 16, 30: 24, 4_000_000_000: 32}
STATE = "information_schema.innodb_tablespaces_encryption"


def write_many_keys(folder: Path) -> None:
    lines = [
        f"{key};{bytes(range(size, 2 * size)).hex()[:-2]}{key % 251:02x}\n"
        for key, size in KEY_BYTES.items()
    ]
    (folder / "keys.txt").write_text("".join(lines))


@scenario("encryption", *ENCRYPT_ALL, keys=write_many_keys)
@scenario(
    "encryption",
    *ENCRYPT_ALL,
    "--file-key-management-encryption-algorithm=aes_ctr",
    keys=write_many_keys,
    name="many_keys_ctr",
)
def many_keys(db: Recorder) -> None:
    """Keys of 128, 192 and 256 bits."""
    write_throughout(
        db, {f"key{key}": f"ENCRYPTED=YES ENCRYPTION_KEY_ID={key}" for key in KEY_BYTES}
    )


def write_protected_keys(folder: Path) -> None:
    write_keys(folder)
    (folder / "password.txt").write_text("correct horse\n")
    run(
        "openssl",
        "enc",
        "-aes-256-cbc",
        "-md",
        "sha1",
        "-pass",
        f"file:{folder}/password.txt",
        "-in",
        folder / "keys.txt",
        "-out",
        folder / "keys.enc",
    )
    (folder / "keys.txt").unlink()


@scenario(
    "encryption",
    "--plugin-load-add=file_key_management",
    "--file-key-management-filename={chain}/keys.enc",
    "--file-key-management-filekey=FILE:{chain}/password.txt",
    "--innodb-encrypt-tables=ON",
    "--innodb-encrypt-log=ON",
    keys=write_protected_keys,
)
def key_password(db: Recorder) -> None:
    db.sql(create("t"))
    for step in (1, 3):
        write_during_backup(db, step)


@scenario(
    "encryption",
    *ENCRYPT_ALL,
    "--innodb-undo-tablespaces=2",
    "--innodb-file-per-table=0",
    "--innodb-encryption-threads=2",
    "--innodb-encryption-rotation-iops=10000",
)
def system_and_undo_encrypted(db: Recorder) -> None:
    done = f"SELECT COUNT(*) FROM {STATE} WHERE space = 0 AND min_key_version > 0"
    wait_until(lambda: db.sql(done) != [["0"]], "the system tablespace to be encrypted")
    wait_until(
        lambda: db.sql(f"SELECT COUNT(*) FROM {STATE} WHERE rotating_or_flushing") == [["0"]],
        "the other tablespaces to be encrypted",
    )
    db.encrypted_files = ["ibdata1"]
    write_throughout(db, {"inside": ""})


# 11.8 encrypts the whole table before it can be stopped.
@scenario("encryption", *KEYS, "--innodb-buffer-pool-load-at-startup=0", series=("10.5", "10.11"))
def half_encrypted(db: Recorder) -> None:
    """Background encryption is stopped in the middle of t, between two backups."""

    def count(encrypted: bool) -> int:
        stored = pages.read(db.server.datadir / "shop" / "t.ibd", pages.DEFAULT_SIZE)
        return sum(
            any(page[pages.KEY_VERSION]) == encrypted for page in stored if any(page[pages.LSN])
        )

    db.sql(public(create("t", 40_000)))
    db.flush()
    db.backup()
    # Only pages that must be read count against the limit, so start with none in memory.
    db.restart("--innodb-encrypt-tables=ON", "--innodb-encryption-rotation-iops=100")
    db.sql("DO (SELECT id FROM t LIMIT 1); SET GLOBAL innodb_max_dirty_pages_pct = 0")
    db.sql("SET GLOBAL innodb_encryption_threads = 4")
    wait_until(lambda: count(encrypted=True) > 50, "the encryption of t to be under way")
    db.sql("SET GLOBAL innodb_encryption_threads = 0")
    db.flush()
    if count(encrypted=False) < 50:
        raise DrillError("the encryption of t ran to its end")
    for step in (1, 3):
        db.flush()
        db.backup(
            after={
                "shop/t.ibd": public(churn("t", step)) + "; UPDATE t SET k = 0 WHERE id % 999 = 0"
            }
        )
