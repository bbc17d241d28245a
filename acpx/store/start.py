"""What a study's searches start from. A results folder keeps it as one file, so that its config repeats the study."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from acpx.settings.errors import InputError
from acpx.settings.identity import SAME_SEARCH
from acpx.settings.runs import Run
from acpx.settings.section import Settings, plain, show
from acpx.settings.spec import FROM
from acpx.store.record import Record

KIND = "start"


class Stock(NamedTuple):
    """Genomes for the first generation: of every run, or of those of one `repeat` that have these `settings`."""

    genomes: np.ndarray
    shapes: Mapping[str, Sequence[int]]  # Of the weights that a genome stands for.
    repeat: int | None
    settings: Settings


def shapes_of(weights: Mapping[str, np.ndarray]) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in weights.items()}


@dataclass(frozen=True)
class Start:
    record: Record  # Whole. It is a run, whose champion is the one stock, or a record of stocks.
    folder: Path | None = None  # That it was read from.

    @classmethod
    def of(cls, stocks: Sequence[Stock], folder: Path | None = None) -> Self:
        """Each stock keeps those of its settings that tell it from another."""
        keys = sorted({key for stock in stocks for key in stock.settings} - {*SAME_SEARCH})
        telling = [key for key in keys if len({stock.settings[key] for stock in stocks if key in stock.settings}) > 1]
        described = [
            [stock.shapes, stock.repeat, {key: stock.settings[key] for key in telling if key in stock.settings}]
            for stock in stocks
        ]
        arrays = {f"genomes_{place}": stock.genomes.astype(np.float32) for place, stock in enumerate(stocks)}
        return cls(Record(KIND, Run(KIND, "", {}, 0), 0, {"stocks": described}, arrays), folder)

    @cached_property
    def stocks(self) -> list[Stock]:
        record = self.record
        if record.kind != KIND:
            return [Stock(record.genome[None], shapes_of(record.weights), None, {})]
        return [
            Stock(record.arrays[f"genomes_{place}"], *described)
            for place, described in enumerate(record.facts["stocks"])
        ]

    @cached_property
    def digest(self) -> str:
        """It enters the identity of each run."""
        if self.record.kind != KIND:
            parts = [weights.tobytes() for weights in self.record.weights.values()]
        else:
            parts = [
                json.dumps(self.record.facts["stocks"]).encode(),
                *(each.genomes.tobytes() for each in self.stocks),
            ]
        return hashlib.sha256(b"".join(parts)).hexdigest()[:16]

    @property
    def file_name(self) -> str:
        return f"start-{self.digest}.npz"

    def stock_for(self, run: Run) -> Stock:
        """The one of its own repeat that has its settings, wherever the stocks differ."""
        if not (same_repeat := [stock for stock in self.stocks if stock.repeat in (None, run.repeat)]):
            count = len({stock.repeat for stock in self.stocks})
            raise InputError(
                f"{FROM}: that study has no repeat {run.repeat}, and each repeat starts from its own. "
                f"Ask for {count} {'repeat' if count == 1 else 'repeats'}, or give that study more."
            )

        def unlike(stock: Stock) -> list[str]:
            return [key for key, value in stock.settings.items() if run.settings.get(key, plain(value)) != plain(value)]

        if len(fitting := [stock for stock in same_repeat if not unlike(stock)]) == 1:
            return fitting[0]
        if fitting:
            keys = sorted({key for stock in fitting for key in stock.settings} - run.settings.keys())
            problem = f"several of its runs would do for {run.name}: they differ in {', '.join(keys) or 'what applies'}"
        else:
            key = min(map(unlike, same_repeat), key=len)[0]
            problem = f"its runs differ in {key}, and none has {show(run.settings[key])}, as {run.name} does"
        raise InputError(f"{FROM}: {problem}. Start from a study that has one value of it.")

    def check_against(self, run: Run, shapes: Mapping[str, Sequence[int]], genes: int) -> None:
        """Refuse a run whose genomes stand for other weights."""
        stock = self.stock_for(run)
        found, needed = ({name: tuple(shape) for name, shape in each.items()} for each in (stock.shapes, shapes))
        if found != needed or stock.genomes.shape[1] != genes:
            raise InputError(
                f"{FROM}: the saved weights are {found}, from {stock.genomes.shape[1]:,} genes, and {run.name} needs "
                f"{needed}, from {genes:,}. Give the controller, its size and the feedback of the saved run."
            )
