"""Test data that is not kept in the project."""

import os
from pathlib import Path

import pytest

from tools.program import ROOT


def outside_data(name):
    """That directory. Without it the test is skipped, or in CI fails."""
    path = Path(os.environ.get("LOCHAN_TEST_DATA", ROOT.parent / "shared/data")) / name
    if not path.exists():
        give_up = pytest.fail if "LOCHAN_REQUIRE_DATA" in os.environ else pytest.skip
        give_up(f"{path} is missing; LOCHAN_TEST_DATA names another place")
    return path
