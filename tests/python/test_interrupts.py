"""Ctrl-C during a call from Python."""

import signal

import pytest

from tests.python.helpers import frame, make_table, rows_of, start_python
from tests.support.crashes import COMPLETE
from tests.support.helpers import on_lab

ENDLESS = "SELECT range FROM range(100000000000000) WHERE range < 9000000 OR hash(range) = 1"
REPORT = """
    import threading
    threading.Timer(0.3, lambda: print("calling", flush=True)).start()
    try:
        try:
            {}
        except OSError:  # Another library's name for it. The interrupt must still follow.
            threading.Event().wait(60)
    except (KeyboardInterrupt, SystemExit) as stop:
        print(type(stop).__name__, isinstance(stop.__cause__, lochan.NotPublishedError))
    print(py.sql("SELECT 42").to_arrow()[0][0])
"""


def interrupted(lake, call, stop=signal.SIGINT):
    process = start_python(lake, REPORT.format(call))
    assert process.stdout.readline() == "calling\n"
    process.send_signal(stop)
    return process.communicate(timeout=120)[0].split()


@pytest.mark.parametrize(
    "call",
    [
        "py.table('t').wait('d=a')",
        f"py.sql('{ENDLESS}').to_arrow()",
        f"py.sql('INSERT INTO t SELECT 1, 2 FROM ({ENDLESS})')",
    ],
    ids=["wait", "query", "insert"],
)
def test_ctrl_c_stops_a_call_and_the_lake_lives_on(py, lake, call):
    t = make_table(py)
    assert interrupted(lake, call) == ["KeyboardInterrupt", "True", "42"]
    assert rows_of(t.scan()) == []


@pytest.mark.parametrize(
    "call",
    [
        f"pa.RecordBatchReader.from_stream(py.sql('{ENDLESS}')).read_all()",
        "py.table('t').append(pa.RecordBatchReader.from_batches(pa.schema([('d', pa.string())]), iter(lambda: __import__('time').sleep(999), 0)))",
    ],
    ids=["out", "in"],
)
def test_ctrl_c_passes_through_a_stream(py, lake, call):
    make_table(py)
    assert interrupted(lake, call)[::2] == ["KeyboardInterrupt", "42"]


def test_a_programs_own_handler_stops_a_call(py, lake):
    make_table(py)
    call = "import signal; signal.signal(signal.SIGTERM, lambda *_: sys.exit(1)); py.table('t').wait('d=a')"
    assert interrupted(lake, call, signal.SIGTERM) == ["SystemExit", "True", "42"]


@on_lab
def test_a_commit_past_its_point_of_no_return_is_finished_and_says_so(py, lake, lab):
    t = make_table(py)
    t.append(frame((0, "a")))
    lab.fault("hang", op=COMPLETE)
    script = """
        import signal
        def stop(*_):
            print("heard", flush=True)
            raise KeyboardInterrupt
        signal.signal(signal.SIGINT, stop)
        try:
            py.table("t").overwrite(pa.table({"v": [1], "d": ["a"]}))
        except KeyboardInterrupt as stopped:
            print(stopped.__cause__)
    """
    process = start_python(lake, script)
    lab.wait_until_held()
    process.send_signal(signal.SIGINT)
    assert process.stdout.readline() == "heard\n"
    lab.heal()
    out, said = process.communicate(timeout=120)
    assert out == "None\n"
    assert "the write to default.t is published" in said
    assert rows_of(t.scan()) == [(1, "a")]
