"""Copies the tablespaces of a running server, whole or as deltas."""

from __future__ import annotations

import os
import struct
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mysql8.formats import be, crc32c, write_pairs
from process import DrillError


class Space(NamedTuple):
    name: str
    flags: int

    @property
    def zip_size(self) -> int:
        return 512 << shift if (shift := self.flags >> 1 & 15) else 0

    @property
    def page_size(self) -> int:
        return self.zip_size or (512 << shift if (shift := self.flags >> 6 & 15) else 16384)


def spaces_in(folder: Path, suffix: str = "") -> dict[int, Space]:
    found = {}
    for pattern in ("ibdata1", "*/*.ibd", "*.ibd", "undo_???", "*.ibu"):
        for file in sorted(folder.glob(pattern + suffix)):
            with file.open("rb") as stream:
                head = stream.read(58)
            found[be(head, 34, 4)] = Space(str(file.relative_to(folder)), be(head, 54, 4))
    return found


def pages(file: int, space_id: int, size: int, checkpoint: int) -> Iterator[bytes]:
    """Reads each page until it reads the same twice, and a recent plain page also until its
    checksum fits."""
    for offset in range(0, os.fstat(file).st_size - size + 1, size):
        for _ in range(100):
            page = os.pread(file, size, offset)
            plain = (
                size == 16384
                and be(page, 34, 4) == space_id
                and be(page, 24, 2) not in (14, 15, 16, 17)
            )
            checked = plain and be(page, 16, 8) >= checkpoint
            if page == os.pread(file, size, offset) and (
                not checked or be(page, 0, 4) == crc32c(page[4:26]) ^ crc32c(page[38:-8])
            ):
                break
            time.sleep(0.1)
        else:
            raise DrillError(f"page {offset // size} never read whole")
        yield page


def written_since(file: Path, space: Space, lsn: int) -> set[int]:
    content, size = file.read_bytes(), space.page_size
    return {at // size for at in range(0, len(content), size) if be(content, at + 16, 8) >= lsn}


def copy_space(
    file: int,
    space_id: int,
    space: Space,
    target: Path,
    checkpoint: int,
    from_lsn: int,
    only: set[int] | None = None,
) -> None:
    """`only` has the numbers of the pages that a delta may hold."""
    size = space.page_size
    target.parent.mkdir(exist_ok=True)
    if not from_lsn:
        target.write_bytes(b"".join(pages(file, space_id, size, checkpoint)))
        return
    write_pairs(
        Path(f"{target}.meta"),
        page_size=size,
        zip_size=space.zip_size,
        space_id=space_id,
        space_flags=space.flags,
    )
    changed = [
        entry
        for entry in enumerate(pages(file, space_id, size, checkpoint))
        if be(entry[1], 16, 8) >= from_lsn and (only is None or entry[0] in only)
    ]
    room = size // 4 - 1
    with Path(f"{target}.delta").open("wb") as delta:
        for first in range(0, len(changed) or 1, room):
            cluster = changed[first : first + room]
            index = b"xtra" if first + room < len(changed) else b"XTRA"
            index += b"".join(struct.pack(">I", number) for number, _ in cluster) + b"\xff" * 4
            delta.write(index.ljust(size, b"\0")[:size] + b"".join(page for _, page in cluster))
