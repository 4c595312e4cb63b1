"""One piece of work on one chain, done by either tool on a fresh copy."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import library
import mysql8.library
from chain import Chain
from floor import Least, floor, least_of_apply, least_of_copy
from judge import judge_datadir
from measure import Timing, settle, timed
from process import DrillError, run
from recovery import recovery_commands
from routes import decompression_command, store, unpacking_commands
from server import programs
from tools import key_options, point_at_local_files, vendor_commands

SERIES = "10.11"


@dataclass(frozen=True)
class Job:
    chain: str
    # or output, restore, verify (of the prepared chain), replay (verify before it)
    action: str = "apply"
    options: tuple[str, ...] = ()  # ours
    incrementals: int | None = None  # all by default
    open_files: int | None = None
    form: str = "folder"  # see routes.store()

    @property
    def is_mysql(self) -> bool:
        return self.chain.startswith("mysql8_")

    def recorded(self) -> Chain:
        if self.is_mysql:
            return mysql8.library.recorded(mysql8.library.DEFAULT_SERIES, self.chain)
        return library.recorded(SERIES, self.chain)


@dataclass
class Sample:
    """The fastest of the repeats, with the highest peak of any."""

    seconds: float
    cpu_seconds: float
    peak_mib: float
    disk_mib: float
    written_mib: float
    all_seconds: list[float]
    options: list[str]
    bytes_read: int | None
    bytes_written: int | None

    @staticmethod
    def of(timings: list[Timing], options: tuple[str, ...]) -> Sample:
        best = min(timings, key=lambda timing: timing.seconds)
        return Sample(
            seconds=best.seconds,
            cpu_seconds=best.cpu_seconds,
            peak_mib=max(timing.peak_mib for timing in timings),
            disk_mib=best.disk_mib,
            written_mib=best.written_mib,
            all_seconds=[timing.seconds for timing in timings],
            options=list(options),
            bytes_read=best.bytes_read,
            bytes_written=best.bytes_written,
        )


def tablespaces(folder: Path) -> list[Path]:
    return sorted([*folder.glob("ibdata*"), *folder.glob("*/*.ibd")])


def least_of(job: Job, chain: Chain, sets: list[Path], result: Path) -> Least:
    if job.action in ("verify", "replay"):
        return Least(sum(file.stat().st_size for file in tablespaces(sets[0])), 0)
    stored = [chain.folder / path.stem for path in sets]
    if job.action == "apply":
        return least_of_apply(stored, tablespaces(stored[0]), result, tablespaces(result))
    return least_of_copy(result)


@dataclass
class Bench:
    program: str
    folder: Path
    repeats: int
    judged: set[Job] = field(default_factory=set)
    least: dict[Job, Least] = field(default_factory=dict)  # known after our first run

    @contextmanager
    def fresh_copy(self, job: Job, chain: Chain) -> Iterator[list[Path]]:
        names = chain.path_to()[: None if job.incrementals is None else job.incrementals + 1]
        with tempfile.TemporaryDirectory(dir=self.folder) as work:
            with ThreadPoolExecutor() as pool:
                sets = list(
                    pool.map(lambda n: store(chain.folder / n, job.form, Path(work)), names)
                )
            if job.action == "verify":
                run(self.program, "apply", *sets, *key_options(chain))
                sets = sets[:1]
            yield sets

    def our_command(self, job: Job, chain: Chain, sets: list[Path], result: Path) -> list[str]:
        words = {
            "apply": ["apply"],
            "verify": ["verify"],
            "replay": ["verify"],
            "output": ["apply", "--output", str(result)],
            "restore": ["restore", "--datadir", str(result)],
        }[job.action]
        limit = ["prlimit", f"--nofile={job.open_files}"] if job.open_files else []
        return [
            *limit,
            self.program,
            *words,
            *map(str, sets),
            "--json",
            *key_options(chain),
            *job.options,
        ]

    def judge(self, job: Job, chain: Chain, result: Path, last_set: Path) -> None:
        if job.action in ("verify", "replay") or job in self.judged:
            return
        if faults := judge_datadir(chain, result, last_set.stem):
            raise DrillError(f"the result of {job.action} on {job.chain} is wrong: {faults[:3]}")
        self.judged.add(job)

    def ours_once(self, job: Job, cache: str) -> Timing:
        chain = job.recorded()
        with self.fresh_copy(job, chain) as sets:
            work = sets[0].parent
            result = sets[0] if job.action == "apply" else work / "result"
            settle(work, cache)
            timing = timed([self.our_command(job, chain, sets, result)], work)
            report = json.loads(timing.output)
            timing.bytes_read = report.get("bytes_read")
            timing.bytes_written = report.get("bytes_written")
            if job not in self.least:
                self.least[job] = least_of(job, chain, sets, result)
            self.judge(job, chain, result, sets[-1])
        print(f"  {job.action} {job.chain}, {cache}: {timing.seconds:.3f} s", file=sys.stderr)
        return timing

    def ours_in_turns(self, jobs: list[Job], cache: str = "warm") -> list[Sample]:
        """So that a machine whose speed drifts treats them alike."""
        rounds = [[self.ours_once(job, cache) for job in jobs] for _ in range(self.repeats)]
        return [Sample.of([turn[n] for turn in rounds], job.options) for n, job in enumerate(jobs)]

    def ours(self, job: Job, cache: str = "warm") -> Sample:
        return self.ours_in_turns([job], cache)[0]

    def vendor(self, job: Job, cache: str) -> Sample:
        """It runs once with its default memory and once with 2G. The better gets the repeats."""
        choices: list[tuple[str, ...]] = [()]
        if job.action != "verify" and not job.is_mysql:
            choices.append(("--use-memory=2G",))
        firsts = {options: self.vendor_once(job, cache, options) for options in choices}
        better = min(choices, key=lambda options: firsts[options].seconds)
        more = [self.vendor_once(job, cache, better) for _ in range(self.repeats - 1)]
        return Sample.of([firsts[better], *more], better)

    def vendor_once(self, job: Job, cache: str, options: tuple[str, ...]) -> Timing:
        chain = job.recorded()
        with self.fresh_copy(job, chain) as sets:
            commands = set_up_vendor(job, chain, sets, options)
            settle(sets[0].parent, cache)
            timing = timed(commands, sets[0].parent)
        print(
            f"  vendor {' '.join((job.chain, *options))}, {cache}: {timing.seconds:.3f} s",
            file=sys.stderr,
        )
        return timing

    def floor(self, job: Job, cache: str) -> float:
        """After our own run of the job, whose result tells what has to be written."""
        least = self.least[job]
        if job.form not in ("zstd", "compress"):
            return floor(self.folder, least, cache, self.repeats)
        times = []
        with self.fresh_copy(job, job.recorded()) as sets:
            for _ in range(self.repeats):
                settle(sets[0].parent, cache)
                times.append(timed([decompression_command(sets, job.form)], sets[0].parent).seconds)
        return max(min(times), floor(self.folder, Least(0, least.written), cache, self.repeats))


def set_up_vendor(
    job: Job, chain: Chain, sets: list[Path], options: tuple[str, ...]
) -> list[list[str]]:
    if job.is_mysql:
        return recovery_commands(chain.series, sets[0])
    tools = programs(SERIES)
    if job.action == "verify":
        return [[str(tools / "innochecksum"), str(file)] for file in tablespaces(sets[0])]
    if job.action == "apply":
        for folder in sets:
            point_at_local_files(chain, folder)
        return vendor_commands(chain, sets, *options)
    unpack, folders = unpacking_commands(sets, job.form, tools / "mbstream")
    return [*unpack, *vendor_commands(chain, folders, *options)]
