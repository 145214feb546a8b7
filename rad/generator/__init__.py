"""The diffusion generator, which proposes candidate trajectories."""
