"""Advancing a batch of runs that share a program, and saving them on the way."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from acpx.core.task import options
from acpx.running.ancestry import extended
from acpx.running.checkpoint import ActiveRun
from acpx.running.program import Chunk
from acpx.running.progress import Progress
from acpx.scoring.reference import success_of, weights_of
from acpx.search.generation import Metrics
from acpx.search.loop import LONGEST_CHUNK
from acpx.store.folder import SECONDS_BETWEEN_SAVES, Store

SECONDS_A_CHUNK = 0.25
SLOW_TO_CONFIRM = 100_000
"""Trials x steps."""


def stacked(trees: Sequence[Any], devices: int) -> Any:
    """Runs on a leading axis, padded with copies of the last, so that each device has as many."""
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees, *[trees[-1]] * (-len(trees) % devices))


def chunk_of(batch: Sequence[ActiveRun], length: int) -> Chunk:
    return stacked([each.chunk(length) for each in batch], len(batch[0].program.devices))


def one_of(searches: Any, index: int) -> Any:
    return jax.tree.map(lambda leaf: np.array(leaf[index]), searches)


def first_searches(batch: Sequence[ActiveRun], planted: Sequence[np.ndarray] | None = None) -> Any:
    """The stack of their searches. Those that have none begin, all in one call."""
    program = batch[0].program
    searches = [each.search for each in batch]
    if any(search is None for search in searches):
        fresh = program.first_searches(chunk_of(batch, 0), stacked(planted, len(program.devices)) if planted else None)
        searches = [search or one_of(fresh, index) for index, search in enumerate(searches)]
    return stacked(searches, len(program.devices))


def advance(batch: Sequence[ActiveRun], searches: Any, store: Store, progress: Progress, stop: threading.Event) -> None:
    """Run chunks until every run is done, or `stop` is set. Another thread saves, so that no device waits for that."""
    length, last_save = 1, time.monotonic()
    saves: list[Future] = []
    with ThreadPoolExecutor(1, "acpx") as saver:
        if batch[0].program.batched:
            saves.append(saver.submit(_prepare_to_save, batch[0]))
        while any(each.left for each in batch):
            _keep_ancestors(batch, searches)
            chunk, started = chunk_of(batch, length), time.monotonic()
            searches, metrics = batch[0].program.advance(chunk, searches)
            now, stopping = time.monotonic(), stop.is_set()
            length = int(np.clip(length * SECONDS_A_CHUNK / max(now - started, 1e-6), 1, LONGEST_CHUNK))
            due = stopping or now - last_save > SECONDS_BETWEEN_SAVES
            last_save, on_host = now if due else last_save, None
            generations, champions = jax.device_get((searches.generation, searches.champion_fitness))
            for index, each in enumerate(batch):
                if not (ran := int(generations[index]) - each.done):
                    continue
                each.history.append(Metrics(*(rows[index, :ran].copy() for rows in metrics)))
                each.done, each.reached = each.done + ran, each.reaches(champions[index])
                spared = each.run.length - each.done if each.reached else 0
                progress.report(done=ran, skipped=spared, best=float(each.history[-1].best[-1]))
                if due or not each.left:
                    on_host = on_host or jax.device_get(searches)
                    snapshot = replace(each, search=one_of(on_host, index), history=each.history[:])
                    saves.append(saver.submit(save, snapshot, store, progress, stop))
            while saves and (saves[0].done() or stopping):
                saves.pop(0).result()
            if stopping:
                return
    for each_save in saves:
        each_save.result()


def _keep_ancestors(batch: Sequence[ActiveRun], searches: Any) -> None:
    """Of the runs that have come to a generation which is to be kept."""
    every = batch[0].program.search.lineage
    if due := [index for index, each in enumerate(batch) if every and each.left and each.done % every == 0]:
        populations, descents = batch[0].program.populations(searches), jax.device_get(searches.descent)
        for index, each in ((index, batch[index]) for index in due):
            each.ancestry = extended(each.ancestry, each.done, populations[index], one_of(descents, index))


def _prepare_to_save(active: ActiveRun) -> None:
    """Compile the reference while the search compiles and runs."""
    agent = active.program.agent
    success_of(agent, weights_of(agent, np.zeros(agent.encoding.genes)), active.occlusion, active.run.identity)


def save(active: ActiveRun, store: Store, progress: Progress, stop: threading.Event) -> None:
    """A finished run's champion is scored by the reference. Where that could take long, the checkpoint goes first."""
    with jax.enable_x64(False):
        record, task = active.checkpoint(), active.program.agent.task
        slow = options(task).random or active.program.trials * task.steps > SLOW_TO_CONFIRM
        if active.left or slow or stop.is_set():
            store.write(record)
        if not active.left and not stop.is_set():
            store.write(active.confirmed(record))
            progress.report(finished=1)
