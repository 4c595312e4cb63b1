"""The workloads on which we are timed beside the vendor."""

from __future__ import annotations

from dataclasses import dataclass

from jobs import Bench, Job, Sample

# For each, how many times as fast as the vendor we mean to be.
ROWS = {
    "daily_chain": (Job("daily_chain"), 10),
    "heavy_redo": (Job("heavy_redo"), 3),
    "mysql8_heavy_redo": (Job("mysql8_heavy_redo"), 3),
    "many_tables": (Job("many_tables"), 20),
    "verify": (Job("daily_chain", "verify"), 2),
    "restore": (Job("daily_chain", "restore"), 4),
    "daily_chain_encrypted": (Job("daily_chain_encrypted"), 10),
}


@dataclass
class Row:
    name: str
    cache: str
    target: int
    ours: Sample
    vendor: Sample | None
    floor_seconds: float | None


def measure_row(bench: Bench, name: str, cache: str, with_vendor: bool) -> Row:
    job, target = ROWS[name]
    ours = bench.ours(job, cache)
    vendor = bench.vendor(job, cache) if with_vendor else None
    return Row(name, cache, target, ours, vendor, bench.floor(ours, cache))
