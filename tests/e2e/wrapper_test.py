"""packaging/xbprepare-wrapper, between two programs that only say how they were called.

tests/vendor/ has it between the real ones.
"""

import shutil
import subprocess
import unittest

import support

WRAPPER = support.PROJECT / "packaging" / "xbprepare-wrapper"


class Wrapper(support.Case):
    def setUp(self):
        super().setUp()
        self.first, self.second = self.folder / "first bin", self.folder / "second"
        self.first.mkdir()
        self.second.mkdir()
        shutil.copy(WRAPPER, self.first)
        (self.first / "mariadb-backup").symlink_to("xbprepare-wrapper")
        (self.first / "mariabackup").symlink_to("mariadb-backup")
        self.put(self.first / "xbprepare", "ours")
        # No real vendor's program may be found.
        for name in ("bash", "readlink"):
            (self.second / name).symlink_to(shutil.which(name))

    def put(self, path, label):
        path.write_text(f'#!/bin/sh\nprintf "%s|" {label} "$@"\nexit 7\n')
        path.chmod(0o755)

    def call(self, name, *words, **environment):
        environment["PATH"] = str(self.second)
        return subprocess.run(
            [self.first / name, *words], capture_output=True, text=True, env=environment, timeout=60
        )

    def test_each_half_goes_to_its_program_with_its_words_and_exit_code(self):
        self.put(self.first / "mariadb-backup.distrib", "vendor")
        for label, *words in (
            ("vendor", "--defaults-file=a b", "--backup", "--target-dir=--prepare"),
            ("vendor", "--backup", "--prepare"),
            ("vendor", "--innobackupex", "/backups"),
            ("vendor", "--skip-prepare", "--decompress=0", "--mysqld-args", "--prepare"),
            ("vendor", "--version"),
            ("vendor", "--help"),
            ("vendor",),
            ("ours", "--prepare", "--target-dir=a b", "", "*", "--mysqld-args", "--backup"),
            ("ours", "--backup=OFF", "--prep"),
            ("ours", "--innobackupex", "--apply-log", "/backups"),
            ("ours", "--no-defaults", "--copy_back"),
            ("ours", "--loose-move-back"),
            ("ours", "--decrypt=AES256"),
            ("ours", "verify", "base"),
        ):
            for name in ("mariadb-backup", "mariabackup", "xbprepare-wrapper"):
                done = self.call(name, *words)
                self.assertEqual((done.returncode, done.stdout), (7, "|".join([label, *words, ""])))

    def test_the_vendors_program_may_be_later_in_the_path_or_be_named(self):
        self.put(self.second / "mariadb-backup", "later")
        self.put(self.second / "other", "named")
        self.assertEqual(self.call("mariadb-backup", "--backup").stdout, "later|--backup|")
        done = self.call("mariadb-backup", "--backup", XBPREPARE_VENDOR="other")
        self.assertEqual(done.stdout, "named|--backup|")

    def test_the_vendors_program_sees_the_name_that_was_called(self):
        (self.first / "mariadb-backup.distrib").symlink_to(shutil.which("bash"))
        for name, seen in (("mariabackup", "mariabackup"), ("xbprepare-wrapper", "mariadb-backup")):
            self.assertEqual(self.call(name, "-c", "echo $0").stdout, f"{self.first / seen}\n")

    def test_without_a_vendors_program_a_backup_fails_and_a_prepare_works(self):
        done = self.call("mariadb-backup", "--backup")
        self.assertEqual(done.returncode, 127)
        self.assertIn("found no other mariadb-backup", done.stderr)
        self.assertEqual(self.call("mariadb-backup", "--prepare").stdout, "ours|--prepare|")

        shutil.copy(WRAPPER, self.second / "mariadb-backup")
        done = self.call("mariadb-backup", "--backup")
        self.assertEqual(done.returncode, 127)
        self.assertIn("is a wrapper too", done.stderr)


if __name__ == "__main__":
    unittest.main()
