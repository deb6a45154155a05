"""Appends through an Airflow connection. The test clears these tasks."""

import os
from datetime import UTC, datetime

from airflow.sdk import DAG
from lochan.airflow import LochanSqlOperator

APPEND = "INSERT INTO t VALUES (:task, :value)"

with DAG(
    "clearing",
    schedule="@once",
    start_date=datetime(2026, 5, 1, tzinfo=UTC),
    params={"value": os.environ["ODD_VALUE"]},
    default_args={"lochan_conn_id": "lake", "retries": 1},
):
    LochanSqlOperator(
        task_id="twice", sql=[APPEND, APPEND], parameters={"task": "twice", "value": "{{ params.value }}"}
    )
    LochanSqlOperator.partial(task_id="mapped", sql=APPEND).expand(parameters=[{"task": "mapped", "value": "x"}] * 2)
    LochanSqlOperator(task_id="load", sql=APPEND, parameters={"task": "load", "value": "x"}, repeat_when_cleared=True)
