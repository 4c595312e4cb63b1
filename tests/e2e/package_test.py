"""The static program and the packages, where they are meant to run. It needs root, for chroot.

PACKAGE_MACHINES="x86_64 aarch64" adds arm64, which runs under qemu-user."""

import os
import shlex
import shutil
import subprocess
import unittest
from pathlib import Path

import support
from process import run

MACHINES = os.environ.get("PACKAGE_MACHINES", "x86_64").split()
SCRIPTS = support.PROJECT / "scripts"
DIST = support.PROJECT / "build-package" / "dist"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "xbprepare-roots"
DEBIAN_NAMES = {"x86_64": "amd64", "aarch64": "arm64"}
needs_root = unittest.skipUnless(os.geteuid() == 0, "chroot needs root")


def setUpModule():
    subprocess.run([SCRIPTS / "package", *MACHINES], check=True, stdout=subprocess.DEVNULL)


class Packages(support.Case):
    def demo(self, command, tmpdir):
        """Runs the demo with a program that `command`, a line of shell, starts."""
        starter = self.folder / "start"
        starter.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        starter.chmod(0o755)
        output = run("env", f"TMPDIR={tmpdir}", f"XBPREPARE={starter}", SCRIPTS / "demo")
        self.assertIn("whole and still encrypted", output)

    def demo_natively(self, program, machine):
        emulator = "" if machine == os.uname().machine else f"qemu-{machine}"
        self.demo(f"{emulator} {shlex.quote(str(program))}", self.folder)

    def in_chroot(self, root):
        """The start of a command that runs the static program there, in the current folder."""
        shutil.copy(DIST / "xbprepare-x86_64", root / "xbprepare")
        quoted = shlex.quote(str(root))
        return f'unshare --root={quoted} --wd="${{PWD#{quoted}}}" /xbprepare'

    @needs_root
    def test_the_demo_in_an_empty_chroot(self):
        root = self.folder / "root"
        root.mkdir()
        self.demo(self.in_chroot(root), root)

    @needs_root
    def test_the_demo_and_user_names_on_debian_11(self):
        if not (CACHE / "bullseye/ready").exists():
            run(SCRIPTS / "debian-root", CACHE / "bullseye", "bullseye", "amd64", "openssl")
            (CACHE / "bullseye/ready").touch()
        root = self.folder / "root"
        support.copy_tree(CACHE / "bullseye", root)
        self.demo(self.in_chroot(root), root)

        # A static glibc would load this module, which was built for another one.
        (root / "etc/nsswitch.conf").write_text("passwd: compat files\ngroup: compat files\n")
        (root / "etc/passwd").write_text("mysql:x:123:456::/:/bin/false\n")
        chain = support.Copy("10.11/small_streams", root / "chain")
        run("zstd", "-q", chain.base, "-o", root / "base.zst")
        restore = (
            "/xbprepare restore base.zst --datadir data --owner mysql --key-file chain/keys.txt"
        )
        run("chroot", root, *restore.split())
        status = (root / "data/ibdata1").stat()
        self.assertEqual((status.st_uid, status.st_gid), (123, 456))

    def test_the_static_program(self):
        for machine in MACHINES:
            self.demo_natively(DIST / f"xbprepare-{machine}", machine)

    def assert_installs(self, root, machine):
        self.demo_natively(root / "usr/bin/xbprepare", machine)
        self.assertTrue(os.access(root / "usr/bin/xbprepare-wrapper", os.X_OK))
        self.assertTrue((root / "usr/lib/systemd/system/xbprepare-verify@.timer").is_file())
        self.assertIn(".SH EXAMPLES", run("zcat", root / "usr/share/man/man1/xbprepare.1.gz"))

    def test_the_deb(self):
        for machine in MACHINES:
            (package,) = DIST.glob(f"*_{DEBIAN_NAMES[machine]}.deb")
            run("lintian", "--fail-on", "error", package)
            self.assertEqual(run("dpkg-deb", "--field", package, "Depends").strip(), "")
            run("dpkg", "-x", package, self.folder / machine)
            self.assert_installs(self.folder / machine, machine)

    def test_the_rpm(self):
        for machine in MACHINES:
            (package,) = DIST.glob(f"*.{machine}.rpm")
            needs = run("rpm", "-qp", "--requires", package).splitlines()
            self.assertEqual([need for need in needs if not need.startswith("rpmlib(")], [])
            root = self.folder / machine
            root.mkdir()
            run("sh", "-c", 'rpm2cpio "$0" | cpio -id --quiet -D "$1"', package, root)
            self.assert_installs(root, machine)

    def test_the_source_builds_on_glibc_2_28(self):
        """RHEL 8's headers, from conda-forge. Those of the libraries come from this host."""
        conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")))
        home = CACHE / "glibc-2.28"
        root = home / "x86_64-conda-linux-gnu/sysroot"
        if not root.exists():
            run(conda, "create", "-qy", "-p", home, "-c", "conda-forge", "sysroot_linux-64=2.28")
        flags = ["-std=c17", "-D_GNU_SOURCE", "-Werror=implicit-function-declaration"]
        flags += ["-fsyntax-only", '-DXBPREPARE_VERSION=""', f"-I{support.PROJECT}/src"]
        flags += ["-nostdinc", f"-I{run('gcc', '-print-file-name=include').strip()}"]
        flags += [f"-I{root}/usr/include", "-idirafter/usr/include"]
        run(
            "gcc",
            *flags,
            "-idirafter/usr/include/x86_64-linux-gnu",
            *support.PROJECT.glob("src/**/*.c"),
        )


if __name__ == "__main__":
    unittest.main()
