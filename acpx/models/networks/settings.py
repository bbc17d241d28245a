"""The controllers' own settings under [agent]."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from acpx.settings.errors import InputError
from acpx.settings.section import Flag, Real, Section, Whole, one_of, plain


class PerceptronSettings(Section):
    bias: Flag = True


class HiddenLayerSettings(PerceptronSettings):
    hidden: Whole = Field(default=4, ge=1, le=1024)
    activation: Annotated[str, one_of("tanh", "sigmoid")] = "tanh"


Positive = Annotated[Real, Field(gt=0, le=1e6)]
Probability = Annotated[Real, Field(ge=0, le=1)]


class CTRNNSettings(Section):
    """The ranges are those of Izquierdo's size-and-aperture study."""

    hidden: Whole = Field(default=4, ge=1, le=1024)
    sensory_neurons: Flag = False
    symmetric: Flag = False
    step_size: Positive = 0.1
    weight_range: Positive = 10.0
    bias_range: Real = Field(default=10.0, ge=0, le=1e6)
    time_constants: tuple[Positive, Positive] = (1.0, 2.0)
    gains: tuple[Positive, Positive] = (1.0, 5.0)
    output_scale: Positive = 1.0

    @field_validator("time_constants", "gains", mode="before")
    @classmethod
    def _a_range(cls, ends: Any) -> Any:
        ends = plain(ends) if isinstance(plain(ends), tuple) else (ends, ends)
        if len(ends) != 2 or (all(isinstance(end, int | float) for end in ends) and ends[0] > ends[1]):
            raise ValueError("should be one number, or [lowest, highest]")
        return ends

    def check_within(self, spec: Any) -> None:
        if self.step_size > self.time_constants[0]:
            raise InputError(
                f"agent.step_size = {self.step_size:g}: a neuron would overshoot. "
                f"It should be at most the lowest of agent.time_constants, {self.time_constants[0]:g}"
            )


class MarkovSettings(Section):
    hidden: Whole = Field(default=4, ge=1, le=1024)
    gates: Whole = Field(default=16, ge=1, le=256)
    point_rate: Probability = 0.005  # For each byte.
    deletion_rate: Probability = 0.011  # For each gate.
    duplication_rate: Probability = 0.0026  # For each gate.
    insertion_rate: Probability = 0.01  # For each brain.
