"""Parses the pyarrow expression in which DataFusion pushes down a filter."""

from __future__ import annotations

import ctypes
import sys
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from lochan._errors import UnsupportedError

COMPARISONS = {"equal": "=", "not_equal": "<>", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
CONNECTIVES = {"and_kleene", "or_kleene"}
_FUNCTIONS = {*COMPARISONS, *CONNECTIVES, "invert", "is_null", "is_valid", "is_in"}


@dataclass
class Column:
    name: str


@dataclass
class Literal:
    value: pa.Scalar


@dataclass
class Call:
    """A connective takes any number of arguments. The second argument of `is_in` is a list without nulls."""

    function: str
    arguments: list[Node] = field(default_factory=list)


Node = Column | Literal | Call


def parse(expression: pc.Expression, true_column: str) -> Node:
    """A reference to the column that `true_column` names becomes the literal TRUE."""
    # An expression shows its parts only when pickled: as an IPC file of one row, which holds the literals, and whose
    # schema's metadata lists the nodes in prefix order.
    _, (pickled,) = expression.__reduce__()
    row = pa.ipc.open_file(pickled).get_batch(0)
    open_calls = [Call("")]
    for kind, text in _metadata(row.schema):
        call = open_calls[-1]
        if kind == "field_ref":
            call.arguments.append(Literal(pa.scalar(True)) if text == true_column else Column(text))
        elif kind == "literal":
            call.arguments.append(Literal(row.column(int(text))[0]))
        elif kind == "call" and text in _FUNCTIONS:
            open_calls.append(Call(text))
        elif kind == "options":
            if call.function == "is_in":
                call.arguments.append(Literal(row.column(int(text))[0]["value_set"]))
        elif kind == "end":
            outer = open_calls[-2]
            is_chain = call.function in CONNECTIVES and call.function == outer.function
            outer.arguments += call.arguments if is_chain else [call]
            open_calls.pop()
        else:
            raise UnsupportedError(
                f"DataFusion pushed down a filter with the {kind} {text}, which lochan cannot apply. Use DataFusion 55."
            )
    return open_calls[0].arguments[0]


def columns_of(node: Node) -> list[str]:
    if isinstance(node, Call):
        return [name for argument in node.arguments for name in columns_of(argument)]
    return [node.name] if isinstance(node, Column) else []


class _ArrowSchemaStart(ctypes.Structure):
    _fields_ = (("format", ctypes.c_char_p), ("name", ctypes.c_char_p), ("metadata", ctypes.c_void_p))


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.POINTER(_ArrowSchemaStart), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _metadata(schema: pa.Schema) -> list[tuple[str, str]]:
    """Read through Arrow's C interface, because `schema.metadata` drops repeated keys."""
    capsule = schema.__arrow_c_schema__()
    address = _capsule_pointer(capsule, b"arrow_schema").contents.metadata

    def take(size: int) -> bytes:
        nonlocal address
        address += size
        return ctypes.string_at(address - size, size)

    def number() -> int:
        return int.from_bytes(take(4), sys.byteorder)

    return [(take(number()).decode(), take(number()).decode()) for _ in range(number())]
