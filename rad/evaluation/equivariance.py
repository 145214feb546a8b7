"""The paper's check of the warp (fig. 5): are boxes decoded from warped features where they belong?

A small head learns to decode vehicles from features that were not warped, on half of the scenes. It
then reads warped features of the other half, seen from poses ever further from the log's.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from rad.bevwarp.labels import vehicles_in_view
from rad.bevwarp.observer import Observer
from rad.bevwarp.state import State, displaced, logged_state
from rad.console import progress
from rad.errors import RadError
from rad.evaluation.metrics import Summary, number
from rad.hardware import thread_pool
from rad.perception.boxes import Boxes, BoxHead, box_targets

# Metres ahead and to the left, and degrees.
DISPLACEMENTS = (
    (0, 0, 0),
    (0.5, 0.5, 0),
    (2, 1, 2),
    (10, 2.5, 1),
    (-10, 0, 5),
    (-20, 3.5, 15),
    (5, 5, 30),
)

_BATCH, _VIEWS = 16, 256
_MATCH = 2.0  # metres


@thread_pool()  # which leaves PyTorch one thread, so the cores cannot change the result
def equivariance(observer: Observer, steps: int, seed: int) -> list[Summary]:
    """A row for each displacement. Exact views, if there can be any, are the control."""
    scenes, rng = observer.pack.tables.clips["scene"], np.random.default_rng(seed)
    learned, tested = (np.flatnonzero(scenes % 2 == half) for half in (0, 1))
    if not (len(learned) and len(tested)):
        raise RadError(
            f"{observer.pack.path} needs two scenes or more: one to learn a decoder from."
        )
    views = {"warp": replace(observer, view="warp")}
    views |= {"exact": replace(observer, view="exact")} if observer.features.redrawn else {}
    probe = _Probe(views.get("exact", views["warp"]), learned, steps, rng)
    logged, rows = _moments(observer, tested, _VIEWS, rng), []
    for ahead, left, degrees in DISPLACEMENTS:
        state = _moved(observer, logged, *np.array([[ahead], [left], [math.radians(degrees)]]))
        truth = _truth(observer, state)
        row: Summary = {
            "ahead": ahead,
            "left": left,
            "degrees": degrees,
            "boxes": sum(map(len, truth)),
        }
        row["blind_share"] = float(views["warp"].blind_share(state).mean())
        rows.append(
            row | {name: _errors([*probe.read(each, state)], truth) for name, each in views.items()}
        )
    return rows


class _Probe:
    def __init__(
        self, observer: Observer, clips: np.ndarray, steps: int, rng: np.random.Generator
    ) -> None:
        def batch(count: int) -> tuple[Tensor, State]:
            state = _moments(observer, clips, count, rng)
            if observer.view == "exact":
                state = _moved(observer, state, *(rng.normal(size=(count, 3)) * (5, 2, 0.3)).T)
            return observer.observe(state).bev.cpu(), state

        sample = batch(4 * _BATCH)[0]
        self._spread, self._mean = torch.std_mean(sample, (0, 2, 3), keepdim=True)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(rng.integers(2**31)))
            self._head = BoxHead(sample.shape[1])
        optimiser = torch.optim.AdamW(self._head.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=steps)
        with progress("decoder", steps, "steps") as bar:
            for _ in range(steps):
                bev, state = batch(_BATCH)
                targets = box_targets(_truth(observer, state), observer.grid)
                loss = self._head.loss(self._standard(bev), targets)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()
                bar.update()

    def read(self, observer: Observer, state: State) -> Iterator[Boxes]:
        for part in np.array_split(state, len(state) // _BATCH):
            yield from self._head.decode(
                self._standard(observer.observe(part).bev.cpu()), observer.grid
            )

    def _standard(self, bev: Tensor) -> Tensor:
        standard = (bev - self._mean) / (self._spread + 0.3 * self._spread.mean() + 1e-6)
        return standard.contiguous(memory_format=torch.channels_last)


def _moments(observer: Observer, clips: np.ndarray, count: int, rng: np.random.Generator) -> State:
    """At random, but moved back to where the features are fresh, so that age adds no error."""
    pack, chosen = observer.pack, rng.choice(clips, count)
    elapsed = rng.integers(pack.tables.clips["steps"][chosen])
    ages = observer.features.viewpoints(pack, logged_state(pack, chosen, elapsed)).ages
    return logged_state(pack, chosen, (elapsed - (10 * ages + 0.01).astype(int)).clip(0))


def _moved(observer: Observer, state: State, *by: np.ndarray) -> State:
    ahead, left, turn = by
    state = displaced(observer.pack, state, ahead + 1j * left, np.zeros(len(state)))
    state["heading"] += turn
    return state


def _truth(observer: Observer, state: State) -> list[Boxes]:
    return [*map(torch.from_numpy, vehicles_in_view(observer.pack, state, observer.grid))]


def _errors(found: list[Boxes], truth: list[Boxes]) -> Summary:
    """The share of vehicles that have a decoded box within 2 m, and the mean errors of those."""
    misses = []
    for ours, true in zip(found, truth, strict=True):
        ours = torch.cat([ours, torch.full((1, 5), 1e4)])
        distance, nearest = (true[:, None, :2] - ours[:, :2]).norm(dim=-1).min(dim=1)
        turn = (ours[nearest, 2] - true[:, 2] + math.pi / 2) % math.pi - math.pi / 2
        misses.append(torch.stack([distance, turn.abs().rad2deg()]))
    distance, turn = torch.cat(misses, dim=1)
    matched = distance < _MATCH
    means = {"found": matched.float(), "metres": distance[matched], "degrees": turn[matched]}
    return {name: number(values.mean().item()) for name, values in means.items()}
