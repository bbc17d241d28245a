"""What `acpx replay` and `acpx evaluate` write into a results folder."""

import hashlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from acpx import plots
from acpx.analysis.conditions import conditions, swept
from acpx.api.study import Study
from acpx.plots.document import draw, file_name
from acpx.settings.errors import InputError
from acpx.settings.section import Settings
from acpx.store.files import OwnFiles
from acpx.store.folder import Folder
from acpx.store.tables import to_csv

if TYPE_CHECKING:
    from acpx.api.robot import Robot


def export_replay(robot: "Robot", folder: Path, trial: int | None, analyse: bool) -> Path:
    """Without a `trial`, the one that is drawn is a success in which there is the most to see."""
    opened = Folder(folder)
    own, replay, target = opened.own, robot.replay(), opened.path / "replays" / file_name(robot.name)
    trial = replay.telling_trial() if trial is None else trial
    replay.check_trial(trial)
    with opened.lock(f"replay-{target.name}"):
        own.write_text(target / "steps.csv", to_csv(replay.table))
        draw(target / f"trial-{trial}", plots.trial, replay, trial, write=own.write)
        draw(target / "outcomes", plots.outcomes, replay, write=own.write)
        plots.animate(replay, target / f"trial-{trial}.gif", trial, write=own.write)
        if analyse:
            _export_analysis(robot, target, own)
    return target


def _export_analysis(robot: "Robot", target: Path, own: OwnFiles) -> None:
    replay = robot.replay()
    draw(target / "weights", partial(plots.weights, replay=replay), robot.weights, write=own.write)
    with suppress(InputError):  # There is no diagram of this controller.
        draw(target / "network", partial(plots.network, replay=replay), robot.weights, write=own.write)
    if replay.occluded.any():
        own.write_text(target / "prediction.csv", to_csv(pd.DataFrame([robot.prediction()])))
    tables = {"lesions": robot.lesions(), **replay.own_tables()}
    if replay.concepts():
        tables["representation"] = robot.representation()
    for name, table in tables.items():
        own.write_text(target / f"{name}.csv", to_csv(table))
        draw(target / name, getattr(plots, name), table, write=own.write)


def export_evaluation(study: Study, values: Settings, axes: Settings) -> tuple[pd.DataFrame, Path]:
    """The mean success of each condition in each world, and the folder that has the rest."""
    assert study.folder is not None
    folder = Folder(study.folder)
    asked = hashlib.sha256(repr((values, axes)).encode()).hexdigest()[:8]
    target = study.folder / "evaluations" / file_name(f"{' '.join([*values, *axes])[:50]} {asked}")
    folder.own.require_free(target / "evaluation.csv")
    table = study.evaluate(values, axes)
    tested = [name for name in table.columns if name.startswith("test.")]
    with folder.lock(f"evaluation-{asked}"):
        folder.own.write_text(target / "evaluation.csv", to_csv(table))
        for setting in [name for name in tested if name in swept(table)] or tested[:1]:
            draw(target / file_name(f"success by {setting}"), plots.success_by, table, setting, write=folder.own.write)
    return conditions(table), target
