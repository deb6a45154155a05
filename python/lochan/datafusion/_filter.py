"""Applies a filter by DataFusion's rules, since DataFusion does not check the rows again.

pyarrow's own rules would give other rows: it finds a null to be NOT IN a list, and NaN unequal to itself. It also
cannot compare arrays, maps or rows.
"""

from __future__ import annotations

import functools
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from lochan.datafusion._expressions import COMPARISONS, CONNECTIVES, Call, Column, Literal, Node

Values: TypeAlias = pa.Array | pa.Scalar


def matching_rows(batch: pa.RecordBatch, node: Node) -> pa.RecordBatch:
    mask = _evaluate(node, batch)
    if isinstance(mask, pa.Scalar):
        return batch if mask.as_py() else batch.slice(0, 0)
    return batch if mask.true_count == len(mask) else batch.filter(mask)


def _evaluate(node: Node, batch: pa.RecordBatch) -> Values:
    match node:
        case Column(name):
            return batch.column(name)
        case Literal(value):
            return value
        case Call("is_in", [tested, Literal(listed)]):
            values = _evaluate(tested, batch)
            found = pc.is_in(_ranks(values), _ranks(listed.values.cast(values.type)))
            return pc.if_else(pc.is_valid(values), found, None)
    arguments = [_evaluate(argument, batch) for argument in node.arguments]
    if node.function in CONNECTIVES:
        return functools.reduce(getattr(pc, node.function), arguments)
    if node.function not in COMPARISONS:
        return pc.call_function(node.function, arguments)
    if pa.types.is_nested(arguments[0].type):
        left, right = arguments
        return pc.call_function(node.function, [_nested_order(left, right, len(batch)), pa.scalar(0)])
    if pa.types.is_floating(arguments[0].type):
        # The two zeros are equal here, though not for IN or inside a value.
        arguments = [_ranks(pc.if_else(pc.equal(side, 0), pc.abs(side), side)) for side in arguments]
    return pc.call_function(node.function, arguments)


def _ranks(values: Values) -> Values:
    """Floats become integers in IEEE 754's total order, where each NaN lies beyond the infinity of its sign."""
    if not pa.types.is_floating(values.type):
        return values
    if isinstance(values, pa.Scalar):
        return _ranks(pa.repeat(values, 1))[0]
    bits = values.cast(pa.float64()).view(pa.int64())
    return pc.if_else(pc.less(bits, 0), pc.bit_wise_xor(bits, 2**63 - 1), bits)


def _nested_order(left: Values, right: Values, rows: int) -> pa.Array:
    """-1, 0 or 1 for each row, or null if a side is null."""

    def keys(values: Values) -> list[tuple[object, ...]]:
        return [_key(values)] * rows if isinstance(values, pa.Scalar) else [_key(value) for value in values]

    pairs = zip(keys(left), keys(right), strict=True)
    return pa.array([(a > b) - (a < b) if a and b else None for a, b in pairs], pa.int64())


def _key(value: pa.Scalar) -> tuple[object, ...]:
    """A null inside a value equals another null, and comes before all else."""
    if not value.is_valid:
        return ()
    if pa.types.is_struct(value.type):
        return ([_key(part) for part in value.values()],)
    if pa.types.is_nested(value.type):
        return ([_key(part) for part in value.values],)
    if pa.types.is_floating(value.type):
        value = _ranks(value)
    return (value.value if pa.types.is_temporal(value.type) else value.as_py(),)
