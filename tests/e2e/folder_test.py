"""Commands that are given a folder of backups, and have to choose among them."""

import os
import re
import shlex
import shutil
import subprocess
import time
import unittest
import uuid
from pathlib import Path

import support  # makes the next one importable

from inspect_test import PAGE, name, overwrite

SMALL = "10.11/small"
LONG_AGO = (time.time() - 86400,) * 2


def edit(backup, **values):
    for file in (backup / "xtrabackup_info", backup / "xtrabackup_checkpoints"):
        text = file.read_text()
        for key, value in values.items():
            text = re.sub(f"(?m)^(innodb_)?{key} = .*", f"\\g<1>{key} = {value}", text)
        file.write_text(text)


def value(backup, key):
    return re.search(f"(?m)^{key} = (.*)", (backup / "xtrabackup_info").read_text())[1]


def age(path):
    for one in (path, *path.rglob("*")):
        os.utime(one, LONG_AGO)


def states(result):
    return {name(point["set"]): point["state"] for point in result.report["restore_points"]}


class Folder(support.Case):
    """`self.backups` has a chain of three nights, under names that sort otherwise."""

    def setUp(self):
        super().setUp()
        self.source = self.chain(SMALL)
        self.keys = self.source.keys
        self.backups = self.folder / "backups"
        self.backups.mkdir()
        self.sets = [self.backups / night for night in ("sun", "mon", "tue")]
        self.sun, self.mon, self.tue = self.sets
        for day, (backup, to) in enumerate(zip(self.source.sets, self.sets), 20):
            support.copy_tree(backup, to)
            edit(to, end_time=f"2020-12-{day} 02:00:00")

    def words(self, *more):
        return ("restore", self.backups, "--datadir", self.folder / "data", *self.keys, *more)

    def picked(self, *more):
        return list(map(name, self.succeed(*self.words("--dry-run", *more)).report["chosen"]))

    def add_like(self, backup, new_name, day, **values):
        """Another backup from the same run of the server, with the same contents."""
        new = self.backups / new_name
        support.copy_tree(backup, new)
        own = f"{day:08x}{value(self.tue, 'uuid')[8:]}"
        edit(new, **{"uuid": own, "end_time": f"2020-12-{day} 02:00:00", **values})
        return new

    def as_stream(self, backup, file_name):
        files = sorted(path for path in backup.rglob("*") if path.is_file())
        stream = b"".join(
            support.stream_of(str(file.relative_to(backup)), file.read_bytes()) for file in files
        )
        path = self.backups / file_name
        subprocess.run(["zstd", "-q1", "-o", path], input=stream, check=True)
        shutil.rmtree(backup)
        return path

    def falls_back(self, code, backup):
        result = self.refuse(1, code, *self.words())
        self.assertEqual(name(result.report["fallback"]["set"]), backup)
        self.assertFalse((self.folder / "data/ibdata1").exists())
        return result


class Choosing(Folder):
    def test_the_newest_chain_is_restored_as_if_it_had_been_named(self):
        (self.backups / "2020/12/21").mkdir(parents=True)
        self.mon.rename(self.backups / "2020/12/21/mon")
        (self.backups / "lsn").mkdir()
        for file in ("xtrabackup_checkpoints", "xtrabackup_info"):
            shutil.copy(self.tue / file, self.backups / "lsn")
            shutil.copy(self.tue / file, self.backups)
        self.as_stream(self.tue, "tue.zst")
        (self.backups / "tue.xbstream.log").write_text("completed OK!")
        (self.backups / "latest").symlink_to("tue.zst")
        subprocess.run(["tar", "czf", self.backups / "docs.tgz", "-C", support.PROJECT, "docs"])
        result = self.succeed(*self.words())
        self.assertEqual(list(map(name, result.report["chosen"])), ["sun", "mon", "tue.zst"])
        self.assertIn("chosen", result.codes("note"))
        self.succeed("restore", *self.source.sets, *self.keys, "--datadir", self.folder / "named")
        ours, named = (support.snapshot(self.folder / one) for one in ("data", "named"))
        self.assertEqual(ours | {"xtrabackup_info": ""}, named | {"xtrabackup_info": ""})

    def test_the_choice_is_told_before_the_result(self):
        said = support.run_text(*self.words("--dry-run")).stdout
        self.assertTrue(
            said.startswith(
                f"note[chosen]: {self.tue}: the newest of 3 backups; it ended at"
                f" 2020-12-22 02:00:00, and builds on {self.sun}, {self.mon}\n"
            ),
            said,
        )

    def test_until_takes_a_date_a_time_or_a_backup(self):
        for when, last in (
            ("2020-12-21", "mon"),
            ("2020-12-21 01:59", "sun"),
            ("2020-12-21T02:00:00", "mon"),
            ("2030-01-01", "tue"),
            (self.mon, "mon"),
            ("sun", "sun"),
        ):
            with self.subTest(when):
                self.assertEqual(self.picked("--until", when)[-1], last)
        for when in ("2020-12-19", "2021-02-30", "20-12-21", "yesterday", self.folder):
            with self.subTest(when):
                self.refuse(2, "usage", *self.words("--until", when))

    def test_until_chooses_among_what_a_glob_names(self):
        (self.backups / "backup.log").write_text("completed OK!")
        words = ("restore", "--datadir", self.folder / "data", *self.keys, "--until", "2020-12-21")
        result = self.succeed(*words, *sorted(self.backups.iterdir()))
        self.assertEqual(name(result.report["restore_point"]["set"]), "mon")
        self.refuse(1, "not-a-backup", *words, self.sun, self.backups / "typo")
        self.refuse(2, "usage", *words, "-", stdin=subprocess.DEVNULL)

    def test_a_link_to_a_backup_elsewhere_counts(self):
        self.tue.symlink_to(self.tue.rename(self.folder / "other-disk"))
        self.assertEqual(self.picked(), ["sun", "mon", "tue"])

    def test_a_restore_into_the_folder_can_be_run_again(self):
        words = ("restore", self.backups, "--datadir", self.backups / "data", *self.keys)
        self.succeed(*words)
        self.succeed(*words)
        self.assertEqual(self.picked(), ["sun", "mon", "tue"])

    def test_a_base_that_was_moved_on_takes_the_later_incrementals(self):
        self.succeed("apply", self.sun, self.mon, *self.keys)
        self.assertEqual(self.picked(), ["sun", "tue"])
        result = self.succeed("verify", self.backups, *self.keys)
        self.assertEqual(states(result), {"mon": "merged", "sun": "restores", "tue": "restores"})

    def test_what_uses_up_a_base_wants_it_named(self):
        before = support.snapshot(self.backups)
        for words in (("apply", self.backups), self.words("--move")):
            (error,) = self.refuse(2, "usage", *words).findings("error")
            self.assertTrue(error["message"].endswith(" ".join(map(str, self.sets))), error)
        self.succeed("apply", self.backups, "--output", self.folder / "ready", *self.keys)
        self.assertEqual(support.snapshot(self.backups), before)

    def test_1000_backups_are_put_in_order(self):
        shutil.rmtree(self.mon)
        template = self.tue.rename(self.folder / "template")
        lsn = int(value(self.sun, "innodb_to_lsn"))
        for night in range(1000):
            new = self.backups / f"{night * 7919 % 1000}"
            new.mkdir()
            for file in ("xtrabackup_checkpoints", "xtrabackup_info", "backup-my.cnf"):
                shutil.copy(template / file, new)
            lsns = {"from_lsn": lsn, "to_lsn": lsn + 10**6, "last_lsn": lsn + 10**6}
            edit(new, uuid=uuid.uuid4(), **lsns)
            lsn += 10**6
        chosen = support.run(*self.words("--dry-run")).report["chosen"]
        self.assertEqual(
            list(map(name, chosen)), ["sun", *(str(n * 7919 % 1000) for n in range(1000))]
        )


class Refusing(Folder):
    def test_a_damaged_newest_backup_is_refused_with_the_command_for_the_one_before(self):
        overwrite(self.tue / "shop/busy.ibd.delta", 3 * PAGE + 900)
        self.backups = self.backups.rename(self.folder / "Bob's backups")
        result = self.refuse(1, "page-damaged", *self.words("--until=2030-01-01"))
        again = subprocess.run(result.report["fallback_command"], shell=True, capture_output=True)
        self.assertEqual(again.returncode, 0, again)
        words = shlex.split(result.report["fallback_command"])
        self.assertEqual(words[-2:], ["--until", str(self.backups / "mon")])
        self.assertTrue((self.folder / "data/ibdata1").exists())

    def test_the_fallback_may_be_in_another_chain(self):
        full = self.backups / "wed"
        self.succeed("apply", *self.sets, *self.keys, "--output", full)
        edit(full, uuid="0" * 8 + value(self.tue, "uuid")[8:], end_time="2020-12-23 02:00:00")
        self.assertEqual(self.picked(), ["wed"])
        overwrite(full / "shop/untouched.ibd", 7 * PAGE + 900)
        self.falls_back("page-damaged", "tue")

    def test_a_missing_link_is_refused(self):
        shutil.rmtree(self.mon)
        self.falls_back("chain-gap", "sun")
        shutil.rmtree(self.sun)
        self.assertIsNone(self.refuse(1, "chain-gap", *self.words()).report["fallback"])

    def test_a_newest_stream_that_cannot_say_what_it_is_is_not_passed_over(self):
        stream = self.as_stream(self.tue, "tue.xbstream.zst")
        whole = stream.read_bytes()
        for content, code in (
            (whole[: len(whole) // 2], "stream-cut"),
            (b"", "stream-cut"),
            (bytes(len(whole)), "stream-damaged"),
            (b"Salted__" + whole, "unsupported"),
        ):
            with self.subTest(code):
                stream.write_bytes(content)
                self.falls_back(code, "mon")

    def test_a_backup_is_passed_over_only_while_it_is_being_written(self):
        for file in ("xtrabackup_checkpoints", "xtrabackup_info"):
            (self.tue / file).unlink()
        self.assertIn("being-written", self.succeed(*self.words("--dry-run")).codes("warning"))
        result = self.succeed("verify", self.backups, *self.keys)
        self.assertEqual(states(result)["tue"], "being-written")
        age(self.tue)
        self.falls_back("checkpoints", "mon")

    def test_so_is_a_stream_that_is_open_for_writing(self):
        stream = self.as_stream(self.tue, "tue.zst")
        with stream.open("r+b") as file:
            file.truncate(stream.stat().st_size // 2)
            self.assertEqual(self.picked(), ["sun", "mon"])

    def offered(self):
        result = self.refuse(2, "choice-needed", *self.words())
        return {name(finding["set"]) for finding in result.findings("error")}

    def test_two_servers_are_listed(self):
        support.copy_tree(self.chain("10.5/small").base, self.backups / "other")
        self.assertEqual(self.offered(), {"tue", "other"})
        self.refuse(2, "choice-needed", *self.words("--until", "2020-12-21"))
        self.assertEqual(self.picked("--until", self.tue), ["sun", "mon", "tue"])

    def test_so_are_two_histories(self):
        self.add_like(self.sun, "restored", 23, uuid=uuid.uuid1())
        self.assertEqual(self.offered(), {"tue", "restored"})
        self.assertEqual(self.picked("--until", "2020-12-22")[-1], "tue")
        points = self.succeed("verify", self.backups, *self.keys).report["restore_points"]
        self.assertEqual([point["history"] for point in points], [1, 1, 1, 2])

    def test_a_partial_backup_does_not_pass_for_the_server(self):
        self.add_like(self.sun, "one-database", 23, partial="Y")
        self.assertEqual(self.offered(), {"tue", "one-database"})


class Verifying(Folder):
    def verify(self, *more):
        return support.run("verify", self.backups, *self.keys, *more)

    def test_every_backup_gets_a_row(self):
        self.as_stream(self.mon, "mon.zst")
        result = support.run_text("verify", self.backups, *self.keys)
        self.assertEqual(result.status, 0, result)
        rows = [re.split("  +", line) for line in result.stdout.splitlines()[1:4]]
        self.assertEqual(
            [(row[0], row[1], row[4], name(row[5])) for row in rows],
            [
                ("2020-12-20 02:00:00", "full", "yes", "sun"),
                ("2020-12-21 02:00:00", "incremental", "yes", "mon.zst"),
                ("2020-12-22 02:00:00", "incremental", "yes", "tue"),
            ],
        )
        self.assertIn("Restorable: 3 backups, the newest as of 2020-12-22", result.stdout)

    def test_each_row_has_the_verdict_of_its_own_chain(self):
        """A later backup replaces some of these pages, so the end of the chain proves nothing."""
        verdicts = set()
        for file, page in (
            ("sun/shop/dropped.ibd", 3),
            ("mon/shop/busy.ibd.delta", 1),
            ("sun/shop/untouched.ibd", 4),
            ("mon/shop/born.ibd.delta", 4),
        ):
            with self.subTest(file):
                whole = (self.backups / file).read_bytes()
                overwrite(self.backups / file, page * PAGE + 900)
                alone = [
                    support.run("verify", *self.sets[:count], *self.keys).status
                    for count in (1, 2, 3)
                ]
                result = self.verify()
                self.assertEqual([int(s != "restores") for s in states(result).values()], alone)
                self.assertEqual(result.status, max(alone))
                self.assertEqual(len(result.findings("error")), max(alone))
                verdicts.add(tuple(alone))
                (self.backups / file).write_bytes(whole)
        self.assertIn((0, 1, 0), verdicts)

    def test_a_backup_in_the_middle_is_held_against_its_manifest(self):
        self.succeed("seal", self.mon)
        overwrite(self.mon / "shop/myisam.MYD", 30)
        result = self.refuse(1, "file-changed", "verify", self.backups, *self.keys)
        self.assertEqual(list(states(result).values()), ["restores", "broken", "restores"])

    def test_a_table_that_no_backup_changes_is_read_once(self):
        more = 64 << 20
        for day in (23, 24):
            self.add_like(self.mon, f"differential{day}", day)
        self.succeed("seal", self.sun)
        before = self.verify().report["bytes_read"]
        (self.sun / "xbprepare.manifest").unlink()
        table = self.sun / "shop/untouched.ibd"
        os.truncate(table, table.stat().st_size + more)
        self.succeed("seal", self.sun)
        after = self.succeed("verify", self.backups, *self.keys).report["bytes_read"]
        self.assertAlmostEqual((after - before) / more, 1, delta=0.1)

    def test_a_glob_with_two_full_backups_is_a_folder_too(self):
        self.add_like(self.sun, "sat", 19)
        metrics = self.folder / "metrics"
        words = ("verify", *self.keys, "--metrics", metrics)
        for paths in ([self.backups], sorted(self.backups.iterdir())):
            self.assertEqual(set(states(self.succeed(*words, *paths)).values()), {"restores"})
            self.assertIn(
                f'xbprepare_restore_points{{chain="{self.backups}",state="restores"}} 4\n',
                metrics.read_text(),
            )

    def test_max_age(self):
        edit(self.tue, end_time=time.strftime("%F %T", time.localtime(time.time() - 30 * 3600)))
        edit(self.tue, uuid=uuid.uuid4())
        for paths in ([self.backups], self.sets):
            words = ("verify", *paths, *self.keys, "--max-age")
            self.succeed(*words, "1d12h")
            result = self.refuse(1, "too-old", *words, "26h")
            self.assertEqual(name(result.report["fallback"]["set"]), "tue")
        for text in ("26", "h", "0s", "-1h", "1.5d", "9" * 30 + "d"):
            self.refuse(2, "usage", "verify", self.backups, f"--max-age={text}")

    def test_a_missing_key_leaves_the_answer_open(self):
        result = self.refuse(3, "key-missing", "verify", self.backups)
        self.assertIn("unknown", states(result).values())


class Repairing(Folder):
    def test_repair_finds_its_chain_although_a_link_has_lost_its_checkpoints(self):
        (self.mon / "xtrabackup_checkpoints").unlink()
        self.falls_back("checkpoints", "sun")
        self.succeed("repair", self.backups, *self.keys)
        self.assertEqual(self.picked(), ["sun", "mon", "tue"])

    def test_a_donor_may_be_a_folder(self):
        overwrite(self.sun / "shop/untouched.ibd", 7 * PAGE + 900)
        support.copy_tree(self.chain("10.5/small").base, self.source.folder / "other")
        result = self.succeed("repair", self.backups, "--donor", self.source.folder, *self.keys)
        donors = {Path(f["set"]) for f in result.findings() if f["message"].startswith("a donor")}
        self.assertEqual(donors, set(self.source.sets))
        self.assertIn("repaired", result.codes())


class Finding(Folder):
    def test_inspect_finds_a_table_that_only_an_older_chain_has(self):
        full = self.backups / "wed"
        self.succeed("apply", *self.sets, *self.keys, "--output", full)
        edit(full, uuid="0" * 8 + value(self.tue, "uuid")[8:], end_time="2020-12-23 02:00:00")
        words = ("inspect", self.backups, *self.keys, "--table")
        report = self.succeed(*words, "shop.dropped").report
        (stay,) = report["whereabouts"]
        self.assertEqual(
            [name(stay[key]["set"]) for key in ("first", "last", "gone")], ["sun", "mon", "tue"]
        )
        self.assertEqual([space["table"] for space in report["tablespaces"]], ["shop.dropped"])
        self.assertRegex(
            support.run_text(*words, "shop.dropped").stdout,
            r"last with it .*/mon, 2020-12-21 02:00:00, binlog \S+:\d+.*\n  first without .*/tue,",
        )
        (stay,) = self.succeed(*words, "mysql.global_priv").report["whereabouts"]
        self.assertEqual((stay["set_count"], "gone" in stay), (4, False))
        self.refuse(2, "usage", *words, "shop.never")


if __name__ == "__main__":
    unittest.main()
