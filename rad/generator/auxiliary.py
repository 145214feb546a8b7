"""DiffusionDrive's auxiliary heads, which only training uses: agents' boxes, and BEV classes."""

import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from rad.bevwarp.raster import Channel
from rad.perception.config import EncoderSettings
from rad.perception.encoder import SceneTokens
from rad.perception.layers import Readout

CLASSES = Channel.LANES, Channel.EDGES, Channel.AGENTS

_BOX_UNITS = 1.0, 1.0, 5.0, 2.0


class AuxiliaryHeads(nn.Module):
    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.patch = settings.patch
        self.boxes = Readout(settings.width, len(_BOX_UNITS))
        self.classes = nn.Conv2d(settings.channels, len(CLASSES) * settings.patch**2, 1)

    def forward(
        self,
        scene: SceneTokens,
        nearest: Float[Tensor, "batch sector 9"],
        classes: Float[Tensor, "batch class row column"],
    ) -> dict[str, Tensor]:
        """The losses. An agent token already learns where its agent is; this adds its shape."""
        errors = self.boxes(scene.agents) - nearest[..., 5:] / nearest.new_tensor(_BOX_UNITS)
        logits, cells = self.classes(scene.features).float(), F.pixel_unshuffle(classes, self.patch)
        return {
            "boxes": (errors.abs().mean(-1) * nearest[..., 0]).mean(),
            "semantics": F.binary_cross_entropy_with_logits(logits, cells),
        }
