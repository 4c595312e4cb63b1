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

from measure import MIB, settle

READ_BLOCK = MIB // 4  # small enough to stay in the processor's cache
WRITE_BLOCK = 8 * MIB
ALIGNMENT = 4096
NOISE = os.urandom(WRITE_BLOCK)


def write(path: Path, size: int, flags: int) -> None:
    block = mmap.mmap(-1, WRITE_BLOCK)  # aligned, as O_DIRECT needs
    block.write(NOISE)
    size += -size % ALIGNMENT
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | flags)
    try:
        while size > 0:
            size -= os.write(descriptor, memoryview(block)[:size])
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read(path: Path, start: int, size: int) -> None:
    buffer = bytearray(READ_BLOCK)
    with path.open("rb", buffering=0) as file:
        file.seek(start)
        while size > 0 and (got := file.readinto(buffer)):
            size -= got


def move(folder: Path, bytes_read: int, bytes_written: int, flags: int) -> float:
    readers = len(os.sched_getaffinity(0))
    share = -(-bytes_read // readers)
    start = time.perf_counter()
    with ThreadPoolExecutor(2 * readers) as pool:
        tasks = [
            pool.submit(write, folder / f"out{n}", bytes_written // readers, flags)
            for n in range(readers if bytes_written else 0)
        ]
        tasks += [pool.submit(read, folder / "in", n * share, share) for n in range(readers)]
        for task in tasks:
            task.result()
    return time.perf_counter() - start


def floor(parent: Path, bytes_read: int, bytes_written: int, cache: str, repeats: int) -> float:
    """The best of buffered and direct writes."""
    times = []
    with tempfile.TemporaryDirectory(dir=parent) as name:
        folder = Path(name)
        write(folder / "in", bytes_read, 0)
        for flags in (0, os.O_DIRECT) * repeats:
            for written in folder.glob("out*"):
                written.unlink()
            settle(folder, cache)
            try:
                times.append(move(folder, bytes_read, bytes_written, flags))
            except OSError as error:
                if not flags or error.errno != errno.EINVAL:
                    raise
    return min(times)
