"""An open RAD-2: closed-loop reinforcement learning for a diffusion planner.

Names are imported on first use, so that `import rad` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rad.bevwarp.grid import Grid as Grid
    from rad.bevwarp.observer import Observation as Observation
    from rad.bevwarp.stored import FeatureFrame as FeatureFrame
    from rad.bevwarp.stored import write_features as write_features
    from rad.cli.api import ablate as ablate
    from rad.cli.api import compare as compare
    from rad.cli.api import evaluate as evaluate
    from rad.cli.api import import_logs as import_logs
    from rad.cli.api import mine as mine
    from rad.cli.api import replay as replay
    from rad.cli.api import split as split
    from rad.cli.api import store as store
    from rad.cli.api import synth as synth
    from rad.cli.api import train as train
    from rad.cli.api import trust as trust
    from rad.errors import RadError as RadError
    from rad.evaluation.observing import observe as observe
    from rad.generator.network import Candidates as Candidates
    from rad.rollout.planner import Decision as Decision
    from rad.rollout.planner import Planner as Planner
    from rad.rollout.policy import Generator as Generator
    from rad.rollout.policy import Policy as Policy
    from rad.rollout.policy import Scorer as Scorer
    from rad.scenes.importers.logs import pack_scenes as pack_scenes
    from rad.scenes.pack import Pack as Pack
    from rad.scenes.scene import Kind as Kind
    from rad.scenes.scene import Lane as Lane
    from rad.scenes.scene import Light as Light
    from rad.scenes.scene import RoadMap as RoadMap
    from rad.scenes.scene import Scene as Scene
    from rad.scenes.scene import Signal as Signal
    from rad.scenes.scene import Tracks as Tracks

_HOMES = {
    **dict.fromkeys(
        ("compare", "evaluate", "import_logs", "mine", "split", "synth", "train"), "cli.api"
    ),
    **dict.fromkeys(("ablate", "replay", "store", "trust"), "cli.api"),
    **dict.fromkeys(("Generator", "Policy", "Scorer"), "rollout.policy"),
    "Candidates": "generator.network",
    **dict.fromkeys(
        ("Kind", "Lane", "Light", "RoadMap", "Scene", "Signal", "Tracks"), "scenes.scene"
    ),
    "pack_scenes": "scenes.importers.logs",
    **dict.fromkeys(("FeatureFrame", "write_features"), "bevwarp.stored"),
    "Grid": "bevwarp.grid",
    "observe": "evaluation.observing",
    "Observation": "bevwarp.observer",
    "Pack": "scenes.pack",
    "Decision": "rollout.planner",
    "Planner": "rollout.planner",
    "RadError": "errors",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rad' has no attribute {name!r}")
    return getattr(import_module(f"rad.{_HOMES[name]}"), name)
