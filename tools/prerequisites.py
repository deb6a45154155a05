"""Sets up a peer, a server or a build target at its first use, so that one test file pays only for what it needs."""

from __future__ import annotations

import functools
import importlib
import os
import subprocess

from tools.program import ROOT

# Copied at import, since some callers replace the environment while they start a peer.
_ENVIRONMENT = dict(os.environ)


@functools.cache
def need(name: str) -> None:
    """Runs `./run setup NAME`, if `./run test` left that to the tests. Otherwise what is installed is used as it is."""
    if "LOCHAN_SET_UP_ON_DEMAND" not in _ENVIRONMENT:
        return
    done = subprocess.run(
        [ROOT / "run", "setup", name], env=_ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if done.returncode != 0:
        raise RuntimeError(f"`./run setup {name}` failed:\n{done.stdout}")
    importlib.invalidate_caches()
