"""What many tests need to make."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from haste import optimised

import acpx
from acpx.api.request import request
from acpx.running.assembly import Assembler
from acpx.settings.registry import ROBOTS

ROOT = Path(__file__).parent.parent
FEEDBACKS = ["none", "during_occlusion", "always"]
CONDITIONS = [(controller, feedback) for controller in ("p", "mlp", "rnn") for feedback in FEEDBACKS]
# Correct trials of 80 at each occlusion time, found by an independent search.
ANY_ROBOT = [80, 80, 80, 80, 80, 80, 72, 61, 49, 40]
NORMALISED = [80, 80, 80, 80, 80, 79, 71, 59, 48, 40]
MEMORYLESS = [70, 78, 71, 72, 73, 65, 65, 55, 48, 40]
SMALL = {"controller": "p", "feedback": "none", "repeats": 1, "generations": 20, "quiet": True}


def evolve(**keywords):
    """A quick study, of one program that is compiled once for all the tests."""
    return acpx.evolve(**SMALL | keywords)


def run_of(settings):
    return request(ROBOTS, None, {}, {"agent.feedback": "none", "repeats": 1, **settings}, None).runs[0]


def assembled(settings):
    run = run_of(settings)
    return Assembler({run.settings[key]: part for key, part in run.parts.items()}), run.spec


def agent_of(settings):
    return Assembler.agent(*assembled(settings))


def optimiser_of(settings):
    return Assembler.optimiser(*assembled(settings))


@functools.cache
@optimised()
def nine_conditions():
    return acpx.evolve(controller=["p", "mlp", "rnn"], occlusion=[4, 7], repeats=1, generations=400, quiet=True)


def arrays_in(folder):
    """Every array of every run in a results folder."""
    found = {}
    for path in sorted(Path(folder, "runs").glob("*.npz")):
        with np.load(path, allow_pickle=False) as file:
            found[path.stem] = dict(file)
    return found


def start(*words, cwd=None, script=None):
    """`acpx ...` as a process of its own."""
    program = [str(ROOT / "scripts" / script)] if script else ["-m", "acpx"]
    return subprocess.Popen(
        [sys.executable, *program, *map(str, words)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
