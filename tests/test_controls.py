"""The controls on simulation: their settings against a plain simulator, their lesions, and the verdicts."""

import itertools

import numpy as np
import pytest
from builders import agent_of, evolve, run_of

import acpx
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
