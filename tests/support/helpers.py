import base64
import io
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tools import servers

on_lab = pytest.mark.parametrize("store", ["lab"], indirect=True)
on_disk_and_lab = pytest.mark.parametrize("store", ["disk", "lab"], indirect=True)
on_every_store = pytest.mark.parametrize("store", ["disk", "lab", "minio"], indirect=True)
CLOUD_STAND_INS = ["azure", "hns", "gcs"]
on_other_clouds = pytest.mark.parametrize("store", ["azurite", *CLOUD_STAND_INS], indirect=True)
on_every_database = pytest.mark.parametrize("catalog", ["sqlite", "postgresql", "mysql"], indirect=True)
on_database_servers = pytest.mark.parametrize("catalog", ["postgresql", "mysql"], indirect=True)
both_kinds = pytest.mark.parametrize("using", ["parquet", "paimon"])
both_formats = pytest.mark.parametrize("file_format", ["parquet", "orc"])
listed_and_registered = pytest.mark.parametrize("managed", ["false", "true"], ids=["listed", "registered"])
unless_sanitized = pytest.mark.skipif("LOCHAN_PRESET" in os.environ, reason="a sanitizer's memory would be counted")

# The directory of the table `t`, below the warehouse.
T = "default.db/t"
LISTED = "TBLPROPERTIES ('metastore.partitioned-table' = 'false')"
MANAGED = "TBLPROPERTIES ('metastore.partitioned-table' = 'true')"


def parquet(**columns):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out)
    return out.getvalue()


def seed(store, paths, data):
    """Puts the same bytes at many paths of s3lab at once."""
    keys = [store.prefix + path for path in paths]
    store.server.call("seed", {"bucket": servers.BUCKET, "keys": keys, "base64": base64.b64encode(data).decode()})


def table_files(store):
    """With their sizes, and without lochan's own records."""
    return {path: size for path, size in store.files(T).items() if not path.startswith("_lochan/")}


def data_files(store, table=T):
    return sorted(
        path for path in store.files(table) if not path.rpartition("/")[2].startswith("_") and "_lochan/" not in path
    )


def directories(store, table=T):
    return sorted({path.rpartition("/")[0] for path in data_files(store, table)})


def most_at_once(entries):
    """The largest number of these logged requests that were in flight together."""
    events = sorted([(e["start"], 1) for e in entries] + [(e["end"], -1) for e in entries])
    most = now = 0
    for _, change in events:
        now += change
        most = max(most, now)
    return most


def create(columns="v INT, d STRING, h INT", keys="d, h", file_format="parquet", managed="true", **properties):
    """The statement for a table `t` whose writes keep markers. In a property's name, `__` is a dot and `_` a dash."""
    given = {key.replace("__", ".").replace("_", "-"): value for key, value in properties.items()}
    options = {"metastore.partitioned-table": managed, "partition.end-input-to-done": "true"} | given
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
    return f"CREATE TABLE t ({columns}) USING {file_format} PARTITIONED BY ({keys}) TBLPROPERTIES ({listed});"


def markers(store, table=T):
    return sorted(path.removesuffix("/_SUCCESS") for path in store.files(table) if path.endswith("_SUCCESS"))
