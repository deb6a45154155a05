"""dbt's tests of the incremental strategies."""

import pytest
from dbt.tests.adapter.basic import test_incremental
from dbt.tests.adapter.incremental import (
    test_incremental_merge_exclude_columns,
    test_incremental_microbatch,
    test_incremental_predicates,
)


def days(first, last):
    return f"select id, make_timestamp(2020, 1, id, 0, 0, 0) as event_time from generate_series({first}, {last}) s(id)"


class TestIncremental(test_incremental.BaseIncremental):
    pass


class TestIncrementalNotSchemaChange(test_incremental.BaseIncrementalNotSchemaChange):
    pass


class TestIncrementalBadStrategy(test_incremental.BaseIncrementalBadStrategy):
    pass


class TestMergeExcludeColumns(test_incremental_merge_exclude_columns.BaseMergeExcludeColumns):
    pass


class TestMicrobatch(test_incremental_microbatch.BaseMicrobatch):
    """The suite's own rows spell their times with the offset `-0`, which DuckDB does not take."""

    @pytest.fixture(scope="class")
    def input_model_sql(self):
        return "{{ config(materialized='table', event_time='event_time') }}" + days(1, 3)

    @pytest.fixture(scope="class")
    def insert_two_rows_sql(self, project):
        return f"insert into {project.test_schema}.input_model {days(4, 5)}"


class TestIncrementalPredicates(test_incremental_predicates.BaseIncrementalPredicates):
    pass


class TestPredicatesDeleteInsert(test_incremental_predicates.TestPredicatesDeleteInsert):
    pass
