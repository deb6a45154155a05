"""Rows in the peers' spelling: making them up, giving them to lochan, and comparing what each side reads."""

import base64
import datetime
import json
import re
import struct
import tempfile
from collections import Counter
from decimal import Decimal

import pytest

from tools.paimon_peers import parse_columns

every_format = pytest.mark.parametrize("file_format", ["parquet", "orc", "avro"])

LTZ = "WITH LOCAL TIME ZONE"
SCALARS = (
    "flag BOOLEAN, i8 TINYINT, i16 SMALLINT, i32 INT, i64 BIGINT, f32 FLOAT, f64 DOUBLE, d5 DECIMAL(5, 2), "
    "d18 DECIMAL(18, 4), d38 DECIMAL(38, 10), fixed CHAR(3), bounded VARCHAR(40), words STRING, raw BYTES, day DATE, "
    f"clock TIME(3), ts0 TIMESTAMP(0), ts3 TIMESTAMP(3), ts6 TIMESTAMP(6), ltz3 TIMESTAMP(3) {LTZ}, ltz6 TIMESTAMP(6) {LTZ}"
)
NANOSECONDS = f"ts9 TIMESTAMP(9), ltz9 TIMESTAMP(9) {LTZ}"
NESTED = (
    "items ARRAY<INT>, by_name MAP<STRING, BIGINT>, by_number MAP<INT, STRING>, pair ROW<x INT, y STRING>, "
    "deep ARRAY<ROW<amount DECIMAL(20, 2), moment TIMESTAMP(6), tags MAP<STRING, ARRAY<DATE>>>>"
)
# Around the 7 bytes that fit a binary row's slot, and the 16 characters that statistics keep.
WORDS = ["", "a", "it's", "seven..", "eight...", "żółć", "\uff5e", "😀", "z" * 16, "z" * 16 + "a", "z" * 30, "é" * 17]
BITS = {"TINYINT": 8, "SMALLINT": 16, "INT": 32, "BIGINT": 64}

MERGED = "id INT, a INT, b STRING, c BIGINT, s1 INT, s2 TIMESTAMP(3)"
INSERTS = ["+I"]
CHANGES = ["+I", "+I", "+U", "+U", "-U", "-D"]
NUMBERS = "i INT, big BIGINT, tiny TINYINT, f DOUBLE, d DECIMAL(20, 2)"
MIXED = "i INT, words STRING, day DATE, d DECIMAL(20, 2)"


def aggregated(function, columns, kinds=INSERTS, ignore_retract=False):
    names = [field["name"] for field in parse_columns(columns)]
    options = {"merge-engine": "aggregation"} | {f"fields.{name}.aggregate-function": function for name in names}
    if ignore_retract:
        options |= {f"fields.{name}.ignore-retract": "true" for name in names}
    return f"id INT, {columns}", kinds, options


PARTIAL = {"merge-engine": "partial-update"}
GROUPS = PARTIAL | {"fields.s1.sequence-group": "a", "fields.s2.sequence-group": "b"}
RETRACTABLE = {
    "sum": NUMBERS,
    "product": "i INT, big BIGINT, f DOUBLE",
    "last_value": MIXED,
    "last_non_null_value": MIXED,
}
FUNCTIONS = RETRACTABLE | {
    "min": MIXED,
    "max": MIXED,
    "first_value": MIXED,
    "first_non_null_value": MIXED,
    "listagg": "words STRING",
    "bool_and": "flag BOOLEAN",
    "bool_or": "flag BOOLEAN",
}
# Ways to merge the rows of a key: the columns, the row kinds that Java accepts, and the options.
MERGES = {
    "deduplicate": (MERGED, CHANGES, {}),
    "ignore-delete": (MERGED, CHANGES, {"ignore-delete": "true"}),
    "thin-mode": (MERGED, CHANGES, {"data-file.thin-mode": "true"}),
    "sequence-field": (MERGED, CHANGES, {"sequence.field": "s1"}),
    "sequence-fields": (MERGED, CHANGES, {"sequence.field": "s2,s1"}),
    "sequence-descending": (MERGED, CHANGES, {"sequence.field": "s1", "sequence.field.sort-order": "descending"}),
    "first-row": (MERGED, INSERTS, {"merge-engine": "first-row"}),
    "first-row-ignore-delete": (MERGED, CHANGES, {"merge-engine": "first-row", "ignore-delete": "true"}),
    "partial": (MERGED, ["+I", "+U"], PARTIAL),
    "partial-sequence-field": (MERGED, INSERTS, PARTIAL | {"sequence.field": "s1"}),
    "partial-ignore-delete": (MERGED, CHANGES, PARTIAL | {"ignore-delete": "true"}),
    "partial-remove-on-delete": (MERGED, CHANGES, PARTIAL | {"partial-update.remove-record-on-delete": "true"}),
    "groups": (MERGED, INSERTS, GROUPS),
    "groups-retracted": (MERGED, CHANGES, GROUPS),
    "group-of-two-fields": (MERGED, CHANGES, PARTIAL | {"fields.s1,s2.sequence-group": "a,b"}),
    "group-aggregated": (MERGED, CHANGES, GROUPS | {"fields.a.aggregate-function": "sum"}),
    "aggregation-by-default": (MERGED, CHANGES, {"merge-engine": "aggregation"}),
    **{name: aggregated(name, columns) for name, columns in FUNCTIONS.items()},
    **{f"{name}-retracted": aggregated(name, columns, CHANGES) for name, columns in RETRACTABLE.items()},
    **{
        f"{name}-ignore-retract": aggregated(name, FUNCTIONS[name], CHANGES, True) for name in ["sum", "max", "listagg"]
    },
}


def colliding_rows(rng, columns, count=25):
    """Few keys, ties between sequence fields, and numbers that are never zero and stay small when multiplied."""
    small = [None, -2, -1, 1, 2, 3]
    return random_rows(
        rng,
        columns,
        count,
        id=range(20),
        **dict.fromkeys(["a", "c", "i", "big", "tiny", "s1"], small),
        f=[None, -2.0, 0.5, 4.0],
        d=[None, "-1.25", "0.01", "123456789012345.67"],
        s2=[None, "1969-12-31T23:00:00.500", "2026-05-01T00:00:00.000", "2026-05-01T00:00:00.001"],
    )


def all_types(file_format):
    """Java's Avro files stop at microseconds."""
    return ", ".join([SCALARS, NESTED] + ([] if file_format == "avro" else [NANOSECONDS]))


def root_of(kind):
    return re.match(r"[A-Z]+", kind["type"] if isinstance(kind, dict) else kind)[0]


def parameters(kind):
    return [int(number) for number in re.findall(r"\d+", kind)]


def random_value(rng, kind, nulls=0.2):
    if rng.random() < nulls:
        return None
    match root_of(kind):
        case "ROW":
            return {field["name"]: random_value(rng, field["type"]) for field in kind["fields"]}
        case "ARRAY":
            return [random_value(rng, kind["element"]) for _ in range(rng.randrange(3))]
        case "MAP":
            keys = [str(random_value(rng, kind["key"], 0)) for _ in range(rng.randrange(3))]
            return {key: random_value(rng, kind["value"]) for key in keys}
        case "BOOLEAN":
            return rng.random() < 0.5
        case "FLOAT" | "DOUBLE":
            return rng.randint(-4000, 4000) / 8
        case "DECIMAL":
            precision, scale = parameters(kind)
            limit = 10 ** rng.choice([1, precision // 2, precision]) - 1
            return f"{Decimal(f'{rng.randint(-limit, limit)}e-{scale}'):f}"
        case "CHAR":
            return "".join(rng.choices("abc", k=parameters(kind)[0]))
        case "STRING" | "VARCHAR":
            return rng.choice(WORDS)
        case "BYTES":
            return base64.b64encode(rng.randbytes(rng.choice([0, 1, 7, 8, 20]))).decode()
        case "DATE" | "TIME" | "TIMESTAMP" as root:
            moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=rng.randint(-(2**31), 2**32))
            if root == "DATE":
                return moment.date().isoformat()
            # Queries see an instant's microseconds only.
            digits = min(parameters(kind)[0], 6 if LTZ in kind else 9)
            fraction = "." + "".join(rng.choices("0123456789", k=digits)) if digits else ""
            return (moment.time() if root == "TIME" else moment).isoformat() + fraction
        case root:
            limit = 2 ** (BITS[root] - 1)
            return rng.choice([-limit, limit - 1, rng.randint(-9, 9), *(rng.randrange(-limit, limit) for _ in "ab")])


def random_rows(rng, columns, count, not_null=(), **given):
    """`given` has, for some columns, the values to choose from. A column `id` counts from 0 unless it is given."""
    fields = parse_columns(columns)

    def value(name, kind, position):
        if name in given:
            return rng.choice(given[name])
        return position if name == "id" else random_value(rng, kind, 0 if name in not_null else 0.2)

    return [{f["name"]: value(f["name"], f["type"], position) for f in fields} for position in range(count)]


def canonical(kind, value):
    """One spelling for each value. A row or a map may also be a list, of values or of pairs."""
    if value is None:
        return None
    match root_of(kind):
        case "ROW":
            parts = [value[field["name"]] for field in kind["fields"]] if isinstance(value, dict) else value
            return [canonical(field["type"], part) for field, part in zip(kind["fields"], parts, strict=True)]
        case "ARRAY":
            return [canonical(kind["element"], element) for element in value]
        case "MAP":
            return sorted([str(key), canonical(kind["value"], item)] for key, item in dict(value).items())
        case "FLOAT":
            return struct.unpack("f", struct.pack("f", float(value)))[0]
        case "DOUBLE":
            return float(value)
        case "DECIMAL":
            return str(value)
        case "TIME" | "TIMESTAMP":
            whole, _, fraction = value.replace(" ", "T").removesuffix("Z").partition(".")
            return f"{whole}.{fraction:0<9}"
    return value


def assert_same_rows(fields, found, expected, what=""):
    """In any order."""
    kind = {"type": "ROW", "fields": fields}
    ours, theirs = (Counter(json.dumps(canonical(kind, row)) for row in rows) for rows in (found, expected))
    if ours != theirs:
        lines = [f"{what}: {len(found)} rows, expected {len(expected)}", f"columns {[f['name'] for f in fields]}"]
        lines += [f"extra   {row}" for row in sorted((ours - theirs).elements())[:3]]
        lines += [f"missing {row}" for row in sorted((theirs - ours).elements())[:3]]
        raise AssertionError("\n".join(lines))


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def literal(kind, value):
    if value is None:
        return "NULL"
    match root_of(kind):
        case "ROW":
            return (
                "{" + ", ".join(f"'{f['name']}': {literal(f['type'], value[f['name']])}" for f in kind["fields"]) + "}"
            )
        case "ARRAY":
            return "[" + ", ".join(literal(kind["element"], element) for element in value) + "]"
        case "MAP":
            pairs = (f"{literal(kind['key'], key)}: {literal(kind['value'], item)}" for key, item in value.items())
            return "MAP {" + ", ".join(pairs) + "}"
        case "CHAR" | "VARCHAR" | "STRING":
            return quoted(value)
        case "BYTES":
            return f"from_base64('{value}')"
        case "DECIMAL":
            return f"CAST('{value}' AS {kind.removesuffix(' NOT NULL')})"
        case "TIMESTAMP" if LTZ in kind:
            return f"CAST('{value}+00:00' AS TIMESTAMPTZ)"
        case "TIMESTAMP" if parameters(kind)[0] > 6:
            return f"CAST('{value}' AS TIMESTAMP_NS)"
        case root:
            return f"CAST('{value}' AS {root})"


def filters(rows, columns):
    """For each column: its least, middle and greatest value, where statistics are at their edges, and null."""
    for column in columns:
        values = sorted({row[column] for row in rows} - {None})
        yield from [(column, "IS", None), (column, "IS NOT", None)]
        if values:
            middle = values[len(values) // 2]
            yield from [(column, "=", value) for value in dict.fromkeys([values[0], middle, values[-1]])]
            yield from [(column, "<", middle), (column, ">=", middle)]


def passes(fields, row, where):
    column, comparison, value = where
    if comparison.startswith("IS"):
        return (row[column] is None) == (comparison == "IS")
    if row[column] is None:
        return False
    kind = next(field["type"] for field in fields if field["name"] == column)
    order = {"DECIMAL": Decimal, "BYTES": base64.b64decode}.get(root_of(kind), lambda each: canonical(kind, each))
    left, right = order(row[column]), order(value)
    return {"=": left == right, "<": left < right, ">=": left >= right}[comparison]


def assert_peer_filters(table, columns):
    """A peer prunes by bucket and statistics, so it misses rows if the writer got either wrong."""
    fields, rows = table.read()
    for where in filters(rows, columns):
        assert_same_rows(fields, table.read(where)[1], [row for row in rows if passes(fields, row, where)], str(where))


class Ours:
    """The table `t`, through lochan."""

    def __init__(self, lake, columns=None):
        self.lake = lake
        self.columns = columns

    def create(self, columns, primary_key=(), partition_by=(), options=None):
        self.columns = columns
        key = f", PRIMARY KEY ({', '.join(primary_key)})" if primary_key else ""
        partitions = f" PARTITIONED BY ({', '.join(partition_by)})" if partition_by else ""
        properties = ", ".join(f"'{name}' = '{value}'" for name, value in (options or {}).items())
        self.lake.sql(
            f"CREATE TABLE t ({columns}{key}){partitions}" + (f" TBLPROPERTIES ({properties})" if options else "")
        )

    def insert(self, rows, into="INTO t"):
        """The statement. `self.columns` must be the table's."""
        fields = parse_columns(self.columns)
        tuples = ("(" + ", ".join(literal(f["type"], row[f["name"]]) for f in fields) + ")" for row in rows)
        return f"INSERT {into} VALUES {', '.join(tuples)};"

    def write(self, *batches, into="INTO t"):
        """One commit for each batch."""
        with tempfile.NamedTemporaryFile("w", suffix=".sql") as script:
            print(*(self.insert(rows, into) for rows in batches), sep="\n", file=script, flush=True)
            return self.lake.run("sql", script.name).stderr

    def call(self, procedure, arguments=""):
        self.lake.sql(f"CALL sys.{procedure}(table => 'default.t'{arguments and ', '}{arguments})")

    def read(self, source="t"):
        return self.lake.records(f"SELECT * FROM {source}")

    def read_filtered(self, fields, conditions):
        """The rows that pass each condition, all from one process."""
        kinds = {field["name"]: field["type"] for field in fields}
        queries = (
            f"SELECT {i} AS query, * FROM t WHERE {column} {comparison} {literal(kinds[column], value)};"
            for i, (column, comparison, value) in enumerate(conditions)
        )
        results = [[] for _ in conditions]
        for record in self.lake.records("".join(queries)):
            results[record.pop("query")].append(record)
        return results

    def assert_reads_as(self, table, source="t", **version):
        """Returns the rows."""
        fields, expected = table.read(**version)
        found = self.read(source)
        assert not found or list(found[0]) == [field["name"] for field in fields], (source, list(found[0]))
        assert_same_rows(fields, found, expected, f"lochan's read of {source}, beside the peer's")
        return expected

    def assert_filters_as(self, table, columns):
        """lochan's filtered reads give what is left of the peer's whole read."""
        fields, rows = table.read()
        conditions = list(filters(rows, columns))
        for where, found in zip(conditions, self.read_filtered(fields, conditions), strict=True):
            assert_same_rows(fields, found, [row for row in rows if passes(fields, row, where)], str(where))


def names(columns):
    return [field["name"] for field in parse_columns(columns)]
