"""Computing a graph in XLA, for a whole batch at once.

A node's value has the shape (rows, *its own shape, lanes). The lanes fill vector registers. Either of the two is 1
where the value does not vary along it, so what depends on the genome alone is computed once a genome.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, PyTree

from acpx.scoring.functions import ON_A_CPU
from acpx.scoring.fusion import kept, worth_keeping
from acpx.scoring.graph import CONSTANT, ELEMENT, PACK, RESULT, Node, evaluate

Batch = tuple[int, int]
"""Rows and lanes."""


@dataclass(frozen=True)
class Lanes:
    on_a_cpu: bool

    @property
    def stops_early(self) -> bool:
        """A GPU would wait for the host at every step."""
        return self.on_a_cpu

    def evaluate(self, outputs: Sequence[Node], values: dict[Node, Any]) -> list:
        keep = worth_keeping(outputs, values) if self.on_a_cpu else ()

        def compute(node: Node, *args: Any) -> Any:
            value = self.compute(node, *args)
            return kept(value) if node in keep else value

        return evaluate(outputs, values, compute)

    def hoists(self, node: Node) -> bool:
        """A weight is read where it is used, and a flag takes longer to load than to work out."""
        return node.name != ELEMENT and node.dtype != bool

    def compute(self, node: Node, *args: Any) -> Any:
        if node.name == CONSTANT:
            return node.constant[None, ..., None] if node.shape else node.constant
        if node.name == RESULT:
            return args[0][node.detail]
        if node.name == ELEMENT:
            corner = (0, *node.detail, 0)
            rows, lanes = self.batch(args[0])
            return lax.slice(args[0], corner, (rows, *(i + 1 for i in node.detail), lanes)).reshape(rows, lanes)
        if node.name == PACK:
            rows, lanes = batch = self.common(*args)
            return jnp.stack([jnp.broadcast_to(arg, batch) for arg in args], axis=1).reshape(rows, *node.shape, lanes)
        if node.elementwise:
            return self._elementwise(node, *args)
        if node.name == "dynamic_slice" and self.common(*args[1:]) == (1, 1):  # vmap would make it a gather.
            rows, lanes = self.batch(args[0])
            return lax.dynamic_slice(
                args[0], _corner(args[1:]), (rows, *node.shape, lanes), allow_negative_indices=False
            )
        if node.name == "dynamic_update_slice" and self.common(*args[2:]) == (1, 1):
            array, update = (self.settled(*pair, self.common(*args)) for pair in zip(node.args[:2], args, strict=False))
            return lax.dynamic_update_slice(array, update, _corner(args[2:]), allow_negative_indices=False)
        return _under_vmap(node.detail, [arg if np.ndim(arg) else jnp.full((1, 1), arg) for arg in args])

    def _elementwise(self, node: Node, *args: Any) -> Array:
        function = ON_A_CPU.get(node.name, node.detail) if self.on_a_cpu and node.dtype == np.float32 else node.detail
        if not any(map(np.ndim, args)):
            return function(*args)
        rows, lanes = self.common(*args)
        shape = (rows, *node.shape, lanes)
        return function(*(_spread(arg, shape) if np.ndim(arg) or node.name == "select_n" else arg for arg in args))

    def settled(self, node: Node, value: Any, batch: Batch) -> Array:
        """The value in the form that a loop can carry."""
        return _spread(value, (batch[0], *node.shape, batch[1]))

    def common(self, *values: Any) -> Batch:
        batches = [(1, 1), *map(self.batch, values)]
        return max(rows for rows, _ in batches), max(lanes for _, lanes in batches)

    @staticmethod
    def batch(value: Any) -> Batch:
        return (value.shape[0], value.shape[-1]) if np.ndim(value) else (1, 1)


def in_rows(tree: PyTree) -> PyTree:
    """Leaves with a leading axis, as values that vary along the rows."""
    return jax.tree.map(lambda leaf: leaf[..., None], tree)


def in_lanes(tree: PyTree) -> PyTree:
    """Leaves with a leading axis, as values that vary along the lanes."""
    return jax.tree.map(lambda leaf: jnp.moveaxis(leaf, 0, -1)[None], tree)


def _corner(starts: Sequence[Any]) -> list[Any]:
    starts = [jnp.reshape(start, ()) for start in starts]
    return [zero := np.zeros((), starts[0].dtype), *starts, zero]


def _spread(value: Any, shape: tuple[int, ...]) -> Array:
    if np.shape(value) == shape:
        return value
    axes = range(len(shape)) if np.ndim(value) == len(shape) else (0, len(shape) - 1) if np.ndim(value) else ()
    return lax.broadcast_in_dim(value, shape, tuple(axes))


def _under_vmap(function: Callable, args: list[Array]) -> Any:
    """`function` for each row and lane. A matrix times a vector becomes one matrix product a row, with lanes last."""

    def along(axis: int, function: Callable, *args: Array) -> Any:
        axes = [axis if arg.shape[axis] > 1 else None for arg in args]
        inputs = [jnp.squeeze(arg, axis) if kept is None else arg for arg, kept in zip(args, axes, strict=True)]
        size = max((arg.shape[axis] for arg in args), default=1)
        return jax.vmap(function, tuple(axes), axis, axis_size=size)(*inputs)

    return along(0, lambda *rest: along(-1, function, *rest), *args)
