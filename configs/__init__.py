"""Hydra config groups, shipped as `rad.configs`."""
