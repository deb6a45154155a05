"""A writer stalls, others take it for dead and move on, and it wakes."""

import signal
import time

import pytest

from tests.support.crashes import (
    APPEND,
    BOTH,
    COMPLETE,
    NEW,
    OLD,
    OVERWRITE,
    ROWS,
    fill,
    finish,
    held_at,
    kill,
    recovered_state,
)
from tests.support.helpers import T, markers, on_lab

pytestmark = on_lab
# Its statistics differ from the stalled writer's.
LATER = "INSERT OVERWRITE t VALUES (2, 'a'), (2, 'b'), (3, 'b')"
LATER_ROWS = [(2, "a"), (2, "b"), (3, "b")]
AT = {
    "record": {"op": "PutObject", "key": r"\.commit$"},
    "unmark": {"op": "DeleteObjects", "key": "_SUCCESS"},
    "decision": {"op": "PutObject", "key": r"\.decision$"},
    "clean-up": {"op": "DeleteObjects", "key": "parquet"},
    "publish": {"op": COMPLETE, "key": "d=b/"},
    "mark": {"op": "PutObject", "key": "d=a/_SUCCESS"},
    "close": {"op": "PutObject", "key": r"\.closed$"},
}


@pytest.fixture(autouse=True)
def table(lake, with_sqlite, lab):
    lake.flags += ["-olock-check-max-sleep=100ms"]
    fill(lake)


@pytest.fixture
def unlocked(lake, table):
    lake.flags.append("-olock.enabled=false")


def take_for_dead(lake):
    lake.run("recover", "t", "--older-than", "0s")


@pytest.mark.parametrize(
    ("step", "lock"), [*((step, "false") for step in AT), ("record", "true"), ("decision", "true"), ("publish", "true")]
)
def test_a_writer_that_stalls_past_its_lease_harms_no_later_commit(lake, store, lab, step, lock):
    lake.flags.append(f"-olock.enabled={lock}")
    stalled = held_at(lake.using("-oheartbeat-lease=2s", "-olock-lease=2s"), lab, OVERWRITE, **AT[step])
    stalled.send_signal(signal.SIGSTOP)
    lake.sql(LATER)
    lab.heal()
    stalled.send_signal(signal.SIGCONT)
    code, _, said = finish(stalled)
    # Without a record it had no place in the order yet, so it comes last, unless it has lost the lock.
    comes_last = (step, lock) == ("record", "false")
    assert code == (1 if step in ("record", "unmark", "decision") and not comes_last else 0), said
    assert recovered_state(lake, store) == (NEW if comes_last else LATER_ROWS, BOTH)


def test_the_next_writer_is_told_who_holds_the_lock_and_gets_it_when_that_one_is_killed(lake, store, lab):
    holder = held_at(lake.using("-olock-lease=2s"), lab, OVERWRITE, **AT["publish"])
    waiter = lake.start("sql", "-c", "INSERT INTO t VALUES (2, 'a')")
    assert f"process {holder.pid}" in waiter.stderr.readline()
    kill(lab, holder)
    assert finish(waiter)[0] == 0
    assert recovered_state(lake, store) == ([*NEW, (2, "a")], BOTH)


def test_a_late_marker_is_withdrawn_and_wait_is_right_meanwhile(lake, store, lab, unlocked):
    stalled = held_at(lake, lab, OVERWRITE, **AT["mark"])
    take_for_dead(lake)
    lake.sql("TRUNCATE TABLE t PARTITION (d = 'a')")
    lab.fault("hang", op="ListObjectsV2", key="_lochan/log", nth=1)
    lab.call("release", {})
    lab.wait_until_held()
    assert markers(store) == BOTH
    lake.run("wait", "t", "d=a", "--timeout", "0", code=124)
    lake.run("wait", "t", "d=b", "--timeout", "0")
    lab.heal()
    assert finish(stalled)[0] == 0
    assert markers(store) == ["d=b"]


def test_a_late_marker_beside_an_open_commit_is_withdrawn_too(lake, store, lab, unlocked):
    stalled = held_at(lake, lab, OVERWRITE, **AT["mark"])
    stalled.send_signal(signal.SIGSTOP)
    take_for_dead(lake)
    later = held_at(lake, lab, LATER, **AT["clean-up"])
    later.send_signal(signal.SIGSTOP)
    lab.heal()
    lab.call("wait?in_flight=0")
    assert markers(store) == ["d=a"]
    lake.run("wait", "t", "d=a", "--timeout", "0", code=124)
    lab.fault("hang_after", **AT["unmark"], nth=1)
    stalled.send_signal(signal.SIGCONT)
    lab.wait_until_held()
    assert markers(store) == []
    lab.heal()
    later.send_signal(signal.SIGCONT)
    assert finish(stalled)[0] == finish(later)[0] == 0
    assert recovered_state(lake, store) == (LATER_ROWS, BOTH)


@pytest.mark.parametrize("rule", [{"op": "ListObjectsV2", "key": "_lochan/log"}, AT["record"]], ids=["log", "record"])
def test_a_job_that_was_revoked_cannot_commit(lake, store, lab, unlocked, rule):
    stalled = held_at(lake, lab, OVERWRITE, **rule)
    take_for_dead(lake)
    lab.heal()
    code, _, said = finish(stalled)
    assert code == 1, said
    assert (lake.rows(ROWS), markers(store)) == (OLD, BOTH) == recovered_state(lake, store)


@pytest.mark.parametrize("statement", [OVERWRITE, APPEND], ids=["overwrite", "append"])
@pytest.mark.parametrize("keeps_markers", ["true", "false"])
def test_a_number_that_is_free_only_because_it_was_pruned_is_given_up_for_the_next(
    lake, store, lab, unlocked, statement, keeps_markers
):
    lake.sql(f"ALTER TABLE t SET TBLPROPERTIES ('partition.end-input-to-done' = '{keeps_markers}')")
    stalled = held_at(lake, lab, statement, **AT["record"])
    lake.sql(f"{LATER};" * 10)
    assert "000000000002.commit" not in store.files(f"{T}/_lochan/log")
    lab.heal()
    code, _, said = finish(stalled)
    assert code == 0 and "000000000012.closed" in store.files(f"{T}/_lochan/log"), said
    expected = NEW if statement == OVERWRITE else NEW + LATER_ROWS
    assert (lake.rows(ROWS), markers(store)) == (expected, BOTH) == recovered_state(lake, store)


def test_a_marker_that_is_deleted_late_comes_back_and_is_not_taken_for_new(lake, store, lab, unlocked):
    stalled = held_at(lake, lab, OVERWRITE, **AT["unmark"])
    take_for_dead(lake)
    lake.sql("TRUNCATE TABLE t PARTITION (d = 'b')")
    filled = str(time.time())
    time.sleep(1.1)  # An object's time has whole seconds.
    lab.heal()
    assert finish(stalled)[0] == 1 and markers(store) == ["d=a"]
    lake.run("wait", "t", "d=a", "--timeout", "0")
    lake.run("wait", "t", "d=a", "--timeout", "0", "--newer-than", filled, code=124)
