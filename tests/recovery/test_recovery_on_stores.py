"""What is left when a write to an object store, or its recovery, stops at any request."""

from functools import partial

import pytest

from tests.support.crashes import BOTH, NEW, OVERWRITE, crash_midway, fill, held_at, kill
from tests.support.every_stop import (
    BEFORE,
    WRITES,
    Scene,
    fill_twice,
    stop_at_request,
    stop_recovery_everywhere,
    stop_write_everywhere,
)
from tests.support.helpers import CLOUD_STAND_INS, T

pytestmark = pytest.mark.parametrize("store", ["lab", *CLOUD_STAND_INS], indirect=True)
# `drop` applies the request and loses its reply.
HOWS = ["error", "drop", "kill"]


@pytest.fixture(autouse=True)
def short_leases(lab):
    """On Azure, a killed job's lease on a blob would keep its blocks for 15 seconds."""
    lab.call("config", {"lease_seconds": 0})


@pytest.fixture
def scene(lake, with_sqlite, store, lab, tmp_path):
    lake.flags.append("-olock.enabled=false")
    fill_twice(lake)
    return Scene(lake, store, tmp_path)


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.exhaustive
def test_a_write_that_stops_at_any_request_leaves_the_old_rows_or_the_new(scene, lake, lab, write):
    stop_write_everywhere(scene, write, HOWS, partial(stop_at_request, lake, lab))


@pytest.mark.parametrize(
    ("catalog_kind", "managed"), [("sqlite", "true"), ("filesystem", "false")], ids=["locked", "filesystem"]
)
@pytest.mark.exhaustive
def test_so_it_does_with_the_lock_and_with_the_filesystem_catalog(lake, store, lab, tmp_path, catalog_kind, managed):
    locked = ["--catalog", f"sqlite:{tmp_path}/catalog.db", "-olock.enabled=true"]
    lake.flags += locked if catalog_kind == "sqlite" else ["--catalog", "filesystem"]
    fill(lake, managed)
    stop_write_everywhere(Scene(lake, store, tmp_path), "overwrite", HOWS, partial(stop_at_request, lake, lab))


@pytest.mark.exhaustive
def test_a_recovery_that_stops_at_any_request_can_be_run_again(scene, lake, lab):
    crash = partial(crash_midway, lake, lab)
    stop_recovery_everywhere(scene, crash, (NEW, BOTH), HOWS, partial(stop_at_request, lake, lab))


@pytest.mark.exhaustive
def test_so_can_one_that_aborts(scene, lake, lab):
    def crash():
        kill(lab, held_at(lake, lab, OVERWRITE, op="PutObject", key=r"\.decision$"))

    stop_recovery_everywhere(scene, crash, BEFORE, ["kill"], partial(stop_at_request, lake, lab))


def test_the_checks_fail_without_the_record(scene, lake, store, lab):
    crash_midway(lake, lab)
    for path in store.files(f"{T}/_lochan/log"):
        store.delete(f"{T}/_lochan/log/{path}")
    with pytest.raises(AssertionError, match="a reader got"):
        scene.examine((NEW, BOTH))
