"""Page sizes, checksums, row formats and compression."""

from __future__ import annotations

from recorder import Recorder
from scenarios.common import CRC32, ENCRYPT_ALL, churn, create, three_row_formats, write_throughout
from scenarios.registry import scenario


@scenario("formats", CRC32, name="checksum_crc32")
@scenario("formats", "--innodb-page-size=4k", name="page_4k")
@scenario("formats", "--innodb-page-size=8k", name="page_8k")
@scenario("formats", "--innodb-page-size=32k", name="page_32k")
@scenario("formats", "--innodb-page-size=64k", name="page_64k")
@scenario("formats", "--innodb-undo-tablespaces=3", name="undo_spaces")
@scenario(
    "formats",
    "--innodb-file-per-table=0",
    "--innodb-data-file-path=ibdata1:6M;ibdata2:6M:autoextend",
    "--innodb-autoextend-increment=4",
    name="system_space",
)
@scenario(
    "formats",
    "--innodb-file-per-table=0",
    "--innodb-data-file-path=ibdata1:12500K;second.dat:3200000;third:3m:autoextend:max:1G",
    "--innodb-autoextend-increment=4",
    name="system_space_odd_sizes",
)
@scenario("formats", *ENCRYPT_ALL, "--innodb-encryption-threads=1", name="encrypted")
@scenario(
    "formats",
    *ENCRYPT_ALL,
    CRC32,
    "--file-key-management-encryption-algorithm=aes_ctr",
    name="encrypted_ctr",
)
def busy_in_format(db: Recorder) -> None:
    three_row_formats(db)


@scenario("formats")
@scenario("formats", *ENCRYPT_ALL, name="row_compressed_encrypted")
def row_compressed(db: Recorder) -> None:
    write_throughout(
        db,
        {f"z{size}": f"ROW_FORMAT=COMPRESSED KEY_BLOCK_SIZE={size}" for size in (1, 2, 4, 8, 16)},
    )


@scenario("formats")
@scenario("formats", CRC32, name="page_compressed_crc32")
@scenario("formats", *ENCRYPT_ALL, name="page_compressed_encrypted")
def page_compressed(db: Recorder) -> None:
    if db.series != "10.5":
        db.sql("INSTALL SONAME 'provider_lz4'")
    db.sql(
        "SET GLOBAL innodb_compression_algorithm = lz4;"
        + create("packed_lz4", 3000, "PAGE_COMPRESSED=1")
    )
    db.flush()
    db.sql("SET GLOBAL innodb_compression_algorithm = zlib")
    write_throughout(
        db, {"packed": "PAGE_COMPRESSED=1", "tight": "PAGE_COMPRESSED=1 PAGE_COMPRESSION_LEVEL=9"}
    )


@scenario("formats")
@scenario("formats", CRC32, name="other_compressors_crc32")
def other_compressors(db: Recorder) -> None:
    """PAGE_COMPRESSED with lzma, bzip2, snappy and lzo, as far as the server has them."""
    algorithms = ["lzma", "bzip2", "snappy", "lzo"]
    if db.series == "10.5":
        algorithms = [
            name
            for name in algorithms
            if db.sql(f"SHOW STATUS LIKE 'Innodb_have_{name}'")[0][1] == "ON"
        ]
    else:
        db.sql(";".join(f"INSTALL SONAME 'provider_{name}'" for name in algorithms))
    for step in (1, 3):
        for name in algorithms:
            db.sql(f"SET GLOBAL innodb_compression_algorithm = {name}")
            db.sql(create(name, 1000, "PAGE_COMPRESSED=1") if step == 1 else churn(name, step, 300))
            db.flush()
        db.backup(after={f"shop/{name}.ibd": churn(name, step + 1, 300) for name in algorithms})


@scenario("formats", CRC32, series=("10.5",))
def checksums_mixed(db: Recorder) -> None:
    """Pages of one file under the innodb, none and crc32 checksums, beside full_crc32 files."""
    db.sql(
        f"""{create('t', 6000)}; {create('zip', 3000, 'KEY_BLOCK_SIZE=4')};
        SET GLOBAL innodb_checksum_algorithm = full_crc32; {create('modern')}"""
    )
    for step in (1, 3):
        for part, algorithm in enumerate(("innodb", "none", "crc32")):
            db.sql(f"SET GLOBAL innodb_checksum_algorithm = {algorithm}")
            db.sql(
                ";".join(
                    f"UPDATE {table} SET k = k + 1 WHERE id DIV 2500 = {part}"
                    for table in ("t", "zip")
                )
            )
            db.flush()
        db.backup(
            after={f"shop/{table}.ibd": churn(table, step) for table in ("t", "zip", "modern")}
        )
