"""Stops a write, or its recovery, at step 1, 2, ... N, and checks what each stop leaves."""

import contextlib
import io
import itertools
import re
import shutil
import signal
import sqlite3
import subprocess
from dataclasses import dataclass

import pyarrow.parquet as pq

from tests.support.crashes import APPEND, BOTH, FILL, NEW, OLD, OVERWRITE, ROWS, finish, kill, recovered_state, shimmed
from tests.support.helpers import T, create, data_files, markers, seed

KILLED = -signal.SIGKILL
# Each write's rows and markers afterwards.
WRITES = {
    "append": (APPEND, (OLD + NEW, BOTH)),
    "overwrite": (OVERWRITE, (NEW, BOTH)),
    "update": ("UPDATE t SET v = 1", (NEW, BOTH)),
    "delete": ("DELETE FROM t WHERE v = 0 AND d = 'a'", (OLD[1:], ["d=b"])),
    "merge": (
        "MERGE INTO t USING (VALUES (1, 'a'), (2, 'c')) s(v, d) ON t.d = s.d WHEN MATCHED THEN UPDATE SET * "
        "WHEN NOT MATCHED THEN INSERT * WHEN NOT MATCHED BY SOURCE THEN DELETE",
        ([(1, "a"), (2, "c")], ["d=a", "d=c"]),
    ),
    "replace where": ("INSERT INTO t REPLACE WHERE v < 5 VALUES (1, 'a'), (1, 'b')", (NEW, BOTH)),
    "replace table": (
        "CREATE OR REPLACE TABLE t AS FROM (VALUES (1::BIGINT, 'a'), (1, 'b')) s(v, d)",
        (NEW, BOTH),
    ),
    "restore": ("RESTORE TABLE t TO VERSION AS OF 1", (NEW, BOTH)),
    "optimize": ("OPTIMIZE t ORDER BY (v)", (OLD, BOTH)),
    "widen": ("ALTER TABLE t ALTER COLUMN v TYPE BIGINT", (OLD, BOTH)),
    "constrain": ("ALTER TABLE t ADD CONSTRAINT small CHECK (v < 5)", (OLD, BOTH)),
    "vacuum": ("VACUUM t RETAIN 0 HOURS", (OLD, BOTH)),
    "drop range": ("ALTER TABLE t DROP PARTITION (d < 'b')", (OLD[1:], ["d=b"])),
    "truncate": ("TRUNCATE TABLE t", ([], [])),
    "drop": ("ALTER TABLE t DROP PARTITION (d = 'a')", (OLD[1:], ["d=b"])),
}
# These commit by the same steps as "update", "widen" or "drop", which also meet errors.
ONLY_KILLED = {"merge", "replace where", "replace table", "optimize", "drop range"}
BEFORE = (OLD, BOTH)
RANDOM_NAME = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}(-[0-9a-f]{12})?")


@dataclass
class Aftermath:
    read: list | None  # What a reader got before recovery, unless it was refused.
    recovered: tuple


def fill_twice(lake, managed="true"):
    """Version 1 has NEW, and version 2 has OLD."""
    lake.sql(f"{create('v INT, d STRING', 'd', managed=managed)} {OVERWRITE}; {FILL}")


class Scene:
    """A filled table `t`, which can be put back as it was."""

    def __init__(self, lake, store, tmp_path):
        self.lake, self.store, self.catalog_path = lake, store, tmp_path / "catalog.db"
        self.files = {path: store.get(path) for path in store.files()}
        self.saved_catalog = sqlite3.connect(":memory:")
        with self.catalog() as catalog:
            catalog.backup(self.saved_catalog)
        self.examined = {}

    def catalog(self):
        return contextlib.closing(sqlite3.connect(self.catalog_path))

    def restore(self):
        with self.catalog() as catalog:
            self.saved_catalog.backup(catalog)
        if self.store.server:
            self.store.server.reset(data=True)
        else:
            shutil.rmtree(self.store.root)
        for path, data in self.files.items():
            if self.store.server:
                seed(self.store, [path], data)
            else:
                self.store.put(path, data)

    def fingerprint(self):
        """All that the store and the catalog hold, but for random names and times."""
        # Nothing reads a temporary file, so its size is of no account.
        found = [(path, 0 if path.endswith(".tmp") else size) for path, size in self.store.files().items()]
        found += [(key, "staged") for key in self.store.staged()]
        if not self.store.server:
            found += [(str(path), "directory") for path in self.store.root.rglob("*/")]
        lines = [f"{path if path in self.files else RANDOM_NAME.sub('*', path)} {size}" for path, size in found]
        with self.catalog() as catalog:
            lines += [re.sub(r"\d{13}", "*", line) for line in catalog.iterdump() if line.startswith("INSERT")]
        return tuple(sorted("locked" if "_locks" in line else line for line in lines))

    def examine(self, new):
        """Many stops leave the same thing behind, which is read and recovered only once."""
        key = self.fingerprint()
        if key not in self.examined:
            self.check_what_other_engines_see(new[0])
            self.check_wait()
            code, rows, said = finish(self.lake.using("-ocommit-wait-timeout=0s").start("sql", "-c", ROWS))
            assert rows in (OLD, new[0]) if code == 0 else "lochan recover" in said, f"a reader got {rows} {said}"
            # A dead job is known by its process, but its lock only by its lease.
            impatient = ["--older-than", "0s"] if "locked" in key else []
            self.examined[key] = Aftermath(None if code else rows, recovered_state(self.lake, self.store, *impatient))
        return self.examined[key]

    def check_what_other_engines_see(self, new_rows):
        rows = sorted(
            (value, path[len("d=")])
            for path in data_files(self.store)
            if path.endswith(".parquet")
            for value in pq.ParquetFile(io.BytesIO(self.store.get(f"{T}/{path}"))).read()["v"].to_pylist()
        )
        assert set(rows) <= set(OLD) or set(rows) <= set(new_rows), "old rows beside their replacements"
        assert "d=a" not in markers(self.store) or rows in (OLD, new_rows), "a marker beside half a commit"

    def check_wait(self):
        log = self.store.files(f"{T}/_lochan/log")
        records = [name for name in log if name.endswith(".commit") and name.replace("commit", "closed") not in log]
        if "d=a" in markers(self.store) and any(b"d=a" in self.store.get(f"{T}/_lochan/log/{r}") for r in records):
            assert finish(self.lake.start("wait", "t", "d=a", "--timeout", "0"))[0] in (1, 124)


def stop_at_request(lake, lab, how, nth, *arguments):
    lab.fault("hang_after" if how == "kill" else how, nth=nth, times=0 if how == "error" else 1)
    job = lake.using("-ostorage.max-attempts=1", "-ocommit-retry-timeout=0s").start(*arguments)
    while True:
        try:
            _, said = job.communicate(timeout=0.02 if how == "kill" else None)
            break
        except subprocess.TimeoutExpired:
            if lab.call("stats")["held"]:
                kill(lab, job)
                return KILLED, "", True
    [rule] = lab.call("faults")
    lab.heal()
    return job.returncode, said, rule["seen"] >= nth


def stop_at_call(lake, directory, how, nth, *arguments):
    log = directory / "calls"
    log.write_text("")
    code, _, said = finish(shimmed(lake, how, nth, log=log).start(*arguments))
    return code, said, "stop" in log.read_text().splitlines()


def stop_write_everywhere(scene, write, hows, stop_at):
    """`stop_at(how, nth, *arguments)` gives the exit code, what was said, and whether that step came."""
    statement, new = WRITES[write]
    for how in ["kill"] if write in ONLY_KILLED else hows:
        for nth in itertools.count(1):
            scene.restore()
            code, said, reached = stop_at(how, nth, "sql", "-c", statement)
            with noting(f"{how} at step {nth}: exit code {code}, {said}"):
                left = scene.examine(new)
                assert left.recovered in {0: [new], 1: [BEFORE], 3: [BEFORE, new], KILLED: [BEFORE, new]}[code]
                assert left.read in (None, OLD, left.recovered[0]), "recovery undid what a reader had seen"
                if code == 0:
                    assert left.read == new[0] or (left.read in (None, OLD) and "readers may be refused" in said)
                if code == 1:
                    assert left.read == OLD and re.search("Nothing was|Cannot ", said)
                if code == 3:
                    assert "unknown" in said and "lochan recover" in said
            if not reached:
                break
        assert code == 0 and nth > 8
    outcomes = [left.recovered for left in scene.examined.values()]
    assert BEFORE in outcomes and new in outcomes


def stop_recovery_everywhere(scene, crash, expected, hows, stop_at):
    """`crash()` leaves an overwrite open, which must come to `expected` however its recovery is stopped."""
    for how in hows:
        for nth in itertools.count(1):
            scene.restore()
            crash()
            code, said, reached = stop_at(how, nth, "recover", "t")
            with noting(f"{how} at step {nth}: exit code {code}, {said}"):
                left = scene.examine(WRITES["overwrite"][1])
                assert left.recovered == expected and left.read in (None, expected[0])
                assert code in (0, 1, 3, KILLED) and (code != 0 or left.read == expected[0])
            if not reached:
                break
        assert code == 0 and nth > 8


@contextlib.contextmanager
def noting(note):
    try:
        yield
    except Exception as error:
        error.add_note(note)
        raise
