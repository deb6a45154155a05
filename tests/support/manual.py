"""Extracts the manual's code blocks, and runs them."""

import re
import subprocess

from tools.program import BUILD, ROOT, clean_environment


def run_blocks(page, directory, variables=None):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    (directory / "examples").symlink_to(ROOT / "examples")
    (directory / "build").symlink_to(BUILD)
    script = "\n".join(block for block in blocks if "./run" not in block)
    environment = clean_environment() | (variables or {})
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
