"""lochan's tables in real DataFusion sessions."""

import math
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time
from decimal import Decimal

import datafusion
import lochan
import lochan.datafusion
import pyarrow as pa
import pytest

from tests.support.helpers import MANAGED, T, on_lab, parquet
from tests.support.iceberg_builder import Builder, column
from tools.program import BUILD, ROOT, clean_environment

on_disk_and_minio = pytest.mark.parametrize("store", ["disk", "minio"], indirect=True)
every_kind = pytest.mark.parametrize("kind", ["parquet", "paimon", "iceberg"])


@pytest.fixture
def lake(store, tmp_path):
    options = store.server.options() if store.server else {}
    with lochan.connect(store.url, catalog=f"sqlite:{tmp_path}/catalog.db", options=options) as lake:
        yield lake


@pytest.fixture
def context(lake):
    config = datafusion.SessionConfig().with_information_schema(True).with_default_catalog_and_schema("lake", "default")
    context = datafusion.SessionContext(config)
    context.register_catalog_provider("lake", lochan.datafusion.catalog(lake, task_size=1))
    return context


@pytest.fixture
def eight_days(lake, store, tmp_path, kind):
    """The table `t`, with the ids 10 * day and 10 * day + 1 in each day's one file. Gives the days of paths."""
    days = {day: [(10 * day + i, f"n{day}", day) for i in (0, 1)] for day in range(8)}
    if kind == "iceberg":
        columns = column(1, "id", "long"), column(2, "name", "string"), column(3, "day", "int")
        root = tmp_path / "ice"
        builder = Builder(root, *columns, spec=[(3, "identity", "int")], location=store.server and f"{store.url}/ice")
        files = [builder.data(values, (day,)) for day, values in days.items()]
        builder.commit(*files)
        if store.server:
            builder.upload(store)
        lake.sql(f"CREATE TABLE t USING iceberg LOCATION '{builder.location if store.server else root}'")
        marks = [file["file_path"].rpartition("/")[2] for file in files]
    else:
        lake.sql(f"CREATE TABLE t (id BIGINT, name STRING, day INT) USING {kind} PARTITIONED BY (day)")
        lake.sql("INSERT INTO t VALUES " + ", ".join(str(row) for values in days.values() for row in values))
        marks = [f"/day={day}/" for day in days]
    return lambda paths: [day for day in days if any(marks[day] in path for path in paths)]


def rows(context, query):
    return [tuple(row.values()) for row in context.sql(query).to_pylist()]


def plan(context, query):
    return dict(rows(context, f"EXPLAIN {query}"))["physical_plan"]


@on_disk_and_minio
@every_kind
def test_every_kind_of_table_is_read(context, eight_days):
    assert rows(context, "SELECT * FROM t WHERE day = 3 ORDER BY id") == [(30, "n3", 3), (31, "n3", 3)]
    assert rows(context, "SELECT day, id FROM t WHERE name = 'n7' AND id > 70") == [(7, 71)]
    assert rows(context, "SELECT count(*) FROM t") == [(16,)]
    assert rows(context, "SELECT count(*) FROM t WHERE day > 5") == [(4,)]
    assert rows(context, "SELECT count(*), max(id) FROM t WHERE day = 9") == [(0, None)]
    assert rows(context, "SELECT id FROM t WHERE day = 9 ORDER BY id") == []
    assert rows(context, "SELECT count(*) FROM t a JOIN t b ON a.day = b.day + 1 WHERE b.id < 11") == [(6,)]
    assert len(rows(context, "SELECT * FROM t LIMIT 3")) == 3


@on_lab
@every_kind
def test_only_the_files_of_matching_partitions_are_requested(context, lab, eight_days):
    for condition, days in {
        "TRUE": range(8),
        "day = 3": [3],
        "5 < day": [6, 7],
        "day BETWEEN 2 AND 3 AND name LIKE '%n%'": [2, 3],
        "day IN (0, 2, 4, 6, 8)": [0, 2, 4, 6],
        "day NOT IN (0, 2, 4, 6, 8)": [1, 3, 5, 7],
        "NOT (day > 0 AND day < 7)": [0, 7],
        "(day = 1 AND id > 0) OR (day = 4 AND name <> 'x')": [1, 4],
        "day IS NULL": [],
    }.items():
        lab.reset()
        assert rows(context, f"SELECT count(id) FROM t WHERE {condition}") == [(2 * len(days),)]
        assert eight_days([entry["key"] for entry in lab.log()]) == list(days), condition


@on_lab
def test_dates_and_text_prune_as_the_manual_says(lake, context, lab):
    lake.sql("CREATE TABLE t (id INT, dt DATE, tag STRING) USING parquet PARTITIONED BY (dt, tag)")
    lake.sql("INSERT INTO t SELECT i, DATE '2026-05-01' + i::INT, 'it''s ' || i FROM range(8) r(i)")
    four = "dt IN ('2026-05-01', '2026-05-02', '2026-05-03', '2026-05-05')"
    for condition, found, read in [
        ("dt = '2026-05-02'", 1, 1),
        ("dt IN ('2026-05-01', '2026-05-02', '2026-05-05')", 3, 3),
        (four, 4, 8),
        (f"{four} AND dt BETWEEN '2026-05-01' AND '2026-05-05'", 4, 5),
        ("tag IN ('it''s 1', 'it''s 2', ''') OR TRUE --', '')", 2, 2),
    ]:
        lab.reset()
        assert rows(context, f"SELECT count(id) FROM t WHERE {condition}") == [(found,)]
        assert len({entry["key"] for entry in lab.log() if entry["key"].endswith(".parquet")}) == read, condition


@on_lab
def test_an_unused_column_is_not_fetched(lake, context, store, lab, rng):
    lake.sql("CREATE TABLE t (id BIGINT, heavy BYTES) USING parquet")
    store.put(f"{T}/wide.parquet", parquet(heavy=[rng.randbytes(100_000) for _ in range(160)], id=range(160)))

    def requests(query):
        lab.reset()
        assert rows(context, query) == [(160,)]
        return len(lab.log("GetObject"))

    assert 0 < requests("SELECT count(id) FROM t WHERE id >= 0") < requests("SELECT count(heavy) FROM t WHERE id >= 0")


@on_lab
@pytest.mark.parametrize("kind", ["parquet"])
def test_partitions_are_read_at_once(context, lab, eight_days):
    cores = min(8, len(os.sched_getaffinity(0)))
    assert f"number_of_fragments={cores}," in plan(context, "SELECT id FROM t")
    assert "number_of_fragments=1," in plan(context, "SELECT id FROM t WHERE day = 1")
    lab.fault("hang", key=r"\.parquet$")
    with ThreadPoolExecutor() as pool:
        total = pool.submit(rows, context, "SELECT sum(id) FROM t")
        try:
            lab.wait_until_held(min(2, cores))
            assert len(eight_days([entry["key"] for entry in lab.log() if entry["end"] is None])) >= min(2, cores)
        finally:
            lab.heal()
        assert total.result() == [(568,)]


def test_stale_statistics_answer_no_query(lake, context, store):
    lake.sql(f"CREATE TABLE t (id BIGINT, day INT) USING parquet PARTITIONED BY (day) {MANAGED}")
    lake.sql("INSERT INTO t VALUES (1, 1)")
    lake.table("t").analyze()
    store.put(f"{T}/day=1/late.parquet", parquet(id=[2, 3]))
    assert lake.table("t").partitions()[0].record_count == 1
    assert rows(context, "SELECT count(*) FROM t") == [(3,)]


def test_a_paimon_table_is_merged_and_can_be_read_at_a_snapshot(lake, context):
    lake.sql("CREATE TABLE t (id INT, v STRING, PRIMARY KEY (id)) TBLPROPERTIES ('bucket' = '2')")
    lake.sql("INSERT INTO t VALUES (1, 'old'), (2, 'old')")
    lake.sql("INSERT INTO t VALUES (1, 'new')")
    assert rows(context, "SELECT id FROM t WHERE v = 'old'") == [(2,)]
    for when in [{"version": 1}, {"as_of": datetime.now(UTC)}]:
        then = context.read_table(lochan.datafusion.table(lake, "t", **when))
        lake.sql("INSERT INTO t VALUES (2, 'new')")
        assert then.filter("id = 2").to_pylist() == [{"id": 2, "v": "old"}]


def test_the_catalog_is_seen_afresh(lake, context):
    def listed():
        query = (
            "SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema <> 'information_schema'"
        )
        return sorted(rows(context, query))

    assert listed() == []
    with pytest.raises(ValueError, match="not found"):
        context.sql('SELECT * FROM "my-db"."a b;"')
    lake.sql("CREATE DATABASE `my-db`")
    lake.sql("CREATE TABLE `my-db`.`a b;` USING parquet AS SELECT 1 AS v")
    assert listed() == [("my-db", "a b;")]
    assert context.catalog("lake").schema("my-db").table_names() == {"a b;"}
    assert context.table_exist('"my-db"."a b;"') and not context.table_exist("t")
    lake.sql("ALTER TABLE `my-db`.`a b;` ADD COLUMNS (w INT)")
    lake.sql("INSERT INTO `my-db`.`a b;` VALUES (2, 3)")
    assert rows(context, 'SELECT * FROM "my-db"."a b;" ORDER BY v') == [(1, None), (2, 3)]
    lake.sql("DROP DATABASE `my-db` CASCADE")
    assert listed() == []


def test_a_registered_table_keeps_its_columns_but_not_its_rows(lake):
    lake.sql("CREATE TABLE t (v INT) USING parquet")
    context = datafusion.SessionContext()
    context.register_table("mine", lochan.datafusion.table(lake, "t"))
    assert rows(context, "SELECT * FROM mine") == []
    lake.sql("ALTER TABLE t ADD COLUMNS (w INT)")
    lake.sql("INSERT INTO t VALUES (1, 2)")
    assert rows(context, "SELECT * FROM mine") == [(1,)]
    lake.sql("DROP TABLE t")
    lake.sql("CREATE TABLE t USING parquet AS SELECT 'text' AS v")
    with pytest.raises(Exception, match=r"column v of default\.t has changed.*Register the table again"):
        rows(context, "SELECT * FROM mine")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("CREATE TABLE u AS SELECT 1", "cannot create the table default.u"),
        ("CREATE VIEW u AS SELECT 1", "cannot create the table default.u"),
        ("CREATE OR REPLACE TABLE t AS SELECT 2", "cannot drop the table default.t"),
        ("CREATE SCHEMA other", "Schema 'other'"),
        ("DROP SCHEMA default CASCADE", "cannot drop the database default"),
        ("DROP TABLE t", "Table 't'"),
        ("INSERT INTO t VALUES (2)", "not implemented"),
        ("DELETE FROM t", "not supported"),
    ],
)
def test_datafusion_cannot_change_the_lake(lake, context, statement, message):
    lake.sql("CREATE TABLE t USING parquet AS SELECT 1 AS v")
    with pytest.raises(Exception, match=message):
        rows(context, statement)
    assert rows(context, "SELECT * FROM t") == [(1,)]


def test_bad_arguments_are_refused_at_once(lake):
    lake.sql("CREATE TABLE t (v INT) USING parquet")
    with pytest.raises(lochan.NotFoundError, match="missing"):
        lochan.datafusion.table(lake, "missing")
    with pytest.raises(lochan.Error, match=r"default\.t"):
        lochan.datafusion.table(lake, "t", version=1)
    with pytest.raises(lochan.InvalidArgumentError, match="task_size cannot be '1 mb'"):
        lochan.datafusion.catalog(lake, task_size="1 mb")


def test_an_unreadable_file_fails_the_query_by_name(lake, context, store):
    lake.sql("CREATE TABLE t USING parquet AS SELECT 1 AS v")
    store.put(f"{T}/broken.parquet", b"not Parquet at all")
    with pytest.raises(Exception, match=r"broken\.parquet"):
        rows(context, "SELECT sum(v) FROM t")


FLOATS = [0.0, -0.0, 0.1, -1.5, math.inf, -math.inf, math.nan, -math.nan]
TEXTS = ["", " ", "a", "A", "a ", "it's", "%\\", "é", "\U0001f600", "\uffff", "a\0b"]
CLOCKS = [datetime(1, 1, 1), datetime(1969, 12, 31, 23, 59, 58), datetime(2026, 5, 1), datetime(2026, 5, 1, 0, 0, 0, 1)]
NANOSECONDS = [-2_000_000_001, 0, 1, 999, 1000, 1001]
# Each column's type, and the values that its rows and the filters' constants are drawn from.
COLUMNS = {
    "day": ("DATE", [date(2026, 5, 1), date(2026, 5, 2)]),
    "Key word": ("STRING", ["it's", "a/b=é"]),
    "flag": ("BOOLEAN", [False, True]),
    "true": ("BOOLEAN", [False, True]),
    "tiny": ("TINYINT", [-128, 0, 1, 127]),
    "select": ("INT", [-1, 0, 1, 2]),
    "a.b": ("BIGINT", [-(2**63), 0, 2**53, 2**53 + 1, 2**63 - 1]),
    "single": ("FLOAT", FLOATS),
    "double": ("DOUBLE", FLOATS),
    "price": ("DECIMAL(5, 2)", [Decimal("-999.99"), Decimal("0.00"), Decimal("0.10"), Decimal("1.00")]),
    "wide": ("DECIMAL(38, 10)", [Decimal("9" * 28 + "." + "9" * 10), Decimal("-1e-10"), Decimal(0), Decimal(1)]),
    "x\" == (1) or 'é": ("STRING", TEXTS),
    "blob": ("BYTES", [b"", b"\0", b"a", b"\xff'"]),
    "far": ("DATE", [-800_000, 0, 20_574, 3_000_000]),
    "clock": ("TIME(3)", [time(0), time(12, 0, 0, 1000), time(23, 59, 59)]),
    "millis": ("TIMESTAMP(3)", CLOCKS[:3]),
    "micros": ("TIMESTAMP(6)", CLOCKS),
    "nanos": ("TIMESTAMP(9)", NANOSECONDS),
    "instant": ("TIMESTAMP_LTZ(6)", [clock.replace(tzinfo=UTC) for clock in CLOCKS]),
    "fine instant": ("TIMESTAMP_LTZ(9)", NANOSECONDS),
    "list": ("ARRAY<DOUBLE>", [[], [None], [0.0], [-0.0], [1.0, None], [1.0, 2.0], [math.nan]]),
    "row": ("ROW<n INT, s STRING>", [{"n": 1, "s": "a"}, {"n": 1, "s": None}, {"n": None, "s": "b"}]),
    "map": ("MAP<STRING, INT>", [[], [("a", 1)], [("a", None), ("b", 2)]]),
}
COMPARISONS = ["__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"]


def random_filter(rng, schema, name, depth):
    """Its first test is of the column `name`."""
    if depth:
        first = random_filter(rng, schema, name, depth - 1)
        second = random_filter(rng, schema, rng.choice(["day", "Key word", name, *COLUMNS]), rng.randrange(depth))
        both = rng.choice([first & second, first | second])
        return rng.choice([both, ~both])
    kind, tested = schema.field(name).type, datafusion.col(quoted(name))

    def constant():
        if rng.random() < 0.05:
            return datafusion.lit(None).cast(kind)
        return datafusion.lit(pa.scalar(rng.choice(COLUMNS[name][1]), kind))

    def is_in(count):
        return datafusion.functions.in_list(tested, [constant() for _ in range(count)], rng.random() < 0.5)

    alike = datafusion.col(quoted(rng.choice([other for other in COLUMNS if schema.field(other).type == kind])))
    return rng.choice(
        [
            getattr(tested, rng.choice(COMPARISONS))(constant()),
            getattr(constant(), rng.choice(COMPARISONS))(tested),
            getattr(tested, rng.choice(COMPARISONS))(alike),
            tested.between(constant(), constant(), rng.random() < 0.5),
            rng.choice([tested.is_null(), tested.is_not_null(), (tested > constant()).is_null()]),
            is_in(2),
            is_in(4),
        ]
    )


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.mark.parametrize("kind", ["parquet", "paimon"])
def test_a_pushed_filter_keeps_the_rows_that_datafusion_itself_would(lake, context, kind, rng):
    declared = ", ".join(f"{quoted(name)} {spelled}" for name, (spelled, _) in COLUMNS.items())
    lake.sql(f"CREATE TABLE t (id INT NOT NULL, {declared}) USING {kind} PARTITIONED BY (day, `Key word`)")
    table = lake.table("t")
    drawn = {name: [rng.choice([None, *values]) for _ in range(120)] for name, (_, values) in COLUMNS.items()}
    table.append(pa.table({"id": range(120)} | drawn, table.schema))
    pushed = context.read_table(lochan.datafusion.table(lake, "t"))
    unpushed = context.read_table(datafusion.SessionContext().from_arrow(table.scan().to_arrow()))
    written = [
        "flag",
        "NOT flag",
        "flag OR NULL",
        "tiny IN (NULL, 1)",
        "tiny NOT IN (NULL, 1)",
        "tiny = NULL AND flag",
        "NOT (flag AND NULL)",
        "tiny < 1000 AND tiny NOT IN (0, 1, 2, 3, NULL)",
        '"select" > 0.5',
        "single = 0.1",
        "price = 0.1",
        "price > 0.095",
        "instant = '2026-05-01T08:00:00+08:00'",
        "instant > arrow_cast('2026-05-01T08:00:00', 'Timestamp(Microsecond, Some(\"Asia/Shanghai\"))')",
        "micros < TIMESTAMP '2026-05-01 00:00:00.0000005'",
        "day >= TIMESTAMP '2026-05-01 00:00:01'",
        "list = [1.0, 2.0]",
        "(tiny > 0) = flag",
        "(tiny > 0) IN (flag, TRUE)",
    ]
    filters = [random_filter(rng, pushed.schema(), name, depth) for name in COLUMNS for depth in [0, 0, 0, 0, 1, 2]]
    handed_over = 0
    for condition in [*written, *filters]:
        ours, theirs = (frame.filter(condition).select("id") for frame in (pushed, unpushed))
        assert sorted(ours.to_pydict()["id"]) == sorted(theirs.to_pydict()["id"]), condition
        handed_over += "filter_expr=(true_ and" in ours.execution_plan().display_indent()
    assert handed_over > len(filters) / 2


def test_a_filter_of_hundreds_of_terms(lake, context):
    lake.sql("CREATE TABLE t USING parquet PARTITIONED BY (day) AS SELECT i AS id, i % 3 AS day FROM range(9) r(i)")
    pairs = " OR ".join(f"(id = {i} AND day = {i % 2})" for i in range(200))
    assert rows(context, f"SELECT id FROM t WHERE {pairs} ORDER BY id") == [(0,), (1,), (6,), (7,)]
    assert rows(context, f"SELECT count(*) FROM t WHERE id NOT IN {tuple(range(2, 3000))}") == [(2,)]


def test_the_manual_prints_what_it_says(tmp_path):
    page = (ROOT / "docs/guides/datafusion.md").read_text()
    code, promised = ("".join(re.findall(rf"```{kind}\n(.*?)```", page, re.DOTALL)) for kind in ("python", "text"))
    environment = clean_environment() | {"PYTHONPATH": str(BUILD / "python")}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, promised, "")
