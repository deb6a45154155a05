import json

from tests.support.helpers import T

MODES = ["copy-on-write", "merge-on-read"]


def properties(version=2, mode="copy-on-write", **more):
    """In the name of one more, `__` is a dot and `_` a dash."""
    given = {"format-version": version} | {f"write.{name}.mode": mode for name in ["delete", "update", "merge"]}
    given |= {key.replace("__", ".").replace("_", "-"): value for key, value in more.items()}
    return f"TBLPROPERTIES ({', '.join(f"'{key}' = '{value}'" for key, value in given.items())})"


def metadata_path(store, table=T):
    """The newest metadata file, by the number that starts its name."""
    names = [name for name in store.files(f"{table}/metadata") if name.endswith(".metadata.json")]
    newest = max(names, key=lambda name: int(name.lstrip("v").replace(".", "-").partition("-")[0]))
    return f"{table}/metadata/{newest}"


def metadata(store, table=T):
    return json.loads(store.get(metadata_path(store, table)))


def head(lake, table="t"):
    return lake.column(f"""SELECT snapshot_id FROM "{table}$refs" WHERE name = 'main'""")[0]


def ids(lake, source="t"):
    return lake.column(f"SELECT id FROM {source} ORDER BY id")
