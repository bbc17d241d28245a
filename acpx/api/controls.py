"""Putting a study's champions through the lesions and measures that the controls need."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from acpx.analysis.controls import control_verdicts
from acpx.analysis.lesions import SUBSTITUTES
from acpx.api.robot import Robot
from acpx.core.keys import CHOOSING
from acpx.scoring.reference import success_of
from acpx.settings.agent import PREDICTION_WEIGHT, SPREAD
from acpx.settings.spec import FEEDBACK, OCCLUSION

MEASURES = ["genes", "over_times", "correlation", "predicts", *SUBSTITUTES]


def measured(summary: pd.DataFrame, robots: Sequence[Robot]) -> pd.DataFrame:
    """The summary's rows for these champions, with the `MEASURES`."""
    table = pd.DataFrame([{"run": robot.name} | _measures(robot) for robot in robots], columns=["run", *MEASURES])
    return summary.merge(table, on="run")


def controls_of(summary: pd.DataFrame, robots: Sequence[Robot]) -> pd.DataFrame:
    return control_verdicts(measured(summary, robots))


def _measures(robot: Robot) -> dict[str, Any]:
    found: dict[str, Any] = dict.fromkeys(MEASURES, np.nan) | {"genes": len(robot.genome)}
    if robot.settings.get(SPREAD):
        agent = robot.with_settings({PREDICTION_WEIGHT: None})._agent
        found["over_times"] = success_of(agent, robot.weights, robot._occlusion, robot._identity, CHOOSING)
    if robot.settings[FEEDBACK] != "none" and robot.settings[OCCLUSION]:
        correlation, shuffled, _ = robot.prediction()
        found |= {"correlation": correlation, "predicts": correlation - shuffled}
        found |= {name: robot.lesion("feedback", instead=name).success for name in SUBSTITUTES}
    return found
