"""Real Flink, with Paimon's own connector, as a client of `lochan serve`."""

import subprocess

from tools import paimon_peers
from tools.catalog_server import READ_WRITE
from tools.prerequisites import need
from tools.program import ROOT

JARS = ROOT / ".env"
CLASS_PATH = [
    JARS / "flink/lib/python3.12/site-packages/pyflink/lib/*",
    JARS / "paimon-flink/*",
]


def flink(server, directory, *statements):
    """The rows of each statement, as Flink prints them."""
    need("paimon-flink")
    paimon_jars = paimon_peers.ENVIRONMENT / "java"
    class_path = [*CLASS_PATH, *paimon_jars.glob("hadoop-client-*"), *paimon_jars.glob("commons-logging-*")]
    catalog = f"CREATE CATALOG p WITH ('type' = 'paimon', 'metastore' = 'rest', 'uri' = '{server.url}', 'warehouse' = 'lake', 'token.provider' = 'bear', 'token' = '{READ_WRITE}')"
    java = [
        paimon_peers.ENVIRONMENT / "bin/java",
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        f"-Djava.io.tmpdir={directory}",
    ]
    command = [
        *java,
        "-cp",
        ":".join(map(str, class_path)),
        ROOT / "tools/paimon_flink/FlinkSql.java",
        catalog,
        "USE CATALOG p",
        *statements,
    ]
    done = subprocess.run(
        command, env=paimon_peers.environment(), cwd=directory, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return [sorted(result.splitlines()[1:]) for result in f"\n{done.stdout}".split("\n> ")[3:]]


def test_flink_lists_reads_writes_alters_and_drops_tables(lake, served, tmp_path):
    ours = lake.using("--catalog", served.url)
    ours.sql("CREATE TABLE t (id INT PRIMARY KEY, v STRING); INSERT INTO t VALUES (1, 'a'); CREATE TABLE gone (id INT)")
    ours.sql("CREATE TABLE files USING parquet AS SELECT 7 AS id")
    tables, views, functions, rows, of_files, *_ = flink(
        served,
        tmp_path,
        "SHOW TABLES",
        "SHOW VIEWS",
        "SHOW USER FUNCTIONS",
        "SELECT * FROM t",
        "SELECT * FROM files",
        "INSERT INTO t VALUES (1, 'A'), (2, 'b')",
        "CREATE TABLE theirs (id INT, dt STRING) PARTITIONED BY (dt)",
        "INSERT INTO theirs SELECT id, v FROM t",
        "ALTER TABLE theirs ADD extra INT",
        "DROP TABLE gone",
        "DROP TABLE IF EXISTS gone",
    )
    assert (tables, views, functions) == (["+I[files]", "+I[gone]", "+I[t]"], [], [])
    assert (rows, of_files) == (["+I[1, a]"], ["+I[7]"])
    assert ours.rows("FROM t ORDER BY id") == [(1, "A"), (2, "b")]
    assert ours.rows("INSERT INTO theirs VALUES (3, 'c', 3); FROM theirs ORDER BY id") == [
        (1, "A", None),
        (2, "b", None),
        (3, "c", 3),
    ]
    assert ours.column("SHOW TABLES") == ["files", "t", "theirs"]
