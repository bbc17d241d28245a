"""A search for tasks of many trials, with selection by randomly weighted sums (DALex; Ni, Ding and Spector, 2024).

Each parent is the best genome under weights of its own, which differ by orders of magnitude. So a genome that passes
trials which others fail goes on breeding, even if its total is poor.
"""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from acpx.core.random import below, bernoulli, drawn_flat, normal, random_words
from acpx.search.protocol import Fitness, Scores, newest_best
from acpx.search.space import GeneSpace, Genomes
from acpx.settings.search import DALexSettings

WEIGHTS, TIES, CHOICES, PLACES, SIZES, COINS = range(6)
"""The streams of a generation's key."""
RAREST = 0.05
"""A share of the population. It keeps the weight of a trial that all fail finite."""
PLACE_BITS = 16


class Scored(NamedTuple):
    genomes: Genomes
    scores: Scores
    fitness: Fitness  # Minus infinity for one that is out of the running.


class DALexState(NamedTuple):
    genomes: Genomes
    parents: Scored  # Of those, place by place.


class DALex(DALexSettings):
    stays_finite: ClassVar[bool] = True

    def init(self, key: PRNGKeyArray, genomes: Genomes, trials: int) -> DALexState:
        nobody = jnp.full(len(genomes), -jnp.inf, jnp.float32)
        return DALexState(genomes, Scored(genomes, jnp.zeros((len(genomes), trials), jnp.float32), nobody))

    def ask(self, state: DALexState) -> Genomes:
        return state.genomes

    def tell(
        self, key: PRNGKeyArray, state: DALexState, scores: Scores, space: GeneSpace, fitness: Fitness, random: bool
    ) -> DALexState:
        """Parents compete with their children, unless the task is `random`: there an old score may have been luck."""
        pool, competes = Scored(state.genomes, scores, fitness), self.keep_parents and not random
        if competes:
            pool = jax.tree.map(lambda *both: jnp.concatenate(both), state.parents, pool)
        chosen = self.select(key, pool, scores)
        parents = jax.tree.map(lambda leaf: leaf[chosen], pool)
        children = self._mutated(key, parents.genomes, space)
        return DALexState(children if competes else children.at[0].set(parents.genomes[0]), parents)

    def parents(self, key: PRNGKeyArray, state: DALexState, scores: Scores, fitness: Fitness) -> Int[Array, " genomes"]:
        """Only without `keep_parents` is each in this generation."""
        return self.select(key, Scored(state.genomes, scores, fitness), scores)

    def select(self, key: PRNGKeyArray, pool: Scored, latest: Scores) -> Int[Array, " genomes"]:
        """A place in the pool for each child. The first is that of the fittest."""
        genomes, trials = latest.shape
        noise = drawn_flat(key, (trials, genomes), lambda shape: normal(random_words(key, shape, WEIGHTS)))
        weights = jnp.exp(self.pressure * (noise - noise.max(axis=0, keepdims=True)))
        weights *= ((RAREST / (_share_passing(latest) + RAREST)) ** self.rarity)[:, None]
        sums = jnp.matmul(pool.scores, weights, precision="highest")
        sums = jnp.where(jnp.isfinite(pool.fitness)[:, None], sums, -jnp.inf)
        return _one_of_each(key, sums == sums.max(axis=0, keepdims=True)).at[0].set(newest_best(pool.fitness))

    def _mutated(self, key: PRNGKeyArray, parents: Genomes, space: GeneSpace) -> Genomes:
        """One gene takes a step, and as a rule the next gene takes the same step or its opposite.

        Neighbours mostly feed one unit. Where their inputs are saturated, such a pair of steps cancels in half of the
        cases, so it can mend some trials and leave the others as they were.
        """
        count, genes = parents.shape
        if space.mutate:
            return space.clip(jax.vmap(space.mutate)(jax.random.split(key, count), parents))
        place, coins = below(random_words(key, (count, 1), PLACES), genes), random_words(key, (count, 1), COINS)
        size, spread = normal(random_words(key, (2, count, 1), SIZES))
        step = self.step_sd * size * jnp.exp(self.step_spread * spread)
        paired = jnp.where(bernoulli(coins, self.pair_rate), jnp.where(coins & 1, step, -step), 0)
        offset = jnp.arange(genes)[None] - place
        return space.clip(parents + jnp.where(offset == 0, step, jnp.where(offset == 1, paired, 0)))


def _share_passing(scores: Scores) -> Float[Array, " trials"]:
    """Each trial's mean score, on a scale from the lowest of all scores to the highest."""
    lowest, highest = scores.min(), scores.max()
    return jnp.where(highest > lowest, (scores.mean(axis=0) - lowest) / (highest - lowest), 0).clip(0, 1)


def _one_of_each(key: PRNGKeyArray, members: Bool[Array, "pool sets"]) -> Int[Array, " sets"]:
    """A random member of each set: the one with the highest ticket, whose low bits are its place."""
    pool, sets = members.shape
    draws = random_words(key, (pool, 1), TIES) * (random_words(key, (1, sets), CHOICES) | 1)
    tickets = (draws >> PLACE_BITS << PLACE_BITS) | jnp.arange(pool, dtype=jnp.uint32)[:, None]
    return (jnp.where(members, tickets, 0).max(axis=0) % 2**PLACE_BITS).astype(jnp.int32)
