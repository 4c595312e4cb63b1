"""Bases that are not as the backup program left them, prepared where they are."""

import os
import shutil
import unittest

import support

SMALL = "10.11/small"


class InPlace(support.Case):
    def test_a_base_of_compressed_files(self):
        chain = self.chain("mariadb-10.4/compress")
        self.succeed("apply", *chain.sets)
        self.assertEqual(list(chain.base.rglob("*.qp")), [])
        self.assertEqual(chain.judge(chain.base), [])

    def test_a_copy_made_of_hard_links_leaves_its_original_alone(self):
        chain = self.chain(SMALL)
        linked = self.folder / "linked"
        shutil.copytree(chain.base, linked, copy_function=os.link)
        before = support.snapshot(chain.base)
        self.succeed("apply", linked, *chain.sets[1:], *chain.keys)
        self.assertEqual(support.snapshot(chain.base), before)
        self.assertEqual(chain.judge(linked), [])

    def test_a_tablespace_that_nothing_identifies_is_kept(self):
        chain = self.chain(SMALL)
        unknown = chain.base / "shop/unknown.ibd"
        unknown.write_bytes(bytes(16384) + b"x" * 49152)
        result = self.succeed("apply", chain.base, *chain.keys)
        self.assertIn("file-unidentified", result.codes())
        self.assertEqual(unknown.read_bytes(), bytes(16384) + b"x" * 49152)

    def test_keep_displaced_keeps_the_files_that_go(self):
        chain = self.chain(SMALL)
        gone = {file.read_bytes() for file in chain.base.glob("*/*.ibd")}
        self.succeed("apply", *chain.sets, *chain.keys, "--keep-displaced")
        kept = list(chain.base.glob(".xbprepare/displaced/*/*/*.ibd.kept"))
        self.assertTrue(kept)
        self.assertLessEqual({file.read_bytes() for file in kept}, gone)
        self.assertEqual(chain.judge(chain.base), [])


if __name__ == "__main__":
    unittest.main()
