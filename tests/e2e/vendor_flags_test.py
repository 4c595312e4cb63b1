"""Scripts that were written for mariadb-backup, xtrabackup and innobackupex."""

import os
import subprocess
import unittest

import support

import judge

XBCRYPT_KEY = "0123456789abcdef0123456789abcdef"

# What such scripts look like, with only the program's name left open.
WRAPPER = """
set -eu
step() {
  "$BACKUP" "$@" 2>log
  tail -n 1 log | grep -q 'completed OK!$'
}
step --prepare --apply-log-only --use-memory=100M --target-dir=base
for inc in inc1 inc2; do
  step --prepare --use_memory 1G --parallel 2 --no-version-check --galera-info \
    --open-files-limit=20000 --user root --password=secret --target-dir base --incremental-dir=$inc
done
step --defaults-file=my.cnf --copy-back --target-dir=base
"""


def packed_files(folder):
    return [file for file in folder.rglob("*") if file.suffix in (".qp", ".xbcrypt")]


class Vendor(support.Case):
    def completes(self, *words, **options):
        result = support.run_text(*words, **options)
        self.assertEqual((result.status, result.stdout), (0, ""), result)
        self.assertTrue(result.stderr.endswith("completed OK!\n"), result)
        return result

    def fails(self, status, message, *words):
        result = support.run_text(*words)
        self.assertEqual(result.status, status, result)
        self.assertIn(message, result.stderr)
        self.assertNotIn("completed OK", result.stderr)
        return result


class Preparing(Vendor):
    def test_a_wrapper_script_gives_a_data_directory_that_a_server_accepts(self):
        chain = self.chain("10.11/small")
        for folder in chain.sets:
            support.tools.point_at_local_files(chain.record, folder)
        (chain.folder / "my.cnf").write_text(f"[mysqld]\ndatadir={self.folder}/data\n")
        before = [support.snapshot(folder) for folder in chain.incrementals]

        environment = {**os.environ, "BACKUP": support.PROGRAM}
        done = subprocess.run(["sh", "-c", WRAPPER], cwd=chain.folder, env=environment)

        self.assertEqual(done.returncode, 0, (chain.folder / "log").read_text())
        self.assertEqual([support.snapshot(folder) for folder in chain.incrementals], before)
        self.assertEqual(judge.judge_datadir(chain.record, self.folder / "data"), [])

    def test_the_innobackupex_form_does_what_apply_does(self):
        ours, theirs = self.chain("pxb-2.4/busy"), self.chain("pxb-2.4/busy")
        self.succeed("apply", *ours.sets[:2])
        self.completes("--apply-log", "--redo-only", theirs.base)
        self.completes("--apply-log", theirs.base, f"--incremental-dir={theirs.sets[1]}")
        self.assertEqual(support.snapshot(theirs.base), support.snapshot(ours.base))

        data = self.folder / "data"
        self.completes("--no-defaults", "--move-back", theirs.base, "--datadir", data)
        self.assertEqual(support.snapshot(data)["ibdata1"], support.snapshot(ours.base)["ibdata1"])
        self.assertFalse((theirs.base / "ibdata1").exists())

    def test_a_refusal_is_never_completed_ok(self):
        chain = self.chain("10.11/small")
        prepare = ["--prepare", f"--target-dir={chain.base}", *chain.keys]
        before = support.snapshot(chain.folder)
        self.fails(1, "chain-gap", *prepare, f"--incremental-dir={chain.sets[2]}")
        self.fails(2, "FOR EXPORT", *prepare, "--export")
        self.fails(2, "XA ROLLBACK", *prepare, "--rollback-xa")
        self.fails(2, "takes no backups", "--backup", f"--target-dir={chain.base}")
        self.fails(2, "did you mean --incremental-dir?", *prepare, "--incremental-basedir=x")
        self.fails(2, "has an empty value", *prepare, "--incremental-dir=")
        self.fails(2, "give one of", *prepare, "--copy-back")
        self.fails(2, "give one of", f"--target-dir={chain.base}")
        self.fails(2, "name one backup", "--prepare")
        self.fails(2, "name one backup", *prepare, chain.sets[1])
        self.fails(2, "say where", "--copy-back", "--no-defaults", chain.base)
        self.assertEqual(support.snapshot(chain.folder), before)

    def test_a_secret_is_never_repeated(self):
        for word in ("--pasword=hunter2", "-phunter2", "--encrypt-key=hunter2"):
            result = self.fails(2, "usage", "--prepare", self.folder, word)
            self.assertNotIn("hunter2", result.stderr)


class Unpacking(Vendor):
    def test_decompress_gives_the_files_that_apply_reads_anyway(self):
        chain = self.chain("mariadb-10.4/compress")
        self.succeed("apply", *chain.sets, "--output", self.folder / "direct")
        packed = packed_files(chain.base)
        packed[0].chmod(0o640)

        self.completes("--decompress", f"--target-dir={chain.base}", "--remove-original")

        self.assertEqual(packed_files(chain.base), [])
        self.assertEqual(packed[0].with_suffix("").stat().st_mode & 0o777, 0o640)
        self.assertFalse((chain.base / ".xbprepare").exists())
        self.succeed("apply", *chain.sets)
        self.assertEqual(support.snapshot(chain.base), support.snapshot(self.folder / "direct"))

    def test_decompress_leaves_a_prepared_backup_as_it_is(self):
        chain = self.chain("mariadb-10.4/compress")
        packed = packed_files(chain.base)
        self.completes("--decompress", chain.base)
        self.assertEqual(sorted(packed_files(chain.base)), sorted(packed))
        self.completes("--prepare", chain.base)
        # As if an incremental had dropped the table.
        next(chain.base.glob("*/*.ibd")).unlink()
        before = support.snapshot(chain.base)
        result = self.completes("--decompress", "--remove-original", chain.base)
        self.assertIn("already prepared", result.stderr)
        self.assertEqual(support.snapshot(chain.base), before)

    def test_a_packed_file_stays_if_its_plain_name_is_taken(self):
        chain = self.chain("mariadb-10.4/compress")
        (chain.base / "ibdata1").write_text("left by a run that was killed")
        result = self.completes("--decompress", "--remove-original", chain.base)
        self.assertIn("warning[not-checked]", result.stderr)
        self.assertEqual(packed_files(chain.base), [chain.base / "ibdata1.qp"])
        self.assertEqual((chain.base / "ibdata1").read_text(), "left by a run that was killed")

    def test_a_cut_file_stops_it_before_any_change(self):
        chain = self.chain("mariadb-10.4/compress")
        os.truncate(chain.base / "ibdata1.qp", 5000)
        before = support.snapshot(chain.base)
        self.fails(1, "packed-damaged", "--decompress", "--remove-original", chain.base)
        self.assertEqual(support.snapshot(chain.base), before)
        self.fails(1, "not-a-backup", "--decompress", self.folder)

    def test_decrypt_takes_the_key_or_its_file(self):
        first, second = self.chain("pxb-2.4/encrypt"), self.chain("pxb-2.4/encrypt")
        (self.folder / "key").write_text(XBCRYPT_KEY)
        decrypt = ["--decrypt=AES256", "--remove-original"]
        before = support.snapshot(first.base)
        self.fails(3, "key-missing", *decrypt, first.base)
        self.fails(3, "key-wrong", *decrypt, first.base, f"--encrypt-key={XBCRYPT_KEY[::-1]}")
        self.assertEqual(support.snapshot(first.base), before)

        self.completes(*decrypt, first.base, f"--encrypt-key={XBCRYPT_KEY}")
        self.completes("--decompress", first.base)
        self.completes(
            *decrypt, "--decompress", second.base, "--encrypt-key-file", self.folder / "key"
        )

        self.assertEqual(packed_files(first.base), [])
        self.assertEqual(support.snapshot(first.base), support.snapshot(second.base))
        self.succeed("verify", first.base)


if __name__ == "__main__":
    unittest.main()
