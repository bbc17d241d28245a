"""A study's shards as a Slurm job array, through submitit."""

import logging
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import acpx
from acpx.settings.errors import InputError, JobsFailed
from acpx.settings.slurm import Shard, SlurmSettings

log = logging.getLogger("acpx")
MOST_TIMEOUTS = 1000
"""Each job saves as it goes, so running out of time is no reason to give up."""
LOCAL_MINUTES = 10 * 365 * 24 * 60
"""On this machine a job has no time limit: submitit would queue it again only a few times."""
ENDED = (
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "REVOKED",
    "TIMEOUT",
)


class _Job:
    """When it is pre-empted or runs out of time, submitit queues what `checkpoint` returns: the same call, which goes
    on from the run files."""

    def __init__(self, work: Callable[[Shard], object]) -> None:
        self.work = work

    def __call__(self, shard: Shard) -> None:
        self.work(shard)

    def checkpoint(self, shard: Shard) -> Any:
        return require_submitit().helpers.DelayedSubmission(self, shard)


def require_submitit() -> Any:
    try:
        import submitit
    except ImportError:
        raise InputError('--slurm needs submitit: in the checkout, pip install ".[slurm]"') from None
    return submitit


def run_array(
    work: Callable[[Shard], object], count: int, settings: SlurmSettings, logs: Path, folders: Sequence[Path]
) -> None:
    """Call `work` on each of `count` shards, in a job of its own, and wait for them all.

    The jobs look for the user's parts in `folders`.
    """
    submitit = require_submitit()
    local = settings.local or not shutil.which("sbatch")
    executor = submitit.AutoExecutor(logs, "local" if local else "slurm", slurm_max_num_timeout=MOST_TIMEOUTS)
    asked = {
        "timeout_min": LOCAL_MINUTES if local else settings.time,
        "cpus_per_task": settings.cpus,
        "gpus_per_node": settings.gpus or None,
        "mem_gb": settings.memory,
        "slurm_partition": settings.partition,
        "slurm_account": settings.account,
    }
    executor.update_parameters(name="acpx", **{name: value for name, value in asked.items() if value is not None})
    try:
        with submitit.helpers.environment_variables(PYTHONPATH=os.pathsep.join(map(str, _import_path(folders)))):
            jobs = executor.map_array(_Job(work), [Shard(first, count) for first in range(count)])
    except submitit.core.utils.FailedJobError as refusal:
        raise InputError(f"Slurm refused the jobs; check the settings under [slurm]. {refusal}") from None
    if local:
        log.info("Running %d jobs on this machine%s.", count, "" if settings.local else ", which has no sbatch")
    else:
        log.info("Submitted job array %s. It goes on if you stop waiting.", jobs[0].job_id.partition("_")[0])
        _watch_until_ended(jobs)
    failed = 0
    for number, job in enumerate(submitit.helpers.as_completed(jobs, poll_frequency=1), start=1):
        failure = job.exception()
        failed += failure is not None
        log.info("Job %s %s (%d of %d).", job.job_id, "failed" if failure else "is done", number, count)
    if failed:
        raise JobsFailed(f"{failed} of {count} jobs failed: see {logs}")


def _watch_until_ended(jobs: Sequence[Any]) -> None:
    """submitit takes a job for done in any state that it does not know, such as SUSPENDED, and asks no more of it."""
    from submitit.slurm.slurm import SlurmInfoWatcher

    class Watcher(SlurmInfoWatcher):
        def is_done(self, job_id: str, mode: str = "standard") -> bool:
            return self.get_state(job_id, mode).upper().startswith(ENDED)

    watcher = Watcher(delay_s=600)
    for job in jobs:
        job.watcher = watcher
        watcher.register_job(job.job_id)


def _import_path(folders: Sequence[Path]) -> list[Path | str]:
    """A job starts afresh, and acpx may be running from a checkout that is not installed."""
    return [Path(acpx.__file__).parents[1], *folders, *filter(None, [os.environ.get("PYTHONPATH")])]
