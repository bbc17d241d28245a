"""Every built-in name, and where its code is. That code is imported only when the name is used.

To add a model, give it a folder under `models/` and its lines here.
"""

import pkgutil
from typing import Any, NamedTuple

TASK, CONTROLLER, ALGORITHM, LEARNER = "task.name", "agent.controller", "search.algorithm", "learner.model"


class Entry(NamedTuple):
    """A part. Each field is "module:Name" within acpx."""

    settings: str  # Its `Section`, which needs no JAX.
    part: str  # Its class, whose keywords those settings are.
    model: str = "analysis.model:Model"  # For a task: its own replays, figures, claims and sections of the report.


PARTS: dict[str, dict[str, Entry]] = {
    TASK: {
        "falling_objects": Entry(
            "models.falling_objects.settings:FallingWorld",
            "models.falling_objects.task:FallingObjects",
            "models.falling_objects.model:FallingModel",
        ),
        "ray_vision": Entry(
            "models.ray_vision.settings:RayWorld",
            "models.ray_vision.task:RayVision",
            "models.ray_vision.model:RayModel",
        ),
    },
    CONTROLLER: {
        "p": Entry("models.networks.settings:PerceptronSettings", "models.networks.layered:Perceptron"),
        "mlp": Entry("models.networks.settings:HiddenLayerSettings", "models.networks.layered:MLP"),
        "rnn": Entry("models.networks.settings:HiddenLayerSettings", "models.networks.layered:Elman"),
        "ctrnn": Entry("models.networks.settings:CTRNNSettings", "models.networks.ctrnn:CTRNN"),
        "markov": Entry("models.networks.settings:MarkovSettings", "models.networks.markov:MarkovBrain"),
    },
    ALGORITHM: {
        "ga": Entry("settings.search:TournamentSettings", "search.genetic:GeneticAlgorithm"),
        "lexicase": Entry("settings.search:LexicaseSettings", "search.lexicase:Lexicase"),
        "dalex": Entry("settings.search:DALexSettings", "search.dalex:DALex"),
        "roulette": Entry("settings.search:RouletteSettings", "search.genetic:Roulette"),
        "es": Entry("settings.search:StrategySettings", "search.strategy:EvolutionStrategy"),
    },
    LEARNER: {
        "cpacm": Entry("models.pigeon.settings:CuriositySettings", "models.pigeon.learners:CPACM"),
        "ocrm": Entry("models.pigeon.settings:AutomatonSettings", "models.pigeon.learners:OCRM"),
        "constant": Entry("models.pigeon.settings:TemperatureSettings", "models.pigeon.learners:ConstantTemperature"),
    },
}
DEFAULT_PARTS = {TASK: "falling_objects", CONTROLLER: "mlp", ALGORITHM: "ga"}

LIBRARIES: dict[str, dict[str, str]] = {
    TASK: {"gymnax": "models.gymnax:find"},
    CONTROLLER: {},
    ALGORITHM: {"evosax": "search.evosax:find"},
}
"""For names such as "evosax:CMA_ES": the function from what follows the colon to a `parts.Choice`."""

PLOTS = {
    "models.falling_objects.figures": ("success_by_occlusion", "transitions"),
    "models.networks.figures": ("network",),
    "models.networks.wiring": ("wiring",),
    "models.ray_vision.figures": ("trajectories",),
    "plots.dynamics": ("generalisation", "neurons", "phase_portrait"),
    "models.pigeon.figures": ("button_probabilities", "entropy", "final_red_by", "states_and_actions"),
    "models.pigeon.diagram": ("skinner_box",),
}
"""What models add to `acpx.plots`."""

LEARNER_CHECK = "models.pigeon.conformance:check_learning"
"""What `acpx.testing.check_learner` asks of a learner."""


class Kind(NamedTuple):
    """A kind of study. One path requests, runs, stores and reports them all."""

    name: str  # As run files have it.
    command: str
    default_config: str
    sections: frozenset[str]  # Of a config, or settings at its top, that only this kind has.
    sizes: tuple[str, ...]  # The settings at its top that tell conditions apart, besides the seed.
    request: str  # A function from a config to its `Request`.
    work: str  # A `Work`.
    study: str  # A `Results`.


ROBOTS = Kind(
    "robots",
    "evolve",
    "default",
    frozenset({"task", "agent", "search", "generations", "repeats"}),
    ("generations",),
    "api.request:plan_robots",
    "running.evolution:Evolution",
    "api.study:Study",
)
PIGEONS = Kind(
    "pigeons",
    "pigeon",
    "pigeon",
    frozenset({"box", "learner", "pigeons"}),
    ("pigeons", "steps"),
    "models.pigeon.settings:plan_pigeons",
    "models.pigeon.running:Flocks",
    "models.pigeon.study:PigeonStudy",
)
KINDS = {kind.name: kind for kind in (ROBOTS, PIGEONS)}

USUAL_ORDER = (*PARTS[CONTROLLER], "none", "during_occlusion", "always", *PARTS[LEARNER])
"""Tables and figures list these names as the papers do."""


def imported(place: str) -> Any:
    return pkgutil.resolve_name(f"acpx.{place}")
