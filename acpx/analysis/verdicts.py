"""From an estimate and its interval to a verdict."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

HOLDS, FAILS, CANNOT_TELL = "holds", "does not hold", "cannot tell"
ROUNDING = 1e-9


class Estimate(NamedTuple):
    value: float
    low: float  # NaN if there is no interval.
    high: float


class Test(NamedTuple):
    """Where the statistic must lie for a claim to hold."""

    words: str
    lowest: float = -math.inf
    highest: float = math.inf

    def verdict(self, estimate: Estimate) -> str:
        """It holds if the whole interval passes the test, and does not if none of it does."""
        if self.lowest <= estimate.low and estimate.high <= self.highest:
            return HOLDS
        return FAILS if estimate.high < self.lowest or estimate.low > self.highest else CANNOT_TELL


def above(limit: float) -> Test:
    return Test(f"above {limit:g}", lowest=limit + ROUNDING)


def below(limit: float) -> Test:
    return Test(f"below {limit:g}", highest=limit - ROUNDING)


def at_least(limit: float) -> Test:
    return Test(f"at least {limit:g}", lowest=limit - ROUNDING)


def at_most(limit: float) -> Test:
    return Test(f"at most {limit:g}", highest=limit + ROUNDING)


def within(limit: float) -> Test:
    return Test(f"within {limit:g} of 0", -limit - ROUNDING, limit + ROUNDING)


def verdict_table(rows: Iterable[tuple[str, str, str, Test, Estimate]]) -> pd.DataFrame:
    """Each row is a claim's number, what it says, the statistic, the test and the estimate."""
    return pd.DataFrame(
        [(*words, test.words, *estimate, test.verdict(estimate)) for *words, test, estimate in rows],
        columns=["claim", "says", "statistic", "test", *Estimate._fields, "verdict"],
    )
