"""Active categorical perception: catch the small falling objects and avoid the large (van Dartel et al., 2.1)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, UInt32

from acpx.core.random import bernoulli, next_words, random_words
from acpx.models.falling_objects.settings import FallingWorld
from acpx.settings.spec import Spec

HUGE_OUTPUT = 65_536
"""An output this large means no move. Else evolution finds outputs whose lost bits leak the object's class."""


class Fall(NamedTuple):
    """One trial, as it stands when the robot senses. Every start column is tried, so only the offset matters.

    The numbers are whole, and far too small for a float to lose a bit.
    """

    offset: Float[Array, ""]  # The object's left cell minus the robot's column, round the ring.
    size: Float[Array, ""]
    drift: Float[Array, ""]
    seed: UInt32[Array, ""] | None = None  # With noise: it decides which bits are misread on this step.


class FallingObjects(FallingWorld):
    """A robot on a ring of columns, under an object that drifts sideways as it falls.

    The trials are every offset x size x direction, in that order. The keywords are the settings under [task].
    """

    @property
    def random(self) -> bool:
        return self.noise > 0

    def layout(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each trial's starting offset, size and drift."""
        sizes = sorted(self.catch + self.avoid)
        offset, size, drift = np.meshgrid(range(self.width), sizes, [-self.speed, self.speed], indexing="ij")
        return offset.ravel(), size.ravel(), drift.ravel()

    def trials(self, key: PRNGKeyArray | None = None) -> Fall:
        offset, size, drift = self.layout()
        start = Fall(*(jnp.asarray(a, float) for a in ((offset + self.head_start(drift)) % self.width, size, drift)))
        if not self.random:
            return start
        if key is None:
            raise ValueError("With noise, trials() needs a random key.")
        return start._replace(seed=random_words(key, offset.shape, 0))

    def sense(self, state: Fall) -> Float[Array, " sensors"]:
        """A sensor is 1 when the object covers its column (eq. 1)."""
        centre = state.offset + (state.size - 1) / 2
        lit = self._short_of_opposite(centre - jnp.array(self.sensors, float)) > (self.width - state.size) / 2
        if state.seed is not None:
            lit ^= bernoulli(next_words(state.seed, self.sensor_count)[1], self.noise)
        return jnp.where(lit, 1.0, 0.0)

    def step(self, state: Fall, motors: Float[Array, " 1"]) -> Fall:
        """The robot moves (eq. 2) and the object drifts."""
        seed = None if state.seed is None else next_words(state.seed, self.sensor_count)[0]
        return state._replace(offset=(state.offset + state.drift - self.move(motors)) % self.width, seed=seed)

    def score(self, state: Fall) -> Float[Array, ""]:
        """1 for a catch of what should be caught and for a miss of what should be avoided (eq. 3)."""
        return (self.caught(state) == self.wanted(state)).astype(float)

    def move(self, motors: Float[Array, " 1"]) -> Float[Array, ""]:
        """Whole columns to the right, with halves rounded to even."""
        move = jnp.where(jnp.abs(motors[0]) < HUGE_OUTPUT, jnp.round(motors[0]), 0)
        return move if self.max_move is None else jnp.clip(move, -self.max_move, self.max_move)

    def wanted(self, state: Fall) -> Bool[Array, ""]:
        return (state.size == jnp.array(self.catch, float)).any()

    def caught(self, state: Fall) -> Bool[Array, ""]:
        """Whether the centres of robot and object are within reach."""
        left, right = min(self.sensors), max(self.sensors)
        landing = state.offset - self.head_start(state.drift) + (state.size - 1) / 2
        reach = (right - left + state.size - 1) / 2 if self.reach == "overlap" else int(2 * self.reach) / 2
        return self._short_of_opposite((landing - (left + right) / 2) % self.width) >= self.width / 2 - reach

    def head_start(self, drift: Array | np.ndarray) -> Array | np.ndarray | int:
        """How far the object drifts before the first reading. It then drifts that much less after the last."""
        return drift if self.timing == "fall_first" else 0

    def readings(self) -> np.ndarray | None:
        """The distinct readings. With noise any pattern can occur, so there is no list."""
        if self.random:
            return None
        with jax.ensure_compile_time_eval():
            return np.unique(jax.jit(lambda: jax.vmap(self.sense)(self.trials()))(), axis=0)

    def ceiling(self, spec: Spec) -> float | None:
        """A success that the robots of such a run cannot pass."""
        from acpx.models.falling_objects.ceilings import ceiling_of

        return None if self.random else ceiling_of(spec)

    def _short_of_opposite(self, gap: Float[Array, "..."]) -> Float[Array, "..."]:
        """How far two places are from facing each other across the ring: half of it, less the way between them."""
        return jnp.abs(jnp.abs(gap) - self.width / 2)
