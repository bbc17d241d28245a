"""The genetic algorithm: elites, selection, uniform crossover and Gaussian mutation."""

from abc import abstractmethod
from typing import ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from acpx.core.random import below, bernoulli, drawn_flat, normal, random_words
from acpx.search.protocol import Fitness, Scores, newest_best
from acpx.search.space import GeneSpace, Genomes
from acpx.settings.search import BreedingSettings, TournamentSettings

COINS, NOISE, CROSSOVER, SELECTION = range(4)
"""The streams of a generation's key. Selection may use any from its own upwards."""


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
        is_child = jnp.arange(len(state)) >= self.elites
        first, second = self.select(key, scores, fitness)
        first = first.at[: self.elites].set(self._elites(fitness))
        crosses = is_child & bernoulli(random_words(key, (len(state),), CROSSOVER), self.crossover_rate)
        second = jnp.where(crosses, second, first)

        def draw(shape: tuple[int]) -> tuple[Array, Array]:
            coins, noise = random_words(key, shape, COINS), normal(random_words(key, shape, NOISE))
            return coins, jnp.where(bernoulli(coins, self.mutation_rate), self.mutation_sd * noise, 0)

        coins, mutation = drawn_flat(key, state.shape, draw)
        genes = jnp.where(coins & 1, state[first], state[second])
        mutated = jax.vmap(space.mutate)(jax.random.split(key, len(genes)), genes) if space.mutate else genes + mutation
        return space.clip(jnp.where(is_child[:, None], mutated, genes))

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
