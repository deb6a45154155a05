"""Checks what docs/internals/architecture.md describes: the layers, the kinds, the stores and the libraries."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

# From the bottom up. `lochan` is the public API in include/.
LAYERS = [
    *("lochan", "base", "options", "schema", "http", "storage", "format", "lock", "table"),
    *("input", "catalog", "session", "sql", "server", "cli", "python"),
]
# Headers, by how their names start, and the only place that may include them.
CONFINED = {
    "duckdb": "src/sql/duckdb/",
    "sql/duckdb/": "src/sql/duckdb/",
    "aws/": "src/storage/s3/",
    "storage/s3/s3_connection.h": "src/storage/s3/",
    "azure/": "src/storage/azure/",
    "curl/": "src/http/",
    "thrift/": "src/catalog/hive/",
    "httplib.h": "src/server/http_server.cc",
    "parquet/": "src/format/parquet/",
    "orc/": "src/format/orc/",
    "nanobind/": "src/python/",
    "sqlite3.h": "src/catalog/sql/",
    "libpq-fe.h": "src/catalog/sql/",
    "mariadb/": "src/catalog/sql/",
}
# The files that may tell one kind from another: the list of kinds, and those that map a definition to the form that a
# catalog or a protocol has for it.
KNOWS_KINDS = re.compile(r"src/table/kinds\.cc|src/catalog/paimon_layout\.cc|src/(catalog|server)/\w+/table_entry\.cc")
ASKS_KIND = re.compile(
    r"""
    \b(?:static|dynamic)_(?:pointer_)?cast<[^>]*Table\b   # a downcast
    | kind\(\)\.traits\(\)\.(?:name|type)\s*[!=]=
    | &[\w.>()-]*kind\(\)\s*[!=]=
    | options(?:\(\))?\.(?:Is|Text)\(option::kType\b
    """,
    re.VERBOSE,
)
ASKS_SCHEME = re.compile(r'(?:starts_with\(|[!=]= )"(?:s3[an]?|oss|abfss|az|gs)(?::/*)?"')


def kinds_in(root: Path) -> set[str]:
    return {header.parent.name for header in root.glob("src/table/*/kind.h")}


def may_include_kind(path: str, header: str, kind: str) -> bool:
    if path.startswith(f"src/table/{kind}/") or KNOWS_KINDS.fullmatch(path):
        return True
    # A protocol that was made for one kind passes on that kind's metadata, but does not ask a table for its kind.
    return path.startswith((f"src/server/{kind}/", f"src/catalog/{kind}_rest/")) and not header.endswith("/kind.h")


def include_problems(path: str, layer: str, text: str, kinds: set[str]) -> Iterator[str]:
    for quote, header in re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', text, re.MULTILINE):
        parts = header.split("/")
        if quote == '"' and parts[0] not in LAYERS[: LAYERS.index(layer) + 1]:
            yield f"includes {header}, which is not in or below its layer"
        if parts[0] == "table" and parts[1] in kinds and not may_include_kind(path, header, parts[1]):
            yield f"includes {header}, which is of one kind of table"
        for start, home in CONFINED.items():
            if header.startswith(start) and not path.startswith(home):
                yield f"includes {header}, which only {home} may"


def problems(path: str, text: str, kinds: set[str]) -> Iterator[str]:
    layer = path.split("/")[1]
    if layer not in LAYERS:
        yield f"{layer} is not a layer"
        return
    yield from include_problems(path, layer, text, kinds)
    if LAYERS.index(layer) > LAYERS.index("table") and not KNOWS_KINDS.fullmatch(path):
        for found in ASKS_KIND.findall(text):
            yield f"asks a table for its kind, with {found}; use TableKind or an ability"
    if layer != "storage":
        for found in ASKS_SCHEME.findall(text):
            yield f"asks a path for its scheme, with {found}; use AbilitiesOf()"


def violations(root: Path) -> list[str]:
    kinds = kinds_in(root)
    found = []
    for file in sorted([*root.glob("src/**/*.*"), *root.glob("include/**/*.h")]):
        path = file.relative_to(root).as_posix()
        found += [f"{path}: {problem}" for problem in problems(path, file.read_text(), kinds)]
    return found
