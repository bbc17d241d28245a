"""How often each verdict is wrong, on simulated studies in which its claim is only just false. It should be 2.5%."""

import numpy as np
import pytest
import scipy.stats
from builders import FEEDBACKS

from acpx.models.falling_objects.claims import _claims
from acpx.models.pigeon import claims as pigeon_claims
from acpx.store.record import Record

STUDIES = 400
MOST_ERRORS = scipy.stats.binom.ppf(0.999, STUDIES, 0.025)
CONTROLLERS = ["p", "mlp", "rnn"]
CLAIMS = {claim.number: claim for claim in _claims(CONTROLLERS, list(range(10)), 9, 80)}
NOISE = np.array([1, 1, 2, 3, 3, 3, 3, 2, 1, 0.5])
"""The sd of a score at each occlusion time. As in real studies, it is largest in the middle."""


def gain(*feedbacks, controllers=CONTROLLERS):
    """One trial more for these conditions, as controllers x feedbacks x 1 x 1."""
    return np.outer(np.isin(CONTROLLERS, controllers), np.isin(FEEDBACKS, feedbacks))[..., None, None]


ON_THE_EDGE = [
    *[(number, 0) for number in ("1a", "1b", "2a", "2b", "3b", "6", "7a", "7b", "7c", "8a", "8b")],
    ("3a", gain("during_occlusion")),
    ("4", gain("during_occlusion")),
    ("5", 0),
    ("6", 3 * gain("always")),  # The conditions differ, but equally at every occlusion time.
    ("7c", np.arange(10)[:, None]),  # Every rise is of just one trial.
    ("8c", gain("during_occlusion", "always")),
    ("9", gain("during_occlusion", "always", controllers=["mlp"])),
    ("10", None),
]


def test_every_claim_about_robots_is_simulated():
    assert {number for number, _ in ON_THE_EDGE} == CLAIMS.keys()


def robot_errors(number, effect, repeats=5, studies=STUDIES):
    claim, noise = CLAIMS[number], np.random.default_rng(0).normal(size=(studies, 3, 3, 10, repeats))
    scores = 40 + 0.08 * noise if effect is None else np.round(40 + effect + NOISE[:, None] * noise)
    cells = [[(CONTROLLERS.index(c), FEEDBACKS.index(f), time) for c, f, time in group] for group in claim.groups]
    cells = tuple(np.moveaxis(cells, -1, 0))
    return sum(claim.test.verdict(claim.estimate(study[cells])) == "holds" for study in scores)


@pytest.mark.parametrize(("number", "effect"), ON_THE_EDGE)
def test_a_false_claim_about_robots_seldom_holds(number, effect):
    assert robot_errors(number, effect) <= MOST_ERRORS


def pigeon_errors(count, studies=STUDIES):
    """A few pigeons fail outright, as they do in a hard box. The models do not differ."""
    rng, errors = np.random.default_rng(0), {}

    def flock():
        figures = {
            "final_red": rng.random(count) > 0.01,
            "final_entropy": rng.random(count) < 0.1,
            "late_lapses": 9 * (rng.random(count) < 0.05),
            "early_turns": rng.poisson(20, count),
            "early_movement": rng.exponential(0.1, count),
        }
        return Record(
            "pigeons", None, count, {}, figures | {"diverged": np.zeros(count, bool), "mean_actions": np.eye(2)}
        )

    for _ in range(studies):
        claims = pigeon_claims.pigeon_claims({model: flock() for model in ("cpacm", "ocrm", "constant")})
        for number, verdict in zip(claims["claim"], claims["verdict"], strict=True):
            errors[number] = errors.get(number, 0) + (verdict == "holds")
    return errors


@pytest.mark.parametrize("count", [30, 1000])
def test_a_false_claim_about_pigeons_seldom_holds(count):
    errors = pigeon_errors(count)
    assert len(errors) == 8
    assert {number: found for number, found in errors.items() if found > MOST_ERRORS} == {}
