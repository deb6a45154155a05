"""dbt's tests of unique_key and on_schema_change."""

from dbt.tests.adapter.incremental import test_incremental_on_schema_change, test_incremental_unique_id


class TestIncrementalUniqueKey(test_incremental_unique_id.BaseIncrementalUniqueKey):
    pass


class TestIncrementalOnSchemaChange(test_incremental_on_schema_change.BaseIncrementalOnSchemaChange):
    pass
