"""How long a user waits: every command and public function, on a small input and a large one.

`python -m benchmarks.waits [DIR]` keeps what the commands write in DIR.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil

import acpx
from acpx import plots, testing
from acpx.models.pigeon.learners import OCRM
from acpx.plots.document import draw
from benchmarks.generations import OwnElman
from benchmarks.timing import print_table, seconds

ONE = "evolve --feedback always --repeats 1"
WIDE = "--set task.width=200 --set task.steps=90 --set agent.hidden=64"
ALONE: dict[str, Any] = {"repeats": 1, "quiet": True}
Calls = Iterator[tuple[str, Callable[[], object]]]
"""In order, since each may use what the one before has made."""
COMMANDS = [
    "--help",
    "evolve --set agent.hiden=8",
    "evolve paper --dry-run",
    "ceilings",
    "ceilings --memoryless",
    f"{ONE} --generations 10 --out one",
    "evolve --generations 10 --out fifteen",
    "evolve --out default",
    f"{ONE} --generations 200000 --out long",
    f"{ONE} --generations 10 {WIDE} --out wide",
    "evolve paper --generations 10 --out 450",
    "evolve paper --generations 10 --repeats 50 --out 4500",
    "evolve strongest --generations 10 --repeats 1 --out strongest",
    f"{ONE} --generations 10 --from one --out next",
    "evolve paper --generations 10 --from 450 --out 450-next",
    "evolve --set search.target=0.75 --out target",
    "evolve controls --generations 10 --out controls",
    "evolve size-and-aperture --generations 3 --out beer",
    "evolve markov-4 --generations 10 --repeats 1 --out markov",
    "evolve markov-4 --generations 10 --repeats 1 --set agent.hidden=10 --set search.population=1000 --out large-brain",
    "evolve --task gymnax:CartPole-v1 --generations 10 --repeats 1 --out cartpole",
    "report one",
    "report 450",
    "replay one",
    "replay one --analyse",
    "replay wide",
    "replay beer --analyse",
    "replay markov --analyse",
    "compare default --by feedback",
    "compare 4500 --by feedback",
    "explore default",
    "explore 4500",
    "explore wide",
    "explore beer",
    "evaluate one --set task.speed=1",
    "evaluate 450 --sweep agent.occlusion=0-9",
    "pigeon --out pigeon",
    "pigeon --pigeons 100000 --out flock",
    "pigeon pigeon-extinction --out extinction",
]


def time_command(words: str, folder: str) -> dict[str, Any]:
    """The first row of `ceilings` fills an empty cache, which the later commands then have."""
    environment = os.environ | {"ACPX_CACHE": folder, "PYTHONPATH": str(Path(acpx.__file__).parents[1])}
    quiet, started, most = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}, time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "acpx", *words.split()], cwd=folder, env=environment, **quiet)
    while process.poll() is None:
        with suppress(psutil.Error):
            most = max(most, process.memory_info().rss)
        time.sleep(0.02)
    assert process.returncode == 2 * ("hiden" in words), words
    return {"acpx": words, "s": time.perf_counter() - started, "MB": round(most / 1e6)}


def of_the_paper(study: acpx.Study, robot: acpx.Robot, scratch: Path) -> Calls:
    assert study.folder is not None
    folder = study.folder
    yield "load, summary", lambda: acpx.load(folder).summary
    for name in ("robots", "best", "claims", "histories", "evaluate"):
        yield f"study.{name}", getattr(study, name)
    yield "study.compare", lambda: study.compare("feedback")
    yield "study.explore", study.explore
    yield "study.save", lambda: study.save(scratch)
    for name in ("replay", "prediction", "representation", "lesions", "explore"):
        yield f"robot.{name}", getattr(robot, name)
    yield "robot.evaluate", lambda: robot.evaluate({"task.speed": 1})
    yield "robot.with_weights, success", lambda: robot.with_weights(output_bias=0).success
    yield "evolve(start=robot)", lambda: acpx.evolve(start=robot, generations=1, set=_world_of(robot), **ALONE)
    yield from drawn(
        scratch,
        (plots.success_by_occlusion, study.summary),
        (plots.success_by, study.summary, "occlusion"),
        (plots.learning_curves, study.histories(120), study.summary),
        (plots.comparison, study.summary.query("controller == 'mlp'"), "feedback"),
        (plots.trial, robot.replay()),
        (plots.outcomes, robot.replay()),
        (plots.transitions, robot.replay().own_tables()["transitions"]),
        (plots.weights, robot.weights),
        (plots.network, robot.weights),
        (plots.representation, robot.representation()),
        (plots.lesions, robot.lesions()),
    )
    yield "plots.animate", lambda: plots.animate(robot.replay(), scratch / "trial.gif")


def of_dynamics(study: acpx.Study, sweep: dict[str, Any], scratch: Path) -> Calls:
    robot = study.best()
    yield "study.population", study.population
    yield "robot.clamp, success", lambda: robot.clamp("h0", 1).success
    yield "robot.equilibria", robot.equilibria
    yield "robot.generalisation", lambda: robot.generalisation(sweep)
    yield "Robot.from_genome, success", lambda: acpx.Robot.from_genome(robot.genome, set=_world_of(robot)).success
    yield from drawn(
        scratch,
        (plots.neurons, robot.replay()),
        (plots.phase_portrait, robot.phase_space()),
        (plots.generalisation, robot.generalisation(sweep)),
    )


def of_a_markov_brain(robot: acpx.Robot, scratch: Path) -> Calls:
    for name in ("wiring", "to_pyphi", "lineage"):
        yield f"robot.{name}", getattr(robot, name)
    yield from drawn(scratch, (plots.wiring, robot.wiring()))


def of_pigeons(study: acpx.PigeonStudy, scratch: Path) -> Calls:
    yield "pigeons.table", lambda: study.table
    for name in ("phases", "claims"):
        yield f"pigeons.{name}", getattr(study, name)
    flocks = {"cpacm": study.flock("cpacm")}
    yield from drawn(
        scratch,
        (plots.button_probabilities, flocks),
        (plots.states_and_actions, flocks),
        (plots.entropy, flocks),
        (plots.final_red_by, study.summary, "model"),
    )


def drawn(scratch: Path, *drawings: tuple) -> Calls:
    for plot, *data in drawings:
        yield f"plots.{plot.__name__}, saved", partial(draw, scratch / "plot", plot, *data)


def _world_of(robot: acpx.Robot) -> dict[str, Any]:
    return {key: value for key, value in robot.settings.items() if key.startswith(("task.", "agent."))}


def time_functions(folder: Path) -> list[dict[str, Any]]:
    """Small is 15 runs, the paper's robot, a Markov brain of 4 hidden nodes, and flocks of 1,000.

    Large is 4,500 runs, a robot of 64 units in 800 trials of 90 steps, Beer's agent, a brain of 10 hidden nodes, and
    flocks of 100,000.
    """

    def times(runs: str, one: str, dynamic: str, sweep: dict[str, Any], brain: str, flocks: str) -> dict[str, float]:
        scratch, study = folder / f"{one}-copy", lambda name: acpx.load(folder / name)
        calls = itertools.chain(
            of_the_paper(study(runs), study(one).best(), scratch),
            of_dynamics(study(dynamic), sweep, scratch),
            of_a_markov_brain(study(brain).best(), scratch),
            of_pigeons(study(flocks), scratch),
        )
        return {name: seconds(call) for name, call in calls}

    small = times("default", "one", "markov", {"task.speed": [1, 2], "agent.occlusion": [0, 9]}, "markov", "pigeon")
    many = {"task.sizes": range(10, 51), "task.offsets": range(1, 21)}
    large = times("4500", "wide", "beer", many, "large-brain", "flock")
    rows = [{"in Python": name, "small s": small[name], "large s": large[name]} for name in small]
    once: dict[str, Callable[[], object]] = {
        "evolve, 15 runs of 10 generations": lambda: acpx.evolve(generations=10, quiet=True),
        "the same again": lambda: acpx.evolve(generations=10, seed=1, quiet=True),
        "study.controls, 120 runs": acpx.load(folder / "controls").controls,
        "gallery, success": lambda: [robot.success for robot in acpx.gallery().values()],
        "plots.trajectories": partial(draw, folder / "plot", plots.trajectories, acpx.gallery()["ctrnn"].replay()),
        "pigeon": lambda: acpx.pigeon(quiet=True),
        "pigeon, another alpha": lambda: acpx.pigeon(set={"learner.alpha": 0.2}, quiet=True),
        "testing.check_controller": lambda: testing.check_controller(OwnElman()),  # type: ignore[arg-type]
        "testing.check_task": lambda: testing.check_task(acpx.FallingObjects()),
        "testing.check_learner": lambda: testing.check_learner(OCRM()),
        "plots.skinner_box": partial(draw, folder / "plot", plots.skinner_box, [[3, 2, 1]] * 3),
    }
    return rows + [{"in Python": name, "small s": seconds(call)} for name, call in once.items()]


if __name__ == "__main__":
    with nullcontext(sys.argv[1]) if sys.argv[1:] else tempfile.TemporaryDirectory() as scratch:
        Path(scratch).mkdir(exist_ok=True)
        os.environ["ACPX_CACHE"] = scratch
        print_table([time_command(words, scratch) for words in COMMANDS])
        print_table(time_functions(Path(scratch)))
