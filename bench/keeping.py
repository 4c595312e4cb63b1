"""The work around a folder of backups: choosing among them, and sealing them."""

from __future__ import annotations

import re
import tempfile
import time
from pathlib import Path

from jobs import Bench, Job, Sample
from measure import settle, timed
from process import run
from routes import store
from scale import Figure, Study

BACKUP_COUNT = 1000
SEALED_CHAIN = "daily_chain"


def in_turns(bench: Bench, study: Study, work: Path, scripts: dict[str, str]) -> list[Sample]:
    """Times shell commands, warm, in which $0 is our program and $1 the folder."""
    commands = [["bash", "-o", "pipefail", "-c", text, bench.program] for text in scripts.values()]
    settle(work, "warm")
    rounds = [
        [timed([[*command, str(work)]], work) for command in commands] for _ in range(bench.repeats)
    ]
    samples = [Sample.of(list(timings), ()) for timings in zip(*rounds)]
    study.runs |= dict(zip(scripts, samples))
    return samples


def add_night(model: Path, backup: Path, night: int) -> None:
    """Another differential, from the same run of an idle server."""
    run("cp", "-al", model, backup)
    info = backup / "xtrabackup_info"
    text = re.sub("(?m)^uuid = .{8}", f"uuid = {night:08x}", info.read_text())
    ended = time.strftime("%F %T", time.localtime(time.time() + night))
    info.unlink()
    info.write_text(re.sub("(?m)^end_time = .*", f"end_time = {ended}", text))


def picking(bench: Bench, study: Study) -> None:
    """Asked to apply a folder in place, the program names the newest chain and stops."""
    chain = Job("weeks").recorded()
    script = '{ "$0" apply "$1" 2>&1; test $? = 2; } | grep "name its chain"'
    with tempfile.TemporaryDirectory(dir=bench.folder) as name:
        work = Path(name)
        store(chain.folder / "base", "folder", work)
        model = store(chain.folder / "inc1", "folder", work)
        for night in range(2, BACKUP_COUNT):
            add_night(model, work / f"night{night}", night)
        what = f"choosing among {BACKUP_COUNT:,} folders"
        (sample,) = in_turns(bench, study, work, {what: script})
        study.figures.append(Figure(f"{what}: seconds", sample.seconds, at_most=1))
    with tempfile.TemporaryDirectory(dir=bench.folder) as name:
        for backup in chain.sets:
            store(chain.folder / backup, "zstd", Path(name))
        what = f"choosing among {len(chain.sets)} zstd streams"
        (sample,) = in_turns(bench, study, Path(name), {what: script})
        study.figures.append(Figure(f"{what}: MiB written", sample.written_mib, at_most=0.1))


def sealing(bench: Bench, study: Study) -> None:
    chain = Job(SEALED_CHAIN).recorded()
    with tempfile.TemporaryDirectory(dir=bench.folder) as name:
        size = store(chain.folder / "base", "stream", Path(name)).stat().st_size
        scripts = {
            "seal, between two pipes": 'cat "$1"/* | "$0" seal - | cat >/dev/null',
            "cat in its place": 'cat "$1"/* | cat | cat >/dev/null',
        }
        ours, plain = in_turns(bench, study, Path(name), scripts)
        study.figures.append(
            Figure("seal as a filter: GB/s", size / ours.seconds / 1e9, at_least=1)
        )
        study.figures.append(Figure("cat as a filter: GB/s", size / plain.seconds / 1e9))

    with tempfile.TemporaryDirectory(dir=bench.folder) as name:
        plain_folder, sealed_folder = Path(name, "plain"), Path(name, "sealed")
        plain_folder.mkdir()
        for backup in chain.sets:
            store(chain.folder / backup, "folder", plain_folder)
        run("cp", "-al", plain_folder, sealed_folder)
        for backup in chain.sets:
            run(bench.program, "seal", sealed_folder / backup)
        scripts = {f"verify, {kind}": f'"$0" verify "$1"/{kind}/*' for kind in ("sealed", "plain")}
        sealed, plain = in_turns(bench, study, Path(name), scripts)
        study.figures.append(
            Figure(
                "verify with manifests: ratio of times", sealed.seconds / plain.seconds, at_most=1.2
            )
        )


FOLDER_STUDIES = {study.__name__: study for study in (picking, sealing)}
