"""Paimon tables through SQL, with lochan as the only writer."""

import json
import random

import pytest

from tests.support.helpers import T, on_disk_and_lab, on_every_store, on_lab

KEYED = "CREATE TABLE t (id INT, v STRING, d STRING, PRIMARY KEY (id, d)) PARTITIONED BY (d) TBLPROPERTIES ('bucket' = '2');"
PLAIN = "CREATE TABLE t (id INT, v STRING, d STRING) PARTITIONED BY (d);"
EXPIRE = "CALL sys.expire_snapshots(table => 't', retain_max => 1);"
either_kind = pytest.mark.parametrize("create", [KEYED, PLAIN], ids=["keyed", "append"])


def ids(lake, source="t"):
    return lake.column(f"SELECT id FROM {source} ORDER BY id")


def stored_data(store):
    return {path.rpartition("/")[2] for path in store.files(T) if "/data-" in path}


def live_data(lake, source='"t$files"'):
    return {path.rpartition("/")[2] for path in lake.column(f"SELECT file_path FROM {source}")}


def set_option(store, key, value):
    """As another engine would have."""
    schema = json.loads(store.get(f"{T}/schema/schema-0"))
    schema["options"][key] = value
    store.put(f"{T}/schema/schema-0", json.dumps(schema).encode())


@on_every_store
@either_kind
def test_each_kind_of_write(lake, create):
    lake.sql(create + "INSERT INTO t VALUES (1, 'a', 'x'), (2, 'b', 'y'), (3, 'c', 'z'), (4, 'd', 'a/b')")
    steps = [
        ("INSERT OVERWRITE t VALUES (5, 'e', 'x')", [2, 3, 4, 5]),
        ("INSERT OVERWRITE t SELECT * FROM t WHERE false", [2, 3, 4, 5]),
        ("INSERT OVERWRITE t PARTITION (d = 'y') SELECT 1, 'a' WHERE false", [3, 4, 5]),
        ("ALTER TABLE t DROP PARTITION (d = 'a/b')", [3, 5]),
        ("TRUNCATE TABLE t PARTITION (d = 'z')", [5]),
        ("SET 'dynamic-partition-overwrite' = false; INSERT OVERWRITE t VALUES (6, 'f', 'w')", [6]),
        ("DELETE FROM t", []),
    ]
    for statement, expected in steps:
        lake.sql(statement)
        assert ids(lake) == expected, statement
    assert ids(lake, "t VERSION AS OF 1") == [1, 2, 3, 4]
    assert lake.column('SELECT commit_kind FROM "t$snapshots"') == ["APPEND"] + ["OVERWRITE"] * 6


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.one_case
def test_a_key_table_follows_a_model_through_compaction_rollback_and_expiry(lake, store, seed):
    rng = random.Random(seed)
    lake.sql(KEYED + "ALTER TABLE t SET TBLPROPERTIES ('target-file-row-num' = '7', 'manifest.merge-min-count' = '3')")
    model, tagged, script, expected = {}, None, [], []
    for step in range(80):
        rows = [(rng.randrange(40), f"v{step}.{n}", rng.choice("xy")) for n in range(rng.randint(1, 25))]
        action = rng.choice(
            ["INTO"] * 8 + ["OVERWRITE", "delete", "delete", "compact", "compact_manifest", "expire", "tag", "back"]
        )
        if action in ("INTO", "OVERWRITE") or not step:
            if action == "OVERWRITE":
                model = {key: v for key, v in model.items() if key[1] not in {row[2] for row in rows}}
            model |= {(key, d): v for key, v, d in rows}
            script.append(f"INSERT {action if step else 'INTO'} t VALUES {', '.join(map(str, rows))}")
        elif action == "delete":
            model = {key: v for key, v in model.items() if key[0] % 3 != step % 3}
            script.append(f"DELETE FROM t WHERE id % 3 = {step % 3}")
        elif action == "tag":
            script += ["CALL sys.delete_tag('t', 'kept')"] * (tagged is not None) + ["CALL sys.create_tag('t', 'kept')"]
            tagged = dict(model)
        elif action == "back" and tagged is not None:
            model = dict(tagged)
            script.append("CALL sys.rollback('t', 'kept')")
        elif action != "back":
            script.append(EXPIRE if action == "expire" else f"CALL sys.{action}('t')")
        low = rng.randrange(40)
        script.append(f"SELECT {step}, id, d, v FROM t WHERE id >= {low} OR v < 'v3' ORDER BY id, d")
        expected += [(step, *key, v) for key, v in sorted(model.items()) if key[0] >= low or v < "v3"]
    assert lake.rows(";".join(script)) == expected
    lake.sql("CALL sys.delete_tag('t', 'kept');" * (tagged is not None) + "INSERT INTO t VALUES (0, '', 'z');" + EXPIRE)
    assert stored_data(store) == live_data(lake)


def test_rows_beyond_the_write_buffer_keep_their_order_within_a_key(lake):
    lake.sql(
        "CREATE TABLE t (k STRING PRIMARY KEY, n BIGINT) TBLPROPERTIES ('write-buffer-size' = '1 mb', 'write-only' = 'true');"
        "INSERT INTO t SELECT 'a long common start ' || range % 70000, range FROM range(210000)"
    )
    assert lake.column('SELECT count(*) FROM "t$files"')[0] > 5
    for before in ["", "CALL sys.compact('t');"]:
        assert lake.rows(before + "SELECT count(*), min(n), max(n) FROM t") == [(70000, 140000, 209999)]
    assert lake.rows('SELECT level, record_count FROM "t$files"') == [(5, 70000)]


@pytest.mark.parametrize(
    ("definition", "most"),
    [
        ("(id INT PRIMARY KEY)", 6),
        ("(id INT)", 50),
        ("(id INT) TBLPROPERTIES ('bucket' = '1', 'bucket-key' = 'id')", 5),
    ],
)
@pytest.mark.one_case
def test_a_table_that_is_written_often_keeps_few_files(lake, definition, most):
    lake.sql(f"CREATE TABLE t {definition};" + "".join(f"INSERT INTO t VALUES ({n});" for n in range(120)))
    assert len(live_data(lake)) <= most
    assert lake.column("FROM t") == list(range(120))


@on_disk_and_lab
def test_expiry_keeps_what_tags_and_consumers_need(lake, store):
    lake.sql(PLAIN + "".join(f"INSERT OVERWRITE t VALUES ({n}, '', 'x');" for n in range(1, 6)))
    lake.sql("CALL sys.create_tag(table => 't', tag => 'two', snapshot => 2)")
    store.put(f"{T}/consumer/consumer-job", b'{"nextSnapshot": 4}')
    assert "Expired 3 snapshots" in lake.sql(EXPIRE)
    assert "has expired. Choose a snapshot from 4 to 5" in lake.fails("FROM t VERSION AS OF 3")
    assert [ids(lake, f"t VERSION AS OF {version}") for version in ("'two'", 4)] == [[2], [4]]
    assert len(stored_data(store)) == 3
    store.delete(f"{T}/consumer/consumer-job")
    lake.sql(EXPIRE + "CALL sys.delete_tag('t', 'two'); CALL sys.compact_manifest('t');" + EXPIRE)
    assert stored_data(store) == live_data(lake)
    assert len(store.files(f"{T}/manifest")) == 3


def test_expiry_goes_by_age_between_the_two_counts(lake):
    lake.sql(PLAIN + "INSERT INTO t VALUES (1, '', 'x');" * 13)
    assert "Expired 0" in lake.sql("CALL sys.expire_snapshots('t')")
    assert "Expired 2" in lake.sql(
        "CALL sys.expire_snapshots(table => 't', older_than => '2200-01-01', max_deletes => 2)"
    )
    lake.sql("SET 'snapshot.time-retained' = '0 s'; INSERT INTO t VALUES (1, '', 'x')")
    assert lake.column('SELECT snapshot_id FROM "t$snapshots"') == list(range(5, 15))


def test_a_tag_keeps_files_that_a_rollback_brought_back_and_that_went_again(lake):
    overwrite = "INSERT OVERWRITE t VALUES ({}, '', 'x');".format
    lake.sql(f"{PLAIN} {overwrite(1)} CALL sys.create_tag('t', 'a'); {overwrite(2)} CALL sys.create_tag('t', 'b')")
    lake.sql(f"CALL sys.rollback('t', 'a'); {EXPIRE} {overwrite(3)} {EXPIRE}")
    assert ids(lake, "t VERSION AS OF 'a'") == [1]


def test_a_rollback_refuses_files_that_are_gone_and_unmarks_what_it_empties(lake, store):
    lake.sql(PLAIN + "INSERT INTO t VALUES (1, '', 'x'); INSERT INTO t VALUES (2, '', 'y')")
    lake.sql("CALL sys.mark_partition_done('t', 'd=x;d=y'); CALL sys.rollback('t', 1)")
    assert [path for path in store.files(T) if "_SUCCESS" in path] == ["d=x/_SUCCESS"]
    store.delete(f"{T}/" + next(path for path in store.files(T) if path.startswith("d=y")))
    assert "is gone" in lake.fails("CALL sys.rollback('t', 2)")
    assert ids(lake) == [1]


@pytest.mark.parametrize("engine", ["aggregation", "partial-update"])
def test_a_deleted_row_leaves_nothing_to_the_next_whenever_it_is_compacted(lake, engine):
    lake.sql(
        f"CREATE TABLE t (id INT PRIMARY KEY, v STRING) TBLPROPERTIES ('merge-engine' = '{engine}', '{engine}.remove-record-on-delete' = 'true');"
        "INSERT OVERWRITE t SELECT range, md5(range::STRING) FROM range(5000); DELETE FROM t WHERE id = 1"
    )
    assert lake.column("INSERT INTO t VALUES (1, NULL); SELECT v FROM t WHERE id = 1;" * 6) == [None] * 6


def test_a_decimal_sum_that_does_not_fit_is_refused_and_not_lost(lake):
    lake.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, d DECIMAL(4, 2)) TBLPROPERTIES ('merge-engine' = 'aggregation', 'fields.d.aggregate-function' = 'sum');"
        + "INSERT INTO t VALUES (1, 99);" * 2
    )
    assert "does not fit" in lake.fails("FROM t")
    assert lake.column("INSERT INTO t VALUES (1, -99); SELECT d FROM t") == ["99.00"]


def test_a_damaged_tag_stops_expiry(lake, store):
    lake.sql(PLAIN + "INSERT INTO t VALUES (1, '', 'x'); CALL sys.create_tag('t', 'a'); TRUNCATE TABLE t")
    store.put(f"{T}/tag/tag-a", b"{")
    assert "tag-a" in lake.fails(EXPIRE)
    assert len(stored_data(store)) == 1


def test_a_rollback_keeps_the_history_and_guards_its_files(lake):
    lake.sql(PLAIN + "INSERT INTO t VALUES (1, '', 'x'); INSERT OVERWRITE t VALUES (2, '', 'x')")
    lake.sql("CALL sys.rollback(table => 't', version => 1)")
    assert (ids(lake), ids(lake, "t VERSION AS OF 2")) == ([1], [2])
    [guard] = lake.column('SELECT tag_name FROM "t$tags"')
    assert "goes by itself" in lake.fails(f"CALL sys.delete_tag('t', '{guard}')")
    lake.sql(EXPIRE)
    assert (ids(lake), lake.rows('FROM "t$tags"')) == ([1], [])


def test_time_travel_by_time_and_by_path_uses_the_schema_of_then(lake, store):
    lake.sql(PLAIN + "INSERT INTO t VALUES (1, 'a', 'x')")
    lake.sql(
        "ALTER TABLE t RENAME COLUMN v TO w; ALTER TABLE t ADD COLUMN v INT; INSERT INTO t VALUES (2, 'b', 'x', 7)"
    )
    first = lake.column('SELECT commit_time FROM "t$snapshots"')[0]
    for source in [f"t TIMESTAMP AS OF '{first}'", f"paimon_scan('{store.url}/{T}', snapshot_id = 1)"]:
        assert lake.records(f"FROM {source}") == [{"id": 1, "v": "a", "d": "x"}]
    assert "Its oldest is" in lake.fails("FROM t TIMESTAMP AS OF '2001-01-01'")
    lake.sql("ALTER TABLE t DROP COLUMN v; ALTER TABLE t ADD COLUMN v INT")
    assert lake.rows("SELECT id, w, v FROM t") == [(1, "a", None), (2, "b", None)]


def test_a_scan_prunes_by_partition_bucket_and_statistics(lake):
    lake.sql(
        KEYED.replace("'2'", "'4'") + "INSERT INTO t SELECT range, 'v' || range // 100, range // 100 FROM range(300)"
    )

    def files(where):
        return json.loads(lake.run("plan", "t", "--where", where, "--summary").stdout)["data_files"]

    assert [files(w) for w in ["true", "d = '1'", "id = 150", "id >= 200", "v = 'v2'", "v IS NULL"]] == [
        12,
        4,
        1,
        4,
        4,
        0,
    ]
    lake.sql("INSERT INTO t VALUES (250, 'new', '2')")
    assert len(ids(lake, "t WHERE v = 'v2'")) == 99


@on_lab
def test_a_filter_on_partitions_reads_only_their_manifests(lake, lab):
    lake.sql(PLAIN + "".join(f"INSERT INTO t VALUES ({n}, '', '{n}');" for n in range(8)))
    lab.reset()
    assert ids(lake, "t WHERE d = '3'") == [3]
    assert len([entry for entry in lab.log() if "manifest/" in entry["key"]]) == 2 + 1


@on_disk_and_lab
def test_markers_are_json_and_keep_their_creation_time(lake, store):
    lake.sql(
        PLAIN
        + "ALTER TABLE t SET TBLPROPERTIES ('partition.end-input-to-done' = 'true'); INSERT INTO t VALUES (1, '', 'x')"
    )
    first = json.loads(store.get(f"{T}/d=x/_SUCCESS"))
    lake.sql("CALL sys.mark_partition_done(table => 't', partitions => 'd=x;d=y')")
    second = json.loads(store.get(f"{T}/d=x/_SUCCESS"))
    assert first["creationTime"] == second["creationTime"] < second["modificationTime"]
    lake.run("wait", "t", "d=x", "d=y", "--timeout", "0")
    assert lake.rows('SELECT partition, record_count, done FROM "t$partitions"') == [("d=x", 1, True)]
    lake.sql("ALTER TABLE t DROP PARTITION (d = 'x')")
    lake.run("wait", "t", "d=x", "--timeout", "0", code=124)


@either_kind
def test_a_write_that_fails_leaves_no_file(lake, store, create):
    lake.sql(create)
    failing = "SELECT CASE WHEN range < 300000 THEN range::STRING ELSE 'x' END, repeat('v', 50), 'x' FROM range(300001)"
    assert "Nothing was written" in lake.fails(f"SET 'write-buffer-size' = '1 mb'; INSERT INTO t {failing}")
    assert list(store.files(T)) == ["schema/schema-0"]


@on_disk_and_lab
def test_create_as_show_create_and_drop(lake, store):
    lake.fails("CREATE TABLE t AS SELECT error('no')::INT AS id")
    lake.sql("CREATE TABLE t TBLPROPERTIES ('primary-key' = 'ID') AS SELECT range % 2 AS id FROM range(5)")
    assert ids(lake) == [0, 1]
    [statement] = lake.column("SHOW CREATE TABLE t")
    assert "PRIMARY KEY (id)" in statement and "USING paimon" in statement
    lake.sql(f"CREATE TABLE u USING paimon LOCATION '{store.url}/{T}'; INSERT INTO u VALUES (2); DROP TABLE u")
    assert ids(lake) == [0, 1, 2]
    lake.sql("DROP TABLE t")
    assert store.files(T) == {}
    assert lake.column(statement + "; SHOW CREATE TABLE t") == [statement]


def test_a_dry_run_changes_nothing(lake, store):
    lake.sql(KEYED + "INSERT INTO t VALUES (1, '', 'x'); INSERT INTO t VALUES (2, '', 'x')")
    before = store.files()
    said = lake.using("--dry-run").sql(
        "INSERT OVERWRITE t VALUES (3, '', 'x'); DELETE FROM t WHERE id = 1; CALL sys.compact('t');"
        f"{EXPIRE} ALTER TABLE t ADD COLUMN n INT; INSERT INTO t VALUES (4, '', 'x', 1);"
        "CREATE TABLE u (id INT); INSERT INTO u VALUES (1); CALL sys.rollback('t', 1)"
    )
    for part in [
        "delete 2 files with 2 rows from default.t and add 1 row",
        "delete 1 row",
        "expire 1 snapshot",
        "default.u and add 1 row",
    ]:
        assert part in said
    assert store.files() == before


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("row-tracking.enabled", "true"),
        ("record-level.expire-time", "1 d"),
        ("commit.callbacks", "some.Class"),
        ("data-file.external-paths", "s3://elsewhere"),
        ("some.future-option", "on"),
    ],
)
def test_an_option_that_lochan_lacks_refuses_writes_by_name(lake, store, key, value):
    lake.sql(KEYED + "INSERT OVERWRITE t VALUES (1, '', 'x')")
    set_option(store, "sink.parallelism", "4")
    lake.sql("INSERT OVERWRITE t VALUES (1, '', 'x')")
    set_option(store, key, value)
    for statement in ["INSERT INTO t VALUES (2, '', 'x')", "TRUNCATE TABLE t", EXPIRE, "ALTER TABLE t DROP COLUMN v"]:
        assert f"'{key}'" in lake.fails(statement)
    assert ids(lake) == [1]


def test_an_option_that_changes_the_rows_refuses_reads_and_secrets_stay_hidden(lake, store):
    lake.sql(PLAIN)
    set_option(store, "chain-table.enabled", "true")
    set_option(store, "jdbc.password", "hunter2")
    assert "'chain-table.enabled'" in lake.fails("FROM t")
    assert "hunter2" not in lake.run("sql", "-c", "SHOW TBLPROPERTIES t; DESCRIBE EXTENDED t").stdout


@pytest.mark.parametrize(
    "part", ["snapshot/snapshot-", "manifest/manifest-list", "manifest/manifest-", "/data-", "schema/"]
)
def test_a_file_that_is_cut_short_or_gone_is_an_error_and_not_an_empty_table(lake, store, part):
    lake.sql(KEYED + "INSERT INTO t VALUES (1, '', 'x')")
    path = next(p for p in sorted(store.files(T)) if part in p and ("list" in p) == ("list" in part))
    store.put(f"{T}/{path}", store.get(f"{T}/{path}")[:-20])
    assert path in lake.fails("FROM t")
    store.delete(f"{T}/{path}")
    assert T in lake.fails("FROM t")


@pytest.mark.parametrize("hint", [b"", b"1", b"-3", b"x"])
def test_wrong_hints_do_no_harm(lake, store, hint):
    lake.sql(PLAIN + "INSERT INTO t VALUES (1, '', 'x'); INSERT INTO t VALUES (2, '', 'x')")
    for name in ("LATEST", "EARLIEST"):
        store.put(f"{T}/snapshot/{name}", hint)
    assert "as snapshot 3" in lake.sql("INSERT INTO t VALUES (3, '', 'x')")
    assert ids(lake, "t VERSION AS OF 1") == [1]


def test_more_buckets_need_an_overwrite(lake):
    lake.sql(
        KEYED
        + "INSERT INTO t SELECT range, 'old', 'x' FROM range(50); ALTER TABLE t SET TBLPROPERTIES ('bucket' = '3')"
    )
    assert "INSERT OVERWRITE" in lake.fails("INSERT INTO t VALUES (7, 'new', 'x')")
    lake.sql("INSERT OVERWRITE t SELECT * FROM t; INSERT INTO t VALUES (7, 'new', 'x')")
    assert lake.rows("SELECT count(*), max(v) FILTER (id = 7) FROM t") == [(50, "new")]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("INSERT INTO t VALUES (NULL, '', 'x')", "NOT NULL"),
        ("ALTER TABLE t DROP COLUMN id", "part of a key"),
        ("ALTER TABLE t RENAME COLUMN v TO ID", "Two columns"),
        ("ALTER TABLE t SET TBLPROPERTIES ('merge-engine' = 'first-row')", "cannot change"),
        ("ALTER TABLE t SET ('sequence.field' = 'v')", "cannot change"),
        ("FROM t /*+ OPTIONS('scan.snapshot-id' = '1') */ WHERE true", "OPTIONS hints"),
        ("ALTER TABLE t RENAME TO u", "cannot be renamed"),
        ("ANALYZE TABLE t COMPUTE STATISTICS", "is for directory tables"),
        ("DELETE FROM t WHERE id = 1 UNION SELECT 1, 2, 3", "the end of the condition"),
        ("FROM t VERSION AS OF 'nope'", "has no tag 'nope'"),
        ('FROM "t$branch_nope"', "has no branch 'nope'"),
        ('FROM "t$binlog"', "$snapshots"),
        ("CALL sys.create_tag('t', '../x')", "cannot name a tag"),
        ("CALL sys.compact(table => 't', order_by => 'id')", "the arguments are table, partitions"),
        ("CALL sys.expire_snapshots('t', 0)", "at least 1"),
        (
            "CREATE TABLE u (a INT, d INT, PRIMARY KEY (a)) PARTITIONED BY (d) TBLPROPERTIES ('bucket' = '2')",
            "dynamic buckets",
        ),
        (
            "CREATE TABLE u (a INT PRIMARY KEY, d INT) PARTITIONED BY (d) TBLPROPERTIES ('ignore-delete' = 'true')",
            "does not go with",
        ),
        ("CREATE TABLE u (a INT) TBLPROPERTIES ('bucket' = '-2')", "without a primary key"),
        ("CREATE TABLE u (a INT) TBLPROPERTIES ('changelog-producer' = 'input')", "changelog-producer"),
        ("CREATE TABLE u (a INT) TBLPROPERTIES ('bucket' = '2')", "needs 'bucket-key'"),
        ("CREATE TABLE u (a INT) TBLPROPERTIES ('merge-engine' = 'first-row')", "needs a primary key"),
        ("CREATE TABLE u (a INT) TBLPROPERTIES ('file.format' = 'csv')", "parquet, orc or avro"),
        (
            "CREATE TABLE u (a INT PRIMARY KEY, b INT) TBLPROPERTIES ('fields.b.aggregate-function' = 'sum')",
            "merge-engine",
        ),
        ("CREATE TABLE u (a INT PRIMARY KEY) TBLPROPERTIES ('sequence.field' = 'b')", "not a column"),
        ("CREATE TABLE u (a INT) USING parquet TBLPROPERTIES ('bucket' = '2')", "is for Paimon tables"),
    ],
)
def test_bad_statements_name_their_cause(lake, statement, message):
    lake.sql(KEYED + "INSERT INTO t VALUES (1, '', 'x')")
    assert message in lake.fails(statement)
    assert ids(lake) == [1]
