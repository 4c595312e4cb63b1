"""The workloads on which we are timed beside the vendor."""

from __future__ import annotations

from dataclasses import dataclass

import warm_server
from jobs import Bench, Job, Sample
from measure import MIB


@dataclass(frozen=True)
class Goal:
    """For a cold run, but for the rows that are always warm."""

    times_vendor: int | None = None  # at least so much faster
    times_floor: float | None = None  # at most so much slower


ROWS = {
    "restore_zstd": (Job("daily_chain", "restore", form="zstd"), Goal(4, 1.3)),
    "restore_compress": (Job("daily_chain", "restore", form="compress"), Goal(4)),
    "restore": (Job("daily_chain", "restore", form="stream"), Goal(4)),
    "daily_chain": (Job("daily_chain"), Goal(times_floor=1.3)),
    "heavy_redo": (Job("heavy_redo"), Goal(times_floor=1.15)),
    "mysql8_heavy_redo": (Job("mysql8_heavy_redo"), Goal(3)),
    "many_tables": (Job("many_tables"), Goal(20)),
    "verify": (Job("daily_chain", "verify"), Goal(2)),
    "verify_rows": (Job("daily_chain", "verify"), Goal(8)),
    "extract": (Job("daily_chain", "extract"), Goal(2)),
    "daily_chain_encrypted": (Job("daily_chain_encrypted"), Goal(times_floor=1.3)),
}


@dataclass
class Row:
    name: str
    cache: str
    goal: Goal
    ours: Sample
    vendor: Sample | None
    floor_seconds: float
    least_written_mib: float


def measure_row(bench: Bench, name: str, cache: str, with_vendor: bool) -> Row:
    job, goal = ROWS[name]
    if job.action == "extract":
        cache = "warm"
        ours, vendor = warm_server.time_extract(bench, job, with_vendor)
    elif name == "verify_rows":
        cache = "warm"
        ours = bench.ours(job, cache)
        vendor = warm_server.time_check_table(bench, job) if with_vendor else None
    else:
        ours = bench.ours(job, cache)
        vendor = bench.vendor(job, cache) if with_vendor else None
    least_written_mib = bench.least[job].written / MIB
    return Row(name, cache, goal, ours, vendor, bench.floor(job, cache), least_written_mib)
