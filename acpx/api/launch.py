"""Carrying out a request of any kind: here, as one shard, or on Slurm."""

from functools import partial
from typing import Any

from acpx.api.request import Source
from acpx.running.machine import describe, find_devices
from acpx.running.progress import Progress
from acpx.running.slurm import require_submitit, run_array
from acpx.running.work import Work
from acpx.settings.errors import InputError
from acpx.settings.parts import Parts
from acpx.settings.registry import Kind, imported
from acpx.settings.runs import Request, Run
from acpx.settings.section import read_section
from acpx.settings.slurm import MOST_JOBS, Shard, SlurmSettings
from acpx.store.folder import Folder, Memory, Store


def launch(
    kind: Kind,
    request: Request,
    out: Source,
    device: str | None,
    shard: Shard | None = None,
    jobs: int | None = None,
    quiet: bool = False,
) -> Any:
    """The study of the runs that were asked for."""
    if (shard or jobs is not None) and not out:
        raise InputError("shard and slurm need a results folder: give out")
    if jobs is not None and (shard or not 1 <= jobs <= MOST_JOBS):
        raise InputError(f"--slurm {jobs}: should be 1 to {MOST_JOBS:,} jobs, and cannot go with --shard")
    store: Store = Folder(out) if out else Memory()
    if isinstance(store, Folder):
        if request.start and request.start.folder == store.path.resolve():
            raise InputError(f"{out} is the folder to start from, and must stay as it is: give another with --out")
        request = request._replace(runs=store.named_here(request.runs))
    runs = request.runs[shard.first :: shard.of] if shard else request.runs
    devices = find_devices("cpu" if jobs else device)  # The machine that submits jobs seldom has their GPUs.
    work: Work = imported(kind.work)(request._replace(runs=runs), devices, in_memory=not out)
    if jobs:
        require_submitit()
    if isinstance(store, Folder):
        work.check_against(store.create(kind.name))
        store.announce(request.config, request.runs, request.start)
    if jobs and isinstance(store, Folder):
        settings = read_section(SlurmSettings, "slurm", request.config.values)
        job = partial(
            launch, kind, request, store.path.resolve(), device or ("gpu" if settings.gpus else "cpu"), quiet=quiet
        )
        run_array(job, min(jobs, len(runs)), settings, store.path / "slurm", request.config.parts.folders)
    else:
        where = ", ".join(filter(None, [describe(devices), work.method]))
        with Progress(sum(run.length for run in runs), len(runs), where, quiet) as progress:
            work.run(store, progress)
    return _results(imported(kind.study), request, runs, store, rebuild=not jobs)


def _results(study: Any, request: Request, runs: list[Run], store: Store, rebuild: bool) -> Any:
    if rebuild and isinstance(store, Folder):
        study.rebuild(store, only_if_finished=len(runs) < len(request.runs))  # The last shard writes the report.
    names = {run.name for run in runs}
    records = [record for record in store.records(warn=False) if record.run.name in names]
    classes = {run.settings[key]: part for run in runs for key, part in run.parts.items()}
    folder = store.path if isinstance(store, Folder) else None
    return study(records, folder, len(names) - len(records), Parts(classes), request.config, request.start)
