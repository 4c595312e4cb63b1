"""A chain restored from every form in which people store one."""

from __future__ import annotations

import shutil
from pathlib import Path

from chain import Chain
from judge import judge_datadir
from process import DrillError, run
from tools import key_options

# Each makes $out of a backup's $stream, or of its $folder.
FORMS = {
    "an xbstream": 'cp "$stream" "$out"',
    "zstd": 'zstd -1 <"$stream" >"$out"',
    "zstd in many frames": 'pzstd -q -1 <"$stream" >"$out"',
    "gzip": 'gzip -1 <"$stream" >"$out"',
    "gzip, padded": 'gzip -1 <"$stream" | dd bs=1M conv=sync iflag=fullblock of="$out"',
    "lz4": 'lz4 <"$stream" >"$out"',
    "legacy lz4": 'lz4 -l <"$stream" >"$out"',
    "bzip2": 'bzip2 -1 <"$stream" >"$out"',
    "xz": 'xz -0 <"$stream" >"$out"',
    "split parts": 'mkdir "$out"; zstd -1 <"$stream" | split -b 100K - "$out/backup.zst."',
    "a stream beside its LSN files": 'mkdir "$out"; zstd -1 "$stream" -o "$out/backup.zst";'
    'cp "$folder"/*_checkpoints "$folder"/*backup_info "$out"',
    "a tar": 'tar -cf "$out" -C "$folder" .',
    "a tar in zstd": 'tar -c -C "$folder/.." "${folder##*/}" | zstd -1 >"$out"',
    "files in zstd": 'cp -a "$folder" "$out";'
    'find "$out" -type f ! -name "*_checkpoints" -exec zstd -q -1 --rm {} +',
}
# The forms that are also given through pipes, all at once.
PIPED = ("an xbstream", "zstd", "a tar")


def store(chain: Chain, form: str, folder: Path) -> list[Path]:
    script = f"folder=$1 stream=$1.xbstream out=$2; {FORMS[form]}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name in chain.path_to():
        run("bash", "-eo", "pipefail", "-c", script, "bash", chain.folder / name, folder / name)
    return [folder / name for name in chain.path_to()]


def restore(program: str, sets: list[Path], options: list[object], piped: bool) -> None:
    numbers = range(1, len(sets) + 1)
    inputs = " ".join(f'<(cat "${n}")' if piped else f'"${n}"' for n in numbers)
    script = f'"$0" verify {inputs} "${{@:{len(sets) + 3}}}" && '
    script += f'"$0" restore {inputs} "${{@:{len(sets) + 1}}}"'
    run("bash", "-c", script, program, *sets, *options)


def content(folder: Path) -> str:
    return run("sh", "-c", 'cd "$0" && find . -type f -exec sha1sum {} + | sort -k 2', folder)


def faults_of(chain: Chain, program: str, work: Path) -> list[str]:
    """A server judges each result that differs from all before it."""
    datadir = work / "datadir"
    verdicts: dict[str, list[str]] = {}
    faults = []
    for form in FORMS:
        sets = store(chain, form, work / "stored")
        for piped in (False, True) if form in PIPED else (False,):
            try:
                restore(program, sets, ["--datadir", datadir, *key_options(chain)], piped)
                if (result := content(datadir)) not in verdicts:
                    verdicts[result] = judge_datadir(chain, datadir)
                found = verdicts[result]
            except DrillError as error:
                found = [str(error)]
            faults += [f"from {form}{' in pipes' * piped}: {fault}" for fault in found]
            shutil.rmtree(datadir, ignore_errors=True)
    return faults
