"""How long a user waits: every command and public function, on a small input and a large one."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

import acpx
from acpx import plots, testing
from acpx.plots.document import draw
from benchmarks.generations import OwnElman
from benchmarks.timing import print_table, seconds

ONE = "evolve --feedback always --repeats 1"
WIDE = "--set task.width=200 --set task.steps=90 --set agent.hidden=64"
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
    "report one",
    "report 450",
    "replay one",
    "replay one --analyse",
    "replay wide",
    "evaluate one --set task.speed=1",
    "evaluate 450 --sweep agent.occlusion=0-9",
    "pigeon --out pigeon",
    "pigeon --pigeons 100000 --out flock",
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


def calls(study: acpx.Study, robot: acpx.Robot, scratch: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    """In order, since each may use what the one before has made."""
    assert study.folder is not None
    folder = study.folder
    yield "load, summary", lambda: acpx.load(folder).summary
    for name in ("robots", "best", "claims", "histories", "evaluate"):
        yield f"study.{name}", getattr(study, name)
    yield "study.save", lambda: study.save(scratch)
    for name in ("replay", "prediction", "representation", "lesions"):
        yield f"robot.{name}", getattr(robot, name)
    yield "robot.evaluate", lambda: robot.evaluate({"task.speed": 1})
    yield "robot.with_weights, success", lambda: robot.with_weights(output_bias=0).success
    drawings: list[tuple] = [
        (plots.success_by_occlusion, study.summary),
        (plots.success_by, study.summary, "occlusion"),
        (plots.learning_curves, study.histories(120), study.summary),
        (plots.trial, robot.replay()),
        (plots.outcomes, robot.replay()),
        (plots.transitions, robot.replay().own_tables()["transitions"]),
        (plots.weights, robot.weights),
        (plots.network, robot.weights),
        (plots.representation, robot.representation()),
        (plots.lesions, robot.lesions()),
    ]
    for plot, *data in drawings:
        yield f"plots.{plot.__name__}, saved", lambda plot=plot, data=data: draw(scratch / "plot", plot, *data)  # type: ignore[misc]
    yield "plots.animate", lambda: plots.animate(robot.replay(), scratch / "trial.gif")


def time_functions(folder: Path) -> list[dict[str, Any]]:
    """Small is one run and its robot. Large is 4,500 runs, and a robot of 64 units in 800 trials of 90 steps."""
    small, large = (
        {
            name: seconds(call)
            for name, call in calls(acpx.load(folder / runs), acpx.load(folder / one).best(), folder / f"{one}-copy")
        }
        for runs, one in (("one", "one"), ("4500", "wide"))
    )
    rows = [{"in Python": name, "small s": small[name], "large s": large[name]} for name in small]
    once: dict[str, Callable[[], object]] = {
        "evolve, 15 runs of 10 generations": lambda: acpx.evolve(generations=10, quiet=True),
        "the same again": lambda: acpx.evolve(generations=10, seed=1, quiet=True),
        "pigeon": lambda: acpx.pigeon(quiet=True),
        "pigeon, another alpha": lambda: acpx.pigeon(set={"learner.alpha": 0.2}, quiet=True),
        "testing.check_controller": lambda: testing.check_controller(OwnElman()),  # type: ignore[arg-type]
        "testing.check_task": lambda: testing.check_task(acpx.FallingObjects()),
    }
    return rows + [{"in Python": name, "small s": seconds(call)} for name, call in once.items()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ACPX_CACHE"] = scratch
        print_table([time_command(words, scratch) for words in COMMANDS])
        print_table(time_functions(Path(scratch)))
