"""pypaimon as a peer. It runs in the Paimon environment; the package's __init__.py describes the protocol."""

from __future__ import annotations

import base64
from decimal import Decimal
from typing import Any

import pyarrow as pa
from pypaimon import CatalogFactory, PaimonVirtualFileSystem, Schema
from pypaimon.consumer.consumer import Consumer
from pypaimon.schema.data_types import DataField, DataTypeParser, PyarrowFieldParser
from pypaimon.schema.schema_change import SchemaChange
from pypaimon.table.instant import Instant

from tools.line_peer import serve

Request = dict[str, Any]


def decode(kind: Any, value: Any) -> Any:
    """A value of the protocol as pyarrow takes it."""
    if value is None:
        return None
    if pa.types.is_struct(kind):
        return {field.name: decode(field.type, value.get(field.name)) for field in kind}
    if pa.types.is_map(kind):
        return [(decode(kind.key_type, key), decode(kind.item_type, item)) for key, item in value.items()]
    if pa.types.is_list(kind):
        return [decode(kind.value_type, element) for element in value]
    if pa.types.is_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return base64.b64decode(value)
    if pa.types.is_time(kind):
        return pa.scalar(f"1970-01-01T{value}").cast(pa.timestamp("ms")).cast(kind).as_py()
    if pa.types.is_timestamp(kind):
        return pa.scalar(value.removesuffix("Z")).cast(pa.timestamp("ns")).cast(kind).as_py()
    return pa.scalar(value).cast(kind).as_py() if isinstance(value, str) else value


def encode(kind: Any, value: Any) -> Any:
    if value is None:
        return None
    if pa.types.is_struct(kind):
        return {field.name: encode(field.type, value[field.name]) for field in kind}
    if pa.types.is_map(kind):
        return {str(encode(kind.key_type, key)): encode(kind.item_type, item) for key, item in value}
    if pa.types.is_list(kind):
        return [encode(kind.value_type, element) for element in value]
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, Decimal):
        return f"{value:f}"
    return value.isoformat().removesuffix("+00:00") if pa.types.is_temporal(kind) else value


def create(catalog: Any, request: Request) -> None:
    fields = [DataField.from_dict(field) for field in request["fields"]]
    catalog.create_database(request["table"].partition(".")[0], True)
    schema = Schema(fields, request["partition_by"], request["primary_key"], request["options"])
    catalog.create_table(request["table"], schema, False)


def schema_change(change: str, path: list[str], to: Any) -> Any:
    match change:
        case "add":
            return SchemaChange.add_column(path, DataTypeParser.parse_data_type(to))
        case "retype":
            return SchemaChange.update_column_type(path, DataTypeParser.parse_data_type(to))
        case "rename":
            return SchemaChange.rename_column(path, to)
        case "drop":
            return SchemaChange.drop_column(path)
    raise ValueError(f"No such change: {change}")


def write(table: Any, request: Request) -> None:
    if set(request["kinds"] or []) - {"+I"}:
        raise ValueError("pypaimon writes only inserts")
    schema = PyarrowFieldParser.from_paimon_schema(table.fields)
    builder = table.new_batch_write_builder()
    if request["overwrite"] is not None:
        builder = builder.overwrite(request["overwrite"])
    writer, commit = builder.new_write(), builder.new_commit()
    writer.write_arrow(pa.Table.from_pylist([decode(pa.struct(schema), row) for row in request["rows"]], schema))
    commit.commit(writer.prepare_commit())
    writer.close()
    commit.close()


def predicate(builder: Any, schema: Any, column: str, comparison: str, value: Any) -> Any:
    if comparison.startswith("IS"):
        return builder.is_null(column) if comparison == "IS" else builder.is_not_null(column)
    compare = {"=": builder.equal, "<": builder.less_than, ">=": builder.greater_or_equal}[comparison]
    return compare(column, decode(schema.field(column).type, value))


def read(table: Any, request: Request) -> dict[str, Any]:
    table = table.copy(request["options"]) if request["options"] else table
    builder = table.new_read_builder()
    if request["where"]:
        schema = PyarrowFieldParser.from_paimon_schema(table.fields)
        builder = builder.with_filter(predicate(builder.new_predicate_builder(), schema, *request["where"]))
    found = builder.new_read().to_arrow(builder.new_scan().plan().splits())
    rows = [encode(pa.struct(found.schema), row) for row in found.to_pylist()]
    return {"fields": [field.to_dict() for field in table.fields], "rows": rows}


def answer(request: Request) -> Any:
    catalog = CatalogFactory.create(request["catalog"])
    if request["op"] == "create":
        return create(catalog, request)
    table = catalog.get_table(request["table"])
    match request["op"]:
        case "read":
            return read(table, request)
        case "write":
            write(table, request)
        case "alter":
            catalog.alter_table(request["table"], [schema_change(request["change"], request["path"], request["to"])])
        case "partitions":
            found = catalog.list_partitions_paged(request["table"]).elements
            return [{"spec": each.spec, "rows": each.record_count, "done": each.done} for each in found]
        case "add_partitions":
            catalog.create_partitions(request["table"], request["specs"])
        case "roll_back":
            to = request["to"]
            catalog.rollback_to(request["table"], Instant.tag(to) if isinstance(to, str) else Instant.snapshot(to))
        case "drop":
            catalog.drop_table(request["table"])
        case "exists_in_pvfs":
            path = "/".join([request["catalog"]["warehouse"], *request["table"].split("."), request["path"]])
            return PaimonVirtualFileSystem(request["catalog"]).exists(f"pvfs://{path}")
        case "tag":
            table.create_tag(request["name"], request["snapshot"])
        case "branch":
            catalog.create_branch(request["table"], request["name"], request["tag"])
        case "consume":
            table.consumer_manager().reset_consumer(request["name"], Consumer(request["next_snapshot"]))
        case _:
            raise ValueError(f"pypaimon has no such operation: {request['op']}")
    return None


if __name__ == "__main__":
    serve(answer)
