"""Chooses the cases of the default tier, and reports what it leaves out. With `--all`, every case runs.

Of a parametrized test, the default tier runs enough cases for each value of each parameter to occur once, and not
every combination. Stores, file formats and catalogs are left out of that count: the stores and formats rotate over the
chosen cases, and the catalog is the first one listed. The markers in MARKERS change the choice for a test.
"""

import os
import zlib
from collections import Counter, defaultdict

import pytest

MARKERS = {
    "exhaustive": "runs only with --all",
    "one_case": "is slow, so the default tier runs only one of its cases",
    "each_store": "the default tier runs it on each of its stores",
    "each_catalog": "the default tier runs it on each of its catalogs, not only on the first",
}
ROTATED = {"store", "file_format"}
CATALOGS = {"catalog", "shared_catalog"}
LEFT_OUT = "not in the default tier; `./run test --all` runs them"


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="run every case, not only the default tier")


def pytest_configure(config):
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


@pytest.hookimpl(trylast=True)  # After -k, so that a case that is asked for by name runs.
def pytest_collection_modifyitems(config, items):
    if config.getoption("--all"):
        return
    cases_by_test = defaultdict(list)
    for item in items:
        if not item.get_closest_marker("skip"):
            cases_by_test[item.path, item.originalname].append(item)
    for cases in cases_by_test.values():
        chosen = default_cases(cases)
        for case in cases:
            if case not in chosen:
                case.add_marker(pytest.mark.skip(reason=LEFT_OUT))


def pytest_terminal_summary(terminalreporter):
    """One line for each reason to skip. pytest's own summary has one for each test."""
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{count} skipped: {reason.removeprefix('Skipped: ')}", yellow=True)


def default_cases(cases):
    """Those of one test's cases that the default tier runs. The choice is the same in every run."""
    cases = [case for case in cases if not case.get_closest_marker("exhaustive")]
    if len(cases) < 2:
        return cases
    test = cases[0]
    if not test.get_closest_marker("each_catalog") and "LOCHAN_TEST_CATALOGS" not in os.environ:
        first_catalog = {value for value in values_of(test) if value[0] in CATALOGS}
        cases = [case for case in cases if first_catalog <= values_of(case)]
    # Ties go to the earliest case. Ordering by a hash makes different tests start on different stores and formats.
    values = {case: values_of(case) for case in sorted(cases, key=lambda case: zlib.crc32(case.name.encode()))}
    if test.get_closest_marker("one_case"):
        return list(values)[:1]
    unused = set().union(*values.values())
    rotated = ROTATED - {"store"} if test.get_closest_marker("each_store") else ROTATED
    required = {value for value in unused if value[0] not in rotated}
    chosen = []
    while required or not chosen:
        best = max(values, key=lambda case: (len(values[case] & required), len(values[case] & unused)))
        chosen.append(best)
        required -= values[best]
        unused -= values[best]
    return chosen


def values_of(case):
    """Each parameter's name with its value. Values need not be hashable, so all but text go by their identity."""
    return {(name, value if isinstance(value, str) else id(value)) for name, value in case.callspec.params.items()}
