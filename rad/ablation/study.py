"""A study, as its YAML file describes it (see docs/ablations.md)."""

from collections import Counter
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from rad.errors import RadError
from rad.evaluation.metrics import SUBSCORES
from rad.report.summaries import METRICS
from rad.settings import Settings, dotted

_BUILT_IN = files("rad.configs") / "study"
_LARGEST_FILE = 1 << 20
_MOST_ARMS = 200

COLUMNS = METRICS | {
    name: name.replace("pdm_", "PDM ").replace("_", " ")
    for name in ("reward", "blind_share", *SUBSCORES)
}
"""The metrics that a study can show, with their headings."""

Changes = Annotated[
    dict[str, str],
    BeforeValidator(lambda tree: dotted(tree) if isinstance(tree, dict) else tree or {}),
]
"""Settings, as the command line writes them. Groups may nest."""


def _known(metric: str) -> str:
    if metric not in COLUMNS:
        raise ValueError(f"{metric} is unknown: choose from {', '.join(COLUMNS)}")
    return metric


Metric = Annotated[str, AfterValidator(_known)]


class Factor(Settings):
    arms: dict[str, Changes] = Field(min_length=1, max_length=_MOST_ARMS)
    shared: Changes = Field({})
    oracle: bool = False
    """Whether each arm is also driven by the oracle."""

    @property
    def reference(self) -> str:
        """The arm that the others are compared with: that which changes nothing, or the first."""
        return min(self.arms, key=lambda name: bool(self.arms[name]))


class Study(Settings):
    command: Literal["eval", "train"]
    factors: dict[str, Factor] = Field(min_length=1, max_length=_MOST_ARMS)
    about: str = ""
    seeds: int = Field(1, ge=1, le=100)
    shared: Changes = Field({})
    preset: str | None = None
    """That for which its step counts are written. Under another, they give way to that one's."""
    columns: list[Metric] = Field([])
    paired: list[Metric] = Field(["collision_rate", "ep_100"])
    """The columns that get an interval, and their change from the reference."""

    def arms(self) -> Iterator[tuple[str, str, dict[str, str]]]:
        """Each arm's factor, name and own changes."""
        for title, factor in self.factors.items():
            for name, changes in factor.arms.items():
                yield title, name, factor.shared | changes

    def joined_by(self, setting: str, names: str | None) -> Self:
        """With an arm for each of the user's choosers or generators."""
        if not names:
            return self
        if self.command != "eval":
            raise RadError(f"{setting}= joins a study that retrains nothing, such as reranking.")
        factor = self.factors.get(setting, Factor(arms={"planner": {}}))
        added = {name.strip(): {setting: name.strip()} for name in names.split(",")}
        factor = factor.model_copy(update={"arms": factor.arms | added})
        return self.model_copy(update={"factors": self.factors | {setting: factor}})


class _Loader(yaml.BaseLoader):
    """Reads every value as text, so that `off` and `8:1` stay as written."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        for key, count in Counter(str(key.value) for key, _ in node.value).items():
            if count > 1:
                raise yaml.MarkedYAMLError(
                    problem=f"{key!r} occurs twice", problem_mark=node.start_mark
                )
        return super().construct_mapping(node, deep)


def read_study(name: str) -> Study:
    known = {file.name.removesuffix(".yaml"): file for file in _BUILT_IN.iterdir()}
    file = known.get(name, Path(name).expanduser())
    if not file.is_file():
        beside = Path(name).expanduser().parent.glob("*.y*ml")
        names = ", ".join([*sorted(known), *sorted(map(str, beside))[:5]])
        raise RadError(f"study={name} does not exist. Choose from {names}, or give a YAML file.")
    with file.open("rb") as stream:
        content = stream.read(_LARGEST_FILE + 1)
    if len(content) > _LARGEST_FILE:
        raise RadError(f"study={name} is over 1 MB, so it is not a study. Check the path.")
    try:
        return Study.model_validate(yaml.load(content, _Loader))
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
    except ValidationError as error:
        cause = "; ".join(
            f"{'.'.join(map(str, each['loc'])) or 'the file'}: {each['msg'].lower()}"
            for each in error.errors()[:3]
        )
    raise RadError(f"Cannot read study={name}: {cause}. docs/ablations.md gives the format.")
