"""Tasks for Airflow 3: an operator whose retries never write twice, and a sensor for done partitions."""

from lochan.airflow._commit_id import commit_id
from lochan.airflow._hook import LochanHook
from lochan.airflow._operator import LochanSqlOperator
from lochan.airflow._sensor import LochanPartitionSensor

__all__ = ["LochanHook", "LochanPartitionSensor", "LochanSqlOperator", "commit_id"]
