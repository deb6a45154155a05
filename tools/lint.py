"""Runs every linter, and fails if any does."""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import layers

ROOT = Path(__file__).resolve().parent.parent
TOOLCHAIN = ROOT / ".env/build"
TARGET = "x86_64-conda-linux-gnu"
# They make clang use the build's standard library and dependencies.
CLANG_FLAGS = [
    "-std=c++23",
    f"--target={TARGET}",
    f"--gcc-toolchain={TOOLCHAIN}",
    f"--sysroot={TOOLCHAIN / TARGET}/sysroot",
    f"-isystem{TOOLCHAIN}/include",
]


def digest(file: Path, seen: set[Path]) -> bytes:
    """Of a file and the project's headers that it includes."""
    seen.add(file)
    text = file.read_text()
    total = hashlib.sha256(text.encode())
    for name in re.findall(r'^#include "(.+)"', text, re.MULTILINE):
        for header in (ROOT / "src" / name, ROOT / "include" / name, file.parent / name):
            if header.exists() and header not in seen:
                total.update(digest(header, seen))
    return total.digest()


def units(build: Path, sources: set[str]) -> list[tuple[Path, str]]:
    """For each folder of each target, a file that includes all its sources, and the command that builds them.

    Their headers are then parsed once. It also shows private names that clash, however the build groups the files.
    """
    folders: dict[tuple[str, Path], tuple[list[str], str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        target = re.search(r"(\w+)\.dir/", entry["output"])
        grouped = re.findall(r'^#include "(.+\.cc)"', Path(entry["file"]).read_text(), re.MULTILINE)
        for file in sources.intersection(grouped or [entry["file"]]):
            # A file that is built alone, such as a fuzzer, is checked alone.
            key = (target[1] if target else "", Path(file).parent if grouped else Path(file))
            folders.setdefault(key, ([], entry["command"]))[0].append(file)
    found = []
    (build / "tidy").mkdir(exist_ok=True)
    for (name, folder), (files, command) in folders.items():
        unit = build / "tidy" / f"{name}.{'.'.join(folder.relative_to(ROOT).parts)}.cc"
        lines = [f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in sorted(files)]
        unit.write_text("".join(lines))
        found.append((unit, command))
    return sorted(found, key=lambda pair: -pair[0].stat().st_size)


def tidy(build: Path, unit: Path, build_command: str) -> bool:
    """Skips a unit that passed as it is now. Only include paths and macros are taken from the build's flags."""
    words = shlex.split(build_command)
    flags = list(CLANG_FLAGS)
    for before, word in zip(["", *words], words, strict=False):
        if word.startswith(("-D", "-I")) or "-isystem" in (before, word):
            flags.append(word)
    settings = b"".join((ROOT / name).read_bytes() for name in (".clang-tidy", "environment.yml", "env/lint.yml"))
    passed = build / "tidy" / hashlib.sha256(digest(unit, set()) + settings).hexdigest()
    if passed.exists():
        return True
    command = ["clang-tidy", "--quiet", str(unit), "--", *flags]
    done = subprocess.run(command, cwd=build, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
        return False
    passed.touch()
    return True


def run(*command: str) -> bool:
    return subprocess.run(command, cwd=ROOT).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build-dir", type=Path, required=True)
    parser.add_argument("--fix", action="store_true", help="reformat first")
    arguments = parser.parse_args()
    folders = ("src", "include", "tests", "bench", "cmake", "examples")
    sources = [str(p) for folder in folders for p in sorted((ROOT / folder).rglob("*")) if p.suffix in (".cc", ".h")]
    if arguments.fix:
        run("clang-format", "-i", *sources)
        run("ruff", "check", "--quiet", "--fix-only")
        run("ruff", "format", "--quiet")

    violations = layers.violations(ROOT)
    print(*violations, sep="\n", end="\n" if violations else "")
    results = {
        "layers": not violations,
        "clang-format": run("clang-format", "--dry-run", "--Werror", *sources),
        "ruff check": run("ruff", "check", "--quiet"),
        "ruff format": run("ruff", "format", "--quiet", "--check"),
        "mypy": run("mypy", "--no-error-summary"),
    }
    build = arguments.build_dir
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda unit: tidy(build, *unit), units(build, set(sources))))
    results["clang-tidy"] = bool(verdicts) and all(verdicts)
    for name, passed in results.items():
        print(f"{name}: {'ok' if passed else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
