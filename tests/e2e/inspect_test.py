"""What inspect shows of real chains, whole and broken."""

import os
import random
import re
import shutil
import subprocess
import unittest
from pathlib import Path

import support  # makes the next ones importable

import tools
from interrupt_test import holds_fence, stop_when
from server import Server

PAGE = 16384


def overwrite(path, offset, data=b"garbage"):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def name(path):
    return path and Path(path).name


def life(space):
    return [(e["event"], e["when"], name(e["set"]), e["table"]) for e in space["life"]]


def signs(backup):
    return {sign["sign"] for sign in backup.get("interrupted", {}).get("signs", [])}


def redate(backup, year):
    """Gives it the uuid of a backup that another run of the server ended in that year."""
    info = backup / "xtrabackup_info"
    ticks = (year - 1582) * 365 * 86400 * 10**7
    time = f"{ticks & 0xFFFFFFFF:08x}-{ticks >> 32 & 0xFFFF:04x}-1{ticks >> 48:03x}"
    info.write_text(re.sub("uuid = .*", f"uuid = {time}-8000-{year:012}", info.read_text()))


def followed(report):
    return [name(backup["path"]) for backup in report["sets"] if backup["in_chain"]]


class Inspect(support.Case):
    def inspect(self, *words):
        """Its description, with the errors' codes, the sets by name and the spaces by id added."""
        result = self.succeed("inspect", *words)
        report = result.report
        report["errors"] = result.codes("error")
        report["by_name"] = {name(backup["path"]): backup for backup in report["sets"]}
        report["by_id"] = {space.get("space"): space for space in report["tablespaces"]}
        return report

    def only(self, *words):
        (space,) = self.inspect(*words)["tablespaces"]
        return space


class Chains(Inspect):
    def test_the_lives_of_changed_tablespaces_are_told_and_nothing_changes(self):
        for fixture in ("10.5/small", "10.11/small", "11.8/small_streams"):
            with self.subTest(fixture):
                chain = self.chain(fixture)
                base, inc1, inc2 = map(name, chain.sets)
                before = support.snapshot(chain.folder)
                report = self.inspect(*chain.sets, *chain.keys)
                self.assertEqual(support.snapshot(chain.folder), before)
                self.assertEqual(report["errors"], set())
                self.assertEqual(report["keys"], [{"id": "1", "given": True, "tablespaces": 1}])

                spaces = {(s["table"], "dropped" in s): s for s in report["tablespaces"]}
                old, new = spaces.pop(("shop.rebuilt", True)), spaces.pop(("shop.rebuilt", False))
                self.assertEqual(new["replaces"], old["space"])
                self.assertEqual(
                    {table: life(space) for (table, _), space in spaces.items()},
                    {
                        "shop.a": [
                            ("present", "during", base, "shop.b"),
                            ("renamed", "during", inc1, "shop.a"),
                        ],
                        "shop.b": [
                            ("present", "during", base, "shop.a"),
                            ("renamed", "during", inc1, "shop.spare"),
                            ("renamed", "during", inc1, "shop.b"),
                        ],
                        "shop.born": [("created", "before", inc1, "shop.born")],
                        "shop.dropped": [
                            ("present", "during", base, "shop.dropped"),
                            ("dropped", "before", inc2, "shop.dropped"),
                        ],
                    },
                )
                self.assertEqual(spaces["shop.a", False]["sources"][-1]["file"], "shop/b.ibd")

    def test_older_producers_are_read_too(self):
        for series, producer in (
            ("pxb-2.4", "Percona XtraBackup 2.4.7"),
            ("mariadb-10.3", "MariaDB 10.3.39"),
        ):
            with self.subTest(series):
                report = self.inspect(self.chain(f"{series}/ddl_during_inc").folder)
                self.assertEqual(report["by_name"]["inc1"]["producer"], producer)
                last = {life(space)[-1] for space in report["tablespaces"]}
                self.assertIn(("renamed", "during", "inc1", "shop.moved"), last)
                self.assertIn(("created", "during", "inc1", "shop.born"), last)

    def test_a_folder_of_many_sets_is_sorted_into_families(self):
        ours, other = self.chain("10.11/small"), self.chain("10.11/optimize_during")
        pile = self.folder / "pile"
        (pile / "deep/er").mkdir(parents=True)
        for backup, to in zip(ours.sets + other.sets, ("z", "deep/er/y", "x", "c", "b", "a")):
            backup.rename(pile / to)
        redate(pile / "a", 2100)
        (pile / "notes.txt").write_text("not a backup")
        report = self.inspect(pile)
        self.assertEqual(
            {key: name(backup.get("parent")) for key, backup in report["by_name"].items()},
            {"z": None, "y": "z", "x": "y", "c": None, "b": "c", "a": "b"},
        )
        self.assertEqual(followed(report), list("cba"))
        self.assertEqual(report["errors"], set())

    def test_the_newest_backup_need_not_have_the_highest_lsn(self):
        chain = self.chain("10.11/small")
        support.copy_tree(chain.base, chain.folder / "restored")
        redate(chain.folder / "restored", 2100)
        report = self.inspect(chain.folder)
        self.assertEqual(followed(report), ["restored"])
        self.assertEqual(name(report["by_name"]["inc1"]["parent"]), "base")

    def test_a_clock_that_was_set_back_does_not_cut_the_chain(self):
        chain = self.chain("10.11/small")
        redate(chain.incrementals[1], 2000)
        self.assertEqual(followed(self.inspect(chain.folder)), ["base", "inc1", "inc2"])

    def test_backups_that_are_not_followed_are_listed_without_a_spool(self):
        for fixture in ("10.11/small_streams", "mariadb-10.4/compress", "pxb-2.4/stream"):
            with self.subTest(fixture):
                old, new = self.chain(fixture), self.chain("10.11/small")
                streams = [path for path in old.sets if path.is_file()]
                if streams:
                    subprocess.run(["zstd", "-q1", "--rm", *streams], check=True)
                paths = [f"{path}.zst" if path in streams else path for path in old.sets]
                redate(new.base, 2100)
                newest = new.base.rename(old.folder / "newest")
                nowhere = {"env": {**os.environ, "TMPDIR": str(self.folder / "absent")}}
                probed = self.succeed("inspect", old.folder, *new.keys, **nowhere)
                opened = self.succeed("inspect", newest, *paths, *new.keys)
                self.assertEqual(followed(probed.report), ["newest"])
                self.assertEqual(probed.report["sets"], opened.report["sets"])
                self.assertEqual(probed.findings(), opened.findings())
                self.assertTrue(support.run("inspect", *paths, **nowhere).codes("error"))

    def test_probed_streams_that_are_followed_are_read_whole(self):
        chain = self.chain("10.11/small_streams")
        subprocess.run(["zstd", "-q1", "--rm", *chain.sets], check=True)
        words = [*chain.keys, "--table", "shop.busy", "--page", 3]
        found = self.inspect(chain.folder, *words)
        named = self.inspect(*(f"{path}.zst" for path in chain.sets), *words)
        self.assertTrue(found["resolved"])
        for key in ("sets", "tablespaces", "findings"):
            self.assertEqual(found[key], named[key])

    def test_a_broken_chain_still_shows_what_its_sets_tell(self):
        chain = self.chain("10.11/small")
        shutil.rmtree(chain.incrementals[0])
        os.truncate(chain.incrementals[1] / "ib_logfile0", 60000)
        report = self.inspect(chain.folder)
        self.assertFalse(report["resolved"])
        self.assertEqual(report["errors"], {"chain-gap", "redo-cut"})
        self.assertEqual(report["by_name"]["inc2"]["link"], "gap")
        self.assertEqual(life(report["by_id"][18]), [("created", "during", "inc2", "shop.rebuilt")])
        page = self.only(chain.folder, "--table", "shop.busy", "--page", 3)["page"]
        self.assertEqual([name(copy["set"]) for copy in page["copies"]], ["base", "inc2"])

    def test_an_unreadable_set_is_not_taken_for_a_drop_of_all_tables(self):
        chain = self.chain("10.11/small")
        (chain.incrementals[1] / "xtrabackup_checkpoints").unlink()
        report = self.inspect(*chain.sets)
        self.assertEqual(list(report["by_name"]), ["base", "inc1", "inc2"])
        self.assertEqual([space for space in report["tablespaces"] if "dropped" in space], [])

    def test_no_secret_and_no_row_is_shown(self):
        chain = self.chain("10.11/small")
        for backup in chain.sets:
            info = backup / "xtrabackup_info"
            info.write_text(info.read_text().replace("tool_command = ", "tool_command = HUSH "))
            with (backup / "backup-my.cnf").open("a") as config:
                config.write("file_key_management_filekey=HUSH\n")
        key = (chain.folder / "keys.txt").read_text().split()[0].split(";")[-1]
        page = self.folder / "page.html"
        for more in ([], ["--table", "shop.secret"], ["--table", "shop.secret", "--page", 5]):
            words = ["inspect", *chain.sets, *chain.keys, *more, "--html", page]
            shown = str(support.run(*words).report) + support.run_text(*words).stdout
            shown += page.read_text()
            self.assertIn("shop.secret", shown)
            for secret in ("HUSH", "CANARY", key):
                self.assertNotIn(secret, shown)

    def test_random_damage_never_stops_it(self):
        chain = self.chain("10.11/small")
        files = [
            path
            for path in sorted(chain.folder.glob("*/**/*"))
            if path.suffix in ("", ".ibd", ".delta", ".meta", ".new", ".ren") and path.is_file()
        ]
        dice = random.Random(4)
        for path in dice.sample(files, 40):
            whole = path.read_bytes()
            at = dice.randrange(min(len(whole), dice.choice((64, 2 * PAGE, len(whole)))))
            junk = dice.choice((dice.randbytes(8), bytes(PAGE)))
            cut = dice.random() < 0.3
            path.write_bytes(whole[:at] + (b"" if cut else junk + whole[at + len(junk) :]))
            for words in ([path], [chain.folder], [*chain.sets, "--space", 0, "--page", 5]):
                with self.subTest(path=path, at=at, words=words):
                    result = support.run_text("inspect", *words, *chain.keys)
                    self.assertIn(result.status, (0, 2), result)
                    self.assertIn(str(words[0]), result.stdout)
            path.write_bytes(whole)


class Tables(Inspect):
    def test_a_table_is_found_by_any_of_its_names(self):
        chain = self.chain("10.11/small")
        for wanted, tables in (
            ("shop.naïve 表", ["shop.naïve 表"]),
            ("`shop`.`naïve 表`", ["shop.naïve 表"]),
            ("shop/na@0vve@0020@8868", ["shop.naïve 表"]),
            ("shop/na@0vve@0020@8868.ibd", ["shop.naïve 表"]),
            ("shop.parts", ["shop.parts#P#p0", "shop.parts#P#p1"]),
            ("shop.spare", ["shop.b"]),
        ):
            report = self.inspect(*chain.sets, "--table", wanted)
            self.assertEqual([space["table"] for space in report["tablespaces"]], tables)
        self.refuse(2, "usage", "inspect", *chain.sets, "--table", "shop.bus")
        self.refuse(2, "usage", "inspect", *chain.sets, "--page", 3)

    def test_rows_and_checksums_are_those_of_the_source(self):
        for fixture in ("10.5/small", "11.8/small_streams", "mariadb-10.3/busy", "pxb-2.4/busy"):
            chain = self.chain(fixture)
            held = list(chain.record.sets.values())[-1]["contents"]
            for key in (key for key in held if key.startswith("table ")):
                with self.subTest(f"{fixture} {key}"):
                    words = (*chain.sets, *chain.keys, "--table", key.removeprefix("table "))
                    table = self.inspect(*words)["table"]
                    if table["name"] in ("shop.aria", "shop.csv", "shop.myisam"):
                        self.assertIn("engine", table["why_no_rows"])
                    else:
                        shown = f"{table['rows']} rows, checksum {table['checksum']}"
                        self.assertEqual(shown, held[key])

    def test_rows_that_cannot_all_be_read_are_not_counted(self):
        chain = self.chain("10.11/small")
        text = support.run_text("inspect", *chain.sets, *chain.keys, "--table", "shop.untouched")
        self.assertIn("rows      2000\n  checksum  504697377\n  CREATE TABLE", text.stdout)
        overwrite(chain.base / "shop/untouched.ibd", 6 * PAGE + 900)
        for words in (["shop.untouched", *chain.keys], ["shop.secret"]):
            table = self.inspect(*chain.sets, "--table", *words)["table"]
            self.assertIn("why_no_rows", table)
            self.assertEqual(table.keys() & {"rows", "checksum"}, set())

    def test_indexes_are_as_a_server_reports_them(self):
        server = Server("10.11", self.folder / "data", [])
        server.install()
        with server:
            server.sql(
                "CREATE DATABASE d; USE d; CREATE TABLE t (a INT PRIMARY KEY, b INT, KEY by_b (b));"
                "INSERT INTO t SELECT seq, seq FROM seq_1_to_5000"
            )
            expected = server.sql(
                "SELECT i.name, index_id, page_no, 5000 FROM innodb_sys_indexes i"
                " JOIN innodb_sys_tables t USING (table_id) WHERE t.name = 'd/t'",
                "information_schema",
            )
            server.stop()
        report = self.inspect(server.datadir, "--table", "d.t")
        self.assertEqual(report["sets"][0]["state"], "data-directory")
        shown = [
            [str(index[key]) for key in ("name", "id", "root", "leaf_records")]
            for index in report["tablespaces"][0]["indexes"]
        ]
        self.assertEqual(shown, expected)

    def test_a_page_shows_its_copies_its_records_and_the_result(self):
        chain = self.chain("10.11/small")
        overwrite(chain.base / "shop/busy.ibd", 3 * PAGE + 900)
        page = self.only(*chain.sets, "--table", "shop.busy", "--page", 3)["page"]
        self.assertEqual([copy["state"] for copy in page["copies"]], ["damaged", "sound", "sound"])
        for copy in page["copies"]:
            stored = Path(copy["set"], copy["file"]).read_bytes()[copy["offset"] :]
            self.assertEqual(copy["header"]["lsn"], int.from_bytes(stored[16:24], "big"))
        self.assertEqual((page["state"], name(page["from"])), ("sound", "inc2"))
        self.assertEqual(page["header"]["lsn"], page["records"][-1]["end_lsn"])

    def test_the_text_tells_the_story(self):
        chain = self.chain("10.11/small")
        text = support.run_text("inspect", ".", "--space", 8, cwd=chain.folder).stdout
        self.assertIn("\n  parent  inc1\n", text)
        self.assertIn(
            "\nshop.a (space 8, 10 pages)\n"
            "  was shop.b at the start of base\n"
            "  renamed to shop.a during inc1, at LSN 1551567\n",
            text,
        )


class Text(unittest.TestCase):
    def test_every_key_that_the_text_reads_is_one_that_the_description_has(self):
        """print.c shows nothing for a key that is absent, so a mistyped one would go unseen."""
        folder = support.PROJECT / "src/commands/inspect"
        sources = {path.name: path.read_text() for path in folder.glob("*.c")}
        printer = re.sub(r"/\*.*?\*/", "", sources.pop("print.c"), flags=re.S)
        call = r'\b(?:%s)\(\s*[^,;"]+,\s*"(\w+)"'
        written = set(re.findall(call % r"put\w*|append\w*", "".join(sources.values())))
        in_forms = set(re.findall(r"\{(\w+)[:}]", printer))
        in_code = set(re.findall(call % r"json_object_get|nth|is", printer))
        in_code |= set(re.findall(r'say_each\(out, \w+, "(\w+)"', printer))
        self.assertLessEqual({"path", "lsn"}, in_forms)
        self.assertLessEqual({"sets", "in_chain", "signs"}, in_code)
        self.assertEqual((in_forms | in_code) - written, set())


class SingleFiles(Inspect):
    def test_a_tablespace_without_its_page_0(self):
        file = self.chain("10.11/small").base / "shop/untouched.ibd"
        healthy = self.only(file)
        for junk in (b"\xa5" * PAGE, bytes(PAGE), None):
            if junk:
                overwrite(file, 0, junk)
            else:
                overwrite(file, 34, (5).to_bytes(4, "big") * 2)  # it has its id, and nothing else
            space = self.only(file)
            self.assertEqual(space["space"], 5)
            self.assertEqual(space["copies"][0]["guessed_format"]["page_size"], PAGE)
            self.assertEqual(space["copies"][0]["indexes"], healthy["indexes"])

    def test_an_encrypted_tablespace_without_its_page_0_is_locked_and_not_lost(self):
        file = self.chain("10.11/small").base / "shop/secret.ibd"
        overwrite(file, 0, bytes(PAGE))
        space = self.only(file)
        self.assertEqual(space["copies"][0]["page_counts"], {"locked": 10, "empty": 2})
        self.assertNotIn("space", space)

    def test_nothing_to_show_is_an_error(self):
        self.refuse(1, "not-a-backup", "inspect", self.folder / "absent")
        self.refuse(1, "not-a-backup", "inspect", self.folder)

    def test_a_delta_that_is_cut_and_damaged(self):
        file = self.chain("10.11/small").incrementals[0] / "shop/busy.ibd.delta"
        self.assertEqual(self.inspect(file)["errors"], set())
        os.truncate(file, 6 * PAGE + 100)
        overwrite(file, 4 * PAGE + 900)
        report = self.inspect(file)
        self.assertEqual(report["errors"], {"delta-damaged", "page-damaged"})
        self.assertEqual(report["by_id"][6]["copies"][0]["page_counts"], {"sound": 4, "damaged": 1})

    def test_a_file_that_is_no_tablespace_is_not_sent_to_repair(self):
        report = self.inspect(self.chain("10.11/small").base / "shop/busy.frm")
        [finding] = report["findings"]
        self.assertIn("no tablespace", finding["hint"])

    def test_a_log_shows_its_file_operations_up_to_the_damage(self):
        file = self.chain("10.11/small").incrementals[0] / "ib_logfile0"
        for errors in (set(), {"redo-damaged"}):
            report = self.inspect(file)
            operations = report["sets"][0]["log"]["file_operations"]
            self.assertEqual(
                [(op["file"], op["new_file"]) for op in operations if op["operation"] == "rename"],
                [
                    ("shop/a.ibd", "shop/spare.ibd"),
                    ("shop/b.ibd", "shop/a.ibd"),
                    ("shop/spare.ibd", "shop/b.ibd"),
                ],
            )
            self.assertEqual(report["errors"], errors)
            overwrite(file, file.stat().st_size - 5000)


class Interruptions(Inspect):
    def test_a_vendor_prepare_that_stopped_among_the_deltas(self):
        chain = self.chain("mariadb-10.4/rotate_between")
        self.assertEqual([signs(s) for s in self.inspect(*chain.sets)["sets"]], [set()] * 3)
        (chain.base / "shop/a.ibd").rename(chain.base / "shop/xtrabackup_tmp_#5.ibd")
        for delta in (chain.incrementals[0] / "mysql").glob("*.delta"):
            delta.unlink()
        os.truncate(chain.base / "ib_logfile0", 0)
        sets = self.inspect(*chain.sets)["by_name"]
        self.assertEqual(signs(sets["base"]), {"parked-files", "emptied-log"})
        self.assertEqual(signs(sets["inc1"]), {"used-deltas"})
        self.assertEqual(sets["base"]["interrupted"]["parked"][0]["space"], 5)

    def test_the_real_vendor_failing_on_a_swap(self):
        chain = self.chain("10.11/small")
        for backup in chain.sets:
            tools.point_at_local_files(chain.record, backup)
        first, second = tools.vendor_commands(chain.record, chain.sets[:2])
        subprocess.run(first, capture_output=True, check=True)
        self.assertEqual([signs(s) for s in self.inspect(*chain.sets)["sets"]], [set()] * 3)
        self.assertNotEqual(subprocess.run(second, capture_output=True).returncode, 0)
        self.assertEqual(signs(self.inspect(*chain.sets)["by_name"]["inc1"]), {"half-renamed"})

    def test_an_unfinished_run_of_ours(self):
        for _ in range(20):
            chain = self.chain("10.11/small")
            stop_when(["apply", *chain.sets, *chain.keys], lambda: holds_fence(chain.base))
            if holds_fence(chain.base):
                break
        before = support.snapshot(chain.base)
        stop = self.inspect(chain.base)["sets"][0]["interrupted"]
        self.assertEqual((stop["by"], stop["command"]), ("xbprepare", "apply"))
        self.assertEqual(stop["incrementals"], [str(path) for path in chain.incrementals])
        self.assertEqual(support.snapshot(chain.base), before)


if __name__ == "__main__":
    unittest.main()
