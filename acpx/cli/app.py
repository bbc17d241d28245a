"""The commands. Each imports what it needs when it is called, so that help and refusals come at once."""

import gc
import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from acpx.cli import options
from acpx.cli.devices import only_cpu
from acpx.cli.exits import clear_exits

if TYPE_CHECKING:
    from acpx.settings.registry import Kind

app = typer.Typer(
    name="acpx",
    help="Neuroevolution for minimal cognition: robots that simulate their perception, and a curious pigeon.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command()
def evolve(
    config: options.Config = None,
    controller: Annotated[str | None, typer.Option(metavar="LIST", help="p, mlp, rnn or module:Name.")] = None,
    feedback: Annotated[str | None, typer.Option(metavar="LIST", help="none, during_occlusion, always.")] = None,
    occlusion: Annotated[str | None, typer.Option(metavar="LIST", help="Occluded steps, such as 4 or 0-9.")] = None,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="gymnax:NAME, or module:Name.")] = None,
    repeats: Annotated[int | None, typer.Option(metavar="N", help="Runs of each condition (5).")] = None,
    generations: Annotated[int | None, typer.Option(metavar="N", help="Of each run (20,000).")] = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="PATH", help="A run file or folder to go on from.")
    ] = None,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Do one of N shares of the runs.")] = None,
    slurm: Annotated[int | None, typer.Option(metavar="N", help="Spread the runs over N Slurm jobs.")] = None,
    seed: options.Seed = None,
    values: options.Set = None,
    axes: options.Sweep = None,
    out: options.Out = None,
    device: options.Device = None,
    dry_run: options.DryRun = False,
) -> None:
    """Evolve robots. Without a CONFIG: mlp, three kinds of feedback, occlusion 4, 5 repeats.

    The same command goes on where it stopped.
    """
    with clear_exits(resumable=True), only_cpu(str(device).lower() == "cpu"):
        from acpx.settings.registry import CONTROLLER, ROBOTS, TASK
        from acpx.settings.spec import FEEDBACK, FROM, OCCLUSION

        named = options.lists({CONTROLLER: controller, FEEDBACK: feedback, OCCLUSION: occlusion})
        named |= {TASK: task, FROM: start, "repeats": repeats, "generations": generations, "seed": seed}
        _study(ROBOTS, config, named, values, axes, out, device, dry_run, shard, slurm)


@app.command()
def pigeon(
    config: options.Config = None,
    model: Annotated[str | None, typer.Option(metavar="LIST", help="cpacm, ocrm, constant, module:Name.")] = None,
    pigeons: Annotated[int | None, typer.Option(metavar="N", help="In each flock (1,000).")] = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="In each life (1,000).")] = None,
    seed: options.Seed = None,
    values: options.Set = None,
    axes: options.Sweep = None,
    out: options.Out = None,
    device: options.Device = None,
    dry_run: options.DryRun = False,
) -> None:
    """Put flocks of pigeons in the Skinner box. Without a CONFIG: the three models."""
    with clear_exits(resumable=True), only_cpu(str(device).lower() == "cpu"):
        from acpx.settings.registry import LEARNER, PIGEONS

        named = options.lists({LEARNER: model}) | {"pigeons": pigeons, "steps": steps, "seed": seed}
        _study(PIGEONS, config, named, values, axes, out, device, dry_run)


def _study(
    kind: "Kind",
    config: str | None,
    named: dict[str, Any],
    values: list[str] | None,
    axes: list[str] | None,
    out: str | None,
    device: str | None,
    dry_run: bool,
    shard: str | None = None,
    slurm: int | None = None,
) -> None:
    from acpx.api.request import request
    from acpx.cli.printing import list_runs, print_results
    from acpx.settings.slurm import Shard

    asked, share = request(kind, config, named, *options.settings(values, axes)), Shard.parse(shard) if shard else None
    if dry_run:
        return list_runs(asked.runs[share.first :: share.of] if share else asked.runs)
    from acpx.api.launch import launch

    print_results(launch(kind, asked, out or options.RESULTS / asked.config.name, device, share, slurm))


@app.command()
def report(folder: options.Folder) -> None:
    """Make a folder's summary.csv, figures and report.md again, from its runs."""
    with clear_exits(), only_cpu():
        from acpx.api.commands import load

        print(f"The report is {load(folder).report()}")


@app.command()
def replay(
    folder: options.Folder,
    run: Annotated[str | None, typer.Option(help="A run's name, or its start. By default, the best run.")] = None,
    trial: Annotated[int | None, typer.Option(metavar="N", help="The trial to draw, from 0.")] = None,
    analyse: Annotated[bool, typer.Option("--analyse", help="Add its weights, lesions and what it knows.")] = False,
    parts: options.Parts = None,
    config: options.PartsConfig = None,
) -> None:
    """Watch a champion: a table of every step, a trial as a picture and a GIF, and a map of the outcomes."""
    with clear_exits(), only_cpu():
        from acpx.api.commands import load_robots
        from acpx.api.exports import export_replay

        robot = load_robots(folder, parts or (), config).named(run)
        print(f"{robot}\nThe replay is in {export_replay(robot, Path(folder), trial, analyse)}")


@app.command()
def explore(
    folder: options.Folder,
    run: Annotated[str | None, typer.Option(help="A run's name, or its start. By default, all that fit.")] = None,
    parts: options.Parts = None,
    config: options.PartsConfig = None,
) -> None:
    """Write one HTML file, in which anyone can play the champions' trials and their lesioned twins'."""
    with clear_exits(), only_cpu():
        from acpx.api.commands import load_robots
        from acpx.api.exploring import export_explorer

        print(f"Open {export_explorer(load_robots(folder, parts or (), config), run)} in a browser.")


@app.command()
def compare(
    folders: Annotated[list[str], typer.Argument(metavar="DIR...", help="Results folders.")],
    by: Annotated[str, typer.Option(metavar="KEY", help="A setting, variant or folder.")],
    baseline: Annotated[str | None, typer.Option(metavar="VALUE", help="By default, the usual or first.")] = None,
    out: Annotated[str | None, typer.Option(metavar="PATH", help="The files' name (DIR/comparisons/by-KEY).")] = None,
) -> None:
    """Test each value of a setting against a baseline: a table of differences, and a figure of every run."""
    with clear_exits(), only_cpu():
        from acpx.api import commands
        from acpx.cli.printing import print_contrasts
        from acpx.plots.document import file_name

        words = ["by", by, *(Path(folder).name for folder in folders[1:]), *(["v", baseline] if baseline else [])]
        path = Path(out or Path(folders[0], "comparisons", file_name(" ".join(words))))
        print_contrasts(commands.compare(*folders, by=by, baseline=baseline, out=path), path)


@app.command()
def evaluate(
    folder: options.Folder,
    values: options.Set = None,
    axes: options.Sweep = None,
    parts: options.Parts = None,
    config: options.PartsConfig = None,
) -> None:
    """Score every champion in worlds that it did not evolve in."""
    with clear_exits(), only_cpu():
        from acpx.api.commands import load_robots
        from acpx.api.exports import export_evaluation
        from acpx.cli.printing import print_conditions

        table, path = export_evaluation(load_robots(folder, parts or (), config), *options.settings(values, axes))
        print_conditions(table)
        print(f"\nEvery champion's scores, and the figures, are in {path}")


@app.command()
def ceilings(
    config: options.Config = None,
    values: options.Set = None,
    memoryless: Annotated[bool, typer.Option("--memoryless", help="Add it for a robot without memory.")] = False,
) -> None:
    """Print, as CSV, the most correct trials that a robot can reach at each occlusion time."""
    with clear_exits(), only_cpu():
        from acpx.api import commands

        table = commands.ceilings(config, set=options.settings(values, None)[0], memoryless=memoryless)
        print(table.to_csv(index=False, lineterminator="\n"), end="")


def main(*command: str) -> None:
    """The `acpx` program. A script passes the command that it stands for."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name that the terminal cannot show is no error.
    gc.set_threshold(20_000)  # JAX's imports make a great many objects that last. Sifting them takes most of a second.
    try:
        app([*command, *sys.argv[1:]], prog_name="acpx")
    finally:
        gc.freeze()  # And so does sifting them again at exit.
