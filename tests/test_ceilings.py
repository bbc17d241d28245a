"""The ceilings, against brute force and against the real task."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from builders import ANY_ROBOT, MEMORYLESS, NORMALISED, run_of

import acpx
from acpx.models.falling_objects.best_play import BestPlay
from acpx.models.falling_objects.ceilings import ceilings, proofs_of_feedback
from acpx.models.falling_objects.memoryless import Memoryless
from acpx.models.falling_objects.world_sets import world_sets

TINY = [
    {"width": 5, "steps": 3, "sensors": (0, 1), "catch": (1,), "avoid": (2,), "speed": 1, "reach": 1},
    {"width": 6, "steps": 3, "sensors": (0, 1), "catch": (1,), "avoid": (3,), "speed": 2, "reach": 1, "max_move": 1},
    {"width": 5, "steps": 3, "sensors": (0, 2), "catch": (2,), "avoid": (1, 3), "reach": 0.5, "timing": "fall_first"},
]


def brute_force(world, occluded, normalised):
    """The best score with memory, by trying every move after every history; and without, by trying every map."""
    task = acpx.FallingObjects(**world)
    width, first = task.width, task.timing == "fall_first"
    moves = range(width) if task.max_move is None else range(-task.max_move, task.max_move + 1)
    trials = list(itertools.product(range(width), task.catch + task.avoid, (-task.speed, task.speed)))

    def seen(step, offset, size, drift):
        bits = tuple(step not in occluded and (s - offset - drift * first) % width < size for s in task.sensors)
        return (False,) * len(bits) if normalised and all(bits) else bits

    def correct(offset, size, _):
        gap = (offset + (size - 1) / 2 - max(task.sensors) / 2) % width
        return (min(gap, width - gap) <= task.reach) == (size in task.catch)

    def best(step, group):
        if step == task.steps:
            return sum(correct(*trial) for trial in group)
        parts = [[t for t in group if seen(step, *t) == sight] for sight in {seen(step, *t) for t in group}]
        return sum(max(best(step + 1, [(o + d - m, s, d) for o, s, d in part]) for m in moves) for part in parts)

    def follow(policy, offset, size, drift):
        for step in range(task.steps):
            offset += drift - policy[seen(step, offset, size, drift)]
        return correct(offset, size, drift)

    sights = list(itertools.product([False, True], repeat=2))
    policies = (dict(zip(sights, choice, strict=True)) for choice in itertools.product(moves, repeat=4))
    return best(0, trials), max(sum(follow(policy, *trial) for trial in trials) for policy in policies)


@pytest.mark.parametrize(("world", "start"), [(TINY[0], None), (TINY[0], 2), (TINY[1], None), (TINY[2], None)])
def test_ceilings_match_brute_force_in_tiny_worlds(world, start):
    settings = {f"task.{name}": value for name, value in world.items()} | {"agent.occlusion_start": start}
    table = acpx.ceilings(set=settings, memoryless=True)
    assert table["occlusion"].tolist() == [0, 1, 2, 3][: 3 if start else 4]
    for row in table.itertuples():
        occluded = range(start - 1, start - 1 + row.occlusion) if start else range(3 - row.occlusion, 3)
        assert row.any_robot == brute_force(world, occluded, False)[0]
        assert (row.normalised, row.memoryless) == brute_force(world, occluded, True)
    raw = acpx.ceilings(set=settings | {"agent.normalise": False}, memoryless=True)
    assert raw["memoryless"][0] == brute_force(world, (), False)[1]


def test_the_command_prints_the_papers_ceilings(command):
    rows = [f"{time},80,{most},{fewer}" for time, (most, fewer) in enumerate(zip(ANY_ROBOT, NORMALISED, strict=True))]
    assert command("ceilings").stdout.splitlines() == ["occlusion,trials,any_robot,normalised", *rows]


def played(task, choose):
    """The correct trials in the real task, where `choose(step, readings)` gives each trial's move."""
    states, sense, advance = task.trials(), jax.jit(jax.vmap(task.sense)), jax.jit(jax.vmap(task.step))
    for step in range(task.steps):
        moves = choose(step, np.asarray(sense(states)))
        states = advance(states, jnp.asarray(moves, float)[:, None])
    return int(jax.vmap(task.score)(states).sum())


def test_the_best_play_scores_its_ceiling_in_the_real_task():
    task, occluded = acpx.FallingObjects(), range(3, 9)
    world = world_sets(task, normalised=False)
    play = BestPlay(world, 9, occluded, 10**6)
    beliefs = [play.all_trials] * 80

    def choose(step, readings):
        moves = []
        for trial, reading in enumerate(readings):
            shown = np.flatnonzero((world.inputs == reading).all(axis=1))[0]
            move, beliefs[trial] = play.best_move(step, play.narrowed(step, beliefs[trial], shown))
            moves.append(move)
        return moves

    assert played(task, choose) == play.score() == ANY_ROBOT[6]


def test_the_best_map_scores_its_ceiling_in_the_real_task():
    task = acpx.FallingObjects(width=10, steps=6, sensors=(0, 1, 2), catch=(1,), avoid=(3,), speed=1, reach=2)
    world = world_sets(task, normalised=False)
    score, moves = Memoryless(world).solve(6, range(4, 6))
    policy = {tuple(inputs): move for inputs, move in zip(world.inputs, moves, strict=True)}
    assert played(task, lambda step, readings: [policy[tuple(row * (step < 4))] for row in readings]) == score > 20


def test_feedback_is_proved_only_where_a_robot_without_memory_passes_its_ceiling():
    runs = [("a", "mlp", "always", 5, 66), ("b", "mlp", "always", 5, 65), ("c", "rnn", "always", 5, 70)]
    runs += [("d", "p", "always", 4, 73)]
    summary = pd.DataFrame(runs, columns=["run", "controller", "feedback", "occlusion", "success"])
    table = pd.DataFrame({"occlusion": range(10), "trials": 80, "memoryless": MEMORYLESS})
    proofs = proofs_of_feedback(summary.assign(success=summary["success"] / 80), table)
    assert proofs.values.tolist() == [["mlp", "always", 5, 65, 66, 1, 2]]


def test_the_quick_ceilings_add_up_in_the_cache_and_are_kept_apart_by_world(tmp_path, monkeypatch):
    monkeypatch.setenv("ACPX_CACHE", str(tmp_path))
    paper, other = run_of({}).spec, run_of({"task.reach": 10}).spec
    assert ceilings(paper, quick_at=[7]).values.tolist() == [[7, 80, ANY_ROBOT[7], NORMALISED[7]]]
    assert ceilings(other, quick_at=[7])["any_robot"].item() == 40  # It cannot avoid anything.
    table = ceilings(paper, memoryless=True, quick_at=range(10))
    assert table["normalised"].tolist() == list(NORMALISED)
    assert table["memoryless"].tolist() == MEMORYLESS
    assert "memoryless" not in ceilings(run_of({"task.speed": 1}).spec, memoryless=True, quick_at=[7])
    monkeypatch.delattr(BestPlay, "score")
    assert ceilings(paper)["any_robot"].tolist() == list(ANY_ROBOT)
