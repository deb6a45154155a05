"""What dbt and the macros call."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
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
from dbt.adapters.lochan.relation import LochanRelation
from dbt.adapters.lochan.statements import quote_name, quote_text
from dbt.adapters.sql import SQLAdapter
from dbt_common.clients.agate_helper import table_from_rows
from dbt_common.exceptions import CompilationError, DbtRuntimeError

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
    def create_table_sql(self, relation: LochanRelation, config: Any, sql: str, existing: Any = None) -> str:
        """With an `existing` table, the statement replaces that in one commit. Without, it replaces nothing."""
        wanted = TableConfig.of(config)
        if existing is None or not existing.is_table:
            clauses = wanted.clauses_to_create(self.config.credentials.file_format)
            return f"create table {relation.render()}{clauses} as\n{sql}"
        self._check_layout(existing, wanted.layout)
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
    def build(
        self, relation: LochanRelation, existing: Any, sql: str, seed: agate.Table | None = None
    ) -> AdapterResponse:
        """Runs the statement that creates or replaces `relation`.

        No statement turns a view into a table. So an `existing` view is renamed, and dropped once the table is there.
        """
        bindings = Bindings(frames={} if seed is None else {seeds.FRAME: seeds.as_frame(seed)})
        if existing is None or not existing.is_view or relation.is_view:
            return self._run(sql, bindings)
        backup = existing.incorporate(path={"identifier": f"{existing.identifier}__dbt_backup"})
        self.rename_relation(existing, backup)
        try:
            response = self._run(sql, bindings)
        except BaseException:
            self.rename_relation(backup, existing)
            raise
        self.drop_relation(backup)
        return response

    @available.parse_none
    def drop_table_for_view(self, table: LochanRelation, config: Any, sql: str) -> None:
        """A Paimon table cannot be renamed out of the way. So the view is first tried under another name."""
        if table.render().lower() in sql.lower():
            raise CompilationError(f"{table} cannot become a view that reads itself. Give the view another name.")
        trial = table.incorporate(path={"identifier": f"{table.identifier}__dbt_tmp"}, type="view")
        self.execute(self.create_view_sql(trial, config, sql))
        self.drop_relation(trial)
        self.drop_relation(table)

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

    def _rows(self, sql: str, parameters: Mapping[str, object] | None = None) -> list[tuple[Any, ...]]:
        _, cursor = self.connections.add_query(sql, bindings=parameters)
        return list(cursor.fetchall())

    def _describe(self, query: str) -> list[LochanColumn]:
        return [LochanColumn(name, kind) for name, kind, *_ in self._rows(f"describe select * from (\n{query}\n)")]

    def _schema(self, query: str) -> pa.Schema:
        _, cursor = self.connections.add_query(f"select * from ({query}) limit 0")
        return pa.schema(cursor.description)

    def _properties(self, relation: LochanRelation) -> dict[str, str]:
        return dict(self._rows(f"show tblproperties {relation.render()}"))

    def _details(self, relation: LochanRelation) -> dict[str, str]:
        return {name: value for name, value, *_ in self._rows(f"describe extended {relation.render()}")}

    def _check_layout(self, relation: LochanRelation, wanted: Layout) -> None:
        """An insert_overwrite into a table with other partitions than configured would replace the wrong rows."""
        details = self._details(relation)
        with self.connections.exception_handler(""):
            table = self.connections.get_thread_connection().handle.lake.table(relation.render())
        file_format = details["# file.format"] if table.kind == "directory" else table.kind
        actual = Layout(file_format, details.get("# Partition keys") or "", ",".join(table.primary_keys))
        if differences := actual.differences(wanted):
            raise CompilationError(
                f"The config does not fit {table.name}: {'; '.join(differences)}. That cannot change in one commit. "
                "Change the config back, give the model another alias, or drop the table."
            )


def _check_database(database: str | None) -> None:
    """dbt may give it as rendered: in quotes, or empty for the adapter's own."""
    database = (database or DATABASE).strip('"')
    if database.lower() != DATABASE:
        raise DbtRuntimeError(
            f"lochan does not support `database`, which is set to {database}. Remove it, and name the lochan database "
            "with `schema`."
        )
