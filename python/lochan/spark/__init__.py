"""lochan's tables as a PySpark data source. Executors stage files, and the driver commits once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from pyspark.sql import SparkSession
from pyspark.sql.datasource import DataSource, DataSourceArrowWriter, DataSourceReader
from pyspark.sql.types import StructType

from lochan._arguments import Location
from lochan._lake import ConnectionSettings, Lake
from lochan._secrets import Secret
from lochan.spark._options import check_session, for_spark
from lochan.spark._read import ReadRequest
from lochan.spark._write import Writer

__all__ = ["register"]


def _count_on_executors(spark: SparkSession, settings: ConnectionSettings, batches: list[bytes]) -> list[int | None]:
    def count(task_batches: Iterable[bytes]) -> Iterator[int | None]:
        with settings.connect() as lake:
            for files in task_batches:
                yield from lake._connection.count_rows(files)

    if not batches:
        return []
    context = spark.sparkContext
    tasks = min(len(batches), context.defaultParallelism)
    return list(context.parallelize(batches, tasks).mapPartitions(count).collect())


def register(
    spark: SparkSession,
    warehouse: Location | None = None,
    *,
    catalog: str | Secret | None = None,
    options: Mapping[str, object] | None = None,
    profile: str | None = None,
    name: str = "lochan",
) -> Lake:
    """Makes `format(name)` read and write the tables that `lochan.connect` finds with the other arguments.

    Those arguments are pickled into the job, with each secret replaced by a reference: see `lochan.Secret`. Returns
    the driver's own connection. On that connection, `Table.analyze` reads the files' footers on the executors.
    """
    check_session(lambda key: spark.conf.get(key, None))
    settings = for_spark(ConnectionSettings.of(warehouse, catalog, options, profile).without_secrets(), {})
    lake = settings.connect()
    lake._row_counter = lambda batches: _count_on_executors(spark, settings, batches)

    class Source(DataSource):  # type: ignore[misc]
        @classmethod
        def name(cls) -> str:
            return name

        def schema(self) -> StructType:
            return ReadRequest.of(settings, self.options).schema()

        def reader(self, schema: StructType) -> DataSourceReader:
            return ReadRequest.of(settings, self.options).reader(schema)

        def writer(self, schema: StructType, overwrite: bool) -> DataSourceArrowWriter:
            return Writer(settings, self.options, schema, overwrite)

    spark.dataSource.register(Source)
    return lake
