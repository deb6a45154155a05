"""Stopping lochan at a chosen request or system call."""

import json
import os
from dataclasses import replace

from tests.support.helpers import create, data_files, markers
from tools.prerequisites import need
from tools.program import BUILD

COMPLETE = "CompleteMultipartUpload"
OLD = [(0, "a"), (0, "b")]
NEW = [(1, "a"), (1, "b")]
BOTH = ["d=a", "d=b"]
FILL = "INSERT OVERWRITE t VALUES (0, 'a'), (0, 'b')"
OVERWRITE = "INSERT OVERWRITE t VALUES (1, 'a'), (1, 'b')"
APPEND = "INSERT INTO t VALUES (1, 'a'), (1, 'b')"
ROWS = "FROM t ORDER BY ALL"


def fill(lake, managed="true"):
    lake.sql(create("v INT, d STRING", "d", managed=managed) + FILL)


def shimmed(lake, how, nth, **settings):
    """lochan, going wrong at its nth system call. tests/shim/stop_at_call.cc describes the settings."""
    need("shim")
    shim = BUILD / "libstop_at_call.so"
    assert shim.exists(), "Run `./run setup shim`."
    settings |= {"under": lake.warehouse, "how": how, "at": nth}
    variables = {f"STOP_{name.upper()}": str(value) for name, value in settings.items()}
    preload = {
        "LD_PRELOAD": str(shim),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }
    return replace(lake, variables=lake.variables | variables | preload)


def has_paused(job):
    """Waits until the job has either paused or ended."""
    return os.waitid(os.P_PID, job.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED


def finish(job):
    """Its exit code, its rows and what it said."""
    out, said = job.communicate(timeout=600)
    return job.returncode, [tuple(json.loads(line).values()) for line in out.splitlines() if line[:1] == "{"], said


def kill(lab, job):
    job.kill()
    job.communicate()
    lab.call("faults", method="DELETE")
    lab.call("release", {"drop": True})
    lab.call("wait?in_flight=0")


def held_at(lake, lab, statement, action="hang", **rule):
    held = lab.call("stats")["held"]
    lab.fault(action, **{"nth": 1} | rule)
    job = lake.start("sql", "-c", statement)
    lab.wait_until_held(held + 1)
    return job


def crash_midway(lake, lab, statement=OVERWRITE):
    kill(lab, held_at(lake, lab, statement, op=COMPLETE, key="d=b/"))


def expire_uploads(store):
    for upload in store.client.list_multipart_uploads(Bucket=store.bucket)["Uploads"]:
        store.client.abort_multipart_upload(Bucket=store.bucket, Key=upload["Key"], UploadId=upload["UploadId"])


def recovered_state(lake, store, *flags):
    """The rows and markers after `lochan recover`, which must leave true statistics and nothing staged."""
    lake.run("recover", "t", *flags)
    sums = "coalesce(sum(record_count), 0)::INT AS r, coalesce(sum(file_count), 0)::INT AS f"
    *rows, counts = lake.rows(f'{ROWS}; SELECT {sums} FROM "t$partitions"')
    files = [path for path in data_files(store) if path.startswith("d=") and not path.endswith(".tmp")]
    # The filesystem catalog keeps no row counts.
    assert counts == (0 if "filesystem" in lake.flags else len(rows), len(files)), (counts, rows, files)
    assert store.staged() == []
    return rows, markers(store)
