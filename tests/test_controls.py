"""The controls on simulation: their settings against a plain simulator, their lesions, and the verdicts."""

import itertools

import numpy as np
import pandas as pd
import pytest
from builders import agent_of, evolve, run_of
from own_parts import Forage, Gated

import acpx
from acpx.analysis.controls import control_verdicts
from acpx.analysis.lesions import recording_of
from acpx.core.controller import unpack
from acpx.core.objective import over_occlusions
from acpx.core.rollout import Occlusion
from acpx.scoring.compiler import cpu, jit_for
from acpx.scoring.cpu import CPUScorer

TRIALS = list(itertools.product(range(20), (2, 4), (-2, 2)))


def scaled(x):
    return np.full(4, 0.5) if abs(x.sum()) <= 0.01 else 2 * x / x.sum()


def plainly(weights, time, own_path=False, instead=None):
    """A perceptron with feedback during occlusion: each trial's score, mean miss, and blind inputs."""
    rows = []
    for trial, (offset, size, drift) in enumerate(TRIALS):
        fed, guesses, misses = np.zeros(4), [], []
        for step in range(9):
            reading = np.array([float((sensor - offset) % 20 < size) for sensor in range(4)])
            seen, fed = (np.zeros(4), fed) if step >= 9 - time else (reading, np.zeros(4))
            if step >= 9 - time:
                fed = fed if instead is None else instead(trial, step - 9 + time, reading)
                distance = ((scaled(fed) - scaled(reading)) ** 2).sum()
                guesses.append(scaled(fed))
                misses.append(distance / (1 + distance))
            inputs = np.r_[scaled(seen), scaled(fed)] if own_path else scaled(seen + fed)
            outputs = weights["output_weights"].astype(float) @ inputs + weights["output_bias"]
            offset, fed = offset + drift - round(outputs[0]), np.tanh(outputs[1:])
        gap = (offset + (size - 1) / 2 - 1.5) % 20
        rows.append(((min(gap, 20 - gap) <= 4.5) == (size == 2), np.mean(misses or [0]), guesses))
    return tuple(np.array(column, float) for column in zip(*rows, strict=True))


CONTROLS = {
    "own path": ({"agent.feedback_path": "own"}, lambda weights: plainly(weights, 4, own_path=True)[0]),
    "reward": ({"agent.prediction_weight": 0.5}, lambda weights: np.dot([1, -0.5], plainly(weights, 4)[:2])),
    "spread": ({"agent.occlusion_spread": 1}, lambda w: np.mean([plainly(w, time)[0] for time in (3, 4, 5)], axis=0)),
}
BLIND = {"agent.controller": "p", "agent.feedback": "during_occlusion", "agent.occlusion": 4}


@pytest.mark.parametrize("name", CONTROLS)
def test_the_cpu_scorer_gives_a_control_what_the_plain_simulator_does(name):
    settings, expected = CONTROLS[name]
    agent = agent_of(BLIND | settings)
    genomes = np.random.default_rng(0).uniform(-3, 3, (4, agent.encoding.genes)).astype(np.float32)
    scorer = over_occlusions(CPUScorer.of(agent, range(5, 9)), agent.occlusion_spread)
    found = jit_for(cpu(), lambda genomes: scorer(genomes, agent.task.trials(), Occlusion(5, 9)))(genomes)
    np.testing.assert_allclose(found, [expected(unpack(genome, agent.shapes)) for genome in genomes], atol=1e-3)


def test_a_robot_with_memory_is_not_looked_up_if_the_spread_lets_it_see_twice():
    rnn = {"agent.controller": "rnn", "agent.occlusion": 8}
    assert CPUScorer.of(agent_of(rnn), range(1, 9)).looks_up
    assert not CPUScorer.of(agent_of(rnn | {"agent.occlusion_spread": 1}), range(1, 9)).looks_up


def test_the_search_maximises_the_controls_and_success_is_the_tasks_alone():
    both = {"agent.prediction_weight": 0.5, "agent.occlusion_spread": 1}
    study = evolve(feedback="during_occlusion", set=both)
    robot = study.best()
    asked = np.mean([np.dot([1, -0.5], plainly(robot.weights, time)[:2]) for time in (3, 4, 5)])
    assert study.histories()["best"].max() == pytest.approx(asked, abs=1e-3)
    assert robot.success == plainly(robot.weights, 4)[0].mean() != pytest.approx(asked, abs=1e-3)
    assert "warning" not in study.summary


def test_a_control_that_is_off_or_does_not_apply_makes_no_new_run():
    off = {"agent.feedback_path": "shared", "agent.prediction_weight": 0, "agent.occlusion_spread": 0}
    assert run_of(BLIND | off).name == run_of(BLIND).name != run_of(BLIND | {"agent.feedback_path": "own"}).name
    assert run_of({"agent.feedback_path": "own", "agent.prediction_weight": 1}).name == run_of({}).name
    with pytest.raises(acpx.InputError, match="Did you mean own"):
        run_of({"agent.feedback_path": "owm"})


def test_what_stands_in_for_feedback_is_played_as_in_the_plain_simulator():
    rng = np.random.default_rng(3)
    weights = {"output_weights": rng.uniform(-3, 3, (5, 4)), "output_bias": rng.uniform(-1, 1, 5)}
    robot, (intact, _, guesses) = acpx.Robot(weights, "p", "during_occlusion", 4), plainly(weights, 4)
    donors = recording_of(np.arange(80), "other_trial")
    assert sorted(donors) == list(range(80))
    assert (donors != np.arange(80)).all()
    substitutes = {
        "readings": lambda trial, step, reading: reading,
        "mean": lambda trial, step, reading: guesses[:, step].mean(axis=0),
        "other_trial": lambda trial, step, reading: guesses[donors[trial], step],
    }
    for name, instead in substitutes.items():
        twin, (scores, _, received) = robot.lesion("feedback", instead=name), plainly(weights, 4, instead=instead)
        np.testing.assert_allclose(twin.replay().guesses[:, 5:], received, atol=1e-9)
        assert twin.replay().score.tolist() == scores.tolist() != intact.tolist()
        assert twin.success == pytest.approx(scores.mean())
    with pytest.raises(acpx.InputError, match="both feedback and occlusion"):
        robot.with_settings({"agent.occlusion": 0}).lesion("feedback", instead="mean")


def test_the_controls_work_with_a_users_task_and_controller(tmp_path):
    every = {"agent.feedback_path": "own", "agent.prediction_weight": 1, "agent.occlusion_spread": 1}
    parts = {"task": Forage(), "controller": Gated(), "feedback": "always", "occlusion": 5, "generations": 2}
    study = evolve(**parts, set=every, out=tmp_path)
    assert study.best().weights["gates"].shape == (2, 3, 6 + 3)
    assert "warning" not in study.summary
    assert "parts=[...]).controls()" in (tmp_path / "report.md").read_text("utf-8")
    seeing = study.best().lesion("feedback", instead="readings").replay()
    np.testing.assert_allclose(seeing.guesses[:, 2], seeing.readings[:, 2])


def test_each_verdict_sets_the_right_runs_against_each_other():
    """Every condition has a success of its own, so each difference tells which two were taken."""
    fed, usual = {"feedback": "always"}, {"feedback": "none", "agent.hidden": 4, "genes": 25}
    conditions = [
        (0.50, {}),
        (0.52, {"agent.hidden": 5, "genes": 31}),
        (0.54, {"agent.hidden": 8, "genes": 49}),
        (0.41, {"agent.occlusion_spread": 2}),
        (0.33, {"search.weight_limit": 3}),
        (0.99, {"task.speed": 1}),
        (0.80, fed),
        (0.87, fed | {"agent.feedback_path": "own"}),
        (0.69, fed | {"agent.prediction_weight": 5, "correlation": 0.6}),
        (0.60, fed | {"agent.occlusion_spread": 2}),
        (0.70, fed | {"search.weight_limit": 3, "readings": 0.9, "predicts": 0.2}),
    ]
    base = {"controller": "mlp", "occlusion": 5, "variant": "default", "task.speed": 2, "correlation": 0.1}
    base |= {"readings": 0.55, "mean": 0.75, "other_trial": 0.65, "predicts": -0.1}
    base |= {"agent.occlusion_spread": "none", "search.weight_limit": "none"}
    with_feedback = {"genes": 45, "agent.feedback_path": "none", "agent.prediction_weight": "none"}
    runs = pd.DataFrame(
        base
        | usual
        | (with_feedback if "feedback" in own else {})
        | own
        | {"success": mean + noise, "over_times": mean / 2}
        for mean, own in conditions
        for noise in (-0.001, 0, 0.001)
    )
    table = control_verdicts(runs).set_index("claim")
    expected = {"1": 0.3, "2": 0.26, "3": -0.07, "4a": -0.25, "4b": -0.1, "5a": 0.05, "5b": 0.15, "6a": 0.5}
    expected |= {"6b": -0.11, "7": 0.095, "8a": 0.37, "8b": 0.2, "8c": 0.2}
    assert len(table) == len(expected)
    assert table["value"].to_dict() == pytest.approx(expected)
    assert table["verdict"][["1", "3", "4a", "8b"]].tolist() == ["holds", "does not hold", "does not hold", "holds"]
