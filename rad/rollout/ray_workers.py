"""A pool of Ray rollout workers that outlives its members.

Chunks wait in one queue, and a thread for each worker feeds it from there. A chunk depends on
nothing but its job and its weights, so one that is lost is simply queued again.
"""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import lru_cache
from queue import SimpleQueue
from typing import Any, NamedTuple

import ray
from ray.exceptions import (
    ActorDiedError,
    GetTimeoutError,
    ObjectLostError,
    OutOfMemoryError,
    RayActorError,
)

from rad.cluster.remote import gpu_share, result_of
from rad.console import say
from rad.errors import RadError
from rad.rollout.episodes import Episodes
from rad.rollout.jobs import Job, Snapshot
from rad.rollout.ray_actor import RolloutWorker
from rad.scenes.address import Address

_LOST = RayActorError, GetTimeoutError, ObjectLostError, OutOfMemoryError
_MOST_LOSSES = 4  # in a row, of one chunk or at one worker's start, before that counts as an error
_START = 300.0  # seconds, after which a worker that has not come is asked for anew
_PING = 10.0
_SILENCE = 60.0


class _Weights(NamedTuple):
    """One version, put in Ray's object store once. Each node fetches it once."""

    snapshot: Snapshot | None
    stored: Any


@dataclass
class _Chunk:
    job: Job
    weights: _Weights
    result: Future[Episodes] = field(default_factory=Future)
    losses: int = 0


class RayWorkers:
    def __init__(self, count: int, device: str, timeout: float, reserved_gpus: int = 0) -> None:
        share = gpu_share(count, device, reserved_gpus)
        self._worker = ray.remote(num_cpus=1, num_gpus=share)(RolloutWorker)
        gpu = f" and {share:g} of a GPU on one node; device=auto also takes nodes without"
        self._timeout, self._wanted = timeout, "a free CPU" + gpu * bool(share)
        self._queue = SimpleQueue[_Chunk | None]()
        self._weights = _Weights(None, None)
        self._files = lru_cache(maxsize=4)(lambda pack: ray.put(pack.files()))
        self._actors: dict[int, Any] = {}
        self._ready: set[int] = set()
        self._lock = threading.Lock()
        self._stopped = Future[None]()
        """Done once the pool is closed. It holds the error, if one stopped it."""
        self._threads = [
            threading.Thread(target=self._keep_a_worker, args=[index], daemon=True)
            for index in range(count)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, chunks: Sequence[Job], snapshot: Snapshot | None) -> Iterator[Episodes]:
        if snapshot is not self._weights.snapshot:
            self._weights = _Weights(snapshot, ray.put(snapshot))
        queued = [_Chunk(job, self._weights) for job in chunks]
        for chunk in queued:
            self._queue.put(chunk)
        return map(self._wait_for, queued)

    def close(self) -> None:
        self._stop(None)
        for _ in self._threads:
            self._queue.put(None)
        for thread in self._threads:
            thread.join(_PING)

    def _wait_for(self, chunk: _Chunk) -> Episodes:
        either: list[Future[Any]] = [chunk.result, self._stopped]
        while not wait(either, _SILENCE, "FIRST_COMPLETED").done:
            if not self._ready:
                say(f"Waiting for a worker, which needs {self._wanted}.")
        if self._stopped.done():
            self._stopped.result()
        return chunk.result.result(0)

    def _stop(self, error: Exception | None) -> None:
        with self._lock:
            if not self._stopped.done():
                self._stopped.set_exception(error) if error else self._stopped.set_result(None)
                for actor in self._actors.values():
                    ray.kill(actor)

    def _keep_a_worker(self, index: int) -> None:
        failed_starts = 0
        try:
            while actor := self._replace(index):
                try:
                    result_of(actor.assert_healthy.remote(), _START)
                    failed_starts = 0
                    self._ready.add(index)
                    self._feed(actor)
                except _LOST as error:
                    if index in self._ready:
                        self._ready.remove(index)
                        self._tell(error)
                    elif isinstance(error, ActorDiedError):
                        failed_starts += 1
                    if failed_starts >= _MOST_LOSSES:
                        raise RadError(f"A rollout worker cannot start: {error}") from error
        except Exception as error:
            self._stop(error)

    def _replace(self, index: int) -> Any:
        """A new actor in this place, or None if the pool has stopped."""
        with self._lock:
            if self._stopped.done():
                return None
            if index in self._actors:
                ray.kill(self._actors[index])
            self._actors[index] = self._worker.remote(index)
            return self._actors[index]

    def _tell(self, loss: Exception) -> None:
        if not self._stopped.done():
            how = "did not answer in time" if isinstance(loss, GetTimeoutError) else "was lost"
            say(f"A rollout worker {how}. Its chunk runs again, and it is being replaced.")

    def _feed(self, actor: Any) -> None:
        packs, held = set[Address](), None
        while chunk := self._queue.get():
            # A chunk is not to blame for a worker that had already gone, with its whole node, say.
            to_blame, timeout = False, self._timeout * 2**chunk.losses
            try:
                if chunk.losses:
                    result_of(actor.assert_healthy.remote(), _PING)
                to_blame = True
                if (pack := Address.of(chunk.job.pack)) not in packs:
                    if result_of(actor.lacks.remote(pack), timeout):
                        with self._lock:
                            files = self._files(pack)
                        result_of(actor.receive.remote(pack, files), timeout)
                    packs.add(pack)
                if chunk.weights is not held:
                    result_of(actor.set_weights.remote((held := chunk.weights).stored), timeout)
                job = {key: value for key, value in vars(chunk.job).items() if key != "pack"}
                chunk.result.set_result(result_of(actor.sample.remote(pack=pack, job=job), timeout))
            except _LOST as error:
                chunk.losses += to_blame
                if chunk.losses >= _MOST_LOSSES:
                    raise RadError(_hopeless(chunk.job, error, timeout)) from error
                self._queue.put(chunk)
                raise


def _hopeless(job: Job, last: Exception, timeout: float) -> str:
    clips = f"clips {job.clips[0]} to {job.clips[-1]} of {job.pack.path}"
    which = f"{_MOST_LOSSES} workers in turn failed on {clips}"
    if isinstance(last, GetTimeoutError):
        return f"{which}; the last took over {timeout:g} s. Mend the policy, or raise ray.timeout."
    return (
        f"{which}; the last one died. Look for a crash in the policy, or give workers more memory."
    )
