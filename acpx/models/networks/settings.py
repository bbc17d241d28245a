"""The controllers' own settings under [agent]."""

from typing import Annotated

from pydantic import Field

from acpx.settings.section import Flag, Section, Whole, one_of


class PerceptronSettings(Section):
    bias: Flag = True


class HiddenLayerSettings(PerceptronSettings):
    hidden: Whole = Field(default=4, ge=1, le=1024)
    activation: Annotated[str, one_of("tanh", "sigmoid")] = "tanh"
