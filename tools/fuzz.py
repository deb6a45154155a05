"""Builds the libFuzzer targets of tests/fuzz under the address and undefined sanitizers, and runs each for a while."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fastavro

from tools.lint import ROOT, TOOLCHAIN

OUT = ROOT / "build-fuzz"
SEEDED_RUNS = 30_000
FLAGS = ["-std=c++23", "-O1", "-g1", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
# Only the code under test is instrumented. The rest, such as error messages, comes from the ordinary build.
SOURCES = {
    "avro": [
        "format/avro/*.cc",
        "format/decompress.cc",
        "table/iceberg/metadata/manifest.cc",
        "table/iceberg/metadata/types.cc",
    ],
    "puffin": ["table/scan/deleted_rows.cc"],
    "sql": ["sql/parser/*.cc", "base/sql_cursor.cc", "schema/type_parser.cc"],
    "text": [
        "format/text/csv_records.cc",
        "format/text/json_records.cc",
        "format/text/text_input.cc",
        "input/cell_*.cc",
        "input/column_profile.cc",
        "input/csv_*.cc",
        "input/json_input.cc",
        "input/plain_cells.cc",
    ],
    "values": [
        "catalog/hive/hive_types.cc",
        "catalog/sql/server_address.cc",
        "format/snappy_decoder.cc",
        "format/text/cell_values.cc",
        "schema/partition_names.cc",
        "schema/value_text.cc",
        "table/iceberg/metadata/types.cc",
        "table/paimon/metadata/binary_row.cc",
    ],
}
EXAMPLES = {
    "text": [
        'Title\n\nid;day;sum;note\r\n1;01.05.2026;1.234,50;"a ""b""\nc"\r\n2;NA;;"a long, plain text"\r\n',
        'a,b,c\n1,2026-05-01 12:00:00Z,true\n-2.50,2026-05-01T12:00:00.5Z,false\n3,,"a long, plain text here"\n',
        '{"a": -2.5, "b": "2026-05-01"}\n{"b": "\\u00e9", "c": null}\n{"a": 3, "b": "a long, plain text"}\n',
        '[{"a": 1e3},\n {"a": true}]',
    ],
    "values": [
        "2026-05-01T12:00:00.123456Z",
        "1 May 2026, 1:05 PM",
        "(1.234,50 €)",
        "-12.50",
        "map<string,array<struct<a:decimal(9,2)>>>",
        "bucket[16]",
        "postgresql://me:p%40ss@[::1]:5432/db?connect_timeout=5",
        "\x0c\x0cabcd\x11\x04",
        "\0\0\0\x01" + "\0" * 8 + "\x04\0\0\0\x10\0\0\0abcd\0\0\0\0",
    ],
}
VECTORS = [
    "d1d33964 0100000000000000 00000000 3a3000000100000000000000100000000000",
    "d1d33964 0100000000000000 01000000 3b3000000100006300010000006300",
]


def compile_one(source: Path) -> str:
    target = OUT / f"{source.stem}.o"
    includes = [f"-I{ROOT}/src", f"-I{ROOT}/include", f"-isystem{TOOLCHAIN}/include"]
    subprocess.run(["ccache", "clang++", *FLAGS, *includes, "-c", source, "-o", target], check=True)
    return str(target)


def write_corpora() -> None:
    for name in SOURCES:
        (OUT / name).mkdir(parents=True, exist_ok=True)
    for i, vector in enumerate(VECTORS):
        (OUT / "puffin" / str(i)).write_bytes(bytes.fromhex(vector))
    for name, texts in EXAMPLES.items():
        for i, text in enumerate(texts):
            (OUT / name / str(i)).write_bytes(text.encode())
    for page in (ROOT / "docs").rglob("*.md"):
        for i, statement in enumerate("".join(re.findall(r"```sql\n(.*?)```", page.read_text(), re.DOTALL)).split(";")):
            (OUT / "sql" / f"{page.stem}{i}").write_text(re.sub(r"[][]", "", statement))
    table = OUT / "table"
    if not table.exists():
        size = ["--data-files=2", "--delete-files=2", "--partitions=2", "--metadata-only", "--shape=partitions"]
        subprocess.run(
            [sys.executable, "-m", "tools.make_iceberg_deletes", table, *size], check=True, capture_output=True
        )
    for i, file in enumerate(sorted(table.rglob("*.avro"))):
        for codec in ["null", "deflate", "snappy", "zstandard"]:
            with file.open("rb") as source, (OUT / "avro" / f"{i}{codec}").open("wb") as out:
                reader = fastavro.reader(source)
                fastavro.writer(out, reader.writer_schema, list(reader), codec=codec)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=int, nargs="?", default=120)
    parser.add_argument("--seeded", action="store_true", help=f"make {SEEDED_RUNS:,} runs from a fixed seed instead")
    arguments = parser.parse_args()
    length = ["-seed=1", f"-runs={SEEDED_RUNS}"] if arguments.seeded else [f"-max_total_time={arguments.seconds}"]
    for name in SOURCES if arguments.seeded else []:
        shutil.rmtree(OUT / name, ignore_errors=True)  # The inputs that earlier runs found would change this one.
    write_corpora()
    libraries = [f"-L{ROOT}/build", f"-L{TOOLCHAIN}/lib", f"-Wl,-rpath,{ROOT}/build:{TOOLCHAIN}/lib", "-llochan"]
    libraries += [
        "-larrow",
        "-ldeflate",
        "-liconv",
        "-lroaring",
        "-lsimdjson",
        "-lsnappy",
        "-lz",
        "-lzstd",
        "-fuse-ld=mold",
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for name, patterns in SOURCES.items():
            sources = [ROOT / f"tests/fuzz/{name}_fuzzer.cc", *(s for p in patterns for s in (ROOT / "src").glob(p))]
            objects = list(pool.map(compile_one, sources))
            subprocess.run(["clang++", *FLAGS, *objects, *libraries, "-o", OUT / f"{name}_fuzzer"], check=True)

    def fuzz(name: str) -> bool:
        limits = [*length, "-timeout=10", "-malloc_limit_mb=600", "-max_len=8192"]
        done = subprocess.run([OUT / f"{name}_fuzzer", name, *limits], cwd=OUT, capture_output=True, errors="replace")
        print(f"{name}: {done.stderr[-6000:] if done.returncode else done.stderr.splitlines()[-1]}", flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(len(SOURCES)) as pool:
        return 0 if all(list(pool.map(fuzz, SOURCES))) else 1


if __name__ == "__main__":
    sys.exit(main())
