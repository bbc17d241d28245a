"""Whether two runs were made by the same parts, from what their files say of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

Probe = dict[str, list[float]]
"""The `values` that a part gave on fixed inputs, and the `slack` that rounding allows each."""


def differing_parts(then: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """The settings whose parts act otherwise, given two runs' facts. Format 1 has hashes of their source instead."""
    if "probes" not in then or "probes" not in now:
        hashes, others = then.get("sources", {}), now.get("sources", {})
        own = [
            key for key in (*then.get("probes", ()), *now.get("probes", ()), *hashes) if key in hashes or key in others
        ]
        return [key for key in own if hashes.get(key) != others.get(key)]
    return [
        key for key, probe in now["probes"].items() if key in then["probes"] and not _alike(then["probes"][key], probe)
    ]


def _alike(one: Probe, other: Probe) -> bool:
    if len(one["values"]) != len(other["values"]):
        return False
    gaps = np.abs(np.subtract(one["values"], other["values"]))
    return bool((gaps <= np.maximum(one["slack"], other["slack"])).all())


def differ_materially(one: float, other: float, share: float = 0.02) -> bool:
    """Whether two scores of one champion differ by more than rounding is likely to make them."""
    return not abs(one - other) <= share * max(abs(one), abs(other), 1)
