"""Any small JAX function of one trial, taken apart into operations on scalars.

Under `vmap`, a vector of four becomes an array with an axis of four, which fills no vector register. Taken apart, it
is four arrays that each run along the batch. An operation that is large, or is not known here, stays whole, and is
later run under plain `vmap`; what stands round it is still taken apart.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import jax
import numpy as np
from jax import lax
from jaxtyping import PyTree

from acpx.core.jaxprs import called, run_jaxpr
from acpx.scoring.cells import MOVES, RULES, Cells, cells, constants, each, rows
from acpx.scoring.flags import WORD, WORD_TYPE, looks_up_flags, packed, row_of_flags, unpacked
from acpx.scoring.graph import ELEMENT, PACK, RESULT, Graph, Node

Value = Cells | Node
"""An array in pieces, or whole."""

_ELEMENTWISE = """
abs acos acosh add add_any and asin asinh atan atan2 atanh cbrt ceil clz convert_element_type cos cosh div eq erf
erf_inv erfc exp exp2 expm1 floor ge gt integer_pow is_finite le log log1p logistic lt max min mul ne neg nextafter
not or population_count pow rem round rsqrt select_n shift_left shift_right_arithmetic shift_right_logical sign sin
sinh sqrt square sub tan tanh xor
"""
ELEMENTWISE = frozenset(_ELEMENTWISE.split())
REMAINDER = "remainder"
"""`x % n` in floats. It stays one operation, so that a scorer can give it a quick form."""
LONGEST_LOOP = 32
LONGEST_CHAIN, MOST_CHAINS = 8, 4


@dataclass(frozen=True)
class Limits:
    """The largest arrays that are taken apart."""

    axis: int
    size: int
    indexed: int  # The size of one that is indexed by data.
    whole: tuple[tuple[int, ...], ...] = ()  # Shapes that stay whole all the same.

    def allow(self, like: Any) -> bool:
        plain = isinstance(like.dtype, np.dtype) and like.dtype.kind in "fiub"
        return (
            plain
            and like.shape not in self.whole
            and max(like.shape, default=0) <= self.axis
            and math.prod(like.shape) <= self.size
        )


class Scalariser:
    """Adds functions to one graph."""

    def __init__(self, limits: Limits) -> None:
        self.graph, self.limits = Graph(), limits
        self._terms: dict[Node, tuple[list[Node], list[Node]]] = {}  # Of sums of products: the rest, and the products.
        self._words: dict[tuple[Node, ...], Node] = {}  # The inputs that hold flags, by those flags.

    def __call__(self, function: Callable, shapes: PyTree, values: Sequence[Value]) -> tuple[list[Value], PyTree]:
        """The leaves of `function(*shapes)`, given those of its arguments; and its results' shapes."""
        closed, results = jax.make_jaxpr(lambda *arguments: function(*arguments), return_shape=True)(*shapes)
        return self._run(closed, values), results

    def input(self, like: Any) -> Value:
        if not self.limits.allow(like):
            return self.graph.input(like.shape, like.dtype)
        if _is_one_word(like):
            flags = unpacked(self.graph, word := self.graph.input((), WORD_TYPE), like.shape)
            self._words[tuple(flags.flat)] = word
            return flags
        return cells(like.shape, [self.graph.input((), like.dtype) for _ in range(like.size)])

    def nodes(self, value: Value, like: Any) -> list[Node]:
        """The value's scalars; or the value whole, if it is large."""
        return list(self._apart(value).flat) if self.limits.allow(like) else [self._whole(value, like.dtype)]

    def slots(self, value: Value, like: Any) -> list[Node]:
        """The value, divided as `input` would divide it."""
        if not (self.limits.allow(like) and _is_one_word(like)):
            return self.nodes(value, like)
        flags = self._apart(value)
        return [self._words.get(tuple(flags.flat)) or packed(self.graph, flags)]

    def _run(self, closed: Any, values: Sequence[Value]) -> list[Value]:
        return run_jaxpr(closed, values, self._constant, self._equation)

    def _constant(self, value: Any, like: Any) -> Value:
        if self.limits.allow(like):
            return constants(self.graph, np.asarray(value, like.dtype))
        return self.graph.node("fixed", (), like.shape, like.dtype, lambda: jax.numpy.asarray(value), key=id(value))

    def _apart(self, value: Value) -> Cells:
        if not isinstance(value, Node):
            return value
        if not value.shape:
            return cells((), [value])
        element = partial(self.graph.node, ELEMENT, [value], (), value.dtype)
        return cells(value.shape, [element(index, key=index) for index in np.ndindex(value.shape)])

    def _whole(self, value: Value, dtype: Any) -> Node:
        if isinstance(value, Node):
            return value
        if not value.shape:
            return value.item()
        if all(node.constant is not None for node in value.flat):
            return self.graph.constant(np.reshape([node.constant for node in value.flat], value.shape), dtype)
        source = value.flat[0].args[0] if value.flat[0].name == ELEMENT else None
        if source and source.shape == value.shape and (self._apart(source) == value).all():
            return source
        return self.graph.node(PACK, list(value.flat), value.shape, dtype, None)

    def _equation(self, equation: Any, values: list[Value]) -> list[Value]:
        name, results = equation.primitive.name, [variable.aval for variable in equation.outvars]
        small = all(self.limits.allow(variable.aval) for variable in (*equation.invars, *equation.outvars))
        if small and _is_remainder(equation):
            return [
                each(
                    lambda *args: self._scalar(REMAINDER, jax.numpy.remainder, results[0], None, *args),
                    *map(self._apart, values),
                )
            ]
        if inner := called(equation):
            return self._run(inner, values)
        if self.limits.indexed and looks_up_flags(equation):
            return [row_of_flags(self.graph, self._apart(values[0]), self._apart(values[1]).item())]
        if small and all(like.size or name in MOVES for like in (*(v.aval for v in equation.invars), *results)):
            with suppress(NotImplementedError):
                found = self._in_pieces(equation, list(map(self._apart, values)))
                return list(found) if equation.primitive.multiple_results else [found]
        return self._as_a_whole(equation, values)

    def _in_pieces(self, equation: Any, arrays: list[Cells]) -> Any:
        name, params = equation.primitive.name, equation.params
        if name in ELEMENTWISE:
            bind = partial(equation.primitive.bind, **params)
            return each(partial(self._scalar, name, bind, equation.outvars[0].aval, str(params)), *arrays)
        if name in MOVES:
            return MOVES[name](*arrays, **params)
        by_data = name in ("gather", "dynamic_slice") and any(n.constant is None for at in arrays[1:] for n in at.flat)
        if by_data and arrays[0].size > self.limits.indexed:
            raise NotImplementedError
        if name in RULES:
            return RULES[name](self.graph, *arrays, **params)
        if rule := {"dot_general": self._dot, "cond": self._cond, "scan": self._scan}.get(name):
            return rule(equation, arrays)
        raise NotImplementedError

    def _as_a_whole(self, equation: Any, values: list[Value]) -> list[Value]:
        primitive, results = equation.primitive, [variable.aval for variable in equation.outvars]
        args = [
            self._whole(value, variable.aval.dtype) for value, variable in zip(values, equation.invars, strict=True)
        ]
        exact = {"precision": (lax.Precision.HIGHEST,) * 2} if primitive.name == "dot_general" else {}  # Not TF32.
        bind, key = partial(primitive.bind, **equation.params | exact), object()
        if not primitive.multiple_results:
            (like,) = results
            return [
                self.graph.node(primitive.name, args, like.shape, like.dtype, bind, key, primitive.name in ELEMENTWISE)
            ]
        together = self.graph.node(primitive.name, args, (), None, bind, key)
        return [self.graph.node(RESULT, [together], like.shape, like.dtype, n, n) for n, like in enumerate(results)]

    def _scalar(self, name: str, function: Callable, like: Any, key: Any, *args: Node) -> Node:
        if name == "add" and any(arg in self._terms for arg in args):
            (first, products), (second, more) = (self._terms.get(arg, ([arg], [])) for arg in args)
            return self._sum(first + second, products + more)
        return self.graph.scalar(name, function, args, like.dtype, key)

    def _sum(self, others: list[Node], products: list[Node]) -> Node:
        """A sum that starts from its bias, so that each product is one fused multiply-add.

        Each of those waits for the one before. So a long sum is several chains, which a core works on at once.
        """
        add, count = partial(self.graph.apply, "add"), min(-(-len(products) // LONGEST_CHAIN), MOST_CHAINS)
        chains = [products[first::count] for first in range(count)]
        total = reduce(add, (reduce(add, chain) for chain in [others + chains[0], *chains[1:]]))
        self._terms[total] = others, products
        return total

    def _dot(self, equation: Any, arrays: list[Cells]) -> Cells:
        like = equation.outvars[0].aval
        if like.dtype == bool or any(variable.aval.dtype != like.dtype for variable in equation.invars):
            raise NotImplementedError
        summed, batches = equation.params["dimension_numbers"]
        left, right = (rows(*side)[1] for side in zip(arrays, summed, batches, strict=True))
        pairs = [(row, column) for a, b in zip(left, right, strict=True) for row in a for column in b]
        return cells(like.shape, [self._sum([], list(map(partial(self.graph.apply, "mul"), *pair))) for pair in pairs])

    def _cond(self, equation: Any, arrays: list[Cells]) -> list[Cells]:
        """Every branch is taken, as under `vmap`."""
        if equation.params.get("branches_platforms"):
            raise NotImplementedError
        index, *operands = arrays
        chosen, *others = (
            list(map(self._apart, self._run(branch, operands))) for branch in equation.params["branches"]
        )
        for number, branch in enumerate(others, start=1):
            taken = self.graph.apply("ge", index.item(), self.graph.constant(number, index.item().dtype))
            chosen = list(map(partial(each, partial(self.graph.apply, "select_n", taken)), chosen, branch))
        return chosen

    def _scan(self, equation: Any, arrays: list[Cells]) -> list[Cells]:
        """A short loop is written out. What it scans over, and what it stacks, has one axis more outside it."""
        body, length = equation.params["jaxpr"], equation.params["length"]
        if not 0 < length <= LONGEST_LOOP:
            raise NotImplementedError
        scanned = sum(array.ndim > like.ndim for array, like in zip(arrays, body.in_avals, strict=True))
        carried = sum(
            variable.aval.ndim == like.ndim for variable, like in zip(equation.outvars, body.out_avals, strict=True)
        )
        split = len(arrays) - scanned
        fixed, carry, stacked = arrays[: split - carried], arrays[split - carried : split], {}
        for turn in reversed(range(length)) if equation.params["reverse"] else range(length):
            results = list(
                map(self._apart, self._run(body, [*fixed, *carry, *(xs[turn, ...] for xs in arrays[split:])]))
            )
            carry, stacked[turn] = results[:carried], results[carried:]
        return [*carry, *map(np.stack, zip(*(stacked[turn] for turn in range(length)), strict=True))]


def _is_one_word(like: Any) -> bool:
    return like.dtype == bool and 1 < like.size <= WORD


def _is_remainder(equation: Any) -> bool:
    """Whether it is JAX's own function of that name, on floats."""
    return (
        equation.params.get("name") == REMAINDER
        and all(variable.aval.dtype == np.float32 for variable in equation.outvars)
        and "ufuncs.py" in str(equation.params["jaxpr"].jaxpr.debug_info.func_src_info)
    )
