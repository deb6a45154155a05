"""dbt's tests of the cross-database macros that the adapter defines."""

from dbt.tests.adapter.utils import (
    test_array_construct,
    test_dateadd,
    test_datediff,
    test_listagg,
    test_safe_cast,
)


class TestArrayConstruct(test_array_construct.BaseArrayConstruct):
    pass


class TestDateAdd(test_dateadd.BaseDateAdd):
    pass


class TestDateDiff(test_datediff.BaseDateDiff):
    pass


class TestListagg(test_listagg.BaseListagg):
    pass


class TestSafeCast(test_safe_cast.BaseSafeCast):
    pass
