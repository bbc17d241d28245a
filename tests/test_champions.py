"""Replay, lesions, other worlds, and the measures of simulation, on robots whose answers are known."""

import chex
import numpy as np
import pytest
from builders import evolve, nine_conditions
from plain import simulate

import acpx
from acpx.analysis.replay import Replay
from acpx.analysis.simulation import prediction, representation


def echo(sign=1, occlusion=3):
    """It stands still under objects that do not drift, and feeds back its input: a perfect simulation of that world."""
    weights = {"output_weights": np.vstack([np.zeros(4), sign * 20 * np.eye(4)]), "output_bias": np.zeros(5)}
    return acpx.Robot(weights, "p", "during_occlusion", occlusion, set={"task.speed": 0, "agent.normalise": False})


def champion():
    return nine_conditions().best(controller="rnn", feedback="always", occlusion=4)


def test_a_replay_has_every_trial_as_arrays_and_as_a_table():
    robot = champion()
    replay = robot.replay()
    chex.assert_shape([replay.sensors, replay.readings, replay.fed_back, replay.inputs, replay.hidden], (80, 9, 4))
    chex.assert_shape([replay.robot_position, replay.outputs, replay.caught], [(80, 10), (80, 9, 5), (80,)])
    assert replay.outputs.dtype == np.float64
    assert replay.occluded[0].tolist() == [False] * 5 + [True] * 4
    np.testing.assert_array_equal(replay.sensors, replay.readings * ~replay.occluded[..., None])
    np.testing.assert_allclose(replay.fed_back[:, 1:], np.tanh(replay.outputs[:, :-1, 1:]))
    np.testing.assert_allclose(replay.memory[:, 1:], replay.hidden[:, :-1])
    assert (np.diff(replay.object_position) % 20 == replay.drift[:, None] % 20).all()
    row = replay.table.set_index(["trial", "step"]).loc[7, 3]
    assert (row["moves"], row["hidden_2"], row["size"]) == (replay.moves[7, 2], replay.hidden[7, 2, 2], replay.size[7])
    assert replay.transitions()["count"].sum() == 80 * 4


def test_a_robot_that_echoes_a_still_world_predicts_it_perfectly():
    found = echo().prediction()
    assert found.correlation == pytest.approx(1)
    assert found.shuffled < 0.3
    assert found.p_value == 0.001
    assert echo(sign=-1, occlusion=1).prediction().correlation == pytest.approx(-1)
    assert np.isnan(echo(occlusion=0).prediction().correlation)


def test_prediction_is_of_what_the_controller_receives():
    """Normalisation takes away the sign of the fed-back values, so the negated echo is the same robot."""
    robot, negated = (echo(sign).with_settings({"agent.normalise": True}) for sign in (1, -1))
    np.testing.assert_allclose(negated.replay().inputs, robot.replay().inputs)
    assert robot.prediction() == pytest.approx(negated.prediction())
    assert negated.prediction().correlation == pytest.approx(1)
    assert echo().lesion("sensor", 1).prediction().correlation == pytest.approx(1)


def test_feeding_back_a_constant_or_nothing_predicts_nothing():
    for robot in (echo().with_weights(output_weights=0, output_bias=[0, 1, 2, 3, 4]), echo().lesion("feedback")):
        assert robot.prediction() == (0, 0, 1)
        assert robot.representation()["bits"].abs().max() < 1e-12


def test_a_robot_that_holds_what_it_saw_represents_it_only_once_it_cannot_see():
    table = echo().representation().set_index(["concept", "step"])
    assert table.query("step <= 6")["plug_in"].abs().max() < 1e-12
    # Of 40 (offset, size) pairs: 4 patterns are shared by both sizes, 4 are one size's, and 28 show nothing.
    unknown = 8 / 40 + 28 / 40 * -(15 / 28 * np.log2(15 / 28) + 13 / 28 * np.log2(13 / 28))
    assert table.loc["class", 8]["plug_in"] == pytest.approx(1 - unknown)
    assert 0 < table.loc["class", 8]["bits"] < table.loc["class", 8]["plug_in"]


def with_memory(memory):
    replay = echo(occlusion=9).replay()
    return type(replay)({**replay, "memory": memory(replay)}, replay.states, replay.world)


def test_one_unit_that_knows_the_class_is_worth_a_bit():
    replay = with_memory(lambda replay: np.broadcast_to(replay.wanted[:, None, None], (80, 9, 1)).astype(float))
    bits = representation(replay).groupby("concept")["bits"].mean()
    assert bits["class"] == pytest.approx(1, abs=0.02)
    assert bits["direction"] == pytest.approx(0, abs=0.02)


def test_random_units_seem_to_know_much_until_the_bias_is_taken_off():
    rng = np.random.default_rng(0)
    table = representation(with_memory(lambda _: rng.normal(size=(80, 9, 6)))).query("concept == 'class'")
    assert table["plug_in"].mean() > 0.4
    assert table["bits"].mean() == pytest.approx(0, abs=0.05)
    noisy = Replay({**echo().replay(), "inputs": rng.normal(size=(80, 9, 4))}, None)
    assert prediction(noisy).p_value > 0.05


def test_lesions_cut_what_they_name():
    robot = champion()
    moves_only = {name: robot.weights[name][:1] for name in ("output_weights", "output_bias")}
    without_feedback = simulate({**robot.weights, **moves_only}, {**robot.settings, "agent.feedback": "none"})[0]
    np.testing.assert_array_equal(robot.lesion("feedback").replay().moves, without_feedback)
    forgetful = robot.with_weights(recurrent_weights=0)
    np.testing.assert_array_equal(robot.lesion("recurrence").replay().moves, forgetful.replay().moves)
    assert robot.lesion("sensor", 2).replay().sensors.any(axis=(0, 1)).tolist() == [True, True, False, True]
    smaller = {name: np.asarray(array) for name, array in robot.weights.items()}
    smaller |= {name: smaller[name][:3] for name in ("hidden_weights", "hidden_bias", "recurrent_weights")}
    smaller |= {name: smaller[name][:, :3] for name in ("recurrent_weights", "output_weights")}
    np.testing.assert_array_equal(robot.lesion("unit", 3).replay().moves, simulate(smaller, robot.settings)[0])
    table = echo(occlusion=0).lesions()
    assert table["lesion"].tolist() == ["intact", "feedback", *(f"sensor {n}" for n in range(4))]
    assert set(table["chance"]) == {0.5}


def test_a_robot_is_scored_in_other_worlds_and_never_changes():
    robot = champion()
    before, changes = robot.success, {"task.speed": 1, "agent.occlusion": 2}
    assert robot.evaluate(changes) == simulate(robot.weights, {**robot.settings, **changes})[1].mean()
    assert robot.with_weights(output_weights=0).success == 0.5 != robot.success == before
    with pytest.raises(ValueError, match="read-only"):
        robot.weights["output_bias"][0] = 1
    table = evolve(repeats=2).evaluate(sweep={"agent.occlusion": [4, 9]})
    assert table["success"].tolist() == [table["evolved_success"][0], 0.5, table["evolved_success"][2], 0.5]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: echo().lesion("recurrence"), "has no recurrence"),
        (lambda: echo().lesion("sensor", 4), "has no sensor 4"),
        (lambda: echo().with_weights(output_bias=[1, 2]), r"output_bias.*\(5,\)"),
        (lambda: echo().with_weights(output_bais=0), "Did you mean output_bias"),
        (lambda: echo().evaluate({"task.sped": 1}), "Did you mean task.speed"),
        (lambda: echo().evaluate({"task.sensors": [0, 1]}), "shape"),
        (lambda: evolve().best(controller="rnn"), "no run has controller = rnn"),
        (lambda: evolve().robots(controler="p"), "Did you mean controller"),
    ],
)
def test_what_cannot_be_done_to_a_robot_is_refused(attempt, message):
    with pytest.raises(acpx.InputError, match=message):
        attempt()
