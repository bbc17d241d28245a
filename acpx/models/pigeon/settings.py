"""The settings of one flock of pigeons."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from acpx.settings.config import Config
from acpx.settings.errors import InputError
from acpx.settings.identity import identity_of
from acpx.settings.parts import Parts
from acpx.settings.runs import Request, Resolved, Run, plan
from acpx.settings.section import (
    NONE_ALLOWED,
    Real,
    Section,
    Settings,
    Whole,
    dotted,
    one_of,
    plain,
    read_section,
    show,
)

MODEL = "learner.model"
LARGEST_BOX = 64
Table = Annotated[tuple[tuple[Whole, ...], ...], BeforeValidator(plain)]


class Flock(Section):
    """The settings at the top of a config."""

    seed: Whole = Field(default=0, ge=0)
    pigeons: Whole = Field(default=1000, ge=1, le=1_000_000)
    steps: Whole = Field(default=1000, ge=1, le=1_000_000)


class BoxSettings(Section):
    """`transitions[s][a]` is the state that action a leads to from state s, all counted from 1."""

    transitions: Table = ((3, 2, 1), (3, 2, 1), (3, 2, 1))
    start: Whole = Field(default=2, ge=1)
    change_at: Annotated[Annotated[Whole, Field(ge=1, le=1_000_000)] | None, NONE_ALLOWED] = None
    transitions_after: Annotated[Table | None, NONE_ALLOWED] = None

    @model_validator(mode="after")
    def _tables_fit(self) -> Self:
        states, actions = len(self.transitions), len(self.transitions[0]) if self.transitions else 0
        if not (1 <= states <= LARGEST_BOX and 2 <= actions <= LARGEST_BOX):
            raise ValueError(f"box.transitions should have 1 to {LARGEST_BOX} rows of 2 to {LARGEST_BOX} actions")
        if (self.change_at is None) != (self.transitions_after is None):
            raise ValueError("box.change_at and box.transitions_after go together: give both or neither")
        for name in ("transitions", "transitions_after"):
            if (table := getattr(self, name)) is None:
                continue
            if [len(row) for row in table] != [actions] * states:
                raise ValueError(f"box.{name} = {show(table)}: should have {states} rows of {actions} next states")
            if missing := [state for row in table for state in row if not 1 <= state <= states]:
                raise ValueError(f"box.{name} names state {missing[0]}, but the box has states 1 to {states}")
        if self.start > states:
            raise ValueError(f"box.start = {self.start}: the box has states 1 to {states}")
        return self


class CriticSettings(Section):
    hidden: Whole = Field(default=8, ge=1, le=256)
    init_range: Real = Field(default=0.5, ge=0, le=100)
    alpha: Real = Field(default=0.3, ge=0, le=1e30)
    gamma: Real = Field(default=0.5, ge=0, le=1)


class CuriositySettings(CriticSettings):
    k1: Real = Field(default=2.0, gt=0, le=1e30)
    k2: Real = Field(default=0.05, ge=0, le=1e30)


class TemperatureSettings(CriticSettings):
    temperature: Real = Field(default=0.05, ge=0, le=1e30)


class AutomatonSettings(Section):
    eta: Real = Field(default=0.3, ge=0, lt=1)


MODELS: dict[str, type[Section]] = {
    "cpacm": CuriositySettings,
    "ocrm": AutomatonSettings,
    "constant": TemperatureSettings,
}


class ModelChoice(Section):
    model: Annotated[str, one_of(*MODELS)] = "cpacm"


def plan_pigeons(config: Config) -> Request:
    return plan(config, resolve_pigeons)


def resolve_pigeons(given: Settings, parts: Parts) -> Resolved:
    """Validate one combination of values."""
    model = read_section(ModelChoice, "learner", given).model
    settings: dict[str, Any] = {}
    for section, kind in (("", Flock), ("box", BoxSettings), ("learner", ModelChoice), ("learner", MODELS[model])):
        settings |= dotted(section, dict(read_section(kind, section, given)))
    known = set(settings)
    for other in MODELS.values():  # Another model's setting is checked, then ignored.
        known |= dotted("learner", dict(read_section(other, "learner", given))).keys()
    if (settings["box.change_at"] or 0) > settings["steps"]:
        raise InputError(f"box.change_at = {settings['box.change_at']}: a life has only {settings['steps']} steps")
    # The flock's size and length tell runs apart, but are no part of the key: pigeon i lives one life in them all.
    name = f"{model}-{identity_of(settings)[:8]}"
    identity = identity_of({key: value for key, value in settings.items() if key not in ("pigeons", "steps")})
    return Resolved([Run(name, identity, settings, settings["pigeons"])], settings, frozenset(known))
