"""What acpx assumes of Slurm, file systems, containers and JAX's back ends, on imitations of them."""

import dataclasses
import errno
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from builders import ROOT, evolve

import acpx
from acpx.running import machine, slurm
from acpx.running.cgroups import memory_limits
from acpx.settings.slurm import SlurmSettings
from acpx.store.folder import Folder

pytestmark = pytest.mark.usefixtures("no_report")
unix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and flock")


@unix
def test_a_suspended_job_is_waited_for_and_a_cancelled_one_is_not(tmp_path, monkeypatch):
    import submitit

    states = ["SUSPENDED", "REQUEUE_HOLD", "RUNNING", "CANCELLED by 7"]
    job = submitit.SlurmJob(tmp_path, "1_0")

    def sacct(*_, **__):
        return f"JobID|State|NodeList\n1_0|{states.pop(0)}|node"

    def as_completed(jobs, **_):
        for _ in range(4):
            job.watcher.update()
            assert job.done() == (not states)
        return []

    monkeypatch.setattr(slurm.shutil, "which", lambda name: name)
    monkeypatch.setattr(submitit.AutoExecutor, "map_array", lambda *_: [job])
    monkeypatch.setattr(submitit.helpers, "as_completed", as_completed)
    monkeypatch.setattr(subprocess, "check_output", sacct)
    slurm.run_array(print, 1, SlurmSettings(), tmp_path, [])
    assert not states


@unix
def test_a_local_job_does_not_run_out_of_time(tmp_path, monkeypatch):
    asked = {}

    def start_controller(**keywords):
        asked.update(keywords)
        raise InterruptedError

    monkeypatch.setattr("submitit.local.local.start_controller", start_controller)
    with pytest.raises(InterruptedError):
        slurm.run_array(print, 1, SlurmSettings(local=True, time=3), tmp_path, [])
    assert asked["timeout_min"] > 365 * 24 * 60


@unix
def test_a_file_system_without_flock_is_refused(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", flock)
    with pytest.raises(acpx.InputError, match="no flock"):
        evolve(out=tmp_path)


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": 4000}),
        ("0::/slurm/job/step", {"slurm/job/step/memory.max": "max", "slurm/job/memory.max": 4000}),
        ("5:cpu:/\n4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 4000}),
    ],
)
def test_a_control_groups_memory_limit_is_found(groups, files, tmp_path):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert list(memory_limits(tmp_path)) == [4000]
    assert list(memory_limits(tmp_path / "no-linux")) == []


def test_a_run_must_fit_within_that_limit(monkeypatch):
    monkeypatch.setattr(machine, "memory_limits", lambda: [1000])
    with pytest.raises(acpx.InputError, match="GB"):
        evolve(device="cpu")


def test_a_reader_that_holds_a_file_delays_a_study_and_does_not_stop_it(tmp_path, monkeypatch, caplog):
    replace, refusals = os.replace, {".npz": 2, ".csv": 10**9}

    def as_on_windows(draft, path):
        if refusals.get(suffix := os.path.splitext(path)[1]):
            refusals[suffix] -= 1
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(draft, path)

    monkeypatch.setattr(os, "replace", as_on_windows)
    monkeypatch.setattr("acpx.store.files.SECONDS_FOR_READERS", 0.2)
    assert evolve(out=tmp_path).finished
    assert "summary.csv is not" in caplog.text
    refusals[".npz"] = 10**9
    (record,) = Folder(tmp_path).records()
    Folder(tmp_path).write(dataclasses.replace(record, done=1))
    assert "could not be saved this time" in caplog.text


def test_a_command_for_the_cpu_hides_the_gpus_from_jax(command, monkeypatch):
    seen = []

    def request(*_):
        seen.append(os.environ["JAX_PLATFORMS"])
        return SimpleNamespace(runs=[])

    monkeypatch.setenv("JAX_PLATFORMS", "cuda")
    monkeypatch.setattr("acpx.api.request.request", request)
    command("evolve", "--device", "cpu", "--dry-run")
    command("evolve", "--dry-run")
    assert seen == ["cpu", "cuda"]


def test_jax_has_a_cpu_even_if_it_was_told_to_use_only_cuda():
    code = "from acpx.running.machine import find_devices; print(find_devices('cpu')[0].platform)"
    environment = os.environ | {"JAX_PLATFORMS": "cuda"}
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment, text=True) == "cpu\n"
