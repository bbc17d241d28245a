"""Boxes with chances, rewards and changes: what they do, what is refused, and how they are drawn."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import acpx
from acpx import plots
from acpx.api.request import request
from acpx.models.pigeon.phases import Phase
from acpx.settings.registry import PIGEONS
from acpx.settings.section import plain

PAPERS = [[3, 2, 1]] * 3
PARTIAL = [[[0, 0.5, 0.5], 2, 1]] * 3


def run_of(settings):
    return request(PIGEONS, None, {"learner.model": "cpacm"}, settings, None).runs[0]


@dataclass(frozen=True)
class Witness:
    """It pecks red three times in four, and remembers the last reward."""

    def init(self, key, states, actions):
        return 0.0

    def policy(self, memory, state):
        return jnp.array([0.75, 0.25])

    def update(self, memory, state, action, reward, next_state):
        return reward

    def observables(self, memory, state):
        return {"last_reward": memory}


def test_each_phase_has_its_chances_and_its_rewards(tmp_path, no_report):
    full = np.arange(18.0).reshape(3, 2, 3)
    box = {
        "transitions": [[[0.2, 0, 0.8], 2], [[0.5, 0.3, 0.2], 1], [1, [0, 1, 0]]],
        "changes": [
            {"step": 101, "rewards": [5, -2, 0.5], "transitions": None},
            {"step": 111, "transitions": np.array([[2, 3]] * 3)},
            {"step": 121, "rewards": [[1, 2], [3, 4], [5, 6]], "transitions": [[[0.4, 0.3, 0.3], 1]] * 3},
            {"step": 131, "rewards": full},
        ],
    }
    keywords = {"model": Witness(), "out": tmp_path, "quiet": True}
    acpx.pigeon(set={"box": box}, pigeons=100, steps=140, **keywords)
    study = acpx.pigeon(tmp_path / "config.toml", **keywords)
    assert len(acpx.load(tmp_path)) == 1  # The config that it wrote gives the same run.
    flock = study.flock("Witness")
    before, actions, after = flock.states[:, :-1] - 1, flock.actions[:, :-1] - 1, flock.states[:, 1:] - 1

    for state, chances in enumerate([[0.2, 0, 0.8], [0.5, 0.3, 0.2], [1, 0, 0]]):
        outcomes = after[:, :100][((before == state) & (actions == 0))[:, :100]]
        np.testing.assert_allclose(np.bincount(outcomes, minlength=3) / len(outcomes), chances, rtol=0.15)
    # The box's chance is not the one that draws the next peck.
    assert (actions[:, 1:100][after[:, :99] == 0] == 0).mean() == pytest.approx(0.75, abs=0.025)
    np.testing.assert_array_equal(after[:, 110:120], actions[:, 110:120] + 1)

    rules = [-1.0 * (after < before), np.array([5, -2, 0.5])[after], 2 * before + actions + 1]
    step = np.arange(1, 140)
    expected = np.select([step < 101, step < 121, step < 131], rules, full[before, actions, after])
    np.testing.assert_array_equal(flock.last_reward[:, 1:], expected)

    phases = study.phases()
    assert phases["last_step"].tolist() == [100, 110, 120, 130, 140]
    assert phases["red_pecks"][1] == pytest.approx((flock.actions[:, 100:110] == 1).sum() / 100)
    assert flock.change_steps.tolist() == [101, 111, 121, 131]


def change(step, **more):
    return {"step": step, "transitions": PAPERS} | more


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"transitions": [[[0, 0.5, 0.4], 2, 1]] * 3}, "state 1, action 1: the probabilities .* sum to 0.9,"),
        ({"transitions": [[3, [-0.5, 1, 0.5], 1]] * 3}, "action 2: .* negative"),
        ({"transitions": [[[0.5, 0.5], 2, 1]] * 3}, "should be 3 probabilities"),
        ({"transitions": [[[np.nan, 0.5, 0.5], 2, 1]] * 3}, "NaN should be a finite number"),
        ({"transitions": [[0.5, 2, 1]] * 3}, "0.5 should be a state, or a list"),
        ({"transitions": [[True, 2, 1]] * 3}, "true should be a state"),
        ({"transitions": [[3, 2, 1], [3, 2], [3, 2, 1]]}, "row 2: .* should have 3 entries"),
        ({"transitions": [3, 2, 1]}, "should be a table"),
        ({"transitions": [[1, 1]] * 65}, "1 to 64 rows"),
        ({"rewards": [0, 1]}, "should be 3 rewards"),
        ({"rewards": [0, 1, np.inf]}, "finite"),
        ({"rewards": [0, 1, 1e7]}, "at most 1,000,000"),
        ({"rewards": [0, 1, "2"]}, "without quotes"),
        ({"rewards": 1}, "a reward for each state"),
        ({"rewards": [[0, 1, 2], 1, 2]}, "row 2"),
        ({"changes": [change(9), change(9)]}, "change 2: its step 9 should come after step 9"),
        ({"changes": [change(1001)]}, "step 1001: a life has only 1000"),
        ({"changes": [change(0)]}, "needs a step"),
        ({"changes": [{"transitions": PAPERS}]}, "needs a step"),
        ({"changes": [{"step": 5}]}, "changes nothing"),
        ({"changes": [change(5, reward=[0, 0, 1])]}, "Did you mean rewards"),
        ({"changes": [change(5, rewards=[0, 1])]}, "change 1: rewards"),
        ({"changes": [change(5, transitions=[[4, 2, 1]] * 3)]}, "change 1: transitions.* names state 4"),
        ({"changes": change(5)}, "double brackets"),
        ({"changes": [change(step) for step in range(1, 1002)]}, "the limit .* is 1,000"),
        ({"changes": [change(5)], "change_at": 9, "transitions_after": PAPERS}, "cannot go with box.change_at"),
    ],
)
def test_a_bad_box_is_refused_with_its_cause(settings, cause):
    with pytest.raises(acpx.InputError, match=cause):
        run_of({"box": settings})


def test_released_runs_keep_their_names_and_spelling_makes_no_new_run():
    reversal = request(PIGEONS, "pigeon-reversal", {}, None, None).runs
    assert [run.name for run in reversal] == ["cpacm-4077d7ad", "ocrm-2e4dd3e5", "constant-134e60fb"]
    assert run_of({"box.changes": [], "learner.order": "draw_first"}).name == "cpacm-09fa6fbf"
    assert run_of({"box.rewards": [-1, 0, 1]}).name == run_of({"box.rewards": np.linspace(-1, 1, 3)}).name
    assert run_of({"box.rewards": [-1, 0, 1]}).name != "cpacm-09fa6fbf"


@pytest.mark.parametrize(
    ("transitions", "rewards", "discount", "best"),
    [
        (PAPERS, None, 0.5, True),
        ([[2, 1, 1], [3, 1, 1], [3, 2, 1]], None, 0.5, True),
        (PARTIAL, None, 0.5, False),  # Red risks a fall from 3, and yellow never leaves 2.
        (PARTIAL, [-1, 0, 1], 0.5, True),
        ([[2, 2, 1]] * 3, [-1, 0, 1], 0.5, False),  # Yellow is as good.
        # From state 1, red earns 0 and then 3 for ever, and the other 1 for ever: 3 d / (1 - d) against 1 / (1 - d).
        ([[2, 1], [2, 1]], [[0, 1], [3, 0]], 0.4, True),
        ([[2, 1], [2, 1]], [[0, 1], [3, 0]], 0.3, False),
    ],
)
def test_red_is_best_only_where_it_earns_the_most(transitions, rewards, discount, best):
    assert Phase(1, 1, plain(transitions), plain(rewards)).red_is_best(discount) == best


def split_flock(steps=1000):
    """Seven pigeons peck only red and two never do. The last diverged."""
    red = np.repeat(np.array([1.0] * 7 + [0, 0, np.nan])[:, None], steps, axis=1)
    probabilities, actions = np.stack([red, 1 - red], axis=-1), np.where(red == 1, 1, 2)
    means = dict.fromkeys(["mean_probabilities", "mean_actions", "mean_states"], np.nanmean(probabilities, axis=0))
    lives = {"probabilities": probabilities, "actions": actions, "states": actions}
    return means | lives | {"final_red": red[:, -1], "diverged": np.isnan(red[:, 0])}


def test_a_flock_that_splits_is_drawn_with_no_pigeon_between():
    ax = plots.button_probabilities({"split": split_flock()}, ax=Figure())
    shading, (side,) = np.asarray(ax.collections[0].get_array()), ax.child_axes
    np.testing.assert_allclose(shading[[0, -1]].T, [[2 / 9, 7 / 9]] * shading.shape[1])
    assert not shading[1:-1].any()
    assert side.patches[0].get_data().values.tolist() == [2] + [0] * 18 + [7]


def test_the_first_tenth_of_each_phase_has_most_of_its_room():
    ax = plots.button_probabilities({"split": split_flock() | {"change_steps": np.array([501])}}, 0, ax=Figure())
    places = (ax.transData - ax.transAxes).transform([[step, 0] for step in (50.5, 500.5, 550.5)])[:, 0]
    np.testing.assert_allclose(places, np.array([0, 1, 1]) / 2 + np.array([1, 0, 1]) * np.log(51) / np.log(501) / 2)


def test_one_lapse_in_a_long_life_is_drawn():
    flock = split_flock(20_000)
    flock["actions"][0, 19_000], flock["probabilities"][0, 19_000] = 2, [0.25, 0.75]
    _, buttons = plots.states_and_actions({"split": flock}, 0, ax=Figure())
    assert set(buttons.lines[1].get_xdata()) == {19_001}
    assert plots.button_probabilities({"split": flock}, 0, ax=Figure()).lines[0].get_ydata().min() == 0.25


def test_a_numeric_sweep_is_drawn_to_scale():
    summary = pd.DataFrame({"run": list("abc"), "learner.k1": [1, 2, 7], "final_red": [0.1, 0.2, 0.3]})
    ax = plots.final_red_by(summary.assign(model="cpacm", variant="default"), "learner.k1", ax=Figure())
    assert ax.lines[0].get_xydata().tolist() == [[1, 0.1], [2, 0.2], [7, 0.3]]


def test_a_drawing_of_a_box_has_every_outcome():
    labels = [text.get_text() for text in plots.skinner_box(PARTIAL, ax=Figure()).texts]
    assert [labels.count(label) for label in ("1\n50%", "2", "3")] == [6, 3, 3]
    dense = np.random.default_rng(0).dirichlet(np.ones(4), (4, 2))
    np.testing.assert_allclose(plots.skinner_box(dense, ax=Figure()).images[0].get_array(), dense.reshape(8, 4))
