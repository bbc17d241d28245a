"""The paper's 450 runs, start to finish on all cores, beside the yardstick: `python -m benchmarks.study [DIR]`.

acpx does them in full, as a command, figures included. The yardstick does the same runs in one process for fewer
generations, and its time is scaled up; its compiling is counted once.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from acpx.settings.agent import FEEDBACKS
from benchmarks.timing import print_table, seconds
from benchmarks.yardstick import CONTROLLERS, Yardstick

GENERATIONS, SAMPLED_GENERATIONS = 20_000, 100
TIMES, REPEATS = range(10), 5


def yardstick_seconds(batches: list[list[int]], sampled: int = SAMPLED_GENERATIONS) -> float:
    """Each batch is the occlusion times of runs that go at once."""
    total = 0.0
    for yardstick in (Yardstick(controller, feedback) for controller in CONTROLLERS for feedback in FEEDBACKS):
        started = time.perf_counter()
        run = yardstick.compiled(sampled, batches[0])
        total += time.perf_counter() - started
        run()
        total += sum(seconds(partial(run, batch)) for batch in batches) * GENERATIONS / sampled
    return total


def acpx_seconds(study: str, folder: Path, *flags: str) -> float:
    if folder.exists():
        sys.exit(f"{folder} exists, and finished runs would not be timed")
    command = [sys.executable, "-m", "acpx", "evolve", study, "--out", str(folder), *flags]
    return seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        ours = acpx_seconds("paper", Path(sys.argv[1]) if sys.argv[1:] else Path(scratch, "paper"), "--device", "cpu")
    theirs = yardstick_seconds([[occlusion] * REPEATS for occlusion in TIMES])
    print_table([{"acpx s": round(ours), "yardstick s (scaled)": round(theirs), "ratio": theirs / ours}])
