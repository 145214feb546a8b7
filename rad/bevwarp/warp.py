"""The warp (RAD-2, eq. 9): a logged BEV map, resampled at a simulated pose."""

from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from einops import rearrange
from jaxtyping import Float, Int
from torch import Tensor

from rad.bevwarp.grid import Grid


def sampling_matrices(
    logged: Float[np.ndarray, "*view 3"],
    simulated: Float[np.ndarray, "*view 3"],
    reference: Grid,
    view: Grid,
) -> Float[np.ndarray, "*view 2 3"]:
    """Affine maps from (x, y, 1) in the simulated ego's frame to `grid_sample`'s (column, row).

    They are the inverse of the paper's M = P⁻¹ P_ref, since sampling runs from target to source.
    """
    turn = np.exp(1j * (simulated[..., 2] - logged[..., 2]))
    shift = ((simulated - logged)[..., :2] @ (1, 1j)) * np.exp(-1j * logged[..., 2])
    columns = np.stack([turn, 1j * turn, shift - complex(*reference.centre)], axis=-1)
    length, width = reference.span
    return np.stack([columns.imag * (2 / width), columns.real * (2 / length)], axis=-2).astype(
        np.float32
    )


def cell_centres(grid: Grid) -> Float[Tensor, "row column 2"]:
    rows, columns = (grid.cell * (torch.arange(count) + 0.5) for count in grid.shape)
    return torch.stack(torch.meshgrid(rows - grid.behind, columns - grid.right, indexing="ij"), -1)


@cache
def _homogeneous(grid: Grid, device: torch.device) -> Float[Tensor, "3 cell"]:
    x, y = cell_centres(grid).unbind(-1)
    return torch.stack([x, y, torch.ones_like(x)]).flatten(1).to(device)


def _sources(matrices: Float[Tensor, "*view 2 3"], view: Grid) -> Float[Tensor, "*view 2 cell"]:
    return matrices @ _homogeneous(view, matrices.device)


def warp(
    frames: Float[Tensor, "frame channel height width"],
    matrices: Float[Tensor, "frame rollout 2 3"],
    view: Grid,
) -> Float[Tensor, "frame rollout channel row column"]:
    """Each frame as seen by each of its rollouts. Cells with no source are 0.

    The rollouts' grids are stacked, so no frame is copied. Sampling is always in float32: on a
    CPU, `grid_sample` is inexact or worse in half precision.
    """
    with torch.autocast(frames.device.type, enabled=False):
        grids = rearrange(
            _sources(matrices, view), "frame rollout xy cell -> frame rollout cell xy"
        )
        views = F.grid_sample(frames.float(), grids, align_corners=False)
    return rearrange(views, "f c r (row column) -> f r c row column", row=view.shape[0])


def bounds(matrices: Float[np.ndarray, "view 2 3"], view: Grid) -> Float[np.ndarray, "view 2 2"]:
    """Each view's lowest and highest row, then column, where the reference frame spans [-1, 1]."""
    middle = matrices @ (*view.centre, 1.0)
    reach = np.abs(matrices[..., :2]) @ view.span / 2
    return np.stack([middle - reach, middle + reach], axis=-1)[:, ::-1]


def windows(
    matrices: Float[np.ndarray, "view 2 3"], reference: Grid, view: Grid
) -> Int[np.ndarray, "view 2 2"]:
    """The ranges of rows and of columns of the reference frame that each view can read."""
    cells = np.array(reference.shape)[:, None]
    edges = (bounds(matrices, view) + 1) * cells / 2 + (-1, 2)
    return np.clip(edges, 0, cells).astype(np.int64, order="C")


def blind_share(matrices: Float[Tensor, "*view 2 3"], view: Grid) -> Float[Tensor, "*view"]:
    """The share of each view's cells that lie outside the reference frame."""
    return (_sources(matrices, view).abs_().amax(dim=-2) > 1).float().mean(dim=-1)
