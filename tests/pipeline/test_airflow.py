"""A real scheduler runs examples/pipeline, and the operator's retries and clears."""

import json
import re
import shutil
import subprocess

import pytest

from tests.pipeline.airflow_cluster import FILES, Airflow
from tests.pipeline.helpers import environment
from tools import servers
from tools.program import ROOT, Lochan

ODD = "it's \"odd\"; -- :task\n'); DROP TABLE t; {{ ds }}"
FIRST_DAY = [
    (1001, "Northwind", "120.50", "2026-05-01"),
    (1002, "O'Hara; Sons", "35.00", "2026-05-01"),
    (1003, "Northwind", "410.25", "2026-05-01"),
    (1004, "Fabrikam", "64.10", "2026-05-01"),
]
SECOND_DAY = [(1005, "Northwind", "9990.00", "2026-05-02"), (1006, "Tailspin", "1875.00", "2026-05-02")]
HEADER = "customer,orders,revenue\n"
FIRST_EXPORT = HEADER + "Fabrikam,1,64.10\nNorthwind,2,530.75\nO'Hara; Sons,1,35.00\n"


def copy_example(directory):
    return shutil.copytree(ROOT / "examples/pipeline", directory / "pipeline")


def exports(example):
    return [file.read_text() for file in sorted((example / "out").iterdir())]


def check_that_only_the_first_day_is_left(example):
    lake = Lochan(str(example / "lake"))
    assert lake.rows("FROM shop.orders ORDER BY ALL") == FIRST_DAY
    assert lake.column("SELECT DISTINCT dt FROM shop.daily_revenue") == ["2026-05-01"]
    assert exports(example) == [FIRST_EXPORT, HEADER]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    return copy_example(tmp_path_factory.mktemp("example"))


@pytest.fixture(scope="module")
def bucket():
    with servers.s3lab() as server:
        yield server


@pytest.fixture(scope="module")
def remote(bucket, example):
    """The lake behind the Airflow connection."""
    lake = Lochan(f"s3://{servers.BUCKET}/w", ["--catalog", f"sqlite:{example}/remote.db"], bucket.environment())
    lake.sql("CREATE TABLE t (task STRING, value STRING) USING parquet")
    return lake


@pytest.fixture(scope="module")
def airflow(example, bucket, remote):
    shutil.copy(FILES / "clearing.py", example / "dags")
    extra = {"warehouse": remote.warehouse, "catalog": remote.flags[1], "options": bucket.options()}
    variables = {
        "LOCHAN_WAREHOUSE": str(example / "lake"),
        "AIRFLOW_CONN_LAKE": json.dumps({"conn_type": "generic", "extra": extra}),
        "ODD_VALUE": ODD,
    }
    with Airflow(example.parent, example / "dags", variables) as cluster:
        yield cluster


def test_a_cleared_task_writes_again_only_if_it_asks_to(airflow, remote):
    assert airflow.wait_for("clearing") == {"twice": [1], "mapped": [1, 1], "load": [2]}
    first = [("load", "x"), ("mapped", "x"), ("mapped", "x"), ("twice", ODD), ("twice", ODD)]
    assert remote.rows("FROM t ORDER BY ALL") == first

    airflow.command("tasks", "clear", "clearing", "--yes")

    assert airflow.wait_for("clearing") == {"twice": [2], "mapped": [2, 2], "load": [4]}
    assert remote.rows("FROM t ORDER BY ALL") == [("load", "x"), *first]
    assert "set repeat_when_cleared" in airflow.log("clearing", "twice")


def test_airflow_stores_and_logs_no_secret(airflow):
    airflow.wait_for("clearing")
    files = [file for file in airflow.home.rglob("*") if file.is_file()]
    assert airflow.query("SELECT count(*) FROM rendered_task_instance_fields WHERE dag_id = 'clearing'") == [(4,)]
    assert [file for file in files if servers.SECRET_KEY.encode() in file.read_bytes()] == []


def test_the_example_survives_a_retry_and_undoes_a_bad_day(airflow, example):
    tries = airflow.wait_for("orders", runs=2)

    del tries["wait"]
    assert tries == {"load": [2, 2]} | {task: [1, 1] for task in ("check", "correct", "summarize", "export")}
    assert airflow.log("orders", "load").count("so this one wrote nothing") == 2
    assert Lochan(str(example / "lake")).rows("FROM shop.orders ORDER BY ALL") == FIRST_DAY + SECOND_DAY
    assert exports(example) == [FIRST_EXPORT, HEADER + "Northwind,1,9990.00\nTailspin,1,1875.00\n"]
    assert "UP_FOR_RESCHEDULE" in airflow.log("orders", "wait")

    ((started,),) = airflow.query("SELECT max(start_date) FROM dag_run WHERE dag_id = 'orders'")
    undo = {"day": "2026-05-02", "before": started.replace(" ", "T") + "+00:00"}
    airflow.command("dags", "trigger", "undo_day", "--conf", json.dumps(undo))
    airflow.wait_for("undo_day")

    check_that_only_the_first_day_is_left(example)


@pytest.mark.exhaustive
def test_the_examples_own_commands(tmp_path):
    example = copy_example(tmp_path)
    script = "\n".join(re.findall(r"```sh\n(.*?)```", (example / "README.md").read_text(), re.DOTALL))
    done = subprocess.run(
        ["bash", "-eu", "-c", script],
        cwd=example,
        env=environment(tmp_path),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    check_that_only_the_first_day_is_left(example)
