"""The Skinner box (Chen et al., section III.A). States and actions count from 0 here, and from 1 for users."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from acpx.models.pigeon.settings import BoxSettings

Index = Int[Array, ""]


class SkinnerBox(BoxSettings):
    @property
    def states(self) -> int:
        return len(self.transitions)

    @property
    def actions(self) -> int:
        return len(self.transitions[0])

    def next_state(self, step: Index, state: Index, action: Index) -> Index:
        """Where a peck leads on this step, counted from 1."""
        table = jnp.asarray(np.array(self.transitions, np.int32) - 1)
        if self.change_at is not None:
            table = jnp.where(step >= self.change_at, np.array(self.transitions_after, np.int32) - 1, table)
        return table[state, action]


def reward(state: Index, next_state: Index) -> Float[Array, ""]:
    """-1 if the orientation, which is the state's number, fell; else 0."""
    return -(next_state < state).astype(jnp.float32)
