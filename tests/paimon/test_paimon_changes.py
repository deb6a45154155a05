"""Every way to keep a table with a key, changed at random by lochan and by Java, against a model."""

import itertools

import pytest

from tests.support.paimon_modes import BUCKETS, ENGINES, READING, Model, properties


def cases():
    for index, (buckets, engine, reading) in enumerate(itertools.product(["fixed", "dynamic"], ENGINES, READING)):
        if Model.is_allowed(buckets, engine, reading):
            marks = [] if index % 5 == 0 else [pytest.mark.exhaustive]
            yield pytest.param(buckets, engine, reading, marks=marks)


def replay(changes, strict):
    """`strict`: each change must name the row that it replaces."""
    rows = {}
    for kind, row in changes:
        before = rows.pop(row["id"], None)
        if strict:
            assert before == (row if kind[0] == "-" else None), (kind, row)
        if kind[0] == "+":
            rows[row["id"]] = row
    return sorted(tuple(row.values()) for row in rows.values())


@pytest.mark.parametrize(("buckets", "engine", "reading"), list(cases()))
def test_lochan_and_java_take_turns(lake, store, java, rng, buckets, engine, reading):
    lake, table, model = lake.using("--catalog", "filesystem"), java.table(store.url), Model(buckets, engine)
    options = BUCKETS[buckets] | ENGINES[engine] | READING[reading]
    lake.sql(f"CREATE TABLE t (id INT, p INT, v BIGINT, PRIMARY KEY (id)) TBLPROPERTIES ({properties(options)})")
    for step in range(14):
        rows = model.random_rows(rng, 600 if step == 0 else 12)
        action = rng.choice(["insert", "insert", "java", "java", "delete", "update", "compact"]) if step else "insert"
        if action == "java":
            table.write([dict(zip(["id", "p", "v"], row, strict=True)) for row in rows])
            model.upsert(rows)
        else:
            lake.sql(model.statement(action, rows, "OPTIMIZE t"))
        assert lake.rows("FROM t ORDER BY id") == model.rows(), (step, action)
        assert sorted(tuple(row.values()) for row in table.read()[1]) == model.rows(), (step, action)

    producer = options.get("changelog-producer", "none")
    lake.sql("OPTIMIZE t")
    if producer in ("lookup", "full-compaction") or engine == "deduplicate":
        assert replay(table.stream(), producer in ("lookup", "full-compaction")) == model.rows()
    net = "SELECT id, p, v FROM table_changes('t', 0) GROUP BY ALL HAVING sum(if(_change_type = 'delete', -1, 1)) > 0"
    assert lake.rows(f"{net} ORDER BY id") == model.rows()
    lake.sql("VACUUM t RETAIN 0 HOURS")
    assert sorted(tuple(row.values()) for row in table.read()[1]) == model.rows()
    assert lake.rows("CALL sys.remove_orphan_files('t', '" + model.now() + "')") == []
