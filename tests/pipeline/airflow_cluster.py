"""A real Airflow: its scheduler, local workers and API server, on SQLite."""

import contextlib
import os
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

from tests.pipeline.helpers import PROGRAMS, environment, run
from tools.servers import free_port

FILES = Path(__file__).with_name("airflow_files")


class Airflow:
    def __init__(self, directory, dags, variables):
        self.directory = directory
        self.home = directory / "airflow"
        self.port = free_port()
        self.processes = []
        settings = {
            "CORE__DAGS_FOLDER": dags,
            "CORE__LOAD_EXAMPLES": False,
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": False,
            "CORE__PARALLELISM": 2,
            "CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{self.port}/execution/",
            "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": 0.3,
            # A worker can take this long to notice that its task has ended.
            "WORKERS__MIN_HEARTBEAT_INTERVAL": 1,
        }
        self.variables = variables | {f"AIRFLOW__{name}": str(value) for name, value in settings.items()}

    def __enter__(self):
        (self.home / "config").mkdir(parents=True)
        (self.home / "config/airflow_local_settings.py").symlink_to(FILES / "airflow_local_settings.py")
        self.command("db", "migrate")
        try:
            self._start("api-server", "--apps=execution", "--host=127.0.0.1", f"--port={self.port}", "--workers=1")
            self.command("dags", "reserialize")
            assert self.query("SELECT stacktrace FROM import_error") == []
            self._wait(lambda: "Uvicorn running" in (self.home / "api-server.log").read_text())
            self._start("scheduler", "--skip-serve-logs")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in self.processes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def command(self, *arguments):
        return run(self.directory, "airflow", *arguments, variables=self.variables)

    def query(self, sql, *parameters):
        """Reads Airflow's own database."""
        with contextlib.closing(sqlite3.connect(self.home / "airflow.db", timeout=60)) as database:
            return database.execute(sql, parameters).fetchall()

    def wait_for(self, dag, runs=1):
        """Until that many runs have succeeded. Returns each task's tries, in the order of the runs."""

        def have_ended():
            states = [state for (state,) in self.query("SELECT state FROM dag_run WHERE dag_id = ?", dag)]
            failed = self.query("SELECT task_id FROM task_instance WHERE dag_id = ? AND state = 'failed'", dag)
            assert not failed, self.log(dag, failed[0][0])[-6000:]
            return states == ["success"] * runs

        self._wait(have_ended)
        tries = {}
        listing = "SELECT task_id, try_number FROM task_instance WHERE dag_id = ? ORDER BY run_id, map_index"
        for task, count in self.query(listing, dag):
            tries.setdefault(task, []).append(count)
        return tries

    def log(self, dag, task):
        return "".join(
            log.read_text() for log in sorted(self.home.glob(f"logs/dag_id={dag}/*/task_id={task}/**/*.log"))
        )

    def _start(self, component, *flags):
        with (self.home / f"{component}.log").open("w") as log:
            self.processes.append(
                subprocess.Popen(
                    [PROGRAMS / "airflow", component, *flags],
                    cwd=self.directory,
                    env=environment(self.directory, self.variables),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            )

    def _wait(self, condition):
        deadline = time.monotonic() + 600
        while not condition():
            assert all(process.poll() is None for process in self.processes), f"Airflow has ended. See {self.home}."
            assert time.monotonic() < deadline, f"Airflow is stuck. See {self.home}."
            time.sleep(0.3)
