"""One Python process in Flink's environment, with its JVM, that runs the functions of flink_jobs.py."""

import functools
import os
import pickle
import select
import signal
import subprocess

from tools.prerequisites import need
from tools.program import INSTALLED, ROOT, clean_environment


class JobError(Exception):
    pass


class Flink:
    def __init__(self, directory):
        need("flink")
        need("package")
        self.directory = directory
        self.process = None
        self.environment = clean_environment()
        self.environment |= {
            "PATH": f"{ROOT}/.env/flink/bin:{os.environ['PATH']}",
            "PYTHONPATH": f"{INSTALLED}:{ROOT}",
            "JAVA_HOME": f"{ROOT}/.env/paimon/lib/jvm",
            "JVM_ARGS": f"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx2g -Djava.io.tmpdir={directory}",
            "FLINK_LOG_DIR": str(directory),
            "TMPDIR": str(directory),
            "_python_worker_execution_mode": "process",
            "TZ": "America/Los_Angeles",
        }

    def __getattr__(self, job):
        return functools.partial(self._call, job)

    def _call(self, job, *arguments, **keywords):
        if not self.process:
            with (self.directory / "output.log").open("a") as log:
                self.process = subprocess.Popen(
                    [ROOT / ".env/flink/bin/python", "-m", "tests.engines.flink_host"],
                    env=self.environment,
                    cwd=self.directory,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    start_new_session=True,
                )
        try:
            pickle.dump((job, arguments, keywords), self.process.stdin)
            self.process.stdin.flush()
            if not select.select([self.process.stdout], [], [], 600)[0]:
                raise TimeoutError(f"{job} did not end. The logs are in {self.directory}.")
            failed, result = pickle.load(self.process.stdout)
        except BaseException:
            self.kill()
            raise
        if failed:
            raise JobError(result)
        return result

    def kill(self):
        """The JVM and the workers too, without warning."""
        if self.process:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.communicate()
            self.process = None

    def logs(self):
        return "".join(log.read_text() for log in self.directory.glob("*.log*"))
