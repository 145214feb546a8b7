"""Settings of `rad ablate`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from rad.bevwarp.grid import View
from rad.cluster.config import PlaceSettings
from rad.rollout.config import Features
from rad.settings import VERBATIM, Seed


class AblateSettings(PlaceSettings):
    out: Path
    """The study's folder. The same command again continues it."""
    study: Annotated[str, VERBATIM]
    """reranking, training, methods, or a YAML file of your own."""
    checkpoint: Path | None = None
    """The run to rerank, or whose generator the arms start from. By default, the bundled one."""
    suite: Path | None = None
    """safety-512, efficiency-512 or a pack. By default the first, or training's closing clips."""
    clips: int = Field(512, ge=1)
    """The most that are driven of suite=. A larger one is sampled."""
    data: Path | None = None
    """A pack to train on. Without checkpoint=, the shared generator is pre-trained on it."""
    val: Path | None = None
    """A pack to validate on. By default, a tenth of the scenes of data."""
    preset: Annotated[str | None, VERBATIM] = None
    """The size of each training run, as for `rad train`."""
    seeds: int | None = Field(None, ge=1, le=100)
    """How many times each arm is run. By default, as the study says."""
    seed: Seed = 0
    """The first of them, and that of pre-training."""
    chooser: Annotated[str | None, VERBATIM] = None
    """Scorers of your own to add to a reranking study: module:factory, with commas between."""
    generator: Annotated[str | None, VERBATIM] = None
    """Generators of your own, likewise."""
    view: View | None = None
    """warp or exact, for every arm."""
    traffic: Literal["replay", "reactive"] | None = None
    """replay or reactive, for every arm."""
    features: Features = "raster"
    """As for `rad eval`. A training study on other features needs checkpoint= or data=."""
    workers: int | None = Field(None, ge=0, le=1024)
    """Training trials run at once as Ray tasks (default: one for each core), or else rollout
    workers (default: 0, or 8 on a cluster). With 0, all runs in this process."""
