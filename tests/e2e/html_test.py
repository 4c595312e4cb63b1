"""The page that inspect --html writes, in a real browser."""

import html
import json
import re
import shutil
import struct
import subprocess
import unittest
import zlib

import support

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
HOSTILE = [
    "</script><script>window.hacked=1</script>",
    '"><img src=x onerror="window.hacked=1">',
    "<!--<script>",
    "/* page.js */ ${window.hacked=1} &amp; '\\",
]

# Runs after the page's own script, and leaves its result where --dump-dom shows it.
PROBE = """<script>{
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const type = (text) => { byId("search").value = text; byId("search").oninput(); };
const result = {};
%s
document.body.append(Object.assign(document.createElement("pre"),
  { id: "result", textContent: JSON.stringify(result) }));
}</script>"""


def encode(name):
    return "".join(c if c.isalnum() else f"@{ord(c):04x}" for c in name)


def add_tables(stream, files):
    """An incremental lists its tablespaces by their .meta files."""
    with stream.open("ab") as out:
        for space, file in enumerate(files, 1000):
            path = b"shop/" + file + b".ibd.meta"
            data = b"page_size = 16384\nzip_size = 0 \nspace_id = %d\n" % space
            name = struct.pack("<I", len(path)) + path
            out.write(b"XBSTCK01\0P" + name + struct.pack("<QQI", len(data), 0, zlib.crc32(data)))
            out.write(data + b"XBSTCK01\0E" + name)


@unittest.skipUnless(BROWSER, "no chromium")
class Page(support.Case):
    def load(self, words, script):
        page = self.folder / "page.html"
        self.printed = support.run_text("inspect", *words, "--html", page).stdout
        with page.open("a") as out:
            out.write(PROBE % script)
        done = subprocess.run(
            [
                BROWSER,
                "--headless",
                "--no-sandbox",  # it has none for root, or in a container
                "--disable-gpu",
                "--disable-background-networking",
                "--host-resolver-rules=MAP * ~NOTFOUND",
                "--enable-logging=stderr",
                "--window-size=1280,1000",
                f"--user-data-dir={self.folder}/profile",
                "--dump-dom",
                page.as_uri(),
            ],
            capture_output=True,
            text=True,
            timeout=support.RUN_LIMIT_S,
        )
        # Script errors show here, and so does any attempt to fetch something.
        self.assertEqual([line for line in done.stderr.splitlines() if "CONSOLE" in line], [])
        return json.loads(html.unescape(re.search('<pre id="result">(.*)</pre>', done.stdout)[1]))

    def test_a_healthy_chain_shows_its_sets_and_lives(self):
        chain = self.chain("10.11/small")
        result = self.load(
            [*chain.sets, *chain.keys],
            """result.headline = texts("h1")[0];
            result.sets = texts("#sets b");
            result.damage = byId("damage-section").hidden;
            type("spare");
            result.found = texts("#rows .name");
            all("#rows .lane")[0].click();
            result.detail = texts("#detail p");""",
        )
        self.assertEqual(result["headline"], "No errors found")
        self.assertEqual(result["sets"], ["base", "inc1", "inc2"])
        self.assertTrue(result["damage"])
        self.assertEqual(result["found"], ["shop.b"])
        self.assertIn("was shop.a at the start of base", result["detail"])

    def test_a_folder_shows_what_was_not_checked_and_one_lane_for_a_table(self):
        chain = self.chain("10.11/small")
        support.copy_tree(chain.sets[1], chain.folder / "copy")
        result = self.load(
            [chain.folder, *chain.keys],
            """result.headline = texts("h1")[0];
            type("parts");
            result.found = texts("#rows .name");""",
        )
        self.assertNotEqual(result["headline"], "No errors found")
        self.assertEqual(len(result["found"]), 1)
        self.assertNotIn("#P#", result["found"][0])

    def test_the_map_marks_just_the_damaged_pages(self):
        chain = self.chain("10.11/small")
        with (chain.base / "shop/untouched.ibd").open("r+b") as file:
            for page in (7, 8, 20):
                file.seek(page * 16384 + 900)
                file.write(b"garbage")
        result = self.load(
            [*chain.sets, *chain.keys],
            """result.headline = texts("h1")[0];
            const canvas = all("canvas")[0];
            const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, 1).data;
            result.red = [...Array(36).keys()].filter((page) => {
              const at = 4 * Math.floor(((page + 0.5) / 36) * canvas.width);
              return pixels[at] > 2 * pixels[at + 1];
            });""",
        )
        self.assertEqual(result["headline"], "1 error, 1 tablespace affected")
        self.assertEqual(result["red"], [7, 8, 20])

    def test_whatever_inspect_takes_makes_a_page(self):
        chain = self.chain("10.11/small")
        (chain.base / "shop/a.ibd").write_bytes(b"not a tablespace" * 9000)
        for words in (
            [chain.base, chain.incrementals[1]],
            [*chain.sets, "--table", "shop.busy", "--page", 3],
            [chain.base / "shop/a.ibd"],
            [chain.incrementals[1] / "ib_logfile0"],
        ):
            with self.subTest(words):
                result = self.load(words, 'result.lanes = all("#rows .lane").length;')
                self.assertGreater(result["lanes"], 0)

    def test_hostile_names_stay_text(self):
        stream = self.chain("10.11/small_streams").incrementals[0]
        raw = [b"<img src=x onerror=hacked=1>", b"\xff\x1b[2J", b"@202eevil"]
        add_tables(stream, [encode(name).encode() for name in HOSTILE] + raw)
        stream = stream.rename(stream.with_name("<img src=x onerror=hacked=1>"))
        result = self.load(
            [stream],
            """result.names = texts("#rows .name");
            all("#rows .lane").forEach((lane) => lane.click());
            result.elements = all("img, script").length;
            result.hacked = "hacked" in window;""",
        )
        for name in [*HOSTILE, raw[0].decode(), "\\u202eevil"]:
            self.assertIn(f"shop.{name}", result["names"])
        self.assertEqual(result["elements"], 3)  # the data, the page's script and the probe
        self.assertFalse(result["hacked"])
        self.assertNotIn("\x1b", self.printed)

    def test_100000_tables_can_be_searched_and_scrolled(self):
        stream = self.chain("10.11/small_streams").incrementals[0]
        add_tables(stream, [b"z%06d" % number for number in range(100_000)])
        result = self.load(
            [stream],
            """byId("lanes").scrollTop = byId("lanes").scrollHeight;
            byId("lanes").onscroll();
            const last = all("#rows .lane").at(-1);
            result.last = last.querySelector(".name").textContent;
            result.below = last.getBoundingClientRect().bottom -
              byId("lanes").getBoundingClientRect().bottom;
            result.elements = all("*").length;
            const start = performance.now();
            type("z05432");
            result.search_ms = performance.now() - start;
            result.found = texts("#rows .name");""",
        )
        self.assertEqual(result["last"], "shop.z099999")
        self.assertAlmostEqual(result["below"], 0, delta=3)
        self.assertLess(result["elements"], 2000)
        self.assertLess(result["search_ms"], 2000)
        self.assertEqual(result["found"], [f"shop.z05432{digit}" for digit in range(10)])


if __name__ == "__main__":
    unittest.main()
