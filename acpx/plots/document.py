"""A report under construction: Markdown, and the figures that it shows."""

import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from acpx.analysis.conditions import as_words
from acpx.plots.style import literal, save
from acpx.store.files import OwnFiles, Writer, write_atomically

MOST_SETUPS = 8
"""Sets of comparable runs that get figures and verdicts of their own. The table of results has them all."""


def escaped(text: object) -> str:
    """Users' text, which Markdown must not read as markup."""
    return re.sub(r"([\\`*\[\]<>|&~#$!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(str(text).split()))


def draw(path: Path, plot: Callable, *data: Any, title: str = "", write: Writer = write_atomically) -> None:
    """Draw a plot and save it, without pyplot, which would keep the figure and might open a window."""
    figure = Figure()
    plot(*data, ax=figure)
    if title:
        figure.suptitle(literal(title), size=11, wrap=True)
    save(figure, path, write)


def markdown_table(table: pd.DataFrame) -> str:
    rows = [table.columns, *as_words(table).itertuples(index=False)]
    lines = [f"| {' | '.join(map(escaped, row))} |" for row in rows]
    return "\n".join([lines[0], "|---" * table.shape[1] + "|", *lines[1:]])


def file_name(text: str) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower()).strip("-")[:60]


class Document:
    def __init__(self, folder: Path, title: str) -> None:
        self._own, self._figures, self._blocks = OwnFiles(folder), folder / "figures", [f"# {title}"]
        self._names: list[str] = []

    def add(self, *paragraphs: str) -> None:
        self._blocks += paragraphs

    def table(self, table: pd.DataFrame) -> None:
        self.add(markdown_table(table))

    @contextmanager
    def section(self, heading: str) -> Iterator[None]:
        """The heading stays only if something is added under it."""
        self.add(heading)
        count = len(self._blocks)
        yield
        if len(self._blocks) == count:
            self._blocks.pop()

    def verdicts(self, claims: pd.DataFrame) -> None:
        interval = [
            f"{low:.3g} to {high:.3g}".replace("nan to nan", "none") for low, high in claims[["low", "high"]].values
        ]
        shown = claims.assign(value=claims["value"].round(9).map("{:.3g}".format), interval=interval)
        self.table(shown[["claim", "says", "statistic", "test", "value", "interval", "verdict"]])

    def figure(self, name: str, label: str, caption: str, plot: Callable, *data: Any) -> None:
        """`label` tells which runs it shows, if not all."""
        first = file_name(f"{name} {label}")
        stem = next(filter(self._is_free, itertools.chain([first], (f"{first}-{n}" for n in itertools.count(1)))))
        self._names.append(stem)
        draw(self._figures / stem, plot, *data, title=label, write=self._own.write)
        self.add(f"![{escaped(name)}](figures/{stem}.png)", caption)

    def _is_free(self, stem: str) -> bool:
        files = (self._figures / f"{stem}.{suffix}" for suffix in ("png", "pdf"))
        return stem not in self._names and all(map(self._own.is_free, files))

    def write(self) -> None:
        """Figures that only an earlier report showed are removed: they are of runs that have since changed."""
        self._own.write_text(self._own.root / "report.md", "\n\n".join(self._blocks) + "\n")
        for path in list(self._figures.glob("*")):
            if path.stem not in self._names:
                self._own.remove(path)
