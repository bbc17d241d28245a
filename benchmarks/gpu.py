"""Check and time acpx on this machine's GPUs, beside the yardstick: `python -m benchmarks.gpu`.

It needs acpx[cuda,evosax]. Each figure is printed as soon as it is known, and what would start after four minutes is
left out, so that it ends within five.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import acpx
from acpx.running.batch import chunk_of, first_searches
from acpx.running.machine import describe, find_devices, is_one_cpu
from acpx.scoring.choice import agreement_with_reference, checked_scorer, why_no_kernel
from acpx.scoring.gpu import GPUScorer
from benchmarks.programs import batches_of
from benchmarks.study import GENERATIONS, REPEATS, TIMES, acpx_seconds, yardstick_seconds
from benchmarks.timing import fastest

LAST_START = 240
"""Seconds."""
Findings = Iterator[tuple[str, Any]]
"""What was found: a figure, or whether a check passed."""


def whole_study(name: str, scratch: Path, device: str, generations: int) -> Findings:
    yield (
        f"acpx evolve {name}, s",
        acpx_seconds(name, scratch / name, "--device", device, "--generations", str(generations)),
    )


def champions(name: str, scratch: Path) -> Findings:
    """The search's float32 scores come from the GPU, and each champion's success from float64 on the CPU."""
    study = acpx.load(scratch / name)
    runs = study.summary.merge(study.histories().groupby("run")["best"].max(), on="run")
    ceilings = acpx.ceilings().set_index("occlusion")["any_robot"][runs["occlusion"]].to_numpy() / 80
    confirmed = np.isclose(runs["success"], runs["best"]).mean()
    yield f"{name}: mean success", runs["success"].mean()
    yield f"{name}: the reference confirms 99% of the champions ({confirmed:.1%})", bool(confirmed >= 0.99)
    yield f"{name}: no run beats its ceiling", bool((runs["success"] <= ceilings + 1e-9).all())


def a_generation(label: str, config: str, settings: dict[str, Any], device: str, in_kernel: bool = True) -> Findings:
    """Of 50 runs of `rnn` with feedback `always`."""
    devices = find_devices(device)
    batch = batches_of(config, {"agent.controller": "rnn", "agent.feedback": "always", **settings}, devices)[0]
    batch = batch[:1] if is_one_cpu(devices) else batch
    agent, length = batch[0].program.agent, 16 if is_one_cpu(devices) else 1024
    scorer, fallback = checked_scorer(agent, devices[0]) if in_kernel else (GPUScorer(agent, False), None)
    if in_kernel:
        reason = fallback or why_no_kernel(agent, devices[0])
        detail = reason or f"{agreement_with_reference(scorer, devices[0]):.2%} of trials agree"
        yield (
            f"{label}: the kernel is used ({detail})",
            not reason,
        )
    program = replace(batch[0].program, scorer=scorer) if batch[0].program.batched else batch[0].program
    run = partial(program.advance, chunk_of(batch, length), first_searches(batch))
    yield f"{label}: microseconds a generation", 1e6 * fastest(run, rounds=3)[0] / length


def others(scratch: Path, device: str) -> Findings:
    one: dict[str, Any] = {"feedback": "always", "quiet": True}
    acpx.evolve(**one, generations=100, out=scratch / "moved", device=device)
    moved = acpx.evolve(**one, generations=200, out=scratch / "moved", device="cpu")
    yield "a study goes on from the GPU on the CPU", len(moved.histories()) == 5 * 200
    yield (
        "es learns",
        bool(acpx.evolve(**one, generations=200, algorithm="es", device=device).summary["success"].min() > 0.55),
    )
    flock = partial(acpx.pigeon, model="cpacm", pigeons=100_000, device=device, quiet=True)
    yield "99% of curious pigeons settle", bool(flock().table["settled"].item() >= 0.99)
    yield "million pigeon-steps a second", 100 / fastest(flock, rounds=1)[0]


def yardstick(generations: int) -> Findings:
    runs = [[occlusion for occlusion in TIMES for _ in range(REPEATS)]]
    yield "the yardstick's paper study, s (scaled)", yardstick_seconds(runs, max(generations // 100, 2))


def main(device: str = "gpu", generations: int = GENERATIONS) -> None:
    """The arguments let the benchmark itself be tried, briefly, on a CPU."""
    started, failed = time.monotonic(), False
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        stages: list[Callable[[], Findings]] = [
            # The commands come first: once JAX starts in this process, it holds most of the GPU's memory.
            *(partial(whole_study, name, scratch, device, generations) for name in ("paper", "strongest")),
            lambda: iter([("on", describe(find_devices(device)))]),
            *(partial(champions, name, scratch) for name in ("paper", "strongest")),
            partial(a_generation, "ga", "paper", {}, device),
            partial(a_generation, "ga, scalars in XLA", "paper", {}, device, in_kernel=False),
            partial(a_generation, "strongest", "strongest", {}, device),
            partial(a_generation, "noise", "paper", {"task.noise": 0.01}, device),
            partial(yardstick, generations),
            partial(others, scratch, device),
        ]
        for number, stage in enumerate(stages):
            if time.monotonic() - started > LAST_START:
                sys.exit(f"Out of time: the last {len(stages) - number} stages are left out.")
            for name, found in stage():
                failed |= found is False
                shown = (
                    "ok"
                    if found is True
                    else "FAILED"
                    if found is False
                    else f"{found:,.4g}"
                    if isinstance(found, float)
                    else found
                )
                print(f"{name}: {shown}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
