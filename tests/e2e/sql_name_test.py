"""Our decoding of file names, against a real server's encoding of every character."""

import unittest

import support  # makes the next one importable

from server import Server

FIRST_SPACE = 1000
PER_NAME = 40
POINTS = [point for point in range(1, 0x10000) if not 0xD800 <= point <= 0xDFFF]


class SqlName(support.Case):
    def test_every_character_comes_back(self):
        names = ["con", "LPT1"] + [
            "".join(map(chr, POINTS[at : at + PER_NAME])) for at in range(0, len(POINTS), PER_NAME)
        ]
        server = Server("10.11", self.folder / "data", [])
        server.install()
        with server:
            rows = server.sql(
                ";".join(
                    f"SELECT HEX(CONVERT(_utf8mb4 0x{name.encode().hex()} USING filename))"
                    for name in names[2:]
                )
            )
            server.sql("CREATE DATABASE d; CREATE TABLE d.con (a INT); CREATE TABLE d.LPT1 (a INT)")
        files = [next((server.datadir / "d").glob(f"{name}*.ibd")).stem for name in names[:2]]
        files += [bytes.fromhex(row[0]).decode() for row in rows]

        incremental = self.chain("10.11/small").incrementals[0]
        for space, file in enumerate(files, FIRST_SPACE):
            meta = incremental / "shop" / f"{file}.ibd.meta"
            meta.write_text(f"page_size = 16384\nzip_size = 0 \nspace_id = {space}\n")
        report = support.run("inspect", incremental, "--html", self.folder / "page.html").report
        shown = [space["table"] for space in report["tablespaces"] if space["space"] >= FIRST_SPACE]
        self.assertEqual(shown, [f"shop.{name}" for name in names])


if __name__ == "__main__":
    unittest.main()
