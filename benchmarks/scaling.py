"""What one chunk of rollouts costs each party, from which the limits of a cluster follow."""

import pickle
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from benchmarks.measuring import Row, median_seconds
from rad.cluster.config import PlaceSettings
from rad.discriminator.config import GrpoSettings
from rad.hardware import thread_pool
from rad.rollout.buffer import Buffer
from rad.rollout.config import DrivingSettings
from rad.rollout.drivers import Parts
from rad.rollout.episodes import join
from rad.rollout.jobs import CHUNK, Job, Runner, Snapshot
from rad.rollout.workers import run_job, start_workers
from rad.scenes.pack import Pack
from rad.training.config import TrainSettings
from rad.training.data import Clips
from rad.training.learners import InProcess
from rad.training.updates import DiscriminatorUpdate
from rad.training.workbench import Workbench


def chunk_costs(pack: Pack, snapshot: Snapshot) -> Iterator[Row]:
    grpo, rng, runner = GrpoSettings(), np.random.default_rng(0), Runner("cpu")
    clips = np.arange(CHUNK // grpo.group)
    job = Job(pack, clips, Parts("sampled"), DrivingSettings(), 0, grpo.group, "labelled lessons")
    sources = [Clips.all_of(pack)]
    bench = Workbench(TrainSettings(out="."), snapshot.planner(), torch.device("cpu"), sources, [])
    with thread_pool(1) as pool:
        episodes = runner.run(job, snapshot)
        update = DiscriminatorUpdate(InProcess(pool), bench)
        driving, keeping, learning = median_seconds(
            lambda: runner.run(job, snapshot),
            lambda: Buffer(grpo).add([join([episodes])]),
            lambda: update(episodes.decisions, 1.0, rng, 0.5),
        )
    with start_workers(PlaceSettings(workers=1, device="cpu")) as workers, thread_pool(1):
        tiny = replace(job, clips=clips[:1], moment=0)
        remote, local = median_seconds(
            lambda: run_job(workers, tiny, snapshot), lambda: runner.run(tiny, snapshot), rounds=50
        )
    steps, decisions = episodes.final["steps_driven"].sum(), len(episodes.decisions)
    note = f"{CHUNK} episodes, {steps:,} steps, {decisions} labelled decisions"
    yield Row("a chunk: driving it, on one core", 1e3 * driving, "ms", note=note)
    yield Row("a chunk: its result", len(pickle.dumps(episodes)) / 1e6, "MB")
    yield Row("a chunk: Ray's round trip", 1e3 * (remote - local), "ms", note="for a small result")
    yield Row("a chunk: putting it in the buffer", 1e3 * keeping, "ms")
    note = f"{grpo.updates} steps of {grpo.minibatch} decisions, once for each batch"
    yield Row("the discriminator's update, on one core", 1e3 * learning, "ms", note=note)
    yield Row("one version of the weights", len(pickle.dumps(snapshot)) / 1e6, "MB")
