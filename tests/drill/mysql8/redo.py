"""Copies the redo log of a running server of MySQL 8.0.30 or later."""

from __future__ import annotations

import re
import struct
import time
from pathlib import Path

from mysql8.formats import be, sealed
from process import DrillError

BLOCK, LOG_HEADER = 512, 2048


class Redo:
    """The log from the latest checkpoint on. A registered consumer must keep it from being
    reused."""

    def __init__(self, datadir: Path) -> None:
        self.datadir = datadir
        self.checkpoint, header = max(
            (be(header, at + 8, 8), header)
            for header in map(self.header_of, self.files())
            for at in (512, 1536)
            if header[at : at + BLOCK] == sealed(header[at : at + BLOCK])
        )
        self.header = bytearray(header)
        for at in (512, 1536):
            struct.pack_into(">Q", self.header, at + 8, self.checkpoint)
            self.header[at : at + BLOCK] = sealed(self.header[at : at + BLOCK])
        self.header[16:41] = time.strftime("xtrabkup %y%m%d %k:%M:%S").encode() + b"\0"

    def files(self) -> list[Path]:
        return list(self.datadir.glob("#innodb_redo/#ib_redo*[0-9]"))

    @staticmethod
    def header_of(file: Path) -> bytes:
        try:
            with file.open("rb") as stream:
                return stream.read(LOG_HEADER)
        except FileNotFoundError:  # older than the checkpoint, and just recycled
            return b""

    def read(self, end: int) -> bytes:
        start = self.checkpoint // BLOCK * BLOCK
        starts = sorted((be(self.header_of(file), 8, 8), file) for file in self.files())
        first = max(lsn for lsn, _ in starts if lsn <= start)
        log = b"".join(file.read_bytes()[LOG_HEADER:] for lsn, file in starts if lsn >= first)
        skip = start - first
        log = log[skip : skip + end // BLOCK * BLOCK + BLOCK - start]
        if any(
            be(log, lsn - start, 4) & 0x7FFFFFFF != lsn // BLOCK + 1
            for lsn in range(start, end, BLOCK)
        ):
            raise DrillError("the server overwrote its log before it was copied")
        return bytes(self.header) + log

    def boundary_after(self, pattern: bytes, end: int) -> int:
        """The first end of an mtr in the blocks that follow the last match of a pattern."""
        log = self.read(end)[LOG_HEADER:]
        blocks = [log[at : at + BLOCK] for at in range(0, len(log), BLOCK)]
        *_, found = re.finditer(pattern, b"".join(block[12:508] for block in blocks), re.DOTALL)
        number = found.end() // 496 + 1
        while not be(blocks[number], 6, 2):
            number += 1
        return (self.checkpoint // BLOCK + number) * BLOCK + be(blocks[number], 6, 2)
