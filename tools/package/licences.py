"""Collects the licences of the packages whose code is bundled."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from tools.package.bundle import DUCKDB, TOOLCHAIN

COMPILED_IN = ("cli11", "cpp-httplib", "nanobind", "nlohmann_json")
PUBLIC_DOMAIN = "blessing"
PREFACE = """\
lochan comes with code from DuckDB and these conda-forge packages. Their licences are in the folders beside this file.
The libraries were stripped, and the paths and names in them were changed; their code was not.
Each package holds its recipe, in info/recipe, which names its sources.

"""


def collect(files: Iterable[Path], target: Path) -> None:
    bundled = {file.resolve() for file in files}
    prefix = TOOLCHAIN.resolve()
    target.mkdir(parents=True)
    lines = []
    for record in sorted((prefix / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        name = package["name"]
        if name not in COMPILED_IN and bundled.isdisjoint(prefix / file for file in package["files"]):
            continue
        lines.append(f"{name} {package['version']} ({package['build']}): {package['license']}\n")
        kept = Path(package["link"]["source"], "info/licenses")
        installed = [prefix / file for file in package["files"] if file.startswith("share/licenses/")]
        if kept.is_dir():
            shutil.copytree(kept, target / name)
        elif installed:
            (target / name).mkdir()
            for file in installed:
                shutil.copy(file, target / name)
        elif package["license"] != PUBLIC_DOMAIN:
            raise ValueError(f"The licence of {name} is no longer in {kept}. Remove .env/build and run again.")
    (target / "duckdb").mkdir()
    shutil.copy(DUCKDB / "lib/LICENSE", target / "duckdb")
    for file in DUCKDB.glob("third_party/**/LICENSE*"):
        shutil.copy(file, target / "duckdb" / f"{file.parent.name}-{file.name}")
    (target / "README").write_text(PREFACE + "".join(lines))
