"""What the end-to-end tests share: real chains, the program under test, and a real server.

    class Apply(support.Case):
        def test_small(self):
            chain = self.chain("10.11/small")
            self.succeed("apply", *chain.sets, *chain.keys)
            self.assertEqual(chain.judge(chain.base), [])

Importing this module also makes the modules of tests/drill importable.
"""

from __future__ import annotations

import hashlib
import json
import os
import struct
import subprocess
import sys
import tempfile
import unittest
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parents[2]
sys.path.append(str(PROJECT / "tests" / "drill"))

import judge  # noqa: E402
import library  # noqa: E402
import tools  # noqa: E402
from chain import Chain  # noqa: E402
from process import Skipped  # noqa: E402

PROGRAM = str(Path(os.environ.get("XBPREPARE") or PROJECT / "build" / "xbprepare").resolve())
RUN_LIMIT_S = 300


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def report(self) -> Any:
        """The object that --json printed."""
        return json.loads(self.stdout)

    def findings(self, severity: str | None = None) -> list[dict[str, Any]]:
        return [f for f in self.report["findings"] if severity in (None, f["severity"])]

    def codes(self, severity: str | None = None) -> set[str]:
        return {finding["code"] for finding in self.findings(severity)}

    def __str__(self) -> str:
        return f"exited {self.status}\n{self.stdout[-3000:]}\n{self.stderr[-3000:]}"


def run_text(*words: object, prefix: tuple[object, ...] = (), **options: Any) -> Result:
    """Runs the program. `prefix` is a command that starts it; `options` go to subprocess.run."""
    done = subprocess.run(
        [str(word) for word in (*prefix, PROGRAM, *words)],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=RUN_LIMIT_S,
        **options,
    )
    return Result(done.returncode, done.stdout, done.stderr)


def run(*words: object, **options: Any) -> Result:
    """The same, with --json."""
    return run_text(*words, "--json", **options)


def snapshot(root: Path) -> dict[str, str]:
    """The names and contents at and below a path, but not their times or modes."""

    def content(path: Path) -> str:
        if path.is_symlink():
            return f"link to {os.readlink(path)}"
        return hashlib.sha1(path.read_bytes()).hexdigest() if path.is_file() else "folder"

    return {str(path.relative_to(root)): content(path) for path in (root, *root.rglob("*"))}


def stream_of(path: str, content: bytes) -> bytes:
    """One file as an xbstream."""

    def chunk(kind: bytes) -> bytes:
        return b"XBSTCK01\0" + kind + struct.pack("<I", len(path)) + path.encode()

    payload = struct.pack("<QQI", len(content), 0, zlib.crc32(content)) + content
    return chunk(b"P") + payload + chunk(b"E")


def copy_tree(source: Path, target: Path) -> None:
    subprocess.run(["cp", "-a", "--sparse=always", source, target], check=True)


class Copy:
    """A chain that one test may change."""

    def __init__(self, name: str, folder: Path) -> None:
        copy_tree(library.fixture(name).folder, folder)
        self.folder = folder
        self.record = Chain(folder)
        self.keys = tools.key_options(self.record)
        paths = [folder / name for name in self.record.path_to()]
        self.sets = [path if path.exists() else path.with_suffix(".xbstream") for path in paths]
        self.base, *self.incrementals = self.sets

    def judge(self, prepared: Path, up_to: str | None = None) -> list[str]:
        """What a real server finds wrong with a copy of `prepared`, as the state at a backup."""
        try:
            return judge.judge(self.record, prepared, up_to)
        except Skipped as reason:
            raise unittest.SkipTest(str(reason)) from None


class Case(unittest.TestCase):
    """Each test has a temporary folder of its own, `self.folder`."""

    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="e2e-")).resolve()
        self.addCleanup(subprocess.run, ["rm", "-rf", self.folder], check=True)
        self.addCleanup(subprocess.run, ["chmod", "-R", "u+rwX", self.folder], check=True)

    def chain(self, name: str) -> Copy:
        """A new copy of a fixture such as "10.11/small"."""
        return Copy(name, Path(tempfile.mkdtemp(dir=self.folder)) / Path(name).name)

    def succeed(self, *words: object, **options: Any) -> Result:
        result = run(*words, **options)
        self.assertEqual(result.status, 0, result)
        return result

    def refuse(self, status: int, code: str, *words: object, **options: Any) -> Result:
        """The command must exit with `status`, and report an error with `code`."""
        result = run(*words, **options)
        self.assertEqual(result.status, status, result)
        self.assertIn(code, result.codes("error"), result)
        return result
