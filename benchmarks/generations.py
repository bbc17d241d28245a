"""The time of one generation on one core, beside the yardstick's: in the nine conditions, or at other `sizes`.

With `own`, that of a user's controllers beside the same work built in.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

import jax
from jax import Array
from jax import numpy as jnp

import acpx
from acpx.settings.agent import FEEDBACKS
from benchmarks.programs import compiled
from benchmarks.timing import fastest, print_table, use_one_core
from benchmarks.yardstick import CONTROLLERS, Yardstick

OCCLUSION = 4


@dataclass(frozen=True)
class OwnElman:
    """The `rnn`, as a user would write it."""

    hidden: int = 4

    def shapes(self, inputs: int, outputs: int) -> dict[str, tuple[int, ...]]:
        units = self.hidden
        return {"w": (units, inputs + units), "b": (units,), "w_out": (outputs, units), "b_out": (outputs,)}

    def first_memory(self) -> Array:
        return jnp.zeros(self.hidden)

    def step(self, weights: dict[str, Array], memory: Array, inputs: Array) -> tuple[Array, Array]:
        memory = jnp.tanh(weights["w"] @ jnp.concatenate([inputs, memory]) + weights["b"])
        return memory, weights["w_out"] @ memory + weights["b_out"]


@dataclass(frozen=True)
class OwnGRU:
    """As a user would write it. Three gates of `hidden` units are about the work of an `rnn` of twice as many."""

    hidden: int = 4

    def shapes(self, inputs: int, outputs: int) -> dict[str, tuple[int, ...]]:
        units = self.hidden
        return {"w": (3, units, inputs + units), "b": (3, units), "w_out": (outputs, units), "b_out": (outputs,)}

    def first_memory(self) -> Array:
        return jnp.zeros(self.hidden)

    def gate(self, weights: dict[str, Array], number: int, signal: Array, activation: Callable) -> Array:
        return activation(weights["w"][number] @ signal + weights["b"][number])

    def step(self, weights: dict[str, Array], memory: Array, inputs: Array) -> tuple[Array, Array]:
        update, reset = (self.gate(weights, n, jnp.concatenate([inputs, memory]), jax.nn.sigmoid) for n in (0, 1))
        memory += update * (self.gate(weights, 2, jnp.concatenate([inputs, reset * memory]), jnp.tanh) - memory)
        return memory, weights["w_out"] @ memory + weights["b_out"]


@dataclass(frozen=True)
class DenseGRU(OwnGRU):
    """The same on `acpx.dense`, as the built-in controllers are."""

    def gate(self, weights: dict[str, Array], number: int, signal: Array, activation: Callable) -> Array:
        return acpx.dense(weights["w"][number], signal, weights["b"][number], activation)


def compare(name: str, yardstick: Yardstick) -> dict[str, Any]:
    settings = {
        "agent.controller": yardstick.controller,
        "agent.occlusion": OCCLUSION,
        "agent.feedback": yardstick.feedback,
        "agent.hidden": yardstick.hidden,
        "search.population": yardstick.population,
        "task.width": yardstick.width,
        "task.steps": yardstick.steps,
    }
    work = yardstick.population * yardstick.width * yardstick.steps * max(yardstick.hidden, 4)
    generations = max(min(round(4e7 / work), 1000), 10)
    started = time.perf_counter()
    ours = compiled(settings, generations)
    between = time.perf_counter()
    theirs = yardstick.compiled(generations, [OCCLUSION])
    compile_times = {"acpx compile s": between - started, "yardstick compile s": time.perf_counter() - between}
    mine, other = (1e6 * each / generations for each in fastest(ours, theirs))
    return {"case": name, "acpx us": round(mine), "yardstick us": round(other), "ratio": other / mine, **compile_times}


def nine_conditions() -> None:
    rows = [compare(f"{name} {kind}", Yardstick(name, kind)) for name in CONTROLLERS for kind in FEEDBACKS]
    print_table(rows)
    print(f"Geometric mean of the ratios: {geometric_mean(row['ratio'] for row in rows):.1f}")


def other_sizes() -> None:
    """All on `rnn` with feedback `always`, which has no shortcut."""
    rows = [compare(f"{hidden} hidden", Yardstick(hidden=hidden)) for hidden in (1, 2, 8, 12, 16, 24, 32, 48, 64)]
    rows += [compare(f"population {size}", Yardstick(population=size)) for size in (10, 1000, 10_000)]
    rows += [compare("width 200, 90 steps", Yardstick(width=200, steps=90))]
    print_table(rows)


def own_controllers() -> None:
    pairs = {
        "Elman, 4 units": (OwnElman(), "rnn"),
        "Elman, 32 units": (OwnElman(32), "rnn"),
        "GRU": (OwnGRU(), DenseGRU()),
    }
    rows = []
    for name, (own, built_in) in pairs.items():
        given = {"agent.feedback": "always", "agent.occlusion": OCCLUSION, "agent.hidden": own.hidden}  # type: ignore[attr-defined]
        mine, other = fastest(*(compiled({"agent.controller": each, **given}, 100) for each in (own, built_in)))
        rows.append(
            {"case": name, "own us": round(1e4 * mine), "built in us": round(1e4 * other), "ratio": mine / other}
        )
    print_table(rows)


if __name__ == "__main__":
    use_one_core()
    {"": nine_conditions, "sizes": other_sizes, "own": own_controllers}["".join(sys.argv[1:])]()
