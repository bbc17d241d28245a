"""Approach some falling objects and avoid the others, seeing them only by a fan of rays (Beer, 2003)."""

import itertools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from acpx.models.ray_vision.rays import DISTANCE_TO, Fan
from acpx.models.ray_vision.settings import STEP_SIZE, RayWorld

EDGE = 200.0
"""How far from its start the agent can go."""


class Drop(NamedTuple):
    """One trial. The agent is at (x, 0), and the object's centre at (offset, height)."""

    x: Float[Array, ""]
    height: Float[Array, ""]
    steps_left: Int[Array, ""]
    shape: Int[Array, ""]  # Its place in `task.shapes`.
    size: Float[Array, ""]
    offset: Float[Array, ""]
    speed: Float[Array, ""]
    approach: Bool[Array, ""]


class RayVision(RayWorld):
    """The trials are every shape x offset x size x speed, in that order. The keywords are the settings under [task]."""

    @property
    def sensor_names(self) -> list[str]:
        return [f"ray {ray}" for ray in range(self.rays)]

    @property
    def motor_names(self) -> list[str]:
        return ["velocity"]

    @property
    def fan(self) -> Fan:
        return Fan.of(self.rays, self.field_of_view)

    def trials(self) -> Drop:
        drops = [
            (0.0, self.start_height, self.steps_to_land(speed), place, size, offset, speed, self.wanted(shape, size))
            for (place, shape), offset, size, speed in itertools.product(
                enumerate(self.shapes), self.offsets, self.sizes, self.speeds
            )
        ]
        return Drop(*(jnp.asarray(np.array(column)) for column in zip(*drops, strict=True)))

    def wanted(self, shape: str, size: float) -> bool:
        """Whether to approach it. An object of just the boundary's size is neither small nor large."""
        kind = "small_" if size < self.boundary else "large_" if size > self.boundary else ""
        return shape in self.approach or kind + shape in self.approach

    def sense(self, state: Drop) -> Float[Array, " rays"]:
        """0 for a ray that meets nothing, rising to 1 for an object at the rim."""
        distance, *others = (
            DISTANCE_TO[shape](self.fan, state.offset - state.x, state.height, state.size) for shape in self.shapes
        )
        for place, other in enumerate(others, start=1):
            distance = jnp.where(state.shape == place, other, distance)
        return jnp.maximum(1 - distance / self.ray_length, 0)

    def step(self, state: Drop, motors: Float[Array, " 1"]) -> Drop:
        return state._replace(
            x=jnp.clip(state.x + STEP_SIZE * self.motor_gain * motors[0], -EDGE, EDGE),
            height=state.height - STEP_SIZE * state.speed,
            steps_left=state.steps_left - 1,
        )

    def done(self, state: Drop) -> Bool[Array, ""] | None:
        """At one speed, all trials end together."""
        return state.steps_left <= 0 if len(self.speeds) > 1 else None

    def score(self, state: Drop) -> Float[Array, ""]:
        away = jnp.minimum(jnp.abs(state.x - state.offset), self.far) / self.far
        return jnp.where(state.approach, 1 - away, away)

    def fitness(self, scores: Float[Array, " trials"]) -> Float[Array, ""]:
        """The product of the shapes' mean scores, so that no shape can be neglected."""
        return scores.reshape(len(self.shapes), -1).mean(axis=1).prod()
