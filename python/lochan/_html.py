"""How rows and tables look in a notebook. All text is escaped here."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from lochan._records import WriteSummary

if TYPE_CHECKING:
    import pyarrow as pa

MOST_ROWS = 20
_MOST_COLUMNS = 50
_MOST_CHARACTERS = 200


def paragraph(text: str) -> str:
    # MathJax would take the text between two dollar signs for a formula.
    return f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(text)}</p>'


def rows(schema: pa.Schema, batches: Sequence[pa.RecordBatch], total: int | None) -> str:
    """`batches` has the first rows: more than MOST_ROWS, or else all. `total` is None if it is not known."""
    import pyarrow as pa

    first = pa.Table.from_batches(batches, schema)
    if first.num_rows <= MOST_ROWS:
        note = _counted(first.num_rows, "row")
    else:
        note = f"The first {MOST_ROWS} rows" if total is None else f"The first {MOST_ROWS} of {total:,} rows"
    if first.num_columns > _MOST_COLUMNS:
        note += f"; the first {_MOST_COLUMNS} of {first.num_columns:,} columns"
    shown = first.slice(0, MOST_ROWS).select(range(min(first.num_columns, _MOST_COLUMNS)))
    head = "".join(f"<th>{_text(field.name)}<br><small>{_text(str(field.type))}</small></th>" for field in shown.schema)
    body = "".join(f"<tr>{''.join(cells)}</tr>" for cells in zip(*map(_cells, shown.columns), strict=True))
    table = f'<table class="tex2jax_ignore mathjax_ignore"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
    return table + paragraph(note + ".")


def write(summary: WriteSummary) -> str:
    if summary.landed_before:
        return paragraph(f"This write to {summary.table} has already landed, so it was not repeated.")
    if summary.updated_rows is not None:
        counts = {"inserted": summary.inserted_rows, "updated": summary.updated_rows, "deleted": summary.deleted_rows}
        changes = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count is not None)
        text = f"Rows of {summary.table}: {changes}."
    else:
        text = f"Wrote {_counted(summary.rows, 'row')} in {_counted(summary.files, 'file')} to {summary.table}"
        text += f", and removed {_counted(summary.deleted_files, 'file')}." if summary.deleted_files else "."
    return paragraph(text if summary.version is None else f"{text} This made version {summary.version}.")


def _cells(column: Iterable[pa.Scalar]) -> list[str]:
    return [f"<td>{_text(_spelled(value)) if value.is_valid else '<i>NULL</i>'}</td>" for value in column]


def _spelled(value: pa.Scalar) -> str:
    try:
        return str(value.as_py())
    except (OverflowError, ValueError):
        return "(Python cannot hold this value)"


def _text(text: str) -> str:
    return html.escape(text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "…")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
