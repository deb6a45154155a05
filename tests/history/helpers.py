import io
import re

import fastavro
import pyarrow.parquet as pq

from tests.change.helpers import ROWS
from tests.support.stores import VersionedBucket

ERASE = "VACUUM t RETAIN 0 HOURS"
KEPT = "default.db/t/_lochan/kept"


def version_made(lake, statement):
    return int(re.findall(r"made version (\d+)", lake.sql(statement))[-1])


def as_of(version):
    return ROWS.replace("FROM t", f"FROM t VERSION AS OF {version}")


def contents(store):
    """Of each file, and on a bucket with versions of each version."""
    if not isinstance(store, VersionedBucket):
        return {path: store.get(path) for path in store.files()}
    versions = [{"Key": one["Key"], "VersionId": one["VersionId"]} for one in store.versions()["Versions"]]
    return {str(one): store.client.get_object(Bucket=store.bucket, **one)["Body"].read() for one in versions}


def files_that_hold(store, text):
    def decoded(data):
        if data.startswith(b"PAR1"):
            return data + str(pq.read_table(io.BytesIO(data)).to_pylist()).encode()
        if data.startswith(b"Obj\x01"):
            return str(list(fastavro.reader(io.BytesIO(data)))).encode()
        return data

    return [path for path, data in contents(store).items() if text.encode() in decoded(data)]
