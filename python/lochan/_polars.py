"""A table as a source of Polars' lazy queries."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import polars as pl
from polars.io.plugins import register_io_source

from lochan._polars_filter import as_condition
from lochan._rows import Scan


def lazy_frame(scan: Callable[[list[str] | None, str | None], Scan]) -> pl.LazyFrame:
    """`scan` takes columns and a condition, as `Table.scan` does."""
    schema = pl.DataFrame(scan(None, None).schema.empty_table()).schema

    def read(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = schema.names() if columns is None else columns
        needed = list(dict.fromkeys(wanted + ([] if predicate is None else predicate.meta.root_names())))
        # Polars' limit counts the rows before its predicate, so the scan must not filter them.
        where = None if predicate is None or limit is not None else as_condition(predicate, schema)
        for batch in scan(needed, where).batches():
            frame = pl.DataFrame(batch if limit is None else batch.slice(0, limit))
            if predicate is not None:
                frame = frame.filter(predicate)
            yield frame if needed == wanted else frame[wanted]
            if limit is not None:
                limit -= batch.num_rows
                if limit <= 0:
                    return

    return register_io_source(read, schema=schema, validate_schema=True)
