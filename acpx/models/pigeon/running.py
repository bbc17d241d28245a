"""Running flocks of pigeons, a block at a time, so that memory does not grow with the flock."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from acpx.core.keys import as_key, key_words
from acpx.models.pigeon.assembly import Assembler, Flock
from acpx.models.pigeon.box import SkinnerBox
from acpx.models.pigeon.flock import Lives, rollout_block, summarise
from acpx.models.pigeon.life import entropy
from acpx.models.pigeon.tally import SAMPLED, Block, Tally
from acpx.running.machine import core_count, is_one_cpu, require_memory
from acpx.running.progress import Progress
from acpx.running.workers import work_through
from acpx.scoring.compiler import cpu, jit_for
from acpx.settings.errors import InputError
from acpx.settings.registry import LEARNER, PIGEONS
from acpx.settings.runs import Request, Run
from acpx.store.evidence import differing_parts
from acpx.store.folder import SECONDS_BETWEEN_SAVES, Store, edited
from acpx.store.record import Record, versions

LARGEST_BLOCK = {"cpu": 256, "gpu": 8192}
"""Pigeons that live at once: enough to fill a core's cache, or a GPU."""
BYTES_A_BLOCK = {"cpu": 50e6, "gpu": 2e9}


class Flocks:
    """The `Work` of a study of pigeons."""

    method = None

    def __init__(self, request: Request, devices: list[Any], in_memory: bool = False) -> None:
        self._runs, self._devices = request.runs, devices
        self._assembler = Assembler({run.settings[key]: part for run in self._runs for key, part in run.parts.items()})
        self._flocks = {run.name: self._assembler.flock(run) for run in self._runs}
        for run in self._runs:
            needed = 3 * (min(run.length, SAMPLED) + core_count()) * self._flocks[run.name].bytes_per_life
            require_memory(needed, cpu(), f"a flock of {run.settings['steps']:,} steps")

    def check_against(self, stored: Sequence[Record]) -> None:
        """New flocks of an edited learner must not join its old ones either, so one of those is tried as well."""
        own = [record for record in stored if record.run.settings[LEARNER] in self._assembler.classes]
        others = {record.run.settings[LEARNER]: record for record in own if record.run.name not in self._flocks}
        for record in [*(record for record in own if record.run.name in self._flocks), *others.values()]:
            try:
                flock = self._flocks.get(record.run.name) or self._assembler.flock(record.run)
            except InputError as error:  # It no longer takes that flock's settings.
                raise edited(record, [LEARNER]) from error
            if changed := differing_parts(record.facts, flock.facts):
                raise edited(record, changed)

    def run(self, store: Store, progress: Progress) -> None:
        """Let every pigeon live that the store does not have."""
        _keep_freed_memory()
        lanes = self._devices * core_count() if is_one_cpu(self._devices) else self._devices
        with ThreadPoolExecutor(len(lanes)) as pool:

            def work(run: Run, stop: threading.Event) -> Run | None:
                with store.claim(run) as ours:
                    if ours:
                        _run_flock(self._flocks[run.name], store, progress, stop, pool, lanes)
                return None if ours else run

            work_through(self._runs, work, len(lanes))


def _keep_freed_memory() -> None:
    """glibc returns each block's memory to the system, and fetching it again takes a fifth of the time.

    It keeps twice the largest array that it has seen freed, up to 32 MB. This one is never touched, and costs nothing.
    """
    np.empty(30_000_000, np.uint8)


def _run_flock(
    flock: Flock, store: Store, progress: Progress, stop: threading.Event, pool: Executor, lanes: list
) -> None:
    run, record = flock.run, store.read(flock.run)
    tally, last_save = Tally(record.arrays if record else {}), time.monotonic()
    devices = list(dict.fromkeys([*(record.facts["devices"] if record else ()), lanes[0].device_kind]))
    facts = {"versions": versions(), "devices": devices, **flock.facts}
    progress.report(skipped=tally.count, finished=tally.count == run.length)
    for block in _blocks(flock, tally.count, pool, lanes):
        tally.add(block)
        finished, stopping = tally.count == run.length, stop.is_set()
        if finished or stopping or time.monotonic() - last_save > SECONDS_BETWEEN_SAVES:
            store.write(Record(PIGEONS.name, run, tally.count, facts, tally.arrays()))
            last_save = time.monotonic()
        progress.report(done=len(block.end_figures["diverged"]), finished=finished)
        if stopping:
            return


def _blocks(flock: Flock, first: int, pool: Executor, lanes: list) -> Iterator[Block]:
    """The flock from pigeon `first` on, in order, with each lane kept busy.

    A block's size does not depend on the flock's, so neither do the last bits of any pigeon's life.
    """
    run, kind = flock.run, "cpu" if lanes[0].platform == "cpu" else "gpu"
    size = int(np.clip(BYTES_A_BLOCK[kind] // flock.bytes_per_life, 1, LARGEST_BLOCK[kind]))
    program, box = _program(flock.learner, run.settings["steps"], size, lanes[0]), flock.box()
    summariser = _summariser(box.states, lanes[0])

    def block(start: int, device: Any) -> Block:
        count = min(size, run.length - start)
        with jax.enable_x64(False), jax.default_device(device):
            lives = program(*jax.device_put((flock.rates, box, key_words(run.identity), start), device))
            figures, moments = jax.device_get(summariser(lives.history._replace(observables={}), lives.diverged, count))
            sample = _sample(lives, min(SAMPLED - start, count)) if start < SAMPLED else {}
        return Block({name: values[:count] for name, values in figures.items()}, moments, sample)

    waiting: deque[Future[Block]] = deque()
    for number, start in enumerate(range(first, run.length, size)):
        waiting.append(pool.submit(block, start, lanes[number % len(lanes)]))
        if number == 0 or len(waiting) > len(lanes):  # The first goes alone, since it compiles.
            yield waiting.popleft().result()
    yield from (future.result() for future in waiting)


@lru_cache(64)
def _program(learner: Any, steps: int, size: int, device: Any) -> Callable:
    """The box and a built-in learner's rates are data, so a sweep over them compiles once."""

    def block(rates: dict, box: SkinnerBox, words: jax.Array, start: jax.Array) -> Lives:
        with_rates = learner.model_copy(update=rates) if rates else learner
        return rollout_block(with_rates, box, steps, as_key(words), start + jnp.arange(size))

    return jit_for(device, block)


@lru_cache(64)
def _summariser(states: int, device: Any) -> Callable:
    """It takes as long to compile as the lives do, so it is apart from them, and all learners share it."""
    return jit_for(device, partial(summarise, states))


def _sample(lives: Lives, count: int) -> dict[str, np.ndarray]:
    """The first pigeons' whole lives, with pigeons on the first axis, and states and actions counted from 1."""
    state, probabilities, action, observables = jax.device_get(lives.history)
    series = {"states": state + 1, "actions": action + 1, "probabilities": probabilities, **observables}
    sample = {name: values[:, :count].swapaxes(0, 1).copy() for name, values in series.items()}
    sample["entropy"] = np.asarray(jax.jit(entropy)(sample["probabilities"]))
    return sample | {name: np.array(weights)[:count] for name, weights in lives.weights.items()}
