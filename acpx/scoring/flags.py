"""Flags as the bits of words. A CPU is slow to store flags one by one, and a gather would not vectorise."""

import math
from functools import partial, reduce
from typing import Any

import numpy as np
from jax import lax

from acpx.scoring.cells import Cells, cells, clamped
from acpx.scoring.graph import Graph, Node

WORD, WORD_TYPE = 32, np.dtype(np.int32)
MOST_FLAGS = 1024
WHOLE_FLOATS = np.float32(2**23)


def looks_up_flags(equation: Any) -> bool:
    """Whether it is `table[row]`, in a table of flags that is small enough to take apart."""
    if equation.primitive.name != "dynamic_slice":
        return False
    table, row = (variable.aval for variable in equation.invars[:2])
    whole_row = equation.params["slice_sizes"] == (1, *table.shape[1:])
    return table.dtype == bool and 0 < table.size <= MOST_FLAGS and whole_row and row.dtype.itemsize == 4


def packed(graph: Graph, flags: Cells) -> Node:
    """The word of at most `WORD` flags."""
    bits = (graph.apply("select_n", flag, _word(graph, 0), _word(graph, 1 << at)) for at, flag in enumerate(flags.flat))
    return reduce(partial(graph.apply, "or"), bits)


def unpacked(graph: Graph, word: Node, shape: tuple[int, ...]) -> Cells:
    return cells(shape, [_has(graph, word, _word(graph, 1 << at)) for at in range(math.prod(shape))])


def row_of_flags(graph: Graph, table: Cells, row: Node) -> Cells:
    """The row, with a leading axis of 1. Packing a column depends on the table alone, so it leaves the loop."""
    row = _as_type(graph, clamped(graph, row, len(table) - 1), WORD_TYPE)
    # XLA can be made to keep only a float in memory. This one is 2^23 + row, whose lowest bits are still the row's.
    row = _as_type(graph, graph.apply("or", row, _word(graph, WHOLE_FLOATS.view(np.uint32))), np.float32)
    place = graph.apply("and", _as_type(graph, row, WORD_TYPE), _word(graph, WORD - 1))
    bit, flags = graph.scalar("shift_left", lax.shift_left, [_word(graph, 1), place], WORD_TYPE), []
    for column in table.reshape(len(table), -1).T:
        word = packed(graph, column[:WORD])
        for first in range(WORD, len(column), WORD):
            later = graph.apply("ge", row, graph.constant(WHOLE_FLOATS + first, np.float32))
            word = graph.apply("select_n", later, word, packed(graph, column[first : first + WORD]))
        flags.append(_has(graph, word, bit))
    return cells((1, *table.shape[1:]), flags)


def _word(graph: Graph, bits: Any) -> Node:
    return graph.constant(np.uint32(bits).view(WORD_TYPE), WORD_TYPE)


def _has(graph: Graph, word: Node, bit: Node) -> Node:
    return graph.apply("ne", graph.apply("and", word, bit), _word(graph, 0))


def _as_type(graph: Graph, node: Node, dtype: Any) -> Node:
    """The same 32 bits."""
    if node.dtype == dtype:
        return node
    cast = partial(lax.bitcast_convert_type, new_dtype=dtype)
    return graph.scalar("bitcast_convert_type", cast, [node], np.dtype(dtype))
