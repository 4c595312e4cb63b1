"""What a running database holds, in a form that can be stored and compared."""

from __future__ import annotations

from collections.abc import Collection

from server import Server

SYSTEM_SCHEMAS = "('mysql', 'sys', 'information_schema', 'performance_schema')"


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def definitions(server: Server) -> dict[str, str]:
    """Triggers, routines, users and prepared transactions."""
    rows = server.sql(
        f"""
        SELECT 'trigger', trigger_name, MD5(action_statement) FROM information_schema.triggers
          WHERE trigger_schema NOT IN {SYSTEM_SCHEMAS};
        SELECT 'routine', name, MD5(body) FROM mysql.proc WHERE db NOT IN {SYSTEM_SCHEMAS};
        SELECT 'user', user, '' FROM mysql.global_priv WHERE host = '%'"""
    )
    found = {f"{kind} {name}": digest for kind, name, digest in rows}
    return found | {f"xa {row[-1]}": "" for row in server.sql("XA RECOVER")}


def tables(server: Server, absent: Collection[str] = ()) -> dict[str, str]:
    """Schemas, views, and tables with a digest of their rows, but for those named as absent."""
    found = {}
    names = []
    schemas = server.sql(
        "SELECT schema_name FROM information_schema.schemata"
        f" WHERE schema_name NOT IN {SYSTEM_SCHEMAS}"
    )
    for (schema,) in schemas:
        found[f"schema {schema}"] = ""
        for name, kind in server.sql(f"SHOW FULL TABLES FROM {quoted(schema)}"):
            if kind == "VIEW":
                found[f"view {quoted(schema)}.{quoted(name)}"] = ""
            elif name not in absent:
                names.append(f"{quoted(schema)}.{quoted(name)}")
    if names:
        rows = server.sql(
            ";".join(f"SELECT COUNT(*) FROM {t}; CHECKSUM TABLE {t} EXTENDED" for t in names)
        )
        for table, count, checksum in zip(names, rows[0::2], rows[1::2], strict=True):
            found[f"table {table}"] = f"{count[0]} rows, checksum {checksum[1]}"
    return found
