"""Figures, from tables and arrays. Each function takes an optional `ax`, and returns what it drew on.

The registry names those that models add. Each is imported when it is first used, so the explorer needs no matplotlib.
"""

from typing import TYPE_CHECKING, Any

from acpx.settings.registry import PLOTS, imported

if TYPE_CHECKING:
    from acpx.plots.behaviour import animate, outcomes, trial
    from acpx.plots.contrasts import comparison
    from acpx.plots.insides import lesions, representation, weights
    from acpx.plots.learning import learning_curves
    from acpx.plots.success import success_by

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
_HOMES = {
    "plots.behaviour": ("animate", "outcomes", "trial"),
    "plots.contrasts": ("comparison",),
    "plots.insides": ("lesions", "representation", "weights"),
    "plots.learning": ("learning_curves",),
    "plots.success": ("success_by",),
    **PLOTS,
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return imported(f"{module}:{name}")
    raise AttributeError(f"acpx.plots has no {name}")


def __dir__() -> list[str]:
    return [name for names in _HOMES.values() for name in names]
