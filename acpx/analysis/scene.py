"""A trial's world as shapes that move, and the trials as a grid. A model describes them; the explorer draws them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Role = Literal["robot", "object", "sensor", "zone"]
"""What a shape stands for, which decides its colour. An `object` fades while the robot cannot see it."""


class Shape(NamedTuple):
    """Each number is a constant, or has a value for each moment: one more than the trial has steps."""

    kind: Literal["rectangle", "circle", "segment"]
    role: Role
    numbers: tuple[np.ndarray, ...]
    strength: np.ndarray  # From 0 to 1: how far it is filled, or how bold a segment is. A sensor's reading, say.
    label: str  # For the legend. Shapes may share one.


def rectangle(
    role: Role,
    x: ArrayLike,
    y: ArrayLike,
    width: ArrayLike,
    height: ArrayLike,
    strength: ArrayLike = 1,
    label: str = "",
) -> Shape:
    """With its centre at (x, y)."""
    return Shape("rectangle", role, _arrays(x, y, width, height), np.asarray(strength, float), label or role)


def circle(
    role: Role, x: ArrayLike, y: ArrayLike, radius: ArrayLike, strength: ArrayLike = 1, label: str = ""
) -> Shape:
    return Shape("circle", role, _arrays(x, y, radius), np.asarray(strength, float), label or role)


def segment(
    role: Role, x1: ArrayLike, y1: ArrayLike, x2: ArrayLike, y2: ArrayLike, strength: ArrayLike = 1, label: str = ""
) -> Shape:
    return Shape("segment", role, _arrays(x1, y1, x2, y2), np.asarray(strength, float), label or role)


def _arrays(*values: ArrayLike) -> tuple[np.ndarray, ...]:
    return tuple(np.asarray(value, float) for value in values)


class Scene(NamedTuple):
    """One trial. Both axes have the same scale, y runs upwards, and later shapes cover earlier ones."""

    x_range: tuple[float, float]
    y_range: tuple[float, float]
    shapes: Sequence[Shape]
    caption: str = ""  # What the trial asks, and how it ends.
    wraps: bool = False  # Whether the world is a ring: what leaves at one side comes in at the other.


class TrialGrid(NamedTuple):
    """The trials in rows and columns, by what sets them apart."""

    trials: np.ndarray  # Rows x columns of trial numbers; -1 where there is none.
    row_names: Sequence[str] = ()
    column_names: Sequence[str] = ()
    column_label: str = ""
