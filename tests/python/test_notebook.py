"""What a notebook shows."""

import sys
import textwrap

import pyarrow as pa
import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

from tests.python.helpers import frame, make_table, run_python
from tools.program import BUILD

MARKUP = "<script>alert(1)</script>"
# The frame ends only once a progress line has named the rows written, so the test does not depend on timing.
LONG_WRITE = """
    import threading
    from lochan import _progress
    _progress.DELAY_SECONDS = 0
    shown, show = [], _progress._ProgressLine._show
    def record(line, formats):
        shown.append((threading.current_thread(), formats["text/plain"]))
        show(line, formats)
    _progress._ProgressLine._show = record
    batch = pa.record_batch({"v": [1] * 1000, "d": ["a"] * 1000})
    def batches():
        while not any("writing rows" in text for _, text in shown):
            yield batch
    py.table("t").append(pa.RecordBatchReader.from_batches(batch.schema, batches()))
    {thread for thread, _ in shown} == {threading.current_thread()}
"""


class Kernel(KernelManager):
    kernel_spec = KernelSpec(argv=[sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"])


@pytest.fixture
def run_cell(lake, tmp_path):
    """Runs code in a real kernel, in which `py` is connected. Gives the kind and the formats of each output."""
    kernel = Kernel(connection_file=str(tmp_path / "kernel.json"))
    kernel.start_kernel(env=lake.environment() | {"PYTHONPATH": str(BUILD / "python"), "IPYTHONDIR": str(tmp_path)})
    client = kernel.client()
    client.start_channels()

    def run(code):
        messages = []
        reply = client.execute_interactive(textwrap.dedent(code), output_hook=messages.append, timeout=300)
        assert reply["content"]["status"] == "ok", reply["content"]
        return [(one["msg_type"], one["content"]["data"]) for one in messages if "data" in one["content"]]

    try:
        client.wait_for_ready(timeout=300)
        run(f"import lochan, pyarrow as pa\npy = lochan.connect({lake.warehouse!r})")
        yield run
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


def test_a_kernel_shows_progress_and_rows(py, run_cell):
    make_table(py)
    *progress, (_, on_callers_thread) = run_cell(LONG_WRITE)
    assert [kind for kind, _ in progress] == ["display_data"] + ["update_display_data"] * (len(progress) - 1)
    assert any("writing rows" in formats["text/html"] for _, formats in progress)
    assert progress[-1][1]["text/html"] == ""
    assert on_callers_thread["text/plain"] == "True"
    for code in ("py.table('t')", "py.table('t').scan(where='v = 1')", "py.sql('FROM t')"):
        assert run_cell(code)[-1][1]["text/html"].count("<tr><td>1</td><td>a</td></tr>") == 20


def test_a_script_shows_no_progress(py, lake):
    make_table(py)
    script = """
        import IPython
        lochan._progress.DELAY_SECONDS = 0
        print(py.sql("INSERT INTO t SELECT 1, 'a' FROM range(5000000)").write.rows)
    """
    assert run_python(lake, script) == "5000000\n"


def test_showing_a_result_does_not_use_it_up(py):
    for count, note in (
        (0, "0 rows"),
        (20, "20 rows"),
        (21, "The first 20 of 21 rows"),
        (9000000, "The first 20 rows"),
    ):
        result = py.sql(f"FROM range({count})")
        shown = result._repr_html_()
        assert (shown.count("<td>"), result._repr_html_()) == (min(count, 20), shown)
        assert f">{note}.<" in shown
        assert pa.table(result).num_rows == count
        assert "streamed already" in result._repr_html_()


def test_the_rows_of_a_task_are_shown_and_kept(py):
    t = make_table(py)
    t.append(frame((1, "a")))
    result = py.read(t.scan().tasks()[0])
    assert "<td>1</td><td>a</td>" in result._repr_html_()
    assert result.to_arrow().num_rows == 1
    assert "<td>1</td><td>a</td>" in result._repr_html_()


def test_names_and_values_are_escaped(py):
    py.sql(f"CREATE TABLE t (v STRING, `{MARKUP}` STRING) USING iceberg PARTITIONED BY (`{MARKUP}`)")
    py.sql("INSERT INTO t VALUES (:v, 'a')", {"v": MARKUP})
    streamed = py.sql("FROM t")
    pa.table(streamed)
    for shown in (py.table("t"), py.table("t").scan(), py.sql(f"SELECT {{'{MARKUP}': 1}}"), streamed):
        assert "<script" not in shown._repr_html_()
        assert "&lt;script&gt;" in shown._repr_html_()


def test_wide_long_and_odd_values_are_bounded(py):
    more = ", ".join(map(str, range(100)))
    shown = py.sql(f"SELECT repeat('x', 100000) AS x, NULL, 'NULL', DATE '20000-01-01', {more}")._repr_html_()
    assert "<td><i>NULL</i></td><td>NULL</td>" in shown
    assert "the first 50 of 104 columns" in shown
    assert len(shown) < 5000


def test_a_write_shows_its_summary(py):
    make_table(py, "paimon")
    assert "Wrote 2 rows in 1 file to default.t." in py.sql("INSERT INTO t VALUES (1, 'a'), (2, 'a')")._repr_html_()
    assert "1 updated" in py.sql("UPDATE t SET v = 3 WHERE v = 1")._repr_html_()
