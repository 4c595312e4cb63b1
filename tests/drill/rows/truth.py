"""What a server shows of its tables, views and triggers, beyond their checksums."""

from __future__ import annotations

import hashlib
import subprocess

from contents import SYSTEM_SCHEMAS, quoted
from server import Server

PLAIN_SESSION = "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = ''"
END = "<end of a table>"


def shown(server: Server) -> dict[str, str]:
    """SHOW CREATE of each table and view, and each trigger's properties."""
    objects = server.sql(
        f"{PLAIN_SESSION}; SELECT table_schema, table_name,"
        " IF(table_type = 'VIEW', 'view', 'table')"
        f" FROM information_schema.tables WHERE table_schema NOT IN {SYSTEM_SCHEMAS}"
    )
    names = [(kind, f"{quoted(schema)}.{quoted(name)}") for schema, name, kind in objects]
    rows = server.sql(";".join([PLAIN_SESSION, *(f"SHOW CREATE {k} {n}" for k, n in names)]))
    found = {f"{k} {n}": " ".join(row[1:]) for (k, n), row in zip(names, rows, strict=True)}
    triggers = server.sql(
        f"{PLAIN_SESSION}; SELECT trigger_schema, trigger_name, event_object_table, action_timing,"
        " event_manipulation, action_order, action_statement, sql_mode, definer,"
        " character_set_client, collation_connection FROM information_schema.triggers"
        f" WHERE trigger_schema NOT IN {SYSTEM_SCHEMAS}"
    )
    return found | {f"trigger {quoted(s)}.{quoted(n)}": " ".join(rest) for s, n, *rest in triggers}


def digests(server: Server, tables: list[str]) -> dict[str, str]:
    """Of the rows as the client prints them, which is the same however a server stores them."""
    script = "".join(f"SELECT * FROM {table}; SELECT '{END}';" for table in tables)
    output = subprocess.run(
        server.client, input=f"{PLAIN_SESSION}; {script}".encode(), capture_output=True, check=True
    ).stdout
    return {
        table: hashlib.sha1(b"\n".join(sorted(rows.split(b"\n")))).hexdigest()
        for table, rows in zip(tables, output.split(f"{END}\n".encode()))
    }


def read(server: Server) -> dict[str, dict[str, str]]:
    """For a backup's entry in chain.json."""
    definitions = shown(server)
    tables = [key.removeprefix("table ") for key in definitions if key.startswith("table ")]
    return {"shown": definitions, "digests": digests(server, tables)}
