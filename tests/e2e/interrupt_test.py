"""Runs that are cut off by real signals and a real full disk, and runs in tight surroundings."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time
import unittest

import support  # makes the next ones importable

import tools
from process import DrillError, Skipped
from server import Server, programs

SERIES = ("10.5", "10.11", "11.8")
NOBODY = 65534
KILLS = int(os.environ.get("INTERRUPT_KILLS", 40))
is_root = os.geteuid() == 0


def without_state(snapshot):
    return {name: content for name, content in snapshot.items() if ".xbprepare" not in name}


def start(words):
    return subprocess.Popen(
        [support.PROGRAM, *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def stop_when(words, condition, signal_number=signal.SIGKILL):
    """Sends the signal as soon as the condition holds, unless the run has ended by then."""
    with start(words) as process:
        while process.poll() is None and not condition():
            pass
        process.send_signal(signal_number)


def holds_fence(folder):
    try:
        with (folder / "ib_logfile0").open("rb") as log:
            return log.read(9) == b"xbprepare"
    except FileNotFoundError:
        return False


class Interrupt(support.Case):
    def words(self, chain):
        return ["apply", *chain.sets, *chain.keys]

    def clean_result(self, name="10.11/small"):
        chain = self.chain(name)
        self.succeed(*self.words(chain))
        return support.snapshot(chain.base)

    def renew(self, chain, original):
        shutil.rmtree(chain.base)
        support.copy_tree(original.base, chain.base)

    def mount(self, *options, on=None):
        """Skips the test where this user cannot mount."""
        folder = on or self.folder / "mounted"
        folder.mkdir(exist_ok=True)
        done = subprocess.run(["mount", *map(str, options), folder], capture_output=True, text=True)
        if done.returncode != 0:
            self.skipTest(f"cannot mount: {done.stderr.strip()}")
        self.addCleanup(subprocess.run, ["umount", folder], check=True)
        return folder

    def assert_not_mistaken(self, chain, before, after):
        """Whether the base is unfinished; if it is, verify must say so."""
        if without_state(support.snapshot(chain.base)) in (before, after):
            return False
        self.refuse(1, "unfinished", "verify", chain.base, *chain.keys)
        return True

    def test_a_run_that_is_killed_again_and_again_ends_with_the_clean_result(self):
        chance = random.Random(1)
        original, chain = self.chain("10.11/small"), self.chain("10.11/small")
        before, after = support.snapshot(chain.base), self.clean_result()
        began = time.monotonic()
        self.succeed(*self.words(chain))
        seconds = time.monotonic() - began

        kills = unfinished = 0
        while kills < KILLS or (unfinished < 3 and kills < 10 * KILLS):
            self.renew(chain, original)
            for _ in range(chance.randint(1, 3)):
                moment = time.monotonic() + chance.uniform(0, seconds)
                # Most of so short a run is reading, so every other kill waits for the writing.
                waits = kills % 2
                stop_when(
                    self.words(chain),
                    lambda: holds_fence(chain.base) if waits else time.monotonic() > moment,
                    chance.choice([signal.SIGKILL] * 4 + [signal.SIGINT, signal.SIGTERM]),
                )
                kills += 1
                unfinished += self.assert_not_mistaken(chain, before, after)
            self.succeed(*self.words(chain))
            self.assertEqual(support.snapshot(chain.base), after)

        print(f"\n{kills} kills, of which {unfinished} left the base unfinished")
        self.assertGreaterEqual(unfinished, 3)
        for ours, theirs in zip(chain.incrementals, original.incrementals):
            self.assertEqual(support.snapshot(ours), support.snapshot(theirs))
        self.assertEqual(chain.judge(chain.base), [])

    def stop_half_way(self, words, folder, renew):
        for _ in range(100):
            stop_when(words, lambda: holds_fence(folder))
            if holds_fence(folder):
                return
            renew()
        self.fail("no run was caught half-way")

    def unfinished(self, name):
        """Stopped once the vendor's prepare is fenced off too, and before anything is published."""
        original, chain = self.chain(name), self.chain(name)
        for _ in range(100):
            stop_when(self.words(chain), lambda: holds_fence(chain.base))
            fences = [*chain.base.glob("*_checkpoints"), chain.base / "backup-my.cnf"]
            if holds_fence(chain.base) and all("unfinished" in f.read_text() for f in fences):
                return chain
            self.renew(chain, original)
        self.fail("no run was caught half-way")

    def assert_no_server_starts(self, chain, datadir):
        with self.assertRaisesRegex(DrillError, "did not start.*InnoDB"):
            with Server(chain.record.judge_series, datadir, chain.record.options):
                pass

    def assert_fails(self, command):
        done = subprocess.run(command, capture_output=True, timeout=120)
        self.assertNotEqual(done.returncode, 0, command)

    def need_programs(self, series):
        try:
            programs(series)
        except Skipped as reason:
            self.skipTest(str(reason))

    def test_a_server_and_the_vendors_prepare_refuse_an_unfinished_base(self):
        for series in SERIES:
            with self.subTest(series):
                self.need_programs(series)
                chain = self.unfinished(f"{series}/small")
                self.assert_no_server_starts(chain, chain.base)

                # The vendor's prepare changes an incremental even when it refuses it.
                spare = self.chain(f"{series}/small")
                before = support.snapshot(chain.base)
                for command in tools.vendor_commands(
                    chain.record, [chain.base, *spare.incrementals]
                ):
                    self.assert_fails(command)
                # Without backup-my.cnf it refuses too, but not before it has moved in a .new.
                for command in tools.vendor_commands(chain.record, [chain.base, spare.sets[1]]):
                    self.assert_fails([word for word in command if "--defaults-file" not in word])
                self.assertEqual(support.snapshot(chain.base), before)
                tools.vendor_prepare(spare.record, [spare.base])  # it does work on a good base

                self.succeed(*self.words(chain))
                self.assertEqual(chain.judge(chain.base), [])

    def test_a_server_refuses_an_unfinished_base_of_an_older_producer(self):
        for name in ("mariadb-10.4/rotate_during_inc", "pxb-2.4/rotate_during_inc"):
            with self.subTest(name):
                chain = self.unfinished(name)
                self.need_programs(chain.record.judge_series)
                self.assert_no_server_starts(chain, chain.base)
                self.succeed(*self.words(chain))
                self.assertEqual(chain.judge(chain.base), [])

    def test_a_server_refuses_an_unfinished_data_directory(self):
        for series in SERIES:
            with self.subTest(series):
                self.need_programs(series)
                chain = self.chain(f"{series}/small")
                datadir = chain.folder / "datadir"
                words = ["restore", *chain.sets, *chain.keys, "--datadir", datadir]
                self.stop_half_way(words, datadir, lambda: shutil.rmtree(datadir))
                support.copy_tree(datadir, chain.folder / "copy")
                self.assert_no_server_starts(chain, chain.folder / "copy")
                self.succeed(*words)
                self.assertEqual(chain.judge(datadir), [])

    def test_a_disk_that_is_too_full_is_reported_and_then_the_run_is_finished(self):
        after = self.clean_result()
        original = self.chain("10.11/small")
        before = support.snapshot(original.base)
        disk = self.mount("-t", "tmpfs", "-o", "size=32m", "none")
        chain = self.chain("10.11/small")
        chain.sets[0] = chain.base = disk / "base"

        refusals = 0
        for free_kib in (0, 4, 64, 256, *range(512, 16384, 512)):
            shutil.rmtree(chain.base, ignore_errors=True)
            support.copy_tree(original.base, chain.base)
            with (disk / "filler").open("wb") as filler:
                os.posix_fallocate(
                    filler.fileno(), 0, shutil.disk_usage(disk).free - free_kib * 1024
                )
            result = support.run(*self.words(chain))
            (disk / "filler").unlink()
            if result.status == 0:
                break
            refusals += 1
            self.assertEqual((result.status, result.codes("error")), (3, {"no-space"}), result)
            self.assertEqual(support.snapshot(chain.base), before)
        self.assertEqual(support.snapshot(chain.base), after)
        self.assertGreater(refusals, 3)

    def test_a_disk_that_fills_up_half_way_is_reported_and_then_the_run_is_finished(self):
        after = self.clean_result()
        chain = self.unfinished("10.11/small")
        disk = self.mount("-t", "tmpfs", "-o", "size=32m", "none")
        support.copy_tree(chain.base, disk / "base")
        chain.sets[0] = chain.base = disk / "base"

        with (disk / "filler").open("wb") as filler:
            os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(disk).free)
            result = support.run(*self.words(chain))
        (disk / "filler").unlink()
        # If the kill came after the last page was written, the rest needs no room.
        if result.status != 0:
            self.assertEqual((result.status, result.codes("error")), (3, {"no-space"}), result)
            self.refuse(1, "unfinished", "verify", chain.base, *chain.keys)
        self.succeed(*self.words(chain))
        self.assertEqual(support.snapshot(chain.base), after)

    @unittest.skipUnless(is_root, "only root can give files away")
    def test_root_keeps_the_owner_and_mode_of_the_base(self):
        chain = self.chain("10.11/small")
        for path in (chain.base, *chain.base.rglob("*")):
            os.chown(path, NOBODY, NOBODY - 1)
            path.chmod(0o750 if path.is_dir() else 0o640)
        self.succeed(*self.words(chain), "--output", self.folder / "output", umask=0o077)
        self.succeed(*self.words(chain), "--keep-displaced", umask=0o077)

        for root in (chain.base, self.folder / "output"):
            for path in (root, *root.rglob("*")):
                status = path.stat()
                self.assertEqual(
                    (status.st_uid, status.st_gid, oct(status.st_mode & 0o7777)),
                    (NOBODY, NOBODY - 1, oct(0o750 if path.is_dir() else 0o640)),
                    path,
                )

    def test_a_file_that_may_not_be_written_is_noticed_before_anything_changes(self):
        for name in (".", "shop", "shop/busy.ibd", "ibdata1"):
            with self.subTest(name):
                chain = self.chain("10.11/small")
                program = shutil.copy(support.PROGRAM, chain.folder)
                if is_root:
                    subprocess.run(["chown", "-R", str(NOBODY), self.folder], check=True)
                subprocess.run(["chmod", "a-w", chain.base / name], check=True)
                before = support.snapshot(chain.base)
                user = NOBODY if is_root else None
                self.refuse(3, "permission", *self.words(chain), user=user, executable=program)
                self.assertEqual(support.snapshot(chain.base), before)

    def test_64_open_files_are_enough_for_any_number_of_threads(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

        for name in ("10.11/small", "pxb-2.4/rotate_during_inc"):
            with self.subTest(name):
                chain = self.chain(name)
                words = [*chain.sets, *chain.keys, "--threads", 64]
                self.succeed("verify", *words, preexec_fn=limit)
                self.succeed("restore", *words, "--datadir", chain.folder / "d", preexec_fn=limit)
                self.succeed("apply", *words, preexec_fn=limit)
                self.assertEqual(support.snapshot(chain.base), self.clean_result(name))

    def test_a_read_only_mount_can_be_verified_and_restored_from(self):
        for name in ("10.11/small", "10.11/small_streams"):
            with self.subTest(name):
                chain = self.chain(name)
                self.mount("--bind", "-o", "ro", chain.folder, on=chain.folder)
                with self.assertRaises(OSError):
                    (chain.folder / "probe").touch()
                self.succeed("verify", *chain.sets, *chain.keys)
                self.succeed("inspect", *chain.sets, *chain.keys)
                self.succeed(*self.words(chain), "--output", self.folder / chain.folder.name)
                if chain.base.is_dir():
                    self.refuse(3, "permission", *self.words(chain))


if __name__ == "__main__":
    unittest.main()
