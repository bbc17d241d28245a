"""Does a robot simulate? Whether it predicts what it cannot see, and what its inner state knows of the world.

Eighty trials are few, so each measure is set beside its own value on shuffled trials, and gets a permutation test.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import entr

from acpx.analysis.replay import Replay
from acpx.settings.errors import InputError

SHUFFLES = 999
CONSTANT = 1e-6
"""A unit that varies less than this over the trials carries nothing."""


class Prediction(NamedTuple):
    correlation: float
    shuffled: float  # What 95% of the shuffles stay below.
    p_value: float


def prediction(replay: Replay, shuffles: int = SHUFFLES) -> Prediction:
    """The correlation, while occluded, between the controller's inputs and those that sight would have given it.

    The fed-back values themselves will not do:
    normalisation takes away their sign and scale, so robots that differ in those can be the same robot.
    Each sensor at each step is first centred over the trials, so that merely keeping time predicts nothing.
    The baseline pairs each trial's inputs with another trial's readings. Without occlusion, all is NaN.
    """
    hidden = replay.occluded[0]
    if not hidden.any():
        return Prediction(np.nan, np.nan, np.nan)
    guessed, actual = (_unit_length(values[:, hidden]) for values in (replay.guesses, replay.sighted_inputs))
    orders = _orders(np.zeros(len(actual), int), shuffles)
    found, *by_chance = (np.vdot(guessed, actual[order]) for order in orders)
    return Prediction(float(found), float(np.quantile(by_chance, 0.95)), _p_value(found, np.array(by_chance)))


def _unit_length(values: np.ndarray) -> np.ndarray:
    centred = (values - values.mean(axis=0)) * (np.ptp(values, axis=0) > CONSTANT)
    return centred / (np.linalg.norm(centred) or 1)


def representation(replay: Replay, shuffles: int = SHUFFLES) -> pd.DataFrame:
    """R = I(world; inner state | sensors) in bits, at each step (Marstaller, Hintze and Adami, 2013).

    The inner state is what the robot brings to the step: its memory and its fed-back values, each unit cut in two at
    the middle of its range. The concepts are the replay's. The plug-in estimate is biased upwards, so `bits` is that
    less its mean when the concept is shuffled among trials with the same sensors. It errs low, and can be negative.
    """
    if not (concepts := replay.concepts()):
        raise InputError("this task has no concepts for a robot to represent")
    inner = np.concatenate([replay.memory, replay.fed_back], axis=2)
    high = inner > (inner.min(axis=0) + inner.max(axis=0) + CONSTANT) / 2
    rows = []
    for step in range(inner.shape[1]):
        sensors, both = _codes(replay.sensors[:, step]), _codes(np.hstack([replay.sensors[:, step], high[:, step]]))
        orders = _orders(sensors, shuffles)
        for name, facts in concepts.items():
            concept = facts[:, step]
            unknown = _conditional_entropy(concept[None], sensors)[0]
            found, *by_chance = unknown - _conditional_entropy(concept[orders], both)
            bias = np.mean(by_chance)
            rows.append((step + 1, name, found - bias, found, bias, _p_value(found, np.array(by_chance)), unknown))
    table = pd.DataFrame(rows, columns=["step", "concept", "bits", "plug_in", "shuffled", "p_value", "unsensed"])
    return table.assign(occluded=replay.occluded[0][table["step"] - 1])


def _codes(patterns: np.ndarray) -> np.ndarray:
    return np.unique(patterns, axis=0, return_inverse=True)[1]


def _orders(groups: np.ndarray, shuffles: int) -> np.ndarray:
    """The trials in their own order, then shuffled within their groups, the same way every time."""
    places = np.argsort(groups, kind="stable")
    orders = np.tile(np.arange(len(groups)), (shuffles + 1, 1))
    orders[1:, places] = np.argsort(groups + np.random.default_rng(0).random((shuffles, len(groups))), axis=1)
    return orders


def _conditional_entropy(concepts: np.ndarray, given: np.ndarray) -> np.ndarray:
    """H(concept | given) in bits, for each row of true-or-false concepts."""
    counts = np.bincount(given)
    in_groups = concepts[:, np.argsort(given)]
    share = np.add.reduceat(in_groups, np.cumsum(counts) - counts, axis=1, dtype=float) / counts
    return (entr(share) + entr(1 - share)) @ counts / len(given) / np.log(2)


def _p_value(found: float, by_chance: np.ndarray) -> float:
    return float(1 + (by_chance >= found - 1e-12).sum()) / (1 + len(by_chance))
