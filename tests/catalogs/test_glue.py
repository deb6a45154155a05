"""The Glue catalog, with boto3 and pyiceberg as its other clients."""

import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog

from tests.iceberg.helpers import ids
from tests.support.glue_fixtures import KEY, REGION, SECRET, exception
from tests.support.helpers import MANAGED, on_lab, parquet
from tests.support.rest_proxy import LOSE

PARQUET = {
    "InputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
    "OutputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
    "SerdeInfo": {"SerializationLibrary": "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"},
}
T = {"DatabaseName": "default", "TableName": "t"}
REGISTERED = f"CREATE TABLE t (v INT, d STRING) USING parquet PARTITIONED BY (d) {MANAGED}"


@pytest.fixture
def lake(lake, glue):
    return lake.using(*glue.flags)


def text(serde, **parameters):
    serde = {"SerializationLibrary": serde, "Parameters": {key.replace("_", "."): v for key, v in parameters.items()}}
    return {"InputFormat": "org.apache.hadoop.mapred.TextInputFormat", "SerdeInfo": serde}


def descriptor(store, path="data", layout=PARQUET):
    location = f"{store.url if store.server else 'file:' + store.url}/{path}/"
    return {"Columns": [{"Name": "v", "Type": "bigint", "Parameters": {"pii": "no"}}], "Location": location} | layout


def define(glue, store, keys=(), layout=PARQUET, parameters=None, **more):
    """As a crawler or boto3 does, which need not give a TableType."""
    glue.client.create_database(DatabaseInput={"Name": "default"})
    table = {"Name": "t", "StorageDescriptor": descriptor(store, layout=layout), "Parameters": parameters or {}} | more
    table["PartitionKeys"] = [{"Name": name, "Type": kind} for name, kind in keys]
    glue.client.create_table(DatabaseName="default", TableInput=table)


def entry(glue):
    return glue.client.get_table(DatabaseName="default", Name="t")["Table"]


def partitions(glue):
    pages = glue.client.get_paginator("get_partitions").paginate(**T)
    return {tuple(one["Values"]): one for page in pages for one in page["Partitions"]}


@on_lab
def test_a_table_is_entered_as_athena_needs_it(lake, glue, store):
    lake.sql("""CREATE TABLE t (v INT COMMENT 'two\nlines', d DATE) USING parquet PARTITIONED BY (d) COMMENT 'ours';
                INSERT INTO t VALUES (1, '2026-05-01'), (2, '2026-05-01'), (3, NULL)""")
    table = entry(glue)
    assert (table["TableType"], table["Parameters"]["classification"]) == ("EXTERNAL_TABLE", "parquet")
    assert table["StorageDescriptor"]["Location"] == f"{store.url}/default.db/t"
    assert table["StorageDescriptor"]["InputFormat"] == PARQUET["InputFormat"]
    assert table["PartitionKeys"] == [{"Name": "d", "Type": "date"}]
    assert lake.rows("DESCRIBE t")[0][2] == "two\nlines"
    found = partitions(glue)
    assert set(found) == {("2026-05-01",), ("__HIVE_DEFAULT_PARTITION__",)}
    assert found["2026-05-01",]["Parameters"]["numRows"] == "2"
    lake.sql("ALTER TABLE t RENAME COLUMN v TO w")
    assert {one["StorageDescriptor"]["Columns"][0]["Name"] for one in partitions(glue).values()} == {"w"}
    lake.sql("DROP TABLE t")
    assert store.files("default.db") == {}


@on_lab
def test_anothers_table_is_read_and_written_and_loses_nothing(lake, glue, store):
    define(glue, store, [("d", "string")], Description="theirs", Retention=7, parameters={"numRows": "1", "team": "x"})
    for value, path in [("a", "data/d=a"), ("it's", "elsewhere")]:
        store.put(f"{path}/f.parquet", parquet(v=[1]))
        glue.client.create_partition(
            **T, PartitionInput={"Values": [value], "StorageDescriptor": descriptor(store, path)}
        )
    store.put("data/d=unregistered/f.parquet", parquet(v=[9]))
    assert lake.rows("FROM t ORDER BY d") == [(1, "a"), (1, "it's")]
    assert lake.column("SELECT v FROM t WHERE d = 'it''s'") == [1]
    lake.sql("INSERT OVERWRITE t VALUES (2, 'a'), (3, 'b'); ALTER TABLE t ADD COLUMN w INT")
    table = entry(glue)
    assert (table["Description"], table["Retention"], table["Parameters"]["team"]) == ("theirs", 7, "x")
    assert (
        table["StorageDescriptor"]["Columns"][0]["Parameters"] == {"pii": "no"} and "numRows" not in table["Parameters"]
    )
    assert set(partitions(glue)) == {("a",), ("b",), ("it's",)}
    assert "are kept" in lake.sql("DROP TABLE t") and store.files("data/d=b")


def test_text_tables_as_athena_defines_them(lake, glue, store):
    define(glue, store, layout=text("org.openx.data.jsonserde.JsonSerDe", paths="v"))
    store.put("data/f.json", b'{"V": 1}\n')
    assert lake.column("INSERT INTO t VALUES (2); FROM t ORDER BY v") == [1, 2]


@pytest.mark.parametrize(
    "table, words",
    [
        ({"layout": text("org.openx.data.jsonserde.JsonSerDe", mapping_v="w")}, "'mapping.v' = 'w'"),
        ({"layout": text("org.apache.hadoop.hive.serde2.OpenCSVSerde")}, "OpenCSVSerde"),
        ({"TableType": "VIRTUAL_VIEW"}, "cannot run the view"),
        ({"TargetTable": {"CatalogId": "1", "DatabaseName": "a", "Name": "b"}}, "resource link"),
        ({"parameters": {"spark.sql.sources.provider": "delta"}}, "'delta'"),
    ],
)
def test_a_table_that_would_be_misread_is_refused_by_name(lake, glue, store, table, words):
    define(glue, store, **table)
    assert words in lake.fails("FROM t")


@on_lab
@pytest.mark.parametrize("template, path", [("", "d={}"), ("d=${d}/", "d={}"), ("${d}", "{}")])
def test_a_table_with_projection_is_found_by_listing(lake, glue, store, template, path):
    parameters = {"projection.enabled": "true", "projection.d.type": "injected"}
    parameters |= {"storage.location.template": f"{store.url}/data/{template}"} if template else {}
    define(glue, store, [("d", "string")], parameters=parameters)
    store.put(f"data/{path.format('a')}/f.parquet", parquet(v=[1]))
    assert lake.rows("INSERT INTO t VALUES (2, 'b'); FROM t ORDER BY v") == [(1, "a"), (2, "b")]
    assert store.files(f"data/{path.format('b')}") and partitions(glue) == {}


@pytest.mark.parametrize(
    "more, statement, words",
    [
        ({"storage.location.template": "s3://other/${h}"}, "FROM t", "'storage.location.template'"),
        ({"projection.h.format": "yyyy/MM"}, "FROM t", "several directories"),
        ({"projection.h.digits": "2"}, "INSERT INTO t VALUES (1, 3)", "Athena would miss"),
    ],
)
def test_a_projection_that_a_listing_cannot_follow_is_refused(lake, glue, store, more, statement, words):
    define(glue, store, [("h", "int")], parameters={"projection.enabled": "true"} | more)
    assert words in lake.fails(statement)


def test_batches_and_pages_keep_to_glues_limits(lake, glue):
    """The stand-in refuses a request beyond them."""
    lake.sql(f"{REGISTERED}; INSERT INTO t SELECT range, range FROM range(230); INSERT INTO t FROM t")
    assert [len(call["PartitionInputList"]) for call in glue.seen("BatchCreatePartition")] == [100, 100, 30]
    assert {one["Parameters"]["numRows"] for one in partitions(glue).values()} == {"2"}
    glue.page_size = 1
    lake.sql("CREATE DATABASE a; CREATE DATABASE b; CREATE TABLE u (v INT) USING orc")
    assert lake.column("SHOW DATABASES; SHOW TABLES") == ["a", "b", "default", "t", "u"]
    glue.page_size = 100
    assert lake.column("SELECT count(*) FROM t; ALTER TABLE t DROP PARTITION (d >= '2'); SELECT count(*) FROM t") == [
        460,
        224,
    ]


@pytest.mark.parametrize("code", ["InternalServiceException", "ThrottlingException"])
def test_a_batch_that_fails_in_part_is_completed(lake, glue, code):
    def all_but_first(key, values, failed):
        def answer(body, forward):
            first, *rest = body[key]
            forward(body | {key: rest})
            return 200, {"Errors": [{failed: first[values], "ErrorDetail": {"ErrorCode": code}}]}

        return answer

    glue.on("BatchCreatePartition", all_but_first("PartitionInputList", "Values", "PartitionValues"))
    glue.on("BatchUpdatePartition", all_but_first("Entries", "PartitionValueList", "PartitionValueList"))
    glue.on("BatchDeletePartition", all_but_first("PartitionsToDelete", "Values", "PartitionValues"))
    lake.sql(f"{REGISTERED}; INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c'); INSERT INTO t FROM t")
    assert [len(call["PartitionInputList"]) for call in glue.seen("BatchCreatePartition")] == [3, 1]
    assert [one["Parameters"]["numRows"] for one in partitions(glue).values()] == ["2"] * 3
    lake.sql("ALTER TABLE t DROP PARTITION (d < 'c')")
    assert set(partitions(glue)) == {("c",)}


def test_a_partition_that_glue_refuses_is_not_passed_over(lake, glue):
    errors = [{"PartitionValues": ["a"], "ErrorDetail": {"ErrorCode": "ResourceNumberLimitExceededException"}}]
    glue.on("BatchCreatePartition", lambda *_: (200, {"Errors": errors}))
    lake.sql(REGISTERED)
    job = lake.start("sql", "-c", "INSERT INTO t VALUES (1, 'a')")
    assert "ResourceNumberLimitExceeded" in job.communicate()[1] and job.returncode != 0
    lake.run("recover", "t", "--older-than", "0s")
    assert lake.rows("FROM t") == [(1, "a")]


def test_keys_that_glue_puts_off_and_throttled_requests_are_asked_again(lake, glue):
    lake.sql(f"{REGISTERED}; INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    glue.on("BatchGetPartition", lambda body, _: (200, {"UnprocessedKeys": body["PartitionsToGet"]}), times=2)
    glue.on("GetTable", lambda *_: exception("ThrottlingException", "Rate exceeded"), times=2)
    assert lake.column("SELECT v FROM t WHERE d = 'b'") == [2] and glue.rules[0][2] == 0


def test_a_listing_is_narrowed_where_glue_can_do_that(lake, glue):
    lake.sql(f"""CREATE TABLE t (v INT, d STRING, h INT) USING parquet PARTITIONED BY (d, h) {MANAGED};
                 INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 1), (3, 'b', 2)""")
    assert lake.column("SELECT sum(v) FROM t WHERE d = 'b'") == [5]
    assert glue.seen("GetPartitions")[-1]["Expression"] == "d = 'b'"
    glue.on("GetPartitions", lambda *_: exception("InvalidInputException", "Unsupported expression"))
    assert lake.column("SELECT sum(v) FROM t WHERE d = 'b'") == [5]
    glue.on("GetPartitions", lambda *_: exception("AccessDeniedException", "Not yours"))
    assert "AccessDeniedException" in lake.fails("FROM t")


def test_pyiceberg_and_lochan_write_each_others_tables(lake, glue, store):
    python = load_catalog("glue", type="glue", warehouse=f"file://{store.url}", **glue.options)
    lake.sql("CREATE DATABASE s; CREATE TABLE s.ours USING iceberg AS SELECT 1::BIGINT AS id")
    python.create_table("s.theirs", pa.schema({"id": pa.int64()})).append(pa.table({"id": [1]}))
    for name in ["s.ours", "s.theirs"]:
        python.load_table(name).append(pa.table({"id": [2]}))
        lake.sql(f"INSERT INTO {name} VALUES (3); DELETE FROM {name} WHERE id = 1; ALTER TABLE {name} ADD COLUMN v INT")
        assert sorted(python.load_table(name).scan().to_arrow()["id"].to_pylist()) == ids(lake, name) == [2, 3]
    assert "cannot rename" in lake.fails("ALTER TABLE s.ours RENAME TO s.other")


@pytest.mark.parametrize("using", ["iceberg", "parquet"])
def test_a_stale_version_does_not_undo_anothers_change(lake, glue, using):
    lake.sql(f"CREATE TABLE t (id INT) USING {using}")
    glue.on("UpdateTable", lambda body, forward: (lake.sql("ALTER TABLE t ADD COLUMN a INT"), forward(body))[1])
    job = lake.start("sql", "-c", "ALTER TABLE t ADD COLUMN b INT")
    job.communicate()
    assert lake.column("DESCRIBE t") == (["id", "a", "b"] if job.returncode == 0 else ["id", "a"])
    assert job.returncode == 0 or using == "parquet"


@pytest.mark.parametrize(
    "outcome",
    [
        lambda body, forward: (forward(body), LOSE)[1],
        lambda body, forward: (forward(body), exception("OperationTimeoutException"))[1],
        lambda body, forward: (forward(body), forward(body))[1],
        lambda *_: LOSE,
    ],
    ids=["applied and lost", "applied and timed out", "sent twice", "lost on the way"],
)
def test_an_iceberg_commit_lands_once_whatever_becomes_of_its_reply(lake, glue, outcome):
    lake.sql("CREATE TABLE t (id INT) USING iceberg")
    glue.on("UpdateTable", outcome)
    assert lake.column("INSERT INTO t VALUES (1); FROM t") == [1]


def test_a_commit_keeps_what_people_added_to_the_columns(lake, glue):
    lake.sql("CREATE TABLE t (id INT NOT NULL) USING iceberg")
    table = {key: entry(glue)[key] for key in ["Name", "StorageDescriptor", "Parameters", "TableType"]}
    (column,) = table["StorageDescriptor"]["Columns"]
    assert column["Parameters"] == {
        "iceberg.field.id": "1",
        "iceberg.field.optional": "false",
        "iceberg.field.current": "true",
    }
    column |= {"Comment": "the key", "Parameters": column["Parameters"] | {"pii": "no"}}
    glue.client.update_table(DatabaseName="default", TableInput=table)
    lake.sql("INSERT INTO t VALUES (1)")
    assert entry(glue)["StorageDescriptor"]["Columns"] == [column]


@pytest.mark.parametrize("refusal", ["AccessDeniedException", "InvalidInputException"])
def test_a_commit_that_glue_refuses_is_not_in_doubt(lake, glue, store, refusal):
    lake.sql("CREATE TABLE t (id INT) USING iceberg")
    before = store.files("default.db")
    glue.on("UpdateTable", lambda *_: exception(refusal))
    assert refusal in lake.fails("INSERT INTO t VALUES (1)") and store.files("default.db") == before


def test_racing_iceberg_writers_lose_no_commit(lake):
    lake.sql("CREATE TABLE t (id INT) USING iceberg")
    jobs = [lake.start("sql", "-c", f"INSERT INTO t VALUES ({i})") for i in range(6)]
    assert [(job.communicate(), job.returncode)[1] for job in jobs] == [0] * 6
    assert ids(lake) == list(range(6))


def test_the_standard_aws_settings_are_used(lake, glue, tmp_path):
    (tmp_path / "config").write_text(f"[profile lake]\nregion = {REGION}\n")
    (tmp_path / "keys").write_text(f"[lake]\naws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n")
    lake.flags = ["--catalog", "glue", "-oglue.id=123456789012"]
    lake.variables |= {"AWS_ENDPOINT_URL_GLUE": glue.url, "AWS_ENDPOINT_URL": "http://127.0.0.1:1"}
    assert "needs an AWS region" in lake.fails("SHOW DATABASES")
    assert "needs AWS credentials" in lake.using(f"-oglue.region={REGION}").fails("SHOW DATABASES")
    lake.variables |= {"AWS_CONFIG_FILE": f"{tmp_path}/config", "AWS_SHARED_CREDENTIALS_FILE": f"{tmp_path}/keys"}
    lake.variables["AWS_PROFILE"] = "lake"
    assert lake.column("SHOW DATABASES") == ["default"] and glue.seen("GetDatabases")[0]["CatalogId"] == "123456789012"
    assert "credentials and region" in lake.using("-oglue.region=us-west-2").fails("SHOW DATABASES")
