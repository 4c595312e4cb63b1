"""How a chain is stored, and the vendor's shortest route from there to a data directory."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from library import locked
from process import run

CORES = len(os.sched_getaffinity(0))
EACH_FILE = f'find "$@" -type f -name "*.zst" -print0 | xargs -0 -n 8 -P {CORES} zstd -q'


def compressed(source: Path, form: str) -> Path:
    """The backup in the form zstd or compress. It is made once, and kept with its chain."""
    path = source.parent / f".{form}" / (source.name + ".zst" * (form == "zstd"))
    draft = path.with_suffix(".part")
    with locked(path):
        if path.exists():
            return path
        run("rm", "-rf", draft)
        if form == "zstd":
            run("zstd", "-T0", source.with_suffix(".xbstream"), "-o", draft)
        else:
            # As `xtrabackup --compress` does: each file on its own, at level 1.
            pack = 'find "$0" -type f ! -name "*_checkpoints" -print0 | xargs -0 zstd -q -1 --rm'
            run("cp", "-a", source, draft)
            run("sh", "-c", pack, draft)
        return draft.rename(path)


def store(source: Path, form: str, folder: Path) -> Path:
    """Puts a backup into `folder` in one of the forms folder, stream, zstd and compress."""
    if form in ("zstd", "compress"):
        source = compressed(source, form)
    elif form == "stream":
        source = source.with_suffix(".xbstream")
    run("cp", "-a", "--reflink=never", source, folder)
    return folder / source.name


def unpacking_commands(
    sets: list[Path], form: str, mbstream: Path
) -> tuple[list[list[str]], list[Path]]:
    """What makes plain folders of the backups, and those folders. The first is the data directory,
    so nothing has to be copied back."""
    if form == "compress":
        # What --decompress --parallel runs.
        return [["sh", "-c", f"{EACH_FILE} -d", "sh", *map(str, sets)]], sets
    folders = [stream.with_suffix("") for stream in sets]
    commands = []
    for stream, folder in zip(sets, folders):
        folder.mkdir()
        extract = shlex.join([str(mbstream), "-x", "-C", str(folder)])
        script = f'zstd -dc "$0" | {extract}' if form == "zstd" else f'{extract} <"$0"'
        commands.append(["bash", "-o", "pipefail", "-c", script, str(stream)])
    return commands, folders


def decompression_command(sets: list[Path], form: str) -> list[str]:
    """Decompresses every input on all cores, and writes nothing."""
    script = (
        EACH_FILE
        if form == "compress"
        else f'printf "%s\\0" "$@" | xargs -0 -n 1 -P {CORES} zstd -q'
    )
    return ["sh", "-c", f"{script} --test", "sh", *map(str, sets)]
