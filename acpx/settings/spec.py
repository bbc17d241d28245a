"""One evolutionary run, as typed values. Dotted names exist only in configs, flags, run files and tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from acpx.settings.agent import Mechanisms
from acpx.settings.registry import ALGORITHM, CONTROLLER, TASK
from acpx.settings.search import SearchSettings
from acpx.settings.section import Section, Settings, read_section, within

FEEDBACK, OCCLUSION = "agent.feedback", "agent.occlusion"
TARGET = "search.target"
FROM = "search.from"
"""In a config, what the searches start from. In a run's settings, a hash of that."""
SHARED: Mapping[str, type[Section]] = {"agent": Mechanisms, "search": SearchSettings}
"""The settings that a section has whatever its part is."""


def section_of(key: str) -> str:
    return key.partition(".")[0]


@dataclass(frozen=True)
class PartSpec:
    key: str  # The setting that names it.
    name: str
    options: tuple[tuple[str, Any], ...]  # Its keywords.

    def __str__(self) -> str:
        return f"{self.key} = {self.name}"


@dataclass(frozen=True)
class Spec:
    task: PartSpec
    controller: PartSpec
    mechanisms: Mechanisms
    algorithm: PartSpec
    search: SearchSettings

    @property
    def parts(self) -> tuple[PartSpec, PartSpec, PartSpec]:
        return self.task, self.controller, self.algorithm


def spec_of(settings: Settings) -> Spec:
    return _spec_of(tuple(item for item in settings.items() if item[0] != "seed"))


@lru_cache(1024)
def _spec_of(items: tuple) -> Spec:
    settings = dict(items)

    def part(key: str) -> PartSpec:
        section = section_of(key)
        shared = SHARED[section].model_fields if section in SHARED else ()
        own = within({name: value for name, value in items if name not in (key, FROM)}, section)
        return PartSpec(key, settings[key], tuple(sorted(item for item in own.items() if item[0] not in shared)))

    mechanisms, search = read_section(Mechanisms, "agent", settings), read_section(SearchSettings, "search", settings)
    return Spec(part(TASK), part(CONTROLLER), mechanisms, part(ALGORITHM), search)
