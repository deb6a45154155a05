"""Running one statement while another is held at a chosen point."""

import contextlib
import os
import subprocess
import time

from tests.support.crashes import finish


def is_held(lab, job):
    """Waits until the store holds one of the job's requests. False if the job ends first."""
    while job.poll() is None:
        if lab.call("stats")["held"]:
            return True
        time.sleep(0.005)
    return False


def meanwhile(lake, lab, statement):
    """Runs a statement until it ends or says that it waits, and then lets the held job go on. Gives its exit code."""
    lab.call("faults", method="DELETE")
    job = lake.start("sql", "-c", statement)
    for line in job.stderr:
        if "Waiting for" in line:
            break
    lab.heal()
    return finish(job)[0]


def held_at_each_request(lake, lab, statement, before=lambda: None):
    """Gives the statement's job, held at its first request; then a new one, held at its second; and so on."""
    for nth in range(1, 200):
        before()
        lab.reset()
        lab.fault("hang", nth=nth)
        job = lake.start("sql", "-c", statement)
        if not is_held(lab, job):
            lab.heal()
            assert finish(job)[0] == 0 and nth > 2
            return
        yield job
    raise AssertionError("It makes too many requests.")


class Piped:
    """A statement that has started, and waits for the rows of INPUT (v INT, d INT), which is a pipe."""

    def __init__(self, lake, statement, directory):
        path = directory / "rows.csv"
        os.mkfifo(path)
        source = f"read_csv('{path}', header = false, auto_detect = false, columns = {{'v': 'INT', 'd': 'INT'}})"
        self.job = lake.start("sql", "-c", statement.replace("INPUT", source))
        self.pipe = path.open("w")  # It returns once the statement reads.

    def finish(self, rows):
        """Sends the rows, and gives the exit code and what the statement said."""
        with contextlib.suppress(BrokenPipeError), self.pipe:
            self.pipe.write(rows)
        try:
            _, said = self.job.communicate(timeout=120)
        except subprocess.TimeoutExpired:
            self.job.kill()
            raise
        return self.job.returncode, said
