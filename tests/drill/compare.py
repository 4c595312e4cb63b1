"""Compares a prepared folder, byte for byte, with what the vendor's prepare gives."""

from __future__ import annotations

import hashlib
import itertools
import zlib
from pathlib import Path

import pages
from chain import KEY_FILE, Chain
from process import Skipped

TABLESPACES = ("ibdata*", "undo[0-9]*", "*/*.ibd")
POSITION_FILES = ("*_binlog_info", "*_slave_info", "*_galera_info", "xtrabackup_binlog_pos_innodb")
LOG_CREATOR, LOG_HEADER_CRC = slice(16, 48), slice(508, 512)
# Replaying these tables' log runs deflate, whose output depends on the version of zlib.
DEFLATED = ("shop/z1_deflate.ibd", "shop/z4_deflate.ibd", "shop/wide.ibd")
DEFLATED_BY = {"10.3": "1.2.13", "10.4": "1.2.13", "5.7": "1.2.3"}


def require_comparable(chain: Chain) -> None:
    """In two cases the vendor writes pages in another form than the server had them in."""
    if chain.series == "10.5" and chain.option(KEY_FILE):
        raise Skipped("the vendor's 10.5 writes encrypted pages back in clear")
    if any(pages.Format(file).page_compressed for file in chain.folder.glob("base/*/*.ibd")):
        raise Skipped("the vendor writes PAGE_COMPRESSED pages back uncompressed")


def names(folder: Path, patterns: tuple[str, ...]) -> set[str]:
    return {str(file.relative_to(folder)) for pattern in patterns for file in folder.glob(pattern)}


def log_without_creator(folder: Path) -> bytes:
    log = (folder / "ib_logfile0").read_bytes()
    return (
        log[: LOG_CREATOR.start]
        + log[LOG_CREATOR.stop : LOG_HEADER_CRC.start]
        + log[LOG_HEADER_CRC.stop :]
    )


def differing_pages(ours: Path, theirs: Path, size: int) -> list[int]:
    pairs = itertools.zip_longest(pages.read(ours, size), pages.read(theirs, size))
    return [number for number, (mine, other) in enumerate(pairs) if mine != other]


def faults_beside_vendor(ours: Path, theirs: Path, *, stepwise: bool) -> list[str]:
    """Step by step, every page must be the same. In one run we never write the states between the
    backups, so a page that a later log frees keeps older bytes than the vendor's."""
    logical_size = pages.Format(theirs / "ibdata1").size
    patterns = TABLESPACES + POSITION_FILES
    mine, other = names(ours, patterns), names(theirs, patterns)
    faults = [f"only we have {name}" for name in sorted(mine - other)]
    faults += [f"only the vendor has {name}" for name in sorted(other - mine)]
    for name in sorted(names(ours, TABLESPACES) & other):
        form = pages.Format(theirs / ("ibdata1" if name.startswith("ibdata") else name))
        numbers = differing_pages(ours / name, theirs / name, form.size)
        if (ours / name).stat().st_size != (theirs / name).stat().st_size:
            faults.append(f"{name}: its length differs from the vendor's")
        elif numbers := [
            n
            for n in numbers
            if stepwise or not pages.is_free(theirs / name, form, logical_size, n)
        ]:
            faults.append(f"{name}: {len(numbers)} pages differ from the vendor's: {numbers[:10]}")
    for name in sorted(names(ours, POSITION_FILES) & other):
        if (text := (ours / name).read_text()) != (wanted := (theirs / name).read_text()):
            faults.append(f"{name}: expected {wanted!r}, found {text!r}")
    if log_without_creator(ours) != log_without_creator(theirs):
        faults.append("ib_logfile0 differs from the vendor's")
    return faults


def page_hashes(prepared: Path) -> dict[tuple[str, int], str]:
    """Of each page that is not empty, without its LSN and checksums."""
    hashes = {}
    for name in names(prepared, ("shop/*.ibd",)):
        form = pages.Format(prepared / name)
        for number, stored in enumerate(pages.read(prepared / name, form.size)):
            if any(stored):
                page = bytearray(stored)
                page[0:4], page[16:24] = bytes(4), bytes(8)
                if not form.zipped:
                    page[-8:] = bytes(8)
                hashes[name, number] = hashlib.sha1(page).hexdigest()
    return hashes


def faults_beside_hashes(chain: Chain, prepared: Path) -> list[str]:
    """For a chain that comes with the hashes of its producer's own result."""
    listing = chain.folder / "pages.sha1"
    if not listing.exists():
        return []
    expected = {
        (name, int(number)): sha1
        for name, number, sha1 in map(str.split, listing.read_text().splitlines())
    }
    found = page_hashes(prepared)
    exempt = () if zlib.ZLIB_RUNTIME_VERSION == DEFLATED_BY[chain.series] else DEFLATED
    return [
        f"{name}: page {number} does not match pages.sha1"
        for name, number in sorted(expected.keys() | found.keys())
        if name not in exempt and expected.get((name, number)) != found.get((name, number))
    ]
