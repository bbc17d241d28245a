"""Scoring a batch of runs on a GPU: in one kernel where that can be, and otherwise as scalars in XLA."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PyTree

from acpx.core.agent import Agent
from acpx.core.rollout import Occlusion
from acpx.core.task import one_of_many, options, start_shapes
from acpx.scoring.lanes import Lanes, in_lanes, in_rows
from acpx.scoring.scalars import Limits
from acpx.scoring.tiles import each_tile, even_tile, tiled
from acpx.scoring.trial import Stretch, TrialGraph, graph_of

LIMITS = Limits(axis=64, size=1024, indexed=256)
CAPABILITIES = ("8.0", "8.9", "9.0", "10.0")
"""Of the cards for which the kernel is known to compile. On another, trying can abort the process."""
MOST_TRIALS = 65_535
"""A limit of CUDA's grids."""
TILE_BYTES = 2**30


def why_not_this_card(device: Any) -> str | None:
    if jax.__version_info__ < (0, 11):
        return "the kernel needs jax 0.11, and so Python 3.12"
    if (capability := str(getattr(device, "compute_capability", "none"))) not in CAPABILITIES:
        return f"the kernel is for compute capabilities {', '.join(CAPABILITIES)}, and this is {capability}"
    return None


@dataclass(frozen=True)
class GPUScorer:
    agent: Agent
    in_kernel: bool
    interpret: bool = False  # Run the kernel on the CPU, slowly.
    tile_bytes: int = TILE_BYTES

    @cached_property
    def graph(self) -> TrialGraph:
        return graph_of(self.agent, self.agent.weight_shapes, one_of_many(start_shapes(self.agent.task)), LIMITS)

    def why_not_these_parts(self) -> str | None:
        """What keeps the agent out of the kernel, on any card."""
        if whole := self.graph.why_whole():
            return whole
        leaves = jax.tree.leaves((self.agent.weight_shapes, start_shapes(self.agent.task)))
        types = {str(like.dtype) for like in (*leaves, *self.graph.operations)}
        if odd := types - {"bool", "float32", "int32", "uint32"}:
            return f"it uses {min(odd)}, and the kernel has only flags and 32-bit numbers"
        return f"it has more than {MOST_TRIALS:,} trials" if leaves[-1].shape[0] > MOST_TRIALS else None

    def __call__(
        self, genomes: Float[Array, "runs genomes genes"], starts: PyTree, occlusion: Occlusion
    ) -> Float[Array, "runs genomes trials"]:
        """Each run has its occlusion and, in a random task, its `starts`, on a leading axis."""
        (runs, count, genes), own_starts = genomes.shape, options(self.agent.task).random
        trials = jax.tree.leaves(starts)[0].shape[own_starts]

        def score(tile: tuple[Array, Array]) -> Array:
            weights, run = jax.vmap(self.agent.decode)(tile[0]), tile[1]
            their_starts = jax.tree.map(lambda leaf: leaf[run], starts) if own_starts else starts
            their_occlusion = Occlusion(*(jnp.asarray(end, jnp.int32)[run] for end in occlusion))
            if not self.in_kernel:
                return jnp.broadcast_to(self._in_xla(weights, their_starts, their_occlusion), (len(run), trials))
            from acpx.scoring.kernel import kernel_scores

            return kernel_scores(self.graph, weights, their_starts, their_occlusion, own_starts, self.interpret)

        size = even_tile(runs * count, self.tile_bytes // (trials * self._bytes_a_trial))
        everyone = genomes.reshape(-1, genes), jnp.arange(runs * count) // count
        return each_tile(score, tiled(everyone, size)).reshape(-1, trials)[: runs * count].reshape(runs, count, trials)

    @cached_property
    def _bytes_a_trial(self) -> int:
        """In XLA, at worst, every value of a step is in memory."""
        held = one_of_many(start_shapes(self.agent.task)) if self.in_kernel else self.graph.operations
        return 4 + 4 * sum(int(np.prod(like.shape)) for like in jax.tree.leaves(held) if getattr(like, "args", True))

    def _in_xla(self, weights: PyTree, starts: PyTree, occlusion: Occlusion) -> Float[Array, "genomes trials"]:
        """The genes lead, behind a barrier, or each slice of the genome would be a kernel of its own."""
        own_starts, steps = options(self.agent.task).random, [Stretch(0, self.agent.task.steps)]
        by_trial = jax.tree.map(lambda leaf: jnp.moveaxis(leaf, 1, -1), starts) if own_starts else in_lanes(starts)
        values = in_rows(weights), by_trial, in_rows(occlusion)
        if self.graph.has_products:
            return self.graph.play(Lanes(on_a_cpu=False), jax.tree.leaves(values[:2]), values[2], steps)[0]
        *inputs, occlusion = jax.lax.optimization_barrier(jax.tree.map(lambda leaf: leaf.swapaxes(0, -1), values))
        return jnp.transpose(self.graph.play(Lanes(on_a_cpu=False), jax.tree.leaves(inputs), occlusion, steps)[0])
