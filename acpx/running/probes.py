"""What a part from outside acpx does on fixed inputs. A run stores that, and goes on only under parts that do the same.

So a comment, a name or another version of JAX changes nothing, and a changed value does.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PyTree

from acpx.core.agent import Agent
from acpx.core.rollout import either
from acpx.core.task import fitness, start_shapes, start_states, trial_count
from acpx.core.traced_parts import TracedController, TracedTask
from acpx.core.tracing import require
from acpx.scoring.choice import some_genomes
from acpx.scoring.compiler import cpu, jit_for
from acpx.scoring.reference import in_float64
from acpx.search.traced import TracedOptimiser
from acpx.settings.registry import ALGORITHM, CONTROLLER, TASK
from acpx.store.evidence import Probe

SCALES = np.array([0.3, 1, 3, 10])
"""Of the motors, the weights and the inputs."""
LEAST_WALKS, MOST_WALKS, MOST_STEPS = 256, 4096, 2000
MOST_NUMBERS = 10_000_000
"""Walks x steps x the size of a state. A large state gets fewer steps."""
SHORT_STEPS, BINS = 8, 24
NUDGE, SLACK = 1e-7, 1e-5
"""A probe is made again with a nudge. Where that matters, as in chaos, so would another machine's rounding."""


def probes_of(agent: Agent, optimiser: Any = None) -> dict[str, Probe]:
    """By the setting that names the part. Built-in parts have none."""
    found = {}
    if isinstance(agent.task, TracedTask):
        found[TASK] = probe_task(agent.task)
    if isinstance(agent.controller, TracedController):
        found[CONTROLLER] = _probe_controller(agent)
    if isinstance(optimiser, TracedOptimiser):
        found[ALGORITHM] = _probe_optimiser(optimiser, trial_count(agent.task))
    return found


@lru_cache(64)
def probe_task(task: TracedTask) -> Probe:
    """Random walks from its trials. They also show whether `readings` lists all that is sensed."""
    trials = trial_count(task)
    walks = int(np.clip(len(SCALES) * trials, LEAST_WALKS, MOST_WALKS))
    chosen, listed = np.linspace(0, trials, walks, endpoint=False).astype(int), task.readings()
    scales = np.resize(SCALES, walks)[:, None]
    state_size = sum(like.size for like in jax.tree.leaves(start_shapes(task))) // trials
    length = min(task.steps, int(np.clip(MOST_NUMBERS // max(walks * state_size, 1), SHORT_STEPS, MOST_STEPS)))

    def turn(nudge: Array, states: PyTree, time: Array) -> tuple[PyTree, tuple]:
        readings, done = jax.vmap(task.sense)(states), jax.vmap(task.done)(states)
        seen = jnp.stack(
            [_mixed(each) for each in (readings, jax.vmap(task.score)(states), 0 if done is None else done)]
        )
        motors = scales * _pattern((walks, task.motor_count), time) * (1 + nudge)
        after = jax.vmap(task.step)(states, motors)
        if done is not None:
            after = jax.vmap(either)(done, states, after)
        if listed is None:
            return after, (seen, False, readings[0])
        strange = ~(jnp.abs(readings[:, None] - listed[None]) <= 1e-5 * (1 + np.abs(listed[None]))).all(axis=2).any(
            axis=1
        )
        return after, (seen, strange.any() & (time < task.steps), readings[strange.argmax()])

    def walk(nudge: Array) -> tuple:
        states = jax.tree.map(lambda leaf: leaf[chosen], start_states(task, jax.random.key(0)))
        steps = jax.lax.scan(lambda *both: turn(nudge, *both), states, jnp.arange(length + 1))[1]
        return *steps, fitness(task, 1 + _pattern((trials,), 0) / 2)

    seen, strange, readings, combined = _twice(walk)
    require(not strange[0].any(), f"readings() does not list {readings[0][strange[0].argmax()]}")
    bins = np.stack([part.sum(axis=1) for part in np.array_split(seen, min(seen.shape[1], BINS), axis=1)], axis=1)
    return _probe(bins, combined, sizes=(task.steps, trials, task.sensor_count, task.motor_count))


@lru_cache(64)
def _probe_controller(agent: Agent) -> Probe:
    controller, inputs = agent.controller, agent.input_count
    scales = np.repeat(SCALES, 8)
    genomes = np.clip(
        scales[:, None] * some_genomes(agent, len(scales)), *(np.atleast_2d(end) for end in agent.encoding[2:4])
    )

    def outputs(genome: Array, number: Array, nudge: Array) -> Array:
        weights = agent.decode(genome)

        def turn(memory: PyTree, time: Array) -> tuple[PyTree, Array]:
            return controller.step(weights, memory, _pattern((inputs,), time + SHORT_STEPS * number) * (1 + nudge))

        return jax.lax.scan(turn, agent.init(weights).memory, jnp.arange(SHORT_STEPS))[1]

    def variation() -> Array:
        key, encoding = jax.random.key(0), agent.encoding
        made = [encoding.init and encoding.init(key), encoding.mutate and encoding.mutate(key, jnp.asarray(genomes[0]))]
        return jnp.stack([_mixed(0 if genome is None else genome) for genome in made])

    def walk(nudge: Array) -> tuple:
        found = jax.vmap(outputs, (0, 0, None))(jnp.asarray(genomes), jnp.arange(len(genomes)), nudge)
        return jax.vmap(_mixed, 1)(found), variation()

    return _probe(*_twice(walk), sizes=(agent.encoding.genes,))


@lru_cache(64)
def _probe_optimiser(optimiser: TracedOptimiser, trials: int) -> Probe:
    shape = optimiser.ask.result.shape

    def turn(nudge: Array, state: PyTree, time: Array) -> tuple[PyTree, Array]:
        scores = (1 + nudge) * (1 + _pattern((shape[0], trials), time)) / 2
        state = optimiser.tell(jax.random.fold_in(jax.random.key(0), time), state, scores)
        return state, _mixed(optimiser.ask(state))

    def walk(nudge: Array) -> tuple:
        state = optimiser.init(jax.random.key(0), first := _pattern(shape, -1))
        kept = jnp.allclose(optimiser.ask(state), first)
        return jax.lax.scan(lambda *both: turn(nudge, *both), state, jnp.arange(SHORT_STEPS))[1], kept

    found, kept = _twice(walk)
    require(kept.all(), "the first ask(state) should give the genomes that init was given")
    return _probe(found, sizes=())


def probe_series(series: Callable[[Array], PyTree]) -> Probe:
    """For a kind of part that only a model knows. `series(nudge)` gives arrays that have time on their first axis."""
    found = _twice(lambda nudge: [jax.vmap(_mixed)(leaf) for leaf in jax.tree.leaves(series(nudge))])
    bins = [part.sum(axis=1) for each in found for part in np.array_split(each, min(each.shape[1], BINS), axis=1)]
    return _probe(*bins, sizes=())


def _pattern(shape: tuple[int, ...], seed: Any) -> Array:
    """Numbers between -1 and 1 that look random, and that no library's generator can change."""
    index = jnp.arange(1, np.prod(shape, dtype=int) + 1, dtype=float).reshape(shape)
    return jnp.sin((index % 1009 + 0.37) * (index // 1009 + 1.61 * seed + 7.3) * 12.9898)


def _mixed(values: Any) -> Array:
    """One number that changes if any of these does."""
    values = jnp.arcsinh(jnp.nan_to_num(jnp.asarray(values, float), nan=1e6, posinf=1e9, neginf=-1e9))
    return (values * (1.5 + _pattern(values.shape, 0.5))).sum() / np.sqrt(max(values.size, 1))


def _twice(walk: Any) -> Any:
    with in_float64():
        return jax.device_get(jit_for(cpu(), lambda: jax.lax.map(walk, jnp.array([0, NUDGE])))())


def _probe(*found: np.ndarray, sizes: tuple[int, ...]) -> Probe:
    plain, nudged = np.nan_to_num(np.hstack([each.reshape(2, -1) for each in found]))
    slack = SLACK * (1 + np.abs(plain)) + 100 * np.abs(nudged - plain)
    return {
        "values": [*sizes, *map(float, plain)],
        "slack": [0] * len(sizes) + [float(f"{each:.1e}") for each in slack],
    }
