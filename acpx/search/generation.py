"""One generation, for any optimiser: score, keep the champion, breed, and begin afresh when the search is dead."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from acpx.core.controller import Genome
from acpx.search.protocol import Optimiser, Scores, mean_score, newest_best, told
from acpx.search.space import GeneSpace, Genomes

Scalar = Float[Array, ""]
NO_ANCESTOR = -1
"""For a genome that descends from a restart since the last generation that was kept."""


class Origin(NamedTuple):
    generation: Int[Array, ""]
    ancestor: Int[Array, ""]  # Its place in the last generation that was kept up to then.


class Descent(NamedTuple):
    """Who descends from whom. The ancestors' genomes are kept on the host."""

    ancestors: Int[Array, " genomes"]  # Each one's place in the last generation that was kept.
    champion: Origin


class Search(NamedTuple):
    """All that a run needs in order to go on."""

    generation: Int[Array, ""]  # How many have been scored.
    optimiser: PyTree
    champion: Genome
    champion_fitness: Scalar  # Minus infinity until some genome has scored.
    attempt_fitness: Scalar  # The best since the search last began.
    stale: Int[Array, ""]  # Generations since that rose.
    restarts: Int[Array, ""]  # For staleness.
    breakdowns: Int[Array, ""]  # Restarts because the genomes were no longer finite.
    descent: Descent | None = None  # Only if a lineage is kept.


class Metrics(NamedTuple):
    """A generation's fitness, over the genomes that have one."""

    best: Float[Array | np.ndarray, "..."]
    mean: Float[Array | np.ndarray, "..."]


class Best(NamedTuple):
    genome: Genome
    fitness: Scalar
    origin: Origin | None = None


@dataclass(frozen=True)
class Searcher:
    """An optimiser, and the rules that hold round every one."""

    optimiser: Optimiser
    space: GeneSpace
    restart_after: int | None = None
    fitness: Callable[[Float[Array, " trials"]], Scalar] | None = None  # By default, the mean score.
    lineage: int | None = None  # Generations between two that are kept.
    trials: int = 1
    random: bool = False  # Whether each generation has other trials.

    @property
    def _extras(self) -> dict[str, Any]:
        return {"space": self.space, "trials": self.trials, "random": self.random}

    def init(self, key: PRNGKeyArray, genomes: Genomes) -> Search:
        state = told(self.optimiser.init, **self._extras)(key, genomes)
        nothing, zero = jnp.float32(-jnp.inf), jnp.int32(0)
        nobody = jnp.full(len(genomes), NO_ANCESTOR, jnp.int32)
        descent = Descent(nobody, Origin(zero, nobody[0])) if self.lineage else None
        return Search(zero, state, genomes[0], nothing, nothing, zero, zero, zero, descent)

    def ask(self, search: Search) -> Genomes:
        return self.space.clip(self.optimiser.ask(search.optimiser))

    def tell(self, key: PRNGKeyArray, search: Search, scores: Scores) -> tuple[Search, Best, Metrics]:
        """The next generation, and the best of this one."""
        fitness, scores = self._ranked(scores)
        place, scored = newest_best(fitness), jnp.isfinite(fitness)
        best = Best(self.ask(search)[place], fitness[place])
        metrics = Metrics(jnp.where(scored[place], best.fitness, jnp.nan), fitness.mean(where=scored))
        extras = self._extras | {"fitness": fitness}
        state = told(self.optimiser.tell, **extras)(key, search.optimiser, scores)
        after = search._replace(generation=search.generation + 1, optimiser=state)
        if search.descent and self.lineage:
            kept = search.generation % self.lineage == 0
            ancestors = jnp.where(kept, jnp.arange(len(scores), dtype=jnp.int32), search.descent.ancestors)
            parents_of = told(self.optimiser.parents, **extras)  # type: ignore[attr-defined]
            descent = search.descent._replace(ancestors=ancestors[parents_of(key, search.optimiser, scores)])
            after, best = (
                after._replace(descent=descent),
                best._replace(origin=Origin(search.generation, ancestors[place])),
            )
        return self._restarted(key, after, best.fitness), best, metrics

    def _ranked(self, scores: Scores) -> tuple[Float[Array, " genomes"], Scores]:
        """Each genome's fitness, or minus infinity; and finite scores whose means rank the genomes as that does."""
        fitness = mean = mean_score(scores)
        if self.fitness:
            fitness = jax.vmap(self.fitness)(scores)
            scores += (fitness - mean)[:, None]
        scored = jnp.isfinite(fitness) & jnp.isfinite(mean)
        worst = jnp.minimum(fitness.min(where=scored, initial=jnp.inf), 0)
        return jnp.where(scored, fitness, -jnp.inf), jnp.where(scored[:, None], scores, 2 * worst - 1)

    def _restarted(self, key: PRNGKeyArray, search: Search, best: Scalar) -> Search:
        """In a batch of runs both branches are taken. The new genomes are then a few operations fused into breeding."""
        can_break_down = not getattr(self.optimiser, "stays_finite", False)
        if not (self.restart_after or can_break_down):
            return search
        genomes = self.optimiser.ask(search.optimiser)
        stale = jnp.where(best > search.attempt_fitness, 0, search.stale + 1)
        broken: Bool[Array, ""] = ~jnp.isfinite(genomes).all() if can_break_down else jnp.bool_(False)
        stalled = ~broken & (stale >= self.restart_after) if self.restart_after else jnp.bool_(False)
        afresh = broken | stalled
        if descent := search.descent:
            descent = descent._replace(ancestors=jnp.where(afresh, NO_ANCESTOR, descent.ancestors))
        return search._replace(
            descent=descent,
            optimiser=jax.lax.cond(
                afresh, lambda: self.init(key, self.space.init(key, len(genomes))).optimiser, lambda: search.optimiser
            ),
            attempt_fitness=jnp.where(afresh, -jnp.inf, jnp.maximum(best, search.attempt_fitness)),
            stale=jnp.where(afresh, 0, stale),
            restarts=search.restarts + stalled,
            breakdowns=search.breakdowns + broken,
        )


def crowned(search: Search, challenger: Best) -> Search:
    """The champion is the best genome ever tried, and the newer among equals."""
    wins = jnp.isfinite(challenger.fitness) & (challenger.fitness >= search.champion_fitness)
    if descent := search.descent:
        origin = jax.tree.map(lambda new, old: jnp.where(wins, new, old), challenger.origin, descent.champion)
        descent = descent._replace(champion=origin)
    return search._replace(
        descent=descent,
        champion=jnp.where(wins, challenger.genome, search.champion),
        champion_fitness=jnp.where(wins, challenger.fitness, search.champion_fitness),
    )
