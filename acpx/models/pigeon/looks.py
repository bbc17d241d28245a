"""The names and line styles that all of the pigeon's figures share."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

from acpx.plots.style import BLUE, GREEN, LINES, PINK, RED, SKY, YELLOW, ramp

COLOURS = (RED, YELLOW, BLUE, GREEN, PINK, SKY)


def button_looks(count: int) -> list[dict[str, Any]]:
    """Action 1 is red in any box."""
    return _looks(COLOURS[:count] if count <= len(COLOURS) else [RED, *ramp(count - 1)])


def state_looks(count: int) -> list[dict[str, Any]]:
    return _looks(ramp(count + 1)[:-1])  # The last is too pale for a thin line.


def _looks(colours: Iterable[Any]) -> list[dict[str, Any]]:
    return [{"color": colour, "linestyle": line} for colour, line in zip(colours, cycle(LINES))]


def button_names(count: int) -> list[str]:
    return _names(("red", "yellow", "blue"), count)


def state_names(count: int) -> list[str]:
    return _names(("pain", "desire", "satisfied"), count)


def _names(usual: tuple[str, ...], count: int) -> list[str]:
    """The paper's, if the box has as many as the paper's."""
    return [f"{n + 1} {usual[n]}" if count == len(usual) else str(n + 1) for n in range(count)]
