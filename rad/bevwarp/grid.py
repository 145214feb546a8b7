"""The BEV grid. Row i, column j is the cell centred on

    x = (i + 0.5) * cell - behind        y = (j + 0.5) * cell - right

in the frame of the vehicle that the map belongs to.
"""

from typing import Literal, Self

from pydantic import Field, model_validator

from rad.settings import Settings

View = Literal["warp", "exact"]

_MOST_CELLS = 1024


class Grid(Settings):
    ahead: float = Field(60.0, gt=0)
    """Metres seen in front of the ego's centre."""
    behind: float = Field(20.0, ge=0)
    """Metres seen behind it."""
    left: float = Field(20.0, gt=0)
    """Metres seen to its left."""
    right: float = Field(20.0, gt=0)
    """Metres seen to its right."""
    cell: float = Field(1.0, gt=0)
    """The side of a cell, in metres."""

    @model_validator(mode="after")
    def _whole_cells(self) -> Self:
        for span, cells in zip(self.span, self.shape, strict=True):
            if abs(cells * self.cell - span) > 1e-6 or not 1 <= cells <= _MOST_CELLS:
                raise ValueError(
                    f"{span:g} m must be a whole number of cells, {_MOST_CELLS} at most"
                )
        return self

    @property
    def span(self) -> tuple[float, float]:
        return self.ahead + self.behind, self.left + self.right

    @property
    def shape(self) -> tuple[int, int]:
        return round(self.span[0] / self.cell), round(self.span[1] / self.cell)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.ahead - self.behind) / 2, (self.left - self.right) / 2

    def reference(self) -> Grid:
        """The larger grid that is logged, so that the border does not show where the logged ego is.

        Egos fall behind the log more than they get ahead of it or stray from it.
        """

        def plus(metres: float, margin: float) -> float:
            return metres + round(margin / self.cell) * self.cell

        return self.model_copy(
            update={
                "ahead": plus(self.ahead, 20),
                "behind": plus(self.behind, 44),
                "left": plus(self.left, 12),
                "right": plus(self.right, 12),
            }
        )
