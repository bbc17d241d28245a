"""The errors that a user meets, and help in wording them."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A mistake that the user can mend. The command line prints its message and exits with status 2."""


class ProtocolError(InputError, AssertionError):
    """A part does not do what acpx asks of it."""


class JobsFailed(RuntimeError):
    """Some jobs of a Slurm array ended in error."""


def suggest(word: object, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to `word`, or lists them all if none is near."""
    choices, typed = list(choices), str(word).lower()
    last_word = {choice.rpartition(".")[2].lower(): choice for choice in reversed(choices)}
    whole = {choice.lower(): choice for choice in choices}
    if exact := whole.get(typed) or last_word.get(typed.rpartition(".")[2]):
        return f"Did you mean {exact}?"
    known = last_word | whole
    if near := difflib.get_close_matches(typed, known, n=1):
        return f"Did you mean {known[near[0]]}?"
    return f"Choose from {', '.join(choices[:40])}." if choices else "There is none to choose from."
