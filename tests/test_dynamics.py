"""Clamps and equilibria, in networks small enough to work out by hand."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from plain import simulate
from scipy.optimize import brentq

import acpx
from acpx import plots


def test_two_bistable_neurons_have_four_attractors_four_saddles_and_a_repeller():
    weights = {"hidden_weights": np.eye(2, 4), "recurrent_weights": 8 * np.eye(2), "output_weights": np.zeros((2, 2))}
    weights |= {"biases": [-4.5, -4, 0, 0], "time_constants": [1, 2, 1, 1], "gains": np.ones(4)}
    robot = acpx.Robot(weights, "ctrnn")
    space = robot.phase_space([0.5, 0, 0, 0])
    low = brentq(lambda y: 8 / (1 + np.exp(4 - y)) - y, 0, 2)
    expected = [(first + 0.5, second, 0, 0) for first in (low, 4, 8 - low) for second in (low, 4, 8 - low)]
    np.testing.assert_allclose(space.equilibria[["h0", "h1", "m0", "m1"]], expected, atol=1e-8)
    assert space.equilibria["unstable_directions"].tolist() == [0, 1, 0, 1, 2, 1, 0, 1, 0]
    assert space.equilibria["stability"][:2].tolist() == ["stable", "saddle"]
    assert space.equilibria["growth"][4] == pytest.approx(1 + 0.1 * (8 / 4 - 1))
    panel = plots.phase_portrait(space, ax=Figure())
    assert {line.get_label(): len(line.get_xdata()) for line in panel.lines[1:]} == {"saddle": 5, "stable": 4}


def test_an_elman_unit_that_flips_has_an_unstable_equilibrium():
    weights = {"hidden_weights": np.ones((1, 4)), "recurrent_weights": [[-3]], "output_weights": [[1]]}
    space = acpx.Robot(weights, "rnn", set={"agent.bias": False}).phase_space()
    assert space.equilibria.round(9).to_numpy().tolist() == [[0, "unstable", 1, 3]]
    assert plots.phase_portrait(space, ax=Figure()).get_ylabel() == "next state of h0"


def test_a_clamped_unit_is_a_bias_even_in_a_network_without_biases():
    draw = np.random.default_rng(1)
    weights = {"hidden_weights": draw.uniform(-3, 3, (3, 4)), "output_weights": draw.uniform(-3, 3, (1, 3))}
    robot = acpx.Robot(weights, "mlp", set={"agent.bias": False}).clamp("h2", -0.7)
    twin = weights | {"output_weights": weights["output_weights"] * [1, 1, 0]}
    moves, _ = simulate(twin | {"output_bias": -0.7 * weights["output_weights"][:, 2]}, {"agent.occlusion": 2})
    np.testing.assert_array_equal(robot.with_settings({"agent.occlusion": 2}).replay().moves, moves)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda robot: robot.clamp("h0", 1), "h0 is not a unit that feeds others. Those are: s0 to s3"),
        (lambda robot: robot.clamp("s0", 1, to="m1"), "m1 is not a unit that s0 feeds. Those are: m0"),
        (lambda robot: robot.clamp(0, 1), "the name of a unit"),
        (lambda robot: robot.equilibria(), "has no memory"),
        (lambda robot: robot.equilibria([1, 2]), "should be 4 numbers"),
        (lambda robot: robot.to_pyphi(), "binary nodes"),
        (lambda robot: robot.lineage(), "only a run's champion"),
        (lambda robot: robot.generalisation({"task.sped": [1]}), "task.speed"),
    ],
)
def test_what_a_robot_cannot_do_is_refused(ask, message):
    with pytest.raises(acpx.InputError, match=message):
        ask(acpx.Robot({"output_weights": np.ones((1, 4)), "output_bias": [0]}, "p"))
