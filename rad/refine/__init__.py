"""GRPO on the generator itself, in open loop: the recipes of DiffusionDriveV2 and DIVER."""
