"""Runs the commands that the manual shows, and follows its links."""

import re

import pytest

from tests.support.manual import PAGES, promised, run_blocks
from tools import clouds
from tools.program import ROOT
from tools.servers import BUCKET

# These examples are not shell commands. The file named runs them.
TESTED_ELSEWHERE = {
    "docs/guides/airflow.md": "tests/pipeline/test_airflow_tasks.py",
    "docs/guides/datafusion.md": "tests/python/test_datafusion.py",
    "docs/guides/dbt.md": "tests/pipeline/test_dbt.py",
    "docs/guides/flink.md": "tests/engines/test_flink.py",
    "docs/guides/installing.md": "tests/packages/test_packages.py",
    "docs/guides/python.md": "tests/python/test_lake.py",
    "docs/guides/spark.md": "tests/engines/test_spark.py",
}
NOTHING_TO_RUN = {
    "docs/README.md",
    "docs/alternatives.md",
    "docs/benchmarks.md",
    "docs/glossary.md",
    "docs/reference/differences.md",
    "docs/reference/options.md",
    "docs/reference/support.md",
    "docs/results.md",
    *(page for page in PAGES if page.startswith("docs/internals/")),
}


def stand_ins_for(page, fixture):
    """The variables that lead a page about a cloud to servers on loopback."""
    match page.removeprefix("docs/guides/"):
        case "object-stores.md" | "aws.md":
            return fixture("lab").environment()
        case "azure.md":
            return clouds.AzureLab(fixture("lab").endpoint, "myaccount").environment()
        case "google-cloud.md":
            return clouds.GoogleLab(fixture("lab").endpoint).environment()
        case "hive.md":
            return {"METASTORE": str(fixture("hive_lake").flags[-1]), "LAKE": fixture("store").url}
        case "glue.md":
            options = ";".join(f"{key}={value}" for key, value in fixture("glue").options.items())
            return fixture("lab").environment() | {"LOCHAN_OPTIONS": options}
    return {}


def example_files():
    return {path: path.read_bytes() for path in (ROOT / "examples").rglob("*") if path.is_file()}


@pytest.mark.parametrize("page", sorted({*PAGES} - {*TESTED_ELSEWHERE} - NOTHING_TO_RUN))
def test_a_page_opens_with_an_example_and_prints_what_it_says(page, request, tmp_path):
    opening, _, example = (ROOT / page).read_text().partition("```sh\n")
    assert example and opening.count("\n## ") <= 1, "The page has no example before its second section."
    files = example_files()
    assert run_blocks(page, tmp_path, stand_ins_for(page, request.getfixturevalue)) == promised(page)
    assert example_files() == files


def test_the_other_examples_have_their_tests():
    for page, test in TESTED_ELSEWHERE.items():
        assert page in (ROOT / test).read_text()


def test_a_consumer_needs_no_keys_to_the_store(minio, tmp_path):
    page = "docs/guides/run-the-server.md"
    lake = {"LAKE": f"s3://{BUCKET}/manual", "ROLE": "arn:aws:iam::123456789012:role/lake"}
    assert run_blocks(page, tmp_path, minio.environment() | lake) == promised(page)


def prose_of(file):
    return re.sub(r"```.*?```", "", file.read_text(), flags=re.DOTALL)


def links_of(file):
    """Each relative link's file and anchor."""
    links = [link.partition("#") for link in re.findall(r"]\(([^)\s]+)\)", prose_of(file)) if "://" not in link]
    return [((file.parent / path).resolve() if path else file, anchor) for path, _, anchor in links]


def anchors_of(file):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(file), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_relative_link_resolves():
    files = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md"), *(ROOT / "examples").rglob("*.md")]
    broken = [
        f"{file.relative_to(ROOT)}: {target.name}#{anchor}"
        for file in files
        for target, anchor in links_of(file)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_the_index_links_to_every_page():
    index = ROOT / "docs/README.md"
    assert {*(ROOT / "docs").rglob("*.md")} - {target for target, _ in links_of(index)} == {index}
