"""Whole trials in one Pallas Mosaic GPU kernel. It needs jax 0.11 or later.

A thread plays one genome in one trial, with its weights and state in registers. A block is 128 genomes in one trial.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from jaxtyping import Array, Float, PyTree

from acpx.core.rollout import Occlusion
from acpx.scoring.functions import IN_A_KERNEL
from acpx.scoring.graph import CONSTANT, ELEMENT, Node, evaluate
from acpx.scoring.trial import Stretch, TrialGraph

LANES = 128


class Stored(NamedTuple):
    """A leaf in the GPU's memory. Its scalars are loaded one by one, and only if they are used."""

    load: Callable[[int], Array]
    shape: tuple[int, ...]
    dtype: Any

    def element(self, index: tuple[int, ...]) -> Array:
        word = self.load(int(np.ravel_multi_index(index, self.shape)) if index else 0)
        if self.dtype == bool:
            return word != 0
        return word if self.dtype == np.float32 else lax.bitcast_convert_type(word, self.dtype)


class Registers:
    """The backend inside the kernel. Every value is a scalar, or one for each lane."""

    stops_early = False

    def hoists(self, node: Node) -> bool:
        return True

    def evaluate(self, outputs: Sequence[Node], values: dict[Node, Any]) -> list:
        return evaluate(outputs, values, self.compute)

    def compute(self, node: Node, *args: Any) -> Any:
        if node.name == CONSTANT:
            return node.constant
        if node.name == ELEMENT:
            return args[0].element(node.detail)
        function = IN_A_KERNEL.get(node.name, node.detail) if node.dtype == np.float32 else node.detail
        keeps_scalars = node.name != "select_n" and any(map(np.ndim, args))
        return function(
            *(
                arg if np.ndim(arg) or (keeps_scalars and isinstance(arg, np.generic)) else _in_lanes(arg)
                for arg in args
            )
        )

    def common(self, *values: Any) -> None:
        """There is only one batch."""

    def settled(self, node: Node, value: Any, batch: None) -> Array:
        return _in_lanes(value)


def _layout() -> Any:
    return plgpu.Layout.WG_STRIDED((LANES,), vec_size=1)


def _in_lanes(value: Any) -> Array:
    """A loop's carry must keep one layout, and a constant would have another."""
    return plgpu.layout_cast(jnp.broadcast_to(value, (LANES,)), _layout())


def _as_words(tree: PyTree, batch_axes: int) -> Array:
    """Every scalar of every leaf as a row of 32-bit words, whose other axes are the batch's."""

    def words(leaf: Array) -> Array:
        flat = jnp.moveaxis(leaf.reshape(*leaf.shape[:batch_axes], math.prod(leaf.shape[batch_axes:])), -1, 0)
        return flat.astype(jnp.float32) if leaf.dtype == bool else lax.bitcast_convert_type(flat, jnp.float32)

    return jnp.concatenate([words(leaf) for leaf in jax.tree.leaves(tree)])


def _stored(tree: PyTree, batch_axes: int, load: Callable[[int], Array]) -> list:
    """The leaves that `_as_words` laid out. One that is a scalar is loaded at once."""
    leaves, first = [], 0
    for leaf in jax.tree.leaves(tree):
        stored = Stored(partial(lambda first, place: load(first + place), first), leaf.shape[batch_axes:], leaf.dtype)
        leaves.append(stored if stored.shape else stored.element(()))
        first += math.prod(stored.shape)
    return leaves


def kernel_scores(
    graph: TrialGraph, weights: PyTree, starts: PyTree, occlusion: Occlusion, own_starts: bool, interpret: bool = False
) -> Float[Array, "genomes trials"]:
    """Each genome has its weights, its occlusion and, if `own_starts`, its own trials, on a leading axis."""
    count = len(jnp.asarray(occlusion.start))
    padding = ((0, 0), (0, -count % LANES))
    starts = jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), starts) if own_starts else starts
    by_genome = jnp.pad(_as_words((occlusion, weights), 1), padding)
    by_trial = jnp.pad(_as_words(starts, 2), ((0, 0), *padding)) if own_starts else _as_words(starts, 1)

    def kernel(genome_ref: Any, trial_ref: Any, score_ref: Any) -> None:
        block, trial = pl.ds(lax.axis_index("block") * LANES, LANES), lax.axis_index("trial")
        load: Any = partial(plgpu.load, layout=_layout(), optimized=False)
        start, stop, *own_weights = _stored((occlusion, weights), 1, lambda row: load(genome_ref.at[row, block]))
        if own_starts:
            own_start = _stored(starts, 2, lambda row: load(trial_ref.at[row, trial, block]))
        else:
            own_start = _stored(starts, 1, lambda row: _in_lanes(trial_ref[row, trial]))
        steps = [Stretch(0, graph.policy.task.steps)]
        (score,) = graph.play(Registers(), [*own_weights, *own_start], Occlusion(start, stop), steps)
        score_ref[trial, block] = _in_lanes(score)

    trials, lanes = by_trial.shape[1], by_genome.shape[1]
    return plgpu.kernel(
        kernel,
        out_type=jax.ShapeDtypeStruct((trials, lanes), jnp.float32),
        grid=(lanes // LANES, trials),
        grid_names=("block", "trial"),
        compiler_params=plgpu.CompilerParams(lowering_semantics=plgpu.LoweringSemantics.Lane, approx_math=True),
        interpret=plgpu.InterpretGPUParams() if interpret else None,  # type: ignore[attr-defined, unused-ignore]
    )(by_genome, by_trial)[:, :count].T
