"""The settings of one flock of pigeons."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from acpx.models.pigeon.box_settings import BoxSettings
from acpx.settings.config import Config
from acpx.settings.errors import InputError
from acpx.settings.identity import identity_of
from acpx.settings.parts import Parts, choose, file_word, read_part
from acpx.settings.registry import LEARNER
from acpx.settings.runs import Request, Resolved, Run, plan
from acpx.settings.section import (
    NONE_ALLOWED,
    Real,
    Section,
    Settings,
    Whole,
    defaults_of,
    dotted,
    one_of,
    read_section,
    within,
)
from acpx.settings.spec import PartSpec, section_of

DRAW_FIRST, UPDATE_FIRST = "draw_first", "update_first"


class FlockSettings(Section):
    """The settings at the top of a config."""

    seed: Whole = Field(default=0, ge=0)
    pigeons: Whole = Field(default=1000, ge=1, le=1_000_000)
    steps: Whole = Field(default=1000, ge=1, le=1_000_000)


class CriticSettings(Section):
    hidden: Whole = Field(default=8, ge=1, le=256)
    init_range: Real = Field(default=0.5, ge=0, le=100)
    alpha: Real = Field(default=0.3, ge=0, le=1e30)
    gamma: Real = Field(default=0.5, ge=0, le=1)
    order: Annotated[Annotated[str, one_of(DRAW_FIRST, UPDATE_FIRST)] | None, NONE_ALLOWED] = None

    @field_validator("order")
    @classmethod
    def _default_is_none(cls, value: str | None) -> str | None:
        """So naming it makes the very run that lacks it."""
        return None if value == DRAW_FIRST else value


class CuriositySettings(CriticSettings):
    k1: Real = Field(default=2.0, gt=0, le=1e30)
    k2: Real = Field(default=0.05, ge=0, le=1e30)


class TemperatureSettings(CriticSettings):
    temperature: Real = Field(default=0.05, ge=0, le=1e30)


class AutomatonSettings(Section):
    eta: Real = Field(default=0.3, ge=0, lt=1)


def plan_pigeons(config: Config) -> Request:
    return plan(config, resolve_pigeons)


def resolve_pigeons(given: Settings, parts: Parts) -> Resolved:
    """Validate one combination of values."""
    if within(given, "box.changes"):
        raise InputError("box.changes should be a list of tables: begin each with [[box.changes]], in double brackets")
    flock, box = read_section(FlockSettings, "", given), read_section(BoxSettings, "box", given)
    box.check_within_life(flock.steps)
    choice = choose(LEARNER, given.get(LEARNER, "cpacm"), parts)
    learner, ignored = read_part(LEARNER, choice, given)
    settings = {**dict(flock), **dotted("box", dict(box)), LEARNER: choice.name, **learner}

    choice.described(learner_spec(settings))  # Its constructor may refuse them.

    # The flock's size and length tell runs apart, but are no part of the key: pigeon i lives one life in them all.
    own_defaults = defaults_of(choice.settings, "learner") if choice.own else {}
    of_a_life = {key: value for key, value in settings.items() if key not in ("pigeons", "steps")}
    identity = identity_of(of_a_life, own_defaults=own_defaults)
    name = f"{file_word(choice.name)}-{identity_of(settings, own_defaults=own_defaults)[:8]}"
    run = Run(name, identity, settings, flock.pigeons, parts={LEARNER: choice.own} if choice.own else {})
    return Resolved([run], settings, frozenset({*settings, *ignored}))


def learner_spec(settings: Settings) -> PartSpec:
    keywords = {name: value for name, value in within(settings, section_of(LEARNER)).items() if name != "model"}
    return PartSpec(LEARNER, settings[LEARNER], tuple(sorted(keywords.items())))


def in_full(settings: Settings) -> dict[str, Any]:
    """A stored run's settings as tables show them. One that is older than a setting ran with its default."""
    shown = {"box.rewards": None, "box.changes": None, **settings}
    if settings[LEARNER] in ("cpacm", "constant"):
        shown["learner.order"] = settings.get("learner.order") or DRAW_FIRST
    return shown
