"""Times `extract` beside a warm server's dump, and `verify` beside its CHECK TABLE."""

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


def time_check_table(bench: Bench, job: Job) -> Sample:
    """The server's pool holds all the data, and the first check, which fills it, is not timed."""
    chain = job.recorded()
    with bench.fresh_copy(job, chain) as (base,):
        with Server(SERIES, base, [*chain.options, "--innodb-buffer-pool-size=3G"]) as server:
            tables = ", ".join(name for name, in server.sql("SHOW TABLES", DATABASE))
            check = [*map(str, server.client), DATABASE, f"--execute=CHECK TABLE {tables} EXTENDED"]
            timings = [timed([check], base.parent) for _ in range(bench.repeats + 1)]
    return Sample.of(timings[1:], ())


def time_extract(bench: Bench, job: Job, with_dump: bool) -> tuple[Sample, Sample | None]:
    with bench.fresh_copy(job, job.recorded()) as sets:
        return time_ours(bench, job, sets), time_dump(bench, job, sets) if with_dump else None
