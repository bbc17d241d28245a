"""Learning curves as a table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from acpx.store.record import Record


def histories(records: Sequence[Record], points: int | None = None) -> pd.DataFrame:
    """Each run's best and mean success in every generation, or in `points` of them, evenly spaced in the logarithm."""

    def curve(record: Record) -> pd.DataFrame:
        arrays, last = record.with_arrays(("history_best", "history_mean")).arrays, record.done
        taken = np.arange(1, last + 1)
        if points is not None:  # Repeats share their points, wherever a target ended each.
            taken = np.unique(np.geomspace(1, record.allowed, points).round().astype(int).clip(max=last))
        success = {name: arrays[f"history_{name}"][taken - 1] for name in ("best", "mean")}
        return pd.DataFrame({"run": record.run.name, "generation": taken, **success})

    return pd.concat(map(curve, records), ignore_index=True)
