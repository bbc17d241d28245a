"""How far each ray goes before it meets a shape, or infinity. The agent is at the origin, and rays start on its rim."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from acpx.models.ray_vision.settings import RADIUS

WALL = 30.0
"""The width of the segment on each side of an aperture."""

Scalar = Float[Array, ""]
Distances = Float[Array, " rays"]


class Fan(NamedTuple):
    """The rays' directions, from the left."""

    x: Float[np.ndarray, " rays"]
    y: Float[np.ndarray, " rays"]

    @classmethod
    def of(cls, rays: int, degrees: float) -> "Fan":
        angles = np.radians(degrees) * (np.arange(rays) - (rays - 1) / 2) / max(rays - 1, 1)
        return cls(np.sin(angles), np.cos(angles))


def to_circle(fan: Fan, x: Scalar, y: Scalar, diameter: Scalar) -> Distances:
    """The outer absolute value is Beer's. It matters once the circle overlaps the rim."""
    along, across = x * fan.x + y * fan.y - RADIUS, x * fan.y - y * fan.x
    half_chord_squared = (diameter / 2) ** 2 - across**2
    distance = jnp.abs(jnp.abs(along) - jnp.sqrt(half_chord_squared))
    return jnp.where(half_chord_squared >= 0, distance, jnp.inf)


def to_segment(fan: Fan, x: Scalar, y: Scalar, width: Scalar) -> Distances:
    distance, aside = _to_level(fan, x, y)
    return jnp.where(aside <= width / 2, distance, jnp.inf)


def to_aperture(fan: Fan, x: Scalar, y: Scalar, gap: Scalar) -> Distances:
    distance, aside = _to_level(fan, x, y)
    return jnp.where(jnp.abs(aside - (gap + WALL) / 2) <= WALL / 2, distance, jnp.inf)


def to_diamond(fan: Fan, x: Scalar, y: Scalar, diagonal: Scalar) -> Distances:
    """A diamond is where two slanting bands cross. A ray is in it from entering the later to leaving the earlier."""

    def reaches(edge: Scalar) -> tuple[Distances, Distances]:
        return (y + x + edge) / (fan.y + fan.x), (y - x + edge) / (fan.y - fan.x)

    enters, leaves = jnp.maximum(*reaches(-diagonal / 2)), jnp.minimum(*reaches(diagonal / 2))
    return jnp.where(enters <= leaves, jnp.abs(enters - RADIUS), jnp.inf)


def _to_level(fan: Fan, x: Scalar, y: Scalar) -> tuple[Distances, Distances]:
    """How far it is to the height y, and how far from x a ray gets there."""
    return y / fan.y - RADIUS, jnp.abs(y * (fan.x / fan.y) - x)


DISTANCE_TO = {"circle": to_circle, "segment": to_segment, "aperture": to_aperture, "diamond": to_diamond}
