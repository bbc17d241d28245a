"""The settings of one flock of pigeons."""

import logging
import re
from typing import Annotated, Any

from pydantic import Field, field_validator

from acpx.models.pigeon.box_settings import BoxSettings
from acpx.settings.config import Config
from acpx.settings.errors import InputError
from acpx.settings.identity import identity_of
from acpx.settings.parts import Choice, Parts, choose
from acpx.settings.registry import LEARNER, PARTS, imported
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

log = logging.getLogger("acpx")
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
    request = plan(config, resolve_pigeons)
    used = {key for run in request.runs for key in run.settings}
    for key in sorted(set(config.values).union(*config.variants.values()) - used):
        log.warning("%s is ignored: no learner of this study has that setting.", key)
    return request


def resolve_pigeons(given: Settings, parts: Parts) -> Resolved:
    """Validate one combination of values."""
    if within(given, "box.changes"):
        raise InputError("box.changes should be a list of tables: begin each with [[box.changes]], in double brackets")
    flock, box = read_section(FlockSettings, "", given), read_section(BoxSettings, "box", given)
    box.check_within_life(flock.steps)
    choice = choose(LEARNER, given.get(LEARNER, "cpacm"), parts)
    learner = _learner_settings(choice, given)
    settings = {**dict(flock), **dotted("box", dict(box)), LEARNER: choice.name, **learner}

    known = set(settings)
    for other in (imported(entry.settings) for entry in PARTS[LEARNER].values()):
        theirs = defaults_of(other, "learner").keys()
        known |= theirs  # Another model's setting is checked, then ignored.
        read_section(other, "learner", {key: given[key] for key in theirs & given.keys() - learner.keys()})

    # The flock's size and length tell runs apart, but are no part of the key: pigeon i lives one life in them all.
    own_defaults = defaults_of(choice.settings, "learner") if choice.own else {}
    of_a_life = {key: value for key, value in settings.items() if key not in ("pigeons", "steps")}
    identity = identity_of(of_a_life, own_defaults=own_defaults)
    model = re.sub("[^a-z0-9]", "", short_name(choice.name).lower())[:20] or "own"
    name = f"{model}-{identity_of(settings, own_defaults=own_defaults)[:8]}"
    run = Run(name, identity, settings, flock.pigeons, parts={LEARNER: choice.own} if choice.own else {})
    return Resolved([run], settings, frozenset(known))


def _learner_settings(choice: Choice, given: Settings) -> dict[str, Any]:
    if "model" in choice.settings.model_fields:
        raise InputError(f"{LEARNER} = {choice.name}: rename its setting model, since acpx has one of that name")
    settings = dotted("learner", dict(read_section(choice.settings, "learner", given)))
    choice.described(learner_spec({LEARNER: choice.name, **settings}))  # Its constructor may refuse them.
    return settings


def learner_spec(settings: Settings) -> PartSpec:
    keywords = {name: value for name, value in within(settings, section_of(LEARNER)).items() if name != "model"}
    return PartSpec(LEARNER, settings[LEARNER], tuple(sorted(keywords.items())))


def short_name(model: str) -> str:
    """Of "module:Name", the name."""
    return model.rpartition(":")[2].rpartition(".")[2]


def in_full(settings: Settings) -> dict[str, Any]:
    """A stored run's settings as tables show them. One that is older than a setting ran with its default."""
    shown = {"box.rewards": None, "box.changes": None, **settings}
    if settings[LEARNER] in ("cpacm", "constant"):
        shown["learner.order"] = settings.get("learner.order") or DRAW_FIRST
    return shown
