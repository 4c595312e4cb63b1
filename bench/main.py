"""Times xbprepare beside the vendor's tools, or measures how it scales."""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import sys
from dataclasses import asdict
from pathlib import Path

import report
from jobs import SERIES, Bench
from keeping import FOLDER_STUDIES
from process import PROJECT, DrillError, attempt, run
from scale import SCALE_STUDIES, Study
from server import programs
from workloads import ROWS, Row, measure_row

STUDIES = SCALE_STUDIES | FOLDER_STUDIES


def describe(bench: Bench) -> dict[str, str]:
    cores = len(os.sched_getaffinity(0))
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    vendor = re.search(
        r"\d+\.\d+\.\d+-MariaDB", attempt(programs(SERIES) / "mariadb-backup", "--version").stderr
    )
    return {
        "Processor": f"{cores} cores of {model[1] if model else platform.machine()}",
        "Memory": f"{os.sysconf('SC_PHYS_PAGES') * os.sysconf('SC_PAGE_SIZE') >> 30} GiB",
        "File system": run("df", "--output=fstype", bench.folder).split()[-1],
        "Kernel": platform.release(),
        "Vendor": f"mariadb-backup {vendor[0] if vendor else SERIES}",
        "User": "an ordinary one",
        "Repeats": f"best of {bench.repeats}",
    }


def save(prefix: Path, machine: dict[str, str], rows: list[Row], study: Study) -> None:
    prefix.parent.mkdir(parents=True, exist_ok=True)
    results = {"machine": machine, "rows": [asdict(row) for row in rows], "scale": asdict(study)}
    Path(f"{prefix}.json").write_text(json.dumps(results, indent=1) + "\n")
    Path(f"{prefix}.md").write_text(report.markdown(machine, rows, study))
    if rows:
        Path(f"{prefix}.svg").write_text(report.chart(rows))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        default=["rows"],
        help=f"`rows` (the default) or some of {', '.join(ROWS)};"
        f" `scale` or some of {', '.join(STUDIES)}",
    )
    parser.add_argument("--tool", default=str(PROJECT / "build" / "xbprepare"))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cache", choices=("warm", "cold", "both"), default="cold")
    parser.add_argument(
        "--no-vendor", action="store_true", help="time only xbprepare and the floor"
    )
    parser.add_argument(
        "--work",
        type=Path,
        default=PROJECT / "build" / "bench",
        help="a folder on the disk to measure",
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=PROJECT / "build" / "bench" / "results",
        help="the results' path, before .json, .md and .svg",
    )
    args = parser.parse_args()
    groups = {"rows": list(ROWS), "scale": list(STUDIES)}
    args.names = [name for word in args.names for name in groups.get(word, [word])]
    if unknown := set(args.names) - ROWS.keys() - STUDIES.keys():
        parser.error(f"there is no benchmark named {unknown.pop()}")
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    return args


def main() -> int:
    args = parse_arguments()
    args.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(args.tool, args.work.resolve(), args.repeats)
    machine = describe(bench)
    if machine["File system"] in ("tmpfs", "ramfs"):
        sys.exit(f"{args.work} is in memory; give --work a folder on a disk")
    caches = ("warm", "cold") if args.cache == "both" else (args.cache,)
    rows: list[Row] = []
    study, status = Study(), 0
    for name in args.names:
        try:
            if name in STUDIES:
                STUDIES[name](bench, study)
            else:
                rows += [measure_row(bench, name, cache, not args.no_vendor) for cache in caches]
        except DrillError as error:
            print(f"FAILED {name}: {error}", file=sys.stderr)
            status = 1
        save(args.output, machine, rows, study)
    print(report.markdown(machine, rows, study))
    return status


if __name__ == "__main__":
    sys.exit(main())
