"""Many pigeons' lives, and what is kept of them."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from acpx.core.tracing import TracedPart
from acpx.models.pigeon.box import Index, SkinnerBox
from acpx.models.pigeon.life import StepInfo, entropy, rollout
from acpx.models.pigeon.phases import RED
from acpx.models.pigeon.protocol import Learner, are_probabilities, option

EARLY_STEPS = 50
SMALLEST_TURN = 1e-6
"""A smaller change in P(red) is rounding, and has no direction."""
STORED_NAMES = frozenset(
    {"states", "actions", "probabilities", "entropy", "diverged", "change_steps", "meta", "file", "allow_pickle"}
    | {"final_red", "final_entropy", "late_lapses", "early_turns", "early_movement"}
)
"""The names that a learner's own arrays cannot have in a flock's file."""


class Lives(NamedTuple):
    """A block of pigeons."""

    history: StepInfo  # Steps x pigeons, as the loop leaves them.
    weights: dict[str, Float[Array, "pigeons ..."]]
    diverged: Bool[Array, " pigeons"]


def rollout_block(learner: Learner, box: SkinnerBox, steps: int, key: PRNGKeyArray, numbers: Int[Array, " n"]) -> Lives:
    """The lives of the pigeons with these numbers. A pigeon's life depends on its number alone."""

    def pigeon(number: Int[Array, ""]) -> Lives:
        memory, history = rollout(learner, box, steps, jax.random.fold_in(key, number))
        diverged = option(learner, "diverged")(memory)
        if isinstance(learner, TracedPart):  # The built-in policies are probabilities by construction.
            diverged |= ~are_probabilities(history.probabilities).all()
        return Lives(history, option(learner, "weights")(memory), diverged)

    axes: Any = Lives._make((1, 0, 0))
    return jax.vmap(pigeon, out_axes=axes)(numbers)


def summarise(states: int, history: StepInfo, diverged: Bool[Array, " pigeons"], count: Index) -> tuple[dict, dict]:
    """Each pigeon's end figures, which are NaN if it diverged; and the statistics of the first `count` pigeons."""
    figures = {name: jnp.where(diverged, jnp.nan, each) for name, each in jax.vmap(end_figures, 1)(history).items()}
    counted = ~diverged & (jnp.arange(len(diverged)) < count)
    return figures | {"diverged": diverged}, statistics(history, states, counted)


def statistics(history: StepInfo, states: int, counted: Bool[Array, " pigeons"]) -> dict[str, tuple[Array, Array]]:
    """At each step, the mean and variance over the counted pigeons. Of states and actions, the mean is their share."""

    def moments(values: Float[Array, "steps pigeons"]) -> tuple[Array, Array]:
        mean = values.mean(axis=1, where=counted[None])
        return mean, ((values - mean[:, None]) ** 2).mean(axis=1, where=counted[None])

    def shares(indices: Int[Array, "steps pigeons"], count: int) -> tuple[Array, Array]:
        share = jax.lax.map(lambda index: (indices == index).mean(axis=1, where=counted[None]), jnp.arange(count)).T
        return share, share * (1 - share)

    return {
        "probabilities": jax.vmap(moments, 2, 1)(history.probabilities),
        "entropy": moments(entropy(history.probabilities)),
        "states": shares(history.state, states),
        "actions": shares(history.action, history.probabilities.shape[-1]),
    }


def end_figures(history: StepInfo) -> dict[str, Array]:
    """One pigeon's life in the five numbers that the paper's claims are about."""
    red, steps = history.probabilities[:, RED], len(history.action)
    changes = jnp.diff(red[:EARLY_STEPS])
    return {
        "final_red": red[-1],
        "final_entropy": entropy(history.probabilities[-1]),
        "late_lapses": (history.action[steps - max(steps // 4, 1) :] != RED).sum(),
        "early_turns": _turns(changes),
        "early_movement": jnp.abs(changes).sum() / max(len(changes), 1),
    }


def _turns(changes: Float[Array, " steps"]) -> Int[Array, ""]:
    """How often the direction changes. Standing still is no change."""

    def step(last: Array, change: Array) -> tuple[Array, Array]:
        direction = jnp.where(jnp.abs(change) < SMALLEST_TURN, last, jnp.sign(change))
        return direction, direction * last < 0

    return jax.lax.scan(step, jnp.float32(0), changes)[1].sum()
