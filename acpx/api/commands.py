"""The functions that the commands of the same names call. What is slow to import waits until the input is checked."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from acpx.api.request import Source, given_parts, request
from acpx.settings.errors import InputError
from acpx.settings.registry import ALGORITHM, CONTROLLER, KINDS, LEARNER, PIGEONS, ROBOTS, TASK, imported
from acpx.settings.section import Settings
from acpx.settings.slurm import Shard
from acpx.settings.spec import FEEDBACK, FROM, OCCLUSION

if TYPE_CHECKING:
    import pandas as pd

    from acpx.api.robot import Robot
    from acpx.api.study import Study
    from acpx.models.pigeon.study import PigeonStudy


def evolve(
    config: Source = None,
    *,
    controller: Any = None,
    feedback: str | Iterable[str] | None = None,
    occlusion: int | Iterable[int] | None = None,
    task: Any = None,
    algorithm: Any = None,
    repeats: int | None = None,
    generations: int | None = None,
    seed: int | None = None,
    start: "Source | Robot | Study" = None,
    set: Settings | None = None,
    sweep: Settings | None = None,
    out: Source = None,
    device: str | None = None,
    shard: str | None = None,
    slurm: int | None = None,
    quiet: bool = False,
) -> "Study":
    """Evolve robots, and give the runs that were asked for.

    `config` is a TOML file or the name of a shipped one; without it, the study is the paper's central comparison.
    The keywords replace what it says, and a list makes an axis. `task`, `controller` and `algorithm` take names or
    objects of your own. `start` is a robot or a run file, which joins each first generation; or a study or its folder,
    from which each repeat takes its own last population. `set` and `sweep` take any setting by its dotted name.
    Nothing is written unless `out` names a folder, in which earlier work is not redone.
    """
    named = {CONTROLLER: controller, FEEDBACK: feedback, OCCLUSION: occlusion, TASK: task, ALGORITHM: algorithm}
    named |= {"repeats": repeats, "generations": generations, "seed": seed, FROM: start}
    asked, share = request(ROBOTS, config, named, set, sweep), Shard.parse(shard) if shard else None
    from acpx.api.launch import launch

    return launch(ROBOTS, asked, out, device, share, slurm, quiet)


def pigeon(
    config: Source = None,
    *,
    model: Any = None,
    pigeons: int | None = None,
    steps: int | None = None,
    seed: int | None = None,
    set: Settings | None = None,
    sweep: Settings | None = None,
    out: Source = None,
    device: str | None = None,
    quiet: bool = False,
) -> "PigeonStudy":
    """Put flocks of pigeons in the Skinner box. The keywords work as those of `evolve` do.

    `model` takes names, or learners of your own.
    """
    asked = request(PIGEONS, config, {LEARNER: model, "pigeons": pigeons, "steps": steps, "seed": seed}, set, sweep)
    from acpx.api.launch import launch

    return launch(PIGEONS, asked, out, device, quiet=quiet)


def load(folder: str | Path, *, parts: Iterable[Any] = (), config: Source = None) -> Any:
    """Open a results folder, finished or not, as a `Study` or a `PigeonStudy`.

    Code that the folder names is never imported. To replay robots that use parts of your own, give those again:
    in `parts`, as objects, classes or "module:Name"; or through the `config` that names them.
    """
    from acpx.store.folder import Folder

    if not ((opened := Folder(folder)).path / "runs").is_dir():
        raise InputError(f"{folder} is not a results folder: it has no runs/ in it")
    records = opened.records()
    if len(kinds := {record.kind for record in records}) > 1:
        raise InputError(f"{folder} holds both {' and '.join(sorted(kinds))}: give each a folder of their own")
    given = given_parts([parts] if isinstance(parts, str | type) else parts, config)
    study = imported((KINDS[kinds.pop()] if kinds else ROBOTS).study).of_folder(opened, records, given)
    study.warn_if_unfinished()
    return study


def load_robots(folder: str, parts: Iterable[str], config: Source) -> "Study":
    """For a command that writes about a folder's robots, into that folder."""
    from acpx.api.study import Study
    from acpx.store.folder import Folder

    if not isinstance(study := load(folder, parts=parts, config=config), Study):
        raise InputError(f"{folder} holds no robots, and this command is for robots")
    Folder(folder).check_writable()
    return study


def compare(*studies: Any, by: str, baseline: Any = None, out: Source = None) -> "pd.DataFrame":
    """As `study.compare`, over several studies or results folders. `by` may also be "folder".

    With `out`, a path without a suffix, the table is written as CSV and Markdown, and the figure as PNG and PDF.
    """
    opened = [load(study) if isinstance(study, str | Path) else study for study in studies]
    from acpx.api.comparing import compare_studies

    return compare_studies(opened, by, baseline, Path(out).expanduser() if out else None)


def ceilings(config: Source = None, *, set: Settings | None = None, memoryless: bool = False) -> "pd.DataFrame":
    """The most correct trials that a robot can reach at each occlusion time, in the config's world.

    The columns are for any robot, for one that sees only normalised sensors and, if asked, for one without memory.
    """
    runs = request(ROBOTS, config, {}, {OCCLUSION: 1, **(set or {})}, None).runs
    from acpx.models.falling_objects import ceilings

    return ceilings.ceilings(ceilings.world_of_a_study(runs), memoryless)
