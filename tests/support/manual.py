"""Extracts the manual's code blocks, and runs them."""

import re
import subprocess

from tools.program import BUILD, ROOT, clean_environment

PAGES = ["README.md", *(str(page.relative_to(ROOT)) for page in (ROOT / "docs").rglob("*.md"))]


def run_blocks(page, directory, variables=None):
    """What the page's `sh` blocks print, in one shell. `bash` blocks are not run."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    (directory / "examples").symlink_to(ROOT / "examples")
    (directory / "build").symlink_to(BUILD)
    script = "\n".join(blocks)
    environment = clean_environment() | {"TMPDIR": str(directory)} | (variables or {})
    environment["PATH"] = f"{BUILD}:{environment['PATH']}"
    done = subprocess.run(
        ["bash", "-eu", "-c", script], cwd=directory, env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def python_blocks(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


def promised(page):
    return "".join(re.findall(r"```text\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
