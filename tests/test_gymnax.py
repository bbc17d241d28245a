"""gymnax's environments as tasks, against gymnax's own `step`."""

import gymnax
import jax
import numpy as np
import pytest
from builders import agent_of, evolve

import acpx

pytestmark = pytest.mark.usefixtures("no_report")


@pytest.mark.parametrize(
    ("name", "changes", "act"),
    [
        ("CartPole-v1", {"max_steps_in_episode": 30, "gravity": 20}, np.argmax),
        ("Pendulum-v1", {"max_steps_in_episode": 12}, lambda motors: 2 * np.tanh(motors)),
        ("Catch-bsuite", {"max_steps_in_episode": 12}, np.argmax),
    ],
    ids=["gymnax: ends early", "gymnax: continuous", "gymnax: a grid"],
)
def test_a_trial_is_an_episode_and_its_score_the_summed_reward(name, changes, act):
    settings = {"task.name": f"gymnax:{name.lower()}", "task.episodes": 3} | {
        f"task.{k}": v for k, v in changes.items()
    }
    agent = agent_of({"agent.controller": "p", **settings})
    robot = acpx.Robot.from_genome(
        np.random.default_rng(0).normal(size=agent.encoding.genes), controller="p", set=settings
    )
    replay, (env, params) = robot.replay(), gymnax.make(name)
    kind = type(env.reset(jax.random.key(0), params)[1])
    for trial in range(3):
        fields = {
            key[4:]: np.asarray(values[trial, 0]) for key, values in replay.states.items() if key.startswith("env.")
        }
        state, observation, total, taken, over = kind(**fields), replay.readings[trial, 0], 0, 0, False
        while not over:
            motors = robot.weights["output_weights"] @ np.ravel(observation) + robot.weights["output_bias"]
            observation, state, reward, *ends, _ = env.step(
                jax.random.key(0), state, act(motors), params.replace(**changes)
            )
            total, taken, over = total + float(reward), taken + 1, any(ends)
        assert (replay.score[trial], replay.steps_taken(trial)) == (pytest.approx(total, rel=1e-4), taken)


def test_gymnax_cartpole_is_balanced_and_goes_on_from_its_folder(tmp_path):
    settings = {
        "task": "gymnax:CartPole-v1",
        "set": {"task.max_steps_in_episode": 100, "task.episodes": 4},
        "out": tmp_path,
    }
    evolve(**settings, generations=3)
    study = evolve(**settings, generations=15)
    assert study.best().success == study.summary["fitness"].item() > 95
    assert study.histories()["mean"].iloc[0] < 30
    assert study.claims().empty


def test_gymnax_names_and_parameters_are_checked():
    with pytest.raises(acpx.InputError, match=r"Did you mean CartPole-v1"):
        evolve(task="gymnax:Cartpol-v1")
    with pytest.raises(acpx.InputError, match=r"Did you mean task\.gravity"):
        evolve(task="gymnax:CartPole-v1", set={"task.gravty": 1})
