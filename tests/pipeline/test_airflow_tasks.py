"""The sensor, the operator and the hook, called as a worker calls them."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.pipeline.airflow_cluster import FILES
from tests.pipeline.helpers import PROGRAMS, environment
from tests.support import crashes
from tests.support.helpers import on_lab
from tests.support.manual import python_blocks
from tools.servers import DATABASE_PASSWORD

MARKED = "TBLPROPERTIES ('partition.end-input-to-done' = 'true')"


class Worker:
    """A process in Airflow's environment."""

    def __init__(self, process):
        self.process = process

    def evaluate(self, expression):
        self.process.stdin.write(expression + "\n")
        self.process.stdin.flush()
        reply = next(line for line in self.process.stdout if line.startswith("REPLY "))
        return json.loads(reply.removeprefix("REPLY "))

    def connect(self, extra, **fields):
        """Sets the Airflow connection that the next calls use."""
        connection = json.dumps({"conn_type": "generic", "extra": extra, **fields})
        self.evaluate(f"__import__('os').environ.update(AIRFLOW_CONN_LAKE={connection!r})")

    def poke(self, **arguments):
        return self.evaluate(f"LochanPartitionSensor(task_id='t', lochan_conn_id='lake', **{arguments}).poke({{}})")

    def execute(self, sql, **arguments):
        arguments = {"task_id": "t", "lochan_conn_id": "lake", "sql": sql} | arguments
        return self.evaluate(f"LochanSqlOperator(**{arguments}).execute(context())")


@pytest.fixture(scope="module")
def profiles(tmp_path_factory):
    return tmp_path_factory.mktemp("worker") / "profiles.ini"


@pytest.fixture(scope="module")
def worker(profiles):
    with subprocess.Popen(
        [PROGRAMS / "python", FILES / "evaluate.py"],
        cwd=profiles.parent,
        env=environment(profiles.parent, {"LOCHAN_CONFIG": str(profiles)}),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield Worker(process)


@pytest.fixture
def connected(worker, sqlite_lake, store):
    options = store.server.options() | {"storage.max-attempts": 1} if store.server else {}
    worker.connect({"warehouse": sqlite_lake.warehouse, "catalog": sqlite_lake.flags[1], "options": options})
    return sqlite_lake


def test_a_commit_id_tells_task_instances_apart_but_not_tries(worker):
    def id_of(changes="", arguments=""):
        return worker.evaluate(f"commit_id(context({changes}), {arguments})")

    assert id_of() == id_of("try_number=2") == id_of("max_tries=5") == id_of("map_index=None")
    assert id_of("", "repeat_when_cleared=True") == id_of("try_number=2", "repeat_when_cleared=True")
    others = [
        *(id_of(change) for change in ("", "dag_id='x'", "task_id='x'", "run_id='x'", "map_index=0", "map_index=1")),
        *(id_of(change) for change in ("dag_id='a.b', task_id='c'", "dag_id='a', task_id='b.c'")),
        *(id_of(f"dag_id='x' + 'é' * 200, task_id='{task}'", "999999") for task in "ab"),
        *(id_of(change, "repeat_when_cleared=True") for change in ("", "max_tries=5")),
        id_of("", "1"),
    ]
    assert len(set(others)) == len(others)
    assert all(len(other.encode()) <= 100 and other.count(":") == 2 for other in others)


def test_a_retry_goes_on_after_the_statements_that_landed(worker, connected):
    connected.sql("CREATE TABLE t (v INT)")
    statements = ["INSERT INTO t VALUES (:v)", "INSERT INTO t FROM later"]
    assert "NotFoundError" in worker.execute(statements, parameters={"v": 1})
    connected.sql("CREATE TABLE later AS SELECT 2 AS v")

    writes = worker.execute(statements, parameters={"v": 1})

    assert [(write["landed_before"], write["rows"]) for write in writes] == [(True, 0), (False, 1)]
    assert "AlreadyExistsError" in worker.execute(statements, parameters={"v": 3})
    assert connected.column("FROM t ORDER BY v") == [1, 2]


def test_a_retry_whose_variable_has_changed_is_told_to_use_a_subquery(worker, connected):
    connected.sql("CREATE TABLE t AS SELECT 0 AS id")
    newest = "(SELECT max(id) FROM t)"
    with_variable = [f"SET VARIABLE m = {newest}", "INSERT INTO t SELECT range FROM range(3) WHERE range > :m"]
    worker.execute(with_variable)

    said = worker.execute(with_variable)

    assert said.startswith("AlreadyExistsError: Statement 2 of the task t") and "as a subquery" in said
    with_subquery = f"INSERT INTO t SELECT range FROM range(5) WHERE range > {newest}"
    assert [worker.execute(with_subquery)[0]["landed_before"] for _ in range(2)] == [False, True]
    assert connected.column("FROM t ORDER BY id") == [0, 1, 2, 3, 4]
    assert "subquery" not in worker.execute("CREATE TABLE t (id INT)")


def test_a_file_is_run_but_not_rendered(worker, connected, tmp_path):
    files = {
        "dags/create.sql": "\N{BYTE ORDER MARK}CREATE TABLE t (v STRING);\n",
        "shared/sql/load.sql": "-- A comment.\nINSERT INTO t VALUES (:v), ('{# kept #}');\n",
        "dags/template.sql": "INSERT INTO t VALUES ('{{ ds }}')",
        "dags/two.sql": "INSERT INTO t VALUES ('a'); INSERT INTO t VALUES ('b');",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    def execute(*sql):
        dag = f"dag('{tmp_path}/dags/dag.py', '{tmp_path}/shared')"
        arguments = {"task_id": "t", "lochan_conn_id": "lake", "sql": sql, "parameters": {"v": "it's"}}
        return worker.evaluate(f"LochanSqlOperator(dag={dag}, **{arguments}).execute(context())")

    assert "names the file lost.sql, which is not in the DAG's folder" in execute("create.sql", "lost.sql")
    assert "names the file lost.sql" in worker.execute("lost.sql")
    assert "The file template.sql of the task t holds {{ ds }}" in execute("create.sql", "template.sql")
    assert [write["rows"] for write in execute("create.sql", "sql/load.sql", "SELECT 1 -- not load.sql")] == [2]
    assert "one statement" in execute("two.sql")
    assert connected.column("FROM t ORDER BY v") == ["it's", "{# kept #}"]


def test_a_query_fails_the_task_at_its_last_row(worker, connected):
    assert "a late row" in worker.execute("SELECT if(range = 999999, error('a late row'), 0) FROM range(1000000)")


def test_a_template_in_the_sql_is_refused(worker, connected):
    assert "parameters={'name': '{{ ds }}'}" in worker.execute("SELECT '{{ ds }}'")
    assert "must be a statement" in worker.execute([])
    assert worker.execute("SELECT {'a': {'b': 1}}, '{{1,2},{3}}'") == []


def test_the_sensor_counts_done_partitions(worker, connected):
    day = {"table": "t", "partitions": {"dt": "a,b"}}
    assert "NotFoundError" in worker.poke(**day, count=2)
    assert worker.poke(**day, count=2, wait_for_table=True) is False
    connected.sql(f"CREATE TABLE t (v INT) USING parquet PARTITIONED BY (dt STRING, hh INT) {MARKED}")
    connected.sql("INSERT INTO t VALUES (1, 'a,b', 0), (1, 'other', 1)")
    assert worker.poke(**day, count=2) is False
    connected.sql("INSERT INTO t VALUES (1, 'a,b', 1)")
    assert worker.poke(**day, count="2") is True

    hours = [{"dt": "a,b", "hh": hour} for hour in range(3)]
    assert (worker.poke(table="t", partitions=hours[:2]), worker.poke(table="t", partitions=hours)) == (True, False)
    for minutes, is_done in (-10, True), (10, False):
        time = datetime.now(UTC) + timedelta(minutes=minutes)
        assert worker.poke(**day, count=2, newer_than=time.isoformat()) is is_done
    assert "count cannot be 'many'" in worker.poke(**day, count="many")
    assert "newer_than cannot be 'noon'" in worker.poke(**day, count=2, newer_than="noon")
    assert "partitions cannot be" in worker.poke(table="t", partitions="dt=a,hh=0")


@on_lab
def test_the_sensor_rides_out_an_outage_but_not_a_denial_or_a_dead_writer(worker, connected, lab):
    crashes.fill(connected)
    partition = {"table": "t", "partitions": {"d": "b"}}
    lab.fault("error", status=503, code="ServiceUnavailable")
    assert worker.poke(**partition) is False
    lab.heal()
    assert worker.poke(**partition) is True
    lab.fault("error", status=403, code="AccessDenied")
    assert "PermissionDeniedError" in worker.poke(**partition)
    lab.heal()

    crashes.crash_midway(connected, lab)

    assert "is gone. Nothing is lost: run `lochan recover" in worker.poke(**partition)


def test_a_profile_names_the_lake(worker, profiles, lake):
    profiles.write_text(f"[night]\nwarehouse = {lake.warehouse}\n")
    profiles.chmod(0o600)
    worker.execute("CREATE TABLE t AS SELECT 1 AS v", lochan_conn_id=None, profile="night")
    assert lake.column("FROM t") == [1]


@pytest.mark.parametrize("catalog", ["postgresql"], indirect=True)
def test_the_connections_password_goes_into_the_catalogs_address(worker, sql_lake, catalog):
    before, _, after = catalog.rpartition("@")
    extra = {"warehouse": sql_lake.warehouse, "catalog": f"{before.rpartition(':')[0]}:{{password}}@{after}"}
    worker.connect(extra, password=DATABASE_PASSWORD)
    worker.execute("CREATE TABLE t AS SELECT 1 AS v")
    assert sql_lake.column("FROM t") == [1]

    worker.connect(extra)
    assert "must have both a password and {password}" in worker.execute("SELECT 1")
    worker.connect({"warehous": "x"})
    assert "has `warehous` in its extra" in worker.execute("SELECT 1")


def test_the_manuals_dag_loads(worker):
    page = python_blocks("docs/guides/airflow.md")
    assert worker.evaluate(f"exec({page!r}, names := {{}}) or names['dag'].task_ids") == ["wait", "load", "from_python"]
