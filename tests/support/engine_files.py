"""The files in tests/data, which other engines wrote. The scripts beside them make them again."""

import dataclasses
import shutil

from tools.program import ROOT

DATA = ROOT / "tests/data"


def copy_of(name, tmp_path):
    """Under a neutral name, so that no message names a cause by its path alone."""
    return shutil.copytree(DATA / "engines" / name, tmp_path / "files")


def adopt(folder, keys="", columns="", using="parquet", **properties):
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
    return (
        f"CREATE TABLE t {columns and f'({columns})'} USING {using} {keys and f'PARTITIONED BY ({keys})'} "
        f"LOCATION '{folder}' {listed and f'TBLPROPERTIES ({listed})'};"
    )


def files_in(folder, suffix="parquet"):
    return sorted(path for path in folder.rglob(f"*.{suffix}") if "_lochan" not in path.parts)


def in_zone(lake, zone):
    return dataclasses.replace(lake, variables=lake.variables | {"TZ": zone})


# What a table has that was adopted before there were dialects.
FORGET_DIALECT = "ALTER TABLE t UNSET TBLPROPERTIES ('format-table.dialect');"
