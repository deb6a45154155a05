"""Loads a wheel's compiled module so that it uses the libraries beside it, whatever else the process has loaded."""

import ctypes
import os
from importlib.util import find_spec


def _load() -> None:
    module = find_spec("lochan._native")
    if module is None or module.origin is None:
        return
    if not os.path.isdir(os.path.join(os.path.dirname(module.origin), "_libs")):
        return
    # Deep binding would bypass a preloaded allocator, so one allocator would free memory that another allocated.
    in_use, usual = (ctypes.cast(ctypes.CDLL(name).malloc, ctypes.c_void_p).value for name in (None, "libc.so.6"))
    if in_use == usual:
        ctypes.CDLL(module.origin, os.RTLD_DEEPBIND)


_load()
