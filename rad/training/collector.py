"""Collecting rollouts one batch ahead of the learner, and keeping them in the buffer."""

import itertools
import math
import time
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from rad.bevwarp.rewards import rewards
from rad.rollout.buffer import Buffer
from rad.rollout.drivers import Parts
from rad.rollout.episodes import Episodes, join, lesson_type
from rad.rollout.jobs import Job, Snapshot
from rad.training.context import Context, Stream
from rad.training.data import Clips
from rad.training.optimiser import Scalars


class Collector:
    """Batch n + 1 is driven while the learner works on batch n.

    The lag is always one batch, with or without workers, so timing cannot change a result.
    """

    def __init__(self, context: Context, sources: Sequence[Clips]) -> None:
        self._context, self._sources = context, sources
        self.buffer = Buffer(context.settings.grpo)
        self.batches = self.env_steps = 0
        self._hard = [np.zeros(len(clips.pack), bool) for clips in sources]
        self._snapshot = Snapshot.of(context.planner)
        self._pending: list[Iterator[Episodes]] | None = None
        self._clock = time.perf_counter()

    def collect(self) -> Scalars:
        """Move the next batch into the buffer, start the one after it, and describe the former."""
        batch = [join(list(parts)) for parts in self._pending or self._submit()]
        self.batches += 1
        for hard, (final, *_) in zip(self._hard, batch, strict=True):
            hard[final["clip"]] = False
            hard[final["clip"][final["collided"]]] = True
        self._snapshot = Snapshot.of(self._context.planner)
        self._pending = self._submit()

        final = np.concatenate([part.final for part in batch])
        steps = int(final["steps_driven"].sum())
        earlier = self._clock
        self._clock = time.perf_counter()
        self.env_steps += steps
        terms = rewards(final)
        return {
            "reward": terms.total.mean(),
            **{f"reward_{name}": values.mean() for name, values in terms._asdict().items()},
            "collision_rate": final["collided"].mean(),
            "entropy": float(
                np.concatenate(
                    [p.decisions["entropy"] for p in batch if p.decisions is not None]
                ).mean()
            ),
            "clips_filtered": self.buffer.add(batch),
            "decisions_kept": len(self.buffer.batches[-1]),
            "steps_per_second": steps / (self._clock - earlier),
        }

    def _submit(self) -> list[Iterator[Episodes]]:
        settings, rng = self._context.settings, self._context.rng(Stream.ROLLOUTS, self.batches)
        count, pending = math.ceil(settings.grpo.clips / len(self._sources)), []
        for (pack, indices), hard in zip(self._sources, self._hard, strict=True):
            clips = rng.choice(indices, count, replace=len(indices) < count)
            again = rng.permutation(np.flatnonzero(hard))[: int(settings.dense.replay * count)]
            clips[: len(again)] = again
            job = Job(
                pack,
                clips,
                Parts("sampled"),
                settings,
                int(rng.integers(2**63)),
                settings.grpo.group,
                keep="labelled lessons" if settings.dense.weight else "lessons",
                scatter=settings.dense.scatter,
            )
            pending.append(self._context.workers.submit(list(job.chunks()), self._snapshot))
        return pending

    def state_dict(self) -> dict[str, Tensor]:
        """The batch under way is not saved, but the weights that drive it are."""
        return {
            "counts": torch.tensor([self.batches, self.env_steps, *map(len, self.buffer.batches)]),
            "hard": torch.from_numpy(np.concatenate(self._hard)),
            "buffer": torch.from_numpy(self.buffer.decisions().view(np.uint8)),
            **{name: torch.from_numpy(value) for name, value in self._snapshot.weights.items()},
        }

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        self.batches, self.env_steps, *sizes = state.pop("counts").tolist()
        self._hard = np.split(state.pop("hard").numpy(), np.cumsum([*map(len, self._hard)])[:-1])
        rows = state.pop("buffer").numpy().view(lesson_type(self._context.settings.candidates))
        self.buffer.batches.extend(np.split(rows, list(itertools.accumulate(sizes))[:-1]))
        self._snapshot = Snapshot(
            self._snapshot.settings, {name: value.numpy() for name, value in state.items()}
        )
