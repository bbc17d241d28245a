"""Verdicts, on made-up studies whose answers are known."""

import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from builders import CONDITIONS

from acpx.analysis.conditions import conditions, setups
from acpx.models.falling_objects.claims import robot_claims
from acpx.models.pigeon.claims import pigeon_claims
from acpx.store.record import Record


def study_of(correct, repeats=3):
    rows = [
        (f"{c}-{f}-{time}-{r}", c, f, time, r, "default", correct(c, f, time, r) / 80)
        for (c, f), time, r in itertools.product(CONDITIONS, range(10), range(repeats))
    ]
    return pd.DataFrame(rows, columns=["run", "controller", "feedback", "occlusion", "repeat", "variant", "success"])


def claims_of(correct, repeats=3):
    return robot_claims(study_of(correct, repeats), 9, 80).set_index("claim")


def as_the_paper_says(controller, feedback, time, repeat):
    gain = (
        {"none": 0, "during_occlusion": 0, "always": -2}
        if controller == "rnn"
        else {"none": -3, "during_occlusion": 1, "always": -1}
    )
    return [60, 70, 66, 68, 62, 60, 56, 52, 46, 40][time] + gain[feedback] * [0, 1, 1, 2, 2, 2, 2, 1, 1, 0][time]


def test_a_study_just_as_the_paper_says_bears_out_every_claim():
    claims = claims_of(as_the_paper_says)
    assert set(claims["verdict"]) == {"holds"}
    assert {number.rstrip("abc") for number in claims.index} == set(map(str, range(1, 11)))
    assert claims.loc["1a", "value"] == pytest.approx(3)


def test_a_study_in_which_nothing_matters_refutes_every_difference():
    claims = claims_of(lambda *_: 60)
    assert set(claims.index[claims["verdict"] == "holds"]) == {"3a", "4", "8c", "9", "10"}
    assert "cannot tell" not in set(claims["verdict"])


def test_one_repeat_tells_only_what_needs_no_interval():
    claims = claims_of(as_the_paper_says, repeats=1)
    assert claims.index[claims["verdict"] != "cannot tell"].tolist() == ["5"]


def test_the_interval_of_a_difference_is_students():
    gains = [-1, 0, 2, 5]
    claim = claims_of(lambda c, feedback, t, repeat: 60 + gains[repeat] * (feedback == "always"), 4).loc["2b"]
    assert (claim.low, claim.high) == pytest.approx(scipy.stats.ttest_1samp(gains, 0).confidence_interval())
    assert claim.verdict == "cannot tell"


def test_a_condition_has_the_mean_sd_and_interval_of_its_repeats():
    row = conditions(study_of(lambda c, f, t, repeat: [40, 44, 48][repeat])).iloc[0]
    assert (row["mean"], row["sd"], row["high"]) == pytest.approx((0.55, 0.05, 0.55 + 4.3027 * 0.05 / 3**0.5), abs=1e-4)


def test_a_controller_stands_in_every_setup_that_does_not_concern_it():
    summary = pd.DataFrame({"controller": ["p", "mlp", "mlp"], "agent.hidden": [np.nan, 8, 2], "variant": "default"})
    found = {label: runs.index.tolist() for label, runs in setups(summary)}
    assert found == {"agent.hidden = 2": [0, 2], "agent.hidden = 8": [0, 1]}


def test_pigeon_verdicts_follow_the_flocks():
    def flock(red, turns, lapses):
        figures = {
            "final_red": red,
            "final_entropy": 0,
            "early_turns": turns,
            "early_movement": 1,
            "late_lapses": lapses,
        }
        arrays = {name: np.r_[np.full(500, value), np.nan] for name, value in figures.items()}
        return Record(
            "pigeons", None, 501, {}, arrays | {"diverged": np.arange(501) == 500, "mean_actions": np.ones((1, 3))}
        )

    claims = pigeon_claims({"cpacm": flock(1, 5, 0), "ocrm": flock(0.9, 3, 2)}).set_index("claim")
    assert claims.index[claims["verdict"] == "holds"].tolist() == ["1a", "2a", "3a", "3b", "4"]
    assert claims.index[claims["verdict"] == "does not hold"].tolist() == ["1b", "2b"]
    assert claims.loc["3a", "low"] == pytest.approx(scipy.stats.binomtest(500, 500).proportion_ci(method="exact").low)
