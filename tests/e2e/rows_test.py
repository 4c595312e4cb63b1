"""verify finds damage to the rows, though every page has a good checksum."""

import unittest

import indexes
import support
from breaking import PAGE, overwrite

SMALL = "10.11/small"
DELETE_MARK = 0x20
AT_K = 4 + 6 + 7  # behind the key, the transaction id and the roll pointer


class Rows(support.Case):
    def prepared(self, name, table):
        self.copy = self.chain(name)
        self.succeed("apply", *self.copy.sets, *self.copy.keys)
        return self.copy.base / f"shop/{table}.ibd"

    def expect(self, code, text):
        """It must be the only error, and one that the quick check cannot see."""
        given = [self.copy.base, *self.copy.keys]
        result = self.refuse(1, code, "verify", *given)
        (error,) = result.findings("error")
        self.assertRegex(error["message"], text)
        self.succeed("verify", *given, "--quick")

    def test_the_committed_rows_are_counted(self):
        chain = self.chain(SMALL)
        file = chain.base / "shop/untouched.ibd"
        before = self.succeed("verify", *chain.sets, *chain.keys).report["rows_checked"]
        for index in (0, 1):
            leaf = indexes.level(file, index)[0]
            # The row with id 2, and its entry.
            at = next(
                at
                for at in indexes.records(file, leaf)
                if indexes.number(file, leaf, at + 4 * index, 4) == 0x80000002
            )
            indexes.add(file, leaf, at - 5, DELETE_MARK, 1)
        after = self.succeed("verify", *chain.sets, *chain.keys).report["rows_checked"]
        self.assertEqual(after, before - 1)

    def test_a_stale_page(self):
        links, count = slice(8, 16), slice(54, 56)
        for name in (SMALL, "10.5/small", "11.8/small"):
            with self.subTest(name):
                old = (self.chain(name).base / "shop/busy.ibd").read_bytes()
                file = self.prepared(name, "busy")
                new = file.read_bytes()
                at = next(
                    at
                    for at in (page * PAGE for page in reversed(indexes.level(file, 1)))
                    if old[at:][links] == new[at:][links] and old[at:][count] != new[at:][count]
                )
                overwrite(file, at, old[at : at + PAGE])
                self.expect("index-mismatch", "index k of shop/busy: it has")

    def test_a_value_that_differs_from_its_entry(self):
        file = self.prepared(SMALL, "untouched")
        leaf = indexes.level(file, 0)[3]
        indexes.add(file, leaf, indexes.records(file, leaf)[5] + AT_K, 1)
        self.expect("index-mismatch", "index k of shop/untouched: some of its 2000 entries differ")

    def test_a_delete_mark_on_either_side(self):
        for index, text in enumerate(("2000 entries for 1999 rows", "1999 entries for 2000 rows")):
            with self.subTest(index):
                file = self.prepared(SMALL, "untouched")
                leaf = indexes.level(file, index)[1]
                indexes.add(file, leaf, indexes.records(file, leaf)[5] - 5, DELETE_MARK, 1)
                self.expect("index-mismatch", f"index k of shop/untouched: it has {text}")

    def test_keys_out_of_order(self):
        for record, amount, text in (
            (5, -2, "row 6 has the key of the one before it"),
            (5, -3, "row 6 has a lower key"),
            (-1, 2, "has a wrong key for page|do not follow"),
        ):
            with self.subTest(text):
                file = self.prepared(SMALL, "untouched")
                leaf = indexes.level(file, 0)[3]
                indexes.add(file, leaf, indexes.records(file, leaf)[record], amount)
                self.expect("rows-damaged", f"index PRIMARY of shop/untouched: .*({text})")

    def test_a_key_above_the_leaves(self):
        file = self.prepared(SMALL, "untouched")
        (root,) = indexes.level(file, 0, 1)
        indexes.add(file, root, indexes.records(file, root)[4], 1)
        self.expect("rows-damaged", f"page {root} has a wrong key for page")

    def test_a_wrong_length_in_a_record(self):
        file = self.prepared(SMALL, "untouched")
        leaf = indexes.level(file, 0)[3]
        indexes.add(file, leaf, indexes.records(file, leaf)[5] - 7, -1, 1)
        self.expect("rows-damaged", f"page {leaf}: its rows do not add up")

    def test_long_values(self):
        at_size, at_next = 38, 42
        for name in ("mariadb-10.4/busy_full_crc32", "pxb-2.4/busy"):
            file = self.prepared(name, "dynamic")
            sound = file.read_bytes()
            parts = indexes.of_type(file, indexes.BLOB)
            part = next(p for p in parts if indexes.number(file, p, at_next, 4) != indexes.NONE)
            for offset, value, text in (
                (at_next, indexes.NONE, "its pages end after"),
                (at_next, 3, "page 3 is not a part of it"),
                (at_next, part, "hold more than"),
                (at_size, 100, "its pages end after"),
            ):
                with self.subTest(name=name, text=text):
                    file.write_bytes(sound)
                    indexes.patch(file, part, offset, value.to_bytes(4, "big"))
                    self.expect("rows-damaged", f"PRIMARY of shop/dynamic: .*long value.*{text}")

    def test_buffered_changes_count(self):
        """Without the bits that say which pages have them, the same index lacks entries."""
        at_bits = 94
        file = self.prepared("pxb-2.4/every_record", "buffered")
        self.succeed("verify", self.copy.base)
        indexes.patch(file, 1, at_bits, bytes(file.stat().st_size // PAGE // 2 + 1))
        result = self.refuse(1, "index-mismatch", "verify", self.copy.base)
        self.assertEqual({f["table"] for f in result.findings("error")}, {"shop.buffered"})

    def test_every_command_refuses_and_accept_goes_on(self):
        chain = self.chain(SMALL)
        file = chain.base / "shop/untouched.ibd"
        leaf = indexes.level(file, 0)[3]
        indexes.add(file, leaf, indexes.records(file, leaf)[5] + AT_K, 1)
        given = [*chain.sets, *chain.keys]
        before = support.snapshot(chain.folder)
        self.refuse(1, "index-mismatch", "apply", *given, "--verify")
        self.refuse(1, "index-mismatch", "restore", *given, "--datadir", self.folder / "data")
        self.assertEqual(support.snapshot(chain.folder), before)
        self.succeed("apply", *given, "--accept", "index-mismatch:shop.untouched")


if __name__ == "__main__":
    unittest.main()
