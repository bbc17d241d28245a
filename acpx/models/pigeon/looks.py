"""The names and line styles that all of the pigeon's figures share."""

from typing import Any

from acpx.plots.style import BLUE, GREEN, LINES, PINK, RED, SKY, YELLOW, ramp

COLOURS = (RED, YELLOW, BLUE, GREEN, PINK, SKY)


def button_look(action: int, actions: int) -> dict[str, Any]:
    """Action 1 is red in any box."""
    colours = COLOURS if actions <= len(COLOURS) else [RED, *ramp(actions - 1)]
    return {"color": colours[action], "linestyle": LINES[action % len(LINES)]}


def button_names(count: int) -> list[str]:
    return _names(("red", "yellow", "blue"), count)


def state_names(count: int) -> list[str]:
    return _names(("pain", "desire", "satisfied"), count)


def _names(usual: tuple[str, ...], count: int) -> list[str]:
    """The paper's, if the box has as many as the paper's."""
    return [f"{n + 1} {usual[n]}" if count == len(usual) else str(n + 1) for n in range(count)]
