"""`rad train`: pre-train, mine, train jointly, and evaluate."""

import copy
import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from rad.bevwarp.features import FeatureSource
from rad.console import say
from rad.errors import RadError
from rad.evaluation.evaluate import Evaluation
from rad.evaluation.metrics import Summary
from rad.evaluation.mining import mine_clips
from rad.evaluation.results import read_summary
from rad.hardware import pick_device, thread_pool
from rad.report.training import report_training
from rad.rollout.config import PlannerSettings
from rad.rollout.drivers import STAGES
from rad.rollout.fitting import features_for, require_trained_on
from rad.rollout.jobs import Job, Snapshot
from rad.rollout.planner import Planner
from rad.rollout.stored import Stage, rounded, save_planner, scene_keys, training_scenes
from rad.rollout.workers import start_workers
from rad.settings import dotted
from rad.training.checkpoints import Tensors
from rad.training.config import TrainSettings
from rad.training.context import Context
from rad.training.data import KINDS, Clips, TrainingData, synthetic_data, users_data
from rad.training.folder import claim, identity
from rad.training.joint import train_jointly
from rad.training.learners import start_learners
from rad.training.open_loop import train_open_loop

Results = dict[str, dict[str, Summary]]
"""By set of clips, then by policy."""

_FACTS = (
    "method",
    "generator",
    "data",
    "val",
    "init",
    "rl.steps",
    "candidates",
    "latch",
    "view",
    "traffic",
    "features",
    "seed",
)


def train(settings: TrainSettings) -> Results:
    results = run(settings)
    if not (settings.out / "report.html").exists():
        facts = {
            key: value
            for key, value in dotted(settings.model_dump()).items()
            if key in _FACTS and key not in settings.unused
        }
        report_training(settings.out, facts, on_validation=settings.data is not None)
    return results


def run(
    settings: TrainSettings,
    test: dict[str, Clips] | None = None,
    evaluated: Sequence[Stage] = tuple(STAGES),
    packs: Path | None = None,
) -> Results:
    """Train, and evaluate. `test` takes the place of the run's own closing clips.

    Synthetic packs that fit are taken from the folder `packs`, or else from the run init=.
    """
    device, data = pick_device(settings.device), users_data(settings)
    source = features_for(settings, device)
    planner = _first_planner(settings, source)
    if not source.redrawn and (data is None or settings.synthetic.added):
        raise RadError("Stored features serve your own packs. Give data=, without synthetic.added.")
    if data:
        data = data._replace(test=test or data.test)
        _require_unseen(settings, data)
        for clips in (*data.imitation, *data.val.values(), *data.test.values()):
            source.require(*clips)
    settings = settings.model_copy(update={"model": planner.settings})
    gpus = settings.learners if device.type == "cuda" and settings.learners > 1 else 0
    if gpus > torch.cuda.device_count():
        raise RadError(
            f"learners={gpus} needs as many GPUs on this machine. Use fewer, or device=cpu."
        )
    inputs = {
        "data": data and data.imitation[0].pack.fingerprint,
        "val": data and data.val["val"].pack.fingerprint,
        "features": getattr(source, "fingerprint", source.signature.name),
        "init": Snapshot.of(planner).fingerprint if settings.init else None,
    }
    with (
        claim(settings.out, "run", identity(settings) | inputs, settings),
        thread_pool() as pool,
        start_learners(settings, device, pool) as learners,
        start_workers(settings, gpus) as workers,
        ThreadPoolExecutor(1) as disk,
        SummaryWriter(settings.out / "tensorboard", flush_secs=5) as curves,
    ):
        if data is None or settings.synthetic.added:
            data = synthetic_data(
                settings, data, packs or (settings.init and settings.init / "data")
            )
            data = data._replace(test=test or data.test)
            _require_unseen(settings, data)
        context = Context(
            settings, data, planner.to(device), device, workers, learners, pool, disk, curves
        )
        if not (settings.out / "planner").exists():
            _learn(context)
        return _evaluate(context, evaluated)


def _first_planner(settings: TrainSettings, features: FeatureSource) -> Planner:
    encoder = settings.model.encoder.model_copy(update={"features": features.signature})
    model = settings.model.model_copy(
        update={"encoder": encoder, "candidates": settings.candidates}
    )
    if "ranking" in settings.recipe and not settings.ranking.steps:  # it would choose at random
        model = model.model_copy(update={"scorer": None})
    if settings.init is None:
        return Planner(model, settings.seed)
    source = Planner.load(settings.init, "imitation")
    require_trained_on(source.settings, features, settings)
    if (kind := source.settings.generator.kind) != settings.model.generator.kind:
        raise RadError(
            f"init={settings.init} was pre-trained as generator={kind}, and this run needs "
            f"generator={settings.model.generator.kind}. Give a run of that, or leave out init=."
        )
    taken = {name: getattr(source.settings, name) for name in ("encoder", "generator")}
    for name, value in taken.items():
        usual = getattr(settings.model, name) == getattr(PlannerSettings(), name)
        if not usual and getattr(model, name) != value:
            raise RadError(f"init={settings.init} has other settings. Repeat its model.{name}.*.")
    planner = Planner(model.model_copy(update=taken), settings.seed)
    planner.generator.load_state_dict(source.generator.state_dict())
    return planner


def _trained_on(settings: TrainSettings, data: TrainingData) -> np.ndarray:
    keys = [scene_keys(clips.scene_ids) for clips in (*data.imitation, *data.rl)]
    return np.concatenate(keys + ([training_scenes(settings.init)] if settings.init else []))


def _require_unseen(settings: TrainSettings, data: TrainingData) -> None:
    seen = _trained_on(settings, data)
    for clips in (*data.val.values(), *data.test.values()):
        if (shared := np.isin(scene_keys(clips.scene_ids), seen)).any():
            raise RadError(
                "This run would have trained on some validation or test scenes, such as "
                f"{clips.scene_ids[shared][0]}. Give another init=, data= or val=."
            )


def _learn(context: Context) -> None:
    settings, planner, data = context.settings, context.planner, context.data
    if not settings.init:
        train_open_loop(context, "pretrain", data.imitation)
    # RL starts from the weights as they are stored, so that init= repeats this run.
    imitation = rounded(copy.deepcopy(planner.generator).cpu().state_dict())
    planner.generator.load_state_dict(imitation)
    clips = _rl_clips(context) if settings.stages else []
    for stage in settings.recipe:
        if stage in ("ranking", "rl"):
            planner.start_discriminator(stage == "ranking" or settings.grpo.from_generator)
        if stage not in settings.stages:
            continue
        if stage == "rl":
            train_jointly(context, clips)
        else:
            train_open_loop(context, stage, clips)
    save_planner(
        settings.out / "planner",
        planner.settings,
        {"imitation": imitation, "trained": planner.weights()},
        _trained_on(settings, data),
    )


def _rl_clips(context: Context) -> list[Clips]:
    sources = zip(_mined(context) + context.data.rl, itertools.cycle(KINDS))
    return [clips for clips, kind in sources if context.settings.rl.clips in (kind, "mixed")]


def _mined(context: Context) -> list[Clips]:
    if context.data.own is None:
        return []
    (pack, indices), settings, sets = context.data.own, context.settings, Tensors()
    checkpoint = context.checkpoint("mining", clips=sets)
    if not checkpoint.restore():
        mined = mine_clips(
            context.workers,
            pack,
            indices,
            context.planner,
            settings.mining,
            settings.seed,
            settings.features,
        )
        sets.update({kind: torch.from_numpy(clips) for kind, clips in mined.items()})
        checkpoint.save(1)
    for kind in KINDS:
        found = len(sets[kind])
        say(
            f"Mined {found} {kind} clips."
            if found
            else f"Mined no {kind} clips, so all clips stand in for them."
        )
    return [Clips(pack, sets[kind].numpy() if len(sets[kind]) else indices) for kind in KINDS]


def _evaluate(context: Context, stages: Sequence[Stage]) -> Results:
    settings = context.settings
    results: Results = {name: {} for name in context.data.test}
    for stage in stages:
        snapshot = Snapshot.of(Planner.load(settings.out, stage))
        for name, (pack, indices) in context.data.test.items():
            out = settings.out / "eval" / name / stage
            if not out.exists():
                job = Job(pack, indices, STAGES[stage], settings, settings.seed)
                features = snapshot.settings.encoder.features
                Evaluation(job, snapshot, stage, settings.out, features).score(context.workers, out)
            results[name][stage] = read_summary(out)
    return results
