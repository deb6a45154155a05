"""What is left when a write to local disk, or its recovery, stops at any system call that changes something."""

import json
import os
import re
import uuid
from functools import partial

import pytest

from tests.support.crashes import BOTH, NEW, OVERWRITE, shimmed
from tests.support.every_stop import (
    BEFORE,
    KILLED,
    WRITES,
    Scene,
    fill_twice,
    stop_at_call,
    stop_recovery_everywhere,
    stop_write_everywhere,
)
from tests.support.helpers import T

HOWS = ["error", "error_after", "kill"]


@pytest.fixture
def scene(lake, with_sqlite, store, tmp_path):
    fill_twice(lake)
    return Scene(lake, store, tmp_path)


@pytest.fixture
def stop_at(lake, tmp_path):
    return partial(stop_at_call, lake, tmp_path)


def crash_before(lake, call):
    shimmed(lake, "kill", 1, match=call).run("sql", "-c", OVERWRITE, code=KILLED)


# A constraint changes only the catalog.
@pytest.mark.parametrize("write", [write for write in WRITES if write != "constrain"])
@pytest.mark.exhaustive
def test_a_write_that_stops_at_any_call_leaves_the_old_rows_or_the_new(scene, stop_at, write):
    stop_write_everywhere(scene, write, HOWS, stop_at)


@pytest.mark.exhaustive
def test_a_recovery_that_stops_at_any_call_can_be_run_again(scene, lake, stop_at):
    stop_recovery_everywhere(scene, partial(crash_before, lake, "/d=b/data-"), (NEW, BOTH), HOWS, stop_at)


@pytest.mark.exhaustive
def test_so_can_one_that_aborts(scene, lake, stop_at):
    stop_recovery_everywhere(scene, partial(crash_before, lake, ".decision"), BEFORE, ["kill"], stop_at)


def test_the_checks_fail_without_the_record(scene, lake, store):
    crash_before(lake, f".staged\t{store.root}/{T}/d=b/")
    for path in store.files(f"{T}/_lochan/log"):
        store.delete(f"{T}/_lochan/log/{path}")
    with pytest.raises(AssertionError, match="a reader got"):
        scene.examine((NEW, BOTH))


STEPS = {
    "record": r"rename.*\.commit$",
    "decide": r"rename.*\.decision$",
    "clean up": r"rename.*/_lochan/kept/",
    "publish": r"rename.*\.parquet$",
    "mark": r"open.*/_SUCCESS$",
    "close": r"rename.*\.closed$",
}


def steps_begun(calls, steps=STEPS):
    """Each step, with what a power cut at its first call could have undone. Heartbeats need not last."""
    contents, names, begun = set(), set(), {}
    for line in calls:
        call, *paths = line.split("\t")
        path = paths[-1]
        if "/_lochan/jobs" in path:
            continue
        for step, pattern in steps.items():
            if re.match(pattern, line):
                begun.setdefault(step, contents | {name for name in names if not name.endswith(".tmp")})
        if call == "pwrite":
            contents.add(path)
        elif call == "fsync":
            contents.discard(path)
            names = {name for name in names if os.path.dirname(name) != path}
        elif call == "syncfs":
            contents, names = set(), set()
        elif call == "rmdir":
            names = {name for name in names if os.path.dirname(name) != path} | ({path} if "/d=" in path else set())
        elif call != "futimens":
            names.add(path)
    return begun


def without_syncs(calls):
    return [line for line in calls if "sync" not in line.partition("\t")[0]]


@pytest.mark.parametrize(
    ("statement", "skipped"),
    [
        (OVERWRITE + ", (1, 'new')", []),
        (WRITES["append"][0], ["clean up"]),
        (WRITES["truncate"][0], ["publish", "mark"]),
        (WRITES["drop"][0], ["publish", "mark"]),
    ],
    ids=["overwrite", "append", "truncate", "drop"],
)
def test_each_step_is_on_the_disk_before_the_next_begins(scene, lake, tmp_path, statement, skipped):
    shimmed(lake, "", 0, log=tmp_path / "calls").sql(statement)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert list(steps_begun(calls).items()) == [(step, set()) for step in STEPS if step not in skipped]
    assert all(steps_begun(without_syncs(calls)).values())


@pytest.mark.parametrize("verb", ["INTO", "OVERWRITE"])
def test_all_that_a_paimon_snapshot_names_is_on_the_disk_before_it(lake, with_sqlite, tmp_path, verb):
    lake.sql("CREATE TABLE t (v INT, d STRING) USING paimon PARTITIONED BY (d); INSERT INTO t VALUES (1, 'a')")
    shimmed(lake, "", 0, log=tmp_path / "calls").sql(f"INSERT {verb} t VALUES (2, 'a'), (3, 'b')")
    calls = (tmp_path / "calls").read_text().splitlines()
    steps = {"publish": r"rename.*/snapshot-2$"}
    assert steps_begun(calls, steps) == {"publish": set()}
    assert steps_begun(without_syncs(calls), steps)["publish"]


@pytest.mark.parametrize(("version", "is_kept"), [(1, False), (2, True)])
def test_of_a_newer_lochans_heartbeat_only_the_lease_is_trusted(scene, lake, store, version, is_kept):
    path = f"{T}/_lochan/jobs/{uuid.uuid4()}"
    beat = {"version": version, "host": "h", "process_space": "", "process": 1, "lease_millis": 600_000, "ended": True}
    store.put(path, json.dumps(beat).encode())
    lake.run("recover", "t")
    assert (path in store.files()) == is_kept
