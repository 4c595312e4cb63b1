"""Scripts that were written for mariadb-backup, xtrabackup and innobackupex."""

import os
import re
import shutil
import subprocess
import unittest

import support

import judge
from server import MARIADB_SERIES, Server, programs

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
        self.fails(1, "chain-gap", *prepare, "--export", f"--incremental-dir={chain.sets[2]}")
        self.fails(2, "--salvage", *prepare, "--innodb-force-recovery=1")
        self.fails(2, "--salvage", *prepare, "--mysqld-args", "--innodb_force_recovery=1")
        self.fails(2, "there is no option --incr", *prepare, "--incr=inc1")
        self.fails(2, "there is no option --innodb-undo-dirr", *prepare, "--innodb-undo-dirr=x")
        self.fails(2, "no value but ON or OFF", *prepare, "--remove-original=maybe")
        self.fails(2, "give one of", *prepare, "--skip-prepare")
        self.fails(2, "takes no backups", "--backup", f"--target-dir={chain.base}")
        self.fails(2, "did you mean --incremental-dir?", *prepare, "--incremental-basedir=x")
        self.fails(2, "did you mean --incremental-dir?", *prepare, "--incremental=inc1")
        self.fails(2, "has an empty value", *prepare, "--incremental-dir=")
        self.fails(2, "give one of", *prepare, "--copy-back")
        self.fails(2, "give one of", f"--target-dir={chain.base}")
        self.fails(2, "name one backup", "--prepare")
        self.fails(2, "name one backup", *prepare, chain.sets[1])
        self.assertEqual(support.snapshot(chain.folder), before)

    def test_a_secret_is_never_repeated(self):
        for word in (
            "--pasword=hunter2",
            "-xhunter2",
            "--encrypt-key=hunter2",
            "--prepare=hunter2",
        ):
            result = self.fails(2, "usage", "--prepare", self.folder, word)
            self.assertNotIn("hunter2", result.stderr)


class Flags(Vendor):
    def test_every_flag_in_the_vendors_help_is_known(self):
        ours = set(re.findall(r"--[a-z-]+", support.run_text("help", "mariadb-backup").stdout))
        for series in MARIADB_SERIES:
            command = [programs(series) / "mariadb-backup", "--no-defaults", "--help"]
            text = subprocess.run(command, capture_output=True, text=True).stdout
            theirs = set(re.findall(r"^(?:  |  -., )?(--[a-z][a-z-]+)", text, re.MULTILINE))
            self.assertGreater(len(theirs), 100)
            self.assertEqual(theirs - ours, set(), series)

    def test_the_lines_of_real_callers_change_nothing_in_the_result(self):
        plain, chain = self.chain("mariadb-10.4/compress"), self.chain("mariadb-10.4/compress")
        self.succeed("apply", plain.base)
        for line in (
            "--no-version-check --use-memory=32M --log-bin=binlog --datadir=elsewhere --mysqld-args"
            " --wsrep_start_position=0-0:-1 --wsrep-new-cluster -u mysql --user mysql --port 1",
            "--skip-innodb-use-native-aio --loose-never-heard-of=1 --loose-skip-ssl --throttle=1",
            "--user backup --password hunter2 --innodb-force-recovery=0 --skip-export",
            "-u root -phunter2 -H localhost -P3306 -S socket -V --parallel=0 -t /tmp:/var/tmp",
            "--rollback-prepared-trx --xtrabackup-plugin-dir=x --binlog-info=ON --export=OFF",
        ):
            result = self.completes("--prep=1", f"--Target_Dir={chain.base}", *line.split())
            self.assertNotIn("hunter2", result.stderr)
            self.assertEqual(support.snapshot(chain.base), support.snapshot(plain.base))
        self.completes("--apply-log", "--password", chain.base)

    def test_a_request_to_roll_back_xa_is_refused_only_if_there_is_any(self):
        chain = self.chain("10.11/small")
        prepare = ("--prepare", chain.base, *chain.keys, "--rollback-xa", "--incremental-dir")
        self.completes(*prepare, chain.sets[1])
        before = support.snapshot(chain.base)
        self.fails(2, "XA ROLLBACK", *prepare, chain.sets[2])
        self.assertEqual(support.snapshot(chain.base), before)

    def test_the_default_backup_is_the_vendors(self):
        self.chain("mariadb-10.4/compress").base.rename(self.folder / "xtrabackup_backupfiles")
        self.completes("--no-defaults", "--prepare", cwd=self.folder)

    def test_the_binlog_position_is_printed_in_the_vendors_words(self):
        chain = self.chain("10.11/small")
        result = self.completes("--prepare", chain.base, *chain.keys)
        self.assertRegex(result.stderr, r"Last binlog file \./\S+\.\d{6}, position \d+\n")


class Binlog(Vendor):
    def test_mysql_8_finds_its_binlog_where_log_bin_says(self):
        base = self.chain("pxb-8.0/tablespaces").base
        for data, *flags in (
            ("one", f"--log-bin={self.folder}/logs/other.name"),
            ("two", "--log-bin=logs/binlog", f"--log-bin-index={self.folder}/list"),
        ):
            data = self.folder / data
            self.completes("--no-defaults", "--copy-back", base, f"--datadir={data}", *flags)
            self.assertEqual(list(data.glob("binlog.*")), [])
            with Server("8.0", data, flags) as server:
                logs = [row[0] for row in server.sql("SHOW BINARY LOGS")]
                self.assertEqual((logs[0], len(logs)), (next(base.glob("binlog.0*")).name, 2))
                self.assertNotEqual(server.sql("SHOW BINLOG EVENTS"), [])


class OptionFiles(Vendor):
    """Each run has an /etc, a /var/lib and a home of its own."""

    def setUp(self):
        super().setUp()
        for name in ("etc/mysql", "lib", "home"):
            (self.folder / name).mkdir(parents=True)
        script = 'mount --bind etc /etc; mount --bind lib /var/lib; HOME=$PWD/home exec "$@"'
        self.private = ("unshare", "--map-root-user", "--mount", "sh", "-ec", script, "sh")
        if subprocess.run([*self.private, "true"], cwd=self.folder).returncode != 0:
            self.skipTest("no mount namespace can be made here")
        self.backups = self.chain("mariadb-10.4/compress")

    def write(self, name, text):
        (self.folder / name).write_text(text.replace("@", str(self.folder)))

    def run_private(self, *words):
        return self.completes(*words, prefix=self.private, cwd=self.folder)

    def assert_restores_into(self, name, *words):
        self.run_private(*words, "--copy-back", "--quick", f"--target-dir={self.backups.base}")
        self.assertTrue((self.folder / name / "ibdata1").exists(), name)

    def test_the_last_of_the_standard_files_wins_and_the_default_is_the_vendors(self):
        self.write("etc/mysql/my.cnf", "[mysqld]\n#datadir = /elsewhere\n")
        self.assert_restores_into("lib/mysql")
        self.write("etc/my.cnf", "[mysqld]\ndatadir=@/first\n")
        self.assert_restores_into("first")
        self.write("etc/mysql/my.cnf", "[mysqld]\ndatadir=@/second\n[mysqld.b]\ndatadir=@/b\n")
        self.assert_restores_into("second")
        self.assert_restores_into("b", "--defaults-group-suffix=.b")
        self.write("extra.cnf", "[mariadb]\ndatadir=@/extra\n")
        self.assert_restores_into("extra", "--defaults-extra-file=extra.cnf")
        self.write("home/.my.cnf", "[mariabackup]\ndatadir=@/own\n")
        self.assert_restores_into("own", "--defaults-extra-file=extra.cnf")
        self.assert_restores_into("short", "-h", "short")

    def test_flags_name_the_servers_folders_and_win_over_the_file(self):
        self.write("my.cnf", "[mysqld]\ndatadir=@/data\ninnodb_data_home_dir=@/wrong\n")
        self.assert_restores_into(
            "system",
            "--defaults-file=my.cnf",
            f"--innodb_data_home_dir={self.folder}/system",
            "--aria-log-dir-path",
            "aria",
        )
        self.assertTrue((self.folder / "data/aria/aria_log_control").exists())

    def test_the_tools_group_gives_options_but_no_action(self):
        self.write(
            "etc/my.cnf",
            f"[mariabackup]\ntarget-dir={self.backups.base}\nbackup\nmove-back\nremove-original\n"
            "compress\nincremental-basedir=x\n[mysqld]\ntarget-dir=wrong\n",
        )
        self.run_private("--decompress", "--skip-remove-original")
        self.assertNotEqual(packed_files(self.backups.base), [])
        self.run_private("--prepare")
        self.assertIn("log-applied", (self.backups.base / "xtrabackup_checkpoints").read_text())

    def test_a_broken_standard_file_stops_only_a_restore(self):
        self.write("etc/my.cnf", "[mysqld\n")
        self.assertIn("option-ignored", self.run_private("--decompress", self.backups.base).stderr)
        self.assertNotIn("option-ignored", self.run_private("--prepare", self.backups.base).stderr)
        words = ("--copy-back", self.backups.base)
        result = support.run_text(*words, prefix=self.private, cwd=self.folder)
        self.assertEqual((result.status, list((self.folder / "lib").iterdir())), (2, []), result)


class Keys(Vendor):
    def setUp(self):
        super().setUp()
        self.backups = self.chain("10.11/small")
        self.prepare = ("--prepare", "--quick", f"--target-dir={self.backups.base}")
        self.config = self.backups.base / "backup-my.cnf"
        self.plain = self.folder / "keys"
        shutil.copy(self.backups.keys[1], self.plain)
        self.say_keys_are_at("/no/such/keys")
        self.fails(3, "key-missing", *self.prepare)

    def say_keys_are_at(self, path):
        self.config.write_text(f"{self.config.read_text()}\nfile_key_management_filename={path}\n")

    def test_the_option_file_names_them(self):
        (self.folder / "my.cnf").write_text(
            f"[mariadb.1]\nloose-file-key-management-filename = {self.plain}\n"
        )
        flags = (f"--defaults-file={self.folder}/my.cnf", "--defaults-group-suffix=.1")
        self.completes(*flags, *self.prepare)

    def test_a_relative_path_starts_at_the_backup(self):
        self.plain.rename(self.backups.base / "keys.txt")
        self.say_keys_are_at("./keys.txt")
        self.completes(*self.prepare)

    def test_flags_name_them_and_their_password(self):
        locked = self.folder / "keys.enc"
        encrypt = ["openssl", "enc", "-aes-256-cbc", "-md", "sha1", "-k", "hunter2"]
        subprocess.run([*encrypt, "-in", self.plain, "-out", locked], capture_output=True)
        flags = (*self.prepare, f"--file-key-management-filename={locked}")
        result = self.fails(3, "key-file", *flags, "--file-key-management-filekey=hunter3")
        self.assertNotIn("hunter3", result.stderr)
        self.completes(*flags, "--file-key-management-filekey=hunter2")


@unittest.skipUnless(os.geteuid() == 0, "only root can give files away")
class WithoutChown(Vendor):
    def test_root_prepares_and_restores_all_the_same_unless_it_asked_for_an_owner(self):
        base, data = self.chain("mariadb-10.4/compress").base, self.folder / "data"
        data.mkdir()
        subprocess.run(["chown", "-R", "999:999", base, data], check=True)
        unable = ("setpriv", "--bounding-set=-chown")
        self.completes("--prepare", base, prefix=unable)
        restore = ("restore", base, "--datadir", data)
        self.refuse(3, "permission", *restore, "--owner", "999", prefix=unable)
        self.assertEqual(list(data.iterdir()), [])
        self.assertIn("owner-not-set", self.succeed(*restore, prefix=unable).codes("warning"))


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
