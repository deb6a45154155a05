"""Airflow applies this policy to every task. It makes each task named `load` fail every other try, after its write."""

from datetime import timedelta


def fail_odd_tries(context, result):
    if context["ti"].try_number % 2 == 1:
        raise RuntimeError("The test fails this try after its write.")


def task_policy(task):
    task.retry_delay = timedelta(0)
    if task.task_id == "load":
        task._post_execute_hook = fail_odd_tries
    if hasattr(task, "poke_interval"):
        task.poke_interval = 4
        # On a busy machine, the next look can be queued before the last one is reported. Airflow counts that as a failure.
        task.retries = 10
