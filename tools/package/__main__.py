"""Lays out the archive, and the wheel's compiled part, in the build directory. Given a directory, packs both there."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.package import bundle, licences
from tools.package.bundle import TOOLCHAIN
from tools.program import BUILD, INSTALLED, ROOT

STAGE = BUILD / "package"
PROGRAM = BUILD / "lochan"
MODULES = (BUILD / "python/lochan/_native.abi3.so", BUILD / "python311/_native.cpython-311-x86_64-linux-gnu.so")


def lay_out_archive(libraries: dict[str, Path], tree: Path) -> None:
    bundle.copy_relocatable(PROGRAM, tree / "bin/lochan", "$ORIGIN/../lib")
    for name, source in libraries.items():
        bundle.copy_relocatable(source, tree / "lib" / name, "$ORIGIN")
    shutil.copytree(ROOT / "include", tree / "include")
    shutil.copytree(TOOLCHAIN / "include/arrow", tree / "include/arrow")
    config = tree / "include/arrow/util/config.h"
    config.write_text(config.read_text().replace(str(TOOLCHAIN.resolve()), bundle.PATHS[""]))
    shutil.copytree(BUILD / "cmake_package", tree / "lib/cmake/lochan")
    licences.collect(libraries.values(), tree / "licenses")
    shutil.copy(ROOT / "LICENSE", tree)


def lay_out_wheel(libraries: dict[str, Path], archive: Path, tree: Path) -> None:
    names = bundle.PrivateNames.choose(libraries, [PROGRAM, *MODULES])
    private = tree / "lochan/_libs"
    for name in libraries:
        bundle.copy_private(archive / "lib" / name, private / names.libraries.get(name, name), names)
    binaries = [(PROGRAM, private, "$ORIGIN"), *((module, private.parent, "$ORIGIN/_libs") for module in MODULES)]
    for source, folder, run_path in binaries:
        relocatable = STAGE / source.name
        bundle.copy_relocatable(source, relocatable, run_path)
        bundle.copy_private(relocatable, folder / source.name, names)
    shutil.copytree(archive / "licenses", private / "licenses")


def lay_out() -> None:
    """Does nothing if the trees are up to date, since a running test may have loaded their libraries."""
    libraries = bundle.libraries([PROGRAM, *MODULES])
    sources = [file for folder in ("include/lochan", "tools/package") for file in (ROOT / folder).glob("*.*")]
    inputs = [PROGRAM, *MODULES, *libraries.values(), *sources, *(BUILD / "cmake_package").iterdir()]
    python = [file for file in (ROOT / "python/lochan").iterdir() if file.name != "__pycache__"]
    made_from = repr(sorted([(str(file), file.stat().st_mtime_ns) for file in inputs] + [(str(f), 0) for f in python]))
    stamp = STAGE / "made-from"
    if stamp.exists() and stamp.read_text() == made_from:
        return
    shutil.rmtree(STAGE, ignore_errors=True)
    lay_out_archive(libraries, STAGE / "archive")
    lay_out_wheel(libraries, STAGE / "archive", STAGE / "wheel")
    (INSTALLED / "lochan").mkdir(parents=True)
    for file in [*python, *(STAGE / "wheel/lochan").iterdir()]:
        (INSTALLED / "lochan" / file.name).symlink_to(file)
    stamp.write_text(made_from)


def pack_archive(tree: Path, output: Path) -> None:
    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return entry

    version = subprocess.check_output([PROGRAM, "--version"], text=True).split()[1]
    name = f"lochan-{version}-linux-x86_64"
    with tarfile.open(output / f"{name}.tar.gz", "w:gz", compresslevel=6) as archive:
        archive.add(tree, name, filter=anonymous)


def pack_wheel(tree: Path, output: Path) -> None:
    settings = [
        f"-Ccmake.define.LOCHAN_WHEEL_FILES={tree}",
        "-Cwheel.tags=cp311-abi3-manylinux_{}_{}_x86_64".format(*bundle.GLIBC),
    ]
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, *settings, f"--wheel-dir={output}", ROOT], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, nargs="?", help="the directory for the packages")
    output = parser.parse_args().output
    lay_out()
    if output:
        output.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor() as pool:
            archive = pool.submit(pack_archive, STAGE / "archive", output)
            pack_wheel(STAGE / "wheel", output)
            archive.result()
        print(*sorted(output.glob("lochan-*")), sep="\n")


if __name__ == "__main__":
    main()
