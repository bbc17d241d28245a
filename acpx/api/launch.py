"""Carrying out a request: here, as one shard, or on Slurm."""

from functools import partial
from typing import Any, TypeVar

import jax

from acpx.api.pigeon_study import PigeonStudy
from acpx.api.request import Request, Source
from acpx.api.study import Study
from acpx.running.checkpoint import sources_of
from acpx.running.evolution import Evolution
from acpx.running.folder import Folder, Memory, Store
from acpx.running.machine import describe, find_devices
from acpx.running.progress import Progress
from acpx.running.record import PIGEONS, ROBOTS
from acpx.running.slurm import require_submitit, run_array
from acpx.settings.errors import InputError
from acpx.settings.parts import Parts
from acpx.settings.runs import Run
from acpx.settings.section import read_section
from acpx.settings.slurm import MOST_JOBS, Shard, SlurmSettings

Kind = TypeVar("Kind", Study, PigeonStudy)


def launch_robots(
    request: Request, out: Source, device: str | None, shard: Shard | None, jobs: int | None, quiet: bool
) -> Study:
    if (shard or jobs is not None) and not out:
        raise InputError("shard and slurm need a results folder: give out")
    if jobs is not None and (shard or not 1 <= jobs <= MOST_JOBS):
        raise InputError(f"--slurm {jobs}: should be 1 to {MOST_JOBS:,} jobs, and cannot go with --shard")
    request = _named_for(out, request)
    runs = request.runs[shard.first :: shard.of] if shard else request.runs
    # The machine that submits jobs seldom has their GPUs, so it checks the runs on its CPU.
    devices = find_devices("cpu" if jobs else device)
    with jax.default_device(devices[0]):
        evolution = Evolution(runs, devices, request.start.weights if request.start else None)
    if jobs:
        require_submitit()
    if not out:
        evolution.require_room_for_histories()
    store = _prepare(request, out, ROBOTS)
    if jobs and isinstance(store, Folder):
        settings = read_section(SlurmSettings, "slurm", request.config.values)
        job = partial(launch_robots, request, store.path.resolve(), device or ("gpu" if settings.gpus else "cpu"))
        job = partial(job, jobs=None, quiet=quiet)
        run_array(job, min(jobs, len(runs)), settings, store.path / "slurm", request.config.parts.folders)
    else:
        _run(evolution, store, quiet)
    return _results(Study, request, runs, store, rebuild=not jobs)


def launch_pigeons(request: Request, out: Source, device: str | None, quiet: bool) -> PigeonStudy:
    from acpx.running.flocks import Flocks

    request = _named_for(out, request)
    flocks = Flocks(request.runs, find_devices(device))
    store = _prepare(request, out, PIGEONS)
    _run(flocks, store, quiet)
    return _results(PigeonStudy, request, request.runs, store)


def _named_for(out: Source, request: Request) -> Request:
    return request._replace(runs=Folder(out).named_here(request.runs)) if out else request


def _prepare(request: Request, out: Source, kind: str) -> Store:
    if not out:
        return Memory()
    folder = Folder(out)
    folder.create(kind, {run.name: sources_of(run) for run in request.runs})
    folder.announce(request.config, request.runs, request.start)
    return folder


def _run(work: Any, store: Store, quiet: bool) -> None:
    with Progress(sum(run.length for run in work.runs), len(work.runs), describe(work.devices), quiet) as progress:
        work.run(store, progress)


def _results(kind: type[Kind], request: Request, runs: list[Run], store: Store, rebuild: bool = True) -> Kind:
    if rebuild and isinstance(store, Folder):
        kind.rebuild(store, only_if_finished=len(runs) < len(request.runs))  # The last shard writes the report.
    names = {run.name for run in runs}
    records = [record for record in store.records(warn=False) if record.run.name in names]
    classes = {run.settings[key]: part for run in runs for key, part in run.parts.items()}
    folder = store.path if isinstance(store, Folder) else None
    return kind(records, folder, len(names) - len(records), Parts(classes), request.config, request.start)
