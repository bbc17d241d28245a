"""One pigeon's life in the box."""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from acpx.core.random import random_words, uniform
from acpx.models.pigeon.box import Index, SkinnerBox
from acpx.models.pigeon.learners import Learner, Policy, Probabilities


class Peck(NamedTuple):
    """One step: the state, the policy there, and the action drawn from it."""

    state: Index
    policy: Policy
    action: Index


def entropy(probabilities: Float[Array, "... actions"]) -> Float[Array, "..."]:
    """In bits (eq. 1)."""
    return jax.scipy.special.entr(probabilities).sum(axis=-1) / math.log(2)


def choose(chance: Float[Array, ""], probabilities: Probabilities) -> Index:
    """The action in whose share of the interval from 0 to 1 `chance` falls."""
    action, edge = jnp.int32(0), jnp.float32(0)
    for probability in probabilities[:-1]:
        edge += probability
        action += chance >= edge
    return action


def live(learner: Learner, box: SkinnerBox, steps: int, key: PRNGKeyArray) -> tuple[PyTree, Peck]:
    """The mind at the end, and the pecks stacked over the steps. A longer life begins as a shorter one does."""
    hatching_key, choosing_key = jax.random.split(key)
    chances = uniform(random_words(choosing_key, (steps + 1,), 0))

    def step(carry: tuple[PyTree, Peck], now: tuple[Int[Array, ""], Array]) -> tuple[tuple[PyTree, Peck], Peck]:
        (mind, peck), (number, chance) = carry, now
        next_state = box.next_state(number, peck.state, peck.action)
        mind, policy, action = learner.learn(mind, box, peck.state, peck.action, next_state, partial(choose, chance))
        return (mind, Peck(next_state, policy, action)), peck

    mind, start = learner.hatch(hatching_key, box), jnp.int32(box.start - 1)
    policy = learner.policy(mind, box, start)
    first = Peck(start, policy, choose(chances[0], policy.probabilities))
    (mind, _), pecks = jax.lax.scan(step, (mind, first), (jnp.arange(1, steps + 1), chances[1:]))
    return mind, pecks
