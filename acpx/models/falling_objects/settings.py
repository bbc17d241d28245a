"""The settings under [task]."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from acpx.settings.section import NONE_ALLOWED, Real, Section, Whole, Wholes, one_of, show
from acpx.settings.spec import Spec

MOST_TRIALS = 1_000_000


class FallingWorld(Section):
    """The world of van Dartel et al., section 2.1. The defaults are the paper's."""

    normalised: ClassVar[bool] = True  # The default of `agent.normalise`.
    motor_count: ClassVar[int] = 1

    width: Whole = Field(default=20, ge=2, le=10_000)
    steps: Whole = Field(default=9, ge=1, le=10_000)
    sensors: Wholes = (0, 1, 2, 3)
    catch: Wholes = (2,)
    avoid: Wholes = (4,)
    speed: Whole = Field(default=2, ge=0, le=10_000)
    reach: Annotated[Real, Field(ge=0, le=10_000)] | Literal["overlap"] = 4.5
    timing: Annotated[str, one_of("act_first", "fall_first")] = "act_first"
    max_move: Annotated[Annotated[Whole, Field(ge=0, le=10_000)] | None, NONE_ALLOWED] = None
    noise: Real = Field(default=0.0, ge=0, le=1)

    @property
    def sensor_count(self) -> int:
        return len(self.sensors)

    @property
    def trial_count(self) -> int:
        return 2 * self.width * len(self.catch + self.avoid)

    @field_validator("reach", mode="before")
    @classmethod
    def _distance_or_overlap(cls, reach: Any) -> Any:
        if isinstance(reach, str) and reach.lower() != "overlap":
            raise ValueError('should be a number or "overlap"')
        return reach.lower() if isinstance(reach, str) else reach

    @field_validator("catch", "avoid")
    @classmethod
    def _in_order(cls, sizes: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(sizes))

    @model_validator(mode="after")
    def _fits_the_ring(self) -> Self:
        for name, lowest in (("sensors", 0), ("catch", 1), ("avoid", 1)):
            values, highest = getattr(self, name), self.width - 1 + lowest
            if not all(lowest <= value <= highest for value in values):
                raise ValueError(
                    f"task.{name} = {show(values)}: should lie in {lowest}..{highest}, as task.width is {self.width}"
                )
            if len(set(values)) < len(values):
                raise ValueError(f"task.{name} = {show(values)}: holds a value twice")
        if not self.sensors:
            raise ValueError("task.sensors is empty: the robot needs a sensor")
        if not self.catch + self.avoid:
            raise ValueError("task.catch and task.avoid are both empty: there is nothing to drop")
        if (trials := self.trial_count) > MOST_TRIALS:
            raise ValueError(f"task.width, catch and avoid give {trials:,} trials, and the limit is {MOST_TRIALS:,}")
        if both := set(self.catch) & set(self.avoid):
            raise ValueError(f"size {min(both)} is in both task.catch and task.avoid")
        return self


def world_of(spec: Spec) -> FallingWorld:
    return FallingWorld(**dict(spec.task.options))
