"""Running programs, and the two ways in which a drill can stop short."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Callable
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
RUN_LIMIT_S = 1200
WAIT_LIMIT_S = 120


class DrillError(Exception):
    """A step failed; the text says which and why."""


class Skipped(Exception):
    """The case cannot be tried here; the text says why."""


def attempt(*command: object, stdin: str | None = None) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    try:
        return subprocess.run(
            words,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=RUN_LIMIT_S,
        )
    except subprocess.TimeoutExpired:
        raise DrillError(f"{Path(words[0]).name} did not end in {RUN_LIMIT_S} s") from None
    except OSError as error:
        raise DrillError(f"cannot start {words[0]}: {error.strerror}") from None


def run(*command: object, stdin: str | None = None) -> str:
    """The output of a program that must succeed."""
    done = attempt(*command, stdin=stdin)
    if done.returncode != 0:
        lines = (done.stdout + done.stderr).strip().splitlines()
        said = [line for line in lines if "error" in line.lower()][:3] or lines[-3:]
        raise DrillError(f"{Path(done.args[0]).name} exited {done.returncode}: " + " | ".join(said))
    return done.stdout


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + WAIT_LIMIT_S
    while not condition():
        if time.monotonic() > deadline:
            raise DrillError(f"waited in vain for {what}")
        time.sleep(0.05)
