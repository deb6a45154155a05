"""Random statements against a model of rows, statistics and markers."""

import random
from dataclasses import dataclass, field

import pytest

from tests.support.helpers import create, markers, on_disk_and_lab

pytestmark = pytest.mark.usefixtures("with_sqlite")
KEYS = [(d, h) for d in ["a", "b/c", None] for h in [1, 2]]


@dataclass
class Partition:
    rows: list = field(default_factory=list)
    files: int = 0
    counted: bool = True  # Whether the catalog knows its rows.
    sized: bool = True  # And its files.
    done: bool = False


def literal(value):
    return "NULL" if value is None else repr(value)


def name(key):
    return f"d={(key[0] or '__HIVE_DEFAULT_PARTITION__').replace('/', '%2F')}/h={key[1]}"


def step(rng, model):
    """Changes the model, and gives the statement that should do the same."""
    d, h = rng.choice(KEYS)
    kind = rng.choice(
        ["append", "append", "dynamic", "static", "prefix", "whole", "truncate", "drop", "analyze", "noscan", "add"]
    )
    scope = {"static": [(d, h)], "prefix": [k for k in KEYS if k[0] == d]}.get(kind, KEYS)
    rows = [(rng.randrange(1000), *rng.choice(scope)) for _ in range(rng.randrange(4))]
    source = " UNION ALL ".join(
        f"SELECT {v} AS v, {literal(d)}::TEXT AS d, {h} AS h" for v, d, h in [*rows, (-1, None, 0)]
    )
    source = f"FROM ({source}) WHERE v >= 0"

    if kind in ("truncate", "drop"):
        spec, selected = rng.choice([(f"d = {literal(d)}", lambda k: k[0] == d), (f"h = {h}", lambda k: k[1] == h)])
        for key in [k for k in model if selected(k)]:
            model[key] = Partition()
            if kind == "drop":
                del model[key]
        return f"{'TRUNCATE TABLE t' if kind == 'truncate' else 'ALTER TABLE t DROP'} PARTITION ({spec})"
    if kind in ("analyze", "noscan"):
        for partition in model.values():
            partition.sized, partition.counted = True, partition.counted or kind == "analyze"
        return f"ANALYZE TABLE t COMPUTE STATISTICS {'NOSCAN' * (kind == 'noscan')}"
    if kind == "add":
        model.setdefault((d, h), Partition(counted=False, sized=False))
        return f"ALTER TABLE t ADD IF NOT EXISTS PARTITION (d = {literal(d)}, h = {h})"

    written = {row[1:] for row in rows} | ({(d, h)} if kind == "static" else set())
    for key in {"append": [], "dynamic": written}.get(kind, scope):
        if key in model:
            model[key] = Partition()
    for key in written:
        partition = model.setdefault(key, Partition())
        added = [row for row in rows if row[1:] == key]
        partition.rows, partition.files, partition.done = partition.rows + added, partition.files + bool(added), True
    return {
        "append": f"INSERT INTO t {source}",
        "dynamic": f"INSERT OVERWRITE t {source}",
        "static": f"INSERT OVERWRITE t PARTITION (d = {literal(d)}, h = {h}) SELECT v {source}",
        "prefix": f"INSERT OVERWRITE t PARTITION (d = {literal(d)}) SELECT v, h {source}",
        "whole": f"SET dynamic-partition-overwrite = false; INSERT OVERWRITE t {source}",
    }[kind]


@on_disk_and_lab
@pytest.mark.parametrize("seed, file_format", [(1, "parquet"), (2, "orc"), (3, "parquet")])
@pytest.mark.one_case
def test_random_statements_agree_with_the_model(lake, store, seed, file_format):
    rng, model = random.Random(seed), {}
    lake.sql(create(file_format=file_format))
    for _ in range(50):
        statement = step(rng, model)
        found = lake.rows(f'{statement}; FROM t; SELECT partition, record_count, file_count, done FROM "t$partitions"')
        rows = [row for partition in model.values() for row in partition.rows]
        statistics = [
            (name(k), len(p.rows) if p.counted else None, p.files if p.sized else None, p.done)
            for k, p in model.items()
        ]
        assert sorted(found, key=repr) == sorted(rows + statistics, key=repr), statement
        assert markers(store) == sorted(name(key) for key, partition in model.items() if partition.done), statement
