"""One pigeon's life in the box."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from acpx.core.random import random_words, uniform
from acpx.models.pigeon.box import Index, SkinnerBox
from acpx.models.pigeon.protocol import Learner, Probabilities, Transition, option


class StepInfo(NamedTuple):
    """One step: the state, the policy there, and the action drawn from it."""

    state: Index
    probabilities: Probabilities
    action: Index
    observables: dict[str, Array]


def entropy(probabilities: Float[Array, "... actions"]) -> Float[Array, "..."]:
    """In bits (eq. 1)."""
    return jax.scipy.special.entr(probabilities).sum(axis=-1) / math.log(2)


def categorical(chance: Float[Array, ""], probabilities: Probabilities) -> Index:
    """The action in whose share of the interval from 0 to 1 `chance` falls."""
    action, edge = jnp.int32(0), jnp.float32(0)
    for probability in probabilities[:-1]:
        edge += probability
        action += chance >= edge
    return action


def rollout(learner: Learner, box: SkinnerBox, steps: int, key: PRNGKeyArray) -> tuple[PyTree, StepInfo]:
    """The memory at the end, and the steps, stacked. A longer life begins as a shorter one does."""
    init_key, chance_key = jax.random.split(key)
    pigeon_chances = uniform(random_words(chance_key, (steps + 1,), 0))
    box_chances = uniform(random_words(chance_key, (steps,), 1))

    def act(memory: PyTree, state: Index, chance: Array) -> StepInfo:
        policy = learner.policy(memory, state)
        return StepInfo(state, policy, categorical(chance, policy), option(learner, "observables")(memory, state))

    def step(carry: tuple[PyTree, StepInfo], inputs: tuple[Array, ...]) -> tuple[tuple[PyTree, StepInfo], StepInfo]:
        (memory, now), (number, box_chance, pigeon_chance) = carry, inputs
        transition = Transition(now.state, now.action, *box.step(number, now.state, now.action, box_chance))
        memory = learner.update(memory, *transition)
        after = act(memory, transition.next_state, pigeon_chance)
        memory = option(learner, "update_on_policy")(memory, *transition, after.action)
        return (memory, after), now

    memory = learner.init(init_key, box.states, box.actions)
    first, inputs = act(memory, box.start, pigeon_chances[0]), (jnp.arange(steps) + 1, box_chances, pigeon_chances[1:])
    (memory, _), history = jax.lax.scan(step, (memory, first), inputs)
    return memory, history
