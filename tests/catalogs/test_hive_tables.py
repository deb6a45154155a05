"""The tables that Hive has made, and what Hive is told of lochan's."""

import io
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from tests.support.helpers import MANAGED, T, create, data_files, listed_and_registered, on_disk_and_lab, parquet
from tests.support.hive_helpers import (
    ACCURATE,
    CLASSES,
    add_partition,
    columns,
    create_table,
    entry,
    fields,
    location,
    partitions,
)
from tests.support.iceberg_builder import Builder, column
from tools import hive_metastore, paimon_peers
from tools.prerequisites import need
from tools.program import BUILD


@pytest.fixture(scope="module")
def java():
    need("hive")
    with paimon_peers.java(f"{hive_metastore.JARS}/*") as peer:
        yield peer


def in_java(java, hive, store, name="default.t"):
    return java.table(store.url, name, {"metastore": "hive", "uri": hive, "lock.enabled": "true"})


@on_disk_and_lab
def test_a_partitioned_table_of_hives(hive_lake, hive, store):
    others = {"transient_lastDdlTime": "1", "mode": "daily", "bucket": "x", "parquet.compression": "LZO"}
    create_table(hive, store, keys="d string, h int", comment="theirs", **others)
    for number, path in enumerate(
        ["t/d=a/h=02", "t/d=__HIVE_DEFAULT_PARTITION__/h=1", "away", "t/d=a}/h=1", "t/d=z/h=1"]
    ):
        store.put(f"{path}/000000_0", parquet(v=[number]))
    add_partition(hive, ["a", "02"], **ACCURATE)
    add_partition(hive, ["__HIVE_DEFAULT_PARTITION__", "1"])
    add_partition(hive, ["b/c", "3"], location(store, "away"))
    add_partition(hive, ["a}", "1"])
    rows = [(0, "a", 2), (1, None, 1), (2, "b/c", 3), (3, "a}", 1)]
    assert hive_lake.rows("FROM t ORDER BY v") == rows
    wanted = ["d = 'a' AND h = 2", "d IS NULL", "d = 'b/c'", "d = 'a}' AND h = 1"]
    assert hive_lake.rows("; ".join(f"FROM t WHERE {condition}" for condition in wanted)) == rows

    hive_lake.sql(
        "INSERT INTO t VALUES (4, 'a', 2), (5, NULL, 7), (6, 'b/c', 3); ALTER TABLE t DROP PARTITION (d = 'a}')"
    )
    found = partitions(hive)
    assert {name: partition["sd"]["location"] for name, partition in found.items()} == {
        "a/02": location(store, "t/d=a/h=02"),
        "__HIVE_DEFAULT_PARTITION__/1": location(store, "t/d=__HIVE_DEFAULT_PARTITION__/h=1"),
        "__HIVE_DEFAULT_PARTITION__/7": location(store, "t/d=__HIVE_DEFAULT_PARTITION__/h=7"),
        "b/c/3": location(store, "away"),
    }
    assert found["a/02"]["parameters"]["numRows"] == "2" and "COLUMN_STATS_ACCURATE" not in found["a/02"]["parameters"]
    assert len(data_files(store, "away")) == 2
    hive_lake.sql("DROP TABLE t")
    assert len(data_files(store, "t/d=a")) == 2


def test_orc_with_hives_types(hive_lake, hive, store):
    kinds = "s struct<a b:int,m:map<string,array<decimal(9,2)>>>, c varchar(5), b binary, t timestamp"
    create_table(hive, store, kinds, stored_as="orc")
    out = io.BytesIO()
    orc.write_table(pa.table({"c": ["x"]}), out)
    store.put("t/000000_0", out.getvalue())
    assert [kind for _, kind, *_ in hive_lake.rows("DESCRIBE t")] == [
        "ROW<`a b` INT, m MAP<STRING, ARRAY<DECIMAL(9, 2)>>>",
        "VARCHAR(5)",
        "BYTES",
        "TIMESTAMP(6)",
    ]
    assert hive_lake.column("SELECT c FROM t") == ["x"]


def test_orc_files_with_hives_own_column_names_go_by_position(hive_lake, hive, store):
    create_table(hive, store, "a bigint, b string, c int", stored_as="orc")
    out = io.BytesIO()
    orc.write_table(pa.table({"_col0": [1], "_col1": ["x"]}), out)
    store.put("t/000000_0", out.getvalue())
    assert hive_lake.rows("FROM t; SELECT b FROM t WHERE a = 1") == [(1, "x", None), ("x",)]


def test_text_is_read_and_written_as_hive_does(hive_lake, hive, store):
    create_table(hive, store, "i int, s string", stored_as="text")
    store.put("t/000000_0", b'1\x01"a, b\n2\x01\\N\n3\nx\x01\n')
    assert "line 3: it has 1 field, not 2" in hive_lake.fails("FROM t")
    assert hive_lake.rows("SET 'csv.mode' = 'permissive'; FROM t") == [(1, '"a, b'), (2, None), (3, None), (None, "")]
    hive_lake.sql("INSERT OVERWRITE t VALUES (1, ''), (NULL, '\"a\\b')")
    (written,) = data_files(store, "t")
    assert store.get(f"t/{written}") == b'1\x01\n\\N\x01"a\\b\n'
    assert "without quoting" in hive_lake.fails("INSERT INTO t VALUES (1, 'a' || chr(10))")

    serde = {"field.delim": "|", "serialization.null.format": "-"}
    create_table(hive, store, "a string, b string", "", "text", "u", serde, **{"skip.header.line.count": "1"})
    store.put("u/000000_0", b"b|a\n1|-\n")
    assert hive_lake.rows("FROM u") == [("1", None)]


def test_what_would_be_misread_is_refused_by_name(hive_lake, hive, store):
    hudi = ("org.apache.hudi.hadoop.HoodieParquetInputFormat", *CLASSES["parquet"][1:])
    refused = {
        "'transactional'": {"stored_as": "orc", "transactional": "true", "table_type_field": "MANAGED_TABLE"}
        | {"sd": {"numBuckets": 2, "bucketCols": ["v"]}},
        "view": {"table_type_field": "VIRTUAL_VIEW", "sd": {"location": None}},
        "hdfs://": {"sd": {"location": "hdfs://127.0.0.1/t"}},
        "RegexSerDe": {"stored_as": (*CLASSES["text"][:2], "org.apache.hadoop.hive.serde2.RegexSerDe")},
        "HoodieParquetInputFormat": {"stored_as": hudi},
        "'delta'": {"spark.sql.sources.provider": "delta"},
        "uniontype": {"data": "v uniontype<int,string>"},
        "nested column": {"stored_as": "text", "data": "v array<int>"},
        "skip.footer.line.count": {"stored_as": "text", "skip.footer.line.count": "1"},
        "skip.header.line.count": {"stored_as": "text", "skip.header.line.count": "2"},
        "escape.delim": {"stored_as": "text", "serde": {"escape.delim": "\\"}},
    }
    for number, (cause, how) in enumerate(refused.items()):
        create_table(hive, store, name=f"t{number}", **how)
        message = hive_lake.fails(f"FROM t{number}")
        assert cause in message and f"default.t{number}" in message
    assert len(hive_lake.column("SHOW TABLES; SHOW VIEWS")) == len(refused)
    hive_lake.run("recover")
    hive_lake.sql("CREATE TABLE ours USING parquet AS SELECT 1 AS v")
    create_table(hive, store, name="inside", stored_as=hudi, sd={"location": location(store, "default.db/ours/x")})
    assert "Drop default.inside first" in hive_lake.fails("DROP TABLE ours")


def test_a_partition_of_another_format_is_refused(hive_lake, hive, store):
    create_table(hive, store, keys="d string")
    add_partition(hive, ["old"], sd={"inputFormat": CLASSES["orc"][0]})
    assert "d=old of default.t: it has another file format" in hive_lake.fails("FROM t")


def test_bucketed_tables_are_read_but_not_written(hive_lake, hive, store):
    create_table(hive, store, sd={"numBuckets": 2, "bucketCols": ["v"]})
    store.put("t/000000_0", parquet(v=[1]))
    assert "is bucketed" in hive_lake.fails("INSERT OVERWRITE t VALUES (2)")
    assert hive_lake.column("FROM t") == [1]


def test_a_write_withdraws_the_count_that_hive_would_answer_from(hive_lake, hive, store):
    create_table(hive, store, DO_NOT_UPDATE_STATS="true", **ACCURATE)
    assert ACCURATE.keys() <= entry(hive)["parameters"].keys()
    hive_lake.sql("INSERT INTO t VALUES (1), (2)")
    assert not ACCURATE.keys() & entry(hive)["parameters"].keys()


def test_altering_hives_table_keeps_what_lochan_does_not_know(hive_lake, hive, store):
    sorting = {"sortCols": [{"col": "v", "order": 1}], "parameters": {"x": "y"}}
    create_table(hive, store, keys="d string", sd=sorting, table_type_field="MANAGED_TABLE", team="ours")
    hive_lake.sql("INSERT INTO t VALUES (1, 'a')")
    before = entry(hive)
    hive_lake.sql("""ALTER TABLE t ADD COLUMN W STRING; ALTER TABLE t SET TBLPROPERTIES ('target-file-size' = '1 mb');
                     ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (2, 'a', 'w')""")
    after = entry(hive, "u")
    assert after["sd"] == before["sd"] | {"cols": fields("v int, w string")}
    assert (after["owner"], after["tableType"], after["parameters"]["team"]) == ("hive", "MANAGED_TABLE", "ours")
    assert columns(partitions(hive, "u")["a"]["sd"]["cols"]) == "v int, w string"
    assert hive_lake.records("FROM u ORDER BY v") == [{"v": 1, "d": "a", "W": None}, {"v": 2, "d": "a", "W": "w"}]
    assert len(data_files(store, "t")) == 2
    hive_lake.sql("ALTER TABLE u UNSET TBLPROPERTIES ('metastore.partitioned-table')")
    assert ("metastore.partitioned-table", "false") in hive_lake.rows("SHOW TBLPROPERTIES u")


def test_lochans_definition_round_trips_and_yields_to_hives_changes(hive_lake, hive, sqlite_lake, store):
    wide = ", ".join(f"column_{number} INT" for number in range(80))
    statement = f"""CREATE TABLE t (Id BIGINT NOT NULL COMMENT '{"é" * 300}', Dt DATE, at TIMESTAMP_LTZ(3), clock TIME,
                    n INT, {wide}) USING parquet PARTITIONED BY (Dt) 
                    TBLPROPERTIES (compression = 'zstd', 'metastore.partitioned-table' = 'true')"""
    shown = [lake.rows(f"{statement}; SHOW CREATE TABLE t") for lake in (sqlite_lake, hive_lake)]
    assert shown[0] == shown[1]
    table = entry(hive)
    assert columns(table["sd"]["cols"][:3]) == "id bigint, at timestamp, clock int"
    assert columns(table["partitionKeys"]) == "dt date"
    assert (table["sd"]["inputFormat"], table["sd"]["location"]) == (CLASSES["parquet"][0], location(store, T))
    assert max(map(len, table["parameters"].values())) <= 4000

    table["sd"]["cols"][3:] = fields("n bigint, extra int")
    del table["parameters"]["compression"]
    hive.call("alter_table", "default", "t", table)
    assert [row[:2] for row in hive_lake.rows("DESCRIBE t")] == [
        ("Id", "BIGINT NOT NULL"),
        ("Dt", "DATE"),
        ("at", "TIMESTAMP(3) WITH LOCAL TIME ZONE"),
        ("clock", "TIME(0)"),
        ("n", "BIGINT"),
        ("extra", "INT"),
    ]
    assert "compression" not in hive_lake.column("SHOW TBLPROPERTIES t")
    table["parameters"] = {k: v for k, v in table["parameters"].items() if not k.startswith("lochan.schema")}
    table["parameters"]["lochan.schema.0"] = '{"version": 99}'
    hive.call("alter_table", "default", "t", table)
    assert "format version 99" in hive_lake.fails("FROM t")


def test_hive_is_told_of_the_partitions_of_a_listed_table(hive_lake, hive, store):
    hive_lake.sql("""CREATE TABLE t (v INT, Day DATE) USING parquet PARTITIONED BY (Day)
                     TBLPROPERTIES ('partition.legacy-name' = 'true', 'metastore.partitioned-table' = 'false');
                     INSERT INTO t VALUES (1, '1970-01-03'), (2, NULL), (3, '1970-01-04');
                     ALTER TABLE t DROP PARTITION (Day = '1970-01-04')""")
    assert {name: partition["sd"]["location"] for name, partition in partitions(hive).items()} == {
        "1970-01-03": location(store, f"{T}/Day=2"),
        "__HIVE_DEFAULT_PARTITION__": location(store, f"{T}/Day=__HIVE_DEFAULT_PARTITION__"),
    }


def test_directories_in_other_spellings(hive_lake, hive, store):
    hive_lake.sql(f"CREATE TABLE t (v INT, d STRING) USING parquet PARTITIONED BY (d) {MANAGED}")
    store.put(f"{T}/d=a%20b/f.parquet", parquet(v=[1]))
    assert hive_lake.column(
        "MSCK REPAIR TABLE t; INSERT INTO t VALUES (2, 'a b'); FROM t WHERE d = 'a b' ORDER BY v"
    ) == [1, 2]
    assert partitions(hive)["a b"]["sd"]["location"] == location(store, f"{T}/d=a%20b")
    store.put(f"{T}/d=a b/f.parquet", parquet(v=[3]))
    assert "d=a%20b and d=a b of default.t are one partition" in hive_lake.fails("MSCK REPAIR TABLE t")


@listed_and_registered
def test_a_second_spelling_does_not_fail_a_commit(hive_lake, hive, store, managed):
    hive_lake.sql(create("v INT, d STRING", "d", managed=managed))
    for directory in ("d=a%20b", "d=a b"):
        store.put(f"{T}/{directory}/f.parquet", parquet(v=[1]))
    said = hive_lake.sql("INSERT OVERWRITE t VALUES (2, 'a b'), (3, 'c')")
    assert ("are one partition" in said) == (managed == "false")
    assert hive_lake.column("FROM t ORDER BY v") == [2, 3]
    (written,) = [path for path in data_files(store) if path.startswith("d=a")]
    assert partitions(hive)["a b"]["sd"]["location"] == location(store, f"{T}/{written.partition('/')[0]}")
    assert "c" in partitions(hive)


def test_partitions_travel_in_batches_and_one_is_found_without_the_rest(hive_lake, hive, store):
    hive_lake.sql(f"CREATE TABLE t (v INT, d STRING) USING parquet PARTITIONED BY (d) {MANAGED}")
    hive_lake.sql("INSERT INTO t SELECT range, 'p' || range FROM range(310)")
    assert hive.log().count("add_partitions_req") == 2
    assert hive_lake.column("SELECT count(*) FROM t") == [310]
    assert hive.log().count("get_partitions_by_names") == 2
    assert hive_lake.column("FROM t WHERE d = 'p7'") == [7]
    assert [call for call in hive.log() if "partition" in call] == ["get_partitions_by_names"]
    (stored,) = hive.call("get_partitions_by_names", "default", "t", ["d=p7"])
    size = str(sum(store.files(f"{T}/d=p7").values()))
    assert [stored["parameters"][key] for key in ("numRows", "numFiles", "totalSize")] == ["1", "1", size]


def test_without_a_warehouse_tables_go_where_their_database_is(hive_lake, hive, tmp_path):
    hive.call("create_database", {"name": "s", "locationUri": f"file:{tmp_path}/s"})
    hive.call("create_database", {"name": "far", "locationUri": "hdfs://127.0.0.1/far"})

    def run(script):
        command = [BUILD / "lochan", "sql", "--catalog", hive, "-c", script]
        return subprocess.run(command, env=hive_lake.environment(), capture_output=True, text=True).stderr

    run("CREATE TABLE s.t USING parquet AS SELECT 1 AS v")
    assert hive_lake.column("FROM s.t") == [1] and list(tmp_path.glob("s/t/*.parquet"))
    assert "is inside s.t" in run(f"CREATE TABLE s.u (v INT) USING parquet LOCATION '{tmp_path}/s/t/u'")
    assert "hdfs://" in run("CREATE TABLE far.t (v INT)")


def test_iceberg_is_read_and_written_at_its_metadata_location(hive_lake, hive, store):
    table = Builder(store.root / "t", column(1, "id", "long"))
    table.commit(table.data([(1,)]))
    (current,) = (store.root / "t/metadata").glob("*.metadata.json")
    frozen = current.with_name("00000-frozen.metadata.json")
    frozen.write_bytes(current.read_bytes())
    table.commit(table.data([(2,)]))
    create_table(hive, store, stored_as="text", table_type="ICEBERG", metadata_location=f"file:{frozen}")
    assert hive_lake.column(f"FROM t; CREATE TABLE u USING iceberg LOCATION '{frozen}'; FROM u") == [1, 1]
    assert "can only query" in hive_lake.fails("INSERT INTO u VALUES (3)")
    assert hive_lake.column("INSERT INTO t VALUES (3); FROM t ORDER BY id") == [1, 3]
    assert hive_lake.column("ALTER TABLE t RENAME TO v; FROM v ORDER BY id; DROP TABLE v; DROP TABLE u") == [1, 3]
    assert frozen.exists()


def test_paimon_tables_are_stored_as_java_stores_them(hive_lake, hive, java, store):
    options = {"metastore.partitioned-table": "true", "bucket": "1"}
    theirs, ours = in_java(java, hive, store, "s.theirs"), in_java(java, hive, store, "s.ours")
    hive_lake.sql(f"""CREATE DATABASE s; CREATE TABLE s.ours (id INT, a ARRAY<STRING>, n INT, d STRING, PRIMARY KEY (id, d))
                      PARTITIONED BY (d) {MANAGED}""")
    theirs.create("id INT, a ARRAY<STRING>, n INT, d STRING", ["id", "d"], ["d"], options)

    def stored(name):
        table = hive.call("get_table", "s", name)
        sd = table["sd"]
        keys = ["table_type", "storage_handler", "primary-key", "partition", "bucket"]
        return (
            [sd["inputFormat"], sd["outputFormat"], sd["serdeInfo"]["serializationLib"], table["tableType"]],
            [columns(sd["cols"]), columns(table["partitionKeys"]), sd["location"].removesuffix(name)],
            [table["parameters"][key] for key in keys],
            hive.call("get_partition_names", "s", name, -1),
        )

    ours.write([{"id": 1, "a": None, "n": 1, "d": "x"}])
    hive_lake.sql("INSERT INTO s.ours VALUES (2, NULL, 2, 'y'); INSERT INTO s.theirs FROM s.ours")
    assert stored("ours") == stored("theirs") and stored("ours")[-1] == ["d=x", "d=y"]
    assert sorted(row["id"] for row in theirs.read()[1]) == [1, 2]
    hive_lake.sql(
        "USE s; ALTER TABLE ours DROP COLUMN a; ALTER TABLE ours ADD COLUMN z DATE; ALTER TABLE ours DROP PARTITION (d = 'x')"
    )
    assert stored("ours")[1][0] == "id int, n int, z date" and stored("ours")[-1] == ["d=y"]
    assert ours.read()[1] == [{"id": 2, "n": 2, "d": "y", "z": None}]


def test_java_paimon_waits_for_lochans_lock(hive_lake, hive, java, store):
    hive_lake.sql("CREATE TABLE t (v INT)")
    hive.fault("check_lock", "hold")
    job = hive_lake.using("-o", "lock.enabled=true").start("sql", "-c", "INSERT INTO t VALUES (1)")
    hive.wait_until_held()
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(in_java(java, hive, store).write, [{"v": 2}])
        while len(hive.call("show_locks", {})["locks"]) < 2 and not wait([writer], 0.1).done:
            pass
        states = [lock["state"] for lock in hive.call("show_locks", {})["locks"]]
        hive.heal()
        writer.result()
    job.communicate()
    acquired, waiting = 1, 2
    assert sorted(states) == [acquired, waiting] and hive_lake.column("FROM t ORDER BY v") == [1, 2]


@pytest.mark.parametrize("file_format", ["parquet", "orc", "csv", "json"])
def test_java_paimon_reads_lochans_directory_tables(hive_lake, hive, java, store, file_format):
    hive_lake.sql(f"CREATE TABLE t USING {file_format} PARTITIONED BY (d) AS SELECT 1 AS v, 'a,\"b\"\\' AS s, 'x' AS d")
    assert in_java(java, hive, store).read()[1] == [{"v": 1, "s": 'a,"b"\\', "d": "x"}]


def test_parquet_files_have_the_types_that_old_hives_read(hive_lake, store):
    select = "SELECT TIMESTAMP '9999-12-31 01:02:03.456789' AS t, -1.25::DECIMAL(10, 2) AS d"
    assert hive_lake.rows(f"CREATE TABLE t USING parquet AS {select}; FROM t") == hive_lake.rows(select)
    [name] = data_files(store)
    schema = pq.ParquetFile(io.BytesIO(store.get(f"{T}/{name}"))).schema
    assert [column.physical_type for column in schema] == ["INT96", "FIXED_LEN_BYTE_ARRAY"]


def test_sparks_table_is_its_directories_at_its_own_path(hive_lake, hive, store):
    spark = {"spark.sql.sources.provider": "parquet", "spark.sql.partitionProvider": "filesystem"}
    create_table(hive, store, keys="k int", serde={"path": location(store, "real")}, **spark)
    store.put("real/k=1/f.parquet", parquet(v=[7]))
    assert hive_lake.rows("FROM t") == [(7, 1)]


def test_text_in_a_codec_that_lochan_lacks_is_refused(hive_lake, hive, store):
    create_table(hive, store, stored_as="text")
    store.put("t/000000_0.lzo_deflate", b"1\n")
    assert "lzo" in hive_lake.fails("FROM t")
