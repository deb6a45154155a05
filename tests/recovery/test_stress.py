"""Writers that are killed and paused, beside readers, `wait` and `recover`, checked against a model of markers."""

import itertools
import random
import signal
import time
from collections import Counter
from dataclasses import dataclass

import pytest

from tests.support.helpers import create, data_files, markers, on_disk_and_lab
from tests.support.stress import REST, SECONDS, SEED, Command, histories, run_threads, states_during

PARTITIONS = range(4)
ROWS = "SELECT d, v FROM t ORDER BY ALL"


@dataclass(frozen=True)
class State:
    rows: tuple
    marked: frozenset


@dataclass(eq=False)
class Step(Command):
    @property
    def writes(self):
        return self.kind in ("append", "overwrite", "truncate", "mark")

    def arguments(self):
        values = ", ".join(f"({self.value}, {d})" for d in self.partitions)
        names = [f"d={d}" for d in self.partitions]
        script = {
            "append": f"INSERT INTO t VALUES {values}",
            "overwrite": f"INSERT OVERWRITE t VALUES {values}",
            "truncate": f"TRUNCATE TABLE t PARTITION ({','.join(names)})",
            "mark": f"CALL sys.mark_partition_done(table => 't', partitions => '{';'.join(names)}')",
            "read": ROWS,
        }
        if self.kind in script:
            return ["sql", "-c", script[self.kind]]
        return ["wait", "t", *names, "--timeout", "0"] if self.kind == "wait" else ["recover", "t"]

    def applied_to(self, state):
        replaces = self.kind in ("overwrite", "truncate")
        rows = [row for row in state.rows if not (replaces and row[0] in self.partitions)]
        rows += [(d, self.value) for d in self.partitions if self.kind in ("append", "overwrite")]
        change = state.marked.difference if self.kind == "truncate" else state.marked.union
        return State(tuple(sorted(rows)), change(self.partitions))


def choose(choices, kinds, value=0, fault=""):
    kind = choices.choice(kinds)
    partitions = sorted(choices.sample(PARTITIONS, 1 if kind in ("truncate", "wait") else choices.randint(2, 4)))
    retries = kind not in ("mark", "recover") and fault != "" and choices.random() < 0.5
    # An overwrite makes about this many calls that count, on either store.
    return Step(kind, partitions, value, fault, choices.randint(1, 60), retries, delay=choices.random() * 0.3)


def plan_round(choices, values):
    """What each of five threads does."""
    kinds = ["append", "append", "overwrite", "overwrite", "overwrite", "truncate", "mark"]
    faults = [["kill", ""], ["pause", choices.choice(["", "kill"])], ["", choices.choice(["", "kill", "pause"])]]
    threads = [[choose(choices, kinds, next(values), fault) for fault in thread] for thread in faults]
    threads.append([choose(choices, ["read"]) for _ in range(3)])
    threads.append([choose(choices, ["wait"]) for _ in range(3)])
    threads[-1].insert(choices.randint(1, 3), choose(choices, ["recover"], fault=choices.choice(["", "kill", "pause"])))
    return threads


def ended_as_it_may(step):
    refusals = {
        "read": ["lochan recover", "after it was listed"],
        "mark": ["is still open"],
        "wait": ["lochan recover"],
    }
    allowed = {0, 124} if step.kind == "wait" else {0}
    if any(text in step.said for text in refusals.get(step.kind, [])):
        allowed.add(1)
    stalled = {1, 3} if any(text in step.said for text in ("stalled", "silent", "lease")) or step.paused else set()
    first = allowed | stalled | ({-signal.SIGKILL} if step.fault == "kill" else set()) if step.fault else allowed
    return step.codes[0] in first and allowed.issuperset(step.codes[1:])


def explains(history, look, steps):
    """Whether a reader or a waiter saw one of the states that could stand while it ran."""
    writes = [step for step in steps if step.writes]
    states = states_during(history, look, writes)
    if look.kind == "read":
        return not look.succeeded or any(state.rows == look.rows for state in states)
    [partition] = look.partitions
    unsettled = any(
        partition in write.partitions and write.start < look.end and (write.fault or write.end > look.start)
        for write in writes
    )
    excused = not look.succeeded and (unsettled or any(step.paused for step in steps))
    return excused or any((partition in state.marked) == look.succeeded for state in states)


def check(before, steps, after):
    """Returns how many markers are missing. A job that stalls may take one away, but never leaves a false one."""
    story = "\n".join(map(str, [before, *steps, after]))
    assert all(ended_as_it_may(step) for step in steps), story
    looks = [step for step in steps if step.kind in ("read", "wait")]
    missing = [
        len(history[-1][0].marked - after.marked)
        for history in histories(before, [step for step in steps if step.may_have_landed])
        if history[-1][0].rows == after.rows
        and history[-1][0].marked >= after.marked
        and all(explains(history, look, steps) for look in looks)
    ]
    assert missing and (min(missing) == 0 or any(step.paused for step in steps)), story
    return min(missing)


def settle(lake, store):
    if store.server:
        store.server.call("wait?in_flight=0")
    said = lake.run("recover", "t").stdout
    *rows, counts = lake.rows(f'{ROWS}; SELECT sum(record_count)::INT, sum(file_count)::INT FROM "t$partitions"')
    assert counts == (len(rows), len(data_files(store))) and store.staged() == []
    return State(tuple(rows), frozenset(int(name.removeprefix("d=")) for name in markers(store))), said


@on_disk_and_lab
@pytest.mark.parametrize("lock", ["true", "false"], ids=["locked", "unlocked"])
@pytest.mark.one_case
def test_some_serial_order_explains_all_that_is_seen(lake, with_sqlite, store, lock, request):
    lake.flags += [f"-olock.enabled={lock}", "-olock-check-max-sleep=200ms"]
    lake.sql(create("v INT, d INT", "d") + f"INSERT INTO t SELECT 0, range FROM range({len(PARTITIONS)})")
    state = State(tuple((d, 0) for d in PARTITIONS), frozenset(PARTITIONS))
    choices, values, totals = random.Random(request.node.name + SEED), itertools.count(1), Counter()
    deadline = time.monotonic() + SECONDS
    try:
        while totals["rounds"] < 2 or time.monotonic() < deadline:
            threads = plan_round(choices, values)
            steps = run_threads(lake, threads)
            before, (state, said) = state, settle(lake, store)
            totals.update({"rounds": 1, "markers missing after a stall": check(before, steps, state)})
            for step in steps:
                totals.update(f"{step.kind} {'killed' if code < 0 else f'exit {code}'}" for code in step.codes)
                totals["pauses"] += step.paused
                said += step.said
            totals["commits finished by another job"] += said.count("its rows are published")
            totals["commits aborted by another job"] += said.count("it had changed no rows")
            time.sleep(REST)
    finally:
        print(f"\n{request.node.name}", *(f"{count:7} {what}" for what, count in sorted(totals.items())), sep="\n")


@pytest.mark.parametrize(
    ("seen", "left", "marked"),
    [
        ([(0, 1), (1, 0)], [(0, 1), (1, 1)], {0, 1}),
        ([(0, 0), (1, 0)], [(0, 1), (1, 1)], {0, 1}),
        ([(0, 1), (1, 1)], [(0, 0), (1, 0)], {0, 1}),
        ([(0, 1), (1, 1)], [(0, 1), (1, 1)], {0}),
        ([(0, 1), (1, 1)], [(0, 1), (1, 1)], {0, 1, 2}),
    ],
    ids=["half a commit", "a stale read", "a lost commit", "a lost marker", "a false marker"],
)
def test_the_model_rejects(seen, left, marked):
    before, new = State(((0, 0), (1, 0)), frozenset()), ((0, 1), (1, 1))
    write = Step("overwrite", [0, 1], 1, start=1, end=2, codes=[0])
    check(before, [write, Step("read", start=3, end=4, codes=[0], rows=new)], State(new, frozenset({0, 1})))
    with pytest.raises(AssertionError):
        read = Step("read", start=3, end=4, codes=[0], rows=tuple(seen))
        check(before, [write, read], State(tuple(left), frozenset(marked)))
