"""How time and memory follow the number of tables, the data, the chain and the threads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

from jobs import Bench, Job, Sample

MB_PER_MIB = 1.048576


@dataclass
class Figure:
    what: str
    value: float
    at_most: float | None = None
    at_least: float | None = None

    def is_met(self) -> bool:
        return (self.at_most is None or self.value <= self.at_most) and (
            self.at_least is None or self.value >= self.at_least
        )


@dataclass
class Study:
    runs: dict[str, Sample] = field(default_factory=dict)
    figures: list[Figure] = field(default_factory=list)

    def run(self, bench: Bench, label: str, job: Job, cache: str = "warm") -> Sample:
        self.runs[label] = bench.ours(job, cache)
        return self.runs[label]

    def limit_memory(self, what: str, sample: Sample, megabytes: int) -> None:
        self.figures.append(
            Figure(f"{what}: peak MB", sample.peak_mib * MB_PER_MIB, at_most=megabytes)
        )

    def compare(self, what: str, large: Sample, small: Sample) -> None:
        self.figures.append(Figure(f"{what}: ratio of times", large.seconds / small.seconds))
        moved = [(s.bytes_read or 0) + (s.bytes_written or 0) for s in (large, small)]
        if all(moved):
            self.figures.append(Figure(f"{what}: ratio of bytes moved", moved[0] / moved[1]))
        self.figures.append(
            Figure(f"{what}: ratio of peak memory", large.peak_mib / small.peak_mib)
        )


def tables(bench: Bench, study: Study) -> None:
    few, many = (
        study.run(bench, f"{count:,} tables, 64 open files", Job(f"tables_{count}", open_files=64))
        for count in (10_000, 133_441)
    )
    study.limit_memory("133,441 tables", many, 256)
    ratio = many.seconds / 133_441 / (few.seconds / 10_000)
    study.figures.append(Figure("time per table, 133,441 against 10,000", ratio, at_most=1.5))
    study.limit_memory("many_tables", study.run(bench, "many_tables", Job("many_tables")), 128)


def memory(bench: Bench, study: Study) -> None:
    label = "heavy_redo, --use-memory 128M"
    study.limit_memory(
        label, study.run(bench, label, Job("heavy_redo", options=("--use-memory", "128M"))), 192
    )
    study.run(bench, "heavy_redo", Job("heavy_redo"))


def incrementals(bench: Bench, study: Study) -> None:
    short, long = (
        study.run(bench, f"{n} incrementals", Job("long_chain", incrementals=n)) for n in (3, 30)
    )
    study.compare("30 against 3 incrementals", long, short)


def tenfold(bench: Bench, study: Study) -> None:
    """Cold, since the larger chain need not fit in the page cache. A disk may slow down in a long
    transfer, which the floors show."""
    for action in ("apply", "output"):
        small, large = (
            study.run(bench, f"{action} {chain}, cold", Job(chain, action), "cold")
            for chain in ("daily_chain", "daily_chain_tenfold")
        )
        study.compare(f"{action}, ten times the data", large, small)
        for size, chain in (("once", "daily_chain"), ("ten times", "daily_chain_tenfold")):
            floor = bench.floor(Job(chain, action), "cold")
            study.figures.append(Figure(f"{action}, {size} the data: floor, seconds", floor))


def gain_from_threads(bench: Bench, study: Study, action: str) -> None:
    for chain in ("heavy_redo", "heavy_redo_one_table", "heavy_redo_scattered"):
        one, two = bench.ours_in_turns([Job(chain, action, ("--threads", n)) for n in "12"])
        what = f"{action} {chain}"
        study.runs |= {f"{what}, one thread": one, f"{what}, two threads": two}
        gains = {
            "best": one.seconds / two.seconds,
            "median": median(one.all_seconds) / median(two.all_seconds),
        }
        study.figures += [
            Figure(f"{what}: gain from two threads, {kind}", gain, at_least=1.7)
            for kind, gain in gains.items()
        ]


def threads(bench: Bench, study: Study) -> None:
    gain_from_threads(bench, study, "replay")


def threads_apply(bench: Bench, study: Study) -> None:
    """Apart from `threads`, since an apply also waits for the disk."""
    gain_from_threads(bench, study, "apply")


SCALE_STUDIES: dict[str, Callable[[Bench, Study], None]] = {
    study.__name__: study
    for study in (tables, memory, incrementals, tenfold, threads, threads_apply)
}
