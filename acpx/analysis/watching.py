"""Making a replay: the float64 rollout of every trial, with all that happens kept."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, PyTree

from acpx.analysis.lesions import Cuts, Substitute, Substituted, recording_of, with_cuts
from acpx.analysis.model import model_of
from acpx.analysis.replay import Replay
from acpx.core.agent import Agent
from acpx.core.controller import Weights
from acpx.core.keys import SCORING, as_key, is_key, key_words
from acpx.core.rollout import Occlusion, watch
from acpx.core.task import fitness, options, start_states, trial_count
from acpx.core.tracing import original
from acpx.scoring.compiler import hasty_jit
from acpx.scoring.reference import draws_for, in_float64, typed, widened


def replay_of(
    agent: Agent, weights: Mapping[str, np.ndarray], occlusion: Occlusion, identity: str, instead: str | None = None
) -> Replay:
    """In a random task, on one draw of the trials. `instead` names what stands in for the feedback."""
    arrays, states = _watched(agent, weights, occlusion, key_words(identity), instead)
    task = original(agent.task)
    return model_of(task).replay(task, Replay(arrays, states, options(task).sensor_names, options(task).motor_names))


def substituted_success(
    agent: Agent, weights: Mapping[str, np.ndarray], occlusion: Occlusion, identity: str, instead: str
) -> float:
    """It takes a replay, since a trial may be played what others fed back. In a random task, a mean over draws."""
    draws = draws_for(agent.task, SCORING) if options(agent.task).random else 1
    keys = (key_words(identity) + np.uint32(draw) for draw in range(draws))
    found = float(np.mean([_watched(agent, weights, occlusion, words, instead)[0]["fitness"] for words in keys]))
    return found if np.isfinite(found) else np.nan


def _watched(
    agent: Agent, weights: Mapping[str, np.ndarray], occlusion: Occlusion, words: np.ndarray, instead: str | None
) -> tuple[dict, dict]:
    whole, sensors = with_cuts(agent, None).plain, agent.task.sensor_count
    cuts = Cuts(*map(np.asarray, Cuts.of(agent)))
    watcher, recording = _watcher(whole)
    recorded = instead not in (None, "readings")
    if instead and recorded:
        recording = recording_of(_watched(agent, weights, occlusion, words, None)[0]["inputs"][..., -sensors:], instead)
    with in_float64():
        substitute = Substitute(instead == "readings", recorded, recording)
        return jax.device_get(watcher(widened(weights), occlusion, words, cuts, substitute))


@lru_cache(32)
def _watcher(agent: Agent) -> tuple[Callable, np.ndarray]:
    """The compiled replay, and a blank recording for it."""
    task = agent.task

    def trials(weights: Weights, occlusion: Occlusion, words: Array, cuts: Cuts, substitute: Substitute) -> PyTree:
        trial = partial(_trial, with_cuts(agent, cuts), typed(agent, weights), occlusion)
        starts = start_states(task, as_key(words, SCORING))
        arrays, states = jax.vmap(trial, (0, Substitute(None, None, 0)))(starts, substitute)  # type: ignore[arg-type]
        return arrays | {"fitness": fitness(task, arrays["score"])}, states

    return hasty_jit(trials), np.broadcast_to(0.0, (trial_count(task), task.steps, task.sensor_count))


def _trial(
    agent: Agent, weights: Weights, occlusion: Occlusion, start: PyTree, substitute: Substitute
) -> tuple[dict, dict]:
    task = agent.task
    end, before, info = watch(Substituted(agent, substitute), weights, start, occlusion)
    memory, hidden = before.agent.agent.memory, getattr(agent.controller, "hidden_state", None)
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
