"""Scoring one run's population on one core, in tiles that stay in its cache."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import jax
import jax.numpy as jnp
from einops import rearrange
from jaxtyping import Array, Float, PyTree

from acpx.core.agent import Agent
from acpx.core.rollout import Occlusion
from acpx.core.task import one_of_many, start_shapes
from acpx.scoring.compiler import fits_one_kernel, in_one_kernel
from acpx.scoring.lanes import Lanes, in_lanes, in_rows
from acpx.scoring.lookup import LookUp, can_look_up
from acpx.scoring.scalars import Limits
from acpx.scoring.tiles import each_tile, even_tile, tiled
from acpx.scoring.trial import Stretch, TrialGraph, graph_of

LIMITS = Limits(axis=16, size=200, indexed=16)
"""Past about 14 x 14, a matrix product is quicker whole."""
TILE, TILE_OF_PRODUCTS = 320, 1600
"""Genomes x trials at a time. A tile in one kernel costs nothing to start, so it can fit the fastest cache."""
REGISTER = 8
"""Numbers in a vector register."""
SHORT_TRIAL = 16
"""Steps. In a longer one, a run without occlusion has a program of its own, a third of the size."""
LARGEST_SPECIALISED = 1500
"""Operations in a step. A larger step is compiled once, and not for sighted and blind steps apart."""


@dataclass(frozen=True)
class CPUScorer:
    """Occlusion is data, so a sweep over it compiles little."""

    agent: Agent
    splits: bool  # Whether sighted and blind steps are compiled apart. The occlusion must then end the trial.
    looks_up: bool

    @classmethod
    def of(cls, agent: Agent, occluded: range) -> Self:
        steps = agent.task.steps
        return cls(
            agent, occluded.stop == steps and (bool(occluded) or steps <= SHORT_TRIAL), can_look_up(agent, occluded)
        )

    @cached_property
    def _look_up(self) -> LookUp:
        return LookUp(self.agent, LIMITS)

    @cached_property
    def graph(self) -> TrialGraph:
        start = one_of_many(start_shapes(self.agent.task))
        if self.looks_up:
            return graph_of(self._look_up, self._look_up.table_shape, start, LIMITS)
        return graph_of(self.agent, self.agent.weight_shapes, start, LIMITS)

    def __call__(
        self, genomes: Float[Array, "genomes genes"], starts: PyTree, occlusion: Occlusion
    ) -> Float[Array, "genomes trials"]:
        weights: PyTree = jax.vmap(self.agent.decode)(genomes)
        weights = self._look_up.tables(weights, occlusion) if self.looks_up else weights
        count, trials = len(genomes), len(jax.tree.leaves(starts)[0])
        trials_in_lanes, genome_tile, trial_tile = self._layout(count, trials)
        genome_form, trial_form = (in_rows, in_lanes) if trials_in_lanes else (in_lanes, in_rows)

        def tile(weights: PyTree, starts: PyTree, occlusion: Occlusion) -> Array:
            leaves = jax.tree.leaves((weights, starts))
            (scores,) = self.graph.play(Lanes(on_a_cpu=True), leaves, occlusion, self._stretches(occlusion))
            return jnp.broadcast_to(scores, (genome_tile, trial_tile) if trials_in_lanes else (trial_tile, genome_tile))

        def every_tile(weights: PyTree, starts: PyTree, occlusion: Occlusion) -> Array:
            return each_tile(lambda these: each_tile(lambda those: tile(these, those, occlusion), starts), weights)

        tiles = jax.vmap(genome_form)(tiled(weights, genome_tile)), jax.vmap(trial_form)(tiled(starts, trial_tile))
        scores = (
            in_one_kernel(every_tile, *tiles, occlusion)
            if fits_one_kernel(self.graph)
            else every_tile(*tiles, occlusion)
        )
        order = "gs ts g t" if trials_in_lanes else "gs ts t g"
        return rearrange(scores, f"{order} -> (gs g) (ts t)")[:count, :trials]

    def _layout(self, count: int, trials: int) -> tuple[bool, int, int]:
        """Whether the lanes are trials, as they are unless those are few; and a tile's genomes and trials."""
        tile = TILE if fits_one_kernel(self.graph) else TILE_OF_PRODUCTS
        if self.graph.has_products or trials >= min(4 * REGISTER, count):
            lanes = even_tile(trials, tile, 1 if self.graph.has_products else REGISTER)
            return True, even_tile(count, tile // lanes), lanes
        lanes = even_tile(count, max(tile // trials, 4 * REGISTER), REGISTER)
        return False, lanes, even_tile(trials, tile // lanes)

    def _stretches(self, occlusion: Occlusion) -> list[Stretch]:
        """Blind steps sense nothing, and the last step predicts nothing. The first has no memory to multiply."""
        steps, sighted = self.agent.task.steps, occlusion.start
        if not self.splits or steps < 3 or len(self.graph.operations) > LARGEST_SPECIALISED:
            return [Stretch(0, steps)]
        if self.looks_up:
            return [Stretch(0, sighted, False), Stretch(sighted, steps, True)]
        first = int(self.graph.has_products)
        sighted = jnp.clip(sighted, first, steps - 1)
        middle = [Stretch(first, sighted, False), Stretch(sighted, steps - 1, True)]
        return [*([Stretch(0, 1)] if first else []), *middle, Stretch(steps - 1, steps)]
