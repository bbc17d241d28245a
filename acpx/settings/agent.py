"""The settings under [agent]: those of the mechanisms that wrap any controller."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from acpx.settings.errors import InputError
from acpx.settings.section import NONE_ALLOWED, Flag, Real, Section, Whole, one_of

FEEDBACKS = ("none", "during_occlusion", "always")
PATH, PREDICTION_WEIGHT, SPREAD = "agent.feedback_path", "agent.prediction_weight", "agent.occlusion_spread"
OF_FEEDBACK = (PATH, PREDICTION_WEIGHT)
"""Settings that do not apply without feedback."""


class Mechanisms(Section):
    """Feedback, occlusion and normalisation (van Dartel et al., section 2.2), and the controls on them."""

    feedback: Annotated[str, one_of(*FEEDBACKS)] = "none"
    occlusion: Whole = Field(default=0, ge=0)
    occlusion_start: Annotated[Annotated[Whole, Field(ge=1)] | None, NONE_ALLOWED] = None
    normalise: Flag = True
    zero_sum: Real = Field(default=0.01, ge=0, lt=1)
    feedback_path: Annotated[Annotated[str, one_of("shared", "own")] | None, NONE_ALLOWED] = None
    prediction_weight: Annotated[Annotated[Real, Field(ge=0, le=1e6)] | None, NONE_ALLOWED] = None
    occlusion_spread: Annotated[Annotated[Whole, Field(ge=0, le=100)] | None, NONE_ALLOWED] = None

    @field_validator("feedback_path", "prediction_weight", "occlusion_spread")
    @classmethod
    def _off_is_none(cls, value: Any) -> Any:
        """So a control that is off makes the very run that lacks it."""
        return None if value in ("shared", 0) else value

    def occluded_steps(self, steps: int) -> range:
        """The blind stretch of a trial, with steps counted from 0. By default it ends the trial."""
        first = steps - self.occlusion if self.occlusion_start is None else self.occlusion_start - 1
        return range(first, first + self.occlusion)

    def check_against(self, steps: int, sensor_count: int) -> None:
        """Refuse what cannot work in a task of this size."""
        if self.occlusion > steps:
            raise InputError(f"agent.occlusion = {self.occlusion}: the task has only {steps} steps")
        if self.occlusion and self.occluded_steps(steps).stop > steps:
            raise InputError(
                f"agent.occlusion_start = {self.occlusion_start}: "
                f"{self.occlusion} occluded steps from there run past the task's {steps}"
            )
        if self.normalise and sensor_count == 1:
            raise InputError("agent.normalise would blind a robot with one sensor: set it to false")
