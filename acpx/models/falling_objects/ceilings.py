"""Exact ceilings of a falling-object world: the best scores that robots of three kinds can reach.

They are computed from the task's own methods, and kept in the user's cache folder.
"""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock
from platformdirs import user_cache_path

import acpx
from acpx.models.falling_objects.settings import FallingWorld, world_of
from acpx.settings.errors import InputError
from acpx.settings.runs import Run
from acpx.settings.section import dotted, show
from acpx.settings.spec import Spec
from acpx.store.files import write_text

WITHOUT_MEMORY = ("p", "mlp")
MOST_TRIALS, MOST_STEPS = 160, 40
MOST_SETS, QUICK_SETS = 1_000_000, 60_000
MOST_SHARED_MAPS, MOST_MAP_STEPS = 2e7, 5e11
QUICK_MAP_STEPS = 1e9
PAPERS_MEMORYLESS = (70, 78, 71, 72, 73, 65, 65, 55, 48, 40)
"""What the search finds in the paper's world at each occlusion time. It takes a minute, which a report cannot spare."""


class TooLarge(InputError):
    """A world whose ceilings cannot be found in reasonable time."""


def ceilings(spec: Spec, memoryless: bool = False, quick_at: Sequence[int] | None = None) -> pd.DataFrame:
    """The most correct trials at each occlusion time, in the world of a run with this spec.

    `quick_at` asks for just those times, and just the columns that are cached or take a second or two.
    """
    if spec.task.name != "falling_objects" or (world := world_of(spec)).noise:
        raise InputError("ceilings are for the falling-object task, without task.noise")
    normalised, start = spec.mechanisms.normalise, spec.mechanisms.occlusion_start
    quick = quick_at is not None
    times = quick_at or range(world.steps + 1 if start is None else world.steps + 2 - start)
    stretches = [range(first := world.steps - time if start is None else start - 1, first + time) for time in times]
    trials = world.trial_count
    if _is_too_large(world):
        raise TooLarge(
            f"this world has {trials:,} trials of {world.steps:,} steps (task.width, catch, avoid and steps), "
            f"and the limit for ceilings is {MOST_TRIALS} trials of {MOST_STEPS} steps"
        )
    table = pd.DataFrame({"occlusion": times, "trials": trials})
    columns = {"any_robot": (_any_robot, False), "normalised": (_any_robot, normalised)}
    for name, (solve, sees_normalised) in (
        ({"memoryless": (_memoryless, normalised)} if memoryless else {}) | columns
    ).items():
        try:
            table[name] = _cached(solve, world, sees_normalised, stretches, quick)
        except TooLarge:
            if not quick:
                raise
    return table.filter(["occlusion", "trials", *columns, "memoryless"])


def ceiling_of(spec: Spec) -> float:
    """The lowest ceiling that binds this run's robots and takes a second or two to find, as a success."""
    world, rules = world_of(spec), spec.mechanisms
    if _is_too_large(world):
        return 1.0
    solvers = [_any_robot]
    feeds_back = rules.feedback == "always" or (rules.feedback == "during_occlusion" and rules.occlusion)
    if spec.controller.name in WITHOUT_MEMORY and not feeds_back:
        solvers.append(_memoryless)
    normalised, occluded = rules.normalise and rules.feedback != "always", rules.occluded_steps(world.steps)
    found = [_cached(_or_all(solve), world, normalised, [occluded], quick=True)[0] for solve in solvers]
    return min(found) / world.trial_count


def _is_too_large(world: FallingWorld) -> bool:
    return world.trial_count > MOST_TRIALS or world.steps > MOST_STEPS


def world_of_a_study(runs: Sequence[Run]) -> Spec:
    """The spec of any of the runs, if they agree in all that the ceilings depend on."""
    matter = ("task.", "agent.normalise", "agent.occlusion_start")
    for run in runs:
        if differ := [
            key for key, value in run.settings.items() if key.startswith(matter) and value != runs[0].settings.get(key)
        ]:
            raise InputError(f"the study has several worlds, which differ in {differ[0]}: choose one with --set")
    return runs[0].spec


def command_for(spec: Spec) -> str:
    """The command that finds and caches all the ceilings of this run's world."""
    changed = dotted("task", world_of(spec).model_dump(exclude_defaults=True))
    changed |= dotted(
        "agent", spec.mechanisms.model_dump(include={"normalise", "occlusion_start"}, exclude_defaults=True)
    )
    return " ".join(["acpx ceilings --memoryless", *(f'--set "{key}={show(value)}"' for key, value in changed.items())])


def _cached(solve: Callable, world: FallingWorld, normalised: bool, stretches: list[range], quick: bool) -> list[int]:
    """One file holds a world's scores so far, by the steps that are occluded."""
    asked = json.dumps([acpx.__version__, solve.__name__, dict(world), normalised])
    folder = Path(os.environ.get("ACPX_CACHE") or user_cache_path("acpx"))
    path = folder / f"ceilings-{hashlib.sha256(asked.encode()).hexdigest()[:24]}.json"
    scores: dict[str, int] = {}
    with suppress(OSError, ValueError):
        scores = json.loads(path.read_text("utf-8"))
    by_name = {str(list(occluded)): occluded for occluded in stretches}
    if missing := [name for name in by_name if name not in scores]:
        scores |= zip(missing, solve(world, normalised, [by_name[name] for name in missing], quick), strict=True)
        with suppress(OSError), FileLock(folder / "lock"):  # Without a cache, it only takes longer.
            write_text(path, json.dumps(scores))
    return [scores[name] for name in by_name]


# The solvers import JAX only when they are needed, so that cached ceilings cost no time.


def _any_robot(world: FallingWorld, normalised: bool, stretches: list[range], quick: bool) -> list[int]:
    from acpx.models.falling_objects.best_play import BestPlay, OverBudget
    from acpx.models.falling_objects.world_sets import world_sets

    sets, scores = world_sets(world, normalised), []
    left = limit = QUICK_SETS if quick else MOST_SETS
    for occluded in stretches:
        play = BestPlay(sets, world.steps, occluded, left)
        try:
            scores.append(play.score())
        except OverBudget:
            raise TooLarge(f"this world's ceilings need more than {limit:,} sets of trials, the limit") from None
        left -= play.sets_met
    return scores


def _memoryless(world: FallingWorld, normalised: bool, stretches: list[range], quick: bool) -> list[int]:
    at_the_end = all(not occluded or occluded.stop == world.steps for occluded in stretches)
    if quick and world == FallingWorld() and normalised and at_the_end:
        return [PAPERS_MEMORYLESS[len(occluded)] for occluded in stretches]
    from acpx.models.falling_objects.memoryless import WIDEST, Memoryless
    from acpx.models.falling_objects.world_sets import world_sets

    if world.width > WIDEST:
        raise TooLarge(f"task.width = {world.width}: the limit for the memoryless ceiling is {WIDEST}")
    search = Memoryless(world_sets(world, normalised))
    work = search.maps * world.steps * len(stretches)
    if search.shared_maps > MOST_SHARED_MAPS or work > (QUICK_MAP_STEPS if quick else MOST_MAP_STEPS):
        raise TooLarge(
            f"the memoryless ceiling of this world is the best of {search.maps:.1e} maps from inputs to moves, "
            "too many to search: use fewer task.sensors or sizes, a smaller task.width, or task.max_move"
        )
    return [search.solve(world.steps, occluded)[0] for occluded in stretches]


def _or_all(solve: Callable) -> Callable:
    """A solver that gives every trial where this one gives up. It has a cache of its own, so that where a run ends does
    not depend on what `acpx ceilings` has been asked before."""

    def settle(world: FallingWorld, *arguments: Any) -> list[int]:
        try:
            return solve(world, *arguments)
        except TooLarge:
            return [world.trial_count]

    settle.__name__ = f"{solve.__name__}_or_all"
    return settle


def proofs_of_feedback(summary: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Where `p` or `mlp` beats the memoryless ceiling of its world. Nothing but feedback can have done that."""
    runs = summary[summary["controller"].isin(WITHOUT_MEMORY) & (summary["feedback"] != "none")]
    runs = runs.merge(table[["occlusion", "trials", "memoryless"]], on="occlusion")
    runs = runs.assign(correct=(runs["success"] * runs["trials"]).round().astype(int))
    runs = runs.assign(above=runs["correct"] > runs["memoryless"])
    proofs = runs.groupby(["controller", "feedback", "occlusion", "memoryless"], sort=False, as_index=False).agg(
        best=("correct", "max"), runs_above=("above", "sum"), runs=("run", "size")
    )
    return proofs[proofs["runs_above"] > 0].reset_index(drop=True)
