"""Runs the commands that the manual shows."""

import re

import pytest

from tests.support.manual import promised, run_blocks
from tools.servers import BUCKET


def test_the_readme(tmp_path):
    assert re.search(r"2026-05-02 +2\n", run_blocks("README.md", tmp_path))


@pytest.mark.parametrize(
    "page",
    [
        f"docs/{name}.md"
        for name in [
            "guides/nightly-job",
            "guides/fix-a-mistake",
            "reference/paimon",
            "reference/paimon-rest",
            "reference/iceberg-rest",
            "reference/views",
            "guides/spark-habits",
        ]
    ],
)
def test_a_page_prints_what_it_says(page, tmp_path):
    assert run_blocks(page, tmp_path) == promised(page)


def test_a_consumer_needs_no_keys_to_the_store(minio, tmp_path):
    lake = {"LAKE": f"s3://{BUCKET}/manual", "ROLE": "arn:aws:iam::123456789012:role/lake"}
    assert run_blocks("docs/reference/paimon-rest.md", tmp_path, minio.environment() | lake) == promised(
        "docs/reference/paimon-rest.md"
    )
