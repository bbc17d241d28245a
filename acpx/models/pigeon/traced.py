"""A learner from outside acpx, traced once and held to its protocol; and its probe, by which a change is noticed."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray, PyTree

from acpx.core.keys import as_key, without_keys
from acpx.core.random import below, random_words, uniform
from acpx.core.task import as_arrays
from acpx.core.traced_parts import key_shape
from acpx.core.tracing import TracedPart, calling, require, require_same_form, require_shape
from acpx.models.pigeon.box import Index, SkinnerBox
from acpx.models.pigeon.flock import STORED_NAMES
from acpx.models.pigeon.phases import Phase
from acpx.models.pigeon.protocol import Learner, Transition, are_probabilities, option
from acpx.models.pigeon.tally import MEAN, SD
from acpx.running.probes import MOST_NUMBERS, MOST_STEPS, SHORT_STEPS, probe_series
from acpx.scoring.compiler import hasty_jit
from acpx.store.evidence import Probe

WALKS = 8


class TracedLearner(TracedPart):
    """For one size of box."""

    def __init__(self, learner: Learner, states: int, actions: int) -> None:
        super().__init__(learner)
        with calling("reading rise_reward as a number"):
            self.rise_reward = float(option(learner, "rise_reward"))
        index, number = jax.ShapeDtypeStruct((), jnp.int32), jax.ShapeDtypeStruct((), jnp.float32)
        self._init = self._trace(
            "init(key, states, actions)", lambda key: as_arrays(learner.init(key, states, actions)), key_shape()
        )
        memory, transition = self._init.result, (index, index, number, index)

        def method(name: str, arguments: str, *shapes: PyTree) -> Any:
            function = option(learner, name)
            return self._trace(f"{name}({arguments})", lambda *given: as_arrays(function(*given)), *shapes)

        self.policy = self._trace(
            "policy(memory, state)", lambda *given: jnp.asarray(learner.policy(*given), float), memory, index
        )
        require_shape("policy(memory, state)", self.policy.result, (actions,))
        self.update = method("update", "memory, state, action, reward, next_state", memory, *transition)
        require_same_form("the memory that update returns", self.update.result, memory)
        self.update_on_policy = method("update_on_policy", "memory, ..., next_action", memory, *transition, index)
        require_same_form("the memory that update_on_policy returns", self.update_on_policy.result, memory)
        self.observables = method("observables", "memory, state", memory, index)
        self.weights = method("weights", "memory", memory)
        _check_names(self.observables.result, self.weights.result)
        self.diverged = self._trace(
            "diverged(memory)", lambda memory: jnp.asarray(option(learner, "diverged")(memory), bool), memory
        )
        require_shape("diverged(memory)", self.diverged.result, ())
        self._facts.append(self.rise_reward)

    def init(self, key: PRNGKeyArray, states: int, actions: int) -> PyTree:
        return self._init(key)

    @property
    def memory_size(self) -> int:
        """How many numbers it has."""
        return _size(self._init.result)

    @property
    def observables_size(self) -> int:
        return _size(self.observables.result)


def traced_learner(learner: Learner, states: int, actions: int) -> TracedLearner:
    """Refuse one that is impure, or whose first policy is not probabilities."""
    traced = TracedLearner(learner, states, actions)
    require(
        traced == TracedLearner(learner, states, actions),
        "it differs from call to call: keep the key of init in the memory, and draw from that",
    )

    def first_policies() -> Array:
        memory = traced.init(as_key(np.zeros(2, np.uint32)), states, actions)
        return jax.vmap(traced.policy, (None, 0))(memory, jnp.arange(states))

    require_probabilities("at first", np.asarray(hasty_jit(first_policies)()))
    return traced


def require_probabilities(when: str, policies: Any) -> None:
    """`policies` is a NumPy array."""
    wrong = policies[~are_probabilities(policies)]
    require(
        not len(wrong),
        f"policy(memory, state) should give probabilities, from 0 up and with the sum 1, and {when} gives "
        + np.array2string(wrong[:1].ravel()),
    )


@lru_cache(64)
def probe_learner(learner: TracedLearner, phases: tuple[Phase, ...], start: int) -> Probe:
    """What it makes of random pecks in the box, from every phase. Its own would turn rounding into other pecks.

    The weights count at every step: a greedy policy hides their size, and they may end the same at any learning rate.
    """
    box = SkinnerBox.of(phases, start, learner.rise_reward)
    affordable = MOST_NUMBERS // (WALKS * (learner.memory_size + learner.observables_size + 1))
    length = int(np.clip(affordable, SHORT_STEPS, MOST_STEPS))
    numbers = np.linspace(1, phases[-1].last, length).round().astype(np.int32)

    def walk(number: Index, nudge: Array) -> tuple:
        key, tables = as_key(jnp.full(2, number, jnp.uint32)), jax.tree.map(jnp.asarray, box)
        actions = below(random_words(key, (length + 1,), 0), box.actions)

        def step(carry: tuple[PyTree, Index], inputs: tuple) -> tuple[tuple[PyTree, Index], tuple]:
            (memory, state), (number, action, next_action, chance) = carry, inputs
            reward, next_state = tables.step(number, state, action, chance)
            transition = Transition(state, action, (1 + nudge) * reward, next_state)
            memory = learner.update(memory, *transition)
            seen = learner.policy(memory, next_state), learner.observables(memory, next_state)
            memory = learner.update_on_policy(memory, *transition, next_action)
            return (memory, next_state), (seen, learner.weights(memory), learner.diverged(memory))

        inputs = numbers, actions[:-1], actions[1:], uniform(random_words(key, (length,), 1))
        return jax.lax.scan(step, (learner.init(key, box.states, box.actions), tables.start), inputs)[1]

    return probe_series(lambda nudge: without_keys(jax.vmap(walk, (0, None), 1)(jnp.arange(WALKS), nudge)))


def _check_names(observables: Any, weights: Any) -> None:
    """These arrays are stored beside the flock's own, under their names."""
    for what, arrays in {"observables": observables, "weights": weights}.items():
        flat = isinstance(arrays, dict) and all(hasattr(array, "shape") for array in arrays.values())
        require(flat, f"{what} should give a dict of arrays, by name")
    names: Sequence[Any] = [*observables, *weights]
    for name in names:
        free = name not in STORED_NAMES and names.count(name) == 1 and not re.match(f"{MEAN}|{SD}", str(name))
        require(isinstance(name, str) and free, f"an array cannot be stored under the name {name!r}: rename it")


def _size(shapes: PyTree) -> int:
    return sum(like.size for like in jax.tree.leaves(shapes))
