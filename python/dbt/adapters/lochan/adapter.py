"""What dbt and the macros call."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import agate
import pyarrow as pa
from dbt.adapters.base import available
from dbt.adapters.contracts.connection import AdapterResponse
from dbt.adapters.lochan import schema_change, seeds
from dbt.adapters.lochan.column import LochanColumn, table_type
from dbt.adapters.lochan.config import (
    DIRECTORY_FORMATS,
    Layout,
    TableConfig,
    properties_clause,
    refuse_unsupported,
    relation_comment,
)
from dbt.adapters.lochan.connections import Bindings, LochanConnectionManager
from dbt.adapters.lochan.credentials import DATABASE
from dbt.adapters.lochan.lossless import StoredColumn
from dbt.adapters.lochan.relation import LochanRelation
from dbt.adapters.lochan.statements import quote_name, quote_text, split
from dbt.adapters.sql import SQLAdapter
from dbt_common.clients.agate_helper import table_from_rows
from dbt_common.exceptions import CompilationError, DbtDatabaseError, DbtRuntimeError

import lochan

_DYNAMIC_OVERWRITE = "dynamic-partition-overwrite"
_VIEW_COMMENTS = "select table_name, comment from information_schema.views where table_schema = :schema"
_COLUMNS = """select table_name, column_name, ordinal_position, data_type, comment from information_schema.columns
where table_schema = :schema order by table_name, ordinal_position"""
_CATALOG = [
    *("table_database", "table_schema", "table_name", "table_type", "table_comment", "table_owner"),
    *("column_name", "column_index", "column_type", "column_comment"),
]


class LochanAdapter(SQLAdapter):
    ConnectionManager = LochanConnectionManager
    Relation = LochanRelation
    Column = LochanColumn

    @classmethod
    def date_function(cls) -> str:
        return "now()"

    @classmethod
    def is_cancelable(cls) -> bool:
        return False

    def debug_query(self) -> None:
        """Unlike `select 1`, this reaches the catalog."""
        self.execute("show databases")

    def valid_incremental_strategies(self) -> list[str]:
        return ["append", "merge", "insert_overwrite", "delete+insert", "microbatch"]

    # The catalog

    def list_schemas(self, database: str) -> list[str]:
        _check_database(database)
        return [row[0] for row in self._rows("show databases")]

    @available.parse(lambda *_, **__: False)
    def check_schema_exists(self, database: str, schema: str) -> bool:
        return schema.lower() in self.list_schemas(database)

    def list_relations_without_caching(self, schema_relation: LochanRelation) -> list[LochanRelation]:
        _check_database(schema_relation.database)
        schema = schema_relation.schema.lower()
        listing = "select table_name, table_type from information_schema.tables where table_schema = :schema"
        return [
            self.Relation.create(DATABASE, schema, name, type="view" if kind == "VIEW" else "table")
            for name, kind in self._rows(listing, {"schema": schema})
        ]

    @available.parse_list
    def get_columns_in_relation(self, relation: LochanRelation) -> list[LochanColumn]:
        """As in other adapters, a relation that does not exist has none."""
        try:
            return self._describe(f"select * from {relation.render()}")
        except DbtRuntimeError:
            if relation.schema and not any(
                found.matches(identifier=relation.identifier) for found in self.list_relations_without_caching(relation)
            ):
                return []
            raise

    @available.parse_list
    def get_column_schema_from_query(self, sql: str) -> list[LochanColumn]:
        return self._describe(sql)

    @available.parse_none
    def describe_schemas(self, schemas: Iterable[str]) -> agate.Table:
        """The docs catalog: a row for each column of each table and view."""
        rows = []
        for schema in sorted(schema.lower() for schema in schemas):
            in_schema = {"schema": schema}
            view_comments = dict(self._rows(_VIEW_COMMENTS, in_schema))
            for name, columns in itertools.groupby(self._rows(_COLUMNS, in_schema), key=lambda row: row[0]):
                if name in view_comments:
                    kind, comment = "VIEW", view_comments[name]
                else:
                    details = self._details(self.Relation.create(DATABASE, schema, name))
                    kind, comment = "BASE TABLE", details["# Comment"]
                rows += [(DATABASE, schema, name, kind, comment or None, None, *column[1:]) for column in columns]
        return table_from_rows(rows, _CATALOG, text_only_columns=set(_CATALOG) - {"column_index"})

    def expand_column_types(self, goal: LochanRelation, current: LochanRelation) -> None:
        """dbt lengthens text columns here. A query's text has no length, so neither has a model's."""

    # Building tables and views

    def pre_model_hook(self, config: Any) -> None:
        self.check_config(config)

    @available.parse_none
    def check_config(self, config: Any) -> None:
        """Refuses what lochan cannot do, before the node changes anything."""
        refuse_unsupported(config)
        node = config.model
        if config.persist_column_docs() and any(column.description for column in node.columns.values()):
            file_format = config.get("file_format") or self.config.credentials.file_format
            if config.get("materialized") == "view" or file_format in DIRECTORY_FORMATS:
                raise CompilationError(
                    "lochan supports `persist_docs` for columns only in Paimon and Iceberg tables. "
                    "Set `columns: false` for this node."
                )
        if config.get("materialized") == "snapshot":
            existing = self.get_relation(node.database, node.schema, node.alias)
            if existing is not None and existing.is_table:
                self.apply_table_config(existing, config)

    @available.parse(lambda *_, **__: "")
    def create_table_sql(
        self, relation: LochanRelation, config: Any, sql: str, existing: Any = None, seed: agate.Table | None = None
    ) -> str:
        """With an `existing` table, the statement replaces that in one commit. Without, it replaces nothing."""
        wanted = TableConfig.of(config)
        if existing is None or not existing.is_table:
            clauses = wanted.clauses_to_create(self.config.credentials.file_format)
            return f"create table {relation.render()}{clauses} as\n{sql}"
        self._check_layout(existing, wanted.layout)
        if wanted.layout.key_columns():
            # CREATE OR REPLACE keeps the types of these, and casts to them.
            keys = {name: column for name, column in self._stored_columns(existing).items() if column.is_key}
            sql = self._cast_losslessly(sql, keys, config, seed)
        return f"create or replace table {relation.render()}{wanted.clauses_to_replace()} as\n{sql}"

    @available.parse(lambda *_, **__: "")
    def create_view_sql(self, relation: LochanRelation, config: Any, sql: str) -> str:
        comment = relation_comment(config)
        clause = f" comment {quote_text(comment)}" if comment else ""
        return f"create or replace view {relation.render()}{clause} as\n{sql}"

    @available.parse_none
    def apply_table_config(self, relation: LochanRelation, config: Any) -> None:
        """For a table that is kept: checks its layout, and sets the properties that the config has changed."""
        wanted = TableConfig.of(config)
        self._check_layout(relation, wanted.layout)
        stored = self._properties(relation)
        if changed := {key: value for key, value in wanted.properties.items() if stored.get(key) != value}:
            self.execute(f"alter table {relation.render()} set {properties_clause(changed)}")

    @available.parse_none
    def build(self, sql: str, seed: agate.Table | None = None) -> AdapterResponse:
        """Runs the statement that creates or replaces a table or a view."""
        return self._run(sql, _seed_bindings(seed))

    @available.parse(lambda *_, **__: "")
    def with_name_free(self, relation: LochanRelation, existing: Any, caller: Callable[[], str]) -> str:
        """Runs a Jinja call block that builds `relation`.

        No statement turns a table into a view, or a view into a table. So an `existing` one of the other type is
        renamed. It is dropped once the block has succeeded, and otherwise gets its name back.
        """
        if existing is None or existing.is_view == relation.is_view:
            return caller()
        backup = existing.incorporate(path={"identifier": f"{existing.identifier}__dbt_backup"})
        self._set_aside(existing, backup, relation)
        try:
            output = caller()
        except BaseException as failure:
            self._put_back(existing, backup, relation, failure)
            if relation.is_view and isinstance(failure, DbtRuntimeError):
                failure.msg += f"\nThe table {existing} is kept. Note that a view cannot read the table it replaces."
            raise
        self.cache_dropped(existing)
        self.drop_relation(backup)
        return output

    def _set_aside(self, existing: LochanRelation, backup: LochanRelation, wanted: LochanRelation) -> None:
        try:
            self.execute(_rename_sql(existing, backup))
        except DbtDatabaseError as failure:
            if isinstance(failure.__cause__, lochan.UnsupportedError):
                remedy = (
                    f"Drop it by hand with DROP {existing.type.upper()} {existing}, or give the model another alias."
                )
            else:
                remedy = f"If {backup} exists, an interrupted run has left it: drop it, or give it another name."
            raise DbtDatabaseError(
                f"The {existing.type} {existing} cannot become a {wanted.type}, because it could not be renamed to a "
                f"backup, and a failed build would lose it. {remedy}\nThe rename failed with: {failure.msg}"
            ) from failure

    def _put_back(
        self, existing: LochanRelation, backup: LochanRelation, wanted: LochanRelation, cause: BaseException
    ) -> None:
        rename = _rename_sql(backup, existing)
        try:
            if wanted.is_view:
                self.execute(f"drop view if exists {wanted.render()}")
            self.execute(rename)
        except DbtDatabaseError as failure:
            raise DbtDatabaseError(
                f"{getattr(cause, 'msg', cause)}\nThe old {existing.type} is kept as {backup}, because it could not "
                f"get its name back: {failure.msg}\nOnce the name is free, run: {rename}"
            ) from failure

    @available.parse(lambda *_, **__: "")
    def with_dynamic_overwrite(self, caller: Callable[[], str]) -> str:
        """Runs a Jinja call block in which INSERT OVERWRITE replaces only the partitions that get rows.

        The session's setting wins over the table's. The profile's or a hook's value is put back afterwards.
        """
        key = quote_text(_DYNAMIC_OVERWRITE)
        before = dict(self._rows("set")).get(_DYNAMIC_OVERWRITE)
        self.execute(f"set {key} = 'true'")
        try:
            return caller()
        finally:
            self.execute(f"reset {key}" if before is None else f"set {key} = {quote_text(before)}")

    # Changing columns

    @available.parse_none
    def plan_schema_change(self, mode: str, model: LochanRelation, table: LochanRelation) -> schema_change.SchemaChange:
        if mode not in schema_change.MODES:
            raise CompilationError(f"`on_schema_change` cannot be {mode}. It takes {', '.join(schema_change.MODES)}.")
        stored = self._schema(f"from {table.render()}")
        if mode == "ignore":
            return schema_change.SchemaChange(stored.names)
        both = f"from {table.render()} union all by name from {model.render()}"
        common = self._schema(both) if mode == "sync_all_columns" else None
        return schema_change.plan(mode, self._schema(f"from {model.render()}"), stored, common)

    @available.parse_none
    def add_columns(self, relation: LochanRelation, types: Mapping[str, str]) -> None:
        if types:
            columns = ", ".join(f"{quote_name(name)} {kind}" for name, kind in types.items())
            self.execute(f"alter table {relation.render()} add columns ({columns})")

    @available.parse(lambda *_, **__: "")
    def table_type_for(self, query_type: str) -> str:
        """The type that ALTER TABLE takes for one that a cast takes."""
        return table_type(self._schema(f"select cast(null as {query_type})").types[0])

    @available.parse(lambda *_, **__: "")
    def lossless_query(self, query: str, table: LochanRelation, config: Any) -> str:
        """`query` with the types of `table`. Reading it fails at a value that the table would round or cut."""
        return self._cast_losslessly(query, self._stored_columns(table), config)

    @available.parse(lambda *_, **__: "")
    def lossless_snapshot_time(self, time: str, query: str, table: LochanRelation, columns: Iterable[str]) -> str:
        """As `lossless_query`, for `time`, an expression over `query` that a snapshot stores in each of `columns`."""
        stored = self._stored_columns(table)
        (selected,) = self._describe(f"select {time} from (\n{query}\n)")
        for name in columns:
            target = stored.get(name.strip('"').lower())
            if target and target.may_change(selected.dtype):
                time = f"cast({target.cast(time, selected.dtype, 'snapshot')} as {selected.dtype})"
        return time

    def _cast_losslessly(
        self, query: str, stored: Mapping[str, StoredColumn], config: Any, seed: agate.Table | None = None
    ) -> str:
        query = "\n;".join(split(query))  # A subquery cannot end in a semicolon.
        casts = []
        for column in self._describe(query, _seed_bindings(seed)):
            target = stored.get(column.name.lower())
            if target and target.may_change(column.dtype):
                name = quote_name(column.name)
                casts.append(f"{target.cast(name, column.dtype, config.get('materialized'))} as {name}")
        return f"select * replace ({', '.join(casts)}) from (\n{query}\n)" if casts else query

    def _stored_columns(self, table: LochanRelation) -> dict[str, StoredColumn]:
        declared = self._details(table)
        keys = self._layout(table, declared).key_columns()
        return {
            column.name.lower(): StoredColumn(
                table.render(), column.name, column.dtype, declared[column.name], is_key=column.name.lower() in keys
            )
            for column in self.get_columns_in_relation(table)
        }

    # Seeds

    @available.parse(lambda *_, **__: "")
    def seed_query(self, seed: agate.Table, column_types: Mapping[str, str]) -> str:
        inferred = {name: self.convert_type(seed, index) for index, name in enumerate(seed.column_names)}
        return seeds.query(inferred, column_types)

    @classmethod
    def convert_text_type(cls, agate_table: agate.Table, col_idx: int) -> str:
        return "VARCHAR"

    @classmethod
    def convert_number_type(cls, agate_table: agate.Table, col_idx: int) -> str:
        return seeds.number_type(agate_table.columns[col_idx])

    @classmethod
    def convert_integer_type(cls, agate_table: agate.Table, col_idx: int) -> str:
        return seeds.number_type(agate_table.columns[col_idx])

    @classmethod
    def convert_datetime_type(cls, agate_table: agate.Table, col_idx: int) -> str:
        return seeds.timestamp_type(agate_table.columns[col_idx])

    def _run(self, sql: str, bindings: Bindings) -> AdapterResponse:
        _, cursor = self.connections.add_query(self.connections._add_query_comment(sql), bindings=bindings)
        return self.connections.get_response(cursor)

    def _rows(self, sql: str, bindings: Bindings | Mapping[str, object] | None = None) -> list[tuple[Any, ...]]:
        _, cursor = self.connections.add_query(sql, bindings=bindings)
        return list(cursor.fetchall())

    def _describe(self, query: str, bindings: Bindings | None = None) -> list[LochanColumn]:
        rows = self._rows(f"describe select * from (\n{query}\n)", bindings)
        return [LochanColumn(name, kind) for name, kind, *_ in rows]

    def _schema(self, query: str) -> pa.Schema:
        _, cursor = self.connections.add_query(f"select * from ({query}) limit 0")
        return pa.schema(cursor.description)

    def _properties(self, relation: LochanRelation) -> dict[str, str]:
        return dict(self._rows(f"show tblproperties {relation.render()}"))

    def _details(self, relation: LochanRelation) -> dict[str, str]:
        return {name: value for name, value, *_ in self._rows(f"describe extended {relation.render()}")}

    def _layout(self, relation: LochanRelation, details: Mapping[str, str]) -> Layout:
        with self.connections.exception_handler(""):
            table = self.connections.get_thread_connection().handle.lake.table(relation.render())
        file_format = details["# file.format"] if table.kind == "directory" else table.kind
        return Layout(file_format, details.get("# Partition keys") or "", ",".join(table.primary_keys))

    def _check_layout(self, relation: LochanRelation, wanted: Layout) -> None:
        """An insert_overwrite into a table with other partitions than configured would replace the wrong rows."""
        actual = self._layout(relation, self._details(relation))
        if differences := actual.differences(wanted):
            raise CompilationError(
                f"The config does not fit {relation}: {'; '.join(differences)}. That cannot change in one commit. "
                "Change the config back, give the model another alias, or drop the table."
            )


def _seed_bindings(seed: agate.Table | None) -> Bindings:
    return Bindings(frames={} if seed is None else {seeds.FRAME: seeds.as_frame(seed)})


def _rename_sql(old: LochanRelation, new: LochanRelation) -> str:
    """Unlike `rename_relation`, this leaves dbt's cache alone, which would be wrong after a failure."""
    return f"alter {old.type} {old.render()} rename to {new.render()}"


def _check_database(database: str | None) -> None:
    """dbt may give it as rendered: in quotes, or empty for the adapter's own."""
    database = (database or DATABASE).strip('"')
    if database.lower() != DATABASE:
        raise DbtRuntimeError(
            f"lochan does not support `database`, which is set to {database}. Remove it, and name the lochan database "
            "with `schema`."
        )
