"""The Skinner box, its three learners, and their flocks."""

import shutil

import chex
import jax
import numpy as np
import pytest
from builders import ROOT, arrays_in

import acpx
from acpx.api.request import request
from acpx.core.keys import as_key, key_words
from acpx.models.pigeon import running
from acpx.models.pigeon.critic import init_critic
from acpx.settings.registry import PIGEONS

pytestmark = pytest.mark.usefixtures("no_report")


def flock(model="cpacm", pigeons=4, steps=60, **settings):
    settings = {f"{'box' if name in BOX else 'learner'}.{name}": value for name, value in settings.items()}
    return acpx.pigeon(model=model, pigeons=pigeons, steps=steps, set=settings, quiet=True).flock()


BOX = ("transitions", "start", "rewards", "change_at", "transitions_after")
PAST_UNDERFLOW = 2500
"""Steps, in which a settled pigeon's curiosity comes to exactly 0."""


@pytest.mark.parametrize(
    ("model", "order", "rewards"),
    [("cpacm", "draw_first", None), ("constant", "draw_first", [-0.5, 0, 0.25]), ("cpacm", "update_first", None)],
)
def test_td_steps_match_plain_numpy_with_a_hand_derived_gradient(model, order, rewards):
    lived = flock(model, order=order, rewards=rewards)
    w1, w2 = first_weights({"learner.model": model, "learner.order": order, "box.rewards": rewards})
    w3, context, visits = np.zeros(8), np.zeros(8), np.zeros(4)

    def value(state, action, context):
        hidden = 1 / (1 + np.exp(-(w1 @ [state, action] + w2 @ context)))
        return w3 @ hidden, hidden

    def values_and_policy(state, context):
        values = np.array([value(state, action, context)[0] for action in (1, 2, 3)])
        curiosity = 2 / (1 + np.exp(0.05 * visits[state])) if model == "cpacm" else 0.05
        return values, np.exp(values / curiosity) / np.exp(values / curiosity).sum()

    states, actions = lived.states[0], lived.actions[0]
    for t in range(59):
        estimate, hidden = value(states[t], actions[t], context)
        assert states[t + 1] == 4 - actions[t]
        visits[states[t]] += 1
        values, policy = values_and_policy(states[t + 1], hidden)
        reward = rewards[states[t + 1] - 1] if rewards else -float(states[t + 1] < states[t])
        next_value = values[actions[t + 1] - 1] if order == "draw_first" else policy @ values
        step, slope = 0.3 * (reward + 0.5 * next_value - estimate), w3 * hidden * (1 - hidden)
        w1 = w1 + step * np.outer(slope, [states[t], actions[t]])
        w2, w3, context = w2 + step * np.outer(slope, context), w3 + step * hidden, hidden
        if order == "update_first":
            values, policy = values_and_policy(states[t + 1], hidden)
        np.testing.assert_allclose(lived["values"][0, t + 1], values, atol=1e-5)
        np.testing.assert_allclose(lived.probabilities[0, t + 1], policy, atol=1e-4)
        assert lived.entropy[0, t + 1] == pytest.approx(-policy @ np.log2(policy), abs=1e-3)
    assert np.abs(w3).max() > 0.05


def first_weights(settings):
    """Pigeon 0's W1 and W2."""
    key = as_key(key_words(request(PIGEONS, None, {}, settings, None).runs[0].identity), 0)
    return (np.array(weights, float).T for weights in init_critic(jax.random.split(key)[0], 8, 0.5)[:2])


@pytest.mark.parametrize("rewards", [None, [2, -3, 0]])
def test_ocrm_follows_its_rule(rewards):
    lived, policies = flock("ocrm", rewards=rewards), np.full((4, 3), 1 / 3)
    for t in range(59):
        state, action, after = lived.states[0, t], lived.actions[0, t] - 1, lived.states[0, t + 1]
        np.testing.assert_allclose(lived.probabilities[0, t], policies[state], atol=1e-5)
        outcome = rewards[after - 1] if rewards else after - state
        if outcome > 0:
            policies[state] += 0.3 * (np.eye(3)[action] - policies[state])
        elif outcome < 0:
            policies[state, action] *= 0.7
            policies[state] /= policies[state].sum()


@pytest.mark.parametrize("model", ["cpacm", "ocrm", "constant"])
def test_every_button_starts_at_a_third(model):
    lived = flock(model)
    chex.assert_shape([lived.probabilities, lived.states, lived.mean_probabilities], [(4, 60, 3), (4, 60), (60, 3)])
    np.testing.assert_allclose(lived.probabilities[:, 0], 1 / 3, rtol=1e-6)
    assert (lived.states[:, 0] == 2).all()


@pytest.mark.parametrize("settings", [{"steps": PAST_UNDERFLOW}, {"k2": 1e30}, {"k2": 0}, {"k1": 1e-30}])
def test_probabilities_stay_probabilities(settings):
    lived = flock(**settings)
    np.testing.assert_allclose(lived.probabilities.sum(axis=-1), 1, atol=1e-5)
    assert all(np.isfinite(array).all() for array in lived.values())


def test_a_life_does_not_depend_on_the_flock_and_the_statistics_are_the_flocks():
    few, some, many = (flock(pigeons=count) for count in (4, 100, 700))
    np.testing.assert_array_equal(few.actions, many.actions[:4])
    assert len(many.actions) == 100
    np.testing.assert_allclose(some.mean_probabilities, some.probabilities.mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(some.mean_actions[:, 0], (some.actions == 1).mean(axis=0), atol=1e-6)
    assert many.mean_probabilities[-1, 0] == pytest.approx(many.final_red.mean(), abs=1e-6)
    assert many.sd_probabilities[-1, 0] == pytest.approx(many.final_red.std(), abs=1e-6)
    np.testing.assert_array_equal(some.late_lapses, (some.actions[:, 45:] != 1).sum(axis=1))
    assert many.mean_actions[0] == pytest.approx([1 / 3] * 3, abs=0.06)


def test_a_box_of_another_size_can_change_its_table_on_a_given_step():
    before, after = np.random.default_rng(0).integers(1, 10, (9, 2)), np.ones((9, 2), int)
    lived = flock(pigeons=20, transitions=before, transitions_after=after, change_at=31, start=1, hidden=3)
    chex.assert_shape([lived.probabilities, lived.recurrent_weights], [(20, 60, 2), (20, 3, 3)])
    np.testing.assert_array_equal(lived.states[:, 1:31], before[lived.states[:, :30] - 1, lived.actions[:, :30] - 1])
    assert (lived.states[:, 31:] == 1).all()


def test_pigeons_that_diverge_are_counted_and_never_averaged_in():
    study = acpx.pigeon(model="cpacm", pigeons=300, steps=60, sweep={"learner.alpha": [6, 1e6]}, quiet=True)
    some = study.flock(alpha=6)
    assert 0 < some.diverged.sum() < 300
    assert study.table["diverged"].tolist() == [some.diverged.sum(), 300]
    np.testing.assert_array_equal(np.isnan(some.final_red), some.diverged)
    assert some.mean_probabilities[-1, 0] == pytest.approx(np.nanmean(some.final_red), abs=1e-6)
    assert set(study.claims().query("setup == 'learner.alpha = 1000000'")["verdict"]) == {"cannot tell"}


def test_a_flock_that_was_stopped_goes_on_to_the_same_end(tmp_path, monkeypatch):
    settings = {"model": "cpacm", "pigeons": 700, "steps": 60, "quiet": True}
    acpx.pigeon(**settings, out=tmp_path / "whole")
    with monkeypatch.context() as patch:
        patch.setattr(running, "SECONDS_BETWEEN_SAVES", -1)
        patch.setattr("acpx.running.progress.Progress.report", lambda _, done=0, **__: 1 / (not done))
        with pytest.raises(ZeroDivisionError):
            acpx.pigeon(**settings, out=tmp_path / "broken")
    assert not acpx.load(tmp_path / "broken").finished
    acpx.pigeon(**settings, out=tmp_path / "broken")
    np.testing.assert_equal(arrays_in(tmp_path / "broken"), arrays_in(tmp_path / "whole"))


def test_curious_pigeons_settle_on_red():
    study = acpx.pigeon(model="cpacm", pigeons=256, steps=PAST_UNDERFLOW, quiet=True)
    assert ",".join(study.summary.columns[:6]) == "run,model,pigeon,final_red,final_entropy,late_lapses"
    assert (study.summary["final_red"] > 0.99).mean() >= 0.99
    assert (study.flock().curiosity[:, -1] == 0).mean() > 0.9


def test_claims_about_red_are_left_out_where_another_button_is_better():
    rewards = {"box.rewards": [[-1, 0, 1], [1, 0, -1]]}
    claims = acpx.pigeon(model="cpacm", pigeons=4, steps=60, sweep=rewards, quiet=True).claims()
    assert claims.groupby("setup")["claim"].agg(list).to_dict() == {
        "box.rewards = [-1, 0, 1]": ["1a", "3a", "4"],
        "box.rewards = [1, 0, -1]": ["4"],
    }


def test_flocks_older_than_a_setting_have_its_default_and_are_not_run_again(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1/pigeons", tmp_path / "old")
    study = acpx.load(folder)
    assert study.flock("cpacm", rewards="none", changes="none", order="draw_first").actions.shape == (3, 12)
    before = arrays_in(folder)
    assert len(acpx.pigeon(folder / "config.toml", out=folder, quiet=True)) == 3
    np.testing.assert_equal(arrays_in(folder), before)
