"""Paimon tables that other engines wrote, with the rows that they are known to hold."""

import base64
import json

import pytest

from tests.support.helpers import on_every_store
from tests.support.outside_data import outside_data
from tests.support.paimon_helpers import assert_same_rows
from tools.paimon_peers import parse_type


@pytest.fixture
def cases():
    found = json.loads((outside_data("paimon") / "expected.json").read_text())
    assert found
    return found


@pytest.fixture
def warehouse(cases, store):
    data = outside_data("paimon")
    for file in data.glob("*.db/**/*"):
        if file.is_file():
            store.put(str(file.relative_to(data)), file.read_bytes())
    return store.url


def check(case, found):
    what = f"{case['table']} at snapshot {case['snapshot']}"
    fields = [
        {"name": name, "type": parse_type(kind)} for name, kind in zip(case["columns"], case["types"], strict=True)
    ]
    expected = [
        [
            base64.b64encode(bytes.fromhex(value)).decode() if kind == "BYTES" and value else value
            for kind, value in zip(case["types"], row, strict=True)
        ]
        for row in case["rows"]
    ]
    assert all(list(record) == case["columns"] for record in found), what
    assert_same_rows(fields, found, expected, what)


@on_every_store
def test_every_read_by_location(lake, warehouse, cases):
    for case in cases:
        version = "" if case["snapshot"] is None else f", snapshot_id = {case['snapshot']}"
        check(case, lake.records(f"FROM paimon_scan('{warehouse}/{case['table'].replace('.', '.db/')}'{version})"))


@pytest.mark.usefixtures("warehouse")
def test_every_read_through_the_filesystem_catalog(lake, cases):
    lake = lake.using("--catalog", "filesystem")
    for case in cases:
        version = "" if case["snapshot"] is None else f" VERSION AS OF {case['snapshot']}"
        check(case, lake.records(f"FROM {case['table']}{version}"))
