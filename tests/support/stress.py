"""What the stress tests share.

In each round some commands run at once, and some of them are killed or paused. Then a serial order of the round's
writes must explain everything that was seen. The choices are seeded; the timing is the machine's. `pytest -s` shows the totals.

    LOCHAN_STRESS_SECONDS  how long each case runs, instead of two rounds
    LOCHAN_STRESS_REST     seconds to sleep after each round
    LOCHAN_STRESS_SEED     other choices
"""

import itertools
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from tests.support.crashes import finish, has_paused, shimmed

SECONDS = float(os.environ.get("LOCHAN_STRESS_SECONDS", "0"))
REST = float(os.environ.get("LOCHAN_STRESS_REST", "0"))
SEED = os.environ.get("LOCHAN_STRESS_SEED", "0")
SHORT_LEASES = ["-oheartbeat-lease=2s", "-olock-lease=1s"]
PAUSE_SECONDS = 3.5


@dataclass(eq=False)
class Command:
    """One command, with its retry if it has one. A model adds `writes`, `arguments()` and `applied_to(state)`."""

    kind: str
    partitions: list = field(default_factory=list)
    value: int = 0
    fault: str = ""
    fault_at: int = 0
    retries: bool = False
    delay: float = 0
    start: float = 0
    end: float = 0
    paused: bool = False
    codes: list = field(default_factory=list)
    rows: tuple = ()
    said: str = ""

    @property
    def succeeded(self):
        return self.codes[-1] == 0

    @property
    def may_have_landed(self):
        return self.writes and set(self.codes) != {1}


def run(lake, step):
    time.sleep(step.delay)
    named = lake.using("--commit-id", str(step.value)) if step.retries else lake
    # Only a job that is meant to stall has short leases, so that a busy machine stalls no other.
    leases = SHORT_LEASES if any(flag.startswith("-olock") for flag in lake.flags) else SHORT_LEASES[:1]
    first = shimmed(named, step.fault, step.fault_at).using(*leases) if step.fault else named
    step.start = time.monotonic()
    for attempt in [first, named] if step.retries else [first]:
        job = attempt.start(*step.arguments())
        if has_paused(job):
            step.paused = True
            time.sleep(PAUSE_SECONDS)
            job.send_signal(signal.SIGCONT)
        code, rows, said = finish(job)
        step.codes.append(code)
        step.rows, step.said = tuple(rows), step.said + said
    step.end = time.monotonic()


def run_threads(lake, threads):
    with ThreadPoolExecutor(len(threads)) as pool:
        list(pool.map(lambda thread: [run(lake, step) for step in thread], threads))
    return list(itertools.chain(*threads))


def histories(state, waiting, done=()):
    """Each order that the clock allows, as its states, each with the writes that led to it."""
    here = [(state, done)]
    if not any(write.succeeded for write in waiting):
        yield here
    for write in waiting:
        earlier = [other for other in waiting if other.end < write.start]
        after = write.applied_to(state)
        if after is not None and not any(other.succeeded for other in earlier):
            rest = [other for other in waiting if other is not write and other not in earlier]
            yield from (here + later for later in histories(after, rest, (*done, write)))


def states_during(history, look, writes):
    """Those that could stand while `look` ran."""
    return [
        state
        for state, done in history
        if all(write in done for write in writes if write.succeeded and write.end < look.start)
        and all(write.start < look.end for write in done)
    ]
