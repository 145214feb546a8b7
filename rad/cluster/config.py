"""Settings of where work runs."""

import os
from typing import Self

from pydantic import Field, model_validator

from rad.cores import RAY_JOB
from rad.settings import Device, Settings


class RaySettings(Settings):
    address: str | None = None
    """auto or HOST:PORT, to join a running cluster. By default: that of the Ray job, if this is
    one, or else a private Ray on loopback."""
    timeout: float = Field(120.0, gt=0, le=86_400)
    """Seconds for a chunk of rollouts, before its worker is replaced. Each retry doubles it."""

    @model_validator(mode="after")
    def _names_a_cluster(self) -> Self:
        host, _, port = (self.address or "").rpartition(":")
        named = host and "/" not in host and port.isdecimal() and int(port) < 2**16
        if self.address not in (None, "auto") and not named:
            raise ValueError(f"address={self.address} must be auto, or the head's HOST:PORT")
        return self

    @property
    def cluster(self) -> str | None:
        return self.address or ("auto" if RAY_JOB in os.environ else None)


class PlaceSettings(Settings):
    """None of these changes a result on a CPU."""

    workers: int | None = Field(None, ge=0, le=1024)
    """Ray rollout workers; 0 runs all in this process. Default: 0, or 8 on a cluster."""
    device: Device = "auto"
    """auto, cpu or cuda; or cuda:N with workers=0."""
    ray: RaySettings = RaySettings()

    @property
    def worker_count(self) -> int:
        return (8 if self.ray.cluster else 0) if self.workers is None else self.workers
