"""Runs the commands of docs/tutorial.md."""

from tests.support.manual import promised, run_blocks
from tools.program import ROOT

PAGE = "docs/tutorial.md"


def examples():
    return {path: path.read_bytes() for path in (ROOT / "examples").rglob("*") if path.is_file()}


def test_the_page_prints_what_it_says_and_leaves_the_examples_alone(tmp_path):
    before = examples()
    assert run_blocks(PAGE, tmp_path, {"TMPDIR": str(tmp_path)}) == promised(PAGE)
    assert examples() == before
