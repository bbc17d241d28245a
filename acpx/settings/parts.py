"""From the name of a task, controller, optimiser or learner to its class and its settings."""

import importlib
import inspect
import json
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, create_model

from acpx.settings.errors import InputError, suggest
from acpx.settings.registry import ALGORITHM, CONTROLLER, LEARNER, LIBRARIES, PARTS, TASK, imported
from acpx.settings.section import Flag, Real, Section, Settings, Whole, defaults_of, dotted, plain, read_section, show
from acpx.settings.spec import SHARED, PartSpec

METHODS = {
    TASK: ("trials", "sense", "step", "score"),
    CONTROLLER: ("shapes", "first_memory", "step"),
    ALGORITHM: ("init", "ask", "tell"),
    LEARNER: ("init", "policy", "update"),
}
"""The settings that name a part, and the methods that such a part has."""


@dataclass(frozen=True)
class Parts:
    """Where "module:Name" is looked for: among the classes given in Python, then in these folders, then installed."""

    classes: Mapping[str, type] = field(default_factory=dict)
    folders: tuple[Path, ...] = ()

    def find(self, key: str, name: str) -> type:
        """The class that the setting `key` names. This runs the module's code."""
        part = self.classes.get(name) or self.imported(key, name)
        if missing := [method for method in METHODS[key] if not callable(getattr(part, method, None))]:
            raise InputError(f"{key} = {name}: it has no method {missing[0]}. It needs {', '.join(METHODS[key])}.")
        return part

    def imported(self, key: str, name: str) -> type:
        module_name, _, class_name = name.partition(":")
        module_name = module_name.removesuffix(".py")
        importlib.invalidate_caches()  # The file may have been written since Python last looked.
        before = sys.path[:]
        sys.path[:0] = map(str, self.folders)
        try:
            module = importlib.import_module(module_name)
        except Exception as error:
            where = ", ".join(map(str, self.folders))
            raise InputError(f"{key} = {name}: cannot import {module_name} (looked in {where}): {error!r}") from error
        finally:
            sys.path[:] = before
        classes = {name: value for name, value in vars(module).items() if isinstance(value, type)}
        if class_name not in classes:
            raise InputError(f"{key} = {name}: {module_name} has no class {class_name}. {suggest(class_name, classes)}")
        return classes[class_name]


@cache
def settings_model(part: type) -> type[BaseModel]:
    """A part's settings are the keywords of its constructor, with their types and defaults."""
    if issubclass(part, BaseModel):
        return part
    checked = {int: Whole, float: Real, bool: Flag}
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(part, eval_str=True).parameters.items():
        kind = (
            Any if parameter.annotation is parameter.empty else checked.get(parameter.annotation, parameter.annotation)
        )
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[name] = (Annotated[kind, BeforeValidator(plain)], default)
    config = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True, protected_namespaces=())
    return create_model(part.__name__, __config__=config, **fields)


def settings_of(part: object) -> dict[str, Any]:
    """The keywords that make this object again."""
    kind: type = type(part)
    try:
        values = {name: plain(getattr(part, name)) for name in settings_model(kind).model_fields}
        json.dumps(values)
    except (AttributeError, TypeError) as error:
        raise InputError(
            f"{type(part).__name__} should be a frozen dataclass of numbers, text, flags and tuples: {error}"
        ) from error
    return values


def is_own(key: str, name: str) -> bool:
    """Whether it names a class from outside acpx."""
    return ":" in name and name.strip().lower().partition(":")[0] not in LIBRARIES.get(key, ())


def built_in_name(key: str, part: type) -> str | None:
    """The name of a built-in class, or of a subclass that adds nothing to it."""
    while not part.__module__.startswith("acpx.") and len(part.__bases__) == 1 and _adds_nothing(part):
        part = part.__bases__[0]
    place = f"{part.__module__.removeprefix('acpx.')}:{part.__qualname__}"
    return next((name for name, entry in PARTS.get(key, {}).items() if entry.part == place), None)


def _adds_nothing(part: type) -> bool:
    if not issubclass(part, Section):
        return False
    return (
        not inspect.get_annotations(part)
        and "__init__" not in vars(part)
        and all(name.startswith(_PYDANTICS_OWN) for name in vars(part))
    )


_PYDANTICS_OWN = ("__", "_abc_", "model_config")


class Choice(NamedTuple):
    """What a part's name comes to."""

    name: str  # Its proper spelling.
    settings: type[BaseModel]
    make: Callable[..., Any]  # From its settings, as keywords, to the part.
    own: type | None = None  # Its class, if that is the user's.

    def built(self, spec: PartSpec) -> Any:
        return self._made(self.make, spec)

    def described(self, spec: PartSpec) -> Any:
        """An object that knows the part's sizes. For a built-in part, this needs no JAX."""
        return self._made(self.settings if spec.name in PARTS[spec.key] else self.make, spec)

    def _made(self, make: Callable[..., Any], spec: PartSpec) -> Any:
        try:
            return make(**dict(spec.options))
        except (ValueError, TypeError) as error:
            raise InputError(f"{spec}: {error}") from error


def read_part(key: str, choice: Choice, given: Settings) -> tuple[dict[str, Any], set[str]]:
    """The chosen part's settings, and the names of those of its built-in rivals, which are checked and then ignored."""
    section, _, name = key.partition(".")
    reserved = {name, *(SHARED[section].model_fields if section in SHARED else ())}
    if clash := reserved & choice.settings.model_fields.keys():
        raise InputError(f"{key} = {choice.name}: rename its setting {min(clash)}, since acpx has one of that name")
    own, ignored = dotted(section, dict(read_section(choice.settings, section, given))), set[str]()
    for rival in (imported(entry.settings) for entry in PARTS[key].values() if key != TASK):
        theirs = defaults_of(rival, section).keys()
        read_section(rival, section, {name: given[name] for name in theirs & given.keys() - own.keys()})
        ignored |= theirs
    return own, ignored


def short_name(part: str) -> str:
    """Of "module:Name", the name."""
    return part.rpartition(":")[2].rpartition(".")[2]


def file_word(part: str) -> str:
    """What stands for a part in a run's name."""
    return re.sub("[^a-z0-9]", "", short_name(part).lower())[:20] or "own"


def choose(key: str, name: Any, parts: Parts) -> Choice:
    """The part that the setting `key` names: built in, from a library, or the user's own."""
    name = show(name).strip()
    if is_own(key, name):
        own = parts.find(key, name)
        if (same := built_in_name(key, own)) is None:
            return Choice(name.replace(".py:", ":"), settings_model(own), own, own)
        name = same
    library, colon, rest = name.partition(":")
    if colon:
        try:
            return imported(LIBRARIES[key][library.lower()])(rest)
        except ModuleNotFoundError:
            raise InputError(f'{key} = {name} needs {library}: pip install ".[{library.lower()}]"') from None
    if (entry := PARTS[key].get(name := name.lower())) is None:
        raise InputError(f"{key} = {name}: is not known. {suggest(name, PARTS[key])} Your own is module:Name.")
    return Choice(name, imported(entry.settings), lambda **settings: imported(entry.part)(**settings))
