"""What a scheduler reads, and how it waits for a day."""

import json

import pytest

from tests.support.helpers import on_lab

HOURLY = "CREATE TABLE t (id INT, dt STRING, hh INT) USING {} PARTITIONED BY (dt, hh);"
FILL = "INSERT INTO t SELECT 1, 'a', range FROM range(3); INSERT INTO t VALUES (2, 'b', 0);"


def test_each_write_has_a_line(lake, tmp_path):
    file = tmp_path / "writes.jsonl"
    lake = lake.using("--summary-file", str(file))
    lake.sql(f"{HOURLY.format('paimon')} {FILL} FROM t")
    lake.sql("UPDATE t SET id = 5 WHERE hh = 0")
    for _ in range(2):
        lake.using("--commit-id", "run").sql("DELETE FROM t WHERE id = 5")
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    keys = ["operation", "version", "rows_added", "rows_removed"]
    assert [tuple(line[key] for key in keys) for line in lines[:-1]] == lake.rows(
        f'SELECT {", ".join(keys)} FROM "t$history" ORDER BY version'
    )
    assert (lines[1]["table"], lines[1]["partitions"], lines[1]["files_added"]) == ("default.t", ["dt=b/hh=0"], 1)
    assert lines[0]["seconds"]["commit"] > 0
    assert [line["landed_before"] for line in lines] == [False] * 4 + [True]


@pytest.mark.parametrize("using", ["parquet", "paimon", "iceberg"])
def test_a_line_has_the_cpu_time_of_each_phase(lake, tmp_path, using):
    lake.using("--summary-file", str(tmp_path / "line")).sql(f"CREATE TABLE t USING {using} AS FROM range(1000)")
    line = json.loads((tmp_path / "line").read_text())
    assert line["cpu_seconds"].keys() == line["seconds"].keys() and line["cpu_seconds"]["stage"] > 0


def test_a_summary_file_that_cannot_be_opened_stops_the_script_first(lake, tmp_path):
    done = lake.run("sql", "-c", "CREATE TABLE t (id INT)", "--summary-file", f"{tmp_path}/no/file", code=2)
    assert "summary file" in done.stderr and lake.rows("SHOW TABLES") == []


def test_messages_as_json(lake):
    script = "CREATE TABLE t AS SELECT 1 AS id; CALL sys.create_tag('t', '1'); FROM \"new\nline\".u"
    lines = [json.loads(line) for line in lake.using("--log-format", "json").fails(script).splitlines()]
    assert [line["level"] for line in lines] == ["info", "warning", "info", "error", "info"]
    assert lines[3]["code"] == "invalid_argument"


@pytest.mark.parametrize("kind", ["parquet", "paimon"])
def test_waiting_for_a_count_under_leading_keys(lake, kind):
    lake.sql(f"{HOURLY.format(kind)} {FILL} CALL sys.mark_partition_done('t', 'dt=a,hh=1;dt=b')")

    def wait(*arguments, code=0):
        return lake.run("wait", "t", *arguments, "--timeout", "0", code=code).stderr

    assert "2 more of the 3 partitions wanted under dt=a" in wait("dt=a", "--count", "3", code=124)
    wait("--count", "2")
    job = lake.start("wait", "t", "dt=a", "--count", "3", "--timeout", "60")
    lake.sql("CALL sys.mark_partition_done('t', 'dt=a')")
    assert job.wait(60) == 0
    wait("dt=a", "dt=c", "--count", "1", code=124)
    wait("dt=a", code=1)
    assert "no partition under 'dt=c'" in lake.fails("CALL sys.mark_partition_done('t', 'dt=c')")


@on_lab
def test_waiting_rides_out_an_outage(lake, lab):
    lake.sql(f"{HOURLY.format('parquet')} {FILL} CALL sys.mark_partition_done('t', 'dt=b')")
    lab.fault("error", status=503, code="ServiceUnavailable")
    job = lake.start("wait", "t", "dt=b,hh=0", "--timeout", "60", "-o", "storage.max-attempts=1")
    assert "Still waiting" in job.stderr.readline()
    lab.heal()
    assert job.wait(60) == 0
