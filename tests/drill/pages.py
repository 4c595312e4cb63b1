"""The little that the drills know about InnoDB pages."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

DEFAULT_SIZE = 16384
KEY_VERSION = slice(0, 4)  # under full_crc32
LSN = slice(16, 24)
FLAGS = slice(54, 58)
DESCRIPTORS, BITMAP = 150, 24
FULL_CRC32 = 1 << 4
CRC32C_POLYNOMIAL = 0x82F63B78


class Format:
    """What the flags in page 0 say about a file."""

    def __init__(self, file: Path) -> None:
        with file.open("rb") as stream:
            flags = int.from_bytes(stream.read(FLAGS.stop)[FLAGS], "big")
        if flags & FULL_CRC32:
            zip_shift, shift, self.page_compressed = 0, flags & 15, bool(flags >> 5 & 7)
        else:
            zip_shift, shift, self.page_compressed = (
                flags >> 1 & 15,
                flags >> 6 & 15,
                bool(flags >> 16 & 1),
            )
        self.zipped = zip_shift != 0
        self.size = 512 << (zip_shift or shift) if zip_shift or shift else DEFAULT_SIZE


def read(file: Path, size: int) -> Iterator[bytes]:
    with file.open("rb") as stream:
        while page := stream.read(size):
            yield page


def is_free(file: Path, form: Format, logical_size: int, number: int) -> bool:
    """By its extent descriptor, which must not be encrypted or compressed."""
    extent = max(64, (1 << 20) // logical_size)
    index, bit = divmod(number % form.size, extent)
    with file.open("rb") as stream:
        stream.seek((number - number % form.size) * form.size)
        stream.seek(DESCRIPTORS + index * (BITMAP + extent // 4) + BITMAP + bit // 4, 1)
        return bool(stream.read(1)[0] >> bit % 4 * 2 & 1)


def crc32c(data: bytes) -> int:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (CRC32C_POLYNOMIAL if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def patch(file: Path, number: int, offset: int, value: bytes) -> None:
    """Changes a full_crc32 page of the default size, and keeps its checksum right."""
    with file.open("r+b") as stream:
        stream.seek(number * DEFAULT_SIZE)
        body = bytearray(stream.read(DEFAULT_SIZE - 4))
        body[offset : offset + len(value)] = value
        stream.seek(number * DEFAULT_SIZE)
        stream.write(body + crc32c(bytes(body)).to_bytes(4, "big"))


def flip_bit(file: Path, offset: int) -> None:
    with file.open("r+b") as stream:
        stream.seek(offset)
        byte = stream.read(1)[0]
        stream.seek(offset)
        stream.write(bytes([byte ^ 1]))
