"""A learner of one's own: the how-to's Q-learning, a folder that goes on under it, and what check_learner catches."""

import re
import sys
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
import pytest
from builders import ROOT

import acpx
from acpx.api.request import request
from acpx.models.pigeon.tables import flock_setups
from acpx.settings.registry import PIGEONS
from acpx.store.record import Record

pytestmark = pytest.mark.usefixtures("no_report")
SOURCE = re.search(r"```python\n(# qlearning.py.*?)```", (ROOT / "docs/extending.md").read_text("utf-8"), re.DOTALL)[1]


def q_learning(old="", new=""):
    """The how-to's class as a notebook would define it, with an edit."""
    assert old in SOURCE
    exec(SOURCE.replace(old, new), names := {"__name__": "__main__"})
    return names["QLearning"]


def test_q_learning_follows_its_rule_and_a_folder_goes_on_only_while_it_does(command, tmp_path):
    def pigeon(source, *words):
        sys.modules.pop("qlearning", None)
        (tmp_path / "qlearning.py").write_text(source)
        return command("pigeon", "--model", "qlearning:QLearning", "--pigeons", 3, "--steps", 40, "--out", "q", *words)

    assert pigeon(SOURCE).exit_code == 0
    flock, q = acpx.load("q").flock("QLearning"), np.zeros((3, 3))
    for state, action, policy in zip(flock.states[0] - 1, flock.actions[0] - 1, flock.probabilities[0], strict=True):
        best = np.isclose(q[state], q[state].max())
        np.testing.assert_allclose(policy, 0.9 * best / best.sum() + 0.1 / 3, rtol=1e-5)
        q[state, action] += 0.1 * (-float(2 - action < state) + 0.5 * q[2 - action].max() - q[state, action])
    np.testing.assert_allclose(flock.memory[0], q, atol=1e-6)
    assert q.min() < 0

    assert pigeon(SOURCE.replace("error", "surprise"), "--sweep", "seed=0,1").exit_code == 0
    for words in ([], ["--seed", 2]):
        refusal = pigeon(SOURCE.replace("rate * error", "rate * error * 1.01"), *words)
        assert (refusal.exit_code, "qlearning:QLearning has been edited" in refusal.stderr) == (2, True)
    assert len(acpx.load("q")) == 2
    del sys.modules["qlearning"]


@dataclass(frozen=True)
class Sloppy:
    """Its policy does not sum to 1 just after a peck at blue."""

    alpha: float = 7.0

    def init(self, key, states, actions):
        return {"last": 0}

    def policy(self, memory, state):
        return jnp.array([0.5, 0.4, 0.1]) * jnp.where(memory["last"] == 2, 2, 1)

    def update(self, memory, state, action, reward, next_state):
        return {"last": action}


def test_a_pigeon_whose_policy_was_ever_not_probabilities_has_diverged():
    flock = acpx.pigeon(model=Sloppy, pigeons=30, steps=8, quiet=True).flock()
    np.testing.assert_array_equal(flock.diverged, (flock.actions[:, :-1] == 3).any(axis=1))
    np.testing.assert_array_equal(flock.memory_last, flock.actions[:, -1] - 1)
    assert 0 < flock.diverged.sum() < 30


def test_a_learner_stands_beside_a_built_in_one_that_has_a_setting_of_the_same_name():
    runs = request(PIGEONS, None, {"learner.model": ["cpacm", Sloppy()]}, None, None).runs
    assert [run.settings["learner.alpha"] for run in runs] == [0.3, 7]
    figures = dict.fromkeys(["final_red", "final_entropy", "late_lapses", "diverged"], np.zeros(1))
    records = {run.name: Record("pigeons", run, 1, {}, figures) for run in runs}
    ((_, flocks),) = flock_setups(acpx.PigeonStudy(list(records.values())).summary, records)
    assert len(flocks) == 2


def test_a_setting_that_no_learner_of_the_study_has_is_pointed_out(caplog):
    request(PIGEONS, None, {"learner.model": q_learning()}, {"learner.alpha": 0.5}, None)
    assert "learner.alpha is ignored" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("def update", "def learn", "no method update"),
        ("(states, actions))", "(actions, states))", r"should have the shape \(3,\)"),
        ("(states, actions))", "(3, 3))", "indexes outside an array"),
        ("jnp.zeros((states, actions))", "__import__('numpy').random.rand(states, actions)", "differs from call"),
        ("return q.at[state, action].add(", "return (", "should keep the form"),
        ("error = reward", "error = (1 if reward else 0)", "use jnp.where"),
        (" / best.sum()", "", "at first gives"),
        ("/ len(best)", "/ len(best) + q[state]", "after some updates"),
        ("reward + ", "-reward + ", "does not learn"),
        ("q.at[state, action]", "q.at[state, 0]", "does not learn"),
        ("state, action, reward, next_state", "next_state, action, reward, state", "credits the wrong state"),
        ("    def policy", "    def weights(self, q): return {'states': q}\n    def policy", "the name 'states'"),
    ],
)
def test_check_learner_says_what_is_wrong(old, new, cause):
    with pytest.raises(acpx.testing.ProtocolError, match=cause):
        acpx.testing.check_learner(q_learning(old, new)())
