"""The least time in which this machine can move a number of bytes.

Reading and writing overlap, every core does both, and they go through large files, so no cost of
seeking or of opening files is counted. The floor is therefore low for work on many small files.
"""

from __future__ import annotations

import errno
import mmap
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from measure import MIB, settle

READ_BLOCK = MIB // 4  # small enough to stay in the processor's cache
WRITE_BLOCK = 8 * MIB
ALIGNMENT = 4096
PAGE = 16384
NOISE = os.urandom(WRITE_BLOCK)
RWF_DONTCACHE = 0x80  # of Linux 6.14


class Way(NamedTuple):
    open_flags: int = 0
    write_flags: int = 0


BUFFERED = Way()
WAYS = (BUFFERED, Way(open_flags=os.O_DIRECT), Way(write_flags=RWF_DONTCACHE))


class Least(NamedTuple):
    """The bytes that a job must move, whichever program does it."""

    read: int
    written: int


def changed_bytes(old: Path, new: Path) -> int:
    """Of the pages in `new` that are neither as in `old` nor blank."""
    count = 0
    with new.open("rb") as after, (old if old.exists() else Path(os.devnull)).open("rb") as before:
        while page := after.read(PAGE):
            count += page != before.read(PAGE) and page != bytes(len(page))
    return count * PAGE


def least_of_apply(
    backups: list[Path], before: list[Path], result: Path, after: list[Path]
) -> Least:
    """The base's tablespaces and every log are read once, and the changed pages written once."""
    logs = [folder / name for folder in backups for name in ("ib_logfile0", "xtrabackup_logfile")]
    read = sum(file.stat().st_size for file in (*before, *logs) if file.exists())
    return Least(read, sum(changed_bytes(backups[0] / f.relative_to(result), f) for f in after))


def least_of_copy(result: Path) -> Least:
    size = sum(file.stat().st_blocks * 512 for file in result.rglob("*"))
    return Least(size, size)


def write(path: Path, size: int, way: Way) -> None:
    block = mmap.mmap(-1, WRITE_BLOCK)  # aligned, as O_DIRECT needs
    block.write(NOISE)
    size += -size % ALIGNMENT
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | way.open_flags)
    try:
        done = 0
        while done < size:
            part = memoryview(block)[: size - done]
            done += os.pwritev(descriptor, [part], done, way.write_flags)
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read(path: Path, start: int, size: int) -> None:
    buffer = bytearray(READ_BLOCK)
    with path.open("rb", buffering=0) as file:
        file.seek(start)
        while size > 0 and (got := file.readinto(buffer)):
            size -= got


def move(folder: Path, bytes_read: int, bytes_written: int, way: Way) -> float:
    readers = len(os.sched_getaffinity(0))
    share = -(-bytes_read // readers)
    start = time.perf_counter()
    with ThreadPoolExecutor(2 * readers) as pool:
        tasks = [
            pool.submit(write, folder / f"out{n}", bytes_written // readers, way)
            for n in range(readers if bytes_written else 0)
        ]
        tasks += [pool.submit(read, folder / "in", n * share, share) for n in range(readers)]
        for task in tasks:
            task.result()
    return time.perf_counter() - start


def floor(parent: Path, least: Least, cache: str, repeats: int) -> float:
    """The best of buffered, direct and uncached writes."""
    times = []
    with tempfile.TemporaryDirectory(dir=parent) as name:
        folder = Path(name)
        write(folder / "in", least.read, BUFFERED)
        for way in WAYS * repeats:
            for written in folder.glob("out*"):
                written.unlink()
            settle(folder, cache)
            try:
                times.append(move(folder, least.read, least.written, way))
            except OSError as error:
                if way == BUFFERED or error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
                    raise
    return min(times)
