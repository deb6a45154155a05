"""Changes, restores and vacuums from several processes, with kills and pauses, checked against a model."""

import itertools
import random
import signal
import time
from collections import Counter
from dataclasses import dataclass

import pytest

from tests.change.helpers import SHAPES, every_shape, merge, versions
from tests.history.helpers import ERASE, as_of
from tests.support.helpers import on_disk_and_lab
from tests.support.stress import SECONDS, SEED, Command, histories, run_threads, states_during

ROWS = "FROM t ORDER BY id, d"
CHANGES = ["insert", "update", "update", "merge", "merge", "delete", "replace", "restore", "optimize"]
# Why a statement may fail beside others.
REFUSALS = ["Another job", "may be alive", "lochan recover", "stalled", "silent", "expired", "no snapshot"]


@dataclass(eq=False)
class Step(Command):
    """A state is the sorted rows. Each step has its `value` as its commit id."""

    key: int = 0
    version: int = 0  # What a restore goes back to,
    old_rows: tuple = ()  # and its rows.

    @property
    def writes(self):
        return self.kind in CHANGES

    @property
    def part(self):
        return "ab"[self.key % 2]

    def arguments(self):
        script = {
            "insert": f"INSERT INTO t VALUES ({self.value}, 0, '{self.part}')",
            "update": f"UPDATE t SET v = (v * 2 + {self.value}) % 9973 WHERE id % 3 = {self.key % 3}",
            "merge": merge(
                f"({self.key}, {self.value}, '{self.part}')",
                "WHEN MATCHED THEN UPDATE SET v = t.v + s.v WHEN NOT MATCHED THEN INSERT *",
            ),
            "delete": "DELETE FROM t WHERE id = (SELECT arg_max(id, v * 10000 + id) FROM t)",
            "replace": f"INSERT INTO t REPLACE WHERE d = '{self.part}' AND v > 99 VALUES ({self.value}, 100, '{self.part}')",
            "restore": f"RESTORE TABLE t WHERE d = '{self.part}' TO VERSION AS OF {self.version}",
            "optimize": "OPTIMIZE t",
            "vacuum": "VACUUM t",
            "erase": ERASE,
            "read": ROWS,
        }
        return ["sql", "-c", script[self.kind], *(["--commit-id", str(self.value)] if self.writes else [])]

    def applied_to(self, rows):
        if self.kind == "insert":
            rows = [*rows, (self.value, 0, self.part)]
        elif self.kind == "update":
            rows = [(i, (v * 2 + self.value) % 9973 if i % 3 == self.key % 3 else v, d) for i, v, d in rows]
        elif self.kind == "merge":
            old = sum(v for i, v, _ in rows if i == self.key)
            rows = [*(row for row in rows if row[0] != self.key), (self.key, old + self.value, self.part)]
        elif self.kind == "delete":
            rows = sorted(rows, key=lambda row: (row[1], row[0]))[:-1]
        elif self.kind == "replace":
            rows = [*(row for row in rows if row[2] != self.part or row[1] <= 99), (self.value, 100, self.part)]
        elif self.kind == "restore":
            rows = [row for row in rows if row[2] != self.part] + [row for row in self.old_rows if row[2] == self.part]
        return tuple(sorted(rows))


def plan_round(choices, values, known):
    """What each of five threads does."""

    def choose(kinds, fault=""):
        version = choices.choice(sorted(known))
        how = {"fault": fault, "fault_at": choices.randint(1, 50), "delay": choices.random() * 0.2}
        key = choices.randrange(4)
        return Step(choices.choice(kinds), [], next(values), key=key, version=version, old_rows=known[version], **how)

    return [
        [choose(CHANGES, choices.choice(["", "kill", "kill", "pause"])), choose(CHANGES)],
        [choose(CHANGES), choose(CHANGES, choices.choice(["", "kill"]))],
        [choose(CHANGES), choose(CHANGES)],
        [choose(["vacuum", "vacuum", "erase"], choices.choice(["", "kill"]))],
        [choose(["read"]), choose(["read"]), choose(["read"])],
    ]


def check(before, steps, after, made):
    """`made` has the rows of each kept version that a step made, by its commit id."""
    story = "\n".join(map(str, [before, *steps, after, made]))
    for step in steps:
        [code] = step.codes
        killed = code == -signal.SIGKILL and step.fault == "kill"
        refused = code == 1 and any(text in step.said for text in REFUSALS)
        assert code == 0 or killed or refused or (step.paused and code in (1, 3)), f"{step}\n\n{story}"
    writes = [step for step in steps if step.writes]
    reads = [step for step in steps if step.kind == "read" and step.succeeded]

    def explains(history):
        left_by = {str(done[-1].value): rows for rows, done in history[1:]}
        return (
            history[-1][0] == after
            and made.items() <= left_by.items()
            and all(read.rows in states_during(history, read, writes) for read in reads)
        )

    assert any(map(explains, histories(before, [step for step in steps if step.may_have_landed]))), story


def kept_versions(lake):
    """The commit id and the rows of each."""
    listed = lake.rows('SELECT version, commit_id FROM "t$history" WHERE restorable')
    queries = (as_of(version).replace("FROM", f"SELECT {version} AS version, * FROM") for version, _ in listed)
    rows = lake.rows(";".join(queries)) if listed else []
    return {version: (name, tuple(row[1:] for row in rows if row[0] == version)) for version, name in listed}


@on_disk_and_lab
@every_shape
@pytest.mark.one_case
def test_some_serial_order_explains_every_result_and_every_kept_version(lake, store, shape, request):
    lake.flags += [] if store.server else ["-olock-check-max-sleep=200ms"]
    choices, values, totals = random.Random(request.node.name + SEED), itertools.count(10), Counter()
    lake.sql(f"{SHAPES[shape]}; INSERT INTO t VALUES (0, 0, 'a'), (1, 0, 'b')")
    state, deadline = tuple(lake.rows(ROWS)), time.monotonic() + SECONDS
    known = {versions(lake)[0]: state}
    try:
        while totals["rounds"] < 4 or time.monotonic() < deadline:
            steps = run_threads(lake, plan_round(choices, values, dict(sorted(known.items())[-6:])))
            if store.server:
                store.server.call("wait?in_flight=0")
            lake.run("recover")
            before, state, kept = state, tuple(lake.rows(ROWS)), kept_versions(lake)
            names = {str(step.value) for step in steps}
            check(before, steps, state, {name: rows for name, rows in kept.values() if name in names})
            for version, (_, rows) in kept.items():
                assert known.setdefault(version, rows) == rows
            totals.update(["rounds", *(f"{step.kind} exit {step.codes[0]}" for step in steps)])
    finally:
        print(f"\n{request.node.name}", *(f"{count:7} {what}" for what, count in sorted(totals.items())), sep="\n")


@every_shape
def test_the_model_fails_without_validation(lake, shape):
    """A write of rows that were read in another statement is not validated."""
    lake.sql(f"{SHAPES[shape]}; INSERT INTO t VALUES (0, 0, 'a')")
    before = tuple(lake.rows(ROWS))
    first, second = (Step("merge", [], value, start=0, end=1, codes=[0]) for value in (10, 11))
    lake.run(*first.arguments())
    lake.sql(f"INSERT OVERWRITE t VALUES {second.applied_to(before)[0]}")
    with pytest.raises(AssertionError):
        check(before, [first, second], tuple(lake.rows(ROWS)), {})
    lake.sql(f"RESTORE TABLE t TO VERSION AS OF {versions(lake)[1]}")
    lake.run(*second.arguments())
    check(before, [first, second], tuple(lake.rows(ROWS)), {})
