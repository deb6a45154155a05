"""Statements that read their own table, DELETE, ALTER, RENAME, DROP and CREATE, checked against a model."""

import itertools
import random
import signal
import time
from collections import Counter
from dataclasses import dataclass

import pytest

from tests.support.helpers import both_kinds, on_disk_and_lab
from tests.support.stress import REST, SECONDS, SEED, Command, histories, run_threads, states_during

PARTITIONS = range(3)
ROWS = "SELECT d, k, v FROM {} ORDER BY ALL"
# Why a statement may fail beside others.
REFUSALS = [
    "no table",
    "exists already",
    "is taken",
    "Another job",
    "may be alive",
    "holds files already",
    "lochan recover",
    "after it was listed",
    "stalled",
    "silent",
]


@dataclass(frozen=True)
class Table:
    rows: tuple
    added_columns: frozenset = frozenset()


@dataclass(eq=False)
class Step(Command):
    """A state maps the names `t` and `u` to their tables. Only `t` is written."""

    using: str = "parquet"

    @property
    def writes(self):
        return self.kind not in ("read", "recover")

    def arguments(self):
        within = f"d IN ({', '.join(map(str, self.partitions))})"
        values = ", ".join(f"({d}, {self.value}, 0)" for d in self.partitions)
        key = "TBLPROPERTIES ('primary-key' = 'd,k')" if self.using == "paimon" else ""
        script = {
            "append": f"INSERT INTO t (d, k, v) VALUES {values}",
            "rewrite": f"INSERT OVERWRITE t (d, k, v) SELECT d, k, v + 1 FROM t WHERE {within}",
            "summarize": f"INSERT INTO t (d, k, v) SELECT {self.partitions[0]}, {self.value}, count(*) FROM t",
            "delete": f"DELETE FROM t WHERE {within} AND v % 2 = 0" if key else "DELETE FROM t",
            "alter": f"ALTER TABLE t ADD COLUMNS (c{self.value} INT)",
            "rename": "ALTER TABLE t RENAME TO u",
            "rename back": "ALTER TABLE u RENAME TO t",
            "drop": "DROP TABLE t",
            "create": f"CREATE TABLE t USING {self.using} PARTITIONED BY (d) {key} AS FROM (VALUES {values}) v(d, k, v)",
            "read": ROWS.format("t"),
        }
        return ["sql", "-c", script[self.kind]] if self.kind in script else ["recover"]

    def applied_to(self, state):
        """None if it would fail there."""
        new = [(d, self.value, 0) for d in self.partitions]
        if self.kind.startswith("rename"):
            old, name = ("t", "u") if self.kind == "rename" else ("u", "t")
            return {name: state[old]} if state.keys() == {old} else None
        if (self.kind == "create") == ("t" in state):
            return None
        if self.kind == "drop":
            return {name: table for name, table in state.items() if name != "t"}
        table = state.get("t", Table(()))
        rows = {
            "rewrite": [(d, k, v + (d in self.partitions)) for d, k, v in table.rows],
            "summarize": [*table.rows, (self.partitions[0], self.value, len(table.rows))],
            "delete": [r for r in table.rows if self.using == "paimon" and (r[0] not in self.partitions or r[2] % 2)],
            "alter": table.rows,
        }.get(self.kind, [*table.rows, *new])
        added = {f"c{self.value}"} if self.kind == "alter" else set()
        return state | {"t": Table(tuple(sorted(rows)), table.added_columns | added)}


def plan_round(choices, values, using, state):
    """What each of five threads does."""

    def choose(kinds, fault=""):
        partitions = sorted(choices.sample(PARTITIONS, choices.randint(1, 2)))
        at, delay = choices.randint(1, 50), choices.random() * 0.2
        return Step(choices.choice(kinds), partitions, next(values), fault, at, delay=delay, using=using)

    rows = ["append", "append", "rewrite", "rewrite", "summarize", "delete"]
    # A Paimon table in its usual place cannot be renamed.
    away, back = (["rename", "drop"], ["rename back"]) if using == "parquet" else (["drop"], [])
    first = ["alter", *away] if "t" in state else ["create"]
    some_fault = choices.choice(["", "", "kill", "pause"])
    return [
        [choose(rows, some_fault), choose(rows)],
        [choose(rows), choose(rows, choices.choice(["", "kill"]))],
        [choose(["alter", *rows]), choose(["create"])],
        [choose(first, choices.choice(["", "", "kill"])), choose(["create", *back])],
        [choose(["read"]), choose(["read", "recover"]), choose(["read"])],
    ]


def check(before, steps, after):
    story = "\n".join(map(str, [before, *steps, after]))
    for step in steps:
        [code] = step.codes
        killed = code == -signal.SIGKILL and step.fault == "kill"
        # DROP TABLE does not wait for a statement that is still reading.
        lost_its_files = "Cannot read" in step.said and any(
            other.kind == "drop" and other.may_have_landed and other.start < step.end and step.start < other.end
            for other in steps
        )
        refused = code == 1 and (lost_its_files or any(text in step.said for text in REFUSALS))
        assert code == 0 or killed or refused or (step.paused and code in (1, 3)), f"{step}\n\n{story}"
    writes = [step for step in steps if step.writes]

    def explains(history, read):
        return any("t" in state and state["t"].rows == read.rows for state in states_during(history, read, writes))

    reads = [step for step in steps if step.kind == "read" and step.succeeded]
    assert any(
        history[-1][0] == after and all(explains(history, read) for read in reads)
        for history in histories(before, [step for step in steps if step.may_have_landed])
    ), story


def settle(lake, store):
    if store.server:
        store.server.call("wait?in_flight=0")
    lake.run("recover")
    return {
        name: Table(tuple(lake.rows(ROWS.format(name))), frozenset(lake.column(f"DESCRIBE {name}")) - set("dkv"))
        for name in lake.column("SHOW TABLES")
    }


@on_disk_and_lab
@both_kinds
@pytest.mark.exhaustive
def test_some_serial_order_explains_all_that_is_seen(lake, store, using, request):
    """On disk the catalog is SQLite, and on the store it is the filesystem catalog."""
    lake.flags += [] if store.server else ["-olock-check-max-sleep=200ms"]
    choices, values, totals = random.Random(request.node.name + SEED), itertools.count(1), Counter()
    lake.run(*Step("create", list(PARTITIONS), using=using).arguments())
    state, deadline = settle(lake, store), time.monotonic() + SECONDS
    try:
        while totals["rounds"] < 4 or time.monotonic() < deadline:
            steps = run_threads(lake, plan_round(choices, values, using, state))
            before, state = state, settle(lake, store)
            check(before, steps, state)
            totals.update(["rounds", *(f"{step.kind} exit {step.codes[0]}" for step in steps)])
            if state.pop("u", None):
                lake.sql("DROP TABLE u")
            time.sleep(REST)
    finally:
        print(f"\n{request.node.name}", *(f"{count:7} {what}" for what, count in sorted(totals.items())), sep="\n")


@pytest.mark.parametrize(
    ("kind", "right", "wrong"),
    [
        ("rewrite", {"t": Table(((0, 0, 1), (0, 1, 0)))}, {"t": Table(((0, 0, 1),))}),
        ("alter", {"t": Table(((0, 0, 0), (0, 1, 0)), frozenset({"c2"}))}, {"t": Table(((0, 0, 0), (0, 1, 0)))}),
        ("rename", {"u": Table(((0, 0, 0), (0, 1, 0)))}, {"u": Table(((0, 0, 0),))}),
        ("drop", {}, {"t": Table(((0, 1, 0),))}),
    ],
)
def test_the_model_rejects_a_lost_change(kind, right, wrong):
    steps = [Step("append", [0], 1, start=1, end=3, codes=[0]), Step(kind, [0], 2, start=2, end=4, codes=[0])]
    check({"t": Table(((0, 0, 0),))}, steps, right)
    with pytest.raises(AssertionError):
        check({"t": Table(((0, 0, 0),))}, steps, wrong)
