"""The base of every group of settings."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

Seed = Annotated[int, Field(ge=0, lt=2**32)]
VERBATIM = "verbatim"
"""Marks text that the command line passes on as typed, as it does paths."""
DERIVED = "derived"
"""Marks a field that rad fills in, and the command line does not offer."""
Device = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]


class Settings(BaseModel):
    """Frozen, typed values with one default each. A field's docstring is its help text."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


def dotted(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings, by their dotted names."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        name = f"{prefix}{key}"
        flat |= dotted(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat
