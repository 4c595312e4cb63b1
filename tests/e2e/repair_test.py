"""Each kind of repair: break a real chain, repair it, undo that, and let a real server judge."""

import os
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
    flip,
    flip_page,
    overwrite,
    page_lsn,
    read,
    recorded_chain,
    space_id,
    vendor,
    wipe_page,
)

SMALL = "10.11/small"


class Duplicates(RepairCase):
    def test_a_stale_copy_under_another_name_is_set_aside(self):
        chain = self.chain(SMALL)
        stale = self.spare(chain.base) / "shop/busy.ibd"
        self.prepare(chain, 3)
        shop = chain.base / "shop"
        (shop / "busy.ibd").rename(shop / "spare.ibd")
        shutil.copy(stale, shop / "busy.ibd")
        said = self.heal(chain, sets=[chain.base])
        self.assertIn("set it aside for shop/spare.ibd", said)
        self.assertIn("renamed it to shop/busy.ibd", said)

    def test_a_delta_that_was_copied_twice(self):
        chain = self.chain("pxb-2.4/rotate_between")
        shop = chain.sets[-1] / "shop"
        for suffix in ("delta", "meta"):
            shutil.copy(shop / f"b.ibd.{suffix}", shop / f"Spare.ibd.{suffix}")
        self.assertIn("set it aside for shop/b.ibd.delta", self.heal(chain))

    def test_a_swap_that_lost_a_table_mends_the_rest_and_names_it(self):
        chain = self.chain("pxb-2.4/rotate_during_close_files")
        broken = support.snapshot(chain.folder)
        result = self.refuse(1, "file-missing", "repair", *chain.sets)
        self.assertEqual({f["table"] for f in result.findings("error")}, {"shop.b"}, result)
        self.assertLessEqual({"repaired", "not-repairable"}, result.codes())
        self.assertNotIn("repaired", support.run("repair", *chain.sets).codes())
        self.succeed("repair", *chain.sets, "--undo")
        self.assertEqual(support.snapshot(chain.folder), broken)


class Names(RepairCase):
    def test_parked_files_get_the_dictionarys_names(self):
        chain = self.chain(SMALL)
        self.prepare(chain, 3)
        for table, spelling in (
            ("busy", "xtrabackup_tmp#%d.ibd"),
            ("secret", "xtrabackup_tmp_#%d"),
        ):
            file = chain.base / f"shop/{table}.ibd"
            file.rename(file.with_name(spelling % space_id(file)))
        self.assertEqual(self.heal(chain, sets=[chain.base]).count("the dictionary has"), 2)

    def test_a_parked_file_gets_the_next_incrementals_name(self):
        chain = self.chain("11.8/small")
        self.prepare(chain, 1)
        file = chain.base / "shop/busy.ibd"
        file.rename(file.with_name(f"xtrabackup_tmp#{space_id(file)}.ibd"))
        self.assertIn("the next incremental has", self.heal(chain, was_refused=False))

    def test_two_files_with_each_others_names(self):
        chain = self.chain("mariadb-10.3/rotate_between")
        shop = chain.base / "shop"
        for old, new in (("a", "x"), ("b", "a"), ("x", "b")):
            (shop / f"{old}.ibd").rename(shop / f"{new}.ibd")
        self.heal(chain, sets=[chain.base], up_to="base")

    def test_a_delta_under_the_wrong_name(self):
        chain = self.chain("10.5/small")
        shop = chain.sets[2] / "shop"
        for suffix in ("delta", "meta"):
            (shop / f"busy.ibd.{suffix}").rename(shop / f"wrong.ibd.{suffix}")
        self.assertIn("renamed it to shop/busy.ibd", self.heal(chain))


class Metas(RepairCase):
    def test_every_meta_is_lost(self):
        for name in (SMALL, "pxb-2.4/rotate_between", "mariadb-10.4/ddl_during_inc"):
            with self.subTest(name):
                chain = self.chain(name)
                for meta in chain.folder.glob("inc*/**/*.meta"):
                    meta.unlink()
                self.assertIn("the delta's pages", self.heal(chain))

    def test_metas_without_a_space_id(self):
        chain = self.chain("11.8/small")
        for table in ("secret", "untouched"):
            (chain.sets[1] / f"shop/{table}.ibd.meta").write_text("page_size = 16384\n")
        said = self.heal(chain)
        self.assertIn("the delta's pages", said)
        self.assertIn("the delta is empty", said)


class Checkpoints(RepairCase):
    def test_all_are_rebuilt_with_the_lsns_that_they_had(self):
        names = (SMALL, "10.5/small", "11.8/small", "pxb-2.4/busy", "mariadb-10.4/encrypted_log")
        for name in names:
            with self.subTest(name):
                chain = self.chain(name)
                files = [checkpoints(folder) for folder in chain.sets]
                ends = [file.read_text().splitlines()[3].split()[-1] for file in files]
                for file in files:
                    file.unlink()
                said = self.heal(chain).splitlines()
                self.assertEqual([line.split()[-1] for line in said], ends)

    def test_a_cut_one(self):
        chain = self.chain(SMALL)
        file = checkpoints(chain.sets[1])
        cut(file, file.read_text().index("last_lsn") + len("last_lsn = 15"))
        self.heal(chain)

    def test_that_of_a_prepared_base(self):
        for name in (SMALL, "10.5/small"):
            with self.subTest(name):
                chain = self.chain(name)
                self.prepare(chain, 2)
                checkpoints(chain.base).unlink()
                self.assertIn("as log-applied", self.heal(chain))


class PageLists(RepairCase):
    def test_wiped_lists(self):
        for name in (SMALL, "pxb-2.4/rotate_between"):
            with self.subTest(name):
                chain = self.chain(name)
                for delta in chain.folder.glob("inc*/**/*.delta"):
                    wipe_page(delta, 0)
                self.assertIn("rebuilt its page list", self.heal(chain))

    def test_a_wrong_entry_that_keeps_the_order(self):
        chain = self.chain(SMALL)
        delta = chain.sets[2] / "shop/busy.ibd.delta"
        pages = delta_pages(delta)
        at = next(i for i in range(1, len(pages)) if pages[i] - 1 > pages[i - 1])
        overwrite(delta, 4 + 4 * at, (pages[at] - 1).to_bytes(4, "big"))
        self.heal(chain)


class Pages(RepairCase):
    def test_from_another_copy_of_each_backup(self):
        chain = self.chain(SMALL)
        donors = [self.spare(folder) for folder in chain.sets]
        flip_page(chain.base / "shop/untouched.ibd", 3)
        wipe_page(chain.base / "shop/untouched.ibd", 20)
        overwrite(chain.base / "shop/untouched.ibd", 9 * PAGE, os.urandom(2 * PAGE))
        flip_page(chain.sets[2] / "shop/secret.ibd.delta", 2)
        wipe_page(chain.sets[2] / "shop/busy.ibd.delta", 2)
        self.heal(chain, *donors)

    def test_from_a_stream(self):
        chain = self.chain(SMALL)
        wipe_page(chain.base / "shop/untouched.ibd", 3)
        (chain.sets[2] / "shop/busy.ibd.delta").unlink()
        self.heal(chain, *self.chain("10.11/small_streams").sets)

    def test_from_a_newer_backup(self):
        for name in (SMALL, "10.5/small"):
            with self.subTest(name):
                chain, newer = self.chain(name), self.chain(name)
                self.prepare(newer, 3)
                wipe_page(chain.base / "shop/untouched.ibd", 3)
                self.heal(chain, newer.base)

    def test_from_older_backups_and_their_logs(self):
        for name in (SMALL, "mariadb-10.3/busy", "pxb-2.4/busy"):
            with self.subTest(name):
                chain = self.chain(name)
                older = self.spare(chain.base)
                self.prepare(chain, 3)
                for file in (chain.base / "shop").glob("*.ibd"):
                    if file.stem != "rebuilt":
                        for slot in range(1, min(file.stat().st_size // PAGE, 40)):
                            wipe_page(file, slot)
                said = self.heal(chain, older, *chain.incrementals, sets=[chain.base])
                self.assertIn("its changes are in the log of", said)

    def test_from_an_older_backup_by_the_checksum_that_is_left(self):
        chain = self.chain(SMALL)
        older = self.spare(chain.base)
        self.prepare(chain, 3)
        flip_page(chain.base / "shop/untouched.ibd", 3)
        self.assertIn("that very LSN and checksum", self.heal(chain, older, sets=[chain.base]))

    def test_from_an_older_copy_in_the_chain(self):
        chain = self.chain(SMALL)
        delta = chain.sets[1] / "shop/busy.ibd.delta"
        end = int(checkpoints(chain.base).read_text().splitlines()[3].split()[-1])
        later = delta_pages(chain.sets[2] / "shop/busy.ibd.delta")
        slot = next(
            slot
            for slot, number in enumerate(delta_pages(delta), 1)
            if number not in later and page_lsn(delta, slot) <= end
        )
        flip_page(delta, slot)
        self.assertIn("its changes are in the log of", self.heal(chain))

    def test_page_0_with_its_crypt_data(self):
        for damage in (wipe_page, flip_page, lambda file, _: flip(file, 41)):
            with self.subTest(damage):
                chain = self.chain(SMALL)
                donor = self.spare(chain.base)
                damage(chain.base / "shop/secret.ibd", 0)
                self.heal(chain, donor, sets=[chain.base], up_to="base")

    def test_pages_of_the_system_tablespace(self):
        chain = self.chain(SMALL)
        donor = self.spare(chain.base)
        for slot in (0, 5, 7, 8):
            flip_page(chain.base / "ibdata1", slot)
        self.heal(chain, donor, sets=[chain.base], up_to="base")

    def test_a_prepared_base_keeps_the_lsn_that_a_server_starts_at(self):
        chain = self.chain("10.5/small")
        older = self.spare(chain.base)
        self.prepare(chain, 3)
        first_page = read(chain.base / "ibdata1", 0, PAGE)
        wipe_page(chain.base / "ibdata1", 0)
        self.heal(chain, older, *chain.incrementals, sets=[chain.base])
        self.assertEqual(read(chain.base / "ibdata1", 0, PAGE), first_page)

    def test_in_a_packed_base(self):
        chain = self.chain("pxb-2.4/compress")
        donor = self.spare(chain.base)
        next((chain.base / "shop").glob("*.ibd.qp")).unlink()
        self.succeed("repair", *chain.sets, "--donor", donor)
        self.succeed("apply", *chain.sets, "--output", self.folder / "out")
        self.assertEqual(chain.judge(self.folder / "out"), [])


class Files(RepairCase):
    def test_missing_and_cut_tablespaces(self):
        for name in (SMALL, "pxb-2.4/rotate_during"):
            with self.subTest(name):
                chain = self.chain(name)
                donor = self.spare(chain.base)
                first, *others = sorted((chain.base / "shop").glob("*.ibd"))
                cut(first, 2 * PAGE + 100)
                for file in others:
                    file.unlink()
                self.heal(chain, donor)

    def test_a_missing_system_tablespace(self):
        chain = self.chain(SMALL)
        donor = self.spare(chain.base)
        (chain.base / "ibdata1").unlink()
        self.heal(chain, donor)

    def test_the_second_file_of_a_system_tablespace(self):
        chain = recorded_chain(self, "10.11", "system_space")
        donor = self.spare(chain.base)
        (chain.base / "ibdata2").unlink()
        self.heal(chain, donor)

    def test_a_missing_tablespace_from_a_newer_backup(self):
        chain, newer = self.chain(SMALL), self.chain(SMALL)
        self.prepare(newer, 3)
        (chain.base / "shop/untouched.ibd").unlink()
        self.heal(chain, newer.base)

    def test_the_other_files_of_a_backup(self):
        chain = self.chain(SMALL)
        donors = [self.spare(folder) for folder in chain.incrementals]
        _, inc1, inc2 = chain.sets
        cut(inc1 / "ib_logfile0", 20000)
        cut(inc1 / "shop/busy.ibd.delta", 3 * PAGE)
        for name in ("shop/rebuilt.new", "shop/busy.frm", "shop/myisam.MYD", "xtrabackup_info"):
            (inc2 / name).unlink()
        self.heal(chain, *donors)


class Vendor(RepairCase):
    def stub(self):
        chain = self.chain("10.11/optimize_during")
        donors = [self.spare(folder) for folder in chain.sets]
        self.assertEqual((vendor(chain), vendor(chain, chain.sets[1])), (0, 0))
        self.assertEqual((chain.base / "shop/z_t.ibd").read_bytes(), bytes(4 * PAGE))
        return chain, donors

    def test_the_stub_from_a_base_and_a_whole_incremental(self):
        chain, donors = self.stub()
        self.heal(chain, *donors[:2], sets=[chain.base], up_to="inc1")

    def test_the_stub_from_a_base_and_the_incremental_that_it_used_up(self):
        chain, donors = self.stub()
        self.assertIn("rebuilt it", self.heal(chain, donors[0]))

    def test_the_stub_and_the_next_prepare_that_died_of_it(self):
        chain, donors = self.stub()
        self.assertNotEqual(vendor(chain, chain.sets[2]), 0)
        self.heal(chain, donors[0])

    def test_the_stub_of_10_5_which_has_a_page_0(self):
        chain = recorded_chain(self, "10.5", "optimize_during")
        donors = [self.spare(folder) for folder in chain.sets[:2]]
        self.assertEqual((vendor(chain), vendor(chain, chain.sets[1])), (0, 0))
        self.assertEqual((chain.base / "shop/z_t.ibd").stat().st_size, 4 * PAGE)
        self.heal(chain, *donors, sets=[chain.base], up_to="inc1")

    def test_a_prepare_that_died_with_files_parked(self):
        chain = recorded_chain(self, "10.11", "rotate_between")
        self.prepare(chain, 2)
        die_among_deltas(chain, chain.sets[2])
        self.assertTrue(list(chain.base.glob("shop/xtrabackup_tmp*")))
        self.heal(chain, accept="delta-unproven")

    def test_a_prepare_that_died_of_a_swap(self):
        for name in (SMALL, "10.5/small", "11.8/small"):
            with self.subTest(name):
                chain = self.chain(name)
                self.assertEqual(vendor(chain), 0)
                self.assertNotEqual(vendor(chain, chain.sets[1]), 0)
                self.heal(chain)

    def test_a_prepare_that_died_among_the_deltas(self):
        for name in (SMALL, "10.5/small"):
            with self.subTest(name):
                chain = self.chain(name)
                self.prepare(chain, 2)
                die_among_deltas(chain, chain.sets[2])
                said = self.heal(chain, accept="delta-unproven")
                self.assertIn("it is in the base already", said)
                self.assertIn("took it back from the base", said)

    def test_a_prepare_that_died_needs_no_guess_with_a_copy_of_the_incremental(self):
        chain = self.chain(SMALL)
        self.prepare(chain, 2)
        donor = self.spare(chain.sets[2])
        die_among_deltas(chain, chain.sets[2])
        self.heal(chain, donor)

    def test_a_prepare_that_died_after_the_log(self):
        for name, marked in ((SMALL, False), (SMALL, True), ("10.5/small", False)):
            with self.subTest(name=name, marked=marked):
                chain = self.chain(name)
                self.prepare(chain, 2)
                before = self.spare(chain.base)
                self.assertEqual(vendor(chain, chain.sets[2]), 0)
                innodb = ["*.ibd", "ibdata1", "ib_logfile0", *["*_checkpoints"] * marked]
                ignore = shutil.ignore_patterns(*innodb)
                shutil.copytree(before, chain.base, ignore=ignore, dirs_exist_ok=True)
                self.assertIn("finished the prepare", self.heal(chain))

    def test_a_prepare_of_the_base_that_died_before_it_said_so(self):
        for name in (SMALL, "10.5/small"):
            with self.subTest(name):
                chain = self.chain(name)
                text = checkpoints(chain.base).read_text()
                self.assertEqual(vendor(chain), 0)
                checkpoints(chain.base).write_text(text)
                self.assertIn("marked it as log-applied", self.heal(chain))


class Orphans(RepairCase):
    def test_work_files_are_set_aside_and_kept(self):
        chain = self.chain(SMALL)
        orphan = (chain.base / "shop/dropped.ibd").read_bytes()
        self.prepare(chain, 3)
        (chain.base / "shop/#sql-ib77.ibd").write_bytes(orphan)
        (chain.base / "shop/#sql-alter-1f-2.ibd").write_bytes(bytes(4 * PAGE))
        shutil.copy(chain.base / "shop/a.frm", chain.base / "shop/#sql-alter-1f-2.frm")
        self.heal(chain, sets=[chain.base], was_refused=False)
        self.assertEqual(list(chain.base.glob("shop/#sql*")), [])
        kept = [file.read_bytes() for file in chain.base.glob(".xbprepare/repairs/1/*.kept")]
        self.assertIn(orphan, kept)


if __name__ == "__main__":
    unittest.main()
