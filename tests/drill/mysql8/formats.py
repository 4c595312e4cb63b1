"""Numbers, checksums and text files, as InnoDB and XtraBackup write them."""

from __future__ import annotations

import struct
from pathlib import Path


def be(data: bytes | bytearray, offset: int, size: int) -> int:
    return int.from_bytes(data[offset : offset + size], "big")


def crc_entry(value: int) -> int:
    for _ in range(8):
        value = value >> 1 ^ 0x82F63B78 * (value & 1)
    return value


def crc32c(
    data: bytes | bytearray, table: tuple[int, ...] = tuple(map(crc_entry, range(256)))
) -> int:
    value = 0xFFFFFFFF
    for byte in data:
        value = table[value & 255 ^ byte] ^ value >> 8
    return value ^ 0xFFFFFFFF


def sealed(block: bytes | bytearray) -> bytes:
    return bytes(block[:508]) + struct.pack(">I", crc32c(block[:508]))


def since(series: str, version: str) -> bool:
    return [*map(int, series.split("."))] >= [*map(int, version.split("."))]


def pairs(file: Path) -> dict[str, str]:
    return dict(line.split(" = ", 1) for line in file.read_text().splitlines() if " = " in line)


def write_pairs(file: Path, **values: object) -> None:
    file.write_text("".join(f"{key} = {value}\n" for key, value in values.items()))
