"""Writers that are killed at random, beside readers. The choices are seeded; the timing is the machine's."""

import json
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

from tests.helpers import create, data_files, markers, on_disk_and_lab

STEPS = int(os.environ.get("LOCHAN_STRESS_STEPS", "10"))
WIDTH = 20
# Overwrites fill the partitions below WIDTH with one value. Each append adds one value to the WIDTH above.
GROUPS = f"SELECT d >= {WIDTH} AS appended, v, count(*) AS n FROM t GROUP BY ALL"


def check(groups):
    assert all(count == WIDTH for _, _, count in groups), groups
    assert sum(not appended for appended, _, _ in groups) == 1, groups


@on_disk_and_lab
def test_kills_never_show_half_a_commit_or_repeat_an_append(lake, with_sqlite, store):
    lake.flags.append("-olock.enabled=false")
    start = time.monotonic()
    lake.sql(create("v INT, d INT", "d") + f"INSERT INTO t SELECT -1, range FROM range({WIDTH})")
    longest = 2 * (time.monotonic() - start)

    def write(seed):
        choices, appended = random.Random(seed), []
        for value in range(seed * STEPS, (seed + 1) * STEPS):
            appends = choices.random() < 0.5
            statement = (
                f"INSERT INTO t SELECT {value}, range FROM range({WIDTH}, {2 * WIDTH})"
                if appends
                else f"INSERT OVERWRITE t SELECT {value}, range FROM range({WIDTH})"
            )
            named = lake.using("--commit-id", str(value))
            with named.start("sql", "-c", statement) as job:
                time.sleep(choices.random() * longest)
                job.kill()
            if appends:
                named.sql(statement)
                appended.append(value)
        return appended

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, seed) for seed in range(3)]
        while not all(writer.done() for writer in writers):
            reader = lake.start("sql", "-c", GROUPS)
            out, said = reader.communicate()
            if reader.returncode == 0:
                check([tuple(json.loads(line).values()) for line in out.splitlines()])
            else:
                assert "lochan recover" in said or ".parquet" in said, said
        expected = sorted(value for writer in writers for value in writer.result())

    if store.server:
        store.server.call("wait?in_flight=0")
    lake.run("recover")
    groups = lake.rows(GROUPS)
    check(groups)
    assert sorted(value for appended, value, _ in groups if appended) == expected
    assert lake.column('SELECT sum(record_count)::INT FROM "t$partitions"') == [len(data_files(store))]
    assert len(markers(store)) == 2 * WIDTH and store.staged() == []
