"""What a learner is. The built-in ones and a user's meet the same contract. States and actions count from 0."""

from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray, PyTree

from acpx.core.keys import without_keys
from acpx.models.pigeon.box import Index

Probabilities = Float[Array, " actions"]
SUM_TOLERANCE = 1e-3


class Transition(NamedTuple):
    """What `update` is told of one peck, in its order."""

    state: Index
    action: Index
    reward: Float[Array, ""]
    next_state: Index


class Learner(Protocol):
    """Pure functions of one pigeon. It may also have any of the members of `Options`."""

    def init(self, key: PRNGKeyArray, states: int, actions: int) -> PyTree:
        """A new pigeon's memory, for a box of this size."""

    def policy(self, memory: PyTree, state: Index) -> Probabilities:
        """The next peck is drawn from these."""

    def update(self, memory: PyTree, state: Index, action: Index, reward: Array, next_state: Index) -> PyTree:
        """The memory after a peck. The next peck has not yet been drawn."""


class Options:
    """What a learner may have as well. These are what one that lacks them gets."""

    rise_reward: float = 0.0
    """The reward for a rise in state, where the box has no rewards of its own."""

    def update_on_policy(
        self, memory: PyTree, state: Index, action: Index, reward: Array, next_state: Index, next_action: Index
    ) -> PyTree:
        """A second update for the same peck, once the next has been drawn, as SARSA needs."""
        return memory

    def observables(self, memory: PyTree, state: Index) -> dict[str, Array]:
        """What is kept of each step beside the policy, by name."""
        return {}

    def weights(self, memory: PyTree) -> dict[str, Array]:
        """What is kept at the end, by name: all of the memory, as `memory` or `memory_FIELD`."""
        leaves = jax.tree.leaves_with_path({"memory": without_keys(memory)})
        return {jax.tree_util.keystr(path, simple=True, separator="_"): leaf for path, leaf in leaves}

    def diverged(self, memory: PyTree) -> Bool[Array, ""]:
        """Whether the pigeon that ends with this memory is left out of the means."""
        return jnp.array([jnp.isnan(leaf).any() for leaf in jax.tree.leaves(without_keys(memory))], bool).any()


def option(learner: Learner, name: str) -> Any:
    """The learner's own member of this name, or else the default."""
    return getattr(learner if hasattr(learner, name) else Options(), name)


def are_probabilities(values: Float[Array, "... actions"]) -> Bool[Array, "..."]:
    """False for NaN too."""
    return (values.min(axis=-1) >= 0) & (abs(values.sum(axis=-1) - 1) <= SUM_TOLERANCE)
