"""The program's flags, output, exit codes and messages."""

import signal
import subprocess
import time

import pytest

from tests.support.helpers import on_lab
from tools import servers
from tools.program import ROOT, Lochan

VALUES = """SELECT 1 AS i, sum(2::BIGINT) AS total, 1.50 AS d, 'a,"b"' AS s, '' AS e, NULL AS n, DATE '2026-05-01' AS day,
  TIMESTAMP '2026-05-01 10:15:00' AS ts, 'hi'::BLOB AS b, [1, NULL] AS l, {x: 1.5::DOUBLE} AS r"""


def printed(lake, script, form):
    return lake.using("--format", form).run("sql", "-c", script).stdout


def test_output_formats(lake):
    assert printed(lake, VALUES, "jsonl") == (
        '{"i":1,"total":2,"d":"1.50","s":"a,\\"b\\"","e":"","n":null,"day":"2026-05-01",'
        '"ts":"2026-05-01T10:15:00","b":"aGk=","l":[1,null],"r":{"x":1.5}}\n'
    )
    assert printed(lake, VALUES, "csv") == (
        'i,total,d,s,e,n,day,ts,b,l,r\n1,2,1.50,"a,""b""","",,2026-05-01,2026-05-01T10:15:00,aGk=,"[1,null]","{""x"":1.5}"\n'
    )
    table = printed(lake, "FROM (VALUES (1, 'x' || chr(27)), (200, NULL)) t(n, text)", "table")
    assert table == "  n  text\n---  -----\n  1  x\\x1B\n200  NULL\n(2 rows)\n"


def test_types_that_tables_lack_are_printed(lake):
    query = "SELECT INTERVAL 1 DAY, 'a'::ENUM('a'), 18446744073709551615::UBIGINT, TIME '01:02:03.000004', (1, 'a'), 'nan'::FLOAT"
    assert lake.rows(query) == [("1 day", "a", 2**64 - 1, "01:02:03.000004", {"col1": 1, "col2": "a"}, "NaN")]


def test_a_script_stops_at_its_first_error_and_points_at_it(lake, tmp_path):
    script = tmp_path / "job.sql"
    script.write_bytes(
        b"\xef\xbb\xbf-- a; comment\r\nSELECT ';' AS a;;\r\nSELECT 1\r\n  FROM default.t WHER x;\r\nSELECT 2"
    )
    done = lake.run("sql", str(script), code=1)
    assert done.stdout == '{"a":";"}\n'
    assert done.stderr.endswith("line 4, column 23\n    FROM default.t WHER x\n                        ^\n")


def test_a_script_can_come_from_standard_input(lake):
    done = subprocess.run(
        lake.command("sql"), input="SELECT 1 AS a", env=lake.environment(), capture_output=True, text=True
    )
    assert done.stdout == '{"a":1}\n'


@pytest.mark.parametrize(
    "statement, message",
    [
        ("CREATE TABLE u (a INT b INT) USING orc", "expected ')', but found 'b', at line 1, column 23"),
        ("SELECT 'open", "this quote is never closed, at line 1, column 8"),
        ("SELEKT 1", "expected a statement"),
        ("CREATE TABLE u (a INT) USING avro", "no file format 'avro'"),
        ("CREATE TABLE u (a VARIANT) USING orc", "no type 'VARIANT'"),
        ("CREATE TABLE u (a BLOB) USING orc", "For binary values, use BYTES"),
        ("ALTER TABLE t ALTER COLUMN v TYPE SMALLINT", "widen"),
        ("CREATE TABLE u (a INT, A INT) USING orc", "Two columns are named"),
        ("CREATE TABLE u (a INT, PRIMARY KEY (a)) USING orc", "has no PRIMARY KEY"),
        ("CREATE TABLE u (a INT) USING orc PARTITIONED BY (a)", "Add a data column"),
        ("CREATE TABLE u (a INT) USING orc PARTITIONED BY (b)", "'b' is not a column"),
        ("CREATE TABLE u (a INT) USING orc LOCATION 'hdfs://x/y'", "cannot use hdfs://"),
        ("CREATE TABLE u (a INT) USING orc TBLPROPERTIES ('target-filesize' = '1')", "Did you mean 'target-file-size'"),
        ("CREATE TABLE u (a INT) USING orc TBLPROPERTIES ('data-file.prefix' = '../x')", "plain file name"),
        (
            "CREATE TABLE u (a INT) USING orc TBLPROPERTIES ('format-table.implementation' = 'engine')",
            "cannot be 'engine'",
        ),
        ("CREATE TABLE `../u` (a INT) USING orc", "cannot name a table"),
        ("CREATE TABLE u (a " + "ARRAY<" * 5000 + "INT" + ">" * 5000 + ") USING orc", "nest at most 64 deep"),
        ("SET 'format-table.commit.cleanup-thread-num' = 65", "from 1 to 64"),
        ("SET 'paimon.format-table.commit.publish-thread-num' = 0", "from 1 to 64"),
        ("SET 'partition.default-name' = 'x'", "in the table's TBLPROPERTIES"),
        ("INSERT INTO t VALUES (1)", "The query gives 1 column"),
        ("INSERT INTO t VALUES (NULL, 'a', 1)", "Column 'v' is INT NOT NULL, but in row 1 it is null"),
        ("INSERT INTO t VALUES (1, 'abc', 1)", "is too long"),
        ("INSERT INTO t (v) VALUES (1)", "Nothing fills the partition key 'd'"),
        ("INSERT INTO t PARTITION (x = 1) VALUES (1)", "'x' is not a partition key"),
        ("INSERT INTO t PARTITION (d = 'x') VALUES (1, 'a')", "not a value of the partition key 'd'"),
        ("INSERT INTO t FROM 'missing.csv'", "missing.csv"),
        ("WITH x AS (SELECT 1) INSERT INTO t FROM x", "Put WITH after the table"),
        ("FROM tt", "There is no table default.tt"),
    ],
    ids=lambda text: text[:60],
)
def test_bad_statements_name_their_cause(lake, statement, message):
    create = "CREATE TABLE t (v INT NOT NULL, s VARCHAR(2), d INT) USING parquet PARTITIONED BY (d)"
    lake.sql(create)
    assert message in lake.fails(statement)


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--nope"], "--nope"),
        (["--format", "xml"], "table, csv or jsonl"),
        (["-o", "no-such=1"], "no option 'no-such'"),
        (["-o", "hunter2"], "KEY=VALUE"),
        (["-o", "memory-limit=lots"], "a size"),
        (["--catalog", "oracle://me:hunter2@127.0.0.1/db"], "Use sqlite:FILE"),
        (["--catalog", "postgresql://me:hunter2@127.0.0.1/db?pasword=hunter2"], "no parameter 'pasword'"),
        (["--catalog", "postgres://me:hunter2/x@127.0.0.1/db"], "%2F"),
        (["--catalog", "mysql://me:hunter2/db"], "bad port"),
        (["--catalog", "mysql://me:hunter2%@127.0.0.1/db"], "percent escape"),
        (["--catalog", "mysql://me:hunter2@127.0.0.1"], "names no database"),
        (["--catalog", "mysql://me:hunter2@127.0.0.1/db?sslmode=yes"], "verify-full"),
        (["--catalog", "filesystem", "-o", "lock.enabled=true"], "'lock.enabled' is for SQL catalogs"),
        (["-o", "lock.type=zookeeper"], "'lock.type' cannot be 'zookeeper'"),
    ],
)
def test_wrong_usage_exits_with_2(lake, flags, message):
    said = lake.using(*flags).fails("SELECT 1", code=2)
    assert message in said and "hunter2" not in said


def test_an_unknown_command_is_named(lake):
    assert "lochan has no command 'query'" in lake.run("query", code=2).stderr


def test_settings_last_for_the_session(lake):
    assert lake.rows("SET paimon.target-file-size = 1 mb; SET; RESET 'target-file-size'; SET target-file-size") == [
        ("target-file-size", "1 mb"),
        ("target-file-size", "256 mb"),
    ]
    assert lake.column("SET threads = 1; SELECT current_setting('threads')") == [1]


def test_store_failures_name_their_cause_and_no_secret(minio):
    def failure(warehouse, **variables):
        lake = Lochan(warehouse, ["-o", "storage.max-attempts=2"], minio.environment() | variables)
        said = lake.fails("SHOW TABLES")
        assert "hunter2" not in said and servers.SECRET_KEY not in said
        return said

    assert "Create the bucket" in failure("s3://no-such-bucket/w")
    assert "Check the credentials" in failure("s3://lake/w", AWS_SECRET_ACCESS_KEY="hunter2")
    assert "No credentials were found" in failure("s3://lake/w", AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY="")
    assert "no answer from" in failure("s3://lake/w", AWS_ENDPOINT_URL=f"http://127.0.0.1:{servers.free_port()}")
    assert "fs.oss.endpoint" in failure("oss://lake/w")


@on_lab
@pytest.mark.parametrize(
    "scheme, keys",
    [
        ("s3", ["s3.endpoint", "s3.access-key", "s3.secret-key"]),
        ("oss", ["fs.oss.endpoint", "fs.oss.accessKeyId", "fs.oss.accessKeySecret"]),
    ],
)
def test_paimons_options_reach_the_store(store, lab, scheme, keys):
    options = ";".join(f"{key}={value}" for key, value in zip(keys, [lab.endpoint, "id", "secret"], strict=True))
    lake = Lochan(store.url.replace("s3", scheme, 1), variables={"LOCHAN_OPTIONS": options})
    assert lake.column("CREATE TABLE t USING parquet AS SELECT 1 AS v; INSERT OVERWRITE t VALUES (2); FROM t") == [2]


def test_a_closed_pipe_ends_a_query_quietly(lake):
    job = lake.start("sql", "-c", "FROM range(1000000000)")
    job.stdout.readline()
    job.stdout.close()
    assert job.stderr.read() == "" and job.wait() == 1


def test_ctrl_c_stops_a_query(lake):
    job = lake.start("sql", "-c", "SELECT 1; SELECT max(hash(range)) FROM range(1000000000000)")
    job.stdout.readline()
    time.sleep(0.2)
    job.send_signal(signal.SIGINT)
    assert "cancelled" in job.communicate(timeout=60)[1] and job.returncode == 1


def test_the_option_reference_is_current(lake):
    assert lake.run("options").stdout == (ROOT / "docs/reference/options.md").read_text()


def test_the_demo(lake, monkeypatch):
    monkeypatch.chdir(ROOT)
    totals = [line for line in lake.run("sql", "examples/demo.sql").stdout.splitlines() if "05-02" in line]
    assert totals == [
        '{"dt":"2026-05-02","orders":3,"total":"10036.50"}',
        '{"dt":"2026-05-02","orders":2,"total":"118.65"}',
    ]
