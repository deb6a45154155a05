"""Making entries in a metastore as Hive's own statements do."""

_IO = "org.apache.hadoop.hive.ql.io"
CLASSES = {
    "parquet": (
        f"{_IO}.parquet.MapredParquetInputFormat",
        f"{_IO}.parquet.MapredParquetOutputFormat",
        f"{_IO}.parquet.serde.ParquetHiveSerDe",
    ),
    "orc": (f"{_IO}.orc.OrcInputFormat", f"{_IO}.orc.OrcOutputFormat", f"{_IO}.orc.OrcSerde"),
    "text": (
        "org.apache.hadoop.mapred.TextInputFormat",
        f"{_IO}.HiveIgnoreKeyTextOutputFormat",
        "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
    ),
}
ACCURATE = {"COLUMN_STATS_ACCURATE": '{"BASIC_STATS":"true"}', "numRows": "1", "numFiles": "1", "totalSize": "9"}


def location(store, path):
    return f"{store.url}/{path}".replace("s3://", "s3a://") if store.server else f"file:{store.url}/{path}"


def fields(text):
    return [dict(zip(("name", "type"), column.split(" ", 1), strict=True)) for column in text.split(", ") if column]


def columns(listed):
    return ", ".join(f"{column['name']} {column['type']}" for column in listed)


def create_table(hive, store, data="v int", keys="", stored_as="parquet", name="t", serde=None, sd=None, **more):
    """An external table in the store's directory `name`. `more` are its parameters."""
    reader, writer, library = CLASSES.get(stored_as, stored_as)
    storage = {
        "cols": fields(data),
        "location": location(store, name),
        "inputFormat": reader,
        "outputFormat": writer,
        "numBuckets": -1,
        "serdeInfo": {"serializationLib": library, "parameters": {"serialization.format": "1"} | (serde or {})},
    }
    table = {"dbName": "default", "tableName": name, "owner": "hive", "partitionKeys": fields(keys)}
    kind = {"tableType": more.pop("table_type_field", "EXTERNAL_TABLE"), "sd": storage | (sd or {})}
    external = {"EXTERNAL": "TRUE"} if kind["tableType"] == "EXTERNAL_TABLE" else {}
    hive.call("create_table", table | kind | {"parameters": external | more})


def entry(hive, name="t"):
    found = hive.call("get_table", "default", name)
    found["sd"].pop("skewedInfo", None)
    return found


def add_partition(hive, values, at=None, sd=None, **parameters):
    storage = entry(hive)["sd"] | {"location": at} | (sd or {})
    partition = {"dbName": "default", "tableName": "t", "values": values, "sd": storage, "parameters": parameters}
    hive.call("add_partition", partition)


def partitions(hive, name="t"):
    return {"/".join(found["values"]): found for found in hive.call("get_partitions", "default", name, -1)}
