"""dbt's basic tests of snapshots and of the docs catalog."""

import pytest
from dbt.tests.adapter.basic import (
    expected_catalog,
    test_docs_generate,
    test_snapshot_check_cols,
    test_snapshot_timestamp,
)


class TestSnapshotCheckCols(test_snapshot_check_cols.BaseSnapshotCheckCols):
    pass


class TestSnapshotTimestamp(test_snapshot_timestamp.BaseSnapshotTimestamp):
    pass


CATALOG = {
    "role": None,
    "id_type": "INT",
    "text_type": "STRING",
    "time_type": "TIMESTAMP(6)",
    "view_type": "VIEW",
    "table_type": "BASE TABLE",
    "model_stats": expected_catalog.no_stats(),
}
for_models, for_references = expected_catalog.base_expected_catalog, expected_catalog.expected_references_catalog


class TestDocsGenerate(test_docs_generate.BaseDocsGenerate):
    @pytest.fixture(scope="class")
    def expected_catalog(self, project):
        return for_models(project, **CATALOG)


class TestDocsGenReferences(test_docs_generate.BaseDocsGenReferences):
    @pytest.fixture(scope="class")
    def expected_catalog(self, project):
        return for_references(project, bigint_type="BIGINT", **CATALOG)
