"""Figures, from tables and arrays. Each function takes an optional `ax`, and returns what it drew on.

The registry names those that models add.
"""

from typing import Any

from acpx.plots.behaviour import animate, outcomes, trial
from acpx.plots.comparison import comparison
from acpx.plots.insides import lesions, representation, weights
from acpx.plots.learning import learning_curves
from acpx.plots.success import success_by
from acpx.settings.registry import PLOTS, imported

__all__ = [
    "animate",
    "comparison",
    "learning_curves",
    "lesions",
    "outcomes",
    "representation",
    "success_by",
    "trial",
    "weights",
]


def __getattr__(name: str) -> Any:
    for module, names in PLOTS.items():
        if name in names:
            return imported(f"{module}:{name}")
    raise AttributeError(f"acpx.plots has no {name}")


def __dir__() -> list[str]:
    return [*__all__, *(name for names in PLOTS.values() for name in names)]
