"""Runs in .env/iceberg-peers: SCRATCH JAVA_FLAGS FORMAT JARS. The package's docstring has the requests."""

from __future__ import annotations

import base64
import datetime
import decimal
import functools
import itertools
import sys
import uuid
from typing import Any

import duckdb
import duckdb_extensions
from pyspark.sql import Row, SparkSession

from tools.line_peer import serve

CATALOG_NUMBERS = itertools.count()
EXTENSIONS = {
    "iceberg": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "paimon": "org.apache.paimon.spark.extensions.PaimonSparkSessionExtensions",
}


@functools.cache
def spark() -> Any:
    scratch, flags, table_format, jars = sys.argv[1:]
    settings = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "3g",
        "spark.driver.extraClassPath": f"{jars}/*",
        "spark.driver.extraJavaOptions": f"{flags} -XX:-UsePerfData -Djava.io.tmpdir={scratch}",
        "spark.local.dir": scratch,
        "spark.log.level": "OFF",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.extensions": EXTENSIONS[table_format],
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.sources.partitionOverwriteMode": "dynamic",
        "spark.sql.warehouse.dir": f"{scratch}/warehouse",
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


@functools.cache
def duck() -> Any:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "extension_directory": sys.argv[1]})
    for name in ["httpfs", "avro", "iceberg"]:
        duckdb_extensions.import_extension(name, con=connection)
        connection.sql(f"LOAD {name}")
    return connection


def add_catalog(properties: dict[str, str]) -> str:
    name = f"c{next(CATALOG_NUMBERS)}"
    spark().conf.set(f"spark.sql.catalog.{name}", f"org.apache.{sys.argv[3]}.spark.SparkCatalog")
    for key, value in ({"cache-enabled": "false"} | properties).items():
        spark().conf.set(f"spark.sql.catalog.{name}.{key}", value)
    return name


def spelled(value: Any) -> Any:
    match value:
        case Row():
            return spelled(value.asDict())
        case dict():
            return {str(key): spelled(inner) for key, inner in value.items()}
        case list():
            return [spelled(inner) for inner in value]
        case bytes() | bytearray():
            return base64.b64encode(value).decode()
        case datetime.date() | datetime.time():
            return value.isoformat()
        case decimal.Decimal() | uuid.UUID():
            return str(value)
    return value


def answer(request: dict[str, Any]) -> Any:
    if request["engine"] == "catalog":
        return add_catalog(request["catalog"])
    if request["engine"] == "duckdb":
        rows = duck().execute(request["statement"]).fetchall()
    else:
        spark().catalog.setCurrentCatalog(request["catalog"])
        rows = spark().sql(request["statement"]).collect()
    return [[spelled(value) for value in row] for row in rows]


if __name__ == "__main__":
    serve(answer)
