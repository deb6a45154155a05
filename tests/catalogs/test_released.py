"""Warehouses that each release wrote open whole, and take writes."""

import json
import tarfile

import pytest

from tests.history.helpers import version_made
from tests.support.outside_data import outside_data
from tools.program import Lochan


@pytest.fixture(params=["sqlite", "filesystem"])
def releases(request, tmp_path):
    """For each release, its warehouse and the rows that it read there."""
    opened = []
    for archive in sorted(outside_data("released").glob("*.tar.gz")):
        name = archive.name.removesuffix(".tar.gz")
        with tarfile.open(archive) as files:
            files.extractall(tmp_path / name, filter="data")
        flags = ["--catalog", "filesystem"] if request.param == "filesystem" else []
        lake = Lochan(str(tmp_path / name / request.param), flags)
        lake.run("recover", "sales.crashed", "--older-than", "0s")
        opened.append((lake, json.loads(archive.with_name(f"{name}.json").read_text())[request.param]))
    assert opened
    return opened


def test_every_query_gives_the_rows_that_it_gave(releases):
    for lake, answers in releases:
        assert {query: [list(row) for row in lake.rows(query)] for query in answers} == answers


def test_every_table_gains_a_history(releases):
    for lake, answers in releases:
        for table in lake.column("SHOW TABLES IN sales"):
            version = version_made(lake, f"DELETE FROM sales.{table}")
            query = f"SELECT * FROM sales.{table} ORDER BY ALL"
            assert lake.rows(query) == []
            lake.sql(f"RESTORE TABLE sales.{table} TO VERSION AS OF {version - 1}")
            assert [list(row) for row in lake.rows(query)] == answers[query]


def test_every_table_is_rewritten_from_itself_altered_and_dropped(releases):
    for lake, answers in releases:
        for table in lake.column("SHOW TABLES IN sales"):
            query = f"SELECT * FROM sales.{table} ORDER BY ALL"
            lake.sql(f"INSERT OVERWRITE sales.{table} FROM sales.{table}")
            lake.sql(f"ALTER TABLE sales.{table} SET TBLPROPERTIES ('target-file-size' = '1 mb')")
            assert [list(row) for row in lake.rows(query)] == answers[query]
        lake.sql("DROP DATABASE sales CASCADE")
        assert lake.column("SHOW DATABASES") == ["default"]
