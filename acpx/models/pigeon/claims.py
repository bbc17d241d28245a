"""The claims of Chen et al., each put to one fixed statistic. Pigeons that diverged are left out."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from acpx.analysis.conditions import CONFIDENCE, half_width
from acpx.analysis.verdicts import Estimate, above, below, verdict_table
from acpx.models.pigeon.phases import phases_of
from acpx.models.pigeon.settings import CriticSettings
from acpx.models.pigeon.tables import SETTLED
from acpx.store.record import Record

NO_VARIANCE = 1e-18
IN_ANY_BOX = ("2a", "2b", "4")
"""The other claims take for granted that red is the button to learn."""
LARGEST_DISCOUNT = 0.999


def red_is_best(flocks: Mapping[str, Record]) -> bool:
    """Whether it is so in every phase of these flocks' box, at the critic's discount."""
    settings = next(flocks[model] for model in ("cpacm", "constant", *flocks) if model in flocks).run.settings
    discount = settings["learner.gamma"] if flocks.keys() & {"cpacm", "constant"} else CriticSettings().gamma
    return all(phase.red_is_best(min(discount, LARGEST_DISCOUNT)) for phase in phases_of(settings))


def fitting_claims(flocks: Mapping[str, Record]) -> pd.DataFrame:
    """Those of the claims that make sense in these flocks' box."""
    claims = pigeon_claims(flocks)
    return claims if red_is_best(flocks) else claims[claims["claim"].isin(IN_ANY_BOX)]


def pigeon_claims(flocks: Mapping[str, Record]) -> pd.DataFrame:
    """A row for each claim that can be tested on these flocks, which are given by model."""

    def estimate(method: Callable[..., Estimate], figure: str, *models: str) -> Estimate | None:
        if not all(model in flocks for model in models):
            return None
        samples = [each[figure][~each["diverged"]].astype(float) for each in (flocks[m].arrays for m in models)]
        return method(*samples) if min(map(len, samples)) else Estimate(np.nan, np.nan, np.nan)

    def lapsing(first: np.ndarray, second: np.ndarray) -> Estimate:
        return _difference(first > 0, second > 0)

    def mean_entropy(bits: np.ndarray) -> Estimate:
        most = np.log2(flocks["cpacm"].arrays["mean_actions"].shape[1])
        return Estimate(*(most * end for end in _bounded_mean(bits / most)))

    # fmt: off
    rows = [
        ("1a", "under CPACM, P(red) goes to 1", "mean final P(red)",
         above(SETTLED), estimate(_bounded_mean, "final_red", "cpacm")),
        ("1b", "under OCRM, P(red) goes to 1", "mean final P(red)",
         above(SETTLED), estimate(_bounded_mean, "final_red", "ocrm")),
        ("2a", "CPACM fluctuates more at first", "turns of P(red) in the first 50 steps, CPACM minus OCRM",
         above(0), estimate(_difference, "early_turns", "cpacm", "ocrm")),
        ("2b", "CPACM fluctuates further at first", "movement of P(red) a step in the first 50, CPACM minus OCRM",
         above(0), estimate(_difference, "early_movement", "cpacm", "ocrm")),
        ("3a", "late on, CPACM is settled", "share of pigeons that peck only red in the last quarter",
         above(0.95), estimate(lambda lapses: _bounded_mean(lapses == 0), "late_lapses", "cpacm")),
        ("3b", "OCRM still lapses now and then", "share with another peck in the last quarter, OCRM minus CPACM",
         above(0), estimate(lapsing, "late_lapses", "ocrm", "cpacm")),
        ("4", "entropy tends to 0", "CPACM's mean final entropy, in bits",
         below(0.1), estimate(mean_entropy, "final_entropy", "cpacm")),
        ("extra", "curiosity itself helps (not the paper's test)", "mean final P(red), CPACM minus constant",
         above(0), estimate(_difference, "final_red", "cpacm", "constant")),
    ]
    # fmt: on
    return verdict_table((number, says, words, test, found) for number, says, words, test, found in rows if found)


def _variance_of_mean(sample: np.ndarray) -> float:
    return sample.var(ddof=1) / len(sample) if len(sample) > 1 else np.nan


def _bounded_mean(sample: np.ndarray) -> Estimate:
    """The mean of values in [0, 1]. Student's interval fails where a rare pigeon, which a flock may lack, does badly.

    Each end allows for one more pigeon at that extreme. It is a quantile of the Bayesian bootstrap's mean, taken from
    the beta distribution with the same moments. For values of 0 and 1, that is Clopper and Pearson's interval.
    """

    def end(extreme: float, level: float) -> float:
        values = np.append(sample, extreme).clip(0, 1)
        mean, variance = values.mean(), values.var() / (len(values) + 1)
        if variance < NO_VARIANCE:
            return mean
        size = mean * (1 - mean) / variance - 1
        return betaincinv(mean * size, (1 - mean) * size, level)

    return Estimate(sample.mean(), end(0, (1 - CONFIDENCE) / 2), end(1, (1 + CONFIDENCE) / 2))


def _difference(first: np.ndarray, second: np.ndarray) -> Estimate:
    """With the degrees of freedom of the smaller flock, which errs on the wide side."""
    error = np.sqrt(_variance_of_mean(first) + _variance_of_mean(second))
    gap, margin = first.mean() - second.mean(), half_width(error, min(len(first), len(second)) - 1)
    return Estimate(gap, gap - margin, gap + margin)
