"""A source and a sink for PyFlink's bounded jobs. Start with `Connector`."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

import pyarrow as pa
from pyflink.common import Row, typeinfo
from pyflink.datastream import DataStream, FlatMapFunction, KeyedStream, StreamExecutionEnvironment
from pyflink.java_gateway import get_gateway
from pyflink.table import StreamTableEnvironment, Table
from pyflink.table.expressions import col

from lochan import _table
from lochan._arguments import Location, PartitionValues
from lochan._errors import InvalidArgumentError, UnsupportedError
from lochan._lake import ConnectionSettings, Lake
from lochan._records import PendingWrite, ScanTask
from lochan._secrets import Secret
from lochan.flink import _sink, _types

__all__ = ["Connector"]


class Connector:
    """Adds reads and writes of one warehouse to Flink jobs. It takes what `lochan.connect` takes.

    Unlike a Lake it can be pickled, so a job's functions may use it. Secrets are pickled as references.
    """

    def __init__(
        self,
        warehouse: Location | None = None,
        *,
        catalog: str | Secret | None = None,
        options: Mapping[str, object] | None = None,
        profile: str | None = None,
    ) -> None:
        self._connect = ConnectionSettings.of(warehouse, catalog, options, profile).without_secrets().connect
        if exposed := [name for name in ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN") if os.environ.get(name)]:
            logging.getLogger("lochan").warning(
                "PyFlink writes its workers' environment to their logs, and a local job's has %s. "
                "Unset that, and use a profile, a role or lochan.Secret(file=...).",
                " and ".join(exposed),
            )
        self._connect().close()

    def __repr__(self) -> str:
        return "<lochan.flink.Connector>"

    def read(
        self,
        env: StreamExecutionEnvironment | StreamTableEnvironment,
        table: str,
        columns: Iterable[str] | None = None,
        where: str | None = None,
        *,
        version: int | str | None = None,
        as_of: datetime | None = None,
        task_size: int = 32 << 20,
    ) -> Any:
        """The rows of `Table.scan`: a DataStream of Rows, or a Table if `env` is a table environment."""
        if not isinstance(env, StreamExecutionEnvironment | StreamTableEnvironment):
            raise InvalidArgumentError(
                f"Cannot read {table} into a {type(env).__name__}. "
                "Give a StreamExecutionEnvironment or a StreamTableEnvironment."
            )
        with self._connect() as lake:
            source = lake.table(table)
            scan = source.scan(columns, where, version=version, as_of=as_of)
            schema, tasks = scan.schema, scan.tasks(task_size)
        if not schema.names:
            raise InvalidArgumentError(f"Cannot read {table} without columns. Name at least one.")
        as_table = isinstance(env, StreamTableEnvironment)
        row_type = _types.stream_type(pa.struct(schema), text=as_table)
        streams = StreamExecutionEnvironment(env._j_tenv.execEnv()) if as_table else env
        # Flink has no empty collections.
        splits = streams.from_collection([[task] for task in tasks] or [[]]).name(f"Splits of {source.name}")
        rows = splits.rebalance().flat_map(_Read(self._connect, as_table), row_type).name(f"Read {source.name}")
        # Flink would choose the parallelism from the size of the split descriptions, and start only one reader.
        readers = max(1, min(len(tasks), streams.get_parallelism()))
        # A distinct maximum stops PyFlink from chaining the readers to the next function, which can read rows twice.
        rows.set_parallelism(readers).set_max_parallelism(readers)
        return _cast(env.from_data_stream(rows), schema, text=False) if as_table else rows

    def append(
        self,
        rows: DataStream | Table,
        table: str,
        *,
        partition: PartitionValues | None = None,
        commit_id: str | None = None,
        parallelism: int | None = None,
    ) -> PendingWrite:
        """Makes the job do `Table.append`, with `parallelism` writers and one commit."""
        return self._write(
            rows,
            table,
            parallelism,
            lambda target, schema: target.begin_append(partition=partition, commit_id=commit_id, schema=schema),
        )

    def overwrite(
        self,
        rows: DataStream | Table,
        table: str,
        *,
        partition: PartitionValues | None = None,
        dynamic: bool | None = None,
        commit_id: str | None = None,
        parallelism: int | None = None,
    ) -> PendingWrite:
        """The same for `Table.overwrite`."""
        return self._write(
            rows,
            table,
            parallelism,
            lambda target, schema: target.begin_overwrite(
                partition=partition, dynamic=dynamic, commit_id=commit_id, schema=schema
            ),
        )

    def abort(self, write: PendingWrite) -> None:
        """Discards what a failed or cancelled job has staged. It never touches what the job has committed."""
        with self._connect() as lake:
            lake.abort(write)

    def mark_partition_done(self, table: str, *partitions: str | PartitionValues) -> int:
        """As `Table.mark_done`, at once: in the job's program, or in a function that the job runs."""
        with self._connect() as lake:
            return lake.table(table).mark_done(*partitions)

    def _write(
        self,
        rows: DataStream | Table,
        table: str,
        parallelism: int | None,
        begin: Callable[[_table.Table, pa.Schema], PendingWrite],
    ) -> PendingWrite:
        if isinstance(rows, KeyedStream):
            rows = rows._origin_stream
        env = _environment(rows, table)
        writers = env.get_parallelism() if parallelism is None else parallelism
        if not isinstance(writers, int) or not 1 <= writers <= 2**15:
            raise InvalidArgumentError(f"Cannot write {table} with {writers!r} writers. Set parallelism to 1 to 32768.")
        with self._connect() as lake:
            target = lake.table(table)
            row_type = _row_type(rows, target)
            write = begin(target, pa.schema(row_type))
        if isinstance(rows, Table):
            rows = _as_stream(rows, row_type)
        key, keys = _primary_key(row_type, target), _sink.writer_keys(writers)
        _sink.add_operators(env, rows, _sink.WritePlan(self._connect, write, row_type, key, keys))
        return write


class _Read(FlatMapFunction):  # type: ignore[misc]
    def __init__(self, connect: Callable[[], Lake], text: bool) -> None:
        self._connect = connect
        self._text = text
        self._lake: Lake | None = None

    def flat_map(self, tasks: list[ScanTask]) -> Iterator[Row]:
        self._lake = self._lake or self._connect()
        for task in tasks:
            for batch in self._lake.read(task).batches():
                yield from _types.flink_rows(batch, text=self._text)

    def close(self) -> None:
        if self._lake:
            self._lake.close()


def _environment(rows: DataStream | Table, table: str) -> StreamExecutionEnvironment:
    """The environment of `rows`. Raises if a write cannot run in it."""
    if isinstance(rows, DataStream):
        env = rows.get_execution_environment()
    elif isinstance(rows, Table) and isinstance(rows._t_env, StreamTableEnvironment):
        env = StreamExecutionEnvironment(rows._t_env._j_tenv.execEnv())
    else:
        raise InvalidArgumentError(
            f"Cannot write this {type(rows).__name__} to {table}. "
            "Give a DataStream, or a Table of a StreamTableEnvironment."
        )
    flink = get_gateway().jvm.org.apache.flink
    settings = [env._j_stream_execution_environment.getConfiguration()]
    if isinstance(rows, Table):
        settings.append(rows._t_env._j_tenv.getConfig())
    for given in settings:
        if given.get(flink.configuration.ExecutionOptions.RUNTIME_MODE).name() != "BATCH":
            raise _sink.needs_batch_mode(table)
        if given.get(flink.python.PythonOptions.PYTHON_EXECUTION_MODE).lower() != "process":
            raise UnsupportedError(f"Cannot write {table} from Java's threads. Set python.execution-mode to process.")
    return env


def _row_type(rows: DataStream | Table, target: _table.Table) -> pa.StructType:
    if isinstance(rows, Table):
        return _types.of_table_type(rows._j_table.getResolvedSchema().toSourceRowDataType().getLogicalType())
    info = rows.get_type() if "ExternalTypeInfo" not in rows._j_data_stream.getType().getClass().getName() else None
    if not isinstance(info, typeinfo.RowTypeInfo):
        remedy = "Give its last step an output type of Types.ROW_NAMED." if info else "Give the Table itself."
        raise InvalidArgumentError(f"Cannot write to {target.name}: the stream's type names no columns. {remedy}")
    return _types.of_stream_type(info, pa.struct(target.schema))


def _primary_key(row_type: pa.StructType, target: _table.Table) -> list[tuple[int, bool]] | None:
    if not target.primary_keys:
        return None
    places = {field.name.lower(): at for at, field in enumerate(row_type)}
    stored = [target.schema.field(name) for name in target.primary_keys if name.lower() in places]
    is_number = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return [(places[field.name.lower()], any(test(field.type) for test in is_number)) for field in stored]


def _cast(rows: Table, fields: Iterable[pa.Field], *, text: bool) -> Table:
    types = {field.name: _types.table_type(field.type, field.name, text=text) for field in fields}
    return rows.select(*(col(name).cast(kind).alias(name) for name, kind in types.items()))


def _as_stream(rows: Table, row_type: pa.StructType) -> DataStream:
    stream = rows._t_env.to_data_stream(_cast(rows, row_type, text=True))
    # Python functions do not know all of the types that the planner would state.
    wanted = _types.stream_type(row_type, text=True).get_java_type_info()
    stream._j_data_stream.getTransformation().setOutputType(wanted)
    return stream
