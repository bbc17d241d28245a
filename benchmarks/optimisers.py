"""Which search suits which task: `python -m benchmarks.optimisers [DIR [TASK...]]` keeps its runs in DIR.

On each task, every search scores the same number of genomes. A generation is timed on the falling objects.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import acpx
from acpx.settings.agent import FEEDBACKS
from acpx.settings.config import shipped_config
from benchmarks.programs import compiled
from benchmarks.timing import fastest, print_table

STRONGEST = {key: value for key, value in shipped_config("strongest").values.items() if key.startswith("search.")}
USUAL = {name: {"search.algorithm": name} for name in ("ga", "dalex", "es", "evosax:CMA_ES")}
STEPS_IN_RANGES = {
    "ga": {"search.mutation_sd": 0.3},
    "dalex": {"search.step_sd": 0.3},
    "es": {"search.noise_sd": 0.1, "search.learning_rate": 0.03},
    "evosax:CMA_ES": {"search.std_init": 0.3},
}
"""A `ctrnn`'s genes lie within 1 of 0. So acpx's steps are a tenth of their defaults, and CMA-ES's are as shipped."""


class Contest(NamedTuple):
    study: dict[str, Any]  # Keywords of `evolve`.
    searches: dict[str, dict[str, Any]] = USUAL


TASKS = {
    "falling-objects": Contest(
        {"config": "paper", "controller": "rnn", "occlusion": range(2, 8)},
        USUAL | {"lexicase": {"search.algorithm": "lexicase"}, "strongest": STRONGEST},
    ),
    "size-and-aperture": Contest(
        {"config": "size-and-aperture", "generations": 300, "repeats": 15},
        {name: USUAL[name] | steps for name, steps in STEPS_IN_RANGES.items()},
    ),
    "acrobot": Contest({"task": "gymnax:Acrobot-v1", "controller": "rnn", "generations": 100}),
    "pendulum": Contest({"task": "gymnax:Pendulum-v1", "controller": "rnn", "generations": 300}),
}


def microseconds() -> None:
    """Of a generation of `rnn` at occlusion 4, for each kind of feedback."""
    searches = USUAL | {"strongest": STRONGEST | {"search.target": None}}
    conditions = [{"agent.controller": "rnn", "agent.feedback": kind, "agent.occlusion": 4} for kind in FEEDBACKS]
    times = [fastest(*(compiled(each | search, 1000) for search in searches.values())) for each in conditions]
    rows = zip(searches, 1e3 * np.transpose(times), strict=True)
    print_table([{"search": name, **dict(zip(FEEDBACKS, row, strict=True))} for name, row in rows])


def successes(task: str, folder: Path) -> None:
    """A repeat's success is its mean over the conditions."""
    rows = []
    for name, search in TASKS[task].searches.items():
        out = folder / task / name.replace(":", "-")
        study = acpx.evolve(**TASKS[task].study, set=search, device="cpu", out=out, quiet=True)
        by_repeat = study.summary.groupby("repeat")["success"].mean()
        rows.append({task: name, "mean": by_repeat.mean(), "s.e.": by_repeat.sem(), "median": by_repeat.median()})
    print_table(rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if not sys.argv[2:]:
            microseconds()
        for task in sys.argv[2:] or TASKS:
            successes(task, Path(sys.argv[1] if sys.argv[1:] else scratch))
