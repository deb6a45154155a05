"""How the columns of a table and of a DataFrame correspond."""

from __future__ import annotations

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from lochan._errors import InvalidArgumentError


def spark_schema(stored: pa.Schema) -> StructType:
    fields = [pa.field(field.name, _spark_view(field.type)) for field in stored]
    return from_arrow_schema(pa.schema(fields), prefer_timestamp_ntz=True)


def arrow_schema(schema: StructType) -> pa.Schema:
    return to_arrow_schema(schema, timezone="UTC")


def for_spark(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    columns = [_converted(column, field.type) for column, field in zip(batch.columns, schema, strict=True)]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def check_zones(table: str, stored: pa.Schema, given: pa.Schema) -> None:
    """Refuses a cast that needs a time zone, since only Spark knows what its session's zone means."""
    if column := _zone_mismatch(pa.struct(stored), pa.struct(given)):
        name, is_instant = column
        raise InvalidArgumentError(
            f"The column {name} of {table} is {'' if is_instant else 'not '}an instant, Spark's TIMESTAMP, and the "
            f"DataFrame's is{' not' if is_instant else ''}. The cast depends on a time zone, so make it in Spark"
            f"{'.' if is_instant else ', for example to TIMESTAMP_NTZ.'}"
        )


def _spark_view(stored: pa.DataType) -> pa.DataType:
    if isinstance(stored, pa.BaseExtensionType):
        return _spark_view(stored.storage_type)
    if pa.types.is_time(stored):
        return pa.string()
    if pa.types.is_map(stored):
        return pa.map_(_spark_view(stored.key_type), _spark_view(stored.item_type))
    if _is_list(stored):
        return pa.list_(_spark_view(stored.value_type))
    if pa.types.is_struct(stored):
        return pa.struct([(field.name, _spark_view(field.type)) for field in stored])
    return stored


def _converted(column: pa.Array, wanted: pa.DataType) -> pa.Array:
    if column.type == wanted:
        return column
    import pyarrow.compute as pc

    if pa.types.is_timestamp(column.type) and column.type.unit == "ns":
        # A cast alone would round times before 1970 up.
        column = pc.floor_temporal(column.view(pa.timestamp("ns")), unit="microsecond")
    return pc.cast(column, options=pc.CastOptions(wanted, allow_time_truncate=True))


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType)


def _is_instant(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.TimestampType) and kind.tz is not None


def _members(kind: pa.DataType) -> dict[str, pa.DataType]:
    if pa.types.is_map(kind):
        return {"key": kind.key_type, "value": kind.item_type}
    if _is_list(kind):
        return {"element": kind.value_type}
    return {field.name.lower(): field.type for field in kind} if pa.types.is_struct(kind) else {}


def _zone_mismatch(stored: pa.DataType, given: pa.DataType, path: str = "") -> tuple[str, bool] | None:
    if _is_instant(stored) != _is_instant(given) and not pa.types.is_null(given):
        return path, _is_instant(stored)
    members = _members(stored)
    for name, kind in _members(given).items():
        if name in members and (mismatch := _zone_mismatch(members[name], kind, f"{path}.{name}" if path else name)):
            return mismatch
    return None
