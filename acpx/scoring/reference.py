"""The reference scorer: the rollout under plain `vmap`. Every recorded success and every replay comes from it.

The search differs in its last bits from one device or batch shape to another. These, in float64 on the CPU, do not.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from acpx.core.agent import Agent
from acpx.core.controller import Weights
from acpx.core.keys import CHOOSING, SCORING, as_key, key_words
from acpx.core.objective import over_occlusions
from acpx.core.rollout import Occlusion, play
from acpx.core.task import Task, as_arrays, fitness, has_own_fitness, options, start_states, trial_count
from acpx.scoring.compiler import cpu, jit_for

CHOOSING_TRIALS, MOST_CHOOSING_DRAWS, SCORING_FACTOR = 2560, 32, 8


def draws_for(task: Task, purpose: int) -> int:
    """In a random task, the draws of the trials on which a champion is chosen, or the others on which it is scored."""
    choosing = min(max(CHOOSING_TRIALS // trial_count(task), 2), MOST_CHOOSING_DRAWS)
    return choosing if purpose == CHOOSING else SCORING_FACTOR * choosing


def draw_keys(task: Task, words: Array | np.ndarray, purpose: int) -> PRNGKeyArray:
    draws = np.arange(draws_for(task, purpose), dtype=np.uint32)
    return jax.vmap(jax.random.fold_in, (None, 0))(as_key(words, purpose), draws)


def reference_scores(agent: Agent, weights: Weights, starts: PyTree, occlusion: Occlusion) -> Float[Array, " trials"]:
    return jax.vmap(lambda start: play(agent, weights, start, occlusion))(starts)


@contextmanager
def in_float64() -> Iterator[None]:
    """Both settings hold for this thread only."""
    with jax.enable_x64(True), jax.default_device(cpu()):
        yield


def success_of(
    agent: Agent, weights: Mapping[str, np.ndarray], occlusion: Occlusion, identity: str, purpose: int = SCORING
) -> float:
    """The fitness of these weights; in a random task, its mean over many draws. NaN if it is not finite.

    For `CHOOSING`, it is all that the search asks for. For `SCORING`, it is the task's alone.
    """
    agent = agent.plain if purpose == SCORING else agent
    with in_float64():
        words, count = key_words(identity), draws_for(agent.task, purpose) if options(agent.task).random else 1
        found = float(_fitness(agent)(widened(weights), occlusion, words, np.uint32(purpose), count))
    return found if np.isfinite(found) else np.nan


def weights_of(agent: Agent, genome: np.ndarray) -> dict[str, np.ndarray]:
    """The weights that a genome stands for. They are float32 if that loses nothing."""
    with in_float64():
        found = jax.device_get(_decoder(agent)(np.asarray(genome, np.float64)))
    narrowed = {name: found[name].astype(np.float32) for name in agent.shapes if found[name].dtype == np.float64}
    return {
        name: narrowed[name] if name in narrowed and (narrowed[name] == found[name]).all() else found[name]
        for name in agent.shapes
    }


def widened(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: np.asarray(array, np.float64) for name, array in weights.items()}


def typed(agent: Agent, weights: Mapping[str, Array]) -> Weights:
    """The weights with the types that the controller decodes them to: a table of whole numbers stays so."""
    return as_arrays(
        {
            name: weights[name] if like.dtype == np.float32 else weights[name].astype(like.dtype)
            for name, like in agent.weight_shapes.items()
        }
    )


@lru_cache(32)
def _decoder(agent: Agent) -> Any:
    return jit_for(cpu(), agent.decode)


@lru_cache(32)
def _fitness(agent: Agent) -> Any:
    task, scores = agent.task, over_occlusions(partial(reference_scores, agent), agent.occlusion_spread)
    averaged = not has_own_fitness(task)

    def mean(weights: Weights, occlusion: Occlusion, words: Array, purpose: Array, count: Array) -> Float[Array, ""]:
        def on(key: PRNGKeyArray) -> Float[Array, ""]:
            found = scores(typed(agent, weights), start_states(task, key), occlusion)
            return found.sum() if averaged else fitness(task, found)

        key = jax.random.fold_in(as_key(words), purpose)
        if options(task).random:
            total = jax.lax.fori_loop(0, count, lambda draw, total: total + on(jax.random.fold_in(key, draw)), 0.0)
        else:
            total = on(key)
        return total / (count * trial_count(task) if averaged else count)  # Divided by a constant, 48 / 80 is not 0.6.

    return jit_for(cpu(), mean)
