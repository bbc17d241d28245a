"""What the commands print on standard output."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from acpx.settings.runs import DEFAULT_VARIANT, Run
from acpx.settings.section import show

if TYPE_CHECKING:
    import pandas as pd

    from acpx.analysis.results import Results


def list_runs(runs: Sequence[Run]) -> None:
    """A line for each, with the settings that tell it from the others."""
    values: dict[str, set] = {}
    for run in runs:
        for key, value in run.settings.items():
            values.setdefault(key, set()).add(value)
    for run in runs:
        differences = [f"{key}={show(value)}" for key, value in run.settings.items() if len(values[key]) > 1]
        variant = [] if run.variant == DEFAULT_VARIANT else [f"variant={run.variant}"]
        print(run.name, *differences, *variant, sep="  ")


def print_results(study: "Results") -> None:
    assert study.folder is not None
    print_conditions(study.table)
    print(f"\nResults are in {study.folder}:")
    for name in ("report.md", "figures", "summary.csv", "runs", "config.toml"):
        if (study.folder / name).exists():
            print(f"  {study.folder / name}")


def print_contrasts(table: "pd.DataFrame", path: Path) -> None:
    from acpx.analysis.comparison import briefly
    from acpx.plots.contrasts import ABOUT_CONTRASTS

    print(briefly(table).to_string(index=False), ABOUT_CONTRASTS, sep="\n\n")
    print(f"\nThe table is {path}.csv and .md, and the figure is {path}.png and .pdf")


def print_conditions(table: "pd.DataFrame") -> None:
    from acpx.analysis.conditions import as_words

    if len(table):
        brief = table.drop(columns=["run", "low", "high", "worst"], errors="ignore")
        print(as_words(brief).rename(columns={"mean": "mean success"}).to_string(index=False))
    if "warnings" in table:
        print("\nSome runs have a warning, in summary.csv and the report.")
