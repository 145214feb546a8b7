"""DiffusionDrive's truncated diffusion, on diffusers' DDIM."""

from collections.abc import Callable
from functools import cache

import torch
from diffusers import DDIMScheduler
from jaxtyping import Float, Int
from torch import Tensor

Denoise = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""From noisy samples and each scene's timestep, to clean samples and their confidence."""


class TruncatedDiffusion:
    def __init__(self, truncation: int, steps: int) -> None:
        self.full = DDIMScheduler(num_train_timesteps=1000, beta_schedule="scaled_linear")
        # `step` derives each next timestep from the length of the schedule, so cut the schedule.
        self.truncated = DDIMScheduler(
            num_train_timesteps=truncation,
            trained_betas=self.full.betas[:truncation].numpy(),
            timestep_spacing="trailing",
            prediction_type="sample",
            clip_sample=False,
        )
        self.truncated.set_timesteps(steps)

    def noised(
        self, clean: Float[Tensor, "batch ..."], noise: Tensor, timesteps: Int[Tensor, " batch"]
    ) -> Tensor:
        return self.full.add_noise(clean, noise, timesteps)

    def sample(
        self,
        anchors: Float[Tensor, "batch ..."],
        noise: Tensor,
        denoise: Denoise,
        explore: Callable[[Tensor], Tensor] | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Noise the anchors a little, then denoise them (RAD-2, eq. 3).

        With `explore` the steps are DDPM's, and it turns the mean of each into a sample.
        """
        timesteps = self.truncated.timesteps.tolist()

        def each(timestep: int) -> Tensor:
            return torch.full((len(noise),), timestep, device=noise.device)

        samples = self.noised(anchors, noise, each(timesteps[0]))
        for timestep in timesteps:
            clean, confidence = denoise(samples, each(timestep))
            if explore:
                quiet = {"eta": 1.0, "variance_noise": torch.zeros_like(clean)}
                samples = explore(
                    self.truncated.step(clean, timestep, samples, **quiet).prev_sample
                )
            else:
                samples = self.truncated.step(clean, timestep, samples).prev_sample
        return samples, confidence


truncated_diffusion = cache(TruncatedDiffusion)
