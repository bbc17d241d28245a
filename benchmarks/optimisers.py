"""The optimisers on `rnn` x three kinds of feedback x occlusion 2-7: `python -m benchmarks.optimisers [DIR]`.

At equal evaluations each has the paper's 2,000,000. At equal time each has the time that the quickest takes for those.
"""

import sys
from pathlib import Path

import numpy as np

import acpx
from acpx.settings.agent import FEEDBACKS
from acpx.settings.config import shipped_config
from benchmarks.programs import compiled
from benchmarks.timing import fastest, print_table

GENERATIONS, TIMES = 20_000, range(2, 8)
STRONGEST = {key: value for key, value in shipped_config("strongest").values.items() if key.startswith("search.")}
OTHERS = ("ga", "lexicase", "es", "evosax:CMA_ES", "evosax:SimpleGA")
SEARCHES = {name: {"search.algorithm": name} for name in OTHERS} | {"strongest.toml": STRONGEST}


def microseconds() -> dict[str, float]:
    """Of a generation, as a mean over the kinds of feedback."""
    conditions = [
        {"agent.controller": "rnn", "agent.feedback": feedback, "agent.occlusion": 4} for feedback in FEEDBACKS
    ]
    times = [fastest(*(compiled(each | search, 1000) for search in SEARCHES.values())) for each in conditions]
    return dict(zip(SEARCHES, 1e3 * np.mean(times, axis=0), strict=True))


def main(folder: Path | None) -> None:
    costs, rows = microseconds(), []
    ceilings = acpx.ceilings().set_index("occlusion").loc[TIMES].mean() / 80
    ceiling = (ceilings["any_robot"] + 2 * ceilings["normalised"]) / 3  # Only feedback `always` escapes the second.
    for name, search in SEARCHES.items():
        out = folder and folder / name.replace(":", "-")
        study = acpx.evolve("paper", controller="rnn", occlusion=TIMES, set=search, device="cpu", out=out)
        afforded = study.histories().query(f"generation <= {GENERATIONS * min(costs.values()) / costs[name]}")
        by_repeat = study.summary.groupby("repeat")["success"].mean()
        rows.append(
            {"search": name, "us": costs[name], "equal evaluations": by_repeat.mean(), "s.e.": by_repeat.sem()}
            | {"equal time": afforded.groupby("run")["best"].max().mean()}
        )
    default = rows[0]["equal evaluations"]
    print_table([row | {"gap closed": (row["equal evaluations"] - default) / (ceiling - default)} for row in rows])
    print(f"The ceiling is {ceiling:.4f}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
