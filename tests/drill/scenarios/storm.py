"""Random DDL, from a seed."""

from __future__ import annotations

import random

from recorder import Recorder
from scenarios.common import KEYS, churn, create
from scenarios.registry import Scenario


def storm(seed: int) -> Scenario:
    """Random DDL and writes over six names, between and during five backups."""

    def play(db: Recorder) -> None:
        dice, names = random.Random(seed), list("abcdef")
        live = set(names[:4])

        def statement() -> str:
            table, free = dice.choice(sorted(live)), sorted(set(names) - live)
            other, move = dice.choice(sorted(live - {table})), dice.random()
            if move < 0.3 and free:
                live.add(new := dice.choice(free))
                if move < 0.15:
                    return create(
                        new,
                        dice.choice((0, 40, 1500)),
                        f"ENCRYPTED={dice.choice(('YES', 'DEFAULT'))}",
                    )
                live.remove(table)
                return f"RENAME TABLE {table} TO {new}"
            if move < 0.4 and len(live) > 2:
                live.remove(table)
                return f"DROP TABLE {table}"
            return dice.choice(
                (
                    f"RENAME TABLE {table} TO spare, {other} TO {table}, spare TO {other}",
                    f"TRUNCATE {table}",
                    f"OPTIMIZE TABLE {table}",
                    f"ALTER TABLE {table} FORCE, ALGORITHM=COPY",
                    churn(table, dice.randint(1, 9)),
                    churn(table, dice.randint(1, 9)),
                )
            )

        def burst() -> None:
            db.sql(";".join(statement() for _ in range(dice.randint(1, 4))))

        db.sql(";".join(create(table, 1200, "ENCRYPTED=YES") for table in sorted(live)))
        db.sql(";".join(create(f"mark{n}", 1) for n in range(3)))
        db.flush()
        for _ in range(5):
            burst()
            if dice.random() < 0.7:
                db.flush()
            db.backup(early=burst, after={f"shop/mark{n}.ibd": burst for n in range(3)})

    return Scenario("storms", play, (*KEYS, "--innodb-encrypt-tables=ON"))
