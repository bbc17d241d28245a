"""Beer's agent: the task, the CTRNN, and what is drawn of them."""

import functools

import numpy as np
import pytest
from builders import agent_of
from matplotlib.figure import Figure
from plain_beer import final_positions
from test_scorers import CPU, KERNEL, scores_by

import acpx
from acpx import plots
from acpx.core.rollout import Occlusion
from acpx.scoring.choice import some_genomes

SHORT = {
    **{"task.name": "ray_vision", "task.rays": 5, "task.start_height": 70, "task.end_height": 16},
    **{"task.sizes": (22, 37), "task.offsets": (-9, 4), "task.speeds": (9,)},
    **{"agent.controller": "ctrnn", "agent.hidden": 3, "agent.feedback": "none", "agent.weight_range": 3},
    **{"agent.bias_range": 1, "agent.gains": (1, 2), "agent.occlusion": 0},
}
EVERYTHING = SHORT | {
    **{"task.shapes": ("diamond", "segment", "circle", "aperture"), "task.speeds": (9, 13), "task.field_of_view": 70},
    **{"task.ray_length": 45, "task.motor_gain": 40, "agent.sensory_neurons": True, "agent.symmetric": True},
    **{"agent.feedback": "during_occlusion", "agent.occlusion": 12, "agent.occlusion_start": 20},
}


@functools.cache
def robot_in(*items):
    """A random one that is lively enough to show a mistake."""
    symmetric = ("agent.symmetric", True) in items
    return acpx.Robot.from_genome(some_genomes(agent_of(dict(items)), 9)[8 if symmetric else 7], set=dict(items))


@pytest.mark.parametrize("settings", [SHORT, EVERYTHING], ids=["as shipped", "everything"])
def test_the_agent_ends_where_the_plain_simulator_puts_it(settings):
    robot = robot_in(*settings.items())
    expected = final_positions(robot.weights, settings)
    assert len(np.unique(expected.round(3))) > 0.8 * len(expected)
    np.testing.assert_allclose(robot.replay().x[:, -1], expected, atol=1e-9)


def plain_scores(weights, clamps=()):
    """Small circles and large apertures are to be approached."""
    away = np.minimum(abs(final_positions(weights, SHORT, clamps) - np.tile([-9, -9, 4, 4], 2)), 75) / 75
    return np.where([1, 0, 1, 0, 0, 1, 0, 1], 1 - away, away)


def plain_fitness(weights, clamps=()):
    return plain_scores(weights, clamps).reshape(2, 4).mean(axis=1).prod()


@pytest.mark.parametrize("scorer", [CPU, "xla", KERNEL])
def test_every_scorer_scores_as_the_plain_simulator(scorer):
    robot = robot_in(*SHORT.items())
    found = scores_by(scorer, agent_of(SHORT), robot.genome[None].astype(np.float32), [Occlusion(60, 60)])
    np.testing.assert_allclose(found[0, 0], plain_scores(robot.weights), atol=1e-4)


def test_fitness_is_the_product_of_the_shapes_means():
    robot = robot_in(*SHORT.items())
    assert robot.success == pytest.approx(plain_fitness(robot.weights), abs=1e-12)


def test_the_shipped_genome_is_laid_out_as_izquierdos():
    genes = np.random.default_rng(0).uniform(-1, 1, 100)
    robot = acpx.Robot.from_genome(genes, "size-and-aperture")
    first = 0
    for name, size in (("hidden_weights", 105), ("recurrent_weights", 49), ("output_weights", 14)):
        expected = [10 * genes[first + min(place, size - 1 - place)] for place in range(size)]
        np.testing.assert_allclose(robot.weights[name].T.ravel(), expected)
        first += (size + 1) // 2
    for name, low, high in (("biases", -10, 10), ("time_constants", 1, 2), ("gains", 1, 5)):
        own = genes[first + np.array([0, 1, 2, 3, 2, 1, 0, 4, 4])]
        np.testing.assert_allclose(robot.weights[name], low + (own + 1) / 2 * (high - low))
        first += 5
    assert (first, robot._agent.task.steps, len(robot._agent.task.trials().x)) == (100, 700, 200)


def test_a_symmetric_agent_mirrors_its_path_even_with_feedback():
    replay = robot_in(*EVERYTHING.items()).with_settings({"task.offsets": (-4, 4)}).replay()
    left, right = replay.x[replay.offset < 0], replay.x[replay.offset > 0]
    assert np.abs(left).max() > 1 and np.abs(replay.fed_back).max() > 0.01
    np.testing.assert_allclose(left, -right, atol=1e-8)


def test_clamps_act_as_in_the_plain_simulator():
    robot = robot_in(*SHORT.items())
    clamped = robot.clamp("h1", 0.9).clamp("h1", 0.25).clamp("h0", 1, to="m1")
    expected = plain_fitness(robot.weights, [(1, slice(None), 0.25), (0, 4, 1)])
    assert abs(expected - robot.success) > 1e-3
    assert clamped.success == pytest.approx(expected, abs=1e-12)
    assert (clamped.replay().hidden[..., clamped.neurons.index("h1")] == 0.25).all()


def test_a_generalisation_map_has_each_worlds_success():
    robot = robot_in(*SHORT.items())
    table = robot.generalisation({"task.sizes": [35, 20], "task.offsets": [3, -8, 12], "task.motor_gain": [8, 2]})
    assert len(table) == 12
    for size, offset, gain, success in table.itertuples(index=False):
        world = SHORT | {"task.sizes": [size], "task.offsets": [offset], "task.motor_gain": gain}
        circle, aperture = abs(final_positions(robot.weights, world) - offset) / 75
        assert success == pytest.approx((1 - circle) * aperture if size < 30 else circle * (1 - aperture))
    image = plots.generalisation(table.query("`task.motor_gain` == 2").drop(columns="task.motor_gain"), Figure()).images
    assert image[0].get_array()[2, 0] == table["success"][5]


def test_the_figures_show_every_trial_and_the_scene_the_rays(tmp_path):
    robot = robot_in(*EVERYTHING.items())
    replay = robot.replay()
    panels = plots.trajectories(replay, Figure())
    assert [sum(len(lines.get_segments()) for lines in panel.collections) for panel in panels] == [8] * 4
    assert [panel.get_title() for panel in plots.neurons(replay, robot.neurons, ax=Figure()).flat][4:6] == ["s4", "h0"]
    plots.trial(replay, 1, Figure())
    plots.outcomes(replay, Figure())
    assert sorted(replay.grid().trials.flat) == list(range(32))
    level = [trial for trial in range(32) if replay["shape"][trial] == "segment"][-1]
    ray = replay.scene(level).shapes[2]
    seen = np.flatnonzero(replay.readings[level, :, 2])
    assert len(seen) and np.allclose(ray.numbers[3][seen], replay.height[level, seen])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task.shapes": ["circle", "square"]}, "task.shapes.*is not known"),
        ({"task.sizes": []}, "task.sizes is empty"),
        ({"task.end_height": 300}, "should be above task.end_height"),
        ({"task.speeds": 1e-6}, "more than 100,000 steps"),
        ({"agent.gains": [5, 1]}, "agent.gains.*lowest, highest"),
        ({"agent.step_size": 1.5}, "would overshoot"),
    ],
)
def test_what_cannot_work_is_refused(changes, message):
    with pytest.raises(acpx.InputError, match=message):
        acpx.evolve(set=SHORT | changes, quiet=True)
