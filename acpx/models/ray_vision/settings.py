"""The settings under [task]."""

import math
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from acpx.settings.section import Real, Section, Whole, one_of, plain, show

RADIUS, STEP_SIZE = 15.0, 0.1
"""Of the agent's disc; and the time that a step takes."""
SHAPES = ("circle", "segment", "aperture", "diamond")
CATEGORIES = tuple(f"{size}{shape}" for shape in SHAPES for size in ("", "small_", "large_"))
MOST_TRIALS, MOST_STEPS = 1_000_000, 100_000


def _several(value: Any) -> Any:
    return plain(value) if isinstance(plain(value), tuple) else (value,)


Listed = BeforeValidator(_several)
Length = Annotated[Real, Field(gt=0, le=10_000)]


class RayWorld(Section):
    """The defaults are Izquierdo's size-and-aperture task."""

    motor_count: ClassVar[int] = 1
    of_the_trials: ClassVar[tuple[str, ...]] = ("sizes", "offsets")  # They change no rule, only where trials start.

    rays: Whole = Field(default=15, ge=1, le=1000)
    field_of_view: Real = Field(default=30.0, gt=0, lt=90)  # Degrees.
    ray_length: Length = 220.0
    motor_gain: Real = Field(default=8.0, ge=0, le=10_000)
    shapes: Annotated[tuple[Annotated[str, one_of(*SHAPES)], ...], Listed] = ("circle", "aperture")
    sizes: Annotated[tuple[Length, ...], Listed] = tuple(float(size) for size in range(20, 41) if size != 30)
    offsets: Annotated[tuple[Annotated[Real, Field(ge=-200, le=200)], ...], Listed] = (1.0, 2.0, 3.0, 4.0, 5.0)
    speeds: Annotated[tuple[Length, ...], Listed] = (3.0,)
    start_height: Length = 240.0
    end_height: Real = Field(default=30.0, ge=RADIUS)
    approach: Annotated[tuple[Annotated[str, one_of(*CATEGORIES)], ...], Listed] = ("small_circle", "large_aperture")
    boundary: Length = 30.0  # Between small and large.
    far: Length = 75.0  # The distance that counts as wholly avoiding.

    @property
    def sensor_count(self) -> int:
        return self.rays

    @property
    def steps(self) -> int:
        return self.steps_to_land(min(self.speeds))

    def steps_to_land(self, speed: float) -> int:
        return math.ceil(round((self.start_height - self.end_height) / (STEP_SIZE * speed), 9))

    @model_validator(mode="after")
    def _makes_trials(self) -> Self:
        lists = {name: getattr(self, name) for name in ("shapes", "sizes", "offsets", "speeds")}
        for name, values in lists.items():
            if not values:
                raise ValueError(f"task.{name} is empty: there is nothing to drop")
            if len(set(values)) < len(values):
                raise ValueError(f"task.{name} = {show(values)}: holds a value twice")
        if (trials := math.prod(map(len, lists.values()))) > MOST_TRIALS:
            raise ValueError(f"task.{', '.join(lists)} give {trials:,} trials, and the limit is {MOST_TRIALS:,}")
        if self.start_height <= self.end_height:
            raise ValueError(f"task.start_height = {self.start_height:g}: should be above task.end_height")
        if self.start_height - self.end_height > MOST_STEPS * STEP_SIZE * min(self.speeds):
            raise ValueError(f"task.speeds = {show(self.speeds)}: a fall would take more than {MOST_STEPS:,} steps")
        return self
