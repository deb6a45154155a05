"""What the adapter promises beyond dbt's own tests: nothing is lost, ignored or shown."""

import json
import re
import socket
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import lochan
import pytest
from dbt.adapters.lochan.statements import split
from dbt.tests.util import run_dbt, run_dbt_and_capture

FAILS = "error('a bad row')::INT"
ODD = 'it\'s "odd"; -- :x ${y} {{ z }} /* \\\nDROP TABLE t;'


class Project:
    """Writes a project's files, runs dbt, and reads the lake without dbt."""

    def __init__(self, project, warehouse):
        self.root = Path(project.project_root)
        self.lake = lochan.connect(warehouse)
        self.lake.sql(f"USE {project.test_schema}")

    def write(self, path, text):
        (self.root / path).parent.mkdir(exist_ok=True)
        (self.root / path).write_text(text)

    def model(self, name, sql, **config):
        self.write(f"models/{name}.sql", f"{{{{ config({config!r}) }}}}\n{sql}" if config else sql)

    def run(self, *flags):
        return run_dbt(["build", *flags])

    def fails(self, *flags):
        """The message of each node that failed."""
        results = run_dbt(["build", *flags], expect_pass=False)
        return {result.node.name: result.message for result in results if result.status != "success"}

    def rows(self, query):
        return [tuple(row.values()) for row in self.lake.sql(query).to_arrow().to_pylist()]

    def all(self, name):
        return self.rows(f"FROM {name} ORDER BY ALL")

    def operations(self, name):
        return [operation for (operation,) in self.rows(f'SELECT operation FROM "{name}$history"')][::-1]


@pytest.fixture
def dbt(project, warehouse):
    """Outside a class, each test gets its own project."""
    return Project(project, warehouse)


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_a_table_is_rebuilt_in_one_commit_and_a_failed_build_keeps_it(dbt, file_format):
    dbt.write("seeds/s.csv", "a\n1\n")
    dbt.model("T", "select 1 as a, 'x' as d", materialized="table", partition_by="d")
    dbt.model("i", "select 1 as a", materialized="incremental")
    dbt.run()
    assert dbt.lake.table("t").kind == {"parquet": "directory"}.get(file_format, file_format)
    assert dbt.lake.table("t").partition_keys == ["d"]

    dbt.write("seeds/s.csv", "a,b\n2,3\n")
    dbt.model("T", "select 2 as a, 3 as b, 'y' as d;", materialized="table", partition_by="d")
    dbt.model("i", "select 2 as a, 3 as b", materialized="incremental")
    dbt.run("--full-refresh")
    rebuilt = {"s": [(2, 3)], "t": [(2, 3, "y")], "i": [(2, 3)]}
    assert {name: dbt.all(name) for name in rebuilt} == rebuilt
    for name in rebuilt:
        (_, _), (first, _) = dbt.rows(f'SELECT version, operation FROM "{name}$history"')
        assert dbt.rows(f"SELECT a FROM {name} VERSION AS OF {first}") == [(1,)]

    dbt.write("seeds/s.csv", "a\nnot a number\n")
    dbt.write("seeds/s.yml", "seeds: [{name: s, config: {column_types: {a: int}}}]")
    dbt.model("T", f"select {FAILS} as a, 'z' as d", materialized="table", partition_by="d")
    dbt.model("i", f"select {FAILS} as a", materialized="incremental")
    assert dbt.fails("--full-refresh").keys() == {"s", "T", "i"}
    assert {name: dbt.all(name) for name in rebuilt} == rebuilt


def test_a_view_that_fails_to_become_a_table_is_kept(dbt):
    dbt.model("b", "select 2 as n", materialized="view")
    dbt.run()
    dbt.model("b", f"select {FAILS} as n", materialized="table")
    assert "a bad row" in dbt.fails()["b"]
    assert dbt.all("b") == [(2,)]

    dbt.model("b", "select 4 as n", materialized="table")
    dbt.run()
    assert dbt.all("b") == [(4,)] and dbt.rows("SHOW VIEWS") == []


def test_a_table_that_fails_to_become_a_view_is_kept(dbt, project, file_format):
    schema = project.test_schema
    views = {
        "unknown": ("select n from no_such_table", {}),
        "itself": ("select n from {{ this }}", {}),
        "spelled": (f"select n from {schema}.SPELLED", {}),
        "indirect": (f"select n from {schema}.reader", {}),
        "hooked": ("select 2 as n", {"post_hook": f"select {FAILS}"}),
        "taken": ("select 2 as n", {}),
    }
    for name in views:
        dbt.model(name, "select 1 as n", materialized="table")
    dbt.run()
    dbt.lake.sql("CREATE VIEW reader AS FROM indirect")
    dbt.lake.sql("CREATE TABLE taken__dbt_backup AS SELECT 0 AS n")
    for name, (sql, config) in views.items():
        dbt.model(name, sql, materialized="view", **config)

    said = dbt.fails()

    assert said.keys() == views.keys()
    assert [(dbt.all(name), len(dbt.operations(name))) for name in views] == [([(1,)], 1)] * len(views)
    assert dbt.all("taken__dbt_backup") == [(0,)] and len(dbt.rows("SHOW TABLES")) == len(views) + 1
    if file_format == "paimon":
        assert all("Drop it by hand with DROP TABLE" in message for message in said.values())
        dbt.lake.sql("DROP TABLE itself")
    else:
        assert "a view cannot read the table it replaces" in said["spelled"]
        assert "an interrupted run has left it" in said["taken"]

    dbt.model("itself", "select 3 as n", materialized="view")
    dbt.run("--select", "itself")
    assert dbt.all("itself") == [(3,)] and len(dbt.rows("SHOW TABLES")) == len(views)


def test_insert_overwrite_keeps_other_partitions_whatever_the_option_says(dbt, dbt_profile_data, tmp_path):
    option = "dynamic-partition-overwrite"
    config = {"materialized": "incremental", "incremental_strategy": "insert_overwrite", "partition_by": "d"}
    rows = "from (values {% if is_incremental() %} (3, 'b') {% else %} (1, 'a'), (2, 'b') {% endif %}) v(n, d)"
    clears = "{% if is_incremental() %} insert overwrite {{ this }} select 4, 'c' {% endif %}"
    for name, hook in ("kept", ""), ("hooked", clears):
        dbt.model(f"table_{name}", rows, tblproperties={option: False}, post_hook=hook, **config)
        dbt.model(f"profile_{name}", rows, post_hook=hook, **config)
    target = dbt_profile_data["test"]["outputs"]["default"] | {"options": {f"paimon.{option}": "false"}}
    (tmp_path / "profiles.yml").write_text(json.dumps({"test": {"target": "t", "outputs": {"t": target}}}))
    dbt.run()

    dbt.run("--select", "table_*")
    dbt.run("--select", "profile_*", "--profiles-dir", str(tmp_path))

    assert dbt.all("table_kept") == dbt.all("profile_kept") == [(1, "a"), (3, "b")]
    assert dbt.all("table_hooked") == dbt.all("profile_hooked") == [(4, "c")]


def first_and_then(first, then):
    return f"select 1 as id, {{% if is_incremental() %}} {then} {{% else %}} {first} {{% endif %}} as x"


def test_an_incremental_model_fails_at_a_value_that_its_table_would_change(dbt):
    sync = {"on_schema_change": "sync_all_columns"}
    models = {
        "scale": ("1.5", "2.567", {}),
        "double_int": ("1", "1.6::double", {"on_schema_change": "append_new_columns"}),
        "double_decimal": ("1.5", "1 / 3", {"unique_key": "id"}),
        "double_float": ("1.5::float", "0.1::double", {"incremental_strategy": "insert_overwrite"}),
        "to_date": ("date '2026-05-01'", "timestamp '2026-05-02 10:00:00'", {}),
        "text": ("1", "'1.6'", {"incremental_strategy": "delete+insert", "unique_key": "id"}),
        "flag": ("true", "2", {}),
        "element": ("[1.5]", "[2.567]", {}),
        "field": ("{'a': 1}", "{'a': 1, 'b': 2}", {}),
        "big": ("1.5::double", "9007199254740993", sync),
        "millis": ("null", "timestamp '2026-05-02 10:00:00.123456'", {}),
    }
    for name, (first, then, config) in models.items():
        dbt.model(name, first_and_then(first, then), materialized="incremental", **config)
    dbt.run("--exclude", "millis")
    dbt.lake.sql("CREATE TABLE millis (id INT, x TIMESTAMP(3)) USING paimon")
    before = {name: dbt.all(name) for name in models}

    said = dbt.fails()

    assert [name for name in models if "which cannot hold the value" not in said.get(name, "")] == []
    assert "is DECIMAL(2, 1), which cannot hold the value 2.567" in said["scale"]
    assert {name: dbt.all(name) for name in models} == before


def test_an_incremental_model_takes_values_of_another_type_that_fit(dbt):
    models = {
        "scale": ("1.5", "2.500", Decimal("2.5")),
        "whole": ("1", "2::double", 2),
        "midnight": ("date '2026-05-01'", "timestamp '2026-05-02'", date(2026, 5, 2)),
        "no_flag": ("true", "null", None),
        "no_list": ("[1]", "null", None),
        "text": ("'a'", "1.5", "1.5"),
    }
    for name, (first, then, _) in models.items():
        dbt.model(name, first_and_then(first, then), materialized="incremental", unique_key="id")
    dbt.run()
    dbt.run()
    assert [dbt.all(name) for name in models] == [[(1, value)] for *_, value in models.values()]


def test_a_rebuild_fails_at_a_value_that_a_key_would_change(dbt):
    def write(day, number):
        dbt.write("seeds/s.csv", f"n,d\n1,{day}\n")
        dbt.model(
            "t", f"select 1 as n, {'timestamp' if ':' in day else 'date'} '{day}' as d;", **table, partition_by="d"
        )
        dbt.model("keyed", f"select {number} as id", **table, file_format="paimon", tblproperties={"primary-key": "id"})
        dbt.model("bucketed", f"select {number} as id", **table, file_format="iceberg", partition_by="bucket(2, id)")

    table = {"materialized": "table"}
    dbt.write("seeds/s.yml", "seeds: [{name: s, config: {partition_by: d}}]")
    write("2026-05-01", "1")
    dbt.run()
    write("2026-05-02 10:00:00", "2.5")
    said = dbt.fails()
    assert [name for name in said if "The type of a key cannot change" in said[name]] == list(said) and len(said) == 4

    write("2026-05-02 00:00:00", "2.0")
    dbt.run()
    assert dbt.all("s") == dbt.all("t") == [(1, date(2026, 5, 2))]
    assert dbt.all("keyed") == dbt.all("bucketed") == [(2,)]


def test_a_snapshot_fails_at_a_value_that_its_table_would_change(dbt):
    def snapshots(x, at):
        strategies = {"checked": "'check', check_cols=['x']", "timed": "'timestamp', updated_at='x'"}
        for name, strategy in strategies.items():
            query = f"select 1 as id, {x if name == 'checked' else at} as x"
            config = f"{{{{ config(unique_key='id', strategy={strategy}) }}}}"
            dbt.write(f"snapshots/{name}.sql", f"{{% snapshot {name} %}}{config} {query} {{% endsnapshot %}}")

    snapshots("1.5", "date '2026-05-01'")
    dbt.run()
    snapshots("2.567", "timestamp '2026-05-01 10:00:00'")

    said = dbt.fails()

    assert "cannot hold the value 2.567" in said["checked"]
    assert "is DATE, which cannot hold the value 2026-05-01 10:00:00" in said["timed"]
    assert len(dbt.all("checked")) == len(dbt.all("timed")) == 1

    for message in said.values():
        dbt.lake.sql(re.search("CREATE OR REPLACE .*", message)[0])
    for _ in range(2):
        said = dbt.fails()
    assert said.keys() == {"timed"} and "The column dbt_" in said["timed"]
    assert dbt.all("(SELECT x FROM checked)") == [(Decimal("1.5"),), (Decimal("2.567"),)]


def test_a_column_can_be_qualified_by_a_ref(dbt):
    dbt.model("a", "select 1 as n", materialized="table")
    dbt.model("b", "select {{ ref('a') }}.n from {{ ref('a') }}", materialized="table")
    dbt.run()
    assert dbt.all("b") == [(1,)]


def test_each_strategy_is_one_commit(dbt):
    configs = {
        "appended": {},
        "merged": {"unique_key": ["id"]},
        "overwritten": {"incremental_strategy": "insert_overwrite", "partition_by": ["d"]},
        "replaced": {"incremental_strategy": "delete+insert", "unique_key": "d"},
    }

    def run(columns, rows):
        for name, config in configs.items():
            dbt.model(name, f"select {columns} from (values {rows}) v(id, d)", materialized="incremental", **config)
        dbt.run()

    run("id, d", "(1, 'a'), (2, 'a'), (3, 'b')")
    run("d, id", "(3, 'a'), (4, 'a')")

    assert dbt.all("appended") == [(1, "a"), (2, "a"), (3, "a"), (3, "b"), (4, "a")]
    assert dbt.all("merged") == [(1, "a"), (2, "a"), (3, "a"), (4, "a")]
    assert dbt.all("overwritten") == dbt.all("replaced") == [(3, "a"), (3, "b"), (4, "a")]
    assert [len(dbt.operations(name)) for name in configs] == [2, 2, 2, 2]


def test_a_primary_key_and_changed_properties_reach_the_table(dbt):
    def model(name, row, size, **config):
        properties = {"primary-key": "id", "target-file-size": size}
        dbt.model(name, f"select {row}", file_format="paimon", tblproperties=properties, **config)

    for row, size in ("1 as id, 'old' as v", "1 mb"), ("1 as id, 'new' as v", "2 mb"):
        model("whole", row, size, materialized="table")
        model("upserted", row, size, materialized="incremental")
        model("replaced", row, size, materialized="incremental", incremental_strategy="delete+insert", unique_key="id")
        dbt.run()
    for name in "whole", "upserted", "replaced":
        assert dbt.all(name) == [(1, "new")]
        assert dbt.lake.table(name).primary_keys == ["id"]
        assert dict(dbt.rows(f"SHOW TBLPROPERTIES {name}"))["target-file-size"] == "2 mb"


def test_a_column_is_dropped_only_after_the_rows_have_landed(dbt):
    config = {"materialized": "incremental", "on_schema_change": "sync_all_columns"}
    dbt.model("t", "select 1 as id, 'kept' as old", **config)
    dbt.run()
    dbt.model("t", f"select {FAILS} as id", **config)
    assert "a bad row" in dbt.fails()["t"]
    assert dbt.all("t") == [(1, "kept")]

    dbt.model("t", "select 5000000000 as id, {'a b': [1.5]} as nested", **config)
    dbt.run()
    assert dbt.all("t") == [(1, None), (5000000000, {"a b": [Decimal("1.5")]})]


def test_on_schema_change_fail_accepts_the_types_that_the_table_was_made_from(dbt):
    columns = """1::TINYINT a, sum(1) b, null c, now() d, uuid() e, [1] f, map {'k': 1.5} g, 'x'::BLOB h,
                 1::UINTEGER i, TIMESTAMP_S '2026-05-01' j, '{}'::JSON k"""
    dbt.model("t", f"select {columns}", materialized="incremental", on_schema_change="fail")
    dbt.run()
    dbt.run()
    assert dbt.rows("SELECT count(*) FROM t") == [(2,)]


def test_a_layout_that_differs_from_the_table_is_refused(dbt):
    overwrite = {"materialized": "incremental", "incremental_strategy": "insert_overwrite"}
    days = {"materialized": "incremental", "file_format": "iceberg", "partition_by": ["day(ts)", "bucket(2,n)"]}
    dbt.model("added", "select 1 as n, 'a' as d", **overwrite)
    dbt.model("removed", "select 1 as n, 'a' as d", materialized="table", partition_by="d")
    dbt.model("other_format", "select 1 as n, 'a' as d", materialized="table")
    dbt.model("same", "select 1 as n, timestamp '2026-05-01' as ts", **days)
    dbt.run()
    dbt.model("added", "select 2 as n, 'b' as d", partition_by="d", **overwrite)
    dbt.model("removed", "select 2 as n, 'b' as d", materialized="table")
    dbt.model("other_format", "select 2 as n, 'b' as d", materialized="table", file_format="orc")

    said = dbt.fails()

    assert said.keys() == {"added", "removed", "other_format"}
    assert '`partition_by` is "d", but the table has none' in said["added"]
    assert "`partition_by` is not set, but the table has d" in said["removed"]
    assert "`file_format` is orc" in said["other_format"]
    assert [dbt.all(name) for name in said] == [[(1, "a")]] * 3


def test_unsupported_configs_are_refused_by_name(dbt):
    table, incremental = {"materialized": "table"}, {"materialized": "incremental"}
    configs = {
        "grants": table | {"grants": {"select": ["everyone"]}},
        "location_root": table | {"location_root": "elsewhere"},
        "clustered_by": incremental | {"clustered_by": "n"},
        "file_format": table | {"file_format": "delta"},
        "partition_by": table | {"partition_by": {"field": "n"}},
        "tblproperties": table | {"tblproperties": "a=b"},
        "unique_key": incremental | {"incremental_strategy": "append", "unique_key": "n"},
        "materialized_view": {"materialized": "materialized_view"},
        "persist_docs": {"materialized": "view", "persist_docs": {"columns": True}},
        "constraints": table | {"contract": {"enforced": True}},
    }
    for name, config in configs.items():
        dbt.model(name, "select 1 as n", **config)
    column = {"name": "n", "description": "A number.", "data_type": "int", "constraints": [{"type": "not_null"}]}
    described = [{"name": name, "columns": [column]} for name in ("persist_docs", "constraints")]
    dbt.write("models/schema.yml", json.dumps({"models": described}))

    said = dbt.fails()

    assert [name for name in configs if f"`{name}`" not in said.get(name, "")] == []
    assert dbt.rows("SHOW TABLES") == []


def test_another_database_is_refused(dbt):
    dbt.model("t", "select 1 as n", database="prod")
    with pytest.raises(Exception, match="does not support `database`, which is set to prod"):
        dbt.run()


def test_a_seeds_values_stay_values(dbt):
    quoted = ODD.replace('"', '""')
    dbt.write(
        "seeds/s.csv",
        f"""the ""text"";,big,huge,real,exact,flag,day,instant,code
"{quoted}",5000000000,12345678901234567890123,0.1,1.10,true,2026-05-01,2026-05-01T02:00:00+02:00,007
,,,,,,,,
""".replace('the ""text"";', '"the ""text"";"'),
    )
    dbt.write("seeds/s.yml", "seeds: [{name: s, config: {column_types: {exact: 'decimal(4,2)', code: varchar}}}]")
    dbt.write("seeds/empty.csv", "a,b\n")
    dbt.run()

    instant = datetime(2026, 5, 1, tzinfo=UTC)
    assert dbt.all("s") == [
        (ODD, 5000000000, 12345678901234567890123, 0.1, Decimal("1.10"), True, date(2026, 5, 1), instant, "007"),
        (None,) * 9,
    ]
    assert dbt.lake.table("s").schema.names[0] == 'the "text";'
    assert dbt.all("empty") == []


def test_hooks_headers_contracts_and_descriptions(dbt):
    log = "{{ this.schema }}.log"
    dbt.model(
        "t",
        "select 1 as n, :greeting as text",
        materialized="table",
        file_format="iceberg",
        sql_header="set variable greeting = 'a;b';",
        pre_hook={"sql": f"create table {log} (v string); insert into {log} values ('pre;')", "transaction": False},
        post_hook=f"insert into {log} values ('post') -- the end;",
        contract={"enforced": True},
        persist_docs={"relation": True, "columns": True},
    )
    dbt.model("broken", "select 'text' as n", materialized="table", contract={"enforced": True})
    columns = [{"name": "n", "data_type": "int", "description": "It's; n"}, {"name": "text", "data_type": "string"}]
    models = [{"name": "t", "description": "It's; t", "columns": columns}, {"name": "broken", "columns": columns[:1]}]
    dbt.write("models/schema.yml", json.dumps({"models": models}))

    said = dbt.fails()

    assert said.keys() == {"broken"} and "data type mismatch" in said["broken"]
    assert dbt.all("t") == [(1, "a;b")]
    assert dbt.all("log") == [("post",), ("pre;",)]
    described = run_dbt(["docs", "generate"]).nodes["model.test.t"]
    assert (described.metadata.comment, described.columns["n"].comment) == ("It's; t", "It's; n")


def test_a_snapshot_follows_new_columns_and_deletes_in_one_commit(dbt):
    def snapshot(query):
        config = "unique_key='id', strategy='check', check_cols='all', hard_deletes='new_record'"
        dbt.write("snapshots/s.sql", f"{{% snapshot s %}}{{{{ config({config}) }}}} {query} {{% endsnapshot %}}")
        dbt.run()

    snapshot("from (values (1, 'a'), (2, 'b')) v(id, v)")
    snapshot("from (values (1, 'c', [7])) v(id, v, extra)")

    assert dbt.all("(SELECT id, v, extra, dbt_valid_to IS NULL, dbt_is_deleted FROM s)") == [
        (1, "a", None, False, "False"),
        (1, "c", [7], True, "False"),
        (2, "b", None, False, "False"),
        (2, "b", None, True, "True"),
    ]
    assert dbt.operations("s").count("MERGE") == 1


def test_stored_failures_are_replaced_in_one_commit_and_unit_tests_run(dbt, project):
    dbt.model("source_rows", "select 1 as n", materialized="table")
    dbt.model("doubled", "select 2 * n as n from {{ ref('source_rows') }}", materialized="table")
    given = [{"input": "ref('source_rows')", "rows": [{"n": 4}]}]
    unit = {"name": "doubles", "model": "doubled", "given": given, "expect": {"rows": [{"n": 8}]}}
    dbt.write("models/schema.yml", json.dumps({"unit_tests": [unit]}))
    dbt.write("tests/even.sql", "{{ config(store_failures=true, severity='warn') }} from {{ ref('doubled') }}")
    for _ in range(2):
        statuses = {result.node.name: result.status for result in dbt.run()}
    assert (statuses["doubles"], statuses["even"]) == ("pass", "warn")
    dbt.lake.sql(f"USE {project.test_schema}_dbt_test__audit")
    assert dbt.all("even") == [(2,)] and len(dbt.operations("even")) == 2


def test_show_empty_and_source_freshness(dbt, project):
    dbt.lake.sql("CREATE TABLE raw AS SELECT range AS n, now() - INTERVAL 3 HOUR AS loaded FROM range(9)")
    limits = {"warn_after": {"count": 2, "period": "hour"}, "error_after": {"count": 4, "period": "hour"}}
    table = {"name": "raw", "config": {"loaded_at_field": "loaded", "freshness": limits}}
    dbt.write(
        "models/schema.yml", json.dumps({"sources": [{"name": "s", "schema": project.test_schema, "tables": [table]}]})
    )
    dbt.model("t", "select r.n from {{ source('s', 'raw') }} as r", materialized="table")

    assert len(run_dbt(["show", "--select", "t", "--limit", "2"])[0].agate_table) == 2
    assert run_dbt(["source", "freshness"])[0].status == "warn"
    dbt.run("--empty")
    assert dbt.all("t") == []


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"options": {"s3.access-key": "key", "s3.secret-key": "hunter2"}}, "All checks passed"),
        ({"catalog": "postgresql://user:hunter2@127.0.0.1:PORT/db?no_such_parameter=1"}, "no_such_parameter"),
        ({"catalog": {"password": "hunter2"}}, "`catalog` is not text"),
        ({"options": "token=hunter2"}, "`options` is not a mapping"),
        ({"password": "hunter2"}, "no setting `password`"),
    ],
)
def test_no_secret_is_logged(dbt, dbt_profile_data, logs_dir, tmp_path, closed_port, settings, expected):
    target = dbt_profile_data["test"]["outputs"]["default"] | settings
    profiles = json.dumps({"test": {"target": "t", "outputs": {"t": target}}})
    (tmp_path / "profiles.yml").write_text(profiles.replace(":PORT/", f":{closed_port}/"))
    dbt.model("t", "{{ log(target, info=true) }} select 1 as n", materialized="table")
    works, flags = expected == "All checks passed", ["--debug", "--profiles-dir", str(tmp_path)]

    _, said = run_dbt_and_capture(["debug", "--connection", *flags], expect_pass=works)
    assert expected in said
    try:
        said += run_dbt_and_capture(["run", *flags], expect_pass=works)[1]
    except Exception as failure:
        assert not works
        said += str(failure)

    files = [file for folder in (Path(logs_dir), dbt.root) for file in folder.rglob("*") if file.is_file()]
    assert "hunter2" not in said
    assert files and [file for file in files if b"hunter2" in file.read_bytes()] == []


def test_a_script_is_divided_only_between_statements():
    statements = [
        "select ';', 'it''s;', \";\", `;`",
        "select $$;$$, $a$ $$; $a$, e'\\';'",
        "/* ; */ from t$files -- ;\n x",
    ]
    assert split(";\n".join(statements) + "; commit; -- nothing") == statements
    assert split("select 'open;") != []
