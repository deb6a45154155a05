"""The dbt adapter for profiles with `type: lochan`. Its macros are in dbt/include/lochan."""

from dbt.adapters.base import AdapterPlugin
from dbt.adapters.lochan.adapter import LochanAdapter
from dbt.adapters.lochan.credentials import LochanCredentials
from dbt.include.lochan import PACKAGE_PATH

Plugin = AdapterPlugin(adapter=LochanAdapter, credentials=LochanCredentials, include_path=PACKAGE_PATH)
