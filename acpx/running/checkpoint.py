"""A search under way, and its passage to and from a record."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import numpy as np

from acpx.core.controller import Shapes, pack
from acpx.core.keys import CHOOSING, key_words, without_keys
from acpx.core.rollout import Occlusion
from acpx.core.task import options
from acpx.running.ancestry import Kept, as_arrays, from_arrays, pruned
from acpx.running.program import Chunk, Program
from acpx.scoring.reference import success_of, weights_of
from acpx.search.generation import Metrics, Search
from acpx.settings.errors import InputError
from acpx.settings.registry import ROBOTS
from acpx.settings.runs import Run
from acpx.settings.spec import TARGET
from acpx.store.evidence import Probe
from acpx.store.record import Record, versions

ROUNDING = 3e-7


def check_weight_names(shapes: Shapes) -> None:
    """Weights are stored under their own names, so these must be free."""
    for name in shapes:
        if not name.isidentifier() or name in ("meta", "file", "allow_pickle") or name.startswith("history_"):
            raise InputError(f"agent.controller: weights cannot be stored under the name {name!r}: rename them")


def named_leaves(search: Search) -> dict[str, Any]:
    """Under names such as `search.optimiser.genomes`."""
    leaves = jax.tree.leaves_with_path(search)
    return {f"search.{jax.tree_util.keystr(path, simple=True, separator='.')}": leaf for path, leaf in leaves}


@dataclass
class ActiveRun:
    """A run and all that it runs with. `search` is as of the last save; `history` is up to date."""

    run: Run
    program: Program
    occlusion: Occlusion
    rates: dict[str, np.float32]
    probes: dict[str, Probe]
    target: float | None = None
    reached: bool = False
    search: Search | None = None
    history: list[Metrics] = field(default_factory=list)
    done: int = 0
    devices: list[str] = field(default_factory=list)
    ancestry: list[Kept] = field(default_factory=list)

    @property
    def left(self) -> int:
        return 0 if self.reached else max(self.run.length - self.done, 0)

    def reaches(self, fitness: float) -> bool:
        return bool(fitness >= self._threshold)

    @property
    def _threshold(self) -> np.float32:
        """Just below the target: in float32, a mean can fall short of the fraction that it stands for."""
        return np.float32(np.inf if self.target is None else self.target - ROUNDING * abs(self.target))

    def as_asked(self, record: Record) -> Record:
        """Its stored record, under the length and the target that are asked of it now."""
        reached = self.reaches(record.search_success)
        length = max(self.run.length, record.run.length if reached else 0)
        run = replace(record.run, length=length)
        if run.settings.get(TARGET) == (target := self.run.settings[TARGET]) and reached == record.reached:
            return replace(record, run=run)
        facts = {**record.facts, "reached": self.target if reached else None}
        return replace(record, run=replace(run, settings={**run.settings, TARGET: target}), facts=facts)

    def went_past_the_target(self, record: Record) -> bool:
        """Whether the stored run may have gone on where this one would have ended."""
        return self.reaches(record.search_success) and not (record.reached and record.facts["reached"] <= self.target)

    def chunk(self, length: int) -> Chunk:
        """It ends at the next generation that is to be kept, if not before."""
        if every := self.program.search.lineage:
            length = min(length, every - self.done % every)
        words = key_words(self.run.identity)
        return Chunk(words, self.occlusion, self.rates, np.minimum(length, self.left), np.array(self._threshold))

    def resumed(self, record: Record | None) -> "ActiveRun":
        """A copy that goes on from the record. Without one, its search is still to begin."""
        if record is None:
            return replace(self, history=[])
        layout = jax.eval_shape(without_keys, self.program.layout)
        arrays = record.arrays if "search.generation" in record.arrays else self._named_afresh(record, layout)
        wanted = named_leaves(layout)
        found = {name: arrays.get(name, np.empty(0)) for name in wanted}
        if any((found[name].shape, found[name].dtype) != (like.shape, like.dtype) for name, like in wanted.items()):
            raise InputError(
                f"{self.run.name} cannot go on: its optimiser's state has changed form. Use another folder."
            )
        search = jax.tree.unflatten(jax.tree.structure(layout), found.values())
        history = [Metrics(record.arrays["history_best"], record.arrays["history_mean"])]
        run = replace(self.run, variant=record.run.variant)
        kept = from_arrays(arrays, every, record.done) if (every := self.program.search.lineage) else []
        so_far = {"done": record.done, "reached": record.reached, "devices": record.facts["devices"]}
        return replace(self, run=run, search=search, history=history, ancestry=kept, **so_far)

    def _named_afresh(self, record: Record, layout: Search) -> Mapping[str, np.ndarray]:
        """Format 1 numbered the arrays: the generation, the optimiser's, two for restarts, and two for the champion."""
        count = sum(name.removeprefix("search_").isdigit() for name in record.arrays)
        generation, *state, champion, fitness = (record.arrays[f"search_{index}"] for index in range(count))
        attempt: list[Any] = [np.float32(-np.inf), np.int32(0)]
        if self.program.search.restart_after:
            state, attempt = state[:-2], state[-2:]
        if options((agent := self.program.agent).task).random:  # The state's champion was only the luckiest.
            champion = pack(record.weights, agent.shapes)
            fitness = np.array(
                success_of(agent, record.weights, self.occlusion, self.run.identity, CHOOSING), np.float32
            )
        leaves: list[Any] = [
            generation,
            *state,
            champion,
            np.nan_to_num(fitness, nan=-np.inf),
            *attempt,
            np.int32(0),
            np.int32(0),
        ]
        names = named_leaves(layout)
        return dict(zip(names, leaves, strict=True)) if len(names) == len(leaves) else {}

    def checkpoint(self) -> Record:
        """Its record, with the search's own figure for the champion's success. That takes no time."""
        assert self.search is not None
        search, device = self.search, self.program.devices[0].device_kind
        weights = weights_of(self.program.agent, np.asarray(search.champion))
        history = Metrics(*map(np.concatenate, zip(*self.history, strict=True)))
        found = float(search.champion_fitness)
        facts = {
            "success": found if np.isfinite(found) else None,
            "confirmed": False,
            "search_success": found if np.isfinite(found) else None,
            "reached": self.target if self.reached else None,
            "restarts": int(search.restarts),
            "breakdowns": int(search.breakdowns),
            "trials": self.program.trials,
            "weights": list(weights),
            "probes": self.probes,
            "versions": versions(),
            "devices": list(dict.fromkeys([*self.devices, device])),
        }
        arrays = {**weights, "history_best": history.best, "history_mean": history.mean, **named_leaves(search)}
        arrays |= as_arrays(pruned(self.ancestry, search.descent)) if search.descent else {}
        return Record(ROBOTS.name, self.run, self.done, facts, arrays)

    def confirmed(self, record: Record) -> Record:
        """The record with the reference's figures: the success, and the search's own score worked out again."""
        agent = self.program.agent
        arguments = agent, record.weights, self.occlusion, self.run.identity
        success = success_of(*arguments)
        again = success_of(*arguments, CHOOSING) if options(agent.task).random or agent != agent.plain else success
        figures = {
            name: None if np.isnan(value) else value
            for name, value in (("success", success), ("search_success_again", again))
        }
        return replace(record, facts={**record.facts, **figures, "confirmed": True})
