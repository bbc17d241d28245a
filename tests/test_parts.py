"""A user's own parts: the how-to as it is written, what is refused, and acpx.testing."""

import importlib
import re
import shlex
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from builders import ROOT, agent_of, evolve, optimiser_of
from own_parts import Guess, Linear, altered

import acpx
from acpx import testing
from acpx.scoring.cpu import CPUScorer

BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / "extending.md").read_text("utf-8"), re.DOTALL)


@pytest.fixture
def how_to(tmp_path, monkeypatch):
    """A working folder with the how-to's files in it."""
    for _, code in BLOCKS:
        if named := re.match(r"# (\w+\.\w+)\n", code):
            (tmp_path / named[1]).write_text(code)
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    forget_modules()


def forget_modules():
    for name in ("gru", "pursuit", "climber", "flaxen", "qlearning"):
        sys.modules.pop(name, None)


@pytest.mark.manual
@pytest.mark.optimised
def test_the_how_to_runs_as_it_is_written(how_to, command, monkeypatch):
    monkeypatch.setattr("acpx.PigeonStudy._write_report", lambda *_: None)
    for language, code in BLOCKS:
        if language == "sh":
            for line in code.splitlines():
                result = command(*shlex.split(line)[1:])
                assert (result.exit_code, "failed" in result.stderr) == (0, False), result.stderr
        elif not code.startswith("# "):
            monkeypatch.syspath_prepend(how_to)
            exec(code, {})
    testing.check_optimiser(sys.modules["climber"].Climber())
    assert testing.check_controller(importlib.import_module("flaxen").Flaxen()) == (None, None)
    forget_modules()
    study = acpx.load("results/hunt")
    assert study.summary[["generations", "task.prey_speed", "agent.normalise"]].values.tolist() == [
        [200, 0.02, False],
        [200, 0.1, False],
    ]
    assert study.summary["success"].min() > 0.6
    study.report()
    with pytest.raises(acpx.InputError, match="--part pursuit:Pursuit"):
        study.best().replay()
    assert "gru" not in sys.modules

    (how_to / "gru.py").write_text((how_to / "gru.py").read_text().replace("memory + update", "memory - 2 * update"))
    refusal = command("evolve", "hunt.toml", "--generations", 300)
    assert (refusal.exit_code, "gru:GRU has been edited" in refusal.stderr) == (2, True)


def test_a_random_task_gets_fresh_trials_and_an_honest_champion():
    study = acpx.evolve(task=Guess(), controller="p", repeats=1, generations=40, quiet=True)
    assert study.summary[["feedback", "occlusion", "agent.normalise"]].values.tolist() == [["none", 0, False]]
    assert study.histories()["best"].nunique() > 2
    assert study.best().success == pytest.approx(0.5, abs=0.03)
    assert study.best().replay().states["right"].shape == (10, 2)


def test_objects_can_stand_in_a_list_beside_names():
    summary = evolve(controller=["p", Linear(gain=0)]).summary
    assert summary["controller"].tolist() == ["p", "own_parts:Linear"]
    assert summary["success"].tolist()[1] == 0.5 < summary["success"][0]


@pytest.mark.parametrize("name", ["p", "mlp", "rnn"])
def test_built_in_controllers_keep_to_the_protocol(name):
    testing.check_controller(agent_of({"agent.controller": name}).controller)


@pytest.mark.parametrize("name", ["ga", "lexicase", "es", "evosax:SimpleGA"])
def test_built_in_optimisers_keep_to_the_protocol(name):
    testing.check_optimiser(optimiser_of({"search.algorithm": name}))


@pytest.mark.parametrize("task", [acpx.FallingObjects(), acpx.FallingObjects(noise=0.1), Guess()], ids=range(3))
def test_sound_tasks_keep_to_the_protocol(task):
    testing.check_task(task)


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (altered(Guess, score=lambda _, state: np.random.default_rng().random()), "differs from call to call"),
        (altered(Guess, sensor_count=2), r"sense\(state\) should have the shape \(2,\)"),
        (altered(Guess, readings=lambda _: np.zeros((1, 1))), "does not list"),
        (altered(Guess, step=lambda _, state, motors: state | {"right": motors}), "should keep the form"),
        (altered(Guess, score=lambda _, state: 1.0 if state["right"] else 0.0), "use jnp.where"),
        (altered(Linear, step=lambda _, weights, memory, inputs: (memory, inputs)), "outputs should have the shape"),
        (altered(Linear, step=lambda _, w, memory, x: (x, w["w"] @ x)), "memory should keep the form"),
        (altered(Linear, __hash__=None), "frozen=True"),
    ],
    ids=range(8),
)
def test_a_broken_part_is_told_what_is_wrong(part, message):
    with pytest.raises(testing.ProtocolError, match=message):
        (testing.check_task if isinstance(part, Guess) else testing.check_controller)(part)


@pytest.mark.parametrize(
    "tell",
    [lambda _, key, state, scores: state[scores.mean(axis=1).argmin()][None] + jax.random.normal(key, state.shape),
     lambda _, key, state, scores: state + 0.01,
     lambda _, key, state, scores: state + jax.random.normal(key, state.shape)],
    ids=["minimises", "drifts", "wanders"],
)  # fmt: skip
def test_an_optimiser_that_does_not_follow_the_scores_up_is_caught(tell):
    with pytest.raises(testing.ProtocolError, match="should maximise"):
        testing.check_optimiser(
            altered(object, init=lambda _, key, genomes: genomes, ask=lambda _, state: state, tell=tell)
        )


def test_a_controller_is_checked_at_the_size_asked_for():
    assert testing.check_controller(Linear(), inputs=7, outputs=2) == (None, None)


def test_a_part_is_told_why_it_misses_a_fast_path():
    sorting = altered(Linear, step=lambda _, weights, memory, inputs: (memory, weights["w"] @ jnp.sort(inputs)))
    assert "sort" in testing.check_controller(sorting).gpu_kernel
    assert "On a CPU: partly under plain vmap" in repr(testing.check_task(Guess()))


def test_a_fast_path_that_is_wrong_on_one_trial_is_caught(monkeypatch):
    real = CPUScorer.__call__
    monkeypatch.setattr(CPUScorer, "__call__", lambda *arguments: real(*arguments).at[3, 5].add(0.01))
    with pytest.raises(testing.ProtocolError, match="gives 1 of 256 trials"):
        testing.check_controller(Linear())
