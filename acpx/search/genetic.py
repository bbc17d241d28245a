"""The genetic algorithm: elites, selection, uniform crossover and Gaussian mutation."""

from abc import abstractmethod
from typing import ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from acpx.core.random import below, bernoulli, drawn_flat, normal, random_words, uniform
from acpx.search.protocol import Fitness, Scores, newest_best
from acpx.search.space import GeneSpace, Genomes
from acpx.settings.search import BreedingSettings, RouletteSettings, TournamentSettings

COINS, NOISE, CROSSOVER, SELECTION = range(4)
"""The streams of a generation's key. Selection may use any from its own upwards."""
MOST_COMPARED = 500
"""Genomes. Up to here, comparing every pair is quicker than a binary search, which is a loop."""


class Breeder(BreedingSettings):
    """Everything but the choice of parents. The state is the population."""

    stays_finite: ClassVar[bool] = True

    @abstractmethod
    def select(self, key: PRNGKeyArray, scores: Scores, fitness: Fitness) -> Int[Array, "2 genomes"]:
        """Two parents for each place in the next generation."""

    def init(self, key: PRNGKeyArray, genomes: Genomes) -> Genomes:
        return genomes

    def ask(self, state: Genomes) -> Genomes:
        return state

    def tell(self, key: PRNGKeyArray, state: Genomes, scores: Scores, space: GeneSpace, fitness: Fitness) -> Genomes:
        """The elites take the first places unchanged, and children the rest."""
        first, second = self._both_parents(key, scores, fitness)
        ones, others = state[first], state[first if self.never_crosses else second]

        def crossed(shape: tuple[int, ...]) -> tuple[Array, Array]:
            coins = random_words(key, shape, COINS)
            return coins, jnp.where(coins & 1, ones.reshape(shape), others.reshape(shape))

        def bred(shape: tuple[int]) -> Array:
            (coins, genes), noise = crossed(shape), normal(random_words(key, shape, NOISE))
            mutates = bernoulli(coins, self.mutation_rate) & (jnp.arange(shape[0]) >= self.elites * state.shape[1])
            return genes + jnp.where(mutates, self.mutation_sd * noise, 0)

        if not space.mutate:
            return space.clip(drawn_flat(key, state.shape, bred))
        genes = ones if self.never_crosses else crossed(state.shape)[1]
        mutated = jax.vmap(space.mutate)(jax.random.split(key, len(genes)), genes)
        return space.clip(jnp.where((jnp.arange(len(state)) >= self.elites)[:, None], mutated, genes))

    def parents(self, key: PRNGKeyArray, state: Genomes, scores: Scores, fitness: Fitness) -> Int[Array, " genomes"]:
        """A line of descent follows the first parent of a cross."""
        return self._both_parents(key, scores, fitness)[0]

    @property
    def never_crosses(self) -> bool:
        return isinstance(self.crossover_rate, float) and not self.crossover_rate  # A rate may be traced.

    def _both_parents(self, key: PRNGKeyArray, scores: Scores, fitness: Fitness) -> tuple[Array, Array]:
        is_child = jnp.arange(len(scores)) >= self.elites
        first, second = self.select(key, scores, fitness)
        first = first.at[: self.elites].set(self._elites(fitness)) if self.elites else first
        crosses = is_child & bernoulli(random_words(key, (len(scores),), CROSSOVER), self.crossover_rate)
        return first, jnp.where(crosses, second, first)

    def _elites(self, fitness: Fitness) -> Int[Array, " elites"]:
        if self.elites == 1:  # Quicker than a sort.
            return newest_best(fitness)
        return len(fitness) - 1 - jax.lax.top_k(fitness[::-1], self.elites)[1]


class GeneticAlgorithm(Breeder, TournamentSettings):
    """Each parent is the fittest of `tournament` genomes drawn at random."""

    def select(self, key: PRNGKeyArray, scores: Scores, fitness: Fitness) -> Int[Array, "2 genomes"]:
        entrants = below(random_words(key, (self.tournament, 2, len(scores)), SELECTION), len(scores))
        winners = jnp.argmax(fitness[entrants], axis=0, keepdims=True)
        return jnp.take_along_axis(entrants, winners, axis=0)[0]


class Roulette(Breeder, RouletteSettings):
    """A genome's chance to be a parent is in proportion to `base` to the power of its total score."""

    def select(self, key: PRNGKeyArray, scores: Scores, fitness: Fitness) -> Int[Array, "2 genomes"]:
        genomes, trials = scores.shape
        behind = jnp.where(fitness == fitness.max(), 0, trials * (fitness - fitness.max()))
        edges = jnp.cumsum(jnp.where(jnp.isfinite(behind), jnp.exp(jnp.log(self.base) * behind), 0))
        balls = edges[-1] * uniform(random_words(key, (2, genomes), SELECTION))
        method = "compare_all" if genomes <= MOST_COMPARED else "scan"
        return jnp.searchsorted(edges, balls, method=method).astype(jnp.int32)
