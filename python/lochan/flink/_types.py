"""Converts Arrow's types and values to Flink's, and back.

Between Java and Python, PyFlink keeps only a timestamp's milliseconds, and garbles those after 2037. So a DataStream
carries timestamps pickled, and a Table's dates, times, timestamps and decimals cross as text, which Flink casts.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

import pyarrow as pa
from pyflink.common import Row, Types, typeinfo
from pyflink.common.time import Instant
from pyflink.table import DataTypes

from lochan._errors import InvalidArgumentError, UnsupportedError

Convert = Callable[[Any], Any]

_EPOCH = datetime(1970, 1, 1)
_NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}

#: Arrow's type, its name in `Types` and its name in `DataTypes`.
_PLAIN = [
    (pa.bool_(), "BOOLEAN", "BOOLEAN"),
    (pa.int8(), "BYTE", "TINYINT"),
    (pa.int16(), "SHORT", "SMALLINT"),
    (pa.int32(), "INT", "INT"),
    (pa.int64(), "LONG", "BIGINT"),
    (pa.float32(), "FLOAT", "FLOAT"),
    (pa.float64(), "DOUBLE", "DOUBLE"),
    (pa.string(), "STRING", "STRING"),
    (pa.date32(), "SQL_DATE", "DATE"),
]
_OF_TYPE_ROOT = {
    "BOOLEAN": pa.bool_(),
    "TINYINT": pa.int8(),
    "SMALLINT": pa.int16(),
    "INTEGER": pa.int32(),
    "BIGINT": pa.int64(),
    "FLOAT": pa.float32(),
    "DOUBLE": pa.float64(),
    "CHAR": pa.string(),
    "VARCHAR": pa.string(),
    "BINARY": pa.binary(),
    "VARBINARY": pa.binary(),
    "DATE": pa.date32(),
    "TIME_WITHOUT_TIME_ZONE": pa.time64("us"),
}


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind))


def _is_bytes(kind: pa.DataType) -> bool:
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind))


def _is_instant(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) and kind.tz)


def _crosses_as_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_decimal(kind) or pa.types.is_temporal(kind)) and not _is_instant(kind)


def _plain_names(kind: pa.DataType, column: str) -> tuple[str, str]:
    for arrow, in_stream, in_table in _PLAIN:
        if arrow == (pa.string() if pa.types.is_large_string(kind) else kind):
            return in_stream, in_table
    raise UnsupportedError(f"The column {column} has the type {kind}, which Flink lacks. Leave it out of `columns`.")


def stream_type(kind: pa.DataType, column: str = "", *, text: bool) -> Any:
    """The type in a DataStream. Set `text` if the stream is converted from or to a Table."""
    if pa.types.is_struct(kind):
        fields = [stream_type(field.type, column or field.name, text=text) for field in kind]
        return Types.ROW_NAMED([field.name for field in kind], fields)
    if pa.types.is_map(kind):
        return Types.MAP(stream_type(kind.key_type, column, text=text), stream_type(kind.item_type, column, text=text))
    if _is_list(kind):
        return Types.OBJECT_ARRAY(stream_type(kind.value_type, column, text=text))
    if text and _crosses_as_text(kind):
        return Types.STRING()
    if pa.types.is_timestamp(kind):
        return Types.INSTANT() if kind.tz else Types.PICKLED_BYTE_ARRAY()
    if pa.types.is_time(kind):
        return Types.SQL_TIME()
    if pa.types.is_decimal(kind):
        return Types.BIG_DEC()
    if _is_bytes(kind):
        return Types.PRIMITIVE_ARRAY(Types.BYTE())
    return getattr(Types, _plain_names(kind, column)[0])()


def table_type(kind: pa.DataType, column: str, *, text: bool) -> Any:
    """The type in a Table. Set `text` if the Table is converted from or to a DataStream."""
    if pa.types.is_struct(kind):
        return DataTypes.ROW([DataTypes.FIELD(one.name, table_type(one.type, column, text=text)) for one in kind])
    if pa.types.is_map(kind):
        return DataTypes.MAP(*(table_type(part, column, text=text) for part in (kind.key_type, kind.item_type)))
    if _is_list(kind):
        return DataTypes.ARRAY(table_type(kind.value_type, column, text=text))
    if text and _crosses_as_text(kind):
        return DataTypes.STRING()
    if pa.types.is_timestamp(kind):
        return (DataTypes.TIMESTAMP_LTZ if kind.tz else DataTypes.TIMESTAMP)(_DIGITS[kind.unit])
    if pa.types.is_time(kind):
        return DataTypes.TIME(3)
    if pa.types.is_decimal(kind):
        return DataTypes.DECIMAL(kind.precision, kind.scale)
    if _is_bytes(kind):
        return DataTypes.BYTES()
    return getattr(DataTypes, _plain_names(kind, column)[1])()


def of_table_type(logical: Any, column: str = "") -> pa.DataType:
    """The Arrow type of a Java LogicalType."""
    root = logical.getTypeRoot().name()
    if root == "ROW":
        fields = zip(logical.getFieldNames(), logical.getChildren(), strict=True)
        return pa.struct([(name, of_table_type(child, column or name)) for name, child in fields])
    if root in ("ARRAY", "MAP"):
        children = [of_table_type(child, column) for child in logical.getChildren()]
        return pa.list_(*children) if root == "ARRAY" else pa.map_(*children)
    if root == "DECIMAL":
        return pa.decimal128(logical.getPrecision(), logical.getScale())
    if root in ("TIMESTAMP_WITHOUT_TIME_ZONE", "TIMESTAMP_WITH_LOCAL_TIME_ZONE"):
        return pa.timestamp("ns" if logical.getPrecision() > 6 else "us", "UTC" if "LOCAL" in root else None)
    if root not in _OF_TYPE_ROOT:
        raise UnsupportedError(
            f"The column {column} has Flink's type {logical.asSummaryString()}, which lochan lacks. Cast it first."
        )
    return _OF_TYPE_ROOT[root]


def of_stream_type(info: Any, target: pa.DataType | None, column: str = "") -> pa.DataType:
    """The Arrow type of a DataStream's type. Details that it lacks come from the target column's type."""
    target = pa.null() if target is None else target
    if isinstance(info, typeinfo.RowTypeInfo):
        wanted = {field.name.lower(): field.type for field in target} if pa.types.is_struct(target) else {}
        fields = zip(info.get_field_names(), info.get_field_types(), strict=True)
        return pa.struct(
            [(name, of_stream_type(one, wanted.get(name.lower()), column or name)) for name, one in fields]
        )
    if isinstance(info, typeinfo.MapTypeInfo):
        key, item = (target.key_type, target.item_type) if pa.types.is_map(target) else (None, None)
        return pa.map_(
            of_stream_type(info._key_type_info, key, column), of_stream_type(info._value_type_info, item, column)
        )
    if info == Types.PRIMITIVE_ARRAY(Types.BYTE()):
        return pa.binary()
    if element := getattr(info, "_element_type", None) or getattr(info, "elem_type", None):
        return pa.list_(of_stream_type(element, target.value_type if _is_list(target) else None, column))
    if isinstance(info, typeinfo.PickledBytesTypeInfo):
        if not pa.types.is_timestamp(target):
            raise InvalidArgumentError(
                f"The field {column} is pickled, which lochan takes only for a timestamp column. Give it a type."
            )
        return target
    if info == Types.INSTANT():
        return pa.timestamp(target.unit if pa.types.is_timestamp(target) else "us", "UTC")
    if info == Types.SQL_TIMESTAMP():
        raise UnsupportedError(
            f"The field {column} is a SQL_TIMESTAMP, which PyFlink garbles after the year 2037. "
            "Make it a PICKLED_BYTE_ARRAY of a datetime, or write a Table."
        )
    others = [
        (Types.SQL_TIME(), pa.time64("us")),
        (Types.BIG_DEC(), pa.string()),  # Each value has a scale of its own.
        (Types.CHAR(), pa.string()),
    ]
    for known, kind in others + [(getattr(Types, name)(), arrow) for arrow, name, _ in _PLAIN]:
        if info == known:
            return kind
    raise UnsupportedError(f"The field {column} has Flink's type {info}, which lochan lacks. Convert it first.")


def _unless_null(convert: Convert | None) -> Convert:
    return (lambda value: value) if convert is None else (lambda value: None if value is None else convert(value))


def _nanos(value: datetime) -> int:
    since = value - (_EPOCH if value.tzinfo is None else _EPOCH.replace(tzinfo=UTC))
    # pyarrow gives a nanosecond value as a pandas Timestamp, which has the last three digits in `nanosecond`.
    more: int = getattr(value, "nanosecond", 0)
    return ((since.days * 86400 + since.seconds) * 10**6 + since.microseconds) * 1000 + more


def _as_text(value: Decimal | date | time) -> str:
    return format(value, "f") if isinstance(value, Decimal) else str(value)


def _to_flink(kind: pa.DataType, text: bool) -> Convert | None:
    if pa.types.is_struct(kind):
        make = Row(*(field.name for field in kind))
        fields = [(field.name, _unless_null(_to_flink(field.type, text))) for field in kind]
        return lambda value: make(*(convert(value[name]) for name, convert in fields))
    if pa.types.is_map(kind):
        key, item = (_unless_null(_to_flink(part, text)) for part in (kind.key_type, kind.item_type))
        return lambda pairs: {key(one): item(other) for one, other in pairs}
    if _is_list(kind):
        element = _unless_null(_to_flink(kind.value_type, text))
        return lambda values: [element(value) for value in values]
    if _is_instant(kind):
        return lambda value: Instant(*divmod(_nanos(value), 10**9))
    return _as_text if text and _crosses_as_text(kind) else None


def flink_rows(batch: pa.RecordBatch, *, text: bool) -> Iterable[Row]:
    columns = []
    for column in batch.columns:
        convert = _to_flink(column.type, text)
        columns.append(map(_unless_null(convert), column.to_pylist()) if convert else column.to_pylist())
    make = Row(*batch.schema.names)
    return (make(*values) for values in zip(*columns, strict=True))


def _ticks(value: object, kind: pa.DataType) -> int:
    if isinstance(value, str) and not kind.tz:
        whole, _, fraction = value.partition(".")
        nanos = _nanos(datetime.fromisoformat(whole)) + int(fraction.ljust(9, "0"))
    elif isinstance(value, Instant) and kind.tz:
        nanos = value.seconds * 10**9 + value.nanos
    elif isinstance(value, datetime) and (value.tzinfo is None) == (kind.tz is None):
        nanos = _nanos(value)
    else:
        raise ValueError(f"{value!r} is not a timestamp {'with' if kind.tz else 'without'} a time zone")
    return nanos // _NANOS[kind.unit]


def _fields(row: Row | Sequence[Any], names: list[str]) -> Sequence[Any]:
    """A Row from a chained Python function arrives unconverted, so its named fields may be in any order."""
    values: Sequence[Any] = row.get_fields_by_names(names) if isinstance(row, Row) else row
    if len(values) != len(names):
        raise ValueError(f"it has {len(values)} fields for {', '.join(names)}")
    return values


def _from_flink(kind: pa.DataType) -> Convert | None:
    if pa.types.is_struct(kind):
        names, fields = [field.name for field in kind], [from_flink(field.type) for field in kind]
        return lambda row: tuple([convert(value) for convert, value in zip(fields, _fields(row, names), strict=True)])
    if pa.types.is_map(kind):
        key, item = from_flink(kind.key_type), from_flink(kind.item_type)
        return lambda pairs: [(key(one), item(other)) for one, other in pairs.items()]
    if _is_list(kind):
        element = from_flink(kind.value_type)
        return lambda values: [element(value) for value in values]
    if pa.types.is_timestamp(kind):
        return lambda value: _ticks(value, kind)
    if pa.types.is_date(kind) or pa.types.is_time(kind):
        parse = date.fromisoformat if pa.types.is_date(kind) else time.fromisoformat
        return lambda value: parse(value) if isinstance(value, str) else value
    if pa.types.is_string(kind):
        return lambda value: _as_text(value) if isinstance(value, Decimal) else value
    if pa.types.is_integer(kind):
        return operator.index  # pyarrow would cut off a fraction.
    if pa.types.is_decimal(kind):
        return Decimal
    return bytes if pa.types.is_binary(kind) else None


def from_flink(kind: pa.DataType) -> Convert:
    """Returns a function that converts a Flink value to one that pyarrow accepts for `kind`."""
    return _unless_null(_from_flink(kind))
