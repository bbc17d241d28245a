"""One trial's rules, and the replay against the plain simulator."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from builders import CONDITIONS, agent_of, nine_conditions
from plain import simulate
from test_scorers import OTHER_WORLDS, random_genomes

import acpx
from acpx.core.rollout import Occlusion, watch


def robot_of(weights, settings):
    return acpx.Robot(weights, set={"agent.occlusion": 4, "agent.feedback": "none", **settings})


def check_replay(robot):
    moves, correct = simulate(robot.weights, robot.settings)
    np.testing.assert_array_equal(robot.replay().moves, moves)
    np.testing.assert_array_equal(robot.replay().score, correct)
    assert robot.success == pytest.approx(correct.mean(), abs=1e-12)


@pytest.mark.parametrize(("controller", "feedback"), CONDITIONS)
def test_champions_move_as_in_the_plain_simulator(controller, feedback):
    for robot in nine_conditions().robots(controller=controller, feedback=feedback):
        check_replay(robot)


@pytest.mark.parametrize("settings", OTHER_WORLDS, ids=range(len(OTHER_WORLDS)))
def test_robots_in_other_worlds_move_as_in_the_plain_simulator(settings):
    (genome,) = random_genomes(agent_of(settings), 1)
    check_replay(acpx.Robot.from_genome(genome, set={"agent.feedback": "none", **settings}))


@pytest.mark.parametrize(("output", "move"), [(0.5, 0), (1.5, 2), (-2.5, -2), (65535, 65535), (65536, 0), (np.nan, 0)])
def test_moves_round_half_to_even_and_wild_outputs_stand_still(output, move):
    robot = robot_of({"output_weights": np.zeros((1, 4)), "output_bias": [output]}, {"agent.controller": "p"})
    assert (robot.replay().moves == move).all()


def test_a_robot_that_stands_still_catches_what_lands_within_reach():
    replay = robot_of({"output_weights": np.zeros((1, 4)), "output_bias": [0]}, {"agent.controller": "p"}).replay()
    assert (replay.robot_position == 8).all()
    # The robot's centre is at 9.5, so a small object is caught with its left cell in 5..13, and a large in 4..12.
    assert set(replay.object_position[replay.caught & (replay.size == 2), -1]) == set(range(5, 14))
    assert set(replay.object_position[replay.caught & (replay.size == 4), -1]) == set(range(4, 13))


@pytest.mark.parametrize("transform", [lambda function: function, jax.jit], ids=["plain", "jit"])
def test_one_trial_has_the_shapes_of_its_agent(transform):
    settings = {"agent.controller": "rnn", "agent.feedback": "always", "agent.hidden": 3}
    agent = agent_of(settings)
    weights = agent.decode(random_genomes(agent, 1)[0])
    chex.assert_shape(
        [weights[f"{name}_weights"] for name in ("hidden", "recurrent", "output")], [(3, 4), (3, 3), (5, 3)]
    )
    chex.assert_tree_shape_prefix(agent.task.trials(), (80,))
    start = jax.tree.map(lambda leaf: leaf[0], agent.task.trials())
    _, before, info = transform(lambda start: watch(agent, weights, start, Occlusion(5, 9)))(start)
    chex.assert_shape([info.sensors, info.fed_back, info.inputs], (9, 4))
    chex.assert_shape([before.agent.memory, info.outputs, info.motors], [(9, 3), (9, 5), (9, 1)])


@pytest.mark.parametrize(("outputs", "inputs"), [(1, 1), (5, 4), (12, 9), (3, 40)])
def test_dense_is_a_matrix_product(outputs, inputs):
    rng = np.random.default_rng(0)
    weights, x, bias = (rng.normal(size=shape).astype("f") for shape in ((outputs, inputs), inputs, outputs))
    np.testing.assert_allclose(jax.jit(acpx.dense)(weights, x, bias), weights @ x + bias, atol=1e-5)
    with pytest.raises(AssertionError):
        acpx.dense(weights, jnp.zeros(inputs + 1))


def test_noise_flips_its_share_of_the_bits():
    still = {"output_weights": np.zeros((1, 4)), "output_bias": [0]}
    clean, noisy = (robot_of(still, {"agent.controller": "p", "task.noise": p}).replay().readings for p in (0, 0.2))
    flips = (clean != noisy).reshape(80, -1)
    assert flips.mean() == pytest.approx(0.2, abs=0.025)
    for lag in (1, 4):  # The next sensor, and the next step.
        assert (flips[:, lag:] & flips[:, :-lag]).mean() == pytest.approx(0.04, abs=0.012)
