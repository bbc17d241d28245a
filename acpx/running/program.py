"""The compiled search of one agent by one optimiser. Runs that differ only in what `Chunk` holds share it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree, UInt32

from acpx.core.agent import Agent
from acpx.core.keys import CHOOSING, FIRST_GENERATION, as_key, with_keys, without_keys
from acpx.core.objective import over_occlusions
from acpx.core.rollout import Occlusion
from acpx.core.task import fitness, has_own_fitness, options, start_shapes, start_states, trial_count
from acpx.running.compiled import once
from acpx.running.cores import advance_on_cores, alone, piece_size
from acpx.running.machine import is_one_cpu
from acpx.scoring.choice import checked_scorer
from acpx.scoring.compiler import jit_for
from acpx.scoring.cpu import CPUScorer
from acpx.scoring.gpu import GPUScorer
from acpx.scoring.reference import draw_keys, draws_for
from acpx.search.generation import Best, Metrics, Search, Searcher, crowned
from acpx.search.loop import run_chunk, run_chunks
from acpx.search.protocol import Optimiser
from acpx.search.space import GeneSpace
from acpx.settings.search import SearchSettings
from acpx.settings.section import Section

log = logging.getLogger("acpx")
CHALLENGE_EVERY = 10
"""In a random task, the best of each of the first so many generations, and then of every such, challenges."""


class Chunk(NamedTuple):
    """What to run next. Each leaf has a leading axis of runs."""

    key: UInt32[np.ndarray, "runs 2"]
    occlusion: Occlusion
    rates: dict[str, Any]
    length: Int[np.ndarray, " runs"]
    target: Float[np.ndarray, " runs"]  # A champion's fitness that ends the run. Infinite if there is none.


def split_rates(optimiser: Any) -> tuple[Any, dict[str, np.float32]]:
    """A built-in optimiser without its real numbers, which are data, and those. A 0 stays, since it can save work."""
    if not isinstance(optimiser, Section):
        return optimiser, {}
    rates = {name: np.float32(value) for name, value in optimiser if isinstance(value, float) and value}
    return optimiser.model_copy(update=dict.fromkeys(rates, 1.0)), rates


@dataclass(frozen=True)
class Program:
    """Searches go in and out as stacks of runs, without typed keys. On one CPU, a stack holds one run."""

    agent: Agent
    optimiser: Optimiser  # Without its rates.
    search: SearchSettings
    devices: tuple[Any, ...]
    scorer: CPUScorer | GPUScorer | None = None  # On GPUs, None leaves the choice until it is compiled.

    @cached_property
    def trials(self) -> int:
        return trial_count(self.agent.task)

    @cached_property
    def batched(self) -> bool:
        return not is_one_cpu(list(self.devices))

    @cached_property
    def space(self) -> GeneSpace:
        return GeneSpace.of(self.agent.encoding, self.search.init_range, self.search.weight_limit)

    def searcher(self, rates: dict | None = None) -> Searcher:
        optimiser: Any = self.optimiser
        own = partial(fitness, self.agent.task) if has_own_fitness(self.agent.task) else None
        optimiser = optimiser.model_copy(update=rates) if rates else optimiser
        rules, random = self.search, options(self.agent.task).random
        return Searcher(optimiser, self.space, rules.restart_after, own, rules.lineage, self.trials, random)

    @cached_property
    def layout(self) -> Search:
        """The shapes and types in one run's search."""
        return jax.eval_shape(self._begin, np.zeros(2, np.uint32), {}, None)

    @cached_property
    def bytes_per_run(self) -> int:
        """A generous estimate: a few copies of the optimiser's state, of the trials, and of the scores."""

        def size(tree: PyTree) -> int:
            return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))

        task = self.agent.task
        draws = draws_for(task, CHOOSING) if options(task).random else 1
        return 8 * (size(self.layout) + draws * size(start_shapes(task))) + 16 * self.search.population * self.trials

    def first_searches(self, chunk: Chunk, planted: Float[np.ndarray, "runs planted genes"] | None) -> Search:
        """Runs before their first generation, which starts with the `planted` genomes."""
        begin = jax.vmap(lambda *arguments: without_keys(self._begin(*arguments)))
        compiled = once((self, "first"), lambda: jit_for(self.devices[0], begin))
        return jax.device_get(compiled(chunk.key, chunk.rates, planted))

    def _begin(self, words: UInt32[Array, " 2"], rates: dict, planted: Float[Array, "planted genes"] | None) -> Search:
        key = as_key(words, FIRST_GENERATION)
        genomes = self.space.init(key, self.search.population)
        if planted is not None:
            genomes = self.space.clip(genomes.at[: len(planted)].set(planted[: len(genomes)]))
        return self.searcher(rates).init(key, genomes)

    def populations(self, searches: Search) -> Float[np.ndarray, "runs genomes genes"]:
        """The genomes that are to be scored next."""
        ask = jax.vmap(lambda search: self.searcher().ask(self.with_keys(search)))
        return np.asarray(once((self, "populations"), lambda: jit_for(self.devices[0], ask))(searches))

    def with_keys(self, search: Search) -> Search:
        """The inverse of `without_keys`."""
        return with_keys(search, self.layout)

    def advance(self, chunk: Chunk, searches: Search) -> tuple[Search, Metrics]:
        """`run_stack`, compiled once for each size of stack."""
        if self.piece_size:
            return advance_on_cores(self, chunk, searches, self.piece_size)
        arguments = jax.device_put((chunk, searches), self.placement)
        compiled = once(
            (self, len(chunk.length)), lambda: jit_for(self.devices[0], self.run_stack).lower(*arguments).compile()
        )
        searches, metrics = compiled(*arguments)
        return searches, jax.device_get(metrics)

    @cached_property
    def piece_size(self) -> int | None:
        """The genomes that a core scores at a time, if the run can use several."""
        return None if self.batched else piece_size(self.search.population, self.trials, self.agent.task.steps)

    @cached_property
    def placement(self) -> Any:
        return (
            NamedSharding(Mesh(np.array(self.devices), ("runs",)), PartitionSpec("runs"))
            if self.batched
            else self.devices[0]
        )

    def run_stack(self, chunk: Chunk, searches: Search) -> tuple[Search, Metrics]:
        """Run a chunk of each search in the stack."""
        scorer = self.scoring()

        def run(loop: Callable, each: Callable, chunk: Chunk, searches: Search) -> tuple[Search, Metrics]:
            step = partial(self._generation, scorer, each, chunk)
            return without_keys(loop(step, as_key(chunk.key), self.with_keys(searches), chunk.length, chunk.target))

        if not self.batched:
            one = run(run_chunk, alone, *jax.tree.map(lambda leaf: leaf[0], (chunk, searches)))
            return jax.tree.map(lambda leaf: leaf[None], one)
        mesh, runs = self.placement.mesh, self.placement.spec
        on_a_device = partial(run, run_chunks, jax.vmap)
        return jax.shard_map(on_a_device, mesh=mesh, in_specs=runs, out_specs=runs, check_vma=False)(chunk, searches)

    def scoring(self) -> Callable[..., Array]:
        """From genomes, trials and an occlusion to the scores that the search goes by."""
        return over_occlusions(self.scorer or self._checked_scorer(), self.agent.occlusion_spread)

    def _checked_scorer(self) -> GPUScorer:
        with jax.core.eval_context():
            scorer, fallback = checked_scorer(self.agent, self.devices[0])
        if fallback:
            log.warning("Falling back to scalars in XLA: %s.", fallback)
        return scorer

    def _generation(
        self, scorer: Callable, each: Callable, chunk: Chunk, key: PRNGKeyArray, search: Search
    ) -> tuple[Search, Metrics]:
        """The scorer takes all the runs at once. All else is for one run, and `each` applies it to them."""
        key, starts, genomes = self.asked(each, key, search)
        return self.told(scorer, each, chunk, key, search, scorer(genomes, starts, chunk.occlusion))

    def asked(self, each: Callable, key: PRNGKeyArray, search: Search) -> tuple[PRNGKeyArray, PyTree, Array]:
        """The key that is left for breeding, the trials, and the genomes."""
        task, genomes = self.agent.task, each(self.searcher().ask)(search)
        if not options(task).random:
            return key, start_states(task, key), genomes
        scoring_key, key = each(lambda key: tuple(jax.random.split(key)))(key)
        return key, each(partial(start_states, task))(scoring_key), genomes

    def told(
        self, scorer: Callable, each: Callable, chunk: Chunk, key: PRNGKeyArray, search: Search, scores: Array
    ) -> tuple[Search, Metrics]:
        """The next generation."""
        search, best, metrics = each(lambda rates, *rest: self.searcher(rates).tell(*rest))(
            chunk.rates, key, search, scores
        )
        if options(self.agent.task).random:
            best = self._on_fixed_draws(scorer, each, chunk, search.generation, best)
        return each(crowned)(search, best), metrics

    def _on_fixed_draws(self, scorer: Callable, each: Callable, chunk: Chunk, done: Array, best: Best) -> Best:
        """A generation's best score is partly luck. So its genome is tried again, on draws that are kept for that."""
        task = self.agent.task

        def starts(words: Array) -> PyTree:
            draws = jax.vmap(partial(start_states, task))(draw_keys(task, words, CHOOSING))
            return jax.tree.map(lambda leaf: leaf.reshape(leaf.shape[0] * leaf.shape[1], *leaf.shape[2:]), draws)

        def tried() -> Array:
            scores = scorer(best.genome[..., None, :], each(starts)(chunk.key), chunk.occlusion)
            return each(lambda row: jax.vmap(partial(fitness, task))(row.reshape(-1, self.trials)).mean())(scores)

        due: Bool[Array, "..."] = (done <= CHALLENGE_EVERY) | (done % CHALLENGE_EVERY == 0)
        if self.batched:  # At a conditional, a GPU would wait for the host.
            return best._replace(fitness=jnp.where(due, tried(), -jnp.inf))
        return best._replace(fitness=jax.lax.cond(due, tried, lambda: jnp.float32(-jnp.inf)))
