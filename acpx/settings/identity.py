"""A run's identity: a hash that gives its random key and the end of its name."""

import hashlib
import json
import tomllib
from functools import cache
from pathlib import Path

from acpx.settings.config import flatten
from acpx.settings.section import Settings

SAME_SEARCH = ("search.lineage", "search.target")
"""Settings that decide what is kept of a run and when it ends, and leave its search as it is."""


@cache
def baseline() -> Settings:
    return flatten(tomllib.loads(Path(__file__).with_name("baseline.toml").read_text("utf-8")))


def identity_of(settings: Settings, repeat: int = 0, own_defaults: Settings | None = None) -> str:
    """A hash of the seed, the repeat and what differs from the frozen baseline.

    A part from outside acpx is measured against its `own_defaults`. A setting that is added to a part, or to a shared
    section, must be none by default, and so changes no old run.
    """
    usual = {**baseline(), **(own_defaults or {})}
    changed = {key: value for key, value in settings.items() if value != usual.get(key) and key not in SAME_SEARCH}
    return hashlib.sha256(json.dumps([changed, repeat], sort_keys=True).encode()).hexdigest()
