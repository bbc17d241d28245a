"""The claims of van Dartel et al., each put to one fixed statistic. A claim of several parts has one for each.

Scores are in correct trials, and differences are pooled over the partial occlusion times. Each repeat is an
independent replication of the study, so intervals come from the jackknife over repeats. For a difference of means
that is Student's interval. The jackknife needs a smooth statistic, so a maximum has an interval of its own.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from acpx.analysis.conditions import half_width, only_setup, ordered
from acpx.analysis.summary import CONDITION
from acpx.analysis.verdicts import Estimate, Test, above, at_most, below, verdict_table, within
from acpx.models.falling_objects.settings import world_of
from acpx.settings.agent import FEEDBACKS
from acpx.store.record import Record

NONE, DURING, ALWAYS = FEEDBACKS
Cell = tuple[str, str, int]
"""A controller, a kind of feedback and an occlusion time."""


Statistic = Callable[[np.ndarray], float]
"""Of scores: groups x cells x repeats."""
ROUNDING_VARIANCE = 1 / 6
"""Of the difference between two scores, from their being whole trials."""


def _jackknife(compute: Statistic, scores: np.ndarray) -> Estimate:
    value, repeats = compute(scores), scores.shape[-1]
    if repeats == 1:
        return Estimate(value, np.nan, np.nan)
    others = np.array([compute(np.delete(scores, repeat, axis=-1)) for repeat in range(repeats)])
    pseudovalues = repeats * value - (repeats - 1) * others
    centre, margin = pseudovalues.mean(), half_width(pseudovalues.std(ddof=1) / np.sqrt(repeats), repeats - 1)
    return Estimate(value if np.isnan(centre) else centre, centre - margin, centre + margin)


def _exact(compute: Statistic, scores: np.ndarray) -> Estimate:
    """For a claim about these very runs, which needs no interval."""
    return Estimate(*[compute(scores)] * 3)


def _largest_rise(scores: np.ndarray) -> Estimate:
    """The largest of many noisy rises is too large, so its lower bound holds for all of them at once (Bonferroni).

    Among so many, some rise is the same in every repeat by chance. It gets the variance that rounding would give it.
    """
    repeats = scores.shape[-1]
    rises = np.diff(scores, axis=1).reshape(-1, repeats)
    means = rises.mean(axis=1)
    if repeats == 1:
        return Estimate(means.max(), np.nan, np.nan)
    variances = rises.var(axis=1, ddof=1)
    errors = np.sqrt(np.maximum(variances, min(variances.mean(), ROUNDING_VARIANCE)) / repeats)
    low, high = means - half_width(errors, repeats - 1, len(means)), means + half_width(errors, repeats - 1)
    return Estimate(means.max(), low.max(), high.max())


class Claim(NamedTuple):
    number: str
    says: str
    statistic: str
    test: Test
    groups: Sequence[Sequence[Cell]]  # The statistic is pooled over those that the study has whole.
    estimate: Callable[[np.ndarray], Estimate]


def claims_of(runs: pd.DataFrame, records: Mapping[str, Record]) -> pd.DataFrame:
    record = records[runs["run"].iloc[0]]
    return robot_claims(runs, world_of(record.run.spec).steps, record.facts["trials"])


def robot_claims(summary: pd.DataFrame, steps: int, trials: int) -> pd.DataFrame:
    """A row for each claim that these runs can test."""
    runs = only_setup(summary)
    scores = (trials * runs.set_index([*CONDITION, "repeat"])["success"]).unstack("repeat")
    rows = []
    for claim in _claims(ordered(runs["controller"]), ordered(runs["occlusion"]), steps, trials):
        if groups := [group for group in claim.groups if group and all(cell in scores.index for cell in group)]:
            found = np.stack([scores.loc[list(group)].to_numpy() for group in groups])
            found = found[..., ~np.isnan(found).any(axis=(0, 1))]
            if found.size:
                rows.append((claim.number, claim.says, claim.statistic, claim.test, claim.estimate(found)))
    return verdict_table(rows)


def _claims(controllers: list[str], times: list[int], steps: int, trials: int) -> list[Claim]:
    partly = [time for time in times if 0 < time < steps]
    later = [time for time in times if time >= 1]
    middling = np.array([steps / 3 <= time <= 2 * steps / 3 for time in times])
    curves = [(controller, feedback) for controller in controllers for feedback in FEEDBACKS]

    def gap(number: str, says: str, test: Test, controller: str, first: list[str], second: str, of: str = "") -> Claim:
        """The mean of the `first` kinds of feedback, minus the `second` (of another controller, if it is named)."""
        words = f"{controller} {' and '.join(first)} minus {of + ' ' if of else ''}{second}"
        groups = [[*((controller, kind, time) for kind in first), (of or controller, second, time)] for time in partly]
        return Claim(number, says, words, test, groups, partial(_jackknife, _first_minus_last))

    def middling_spread(scores: np.ndarray) -> float:
        """Noise adds to any spread, and most at middling ot. From a variance, the jackknife takes it off exactly."""
        spread = scores.mean(axis=-1).reshape(-1, len(times), len(FEEDBACKS)).var(axis=-1, ddof=1)
        return spread[:, middling].mean() - spread[:, ~middling].mean()

    def slope(scores: np.ndarray) -> float:
        return np.polyfit(later, scores.mean(axis=(0, 2)), 1)[0]

    def pooled_sd(scores: np.ndarray) -> float:
        return np.sqrt(scores.var(axis=-1, ddof=1).mean()) / trials if scores.shape[-1] > 1 else np.nan

    both = [DURING, ALWAYS]
    whole_curves = [[(*curve, time) for time in later] for curve in curves if len(later) > 1]
    return [
        gap("1a", "p: during_occlusion beats always", above(0), "p", [DURING], ALWAYS),
        gap("1b", "p: always beats none", above(0), "p", [ALWAYS], NONE),
        gap("2a", "mlp: during_occlusion beats always", above(0), "mlp", [DURING], ALWAYS),
        gap("2b", "mlp: always beats none", above(0), "mlp", [ALWAYS], NONE),
        gap("3a", "rnn: none and during_occlusion are alike", within(1), "rnn", [DURING], NONE),
        gap("3b", "rnn: both beat always", above(0), "rnn", [NONE, DURING], ALWAYS),
        Claim(
            "4",
            "without occlusion, during_occlusion equals none",
            "during_occlusion minus none, at ot = 0",
            within(1),
            [[(controller, DURING, 0), (controller, NONE, 0)] for controller in controllers],
            partial(_jackknife, _first_minus_last),
        ),
        Claim(
            "5",
            "fully occluded, every robot scores 0.5",
            "largest distance of a run from half the trials",
            at_most(0),
            [[(*curve, steps)] for curve in curves],
            partial(_exact, lambda scores: np.abs(scores - trials / 2).max()),
        ),
        Claim(
            "6",
            "the conditions differ most at middling ot",
            "variance between the three conditions, in the middle third of ot minus elsewhere",
            above(0),
            [[(c, kind, t) for t in times for kind in FEEDBACKS] for c in controllers if len(set(middling)) == 2],
            partial(_jackknife, middling_spread),
        ),
        Claim(
            "7a",
            "most robots do better at ot = 1 than at 0",
            "share of runs that beat the same repeat at ot = 0",
            above(0.5),
            [[(*curve, 1), (*curve, 0)] for curve in curves],
            partial(_jackknife, lambda scores: (scores[:, 0] > scores[:, 1]).mean()),
        ),
        Claim(
            "7b",
            "from ot = 1, success falls",
            "slope of the mean curve",
            below(0),
            whole_curves,
            partial(_jackknife, slope),
        ),
        Claim(
            "7c",
            "it does not fall smoothly",
            "largest rise of a curve from one ot to the next",
            above(1),
            whole_curves,
            _largest_rise,
        ),
        gap("8a", "p gains from feedback", above(0), "p", both, NONE),
        gap("8b", "mlp gains from feedback", above(0), "mlp", both, NONE),
        gap("8c", "rnn does not", at_most(1), "rnn", both, NONE),
        gap("9", "rnn without feedback is as good as mlp with it", within(1), "mlp", both, NONE, of="rnn"),
        Claim(
            "10",
            "the sd over repeats is below 0.001",
            "pooled sd of success",
            below(0.001),
            [[(*curve, time)] for curve in curves for time in times],
            partial(_jackknife, pooled_sd),
        ),
    ]


def _first_minus_last(scores: np.ndarray) -> float:
    return scores[:, :-1].mean() - scores[:, -1].mean()
