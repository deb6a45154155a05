"""Writes small Iceberg tables with fastavro and pyarrow, in shapes that no installed engine can make."""

import json
import struct
import uuid
import zlib
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc
from pyroaring import BitMap

from tools.make_iceberg_deletes import PATH_ID, POS_ID, field, id_map, list_schema, record

PRIMITIVES = {
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "date": pa.date32(),
    "uuid": pa.binary(16),
}


def column(field_id, name, kind, **extra):
    return {"id": field_id, "name": name, "type": kind, "required": False, **extra}


def row(*fields):
    return {"type": "struct", "fields": list(fields)}


def array(element_id, element):
    return {"type": "list", "element-id": element_id, "element": element, "element-required": False}


def arrow_field(spec, with_ids=True):
    kind = spec["type"]
    if isinstance(kind, str):
        arrow = PRIMITIVES[kind]
    elif kind["type"] == "struct":
        arrow = pa.struct([arrow_field(child, with_ids) for child in kind["fields"]])
    else:
        arrow = pa.list_(arrow_field(column(kind["element-id"], "element", kind["element"]), with_ids))
    ids = {"PARQUET:field_id": str(spec["id"]), "iceberg.id": str(spec["id"])}
    return pa.field(spec["name"], arrow, metadata=ids if with_ids else None)


def vector_blob(positions):
    body = bytes.fromhex("d1d33964") + struct.pack("<qI", 1, 0) + BitMap(positions).serialize()
    return struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))


class Builder:
    """Each commit is a snapshot whose id and sequence number count from 1, at that many seconds past 2026."""

    def __init__(self, root, *columns, spec=(), file_format="parquet", codec="deflate", location=None):
        self.root, self.file_format, self.codec = Path(root), file_format, codec
        self.location = location or f"file://{root}"
        self.schemas, self.specs = [list(columns)], [list(spec)]
        self.manifests, self.snapshots, self.extra = [], [], {}
        for folder in ("data", "metadata"):
            (self.root / folder).mkdir(parents=True)

    def local(self, entry):
        return self.root / entry["file_path"].removeprefix(self.location + "/")

    def entry(self, name, content, file_format, count, partition, **extra):
        path = {"file_path": f"{self.location}/data/{name}"}
        sizes = {"record_count": count, "file_size_in_bytes": self.local(path).stat().st_size}
        values = {f"p{i}": value for i, value in enumerate(partition)}
        return (
            path
            | sizes
            | {"content": content, "file_format": file_format.upper(), "partition": values, "spec": len(self.specs) - 1}
            | extra
        )

    def file(self, content, columns, rows, partition, with_ids=True, group=None, **extra):
        schema = pa.schema([arrow_field(spec, with_ids) for spec in columns])
        table = pa.Table.from_pylist([dict(zip(schema.names, values, strict=True)) for values in rows], schema)
        name = f"{uuid.uuid4()}.{self.file_format}"
        if self.file_format == "orc":
            orc.write_table(
                table, self.root / "data" / name, **({"batch_size": group, "stripe_size": 1} if group else {})
            )
        else:
            pq.write_table(table, self.root / "data" / name, row_group_size=group, store_schema=False)
        return self.entry(name, content, self.file_format, len(rows), partition, **extra)

    def data(self, rows, partition=(), columns=None, **options):
        return self.file(0, columns or self.schemas[-1], rows, partition, **options)

    def positions(self, pairs, partition=(), **extra):
        columns = [column(PATH_ID, "file_path", "string"), column(POS_ID, "pos", "long")]
        return self.file(
            1, columns, sorted((data["file_path"], position) for data, position in pairs), partition, **extra
        )

    def equality(self, columns, rows, partition=(), ids=None, **extra):
        return self.file(2, columns, rows, partition, equality_ids=ids or [spec["id"] for spec in columns], **extra)

    def vectors(self, *deleted):
        """One Puffin file, from pairs of a data file and its positions."""
        name, blobs = f"{uuid.uuid4()}.puffin", [vector_blob(positions) for _, positions in deleted]
        (self.root / "data" / name).write_bytes(b"PFA1" + b"".join(blobs) + b'PFA1{"blobs":[]}\x0c\0\0\0\0\0\0\0PFA1')
        return [
            self.entry(
                name,
                1,
                "puffin",
                len(positions),
                data["partition"].values(),
                referenced_data_file=data["file_path"],
                content_offset=4 + sum(map(len, blobs[:i])),
                content_size_in_bytes=len(blobs[i]),
            )
            for i, (data, positions) in enumerate(deleted)
        ]

    def avro(self, schema, records):
        name = f"metadata/{uuid.uuid4()}.avro"
        with (self.root / name).open("wb") as out:
            fastavro.writer(out, schema, records, codec=self.codec, sync_interval=2000)
        return f"{self.location}/{name}"

    def manifest(self, files, spec, sequence):
        partition = [
            field(1000 + 10 * spec + i, f"p{i}", kind, optional=True) for i, (_, _, kind) in enumerate(self.specs[spec])
        ]
        # The first field has one of each Avro type, for the reader to skip.
        unknown = record(
            "unknown",
            field(901, "m", {"type": "map", "values": ["null", "double", "float", "boolean"]}),
            field(902, "e", {"type": "enum", "name": "e", "symbols": ["a", "b"]}),
            field(903, "f", {"type": "fixed", "name": "f3", "size": 3}),
            field(904, "g", {"type": "array", "items": "f3"}),
        )
        skipped = {"m": {"a": None, "b": 1.5, "c": True}, "e": "b", "f": b"abc", "g": [b"def", b"ghi"]}
        data_file = record(
            "r2",
            field(900, "unknown", unknown),
            field(134, "content", "int"),
            field(100, "file_path", "string"),
            field(101, "file_format", "string"),
            field(102, "partition", record("r102", *partition)),
            field(103, "record_count", "long"),
            field(104, "file_size_in_bytes", "long"),
            id_map(110, "null_value_counts", 121, "long"),
            id_map(125, "lower_bounds", 126, "bytes"),
            id_map(128, "upper_bounds", 129, "bytes"),
            field(131, "key_metadata", "bytes", optional=True),
            field(135, "equality_ids", {"type": "array", "items": "int"}, optional=True),
            field(143, "referenced_data_file", "string", optional=True),
            field(144, "content_offset", "long", optional=True),
            field(145, "content_size_in_bytes", "long", optional=True),
        )
        schema = record(
            "manifest_entry",
            field(0, "status", "int"),
            field(3, "sequence_number", "long", optional=True),
            field(2, "data_file", data_file),
        )
        entries = [
            {"status": f.get("status", 1), "sequence_number": f.get("sequence"), "data_file": f | {"unknown": skipped}}
            for f in files
        ]
        counts = {f"{kind}_{unit}_count": 0 for kind in ("added", "existing", "deleted") for unit in ("files", "rows")}
        return counts | {
            "manifest_path": self.avro(schema, entries),
            "manifest_length": 1,
            "partition_spec_id": spec,
            "content": int(files[0]["content"] > 0),
            "sequence_number": sequence,
            "min_sequence_number": sequence,
            "added_snapshot_id": sequence,
            "added_files_count": sum(entry["status"] != 2 for entry in entries),
        }

    def commit(self, *files):
        number = len(self.snapshots) + 1
        for key in {(f["spec"], f["content"] > 0) for f in files}:
            self.manifests.append(
                self.manifest([f for f in files if (f["spec"], f["content"] > 0) == key], key[0], number)
            )
        self.snapshots.append(
            {
                "snapshot-id": number,
                "timestamp-ms": 1767225600000 + 1000 * number,
                "schema-id": len(self.schemas) - 1,
                "manifest-list": self.avro(list_schema(), self.manifests),
            }
        )
        return self.save()

    def save(self):
        """Writes the metadata, and gives the table as a query names it."""
        specs = [
            {
                "spec-id": n,
                "fields": [
                    {"source-id": s, "field-id": 1000 + 10 * n + i, "name": f"p{i}", "transform": t}
                    for i, (s, t, _) in enumerate(spec)
                ],
            }
            for n, spec in enumerate(self.specs)
        ]
        metadata = {
            "format-version": 3,
            "table-uuid": "0",
            "location": self.location,
            "partition-specs": specs,
            "schemas": [row(*columns) | {"schema-id": n} for n, columns in enumerate(self.schemas)],
            "current-schema-id": len(self.schemas) - 1,
            "snapshots": self.snapshots,
            "snapshot-log": self.snapshots,
            "current-snapshot-id": len(self.snapshots) or -1,
        }
        (self.root / f"metadata/v{len(self.snapshots)}.metadata.json").write_text(json.dumps(metadata | self.extra))
        return f"iceberg_scan('{self.root}')"

    def upload(self, store):
        for file in self.root.rglob("*.*"):
            store.put(f"ice/{file.relative_to(self.root)}", file.read_bytes())
        return f"iceberg_scan('{store.url}/ice')"
