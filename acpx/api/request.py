"""From a call's keywords to a validated plan. Nothing here imports JAX, so a mistake is refused at once."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from acpx.settings.config import Config, read_config, shipped_config
from acpx.settings.errors import InputError
from acpx.settings.parts import METHODS, Parts, built_in_name, choose, is_own, settings_of
from acpx.settings.registry import DEFAULT_PARTS, KINDS, PARTS, TASK, Kind, imported
from acpx.settings.robots import resolve_robots
from acpx.settings.runs import Request, plan
from acpx.settings.section import Settings, dotted, plain, show
from acpx.settings.spec import FROM, section_of

Source = str | Path | None


def request(kind: Kind, source: Source, named: Settings, values: Settings | None, axes: Settings | None) -> Request:
    """`named` are the keywords that stand for settings: a list is an axis, and None is not given."""
    asked = _asked(named, values, axes)
    if not source:
        base = shipped_config(kind.default_config) if _suits_the_default_study(asked) else Config()
    elif (other := _kind_of(base := read_config(source))) not in (None, kind):
        raise InputError(f"{source} is a study of {other.name}. Did you mean acpx {other.command} {source}?")
    return imported(kind.request)(_over(base, asked))


def plan_robots(config: Config) -> Request:
    if FROM in config.axes or any(FROM in changes for changes in config.variants.values()):
        raise InputError(f"{FROM} takes one robot, study, run file or folder for the whole study")
    if FROM not in config.values:
        return plan(config, resolve_robots)
    from acpx.api.starting import start_of

    start = start_of(config.values[FROM], config)
    planned = plan(config.changed({FROM: start.file_name}), partial(resolve_robots, start=start.digest))
    for run in planned.runs:
        start.stock_for(run)  # It refuses a run that has none.
    return planned._replace(start=start)


def _tables(config: Config) -> list[Mapping]:
    return [config.values, config.axes, *config.variants.values()]


def _named_in(config: Config, key: str) -> list:
    values = [table[key] for table in _tables(config) if key in table]
    return [name for value in values for name in (value if isinstance(value, tuple) else (value,))]


def _suits_the_default_study(asked: Config) -> bool:
    """Its occlusion and feedback are for the default task, and for those derived from it."""
    usual = imported(PARTS[TASK][DEFAULT_PARTS[TASK]].settings)
    parts = replace(Config().parts, classes=asked.parts.classes)
    return all(issubclass(choose(TASK, name, parts).settings, usual) for name in _named_in(asked, TASK))


def _kind_of(config: Config) -> Kind | None:
    """The kind that its settings belong to, if they all agree."""
    sections = {section_of(key) for table in _tables(config) for key in table}
    kinds = [kind for kind in KINDS.values() if sections & kind.sections]
    return kinds[0] if len(kinds) == 1 else None


def _asked(named: Settings, values: Settings | None, axes: Settings | None) -> Config:
    """The keywords as a config, in which each part that was given as an object is a name and its settings."""
    values, axes = dict(values or {}), dict(axes or {})
    for key, value in named.items():
        if value is not None and (key in values or key in axes):
            raise InputError(f"{key} is given twice")
        if value is not None:
            (axes if isinstance(plain(value), tuple) and not _is_part(key, value) else values)[key] = value
    classes: dict[str, type] = {}
    own: dict[str, Any] = {}
    variants: dict[str, Settings] = {}
    for key in METHODS:
        if _is_part(key, values.get(key)):
            own |= describe_part(key, values.pop(key), classes)
        elif isinstance(axes.get(key), list | tuple) and any(_is_part(key, part) for part in axes[key]):
            choices: dict[str, Settings] = {}
            for part in axes.pop(key):  # Each object brings settings of its own, so it is a variant.
                described = describe_part(key, part, classes)
                choices[_unused(str(part), choices, described)] = described
            earlier = variants or {"": {}}
            variants = {f"{a} {b}".strip(): {**x, **y} for a, x in earlier.items() for b, y in choices.items()}
    return Config(values=own, variants=variants, parts=Parts(classes)).changed(values, axes)


def _over(base: Config, asked: Config) -> Config:
    if asked.variants and base.variants:
        raise InputError("a list of parts makes variants, and so cannot go with a config that has its own")
    varied = {key for changes in asked.variants.values() for key in changes}
    config = base.changed(asked.values, asked.axes)
    given = {key for table in _tables(asked) for key in table}
    replaced = {section_of(key) for key in given & METHODS.keys() if {*_named_in(base, key)} - {*_named_in(asked, key)}}
    return replace(
        config,
        axes={key: axis for key, axis in config.axes.items() if key not in varied},
        variants=asked.variants or config.variants,
        parts=replace(base.parts, classes=asked.parts.classes),
        spare=frozenset(key for key in base.values.keys() - given if section_of(key) in replaced),
    )


def _is_part(key: str, value: Any) -> bool:
    """Whether it is an object or a class, and not a name or a list."""
    is_name = value is None or isinstance(value, str | int | float) or hasattr(value, "tolist")
    return key in METHODS and not is_name and type(value) not in (list, tuple, range)


def describe_part(key: str, part: Any, classes: dict[str, type]) -> dict[str, Any]:
    """The settings that a part, its class or its name stands for. A class from outside acpx joins `classes`."""
    if isinstance(part, str):
        return {key: part}
    kind = part if isinstance(part, type) else type(part)
    name = built_in_name(key, kind) or _register(kind, classes)
    return {key: name} | ({} if part is kind else dotted(section_of(key), settings_of(part)))


def _register(kind: type, classes: dict[str, type]) -> str:
    """Classes that one function made have one name, so the later ones get a number."""
    classes[name := _unused(f"{kind.__module__}:{kind.__qualname__}", classes, kind)] = kind
    return name


def _unused(name: str, taken: Mapping[str, Any], value: Any) -> str:
    names = (name, *(f"{name}#{number}" for number in range(2, len(taken) + 2)))
    return next(free for free in names if taken.get(free, value) == value)


def own_names(config: Config) -> list[str]:
    """Of the parts from outside acpx that it names."""
    return [name for key in METHODS for name in _named_in(config, key) if is_own(key, show(name))]


def given_parts(parts: Iterable[Any], source: Source) -> Parts:
    """The classes that the user gives again, by name, as objects or through a config. No other is ever imported."""
    config = read_config(source) if source else Config()
    classes: dict[str, type] = {}
    for part in (*own_names(config), *parts):
        if isinstance(part, str):
            classes[part.strip().replace(".py:", ":")] = config.parts.imported("part", part.strip())
        else:
            _register(part if isinstance(part, type) else type(part), classes)
    return Parts(classes)
