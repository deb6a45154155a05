"""Runs each suite of the C++ tests, with the servers that they need."""

import re
import subprocess

import pytest

from tools.prerequisites import need
from tools.program import BUILD, clean_environment

need("unit-tests")
PROGRAM = str(BUILD / "lochan_tests")
LISTING = subprocess.run([PROGRAM, "--gtest_list_tests"], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("suite", re.findall(r"^(\S+)\.", LISTING, re.MULTILINE))
def test_suite(suite, lab, minio, tmp_path, request):
    variables = {"LOCHAN_TEST_S3LAB": lab.endpoint, "LOCHAN_TEST_MINIO": minio.endpoint, "TMPDIR": str(tmp_path)}
    if "EveryStorage" in suite:
        variables["LOCHAN_TEST_AZURITE"] = request.getfixturevalue("azurite").endpoint
        variables |= {f"LOCHAN_TEST_{name}": lab.endpoint for name in ("AZURE", "HNS", "GCS")}
    if "Database" in suite:
        for kind in ("postgresql", "mysql"):
            variables[f"LOCHAN_TEST_{kind.upper()}"] = request.getfixturevalue(kind).address()
    done = subprocess.run(
        [PROGRAM, f"--gtest_filter={suite}.*", "--gtest_brief=1"],
        env=clean_environment() | lab.environment() | variables,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0 and "SKIPPED" not in done.stdout, done.stdout + done.stderr
