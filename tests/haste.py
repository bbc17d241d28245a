"""Compiling is most of the wait, so acpx compiles hastily in a test unless the test is marked `optimised`.

Mark a test whose result depends on the machine code: a CPU scorer, the same bits from two programs, or a long search.
"""

import sys
from contextlib import contextmanager

from acpx.scoring import compiler

_options = compiler.cpu_options


def _hasty_options(hasty=True):
    return _options(hasty=True)


def set_haste(hasty):
    """The two differ in the last bits, so a change forgets all that acpx has compiled."""
    wanted = _hasty_options if hasty else _options
    if compiler.cpu_options is wanted:
        return
    compiler.cpu_options = wanted
    for module in [module for name, module in list(sys.modules.items()) if name.startswith("acpx.")]:
        for value in list(vars(module).values()):
            if hasattr(value, "cache_clear") and value.__module__ == module.__name__:
                value.cache_clear()


@contextmanager
def optimised():
    was_hasty = compiler.cpu_options is _hasty_options
    set_haste(False)
    try:
        yield
    finally:
        set_haste(was_hasty)
