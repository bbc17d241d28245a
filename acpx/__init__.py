"""Vectorised neuroevolution in JAX, for the study of minimal cognition.

Names are imported when they are first used, so `import acpx` starts no device and changes no setting.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from acpx import plots, testing
    from acpx.api.commands import ceilings, compare, evolve, load, pigeon
    from acpx.api.gallery import gallery
    from acpx.api.robot import Robot
    from acpx.api.study import Study
    from acpx.core.controller import Encoding
    from acpx.core.layers import dense
    from acpx.models.falling_objects.task import FallingObjects
    from acpx.models.pigeon.study import PigeonStudy
    from acpx.settings.errors import InputError

_HOMES = {
    "Encoding": "core.controller",
    "FallingObjects": "models.falling_objects.task",
    "InputError": "settings.errors",
    "PigeonStudy": "models.pigeon.study",
    "Robot": "api.robot",
    "Study": "api.study",
    "ceilings": "api.commands",
    "compare": "api.commands",
    "dense": "core.layers",
    "evolve": "api.commands",
    "gallery": "api.gallery",
    "load": "api.commands",
    "pigeon": "api.commands",
}
__all__ = [
    "Encoding",
    "FallingObjects",
    "InputError",
    "PigeonStudy",
    "Robot",
    "Study",
    "ceilings",
    "compare",
    "dense",
    "evolve",
    "gallery",
    "load",
    "pigeon",
    "plots",
    "testing",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"acpx.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"acpx.{name}")
    raise AttributeError(f"acpx has no {name}")


def __dir__() -> list[str]:
    return __all__
