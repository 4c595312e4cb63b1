"""A restore puts files where a server with the same option file looks for them."""

import os
import random
import re
import subprocess
import unittest

import support

import judge
from server import programs

SEEDS = range(int(os.environ.get("OPTION_FILE_SEEDS", "150")))
GROUPS = (
    "mysqld server mariadb mariadbd galera client-server client mysql mysqld_safe embedded "
    "mysqld-5.7 mysqld-10.11 mysqld-11.8 mysqld-11 mariadb-10 mariadb-10.1 mariadb-10.5 "
    "mariadb-10.11 mariadb-10.11.2 mariadb-11 mariadb-11.8 mariadbd-10.11 mariadbd-11 MariaDB"
).split()


def generate(dice, folder):
    """Writes my.cnf and the files that it may include, all of which set datadir over and over."""

    def blank():
        return dice.choice(["", "", " ", "\t "])

    def value():
        pieces = [
            "a",
            "e",
            "c d",
            "#",
            ";",
            "=",
            "'",
            '"',
            "\\s",
            "\\\\",
            "\\q",
            '\\"',
            "\\'",
            "\\",
        ]
        quote = dice.choice(["", "", "'", '"'])
        text = f"{folder}/{dice.randrange(1000)}" + "".join(dice.choices(pieces, k=2)) + "z"
        return quote + text + quote + dice.choice(["", "", "#x", ' # was "old"', " ; y"])

    def line(targets):
        kind = dice.randrange(12)
        if kind < 3:
            group = dice.choice(["mysqld", "MYSQLD ", " mysqld", "server", "client", "mysql"])
            return f"[{group}]" + dice.choice(["", " # a ] comment"])
        if kind < 6 and targets:
            return dice.choice(["!", "! "]) + dice.choice(targets)
        if kind == 6:
            return dice.choice(["", "# datadir=/no", ";datadir=/no", "!other x", "skip-networking"])
        return f"datadir{blank()}={blank()}{value()}"

    def write(name, targets, first):
        end = dice.choice(["\n", "\r\n"])
        lines = [first] + [blank() + line(targets) + blank() for _ in range(dice.randrange(7))]
        (folder / name).write_bytes((end.join(lines) + dice.choice([end, end, ""])).encode())

    (folder / "d").mkdir(parents=True)
    for name in ("d/10.cnf", "d/9.cnf", "d/Z.cnf", "d/a.b.cnf", "d/.c.cnf", "d/z.ini", "d/z.cnf~"):
        write(name, [], dice.choice(["[mysqld]", "[mysqld]", "", "[mysqld", "\ufeff[mysqld]"]))
    (folder / dice.choice(["d/Z.cnf", "d/a.b.cnf", "d/z.ini"])).chmod(0o666)
    targets = [f"includedir {folder}/d", "includedir\td/", "include gone.cnf", "include d/9.cnf"]
    write("more.cnf", targets, "[server]")
    write("my.cnf", [*targets, f"include {folder}/more.cnf"], f"[mysqld]\ndatadir={folder}/first")


class OptionFile(support.Case):
    def setUp(self):
        super().setUp()
        self.file = self.folder / "my.cnf"
        self.small = self.chain("10.11/small")
        self.words = ["restore", self.small.base, *self.small.keys, "--defaults-file", self.file]

    def write(self, text):
        self.file.write_text(text.replace("@", str(self.folder)) + "\n")

    def destination(self, *words):
        return self.succeed(*words, "--dry-run", "--quick").report["destination"]

    def server_says(self, series):
        """The settings of a real server that has read the file."""
        server = programs(series) / ("mysqld" if series == "5.7" else "mariadbd")
        words = [server, f"--defaults-file={self.file}", "--verbose", "--help"]
        said = subprocess.run(words, capture_output=True, text=True, cwd=self.folder).stdout
        return {name: value.rstrip("/") for name, value in re.findall(r"(?m)^(\S+) +(/.*)$", said)}

    def test_generated_files_are_read_as_my_print_defaults_reads_them(self):
        accepted = 0
        for seed in SEEDS:
            folder = self.folder / str(seed)
            generate(random.Random(seed), folder)
            flag = f"--defaults-file={folder}/my.cnf"
            words = [programs("10.11") / "my_print_defaults", flag, "mysqld", "server"]
            theirs = subprocess.run(words, capture_output=True, text=True, cwd=folder)
            ours = support.run(*self.words[:-2], flag, "--dry-run", "--quick", cwd=folder)
            values = re.findall(r"(?m)^--datadir=(.*)$", theirs.stdout)
            with self.subTest(seed=seed):
                # A quote that is not closed stays, and so makes the path relative.
                if theirs.returncode or not values[-1].startswith("/"):
                    self.assertEqual(ours.codes("error"), {"usage"}, ours)
                else:
                    self.assertEqual(ours.report["destination"], values[-1], ours)
                    accepted += 1
        self.assertGreater(accepted, len(SEEDS) // 2)

    def test_the_groups_are_those_of_the_backups_server(self):
        fixtures = {"10.5": "10.5/small", "10.11": "10.11/small", "11.8": "11.8/small"}
        for series, name in {**fixtures, "5.7": "pxb-2.4/busy"}.items():
            chain = self.chain(name)
            for group in GROUPS:
                self.write(f"[mysqld]\ndatadir=@/plain\n[{group}]\ndatadir=@/chosen")
                words = ["restore", chain.base, *chain.keys, "--defaults-file", self.file]
                with self.subTest(series=series, group=group):
                    self.assertEqual(self.destination(*words), self.server_says(series)["datadir"])

    def test_names_and_relative_paths_mean_what_they_mean_to_the_server(self):
        for series in ("10.5", "10.11", "11.8"):
            chain = self.chain(f"{series}/small")
            for lines in (
                "datad=@/short",
                "loose-DataDir=@/capitals",
                "loose_loose-data=@/twice",
                "loose-datadirs=@/longer",
                "basedir=@/usr/\ndatadir=below",
            ):
                self.write(f"[mysqld]\ndatadir=@/plain\n{lines}")
                words = ["restore", chain.base, *chain.keys, "--defaults-file", self.file]
                with self.subTest(series=series, lines=lines):
                    self.assertEqual(self.destination(*words), self.server_says(series)["datadir"])

    def test_a_piped_stream_tells_its_version_late_and_is_unpacked_beside_the_result(self):
        chain = self.chain("10.11/small_streams")
        (self.folder / "full/kept").mkdir(parents=True)
        self.write("[mariadb-10.11]\ndatadir=@/data\n[mariadb-11.8]\ndatadir=@/full")
        with subprocess.Popen(["cat", chain.base], stdout=subprocess.PIPE) as pipe:
            words = ["restore", "-", *chain.keys, "--defaults-file", self.file]
            environment = {**os.environ, "TMPDIR": str(self.folder / "absent")}
            result = self.succeed(*words, stdin=pipe.stdout, env=environment)
        self.assertEqual(result.report["destination"], str(self.folder / "data"))
        self.assertEqual(os.listdir(self.folder / "full"), ["kept"])

    def test_the_summary_names_each_folder_and_a_server_starts_on_them(self):
        settings = {
            "Innodb-Log-Group": "@/redo",
            "loose-aria_log_d": "../aria",
            "plugin-innodb-data-home-dir": "@/system",
        }
        lines = "\n".join(f"{name} = '{value}' # moved" for name, value in settings.items())
        self.write(f"[galera]\ndatadir=@/data\n{lines}")
        words = ["restore", *self.small.sets, *self.small.keys, "--defaults-file", self.file]
        folders = [f"{self.folder}/{name}" for name in ("data/../aria", "redo", "system")]
        text = support.run_text(*words, "--dry-run").stdout
        self.assertEqual([folder for folder in folders if folder not in text], [], text)
        self.assertEqual(self.succeed(*words, "--move").report["other_folders"], folders)

        self.small.record.options += [
            f"--{name}={value.replace('@', str(self.folder))}" for name, value in settings.items()
        ]
        self.assertEqual(judge.judge_datadir(self.small.record, self.folder / "data"), [])

    def test_a_file_that_stops_a_server_is_refused_with_the_cause(self):
        text = f"[mysqld]\ndatadir={self.folder}/data\n"
        for cause, content in {
            "byte order mark": text.encode("utf-8-sig"),
            "UTF-16": text.encode("utf-16"),
            "NUL bytes": text.encode("utf-16-le"),
            "end in CR": text.replace("\n", "\r").encode(),
            "line 1: an option stands before any group": b"datadir=/x\n",
            "line 3: the group has no ]": (text + "[server\n").encode(),
            "line 3: there is no folder": (text + f"!includedir {self.folder}/gone\n").encode(),
            "only the server knows": b"[mysqld]\ndatadir=data\n",
            "without end": (text + f"!include {self.file}\n" * 3).encode(),
        }.items():
            with self.subTest(cause):
                self.file.write_bytes(content)
                self.assertIn(cause, self.refuse(2, "usage", *self.words).stdout)

    def test_what_a_server_passes_over_is_named(self):
        (self.folder / "d").mkdir()
        (self.folder / "d/a.cnf").write_text(f"[mysqld]\ndatadir={self.folder}/data\n")
        (self.folder / "marked.cnf").write_text("[mysqld]\ndatadir=/wrong\n", encoding="utf-8-sig")
        for cause, line in {
            "no such file": "!include @/gone.cnf",
            "byte order mark": "!include @/marked.cnf",
            "10 deep": "!include @/my.cnf",
        }.items():
            with self.subTest(cause):
                self.write(f"?includedir @/d\n{line}")
                result = self.succeed(*self.words, "--dry-run")
                self.assertEqual(result.report["destination"], str(self.folder / "data"))
                self.assertEqual(result.codes("warning"), {"option-ignored"})
                self.assertIn(cause, result.stdout)


if __name__ == "__main__":
    unittest.main()
