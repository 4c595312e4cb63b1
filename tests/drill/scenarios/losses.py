"""DDL during a backup that makes mariadb-backup itself delete the copy of a living table.

From 10.11 on it ends by replaying the DDL that ran meanwhile on the copies that it has made. It
deletes by name, so a DROP also hits what was created under that name afterwards.
"""

from __future__ import annotations

from recorder import Recorder
from scenarios.common import create
from scenarios.registry import scenario

WITH_DDL_LOG = ("10.11", "11.8")


@scenario("losses", series=WITH_DDL_LOG)
def myisam_recreated(db: Recorder) -> None:
    """A MyISAM table is dropped and created before its copy. Only the stream shows its loss."""
    table = create("t", 50, "ENGINE=MyISAM")
    db.sql(table)
    db.backup(early=f"DROP TABLE t; {table}")


@scenario("losses", series=WITH_DDL_LOG)
def engine_replaced(db: Recorder) -> None:
    """A MyISAM table takes a dropped Aria table's name, and loses its .frm. The stream has it."""
    db.sql(create("t", 50, "ENGINE=Aria TRANSACTIONAL=0"))
    db.backup(early=f"DROP TABLE t; {create('t', 60, 'ENGINE=MyISAM')}")


@scenario("losses", series=WITH_DDL_LOG)
def database_recreated(db: Recorder) -> None:
    """A database is dropped and created, and keeps only its db.opt. The stream has it all."""
    database = f"CREATE DATABASE again; {create('again.t', 50)}"
    db.sql(database)
    db.flush()
    db.backup(after={"again/t.ibd": f"DROP DATABASE again; {database}"})
