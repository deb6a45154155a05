"""dbt's basic tests of models and data tests."""

import pytest
from dbt.tests.adapter.basic import (
    test_adapter_methods,
    test_base,
    test_empty,
    test_ephemeral,
    test_generic_tests,
    test_singular_tests,
    test_singular_tests_ephemeral,
    test_table_materialization,
    test_validate_connection,
)


class TestSimpleMaterializations(test_base.BaseSimpleMaterializations):
    @pytest.fixture(scope="class")
    def project_config_update(self, file_format):
        """`swappable` becomes a view, which a Paimon table in the default catalog cannot."""
        swappable = {"+file_format": "parquet" if file_format == "paimon" else file_format}
        return {"name": "base", "models": {"base": {"swappable": swappable}}}


class TestAdapterMethod(test_adapter_methods.BaseAdapterMethod):
    pass


class TestEmpty(test_empty.BaseEmpty):
    pass


class TestEphemeral(test_ephemeral.BaseEphemeral):
    pass


class TestGenericTests(test_generic_tests.BaseGenericTests):
    pass


class TestSingularTests(test_singular_tests.BaseSingularTests):
    pass


class TestSingularTestsEphemeral(test_singular_tests_ephemeral.BaseSingularTestsEphemeral):
    pass


class TestTableMaterialization(test_table_materialization.BaseTableMaterialization):
    pass


class TestValidateConnection(test_validate_connection.BaseValidateConnection):
    pass
