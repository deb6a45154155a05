import subprocess
import sys
import textwrap

import pyarrow as pa
import pytest

from tools.program import BUILD

every_kind = pytest.mark.parametrize("using", ["parquet", "paimon", "iceberg"])
kinds_with_markers = pytest.mark.parametrize("using", ["parquet", "paimon"])
MARKED = "TBLPROPERTIES ('partition.end-input-to-done' = 'true')"


def make_table(py, using="parquet", properties=MARKED):
    """An Iceberg table has no markers."""
    properties = "" if (using, properties) == ("iceberg", MARKED) else properties
    py.sql(f"CREATE TABLE t (v INT, d STRING) USING {using} PARTITIONED BY (d) {properties}")
    return py.table("t")


def if_marked(using, partitions):
    return [] if using == "iceberg" else partitions


def frame(*rows):
    return pa.table({"v": pa.array([v for v, _ in rows], pa.int32()), "d": pa.array([d for _, d in rows], pa.string())})


def rows_of(source):
    return sorted((tuple(row.values()) for row in source.to_arrow().to_pylist()), key=repr)


def start_python(lake, script):
    """A process in which `py` is connected to the same warehouse."""
    start = f"import lochan, pickle, sys, pyarrow as pa\npy = lochan.connect({lake.warehouse!r})\n"
    return subprocess.Popen(
        [sys.executable, "-c", start + textwrap.dedent(script)],
        env=lake.environment() | {"PYTHONPATH": str(BUILD / "python")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run_python(lake, script):
    process = start_python(lake, script)
    out, said = process.communicate(timeout=300)
    assert process.returncode == 0, said
    return out
