"""JAX's array primitives, on NumPy arrays of scalar nodes. Moving data there costs nothing when the program runs."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from jax import lax

from acpx.scoring.graph import Graph, Node

Cells = np.ndarray
"""An array of scalar nodes."""


def cells(shape: Sequence[int], nodes: Sequence[Node]) -> Cells:
    array = np.empty(len(nodes), object)
    array[:] = nodes
    return array.reshape(shape)


def each(function: Callable[..., Node], *arrays: Cells) -> Cells:
    """`function`, element by element."""
    arrays = np.broadcast_arrays(*arrays)
    return cells(arrays[0].shape, [function(*nodes) for nodes in zip(*(array.flat for array in arrays), strict=True)])


def constants(graph: Graph, values: np.ndarray) -> Cells:
    return cells(values.shape, [graph.constant(value, values.dtype) for value in values.flat])


def _broadcast(array: Cells, shape: Sequence[int], broadcast_dimensions: Sequence[int], **_: Any) -> Cells:
    sizes = dict(zip(broadcast_dimensions, array.shape, strict=True))
    return np.broadcast_to(array.reshape([sizes.get(axis, 1) for axis in range(len(shape))]), shape)


def _slice(array: Cells, start_indices: Sequence[int], limit_indices: Sequence[int], strides: Any) -> Cells:
    place: Any = (*map(slice, start_indices, limit_indices, strides or [1] * array.ndim), ...)
    return array[place]


def _reshape(array: Cells, new_sizes: Sequence[int], dimensions: Any, **_: Any) -> Cells:
    return (array if dimensions is None else array.transpose(dimensions)).reshape(new_sizes)


def _pad(array: Cells, filler: Cells, padding_config: Sequence[tuple[int, int, int]]) -> Cells:
    for axis, (low, high, interior) in enumerate(padding_config):
        count: int = array.shape[axis]
        sources: dict[int, int] = {low + index * (interior + 1): index for index in range(count)}
        length = low + high + count + interior * max(count - 1, 0)
        extra = np.broadcast_to(filler, (*array.shape[:axis], 1, *array.shape[axis + 1 :]))
        array = np.concatenate([array, extra], axis).take([sources.get(place, count) for place in range(length)], axis)
    return array


MOVES: dict[str, Callable] = {
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda *arrays, dimension: np.concatenate(arrays, dimension),
    "copy": lambda array: array,
    "pad": _pad,
    "reshape": _reshape,
    "rev": lambda array, dimensions: array[
        (*(slice(None, None, -1 if a in dimensions else 1) for a in range(array.ndim)), ...)
    ],
    "slice": _slice,
    "split": lambda array, sizes, axis: np.split(array, np.cumsum(sizes)[:-1], axis),
    "squeeze": lambda array, dimensions: array.squeeze(tuple(dimensions)),
    "stack": lambda *arrays, axis: np.stack(arrays, axis),
    "stop_gradient": lambda array: array,
    "tile": lambda array, reps: np.tile(array, reps),
    "transpose": lambda array, permutation: array.transpose(permutation),
    "unstack": lambda array, axis: [np.moveaxis(array, axis, 0)[index, ...] for index in range(array.shape[axis])],
}
"""The primitives that compute nothing."""


def rows(array: Cells, along: Sequence[int], leading: Sequence[int] = ()) -> tuple[list[int], Cells]:
    """The shape of the other axes, and the array as leading axes x those x the elements `along` these."""
    rest = [axis for axis in range(array.ndim) if axis not in (*along, *leading)]
    sizes = [math.prod(array.shape[axis] for axis in axes) for axes in (leading, rest, along)]
    return [array.shape[axis] for axis in rest], array.transpose([*leading, *rest, *along]).reshape(sizes)


def _reduce(name: str, graph: Graph, array: Cells, axes: Sequence[int], **_: Any) -> Cells:
    shape, (lines,) = rows(array, axes)
    return cells(shape, [reduce(partial(graph.apply, name), line) for line in lines])


def _accumulate(name: str, graph: Graph, array: Cells, axis: int, reverse: bool) -> Cells:
    direction = -1 if reverse else 1
    shape, (lines,) = rows(array, [axis])
    totals = [list(itertools.accumulate(line[::direction], partial(graph.apply, name)))[::direction] for line in lines]
    return np.moveaxis(cells([*shape, -1], [node for line in totals for node in line]), -1, axis)


def _arg_best(beats: str, graph: Graph, array: Cells, axes: Sequence[int], index_dtype: Any) -> Cells:
    """The first of the best, where NaN is best, as in NumPy."""
    apply = graph.apply

    def winner(line: Cells) -> Node:
        best, place = line[0], graph.constant(0, index_dtype)
        for index, value in enumerate(line[1:], start=1):
            better = apply(
                "and", apply("eq", best, best), apply("or", apply(beats, value, best), apply("ne", value, value))
            )
            best = apply("select_n", better, best, value)
            place = apply("select_n", better, place, graph.constant(index, index_dtype))
        return place

    shape, (lines,) = rows(array, axes)
    return cells(shape, [winner(line) for line in lines])


def _iota(graph: Graph, dtype: Any, shape: Sequence[int], dimension: int, **_: Any) -> Cells:
    return _broadcast(constants(graph, np.arange(shape[dimension], dtype=dtype)), shape, [dimension])


def _clamp(graph: Graph, *arrays: Cells) -> Cells:
    return each(lambda low, value, high: graph.apply("min", graph.apply("max", value, low), high), *arrays)


def clamped(graph: Graph, index: Node, highest: int) -> Node:
    low, high = (graph.constant(end, index.dtype) for end in (0, highest))
    return graph.apply("min", graph.apply("max", index, low), high)


def _window(graph: Graph, array: Cells, starts: Sequence[Node], sizes: Sequence[int]) -> Cells:
    """A slice whose starts are data, by choosing among those that it could be. A gather would not vectorise."""
    for axis, (start, size) in enumerate(zip(starts, sizes, strict=True)):

        def choice(
            first: int, last: int, array: Cells, axis: int = axis, start: Node = start, size: int = size
        ) -> Cells:
            if first == last:
                return array.take(range(first, first + size), axis)
            middle = (first + last) // 2
            above = graph.apply("gt", start, graph.constant(middle, start.dtype))
            if above.constant is not None:
                return choice(middle + 1, last, array) if above.constant else choice(first, middle, array)
            halves = choice(first, middle, array), choice(middle + 1, last, array)
            return each(partial(graph.apply, "select_n", above), *halves)

        array = choice(0, array.shape[axis] - size, array)
    return array


def _overwritten(
    graph: Graph, array: Cells, update: Cells, starts: Sequence[Node], combine: Callable[[Node, Node], Node]
) -> Cells:
    """The array with the update combined into it at these starts. Where it would not fit, it is dropped."""
    array = array.copy()
    for corner in np.ndindex(*(whole - part + 1 for whole, part in zip(array.shape, update.shape, strict=True))):
        matches = [
            graph.apply("eq", start, graph.constant(at, start.dtype)) for start, at in zip(starts, corner, strict=True)
        ]
        if any(match.constant is not None and not match.constant for match in matches):
            continue
        here = reduce(partial(graph.apply, "and"), matches, graph.constant(True, bool))
        place: Any = (*(slice(at, at + size) for at, size in zip(corner, update.shape, strict=True)), ...)
        array[place] = each(partial(graph.apply, "select_n", here), array[place], each(combine, array[place], update))
    return array


def _dynamic_slice(graph: Graph, array: Cells, *starts: Cells, slice_sizes: Sequence[int]) -> Cells:
    return _window(graph, array, [start.item() for start in starts], slice_sizes)


def _dynamic_update_slice(graph: Graph, array: Cells, update: Cells, *starts: Cells) -> Cells:
    room = np.subtract(array.shape, update.shape)
    inside = [clamped(graph, start.item(), highest) for start, highest in zip(starts, room, strict=True)]
    return _overwritten(graph, array, update, inside, lambda old, new: new)


def _starts(graph: Graph, indices: Cells, at: tuple, rank: int, axes: Sequence[int], batching: dict) -> list[Node]:
    """Where one window of a gather or scatter starts. `batching` maps the array's axes to those of the indices."""
    given = dict(zip(axes, indices[at], strict=True))
    fixed = {axis: at[other] for axis, other in batching.items()}
    return [given.get(axis) or graph.constant(fixed.get(axis, 0), np.int32) for axis in range(rank)]


def _gather(
    graph: Graph,
    array: Cells,
    indices: Cells,
    dimension_numbers: Any,
    slice_sizes: Any,
    mode: Any,
    fill_value: Any,
    **_: Any,
) -> Cells:
    axes = dimension_numbers
    batching = dict(zip(axes.operand_batching_dims, axes.start_indices_batching_dims, strict=True))
    kept = [size for axis, size in enumerate(slice_sizes) if axis not in (*axes.collapsed_slice_dims, *batching)]
    result = np.empty((*indices.shape[:-1], *kept), object)
    for at in np.ndindex(indices.shape[:-1]):
        starts = _starts(graph, indices, at, array.ndim, axes.start_index_map, batching)
        window = _window(graph, array, starts, slice_sizes)
        if mode == lax.GatherScatterMode.FILL_OR_DROP:
            filler = cells((), [graph.constant(fill_value, array.flat[0].dtype)])
            for start, highest in zip(starts, np.subtract(array.shape, slice_sizes), strict=True):
                inside = graph.apply("eq", start, clamped(graph, start, highest))
                window = each(partial(graph.apply, "select_n", inside), filler, window)
        result[(*at, ...)] = window.reshape(kept)
    return np.moveaxis(result, range(indices.ndim - 1, result.ndim), axes.offset_dims)


def _scatter(
    name: str | None,
    graph: Graph,
    array: Cells,
    indices: Cells,
    updates: Cells,
    dimension_numbers: Any,
    mode: Any,
    **rest: Any,
) -> Cells:
    axes = dimension_numbers
    if name is None and rest["update_jaxpr"] is not None:
        raise NotImplementedError  # As for .at[].apply
    batching = dict(zip(axes.operand_batching_dims, axes.scatter_indices_batching_dims, strict=True))
    updates = np.moveaxis(updates, axes.update_window_dims, range(indices.ndim - 1, updates.ndim))
    combine = (lambda old, new: new) if name is None else partial(graph.apply, name)
    for at in np.ndindex(indices.shape[:-1]):
        update = np.expand_dims(updates[(*at, ...)], (*axes.inserted_window_dims, *batching))
        starts = _starts(graph, indices, at, array.ndim, axes.scatter_dims_to_operand_dims, batching)
        if mode == lax.GatherScatterMode.CLIP:
            starts = list(map(partial(clamped, graph), starts, np.subtract(array.shape, update.shape)))
        array = _overwritten(graph, array, update, starts, combine)
    return array


_REDUCTIONS = {"sum": "add", "prod": "mul", "max": "max", "min": "min"}
RULES: dict[str, Callable] = {
    **{f"reduce_{kind}": partial(_reduce, name) for kind, name in (_REDUCTIONS | {"or": "or", "and": "and"}).items()},
    **{f"cum{kind}": partial(_accumulate, name) for kind, name in _REDUCTIONS.items()},
    **{
        f"scatter{mark}{name}": partial(_scatter, name) for mark in "-_" for name in ("add", "sub", "mul", "max", "min")
    },
    "scatter": partial(_scatter, None),
    "argmax": partial(_arg_best, "gt"),
    "argmin": partial(_arg_best, "lt"),
    "clamp": _clamp,
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "gather": _gather,
    "iota": _iota,
}
"""The primitives that add to the graph, which is their first argument."""
