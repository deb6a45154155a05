"""A day's orders, from a CSV file to an exported summary. LOCHAN_WAREHOUSE names the lake."""

from datetime import UTC, datetime
from pathlib import Path

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, Param
from lochan.airflow import LochanPartitionSensor, LochanSqlOperator

HOME = Path(__file__).resolve().parent.parent
DAY = "{{ ds }}"
EXPORT = """COPY (SELECT customer, orders, revenue FROM shop.daily_revenue WHERE dt = :day ORDER BY customer)
            TO :file (OVERWRITE)"""

with DAG(
    "orders",
    schedule="@daily",
    start_date=datetime(2026, 5, 1, tzinfo=UTC),
    end_date=datetime(2026, 5, 2, tzinfo=UTC),
    catchup=True,
    max_active_runs=1,
    default_args={"retries": 2},
):
    load = LochanSqlOperator(
        task_id="load",
        sql=[
            "CREATE DATABASE IF NOT EXISTS shop",
            """CREATE TABLE IF NOT EXISTS shop.orders (id BIGINT, customer STRING, amount DECIMAL(10, 2), dt DATE)
               USING iceberg PARTITIONED BY (dt)""",
            "INSERT INTO shop.orders PARTITION (dt = :day) SELECT * FROM :file",
        ],
        parameters={"day": DAY, "file": f"{HOME}/in/{DAY}.csv"},
    )
    check = LochanSqlOperator(
        task_id="check",
        sql="""SELECT error('Order ' || id || ' is repeated, or has no amount.') FROM shop.orders WHERE dt = :day
               GROUP BY id HAVING count(*) > 1 OR count(amount) = 0""",
        parameters={"day": DAY},
        retries=0,
    )
    correct = LochanSqlOperator(
        task_id="correct",
        sql="""MERGE INTO shop.orders AS o
               USING (SELECT id::BIGINT AS id, customer, amount, :day::DATE AS dt FROM :file) AS c
               ON o.dt = c.dt AND o.id = c.id
               WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""",
        parameters={"day": DAY, "file": f"{HOME}/in/{DAY}.corrections.csv"},
        repeat_when_cleared=True,
    )
    summarize = BashOperator(
        task_id="summarize",
        bash_command="dbt build --profiles-dir .",
        cwd=str(HOME / "dbt"),
        env={"DAY": DAY},
        append_env=True,
    )
    load >> check >> correct >> summarize

    # The consumer could be another team's DAG. It knows only the summary's name.
    wait = LochanPartitionSensor(
        task_id="wait", table="shop.daily_revenue", partitions={"dt": DAY}, wait_for_table=True, poke_interval=10
    )
    export = LochanSqlOperator(task_id="export", sql=EXPORT, parameters={"day": DAY, "file": f"{HOME}/out/{DAY}.csv"})
    wait >> export

with DAG(
    "undo_day",
    params={"day": Param(type="string", format="date"), "before": Param(type="string", format="date-time")},
):
    LochanSqlOperator(
        task_id="undo",
        sql=[
            "RESTORE TABLE shop.orders WHERE dt = :day TO TIMESTAMP AS OF :before",
            "RESTORE TABLE shop.daily_revenue WHERE dt = :day TO TIMESTAMP AS OF :before",
            EXPORT,
        ],
        parameters={
            "day": "{{ params.day }}",
            "before": "{{ params.before }}",
            "file": f"{HOME}/out/{{{{ params.day }}}}.csv",
        },
    )
