"""Where a controller's memory comes to rest while its inputs are held still, and how it gets there."""

import itertools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float

from acpx.analysis.clamps import neuron_names
from acpx.core.agent import Agent
from acpx.core.controller import first_memory
from acpx.scoring.compiler import cpu, jit_for
from acpx.scoring.reference import in_float64, typed, widened
from acpx.settings.errors import InputError

STARTS, SCALES = 1000, (0.3, 1, 3, 10, 30)
NEWTON_STEPS, DAMPINGS = 40, 0.5 ** np.arange(8)
AT_REST, APART = 1e-10, 1e-5
"""The most that a step moves an equilibrium, and the least distance between two."""
PATHS, PATH_STEPS = 60, 300
MOST_NUMBERS, MOST_FLAGS = 64, 12

States = Float[np.ndarray, "states neurons"]


class PhaseSpace(NamedTuple):
    equilibria: pd.DataFrame
    paths: Float[np.ndarray, "paths steps neurons"]  # From states scattered round the equilibria.
    neurons: list[str]


def phase_space(agent: Agent, weights: Mapping[str, np.ndarray], inputs: np.ndarray) -> PhaseSpace:
    """Of the map that one step makes of the memory. A memory of flags is searched in full."""
    if not agent.has_memory:
        raise InputError("this controller has no memory, and so no dynamics of its own")
    with in_float64():
        own = typed(agent, jax.tree.map(jnp.asarray, widened(weights)))
        flat, unravel = ravel_pytree(memory := first_memory(agent.controller, own))
        kinds = {np.dtype(leaf.dtype).kind for leaf in jax.tree.leaves(memory)}
        if kinds not in ({"f"}, {"b"}) or len(flat) > (MOST_FLAGS if "b" in kinds else MOST_NUMBERS):
            raise InputError(f"equilibria need a memory of at most {MOST_NUMBERS} real numbers, or {MOST_FLAGS} flags")

        def step(state: Array) -> Array:
            after = agent.controller.step(own, unravel(state.astype(flat.dtype)), jnp.asarray(inputs))[0]
            return ravel_pytree(after)[0].astype(float)

        states, columns, paths = (_of_flags if "b" in kinds else _of_numbers)(step, len(flat))
    names = neuron_names(agent.controller, weights, len(flat))
    return PhaseSpace(pd.DataFrame(states, columns=names).assign(**columns), paths, names)


def _of_numbers(step: Callable[[Array], Array], count: int) -> tuple[States, dict, np.ndarray]:
    """Newton's method from scattered states, from where those settle, and then from between what it has found."""
    draw, follow = np.random.default_rng(0), _follower(step)
    solve = jit_for(cpu(), jax.vmap(lambda state: _newton(step, state)))
    scattered = np.resize(SCALES, STARTS)[:, None] * draw.normal(size=(STARTS, count))
    found = _distinct(np.empty((0, count)), *solve(scattered))
    found = _distinct(found, *solve(np.asarray(follow(scattered))[:, -1]))
    for _ in range(3 if len(found) > 1 else 0):  # Saddles lie between attractors.
        ends, along = found[draw.integers(len(found), size=(2, STARTS))], draw.uniform(size=(STARTS, 1))
        found = _distinct(found, *solve(along * ends[0] + (1 - along) * ends[1]))
    found = found[np.lexsort(found.T[::-1].round(4))]

    multipliers = np.abs(np.linalg.eigvals(np.asarray(jit_for(cpu(), jax.vmap(jax.jacfwd(step)))(found))))
    unstable, growth = (multipliers > 1 + AT_REST).sum(axis=1), multipliers.max(axis=1)
    kind = np.select(
        [growth < 1 - AT_REST, unstable == 0, unstable < count], ["stable", "neutral", "saddle"], "unstable"
    )
    around = found if len(found) else np.asarray(follow(scattered))[:, -1]
    margin = np.maximum(np.ptp(around, axis=0), np.abs(around).max(axis=0)).clip(1) / 2
    starts = draw.uniform(around.min(axis=0) - margin, around.max(axis=0) + margin, (STARTS, count))
    columns = {"stability": kind, "unstable_directions": unstable, "growth": growth}
    return found, columns, np.asarray(follow(starts))[:PATHS]


def _newton(step: Callable[[Array], Array], state: Array) -> tuple[Array, Array]:
    """Where it ends, and how far a step still moves that. Each move is cut short to whatever length does best."""

    def unrest(state: Array) -> Array:
        return jnp.linalg.norm(step(state) - state)

    def improved(_: int, state: Array) -> Array:
        move = jnp.linalg.solve(jnp.eye(len(state)) - jax.jacfwd(step)(state), step(state) - state)
        tried = state[None] + DAMPINGS[:, None] * jnp.nan_to_num(move, posinf=0, neginf=0)[None]
        return tried[jnp.argmin(jax.vmap(unrest)(tried))]

    state = jax.lax.fori_loop(0, NEWTON_STEPS, improved, state)
    return state, unrest(state)


def _distinct(known: States, states: Array, unrest: Array) -> States:
    for state in np.asarray(states)[np.asarray(unrest) < AT_REST]:
        if not (np.abs(known - state).max(axis=1) < APART).any():
            known = np.vstack([known, state])
    return known


def _of_flags(step: Callable[[Array], Array], count: int) -> tuple[States, dict, np.ndarray]:
    """A state at rest is stable if the memory comes back to it after any one flag is flipped."""
    states, values = np.array(list(itertools.product([0.0, 1.0], repeat=count))), 1 << np.arange(count)[::-1]
    paths = np.asarray(_follower(step)(states))
    ends = after = (paths[:, 1] @ values).astype(int)
    for _ in range(count):
        ends = ends[ends]
    resting = np.flatnonzero(after == np.arange(len(states)))
    unstable = (ends[resting[:, None] ^ values] != resting[:, None]).sum(axis=1)
    columns = {"stability": np.where(unstable, "unstable", "stable"), "unstable_directions": unstable}
    return states[resting], columns, paths[:: -(-len(states) // PATHS)]


def _follower(step: Callable[[Array], Array]) -> Callable:
    def path(state: Array) -> Array:
        return jax.lax.scan(lambda state, _: (step(state), state), state, length=PATH_STEPS)[1]

    return jit_for(cpu(), jax.vmap(path))
