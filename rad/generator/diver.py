"""DIVER's generator, whose denoiser attends in turn to the agents, the map and the anchors."""

from torch import Tensor

from rad.generator.network import DiffusionGenerator
from rad.perception.encoder import SceneTokens


class DiverGenerator(DiffusionGenerator):
    memories = 3

    def _sources(self, scene: SceneTokens) -> list[Tensor]:
        anchors = self.embed_shape(self.anchors.repeat(1, 1, 2).flatten(1))
        return [scene.agents, scene.map, anchors.expand(len(scene.map), -1, -1)]
