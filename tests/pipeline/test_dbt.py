"""Runs each file of dbt_suite/ with pytest in dbt's environment."""

import json
import re
from pathlib import Path

import pytest

from tests.pipeline.helpers import run
from tools.program import ROOT

SUITE = Path(__file__).with_name("dbt_suite")
PARTS = sorted(file.stem for file in SUITE.glob("*.py") if file.stem not in ("__init__", "fixtures"))


@pytest.mark.parametrize("file_format", ["parquet", "paimon", "iceberg"])
@pytest.mark.parametrize("part", PARTS)
def test_the_adapter(part, file_format, tmp_path):
    alone = ["--noconftest", "--config-file=/dev/null", f"--rootdir={ROOT}", "-pno:cacheprovider"]
    plugins = ["-pdbt.tests.fixtures.project", "-ptests.pipeline.dbt_suite.fixtures"]
    output = ["-q", "--tb=short", "--disable-warnings", f"--basetemp={tmp_path}/cases"]
    said = run(tmp_path, "pytest", *alone, *plugins, *output, f"--file-format={file_format}", SUITE / f"{part}.py")
    print(said)
    assert re.search(r"\d+ passed", said) and "skipped" not in said


def start_project(lake, shared_catalog, using, tmp_path):
    target = {
        "type": "lochan",
        "warehouse": lake.warehouse,
        "catalog": shared_catalog[1] if shared_catalog else None,
        "options": dict(flag.removeprefix("-o").split("=", 1) for flag in shared_catalog[2:]),
        "schema": "shop",
        "file_format": using,
    }
    (tmp_path / "profiles.yml").write_text(json.dumps({"shop": {"target": "t", "outputs": {"t": target}}}))
    (tmp_path / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
    (tmp_path / "models").mkdir()


@pytest.mark.on_shared_catalogs
@pytest.mark.one_case
@pytest.mark.parametrize("using", ["parquet", "iceberg"])
def test_views_and_rebuilds_work_in_a_catalog(lake, shared_catalog, using, tmp_path):
    start_project(lake, shared_catalog, using, tmp_path)
    (tmp_path / "models/t.sql").write_text("{{ config(materialized='table') }} select {{ var('n') }} as n")
    (tmp_path / "models/v.sql").write_text("select 10 * n as n from {{ ref('t') }}")

    for command in ["run", "--vars=n: 1"], ["run", "--vars=n: 2"], ["docs", "generate", "--vars=n: 2"]:
        run(tmp_path, "dbt", *command, variables=lake.variables)

    assert lake.column("FROM shop.v") == [20]
    described = json.loads((tmp_path / "target/catalog.json").read_text())["nodes"].values()
    assert sorted(node["metadata"]["type"] for node in described) == ["BASE TABLE", "VIEW"]


@pytest.mark.on_shared_catalogs
@pytest.mark.one_case
@pytest.mark.parametrize("using", ["parquet", "iceberg"])
def test_a_table_that_cannot_become_a_view_stays_in_a_catalog(lake, shared_catalog, using, tmp_path):
    start_project(lake, shared_catalog, using, tmp_path)
    lake.sql(f"CREATE DATABASE shop; CREATE TABLE shop.t USING {using} AS SELECT 1 AS n")
    (tmp_path / "models/t.sql").write_text("select n from shop.t")

    with pytest.raises(AssertionError, match=r"a view cannot read the table it replaces|Drop it by hand"):
        run(tmp_path, "dbt", "run", variables=lake.variables)

    assert lake.column("FROM shop.t") == [1]


def test_the_manuals_example_builds(lake, tmp_path):
    blocks = re.findall(
        r"```(?:yaml|sql)\n(?:#|--) (\S+)\n(.*?)```", (ROOT / "docs/guides/dbt.md").read_text(), re.DOTALL
    )
    (tmp_path / "models").mkdir()
    for name, text in blocks:
        (tmp_path / name).write_text(text.replace("warehouse: lake", f"warehouse: {lake.warehouse}"))
    (tmp_path / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
    lake.sql(f"CREATE DATABASE shop; CREATE TABLE shop.orders AS FROM '{ROOT}/examples/orders.csv'")

    for _ in range(2):
        run(tmp_path, "dbt", "build")

    assert lake.rows("SELECT dt, orders FROM analytics.daily ORDER BY dt") == [
        ("2026-05-01", 3),
        ("2026-05-02", 3),
        ("2026-05-03", 2),
    ]
