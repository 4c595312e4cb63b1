"""What repair must not do: take a page or guess a file that nothing proves."""

import shutil
import unittest

import support
from breaking import (
    PAGE,
    RepairCase,
    checkpoints,
    cut,
    delta_pages,
    die_among_deltas,
    flip_page,
    overwrite,
    read,
    vendor,
    wipe_page,
)
from recorder import Recorder
from scenarios.tiny import TINY, create, slim
from server import Server

SMALL = "10.11/small"


class Donors(RepairCase):
    def test_no_donor(self):
        chain = self.chain(SMALL)
        flip_page(chain.base / "shop/untouched.ibd", 3)
        self.assertIn("no other backup or donor", self.give_up(chain))

    def test_a_donor_whose_page_is_damaged_too(self):
        chain = self.chain(SMALL)
        flip_page(chain.base / "shop/untouched.ibd", 3)
        self.assertIn("checksum", self.give_up(chain, self.spare(chain.base)))

    def test_another_server_that_ran_the_same_statements(self):
        chain = self.chain(SMALL)
        wipe_page(chain.base / "shop/untouched.ibd", 3)
        self.assertIn("another server", self.give_up(chain, self.chain("10.5/small").base))

    def test_an_older_backup_across_a_time_that_nothing_covers(self):
        chain = self.chain(SMALL)
        older = self.spare(chain.base)
        self.prepare(chain, 3)
        wipe_page(chain.base / "shop/untouched.ibd", 3)
        for donors in ([older], [older, chain.sets[1]], [older, chain.sets[2]]):
            self.assertIn("no log or incremental", self.give_up(chain, *donors, sets=[chain.base]))

    def test_an_older_version_of_a_page_that_changed_between_the_logs(self):
        for damage, reason in ((wipe_page, "what happened"), (flip_page, "leads to")):
            with self.subTest(reason):
                chain = self.chain(SMALL)
                delta = chain.sets[2] / "shop/parts#P#p1.ibd.delta"
                damage(delta, len(delta_pages(delta)))
                self.assertIn(reason, self.give_up(chain, self.spare(chain.base)))

    def test_a_newer_version_than_the_backup_had(self):
        chain, newer = self.chain(SMALL), self.chain(SMALL)
        self.prepare(newer, 3)
        wipe_page(chain.base / "shop/parts#P#p1.ibd", 3)
        said = self.give_up(chain, newer.base, sets=[chain.base])
        self.assertIn("but the backup ends at", said)

    def test_a_table_is_mended_wholly_or_not_at_all(self):
        chain = self.chain(SMALL)
        donor = self.spare(chain.base)
        (chain.base / "shop/untouched.ibd").unlink()
        flip_page(donor / "shop/untouched.ibd", 20)
        self.assertIn("does not make it whole", self.give_up(chain, donor))

    def test_a_stale_file_is_not_mended_page_by_page(self):
        chain, newer = self.chain(SMALL), self.chain(SMALL)
        donor = self.spare(chain.base)
        self.prepare(newer, 3)
        shutil.copy(newer.base / "shop/busy.ibd", chain.base / "shop/busy.ibd")
        self.assertIn("another time", self.give_up(chain, donor, sets=[chain.base]))


class Clones(RepairCase):
    """A server and its clone share ids, pages and LSNs up to the moment at which they part."""

    def full_backup(self, db, name, statements):
        db.sql(statements)
        db.flush()
        db.sets = []
        db.folder = self.folder / name
        db.folder.mkdir()
        db.backup()
        return db.folder / "base"

    def test_a_later_backup_helps_only_if_it_is_of_the_same_history(self):
        datadir, image = self.folder / "datadir", self.folder / "image"
        server = Server("10.11", datadir, list(TINY))
        server.install()
        with server:
            db = Recorder(server, "10.11", self.folder)
            slim(db)
            db.sql(";".join(create(table, 20) for table in ("t", "u", "v")))
            db.restart(meanwhile=lambda: support.copy_tree(datadir, image))
            base = self.full_backup(db, "ours", "UPDATE t SET c = 'ours'")
            db.sql("UPDATE u SET c = 'ours'")
            db.flush()
            db.backup()
            later = self.full_backup(db, "later", "UPDATE v SET c = 'later'")

            def become_the_clone():
                shutil.rmtree(datadir)
                image.rename(datadir)

            db.restart(meanwhile=become_the_clone)
            clone = self.full_backup(db, "clone", create("w", 2000))

        table, sets = base / "shop/t.ibd", [base, base.with_name("inc1")]
        page = read(table, 3 * PAGE, PAGE)
        self.assertNotEqual(read(clone / "shop/t.ibd", 3 * PAGE, PAGE), page)
        wipe_page(table, 3)
        result = self.refuse(1, "page-lost", "repair", *sets, "--donor", clone)
        self.assertNotIn("repaired", result.codes())
        self.succeed("repair", *sets, "--donor", clone, "--donor", later)
        self.assertEqual(read(table, 3 * PAGE, PAGE), page)


class Guesses(RepairCase):
    def test_a_cut_delta_gets_no_shorter_list(self):
        chain = self.chain(SMALL)
        delta = chain.sets[2] / "shop/busy.ibd.delta"
        cut(delta, delta.stat().st_size - PAGE)
        self.assertIn("the file is cut", self.give_up(chain))

    def test_a_list_is_not_fitted_to_a_stray_page(self):
        chain = self.chain(SMALL)
        delta = chain.sets[2] / "shop/busy.ibd.delta"
        pages = delta_pages(delta)
        at = next(i for i in range(1, len(pages)) if pages[i] - 1 > pages[i - 1] and pages[i] > 5)
        stray = read(chain.base / "shop/busy.ibd", (pages[at] - 1) * PAGE, PAGE)
        overwrite(delta, (at + 1) * PAGE, stray)
        self.give_up(chain)

    def test_an_empty_delta_does_not_stand_for_a_lost_one(self):
        chain = self.chain(SMALL)
        for name in ("busy.ibd.delta", "busy.ibd.meta", "untouched.ibd.meta"):
            (chain.sets[1] / "shop" / name).unlink()
        (chain.sets[1] / "shop/untouched.ibd.delta").rename(chain.sets[1] / "shop/busy.ibd.delta")
        self.assertIn("could be that of any", self.give_up(chain))

    def test_no_checkpoints_for_a_cut_log(self):
        for name in (SMALL, "10.5/small"):
            with self.subTest(name):
                chain = self.chain(name)
                checkpoints(chain.sets[2]).unlink()
                cut(chain.sets[2] / "ib_logfile0", 40960)
                self.assertIn("the log is cut", self.give_up(chain))

    def test_no_checkpoints_for_a_backup_that_did_not_finish(self):
        chain = self.chain("pxb-2.4/rotate_during")
        for name in ("xtrabackup_checkpoints", "xtrabackup_info"):
            (chain.base / name).unlink()
        self.assertIn("did not finish", self.give_up(chain, sets=[chain.base]))

    def test_a_backup_that_died_on_a_duplicate_id_left_nothing_to_repair(self):
        chain = self.chain("pxb-2.4/rotate_during_open")
        result = self.refuse(1, "not-a-backup", "repair", chain.folder)
        self.assertIn("not-repairable", result.codes())

    def test_a_data_directory_is_never_changed(self):
        chain = self.chain(SMALL)
        self.prepare(chain, 3)
        datadir = self.folder / "datadir"
        self.succeed("restore", chain.base, *chain.keys, "--datadir", datadir)
        (datadir / "shop/busy.ibd").rename(datadir / "shop/other.ibd")
        self.assertIn("only backups", self.give_up(chain, sets=[datadir]))

    def test_a_lost_delta_is_not_taken_for_an_applied_one(self):
        chain = self.chain(SMALL)
        self.prepare(chain, 2)
        (chain.sets[2] / "shop/parts#P#p1.ibd.delta").unlink()
        self.assertIn("its pages are not in the base", self.give_up(chain))

    def test_an_incremental_that_was_used_up_on_another_copy_of_the_base(self):
        chain = self.chain(SMALL)
        self.prepare(chain, 2)
        fresh = self.spare(chain.base)
        die_among_deltas(chain, chain.sets[2])
        said = self.give_up(chain, sets=[fresh, chain.sets[2]])
        self.assertIn("its pages are not in the base", said)

    def test_a_wiped_file_is_not_taken_for_the_vendors_stub(self):
        chain = self.chain("10.11/optimize_during")
        donor = self.spare(chain.base)
        self.assertEqual((vendor(chain), vendor(chain, chain.sets[1])), (0, 0))
        cut(chain.base / "shop/z_t.ibd", 640 * PAGE)
        self.give_up(chain, donor, sets=chain.sets[:2])


class FreshCopies(RepairCase):
    """Fixes that say "its pages are in the base" must not outlive that base."""

    def repaired(self):
        chain = self.chain(SMALL)
        self.prepare(chain, 2)
        spares = self.spare(chain.base), self.spare(chain.sets[2])
        die_among_deltas(chain, chain.sets[2])
        self.succeed("repair", *chain.sets, *chain.keys, "--accept", "delta-unproven")
        return chain, *spares

    def test_with_a_fresh_incremental_too_they_are_not_used(self):
        chain, base, incremental = self.repaired()
        shutil.copytree(base, chain.base, dirs_exist_ok=True)
        shutil.copytree(incremental, chain.sets[2], dirs_exist_ok=True)
        self.assertIn("state-dropped", self.succeed("apply", *chain.sets, *chain.keys).codes())
        self.assertEqual(chain.judge(chain.base), [])

    def test_one_file_of_the_base_is_enough_to_refuse(self):
        chain, base, _ = self.repaired()
        fixes = chain.base.glob(".xbprepare/fixes/*/shop/*.ibd.delta.fix")
        name = next(fix for fix in fixes if b"in base" in fix.read_bytes()).name
        table = "shop/" + name.removesuffix(".delta.fix")
        shutil.copy(base / table, chain.base / table)
        self.refuse(1, "delta-missing", "apply", *chain.sets, *chain.keys)

    def test_those_of_the_first_release_have_no_mark(self):
        chain, base, _ = self.repaired()
        for fix in chain.base.glob(".xbprepare/fixes/**/*.delta.fix"):
            overwrite(fix, 8, bytes(8))
        self.succeed("verify", *chain.sets, *chain.keys)
        shutil.copytree(base, chain.base, dirs_exist_ok=True)
        self.refuse(1, "delta-missing", "apply", *chain.sets, *chain.keys)


class Undo(RepairCase):
    def test_a_healthy_chain_is_left_alone(self):
        chain = self.chain(SMALL)
        before = support.snapshot(chain.folder)
        self.assertNotIn("repaired", self.succeed("repair", *chain.sets, *chain.keys).codes())
        self.refuse(1, "undo-refused", "repair", *chain.sets, "--undo")
        self.assertEqual(support.snapshot(chain.folder), before)

    def test_it_is_refused_once_the_base_has_moved_on(self):
        chain = self.chain(SMALL)
        self.prepare(chain, 1)
        (chain.sets[1] / "shop/busy.ibd.meta").unlink()
        self.succeed("repair", *chain.sets, *chain.keys)
        self.prepare(chain, 2)
        applied = support.snapshot(chain.folder)
        self.refuse(1, "undo-refused", "repair", *chain.sets, "--undo")
        self.assertEqual(support.snapshot(chain.folder), applied)

    def test_repairs_are_taken_back_one_by_one(self):
        chain = self.chain(SMALL)
        donor = self.spare(chain.sets[2])
        delta = chain.sets[2] / "shop/busy.ibd.delta"
        states = []
        for slot in (1, 2):
            fix = next(chain.base.glob(".xbprepare/fixes/*/shop/busy.ibd.delta.fix"), delta)
            flip_page(fix, slot)
            states.append(support.snapshot(chain.base))
            self.succeed("repair", *chain.sets, *chain.keys, "--donor", donor)
        for state in reversed(states):
            self.succeed("repair", *chain.sets, "--undo")
            self.assertEqual(support.snapshot(chain.base), state)

    def test_a_damaged_record_is_not_carried_out(self):
        chain = self.chain(SMALL)
        checkpoints(chain.base).unlink()
        self.succeed("repair", chain.base, *chain.keys)
        overwrite(chain.base / ".xbprepare/repairs/1/undo", 120, b"x")
        self.refuse(1, "journal-damaged", "repair", chain.base, "--undo")


if __name__ == "__main__":
    unittest.main()
