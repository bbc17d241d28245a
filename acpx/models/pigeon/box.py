"""The Skinner box (Chen et al., section III.A). States and actions count from 0 here, and from 1 for users."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Shaped

from acpx.models.pigeon.phases import Phase

Index = Int[Array, ""]
SMALL_TABLE = 16


class SkinnerBox(NamedTuple):
    """It is all data, so boxes of one size share a compiled program."""

    start: Index
    change_steps: Int[Array, " changes"]
    rewards: Float[Array, "phases states actions states"]
    next_states: Int[Array, "phases states actions"] | None  # If the box leaves nothing to chance.
    cumulative: Float[Array, "phases states actions states"] | None  # Otherwise: the probabilities, added up.

    @classmethod
    def of(cls, phases: Sequence[Phase], start: int, rise_reward: float = 0.0) -> Self:
        """`start` counts from 1."""
        probabilities = np.stack([phase.probabilities for phase in phases])
        certain = (probabilities.max(axis=-1) == 1).all()
        arrays: list[Any] = [
            np.int32(start - 1),
            np.array([phase.first for phase in phases[1:]], np.int32),
            np.array([phase.reward_table(rise_reward) for phase in phases], np.float32),
            probabilities.argmax(axis=-1).astype(np.int32) if certain else None,
            None if certain else probabilities.cumsum(axis=-1).astype(np.float32),
        ]
        return cls(*arrays)

    @property
    def states(self) -> int:
        return self.rewards.shape[1]

    @property
    def actions(self) -> int:
        return self.rewards.shape[2]

    def step(self, step: Index, state: Index, action: Index, chance: Float[Array, ""]) -> tuple[Array, Index]:
        """The reward and the next state, for a peck on this step, counted from 1. `chance` is uniform from 0 to 1."""
        phase = (step >= self.change_steps).sum()
        if self.next_states is not None:
            rewards = jnp.take_along_axis(self.rewards, self.next_states[..., None], axis=-1)[..., 0]
            return _entry(rewards[phase], state, action), _entry(self.next_states[phase], state, action)
        assert self.cumulative is not None
        next_state = (chance >= self.cumulative[phase][state, action, :-1]).sum(dtype=jnp.int32)
        return self.rewards[phase][state, action, next_state], next_state


def _entry(table: Shaped[Array, "states actions"], state: Index, action: Index) -> Array:
    """`table[state, action]`. In a small table, choosing among the entries is quicker: it vectorises over pigeons."""
    if table.size > SMALL_TABLE:
        return table[state, action]
    place, (entry, *others) = state * table.shape[1] + action, table.ravel()
    for number, other in enumerate(others, 1):
        entry = jnp.where(place == number, other, entry)
    return entry
