"""The command line as a person and a script see it: help, mistakes, text, JSON and metrics."""

import json
import os
import pty
import re
import shlex
import shutil
import subprocess
import time
import unittest
from pathlib import Path

import support

COMMANDS = ["apply", "verify", "restore", "inspect", "repair"]
PAGE = 16384


def spoil(file, *pages):
    with open(file, "r+b") as handle:
        for page in pages:
            handle.seek(page * PAGE + 200)
            handle.write(b"spoiled")


def on_a_terminal(*words, stdin=None, **environment):
    """All that the program writes to a terminal."""
    ours, theirs = pty.openpty()
    inherited = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
    with subprocess.Popen(
        [support.PROGRAM, *map(str, words)],
        stdin=stdin,
        stdout=theirs,
        stderr=theirs,
        env={**inherited, "TERM": "xterm", **environment},
    ):
        os.close(theirs)
        shown = b""
        try:
            while piece := os.read(ours, 4096):
                shown += piece
        except OSError:
            pass
    os.close(ours)
    return shown.decode()


class Mistakes(support.Case):
    def test_each_is_named_and_exits_2(self):
        for line, message in [
            ("aply x", 'there is no command "aply"; did you mean apply?'),
            ("prepare x", "did you mean apply?"),
            ("zzz x", 'there is no command "zzz"'),
            ("apply x --dryrun", "there is no option --dryrun; did you mean --dry-run?"),
            ("verify x --qiuck", "did you mean --quick?"),
            ("apply x --metrics y", "--metrics is an option of xbprepare verify"),
            ("apply --target-dir=x", "belongs to mariadb-backup's command lines"),
            ("apply x -n", "there is no option -n"),
            ("apply", "name the backups"),
            ("apply ''", "a path is empty"),
            ("apply x --output", "--output needs a value"),
            ("apply x --output --dry-run", "--output needs a value"),
            ("apply x --output=", "--output has an empty value"),
            ("apply x --output a --output b", "--output is given twice"),
            ("apply x --dry-run=no", "--dry-run takes no value"),
            ("apply x --threads 0", "--threads needs a number from 1 up"),
            ("apply x --threads -1", "--threads needs a number"),
            ("apply x --use-memory 4X", "--use-memory needs a size"),
            ("apply x --use-memory 512", "--use-memory needs a size of 1M or more"),
            ("apply x --use-memory 99999999999T", "--use-memory needs a size"),
            ("apply x --accept chain-gap", "there is no way to go on"),
            ("apply x --accept page-damage", "did you mean page-damaged?"),
            ("inspect x --space 4294967296", "--space needs a number"),
            ("inspect x --table a.b --space 1", "do not go together"),
            ("verify - -", "only one backup can come from standard input"),
            ("restore x", "say where to restore"),
        ]:
            with self.subTest(line):
                text = support.run_text(*shlex.split(line), cwd=self.folder)
                self.assertEqual((text.status, text.stdout), (2, ""), text)
                self.assertIn(message, text.stderr)
                result = self.refuse(2, "usage", *shlex.split(line), cwd=self.folder)
                self.assertEqual(result.report["verdict"], "usage")
                self.assertIn(message, result.findings()[0]["message"])
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_no_words_give_the_overview_and_exit_2(self):
        result = support.run_text()
        self.assertEqual(result.status, 2)
        self.assertIn("Commands:", result.stderr)

    def test_a_path_may_begin_with_a_dash_after_two(self):
        chain = self.chain("10.11/small")
        chain.base.rename(chain.folder / "--json")
        result = support.run_text("verify", *chain.keys, "--", "--json", cwd=chain.folder)
        self.assertEqual(result.status, 0, result)
        self.assertIn("Restorable", result.stdout.splitlines()[-1])


class Help(support.Case):
    def test_fits_a_terminal_and_has_examples(self):
        for command in COMMANDS:
            text = support.run_text(command, "--help").stdout
            self.assertEqual(text, support.run_text("help", command).stdout)
            self.assertIn(f"\n  xbprepare {command} ", text.split("Examples:")[1])
            self.assertLessEqual(max(map(len, text.splitlines())), 80, text)
        self.assertRegex(support.run_text("--version").stdout, r"^xbprepare \d+\.\d+\.\d+\n$")

    def test_every_example_runs(self):
        streams = self.chain("10.11/small_streams")
        subprocess.run(["zstd", "-q1", *streams.sets], check=True)
        for command in [*COMMANDS, "mariadb-backup"]:
            chain = self.chain("10.11/small")
            for line in re.findall(
                r"(?m)^  xbprepare (.*)", support.run_text("help", command).stdout
            ):
                with self.subTest(line):
                    self.run_example(chain, streams, line)

    def run_example(self, chain, streams, line):
        if "offsite" in line:
            (chain.folder / "offsite").mkdir()
            support.copy_tree(chain.base, chain.folder / "offsite/base")
            spoil(chain.base / "shop/untouched.ibd", 5)
        shutil.rmtree(chain.folder / "data", ignore_errors=True)
        (chain.folder / "my.cnf").write_text(f"[mysqld]\ndatadir={chain.folder}/data\n")
        line = line.replace("--owner mysql", f"--owner {os.getuid()}")
        done = subprocess.run(
            f"{shlex.quote(support.PROGRAM)} {line} {shlex.join(chain.keys)}",
            shell=True,
            cwd=streams.folder if "xbstream" in line else chain.folder,
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)


class Documents(support.Case):
    def generate(self, name):
        generator = Path(support.PROGRAM).with_name("xbprepare_generate")
        if not generator.exists():
            self.skipTest("this build has no xbprepare_generate")
        subprocess.run([generator, name, self.folder / name], check=True)
        return self.folder / name

    def test_the_list_of_findings_is_current(self):
        self.assertEqual(
            self.generate("findings").read_text(),
            (support.PROJECT / "docs/findings.md").read_text(),
            "run: cmake --build build --target update-findings",
        )

    def test_every_option_is_in_the_guides_and_the_manual_page(self):
        guides = "".join(
            (support.PROJECT / "docs" / name).read_text()
            for name in ("commands.md", "from-mariadb-backup.md")
        )
        page = self.generate("man").read_text().replace("\\&", "").replace("\\-", "-")
        for command in [*COMMANDS, "mariadb-backup"]:
            for option in re.findall(r"(?m)^  (--\S+)", support.run_text("help", command).stdout):
                self.assertTrue(re.search(f"`{option}[` =]", guides), option)
                self.assertIn(f"\\fB{option}\\f", page)

    def test_every_json_key_is_in_the_guide(self):
        guide = (support.PROJECT / "docs/commands.md").read_text()
        chain = self.chain("10.11/small")
        report = self.succeed("apply", *chain.sets, *chain.keys, "--dry-run").report
        parts = [report["findings"][0], report["plan"][0], report["restore_point"]]
        for key in {key for part in [report, report["last_commit"], *parts] for key in part}:
            self.assertTrue(f"`{key}`" in guide, key)

    def test_bash_completes(self):
        script = self.generate("bash")
        for words, expected in [
            ("re", "restore repair"),
            ("apply base --d", "--dry-run --decrypt-key-file"),
            ("verify --accept page-l", "page-lost"),
            ("verify --accept = page-l", "page-lost"),
            ("--prepare --inc", "--incremental-dir"),
            ("apply ba", ""),
        ]:
            code = f'COMP_WORDS=(x {words}); COMP_CWORD={len(words.split())}; _xbprepare; echo "${{COMPREPLY[*]}}"'  # noqa: E501
            shown = subprocess.check_output(["bash", "-c", f". {script}; {code}"], text=True)
            self.assertEqual(shown.strip(), expected, words)


class Reports(support.Case):
    def setUp(self):
        super().setUp()
        self.small = self.chain("10.11/small")

    def text(self, *words, **options):
        return support.run_text(*words, *self.small.keys, cwd=self.small.folder, **options)

    def json(self, *words, **options):
        return self.text(*words, "--json", **options)

    def test_the_point_restored_is_the_last_backups(self):
        info = (self.small.folder / "inc2/xtrabackup_info").read_text()
        checkpoints = (self.small.folder / "inc2/xtrabackup_checkpoints").read_text()
        file, position, gtid = (
            (self.small.folder / "inc2/xtrabackup_binlog_info").read_text().split()
        )
        when = re.search("end_time = (.*)", info)[1]

        report = self.json("apply", "base", "inc2", "inc1").report
        self.assertEqual((report["verdict"], report["exit_code"]), ("ok", 0), report)
        self.assertEqual(report["change"], "done")
        self.assertGreater(min(report["bytes_read"], report["bytes_written"]), 0)
        self.assertNotIn("untouched-pages", report["not_checked"])
        point = report["restore_point"]
        self.assertGreaterEqual(point["lsn"], int(re.search(r"last_lsn = (\d+)", checkpoints)[1]))
        self.assertEqual(
            [point[key] for key in ("set", "time", "binlog_file", "binlog_position", "gtid")],
            ["inc2", when, file, int(position), gtid],
        )

        again = self.text("apply", "base", "inc1", "inc2").stdout
        self.assertIn(f"{file}, position {position}, GTID {gtid}", again)
        self.assertRegex(again.splitlines()[-1], f"^Nothing to do: .*base is already .* {when}")

    def test_a_quick_check_says_what_it_left_out(self):
        self.assertIn("as far as a quick check", self.text("verify", "base", "--quick").stdout)
        self.assertEqual(
            self.json("verify", "base", "--quick").report["not_checked"],
            ["untouched-pages", "btrees", "other-engines"],
        )
        self.assertEqual(self.json("verify", "base").report["not_checked"], ["other-engines"])

    def test_a_broken_chain_names_the_backup_that_restores(self):
        log = self.small.folder / "inc2/ib_logfile0"
        os.truncate(log, log.stat().st_size - 2000)
        result = self.text("apply", "base", "inc1", "inc2")
        self.assertEqual(result.status, 1, result)
        self.assertRegex(result.stdout, r"(?m)^error\[redo-cut\]: inc2/ib_logfile0: .*\n  hint: ")
        self.assertRegex(result.stdout, r"Fall back to: +inc1, 20")
        self.assertTrue(result.stdout.endswith("Not restorable: 1 error. Nothing was changed.\n"))
        report = self.json("verify", "base", "inc1", "inc2").report
        self.assertEqual((report["verdict"], report["restore_point"]), ("damaged", None))
        self.assertEqual(report["fallback"]["set"], "inc1")

    def test_pages_are_ranges_and_tables_have_their_sql_names(self):
        spoil(self.small.base / "shop/untouched.ibd", 5, 6, 7, 10)
        spoil(self.small.base / "shop/na@0vve@0020@8868.ibd", 3)
        shown = self.text("verify", "base").stdout
        self.assertIn("4 pages: 5-7, 10\n", shown)
        self.assertRegex(shown, "Tables affected: +shop.naïve 表, shop.untouched\n")
        found = {f["table"]: f for f in self.json("verify", "base").findings("error")}
        self.assertEqual(set(found), {"shop.naïve 表", "shop.untouched"})
        self.assertEqual(
            [found["shop.untouched"][key] for key in ("file", "page", "page_count", "page_ranges")],
            ["shop/untouched.ibd", 5, 4, [[5, 7], [10, 10]]],
        )

    def test_one_fault_in_many_tables_is_a_few_lines(self):
        for number in range(500):
            (self.small.base / f"shop/t{number}.MYD").write_bytes(b"")
        result = self.text("verify", "base")
        self.assertEqual(result.status, 1, result)
        self.assertLess(len(result.stdout.splitlines()), 20, result)
        self.assertIn("more like these", result.stdout)
        self.assertEqual(
            len({f["table"] for f in self.json("verify", "base").findings("error")}), 500
        )

    def test_accept_turns_an_error_into_a_named_risk(self):
        spoil(self.small.base / "shop/untouched.ibd", 5)
        result = self.json("verify", "base", "--accept", "page-damaged", "--accept=btree-damaged")
        self.assertEqual(result.status, 0, result)
        self.assertTrue(result.findings("warning")[0]["accepted"])
        self.assertIn("accepted error", result.report["summary"])

    def test_salvage_lists_the_lost_tables_and_exits_4(self):
        spoil(self.small.base / "shop/untouched.ibd", 5)
        result = self.json("apply", "base", "--verify", "--salvage")
        self.assertEqual((result.status, result.report["verdict"]), (4, "salvaged"), result)
        self.assertEqual(result.report["lost_tables"], ["shop.untouched"])
        self.assertIn("without 1 lost table", result.report["summary"])

    def test_a_missing_key_is_not_damage(self):
        result = self.refuse(
            3, "key-file", "apply", self.small.base, "--key-file", self.folder / "no"
        )
        self.assertEqual(result.report["verdict"], "failed")

    def test_a_dry_run_has_one_line_for_each_change(self):
        before = support.snapshot(self.small.folder)
        shown = self.text("apply", "base", "inc1", "inc2", "--dry-run").stdout
        self.assertEqual(len(re.findall(r"(?m)^  (patch|write) +shop/busy.ibd\b", shown)), 1, shown)
        self.assertRegex(shown, r"(?m)^  remove +shop/dropped.ibd$")
        self.assertRegex(shown, r"(?m)^  rename +shop/a.ibd -> shop/b.ibd$")
        self.assertNotIn(".xbprepare", shown)
        self.assertNotIn("xtrabackup_tmp", shown)
        self.assertTrue(shown.endswith("Nothing was changed.\n"), shown)
        self.assertEqual(support.snapshot(self.small.folder), before)

    def test_the_plan_of_a_repair_has_only_the_fix(self):
        support.copy_tree(self.small.base, self.small.folder / "donor")
        spoil(self.small.base / "shop/untouched.ibd", 5, 6)
        self.assertEqual(
            self.json("repair", "base", "--donor", "donor", "--dry-run").report["plan"],
            [{"action": "patch", "path": "shop/untouched.ibd", "to": None, "bytes": 2 * PAGE}],
        )

    def test_names_from_a_backup_stay_text(self):
        (self.small.base / os.fsdecode(b"shop/x\x1b[2J\n\xff\xe2\x80\xae.MYD")).write_bytes(b"")
        self.assertIn(r"x\x1b[2J\x0a\xff\xe2\x80\xae", self.text("verify", "base").stdout)
        result = self.json("verify", "base")
        self.assertTrue(result.stdout.isascii())
        self.assertIn("x\x1b[2J\n\\xff\u202e", result.findings("error")[0]["table"])

    def test_quiet_is_silent_only_when_all_is_well(self):
        result = self.text("verify", "base", "--quiet")
        self.assertEqual((result.status, result.stdout, result.stderr), (0, "", ""))
        spoil(self.small.base / "shop/untouched.ibd", 5)
        self.assertIn("error[page-damaged]", self.text("verify", "base", "--quiet").stdout)

    def test_a_report_that_cannot_be_written_is_no_success(self):
        for words in (
            ["verify", self.small.base],
            ["verify", self.small.base, "--json"],
            ["--help"],
        ):
            with open("/dev/full", "w") as full:
                done = subprocess.run(
                    [support.PROGRAM, *words], stdout=full, stderr=subprocess.PIPE
                )
            self.assertEqual(done.returncode, 3, words)
            self.assertIn(b"No space left", done.stderr)

    def test_a_closed_standard_error_never_becomes_a_file_of_the_backup(self):
        words = ["apply", "base", "inc1", "inc2", "--output"]
        self.json(*words, "expected")
        result = self.json(*words, "found", prefix=("sh", "-c", 'exec "$@" 2>&- <&-', "sh"))
        self.assertEqual(result.status, 0, result)
        found, expected = (support.snapshot(self.small.folder / n) for n in ("found", "expected"))
        self.assertEqual(found, expected)

    def test_a_file_size_limit_is_an_error_and_not_a_signal(self):
        result = self.json("apply", "base", "--output", "out", prefix=("prlimit", "--fsize=100000"))
        self.assertEqual(result.status, 3, result)

    def test_threads_fit_the_limit_on_open_files(self):
        limit = ("prlimit", "--nofile=24")
        result = self.json("apply", "base", "inc1", "inc2", "--threads=200", prefix=limit)
        self.assertEqual(result.status, 0, result)

    def test_json_progress_is_lines_on_standard_error(self):
        lines = [json.loads(line) for line in self.json("verify", "base").stderr.splitlines()]
        self.assertEqual(set(lines[0]), {"phase", "bytes_done", "bytes_total", "seconds"})
        self.assertEqual(self.json("verify", "base", "--quiet").stderr, "")

    def test_colour_is_for_terminals(self):
        words = ["verify", self.small.base, *self.small.keys]
        self.assertIn("\033[1;32mRestorable", on_a_terminal(*words))
        self.assertNotIn("\033[1", on_a_terminal(*words, NO_COLOR="1"))
        self.assertNotIn("\033", on_a_terminal(*words, TERM="dumb"))
        self.assertNotIn("\033", support.run_text(*words).stdout)

    def test_a_terminal_shows_progress_and_then_clears_it(self):
        streams = self.chain("10.11/small_streams")
        slow = ["sh", "-c", 'sleep 0.6; cat "$0"', streams.base]
        with subprocess.Popen(slow, stdout=subprocess.PIPE) as feeder:
            shown = on_a_terminal("verify", "-", *streams.keys, stdin=feeder.stdout)
        self.assertRegex(shown, r"(?s)^\r\w[^\n]*\d s.*\r\033\[K.*Restorable")

    def test_inspect_exits_0_on_a_broken_chain_but_not_on_nothing(self):
        (self.small.folder / "inc1/shop/busy.ibd.meta").unlink()
        result = self.json("inspect", "base", "inc1")
        self.assertEqual((result.status, result.report["verdict"]), (0, "inspected"), result)
        self.assertEqual(len(result.report["sets"]), 2)
        self.assertIn("error[meta-missing]", self.text("inspect", "base", "inc1").stdout)
        self.assertEqual(self.json("inspect", "absent").status, 1)
        self.assertEqual(self.json("inspect", "base", "--html", "absent/page.html").status, 3)

    def metrics(self, *words):
        file = self.folder / "backup.prom"
        self.text("verify", *words, "--metrics", file)
        self.assertEqual(file.stat().st_mode & 0o777, 0o644)
        self.assertEqual(list(self.folder.glob("backup.prom*")), [file])
        pattern = r'(?m)^xbprepare_(\w+)\{chain="(?:[^"\\]|\\.)*"(.*)\} (\S+)$'
        samples = re.findall(pattern, file.read_text())
        self.assertEqual(len(samples), len(re.findall("(?m)^[^#]", file.read_text())))
        return {name + labels: float(value) for name, labels, value in samples}

    def test_metrics_give_the_age_of_the_newest_point_that_restores(self):
        def taken(name):
            info = (self.small.folder / name / "xtrabackup_info").read_text()
            when = re.search("end_time = (.*)", info)[1]
            return time.mktime(time.strptime(when, "%Y-%m-%d %H:%M:%S"))

        base = self.small.base.rename(self.small.folder / 'ba"se\n')
        good = self.metrics(base, "inc1", "inc2")
        self.assertEqual((good["restorable"], good['findings,severity="error"']), (1, 0))
        self.assertAlmostEqual(good["restore_point_age_seconds"], time.time() - taken("inc2"), -2)

        (self.small.folder / "inc2/ib_logfile0").unlink()
        bad = self.metrics(base, "inc1", "inc2")
        self.assertEqual((bad["restorable"], bad["exit_code"]), (0, 1))
        self.assertEqual(bad['findings_by_code,code="redo-missing"'], 1)
        self.assertEqual(bad["restore_point_timestamp_seconds"], taken("inc1"))
        self.assertNotIn("restore_point_age_seconds", self.metrics("absent"))

    def test_metrics_that_cannot_be_written_are_a_failure(self):
        self.refuse(3, "io", "verify", self.small.base, "--metrics", self.folder / "absent/m.prom")
        os.mkfifo(self.folder / "pipe")
        self.refuse(3, "destination", "verify", self.small.base, "--metrics", self.folder / "pipe")


if __name__ == "__main__":
    unittest.main()
