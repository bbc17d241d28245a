"""Which replays an explorer holds. It is to be passed round, so it keeps to a size."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acpx.analysis.comparison import ROBOTS, in_words
from acpx.plots.explorer import Explorer
from acpx.plots.explorer.recording import Recorder
from acpx.settings.errors import InputError
from acpx.store.folder import Folder

if TYPE_CHECKING:
    from acpx.api.robot import Robot
    from acpx.api.study import Study

MOST_RUNS, MOST_REPLAYS, MOST_BYTES = 50, 80, 6_000_000


def explorer_of_study(study: "Study", filters: dict[str, Any]) -> Explorer:
    """The best run of each condition comes first, then the second best, and so on."""
    runs = study.summary[lambda all: all["run"].isin([record.run.name for record in study._matching(filters)])]
    if runs.empty:
        raise InputError("there is no run to explore")
    keys = [key for key in ROBOTS.settings(runs) if runs[key].nunique() > 1] or ["controller"]
    runs = runs.assign(condition=[in_words(row.dropna().to_dict()) for _, row in runs[keys].iterrows()])
    ranks = runs.groupby("condition")["success"].rank(method="first", ascending=False, na_option="bottom")
    chosen = runs.assign(rank=ranks).sort_values(["rank", "success"], ascending=[True, False])[:MOST_RUNS]
    robots = {robot.name: robot for robot in study.robots(run=list(chosen["run"]))}
    title = study.folder.resolve().name if study.folder else "Evolved robots"
    return explorer_of([robots[name] for name in chosen["run"]], title, list(chosen["condition"]), len(runs))


def explorer_of(robots: Sequence["Robot"], title: str, groups: Sequence[str] = (), among: int = 0) -> Explorer:
    """Robots take up to half of the room, in their order. Twins take the rest: first those that cut no single part."""
    recorder, runs, twins = Recorder(), [], []
    for robot, group in zip(robots, groups or [""] * len(robots), strict=True):
        if recorder.size > MOST_BYTES / 2:
            break
        replays = [recorder.record("intact", robot.replay())]
        runs.append({"name": robot.name, "group": group, "replays": replays})
        twins += [(replays, robot, lesion) for lesion in robot._possible_lesions()]
    waiting, added = sorted(twins, key=lambda twin: twin[2].number is not None), 0
    for replays, robot, lesion in waiting[: MOST_REPLAYS - len(runs)]:
        if recorder.size > MOST_BYTES:
            break
        twin = robot.lesion(lesion.what, lesion.number, instead=lesion.instead)
        name = robot._lesion_name(lesion)
        replays.append(recorder.record(name if lesion.instead else f"without {name}", twin.replay()))
        added += 1
    counts = {"runs": (len(runs), max(among, len(robots))), "lesioned twins": (added, len(waiting))}
    short = " and ".join(f"{kept:,} of {asked:,} {what}" for what, (kept, asked) in counts.items() if kept < asked)
    advice = " For more of one run: acpx explore DIR --run RUN" if among else ""
    return Explorer.of(title, runs, recorder, f"To stay small, this file has {short}.{advice}" if short else "")


def export_explorer(study: "Study", run: str | None) -> Path:
    """Of all the champions, or of the one that `run` names."""
    assert study.folder is not None
    folder, robot = Folder(study.folder), study.named(run) if run else None
    path = folder.path / (f"explorer-{re.sub('[^a-z0-9_-]', '', robot.name)}.html" if robot else "explorer.html")
    folder.own.require_free(path)
    page = (robot or study).explore()
    with folder.lock(path.stem):
        folder.own.write_text(path, page.html)
    return path
