"""Making a replay: the float64 rollout of every trial, with all that happens kept."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, PyTree

from acpx.analysis.model import model_of
from acpx.analysis.replay import Replay
from acpx.core.agent import Agent
from acpx.core.controller import Weights
from acpx.core.keys import SCORING, as_key, is_key, key_words
from acpx.core.rollout import Occlusion, watch
from acpx.core.task import options, start_states
from acpx.core.tracing import original
from acpx.scoring.compiler import cpu, jit_for
from acpx.scoring.reference import in_float64, typed, widened


def replay_of(agent: Agent, weights: Mapping[str, np.ndarray], occlusion: Occlusion, identity: str) -> Replay:
    """In a random task, on one draw of the trials."""
    with in_float64():
        arrays, states = jax.device_get(_watcher(agent)(widened(weights), occlusion, key_words(identity)))
    task = original(agent.task)
    return model_of(task).replay(task, Replay(arrays, states, options(task).sensor_names, options(task).motor_names))


@lru_cache(32)
def _watcher(agent: Agent) -> Callable:
    def trials(weights: Weights, occlusion: Occlusion, words: Array) -> PyTree:
        trial = partial(_trial, agent, typed(agent, weights), occlusion)
        return jax.vmap(trial)(start_states(agent.task, as_key(words, SCORING)))

    return jit_for(cpu(), trials)


def _trial(agent: Agent, weights: Weights, occlusion: Occlusion, start: PyTree) -> tuple[dict, dict]:
    task = agent.task
    end, before, info = watch(agent, weights, start, occlusion)
    memory, hidden = before.agent.memory, getattr(agent.controller, "hidden_state", None)
    hidden = hidden or (lambda *arguments: agent.controller.step(*arguments)[0])
    readings = jax.vmap(task.sense)(before.world)
    arrays = {
        "occluded": jnp.asarray(occlusion.hides(jnp.arange(task.steps))),
        "ended": jax.vmap(options(task).done)(before.world),
        "readings": readings,
        "sighted_inputs": jax.vmap(lambda reading: agent.received(agent.sensed(reading, False)))(readings),
        **info._asdict(),
        "memory": jax.vmap(_flat, axis_size=task.steps)(memory),
        "hidden": jax.vmap(lambda *both: _flat(hidden(weights, *both)))(memory, info.inputs),
        "score": task.score(end.world),
    }
    states = jax.tree.map(lambda steps, last: jnp.concatenate([steps, last[None]]), before.world, end.world)
    named = {
        jax.tree_util.keystr(path, simple=True, separator=".") or "state": leaf
        for path, leaf in jax.tree.leaves_with_path(states)
        if not is_key(leaf)
    }
    return {name: array for name, array in arrays.items() if array is not None}, named


def _flat(tree: PyTree) -> Float[Array, " numbers"]:
    return ravel_pytree([leaf.astype(float) for leaf in jax.tree.leaves(tree) if not is_key(leaf)])[0]
