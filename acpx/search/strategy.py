"""An evolution strategy (Salimans et al., 2017), stepped by an optax optimiser."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, PRNGKeyArray, PyTree

from acpx.core.random import drawn_flat, normal, random_words
from acpx.search.protocol import Fitness, Scores, newest_best
from acpx.search.space import GeneSpace, Genomes
from acpx.settings.search import StrategySettings


class ESState(NamedTuple):
    genomes: Genomes
    centre: Float[Array, " genes"]
    stepper: PyTree
    started: Bool[Array, ""]


class EvolutionStrategy(StrategySettings):
    """Scatter mirrored pairs of genomes round a centre, and step the centre up the gradient of their ranks.

    The first centre is the best genome of the first generation.
    """

    @property
    def _stepper(self) -> optax.GradientTransformation:
        return getattr(optax, self.optimiser)(self.learning_rate)

    def init(self, key: PRNGKeyArray, genomes: Genomes) -> ESState:
        return ESState(genomes, genomes[0], self._stepper.init(genomes[0]), jnp.bool_(False))

    def ask(self, state: ESState) -> Genomes:
        return state.genomes

    def tell(self, key: PRNGKeyArray, state: ESState, scores: Scores, space: GeneSpace, fitness: Fitness) -> ESState:
        count, genes = state.genomes.shape
        ordered = jnp.sort(fitness)
        below, up_to = (jnp.searchsorted(ordered, fitness, side) for side in ("left", "right"))
        ranks = (below + up_to - count) / (2 * count)  # Centred, and equal for ties.
        ascent = (ranks[:, None] * (state.genomes - state.centre[None])).mean(axis=0) / self.noise_sd**2
        step, stepper = self._stepper.update(-ascent, state.stepper, state.centre)
        centre, stepper = jax.tree.map(
            lambda later, first: jnp.where(state.started, later, first),
            (optax.apply_updates(state.centre, step), stepper),
            (state.genomes[newest_best(fitness)], state.stepper),
        )
        centre = space.clip(centre[None])[0]
        noise = drawn_flat(key, (-(-count // 2), genes), lambda shape: normal(random_words(key, shape, 0)))
        genomes = centre[None] + self.noise_sd * jnp.concatenate([noise, -noise])[:count]
        return ESState(genomes, centre, stepper, jnp.bool_(True))
