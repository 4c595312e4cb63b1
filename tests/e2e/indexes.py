"""The pages and records of the indexes in a file with 16 KiB pages, for damage that is aimed."""

from __future__ import annotations

from pathlib import Path

from breaking import PAGE, overwrite, read

import pages

INDEX, BLOB = 17855, 10
AT_PREVIOUS, AT_NEXT, AT_TYPE, AT_LEVEL, AT_INDEX = 8, 12, 24, 64, 66
INFIMUM, SUPREMUM = 99, 112
NONE = 0xFFFFFFFF


def number(file: Path, page: int, offset: int, size: int) -> int:
    return int.from_bytes(read(file, page * PAGE + offset, size), "big")


def of_type(file: Path, kind: int) -> list[int]:
    """Those that are in use."""
    form = pages.Format(file)
    return [
        page
        for page in range(file.stat().st_size // PAGE)
        if number(file, page, AT_TYPE, 2) == kind and not pages.is_free(file, form, PAGE, page)
    ]


def level(file: Path, index: int, height: int = 0) -> list[int]:
    """The pages on one level, in their order. Index 0 is the clustered one."""
    ids = {page: number(file, page, AT_INDEX, 8) for page in of_type(file, INDEX)}
    wanted = sorted(set(ids.values()))[index]
    found = [
        page
        for page in ids
        if ids[page] == wanted
        and number(file, page, AT_LEVEL, 2) == height
        and number(file, page, AT_PREVIOUS, 4) == NONE
    ]
    while (following := number(file, found[-1], AT_NEXT, 4)) != NONE:
        found.append(following)
    return found


def records(file: Path, page: int) -> list[int]:
    """Where the data of each record of a COMPACT page starts."""
    found = [INFIMUM]
    while found[-1] != SUPREMUM:
        found.append((found[-1] + number(file, page, found[-1] - 2, 2)) % PAGE)
    return found[1:-1]


def patch(file: Path, page: int, offset: int, value: bytes) -> None:
    """Keeps the checksum right, under full_crc32 and under crc32."""
    if number(file, 0, pages.FLAGS.start, 4) & pages.FULL_CRC32:
        pages.patch(file, page, offset, value)
        return
    overwrite(file, page * PAGE + offset, value)
    data = read(file, page * PAGE, PAGE)
    checksum = (pages.crc32c(data[4:26]) ^ pages.crc32c(data[38:-8])).to_bytes(4, "big")
    overwrite(file, page * PAGE, checksum)
    overwrite(file, (page + 1) * PAGE - 8, checksum)


def add(file: Path, page: int, offset: int, amount: int, size: int = 4) -> None:
    patch(file, page, offset, (number(file, page, offset, size) + amount).to_bytes(size, "big"))
