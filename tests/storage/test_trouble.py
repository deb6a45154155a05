"""A full disk, a read-only directory, a damaged file, an output that is gone."""

import os
import subprocess

import pytest

from tests.support.helpers import T, both_kinds, data_files, parquet

MANY = "SELECT hash(range)::HUGEINT // 4 FROM range(500000)"


def fill(lake, using="parquet"):
    lake.sql(f"CREATE TABLE t (v BIGINT) USING {using}; INSERT INTO t VALUES (0)")


def in_shell(lake, line, script):
    """Runs a shell's line in which "$@" is lochan with that script."""
    command = ["sh", "-c", line, "sh", *lake.command("sql", "-c", script)]
    done = subprocess.run(command, env=lake.environment(), capture_output=True, text=True, timeout=600)
    return done.returncode, done.stderr


@both_kinds
def test_a_write_without_room_leaves_the_table_as_it_was(lake, store, using):
    fill(lake, using)
    before = store.files(T)
    code, said = in_shell(lake, 'ulimit -f 1000; exec "$@"', f"INSERT OVERWRITE t {MANY}")
    assert code == 1 and "ulimit -f" in said and "Nothing was written" in said
    assert store.files(T) == before and lake.column("FROM t") == [0]


@both_kinds
def test_a_read_only_warehouse_can_be_read_and_refuses_writes(lake, store, using):
    fill(lake, using)
    # Without its capabilities, root is bound by permissions too.
    line = 'setpriv --bounding-set=-all --inh-caps=-all "$@"' if os.geteuid() == 0 else '"$@"'
    subprocess.run(["chmod", "-R", "a-w", store.root], check=True)
    try:
        assert in_shell(lake, line, "FROM t") == (0, "")
        code, said = in_shell(lake, line, "INSERT OVERWRITE t VALUES (1)")
    finally:
        subprocess.run(["chmod", "-R", "u+w", store.root], check=True)
    assert code == 1 and "Check the permissions" in said and "Nothing was written" in said
    assert lake.column("FROM t") == [0]


@pytest.mark.parametrize("kept", [3, 200])
def test_a_truncated_input_is_named_and_replaces_nothing(lake, tmp_path, kept):
    fill(lake)
    (tmp_path / "cut.parquet").write_bytes(parquet(v=range(100))[:kept])
    said = lake.fails(f"INSERT OVERWRITE t FROM '{tmp_path}/cut.parquet'")
    assert "cut.parquet" in said and lake.column("FROM t") == [0]


@both_kinds
def test_a_truncated_data_file_is_named_and_can_be_overwritten(lake, store, using):
    fill(lake, using)
    [path] = [path for path in data_files(store) if path.endswith(".parquet")]
    store.put(f"{T}/{path}", store.get(f"{T}/{path}")[:-20])
    assert path in lake.fails("FROM t")
    assert lake.column("INSERT OVERWRITE t VALUES (1); FROM t") == [1]


def test_a_closed_pipe_says_that_it_cut_a_script_short(lake):
    fill(lake)
    job = lake.start("sql", "-c", "INSERT INTO t VALUES (1); FROM range(1000000000); INSERT INTO t VALUES (2)")
    job.stdout.close()
    said = job.stderr.read()
    assert job.wait() == 1 and "were not run" in said and "1 earlier write of this script stays published" in said
    assert lake.column("FROM t ORDER BY v") == [0, 1]


@pytest.mark.parametrize(("redirection", "cause"), [("> /dev/full", "No space left"), (">&-", "Bad file descriptor")])
def test_rows_that_cannot_be_printed_are_a_failure(lake, redirection, cause):
    fill(lake)
    code, said = in_shell(lake, f'"$@" {redirection}', "FROM t")
    assert code == 1 and f"standard output: {cause}" in said


def test_a_script_that_fails_late_can_be_retried_under_its_commit_id(lake):
    fill(lake)
    script = "INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); INSERT INTO t FROM u"
    named = lake.using("--commit-id", "night")
    assert "2 earlier writes of this script stay published. A run with the same --commit-id" in named.fails(script)
    lake.sql("CREATE TABLE u AS SELECT 3 AS v")
    named.sql(script)
    assert lake.column("FROM t ORDER BY v") == [0, 1, 2, 3]


def test_abandoning_without_a_table_is_wrong_usage(lake):
    assert "name its table" in lake.run("recover", "--abandon", code=2).stderr
