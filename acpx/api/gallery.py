"""A few of our own best champions."""

import tomllib
from importlib.resources import files

import numpy as np

from acpx.api.robot import Robot
from acpx.settings.config import flatten


def gallery() -> dict[str, Robot]:
    """Good robots by name, with nothing to wait for. gallery.toml says how each was evolved."""
    robots = {}
    for name, entry in tomllib.loads(files("acpx").joinpath("gallery.toml").read_text("utf-8")).items():
        robots[name] = Robot.from_genome(np.array(entry["genome"], np.float32), set=flatten(entry["settings"]))
        robots[name].name = name
    return robots
