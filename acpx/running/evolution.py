"""Evolving a list of runs: on a CPU each on a core of its own, on GPUs in batches."""

import itertools
import logging
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from acpx.core.agent import Agent
from acpx.core.task import options
from acpx.core.tracing import calling, original
from acpx.running.assembly import Assembler, blaming, occlusion_of
from acpx.running.batch import advance, first_searches, save
from acpx.running.checkpoint import ActiveRun, check_weight_names
from acpx.running.machine import core_count, is_one_cpu, lapack_on_one_core, memory_of, require_memory
from acpx.running.probes import probes_of
from acpx.running.program import Program, split_rates
from acpx.running.progress import Progress
from acpx.running.workers import work_through
from acpx.scoring.choice import why_no_kernel
from acpx.scoring.compiler import cpu
from acpx.scoring.cpu import CPUScorer
from acpx.scoring.gpu import TILE_BYTES
from acpx.scoring.reference import success_of
from acpx.settings.errors import InputError, ProtocolError
from acpx.settings.runs import Request, Run
from acpx.settings.section import show
from acpx.settings.spec import TARGET, Spec
from acpx.store.evidence import differ_materially, differing_parts
from acpx.store.folder import Store, edited
from acpx.store.record import Record

log = logging.getLogger("acpx")
MOST_CLAIMS = 512
"""Each run that is worked on holds its lock file open, and a process may usually open 1,024 files."""
MOST_AT_ONCE = 16
"""Programs that take turns on the cores, or share the GPUs."""
HISTORY_BYTES = 8
"""For each generation."""


class Evolution:
    """The `Work` of a study of robots."""

    def __init__(self, request: Request, devices: list[Any], in_memory: bool = False) -> None:
        self._devices, self._start = devices, request.start
        self._assembler = Assembler(
            {run.settings[key]: part for run in request.runs for key, part in run.parts.items()}
        )
        self._programs: dict[Program, Program] = {}
        self._by_spec: dict[Spec, ActiveRun] = {}
        self.batches: dict[Program, list[ActiveRun]] = {}
        with jax.enable_x64(False), jax.default_device(cpu()):
            for run in request.runs:
                active = self._active(run)
                self.batches.setdefault(active.program, []).append(active)
                if self._start:
                    self._start.check_against(run, active.program.agent.shapes, active.program.agent.encoding.genes)
        if any(spec.search.target and each.target is None for spec, each in self._by_spec.items()):
            log.warning("%s = ceiling: where acpx can prove none, the runs go on to their last generation.", TARGET)
        if in_memory:
            needed = HISTORY_BYTES * sum(run.length for run in request.runs)
            require_memory(needed, cpu(), "keeping this many generations in memory, without a folder,")

    def _active(self, run: Run) -> ActiveRun:
        if (spec := run.spec) not in self._by_spec:
            agent, whole = self._assembler.agent(spec), self._assembler.optimiser(spec)
            (optimiser, rates), occlusion = split_rates(whole), occlusion_of(spec, agent)
            scorer = CPUScorer.of(agent, range(*occlusion)) if is_one_cpu(self._devices) else None
            program = Program(
                agent, optimiser, spec.search.model_copy(update={"target": None}), tuple(self._devices), scorer
            )
            if program not in self._programs:
                self._check(self._programs.setdefault(program, program), run)
            try:
                probes = probes_of(agent, whole)
            except ProtocolError as error:
                raise ProtocolError(
                    f"{' or '.join(str(part) for part in spec.parts if ':' in part.name)}: {error}"
                ) from None
            target = _ceiling(spec, agent) if spec.search.target == "ceiling" else spec.search.target
            self._by_spec[spec] = ActiveRun(run, self._programs[program], occlusion, rates, probes, target)
        return replace(self._by_spec[spec], run=run)

    def _check(self, program: Program, run: Run) -> None:
        agent = program.agent
        check_weight_names(agent.shapes)
        if program.search.lineage and not hasattr(program.optimiser, "parents"):
            raise InputError(f"search.lineage: {run.spec.algorithm.name} does not say which genome is whose parent")
        with blaming(run.spec.algorithm), calling("starting it"):
            needed = program.bytes_per_run
        sizes = program.search.population, agent.encoding.genes, program.trials
        what = "a run of {:,} genomes x {:,} genes x {:,} trials".format(*sizes)
        require_memory(needed, self._devices[0], f"{what} (search.population)")

    @property
    def method(self) -> str:
        agents = dict.fromkeys(program.agent for program in self.batches)
        if is_one_cpu(self._devices):
            return "scored by the CPU path"
        with jax.enable_x64(False), jax.default_device(cpu()):
            reasons = [reason for agent in agents if (reason := why_no_kernel(agent, self._devices[0]))]
        if not reasons:
            return "scored in one GPU kernel"
        return f"{'partly ' if len(reasons) < len(agents) else ''}scored as scalars in XLA ({reasons[0]})"

    def check_against(self, stored: Sequence[Record]) -> None:
        """A run of format 1 has no probes. It goes on if its champion still gets its score."""
        records = {record.run.name: record for record in stored}
        for active in itertools.chain(*self.batches.values()):
            if (record := records.get(active.run.name)) is None:
                continue
            if (had := record.run.spec.search.lineage) != active.program.search.lineage:
                raise InputError(
                    f"{record.path} was evolved with search.lineage = {show(had)}, which cannot change on the way. "
                    "Keep to that, or give another folder with --out."
                )
            if active.went_past_the_target(record):
                raise InputError(
                    f"{record.path} has already gone past {TARGET} = {show(active.run.settings[TARGET])}. "
                    "Raise or drop the target, or give another folder with --out."
                )
            if not active.probes:
                continue
            if "probes" in record.facts:
                changed = differing_parts(record.facts, {"probes": active.probes})
            else:
                changed = [] if _gets_its_score(active, record) else list(active.probes)
            if changed:
                raise edited(record, changed)

    def run(self, store: Store, progress: Progress) -> None:
        """Several programs are at work at once. So they compile side by side, and while one saves, a GPU has others."""
        room, groups = memory_of(self._devices[0]) // 2, list(self.batches.values())
        largest = max((program.bytes_per_run for program in self.batches), default=1)
        if is_one_cpu(self._devices):
            # Programs take turns, so that cores compile different ones, and the pace is even enough to tell the time.
            windows = (groups[first : first + MOST_AT_ONCE] for first in range(0, len(groups), MOST_AT_ONCE))
            batches = [[run] for window in windows for turn in itertools.zip_longest(*window) for run in turn if run]
            workers = min(core_count(), max(room // largest, 1))
        else:
            workers = int(np.clip(room // (largest + TILE_BYTES), 1, max(min(len(groups), MOST_AT_ONCE), 1)))
            batches = []
            for program, runs in self.batches.items():
                fitting = max((room // workers - TILE_BYTES) // program.bytes_per_run, 1) * len(self._devices)
                count = -(-len(runs) // min(fitting, MOST_CLAIMS // workers))
                batches += [runs[first::count] for first in range(count)]

        def work(batch: list[ActiveRun], stop: threading.Event) -> list[ActiveRun] | None:
            with ExitStack() as locks, jax.enable_x64(False), jax.default_device(self._devices[0]):
                claimed = [locks.enter_context(store.claim(each.run)) for each in batch]
                if going := self._resume(list(itertools.compress(batch, claimed)), store, progress, stop):
                    planted = self._start and [self._start.stock_for(each.run).genomes for each in going]
                    advance(going, first_searches(going, planted), store, progress, stop)
            return [each for each, ours in zip(batch, claimed, strict=True) if not ours] or None

        with lapack_on_one_core():
            work_through(batches, work, workers)

    def _resume(
        self, batch: list[ActiveRun], store: Store, progress: Progress, stop: threading.Event
    ) -> list[ActiveRun]:
        """Those that have generations to go."""
        going = []
        for each in batch:
            stored = store.read(each.run)
            if record := stored and each.as_asked(stored):
                if record.finished and (record.run.settings, record.allowed) != (stored.run.settings, stored.allowed):
                    store.write(record)
                skipped = min(record.allowed, each.run.length)
                progress.report(skipped=skipped, finished=record.finished, best=record.success)
            if record and record.finished:
                continue
            if (active := each.resumed(record)).left:
                going.append(active)
            else:
                save(active, store, progress, stop)
        return going


def _ceiling(spec: Spec, agent: Agent) -> float | None:
    """A built-in task may prove one. It binds the task's own score, and a search under controls goes by another."""
    prove = getattr(agent.task, "ceiling", None)
    return prove(spec) if prove and agent == agent.plain else None


def _gets_its_score(active: ActiveRun, record: Record) -> bool:
    """Format 1 traced the parts afresh in float64. A champion can feel the last bits of a constant, so try both."""
    agent, weights = active.program.agent, record.whole().weights
    share = 0.05 if options(agent.task).random else 1e-4

    def agrees(agent: Agent) -> bool:
        return not differ_materially(
            success_of(agent, weights, active.occlusion, active.run.identity), record.success, share
        )

    if agrees(agent):
        return True
    with suppress(TypeError):  # Its state does not keep its types in float64.
        return agrees(replace(agent, task=original(agent.task), controller=original(agent.controller)))
    return False
