"""`rad mine`: the paper's mining of safety and efficiency clips (section 4.1)."""

import numpy as np
from jaxtyping import Int

from rad.bevwarp.features import open_features
from rad.bevwarp.rewards import ego_progress
from rad.console import say
from rad.errors import RadError
from rad.evaluation.config import MineSettings, MiningSettings
from rad.hardware import pick_device
from rad.rollout.config import DrivingSettings
from rad.rollout.drivers import Parts
from rad.rollout.jobs import Job, Snapshot
from rad.rollout.planner import Planner
from rad.rollout.workers import Workers, run_job, start_workers
from rad.scenes.pack import Pack
from rad.scenes.split import write_parts
from rad.storage import require_unused


def mine_clips(
    workers: Workers,
    pack: Pack,
    clips: Int[np.ndarray, " clip"],
    planner: Planner,
    settings: MiningSettings,
    seed: int,
    features: str,
) -> dict[str, np.ndarray]:
    """Drive each clip on random candidates, and keep those that turn out risky or slow."""
    job = Job(
        pack, clips, Parts("random"), DrivingSettings(latch=settings.latch, features=features), seed
    )
    final = run_job(workers, job, Snapshot.of(planner), "mine").final
    risky = final["least_ttc"] < settings.risky_ttc
    return {
        "safety": clips[risky],
        "efficiency": clips[~risky & (ego_progress(final) < settings.slow_progress)],
    }


def mine(settings: MineSettings) -> dict[str, Pack]:
    require_unused(settings.out)
    source = open_features(settings.features, pick_device(settings.device))
    pack, planner = Pack(settings.data), Planner.load(settings.checkpoint)
    # As training mines: the pre-trained generator, with the method's own set of candidates.
    planner.generator = Planner.load(settings.checkpoint, "imitation").generator
    source.require(pack, np.arange(len(pack)))
    with start_workers(settings) as workers:
        sets = mine_clips(
            workers, pack, np.arange(len(pack)), planner, settings, settings.seed, settings.features
        )
    found = {name: clips for name, clips in sets.items() if len(clips)}
    if not found:
        raise RadError(
            f"No clip of {settings.data} was risky or slow. Raise risky_ttc or slow_progress."
        )
    for name in sets.keys() - found.keys():
        say(f"No clip of {settings.data} belongs in the {name} set, so that pack is not written.")
    return write_parts(pack, found, settings.out)
