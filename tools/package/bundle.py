"""Copies binaries with the libraries that they need, and removes their references to this checkout."""

from __future__ import annotations

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from tools.program import BUILD, ROOT

TOOLCHAIN = ROOT / ".env/build"
DUCKDB = ROOT / ".env/duckdb"
PATCHELF = ROOT / ".env/package/bin/patchelf"
GLIBC = (2, 34)
# Every Linux has these, and a process must have only one of each.
SYSTEM_LIBRARY = re.compile(r"(libc|libm|libdl|libpthread|librt|libresolv|libutil|libgcc_s|ld-linux-x86-64)\.so\.\d")
OWN_LIBRARIES = ("liblochan.so", "liblochan_duckdb.so", "liblochan_server.so")
# lochan loads these database clients with dlopen, and MariaDB's client loads the plug-ins.
CLIENTS = {"libpq.so.5": "lib/libpq.so.5", "libmariadb.so.3": "lib/mariadb/libmariadb.so.3"}
PLUGINS = ("caching_sha2_password", "client_ed25519", "dialog", "mysql_clear_password", "parsec", "sha256_password")
CA_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
# conda writes its prefix into libraries. These replace the paths below it; the last entry catches all others.
PATHS = {
    "/ssl/cacert.pem": CA_BUNDLE,
    "/ssl/cert.pem": CA_BUNDLE,
    "/ssl/certs": "/etc/ssl/certs",
    "/share/terminfo": "/etc/terminfo:/lib/terminfo:/usr/share/terminfo",
    "/lib/mariadb/plugin": "$ORIGIN",
    "": "/nonexistent",
}


def libraries(users: Iterable[Path]) -> dict[str, Path]:
    """Every library that `users` and lochan's libraries load, directly or not, by the name it is loaded under."""
    found = {name: BUILD / name for name in OWN_LIBRARIES}
    found["libduckdb.so"] = DUCKDB / "lib/libduckdb.so"
    found |= {name: TOOLCHAIN / path for name, path in CLIENTS.items()}
    found |= {f"{name}.so": TOOLCHAIN / f"lib/mariadb/plugin/{name}.so" for name in PLUGINS}
    unread = [*users, *found.values()]
    while unread:
        for name in _patchelf(unread.pop(), "--print-needed").split():
            if name not in found and not SYSTEM_LIBRARY.fullmatch(name):
                found[name] = TOOLCHAIN / "lib" / name
                unread.append(found[name])
    return found


def copy_relocatable(source: Path, target: Path, run_path: str) -> None:
    """The copy is stripped, finds its libraries on `run_path`, and names no path of the conda environment."""
    target.parent.mkdir(parents=True, exist_ok=True)
    _binutil("strip", "-o", target, source)
    target.chmod(0o755)
    for major, minor in re.findall(r"Name: GLIBC_(\d+)\.(\d+)", _binutil("readelf", "--version-info", target)):
        if (int(major), int(minor)) > GLIBC:
            raise ValueError(f"{source} needs glibc {major}.{minor}, which is newer than the packages promise.")
    # Unlike DT_RUNPATH, DT_RPATH cannot be overridden by LD_LIBRARY_PATH.
    _patchelf(target, "--force-rpath", "--set-rpath", run_path)
    prefix = str(TOOLCHAIN.resolve())
    _replace_in_strings(target, prefix, {prefix + path: new for path, new in PATHS.items()})


@dataclass(frozen=True)
class PrivateNames:
    """New names that keep the wheel apart from another Arrow, OpenSSL or C++ runtime in the same process."""

    libraries: dict[str, str]
    symbols: dict[str, str]

    @staticmethod
    def choose(bundled: Mapping[str, Path], users: Iterable[Path]) -> PrivateNames:
        # A library's new name is as long as the old one, so that it also fits in a string that is given to dlopen.
        renamed = [name for name in bundled if name.startswith("lib") and name not in OWN_LIBRARIES]
        # An older C++ runtime that the process has loaded globally must not supply any symbol.
        symbols = {name for name, kind in _defined_symbols(bundled["libstdc++.so.6"]) if kind != "A"}
        # The loader keeps one STB_GNU_UNIQUE symbol of each name for the whole process, whichever library defines it.
        for binary in [*bundled.values(), *users]:
            symbols |= {name for name, kind in _defined_symbols(binary) if kind == "u"}
        return PrivateNames(
            libraries={name: "lch" + name.removeprefix("lib") for name in renamed},
            symbols={name: f"{name}.lochan" for name in sorted(symbols)},
        )


def copy_private(source: Path, target: Path, names: PrivateNames) -> None:
    """The copy defines and uses the private names."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)
    if source.name in OWN_LIBRARIES:
        for client in CLIENTS:
            _replace_in_strings(target, client, {client: names.libraries[client]})
    edits = ["--set-soname", target.name] if source.name in names.libraries else []
    for needed in _patchelf(target, "--print-needed").split():
        if needed in names.libraries:
            edits += ["--replace-needed", needed, names.libraries[needed]]
    with tempfile.NamedTemporaryFile("w") as symbol_map:
        symbol_map.writelines(f"{old} {new}\n" for old, new in names.symbols.items())
        symbol_map.flush()
        _patchelf(target, *edits, "--rename-dynamic-symbols", symbol_map.name)


def _patchelf(binary: Path, *arguments: str) -> str:
    return subprocess.check_output([PATCHELF, *arguments, binary], text=True)


def _binutil(name: str, *arguments: str | Path) -> str:
    program = TOOLCHAIN / f"bin/x86_64-conda-linux-gnu-{name}"
    return subprocess.check_output([program, *arguments], text=True, env={"LC_ALL": "C"})


def _defined_symbols(binary: Path) -> list[tuple[str, str]]:
    """The name of each exported symbol, and nm's letter for its kind: `u` is unique, and `A` is a version's name."""
    listing = _binutil("nm", "--dynamic", "--defined-only", "--without-symbol-versions", "--format=posix", binary)
    return [(name, kind) for name, kind, *_ in map(str.split, listing.splitlines())]


def _replace_in_strings(binary: Path, part: str, replacements: Mapping[str, str]) -> None:
    """Applies the replacements, in order, to each C string that contains `part`.

    Nothing in the file moves. A string can grow only into the zeros that conda leaves after it.
    """
    data = bytearray(binary.read_bytes())
    end = 0
    while (start := data.find(part.encode(), end)) >= 0:
        end = data.index(0, start)
        text = data[start:end]
        for old, new in replacements.items():
            text = text.replace(old.encode(), new.encode())
        if any(data[end : start + len(text) + 1]):
            raise ValueError(f"{binary.name} has no room for {bytes(text)!r}.")
        text = text.ljust(end - start, b"\0")
        data[start : start + len(text)] = text
    binary.write_bytes(data)
