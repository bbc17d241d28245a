"""A function as a graph of operations, most of them on scalars. Building one folds constants and shares repeats."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jax import lax

INPUT, CONSTANT = "input", "constant"
ELEMENT, PACK = "element", "pack"
"""From an array to one of its scalars, and from scalars to an array."""
RESULT = "result"
"""One of the results of an operation that has several."""


@dataclass(eq=False, slots=True)
class Node:
    name: str  # Of the JAX primitive, or one of those above.
    args: tuple["Node", ...]
    shape: tuple[int, ...]
    dtype: Any
    detail: Any  # The function of the args; a constant's value; or an index.
    elementwise: bool
    number: int  # In the order of making, which is an order of computing.
    reads: int  # The inputs that it depends on, as a bit mask.

    @property
    def constant(self) -> Any:
        """Its value, if that is known; else None."""
        return self.detail if self.name == CONSTANT else None


_BUILDING_BLOCKS: dict[str, tuple[Callable, Callable]] = {
    "add": (lax.add, np.add),
    "sub": (lax.sub, np.subtract),
    "mul": (lax.mul, np.multiply),
    "div": (lax.div, lambda a, b: a / b if a.dtype.kind == "f" else None),
    "max": (lax.max, np.maximum),
    "min": (lax.min, np.minimum),
    "abs": (lax.abs, np.abs),
    "neg": (lax.neg, np.negative),
    "and": (lax.bitwise_and, np.bitwise_and),
    "or": (lax.bitwise_or, np.bitwise_or),
    "not": (lax.bitwise_not, np.invert),
    "eq": (lax.eq, np.equal),
    "ne": (lax.ne, np.not_equal),
    "lt": (lax.lt, np.less),
    "le": (lax.le, np.less_equal),
    "gt": (lax.gt, np.greater),
    "ge": (lax.ge, np.greater_equal),
    "select_n": (lax.select_n, lambda *_: None),
}
"""The operations that rules build with, in JAX and, to fold constants, in NumPy."""
_COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge"}
_NEUTRAL = {"add": 0, "mul": 1, "or": 0}


MOST_NODES = 200_000


class TooLarge(Exception):
    """A graph has outgrown `MOST_NODES`."""


class Graph:
    def __init__(self) -> None:
        self._known: dict[Any, Node] = {}
        self._numbers, self._inputs = itertools.count(), itertools.count()

    def input(self, shape: tuple[int, ...], dtype: Any) -> Node:
        return Node(INPUT, (), shape, dtype, None, False, next(self._numbers), 1 << next(self._inputs))

    def constant(self, value: Any, dtype: Any) -> Node:
        value = np.asarray(value, dtype)
        return self.node(CONSTANT, (), value.shape, value.dtype, value[()], key=value.tobytes())

    def node(
        self,
        name: str,
        args: Sequence[Node],
        shape: tuple[int, ...],
        dtype: Any,
        detail: Any,
        key: Any = None,
        elementwise: bool = False,
    ) -> Node:
        """`key` tells apart the operations of one name on the same arguments."""
        if (whole_key := (name, *args, shape, dtype, key)) not in self._known:
            if len(self._known) >= MOST_NODES:
                raise TooLarge
            reads = 0
            for arg in args:
                reads |= arg.reads
            node = Node(name, tuple(args), shape, dtype, detail, elementwise, next(self._numbers), reads)
            self._known[whole_key] = node
        return self._known[whole_key]

    def apply(self, name: str, *args: Node) -> Node:
        """One of the building blocks, on scalars."""
        dtype = np.dtype(bool) if name in _COMPARISONS else args[-1].dtype
        return self.scalar(name, _BUILDING_BLOCKS[name][0], args, dtype)

    def scalar(self, name: str, function: Callable, args: Sequence[Node], dtype: Any, key: Any = None) -> Node:
        """Any operation on scalars."""
        return self._simplified(name, args, dtype) or self.node(name, args, (), dtype, function, key, True)

    def _simplified(self, name: str, args: Sequence[Node], dtype: Any) -> Node | None:
        values = [arg.constant for arg in args]
        if name == "select_n":
            if values[0] is not None:
                return args[1:][np.clip(int(values[0]), 0, len(args) - 2)]
            return args[1] if len(set(args[1:])) == 1 else None
        if name == "convert_element_type":
            if args[0].dtype == dtype:
                return args[0]
            if args[0].dtype == bool:  # XLA would go by way of a byte, and shuffle it.
                return self.apply("select_n", args[0], self.constant(0, dtype), self.constant(1, dtype))
            exact = values[0] is not None and (args[0].dtype.kind != "f" or np.dtype(dtype).kind in "fb")
            return self.constant(values[0].astype(dtype), dtype) if exact else None
        if name in _BUILDING_BLOCKS and all(value is not None for value in values):
            with np.errstate(all="ignore"):
                folded = _BUILDING_BLOCKS[name][1](*values)
            return None if folded is None else self.constant(folded, dtype)
        for place, value in enumerate(values):
            if value is not None and (value == _NEUTRAL.get(name) or (name, place, value) == ("sub", 1, 0)):
                return args[1 - place]
        return None


def needed(outputs: Iterable[Node], known: Any = ()) -> list[Node]:
    """What must be computed to get the outputs from the `known` nodes, in order."""
    found: set[Node] = set()
    waiting = list(outputs)
    while waiting:
        if (node := waiting.pop()) not in found and node not in known:
            found.add(node)
            waiting += node.args
    return sorted(found, key=lambda node: node.number)


def evaluate(outputs: Sequence[Node], values: dict[Node, Any], compute: Callable[..., Any]) -> list:
    """The outputs' values. `compute(node, *args)` gives one node's, and `values` gains all that it gave."""
    for node in needed(outputs, values):
        values[node] = compute(node, *(values[arg] for arg in node.args))
    return [values[node] for node in outputs]
