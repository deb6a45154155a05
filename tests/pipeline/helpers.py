"""dbt and Airflow run in an environment of their own."""

import os
import subprocess

from tools.prerequisites import need
from tools.program import BUILD, ROOT, clean_environment

PROGRAMS = ROOT / ".env/pipeline/bin"


def environment(directory, variables=None):
    need("pipeline")
    need("module")
    kept = {k: v for k, v in clean_environment().items() if not k.startswith(("AIRFLOW", "DBT_", "PYTEST_"))}
    own = {
        "PATH": f"{PROGRAMS}:{os.environ['PATH']}",
        # The first has lochan with its compiled module, and the second the dbt adapter.
        "PYTHONPATH": f"{BUILD}/python:{ROOT}/python:{ROOT}",
        "TMPDIR": str(directory),
        "AIRFLOW_HOME": str(directory / "airflow"),
        "DO_NOT_TRACK": "1",
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
        "DBT_VERSION_CHECK": "false",
        "no_proxy": "127.0.0.1",
    }
    return kept | own | (variables or {})


def run(directory, program, *arguments, variables=None):
    """A command that must succeed. Returns its standard output."""
    done = subprocess.run(
        [PROGRAMS / program, *arguments],
        cwd=directory,
        env=environment(directory, variables),
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout[-20000:] + done.stderr[-5000:]
    return done.stdout
