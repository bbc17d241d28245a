"""From a call's keywords to a validated plan. Nothing here imports JAX, so a mistake is refused at once."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from acpx.settings.config import Config, read_config, shipped_config
from acpx.settings.errors import InputError
from acpx.settings.parts import METHODS, Parts, name_of, settings_of
from acpx.settings.pigeons import resolve_pigeons
from acpx.settings.robots import FROM, TASK, resolve_robots, section_of
from acpx.settings.runs import Run, plan
from acpx.settings.search import EVOSAX
from acpx.settings.section import Settings, dotted, plain, show
from acpx.settings.task import FALLING_OBJECTS

if TYPE_CHECKING:
    from acpx.running.record import Record

Source = str | Path | None
SECTIONS = {"evolve": {"task", "agent", "search", "generations", "repeats"}, "pigeon": {"box", "learner", "pigeons"}}


class Request(NamedTuple):
    runs: list[Run]
    config: Config  # With the defaults filled in.
    start: "Record | None" = None  # The run whose champion joins each first generation.


def request_robots(source: Source, named: Settings, values: Settings | None, axes: Settings | None) -> Request:
    """`named` are the keywords that stand for settings: a list is an axis, and None is not given."""
    asked = _asked(named, values, axes)
    own_task = any(":" in show(changes.get(TASK)) for changes in (asked.values, asked.axes, *asked.variants.values()))
    base = read_config(source) if source else Config() if own_task else shipped_config("default")
    if _command_for(base) == "pigeon":
        raise InputError(f"{source} is a study of pigeons. Did you mean acpx pigeon {source}?")
    config = _over(base, asked)
    if FROM in config.axes or any(FROM in changes for changes in config.variants.values()):
        raise InputError(f"{FROM} takes one run file for the whole study")
    if FROM not in config.values:
        return Request(*plan(config, resolve_robots))
    start = _read_start(show(config.values[FROM]), config.parts.folders)
    digest = hashlib.sha256(b"".join(weights.tobytes() for weights in start.weights.values())).hexdigest()[:16]
    config = config.changed({FROM: f"start-{digest}.npz"})  # The results folder keeps a copy under this name.
    return Request(*plan(config, partial(resolve_robots, start=digest)), start)


def request_pigeons(source: Source, named: Settings, values: Settings | None, axes: Settings | None) -> Request:
    base = read_config(source) if source else shipped_config("pigeon")
    if _command_for(base) == "evolve":
        raise InputError(f"{source} is a study of robots. Did you mean acpx evolve {source}?")
    return Request(*plan(_over(base, _asked(named, values, axes)), resolve_pigeons))


def _command_for(config: Config) -> str | None:
    """The command that its settings belong to, if they all agree."""
    sections = {section_of(key) for table in (config.values, config.axes, *config.variants.values()) for key in table}
    commands = [command for command, own in SECTIONS.items() if sections & own]
    return commands[0] if len(commands) == 1 else None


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
            choices = {str(part): describe_part(key, part, classes) for part in axes.pop(key)}
            earlier = variants or {"": {}}  # Each object brings settings of its own, so it is a variant.
            variants = {f"{a} {b}".strip(): {**x, **y} for a, x in earlier.items() for b, y in choices.items()}
    return Config(values=own, variants=variants, parts=Parts(classes)).changed(values, axes)


def _over(base: Config, asked: Config) -> Config:
    if asked.variants and base.variants:
        raise InputError("a list of parts makes variants, and so cannot go with a config that has its own")
    varied = {key for changes in asked.variants.values() for key in changes}
    config = base.changed(asked.values, asked.axes)
    return replace(
        config,
        axes={key: axis for key, axis in config.axes.items() if key not in varied},
        variants=asked.variants or config.variants,
        parts=replace(base.parts, classes=asked.parts.classes),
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
    if kind.__module__ == "acpx.tasks.falling_objects":
        name = FALLING_OBJECTS
    else:
        classes[name := name_of(kind)] = kind
    return {key: name} | ({} if part is kind else dotted(section_of(key), settings_of(part)))


def _read_start(name: str, folders: Iterable[Path]) -> "Record":
    from acpx.running.record import ROBOTS, read_record

    places = [folder / Path(name).expanduser() for folder in folders]
    if (path := next(filter(Path.is_file, places), None)) is None:
        raise InputError(f"{FROM} = {name}: there is no such run file")
    if (record := read_record(path)).kind != ROBOTS:
        raise InputError(f"{FROM} = {name}: it holds {record.kind}, not a robot")
    return record


def given_parts(parts: Iterable[Any], source: Source) -> Parts:
    """The classes that the user gives again, by name, as objects or through a config. No other is ever imported."""
    config = read_config(source) if source else Config()
    tables: list[Mapping] = [config.values, config.axes, *config.variants.values()]
    in_config = [name for table in tables for key in METHODS for name in _each(table.get(key)) if ":" in show(name)]
    classes: dict[str, type] = {}
    for part in (*(name for name in in_config if not name.lower().startswith(EVOSAX)), *parts):
        if isinstance(part, str):
            classes[part.strip().replace(".py:", ":")] = config.parts.imported("part", part.strip())
        else:
            describe_part(TASK, part if isinstance(part, type) else type(part), classes)
    return Parts(classes)


def _each(value: Any) -> tuple:
    return value if isinstance(value, tuple) else (value,)
