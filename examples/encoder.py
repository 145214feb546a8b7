"""A learned BEV encoder: pre-train it, freeze it, and give it to rad as features=.

python -m examples.encoder packs/train
rad trust out=trust/encoder features=examples.encoder:make
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from kornia.geometry import warp_affine
from safetensors.torch import load_file, save_file
from torch import nn

import rad
from rad.bevwarp.labels import vehicles_in_view
from rad.bevwarp.observer import Observer
from rad.bevwarp.raster import CHANNELS
from rad.bevwarp.state import logged_state
from rad.perception.boxes import BoxHead, box_targets

WEIGHTS = Path("runs/encoder.safetensors")
FEATURES, GRID = 12, rad.Grid()


class Backbone(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(
            nn.Conv2d(CHANNELS, 16, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 16, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, FEATURES, 1),
        )


def make() -> nn.Module:
    backbone = Backbone()
    backbone.load_state_dict(load_file(WEIGHTS))
    return backbone


def shifted_and_turned(maps: torch.Tensor, boxes: list[torch.Tensor], motions: torch.Tensor):
    """Move each view and its boxes by x, y and an angle. kornia's pixels are (column, row)."""
    x, y, angle = motions.T
    turn = torch.stack([angle.cos(), angle.sin(), -angle.sin(), angle.cos()], dim=1).view(-1, 2, 2)
    ego = torch.tensor([GRID.right, GRID.behind]) / GRID.cell - 0.5
    shift = ego - turn @ ego + torch.stack([y, x], dim=1) / GRID.cell
    moved = [
        torch.cat([each[:, :2] @ by + to[:2], each[:, 2:3] + to[2], each[:, 3:]], dim=1)
        for each, by, to in zip(boxes, turn, motions, strict=True)
    ]
    return warp_affine(maps, torch.cat([turn, shift[..., None]], dim=2), GRID.shape), moved


def pretrain(pack: rad.Pack, steps: int, seed: int = 0) -> None:
    """The heads read features that have been moved, so the features must move as the world does."""
    torch.manual_seed(seed)
    rng, observer = np.random.default_rng(seed), Observer(pack, GRID, "exact", torch.device("cpu"))
    backbone, semantic, boxes = Backbone(), nn.Conv2d(FEATURES, CHANNELS, 1), BoxHead(FEATURES)
    optimiser = torch.optim.AdamW(nn.ModuleList([backbone, semantic, boxes]).parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=steps)
    for step in range(steps):
        clips = rng.integers(len(pack), size=16)
        state = logged_state(pack, clips, rng.integers(pack.tables.clips["steps"][clips]))
        raster = observer.observe(state).bev
        maps, vehicles = shifted_and_turned(
            torch.cat([backbone(raster), raster, torch.ones_like(raster[:, :1])], dim=1),
            [*map(torch.from_numpy, vehicles_in_view(pack, state, GRID))],
            torch.randn(16, 3) * torch.tensor([3, 1.5, 0.2]),
        )
        features, classes, inside = maps.split([FEATURES, CHANNELS, 1], dim=1)
        errors = ((semantic(features) - classes) * inside).square().mean((0, 2, 3))
        rarity = 1 / (classes.square().mean((0, 2, 3)) + 1e-3)
        loss = 10 * (errors * rarity).mean() + boxes.loss(features, box_targets(vehicles, GRID))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.3f}")
    WEIGHTS.parent.mkdir(exist_ok=True)
    save_file(backbone.state_dict(), WEIGHTS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack")
    parser.add_argument("--steps", type=int, default=1500)
    given = parser.parse_args()
    torch.set_num_threads(1)  # its layers are too small to gain from more
    pretrain(rad.Pack(given.pack), given.steps)
