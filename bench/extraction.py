"""Times `extract` of one table from an unprepared chain, beside a warm server's own dump of it."""

from __future__ import annotations

import json
from pathlib import Path

import contents
from chain import Chain
from floor import Least
from jobs import SERIES, Bench, Job, Sample
from measure import settle, timed
from process import DrillError, run
from rows import loading
from server import Server, programs

DATABASE, TABLE = "shop", "w0"


def judge(chain: Chain, script: Path) -> None:
    with loading.rescue_server(chain) as server:
        server.sql(f"CREATE DATABASE {DATABASE}")
        loading.load(server, script, DATABASE)
        found = contents.tables(server)
    key = f"table `{DATABASE}`.`{TABLE}`"
    if found[key] != chain.sets[chain.path_to()[-1]]["contents"][key]:
        raise DrillError(f"the extracted table is wrong: {found[key]}")


def time_ours(bench: Bench, job: Job, sets: list[Path]) -> Sample:
    work, timings = sets[0].parent, []
    script = work / "extracted.sql"
    words = ["extract", *map(str, sets), f"--table={DATABASE}.{TABLE}", f"--output={script}"]
    for _ in range(bench.repeats):
        script.unlink(missing_ok=True)
        settle(work, "warm")
        timing = timed([[bench.program, *words, "--json"]], work)
        report = json.loads(timing.output)
        timing.bytes_read, timing.bytes_written = report["bytes_read"], report["bytes_written"]
        timings.append(timing)
    judge(job.recorded(), script)
    tablespace = sets[0] / DATABASE / f"{TABLE}.ibd"
    bench.least[job] = Least(tablespace.stat().st_size, script.stat().st_size)
    return Sample.of(timings, ())


def time_dump(bench: Bench, job: Job, sets: list[Path]) -> Sample:
    """Neither the prepare nor the server's start is timed, nor the dump that warms it."""
    work = sets[0].parent
    run(bench.program, "apply", *sets)
    with Server(SERIES, sets[0], job.recorded().options) as server:
        dump = [
            str(programs(SERIES) / "mariadb-dump"),
            "--no-defaults",
            f"--socket={server.socket}",
            "--user=root",
            f"--result-file={work / 'dumped.sql'}",
            DATABASE,
            TABLE,
        ]
        timings = [timed([dump], work) for _ in range(bench.repeats + 1)]
    return Sample.of(timings[1:], ())


def time_both(bench: Bench, job: Job, with_dump: bool) -> tuple[Sample, Sample | None]:
    with bench.fresh_copy(job, job.recorded()) as sets:
        return time_ours(bench, job, sets), time_dump(bench, job, sets) if with_dump else None
