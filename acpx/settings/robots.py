"""The settings of one evolutionary run: which apply, given its task, controller and optimiser."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from acpx.settings.agent import OF_FEEDBACK
from acpx.settings.config import MOST_RUNS, flatten
from acpx.settings.errors import InputError, suggest
from acpx.settings.identity import baseline, identity_of
from acpx.settings.parts import Choice, Parts, choose, file_word, read_part
from acpx.settings.registry import DEFAULT_PARTS, PARTS, TASK
from acpx.settings.runs import Resolved, Run
from acpx.settings.section import Section, Settings, Whole, defaults_of, dotted, read_section
from acpx.settings.slurm import SlurmSettings
from acpx.settings.spec import FEEDBACK, FROM, OCCLUSION, SHARED, Spec, section_of, spec_of

SIZES = ("steps", "sensor_count", "motor_count")


class Effort(Section):
    """The settings at the top of a config."""

    seed: Whole = Field(default=0, ge=0)
    repeats: Whole = Field(default=5, ge=1, le=MOST_RUNS)
    generations: Whole = Field(default=20_000, ge=1, le=10_000_000)


def resolve_robots(given: Settings, parts: Parts, start: str | None = None) -> Resolved:
    """Validate one combination of values. `start` identifies what the searches start from, if anything."""
    choices = {key: choose(key, given.get(key, default), parts) for key, default in DEFAULT_PARTS.items()}
    settings: dict[str, Any] = {}
    own_defaults: dict[str, Any] = {}
    known = {FROM}
    for key, choice in choices.items():
        own, ignored = read_part(key, choice, given)
        settings |= {key: choice.name, **own}
        own_defaults |= {} if choice.name in PARTS[key] else _unhashed_values(choice, section_of(key))
        known |= ignored
    # Normalisation strips most tasks' readings of their meaning.
    given = {"agent.normalise": getattr(choices[TASK].settings, "normalised", False), **given}
    sections: dict[str, type[Section]] = {"": Effort, **SHARED}
    for section, model in sections.items():
        settings |= dotted(section, dict(read_section(model, section, given)))
    known |= {*settings, *dotted("slurm", dict(read_section(SlurmSettings, "slurm", given)))}
    _drop_what_has_no_effect(settings)

    complete = dict(settings)
    repeats, generations = settings.pop("repeats"), settings.pop("generations")
    _check_together(spec := spec_of(settings), choices)
    settings |= {FROM: start} if start else {}
    classes = {key: choice.own for key, choice in choices.items() if choice.own}
    identities = (identity_of(settings, repeat, own_defaults) for repeat in range(repeats))
    runs = [
        Run(_name(spec, repeat, identity), identity, settings, generations, repeat, parts=classes)
        for repeat, identity in enumerate(identities)
    ]
    return Resolved(runs, complete, frozenset(known))


def in_another_world(settings: Settings, changes: Settings, classes: Mapping[str, type]) -> dict[str, Any]:
    """A run's settings, with changes to what a robot acts under. `classes` are the user's parts, by name."""
    acting = {key: value for key, value in settings.items() if section_of(key) in ("task", "agent")}
    changes, parts = flatten(changes), Parts(classes)
    resolved = resolve_robots({**acting, **changes, "repeats": 1}, parts)
    known = sorted(key for key in resolved.known if section_of(key) in ("task", "agent"))
    if unknown := changes.keys() - known:
        raise InputError(f"{min(unknown)} is not a setting of the task or the agent. {suggest(min(unknown), known)}")
    others = {key: value for key, value in settings.items() if key not in acting}
    return others | {key: value for key, value in resolved.complete.items() if key in known}


def later_settings() -> dict[str, None]:
    """The shared settings that the first format lacked. A run that was stored without one ran with it off."""
    shared = {key: value for section, model in SHARED.items() for key, value in defaults_of(model, section).items()}
    return dict.fromkeys(shared.keys() - baseline().keys() - {"agent.occlusion_start", "search.restart_after"})


def _unhashed_values(choice: Choice, section: str) -> dict[str, Any]:
    """A user's part is measured against its own defaults. Of a library's settings, all that are given count."""
    defaults = defaults_of(choice.settings, section)
    return defaults if choice.own else dict.fromkeys(defaults)


def _check_together(spec: Spec, choices: Mapping[str, Choice]) -> None:
    task = choices[TASK].described(spec.task)
    if missing := [name for name in SIZES if not hasattr(task, name)]:
        raise InputError(f"{spec.task}: it does not say its {missing[0]}")
    if wrong := [name for name in SIZES if not (isinstance(size := getattr(task, name), int) and size > 0)]:
        raise InputError(f"{spec.task}: its {wrong[0]} should be a whole number above 0")
    spec.mechanisms.check_against(task.steps, task.sensor_count)
    for part in spec.parts:
        if part.name in PARTS[part.key]:
            choices[part.key].described(part).check_within(spec)


def _drop_what_has_no_effect(settings: dict[str, Any]) -> None:
    if not settings["agent.normalise"]:
        del settings["agent.zero_sum"]
    if not settings[OCCLUSION]:
        del settings["agent.occlusion_start"]
    if settings[FEEDBACK] == "none":
        for key in OF_FEEDBACK:
            del settings[key]


def _name(spec: Spec, repeat: int, identity: str) -> str:
    controller, rules = file_word(spec.controller.name), spec.mechanisms
    return f"{controller}-{rules.feedback}-ot{rules.occlusion}-r{repeat}-{identity[:8]}"
