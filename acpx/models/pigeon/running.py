"""Running flocks of pigeons, a block at a time, so that memory does not grow with the flock."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from acpx.core.keys import as_key, key_words
from acpx.models.pigeon.box import SkinnerBox
from acpx.models.pigeon.flock import Lives, live_all, statistics
from acpx.models.pigeon.learners import CPACM, OCRM, ConstantTemperature
from acpx.models.pigeon.life import entropy
from acpx.models.pigeon.settings import MODEL
from acpx.models.pigeon.tally import SAMPLED, Block, Tally
from acpx.running.machine import core_count, is_one_cpu, require_memory
from acpx.running.progress import Progress
from acpx.running.workers import work_through
from acpx.scoring.compiler import cpu, jit_for
from acpx.settings.registry import PIGEONS
from acpx.settings.runs import Request, Run
from acpx.settings.section import Section, read_section
from acpx.store.folder import SECONDS_BETWEEN_SAVES, Store
from acpx.store.record import Record, versions

LEARNERS: dict[str, type[Section]] = {"cpacm": CPACM, "ocrm": OCRM, "constant": ConstantTemperature}
LARGEST_BLOCK = {"cpu": 256, "gpu": 8192}
"""Pigeons that live at once: enough to fill a core's cache, or a GPU."""
BYTES_A_BLOCK = {"cpu": 50e6, "gpu": 2e9}


class Flocks:
    """The `Work` of a study of pigeons."""

    method = None

    def __init__(self, request: Request, devices: list[Any], in_memory: bool = False) -> None:
        self.runs, self.devices = request.runs, devices
        for run in self.runs:
            sample = min(run.length, SAMPLED) + core_count()
            require_memory(3 * sample * _bytes_a_life(run), cpu(), f"a flock of {run.settings['steps']:,} steps")

    def check_against(self, stored: Sequence[Record]) -> None:
        """Every learner is built in."""

    def run(self, store: Store, progress: Progress) -> None:
        """Let every pigeon live that the store does not have."""
        lanes = self.devices * core_count() if is_one_cpu(self.devices) else self.devices
        with ThreadPoolExecutor(len(lanes)) as pool:

            def work(run: Run, stop: threading.Event) -> Run | None:
                with store.claim(run) as ours:
                    if ours:
                        _live(run, store, progress, stop, pool, lanes)
                return None if ours else run

            work_through(self.runs, work, len(lanes))


def _live(run: Run, store: Store, progress: Progress, stop: threading.Event, pool: Executor, lanes: list) -> None:
    record = store.read(run)
    tally, last_save = Tally(record.arrays if record else {}), time.monotonic()
    devices = list(dict.fromkeys([*(record.facts["devices"] if record else ()), lanes[0].device_kind]))
    progress.report(skipped=tally.lived, finished=tally.lived == run.length)
    for block in _blocks(run, tally.lived, pool, lanes):
        tally.add(block)
        finished, stopping = tally.lived == run.length, stop.is_set()
        if finished or stopping or time.monotonic() - last_save > SECONDS_BETWEEN_SAVES:
            store.write(
                Record(PIGEONS.name, run, tally.lived, {"versions": versions(), "devices": devices}, tally.arrays())
            )
            last_save = time.monotonic()
        progress.report(done=len(block.end_figures["diverged"]), finished=finished)
        if stopping:
            return


def _blocks(run: Run, first: int, pool: Executor, lanes: list) -> Iterator[Block]:
    """The flock from pigeon `first` on, in order, with each lane kept busy.

    A block's size does not depend on the flock's, so neither do the last bits of any pigeon's life.
    """
    kind = "cpu" if lanes[0].platform == "cpu" else "gpu"
    size = int(np.clip(BYTES_A_BLOCK[kind] // _bytes_a_life(run), 1, LARGEST_BLOCK[kind]))
    learner = dict(read_section(LEARNERS[run.settings[MODEL]], "learner", run.settings))
    rates = {name: np.float32(value) for name, value in learner.items() if isinstance(value, float)}
    sizes = tuple((name, value) for name, value in learner.items() if name not in rates)
    box = read_section(SkinnerBox, "box", run.settings)
    program = _program(run.settings[MODEL], sizes, box, run.settings["steps"], size, lanes[0])

    def block(start: int, device: Any) -> Block:
        count = min(size, run.length - start)
        with jax.enable_x64(False), jax.default_device(device):
            lives, moments = program(*jax.device_put((rates, key_words(run.identity), start, count), device))
            figures = jax.device_get(lives.end_figures | {"diverged": lives.diverged})
            sample = _sample(lives, min(SAMPLED - start, count)) if start < SAMPLED else {}
        return Block({name: values[:count] for name, values in figures.items()}, jax.device_get(moments), sample)

    waiting: deque[Future[Block]] = deque()
    for number, start in enumerate(range(first, run.length, size)):
        waiting.append(pool.submit(block, start, lanes[number % len(lanes)]))
        if number == 0 or len(waiting) > len(lanes):  # The first goes alone, since it compiles.
            yield waiting.popleft().result()
    yield from (future.result() for future in waiting)


@lru_cache(64)
def _program(model: str, sizes: tuple, box: SkinnerBox, steps: int, size: int, device: Any) -> Callable:
    """The learner's rates are data, so a sweep over them compiles once."""

    def block(rates: dict, words: jax.Array, start: jax.Array, count: jax.Array) -> tuple[Lives, dict]:
        learner: Any = LEARNERS[model].model_construct(**dict(sizes), **rates)
        lives = live_all(learner, box, steps, as_key(words), start + jnp.arange(size))
        return lives, statistics(lives.pecks, box, ~lives.diverged & (jnp.arange(size) < count))

    return jit_for(device, block)


def _sample(lives: Lives, count: int) -> dict[str, np.ndarray]:
    """The first pigeons' whole lives, with pigeons on the first axis, and states and actions counted from 1."""
    state, policy, action = jax.device_get(lives.pecks)
    series = {"states": state + 1, "actions": action + 1, **policy._asdict()}
    sample = {name: values[:, :count].swapaxes(0, 1).copy() for name, values in series.items() if values is not None}
    sample["entropy"] = np.asarray(jax.jit(entropy)(sample["probabilities"]))
    return sample | {name: np.array(weights)[:count] for name, weights in lives.weights.items()}


def _bytes_a_life(run: Run) -> int:
    actions, hidden = len(run.settings["box.transitions"][0]), run.settings.get("learner.hidden", 0)
    return 4 * run.settings["steps"] * (2 * actions + 5) + 16 * hidden * (hidden + actions)
