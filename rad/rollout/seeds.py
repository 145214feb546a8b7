"""Randomness as a pure function of where it is used, so that batching cannot change a result."""

import numpy as np
import torch
from jaxtyping import Float, UInt64
from torch import Tensor

Seeds = UInt64[np.ndarray, " batch"]


def derive(*keys: int | np.ndarray) -> UInt64[np.ndarray, "*shape"]:
    """Hash integers or arrays of them, broadcast together, with SplitMix64's mixer."""
    state = np.zeros(1, np.uint64)
    for key in keys:
        state = state + (np.array(key, ndmin=1).astype(np.uint64) + 1) * 0x9E3779B97F4A7C15
        state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9
        state = (state ^ (state >> 27)) * 0x94D049BB133111EB
        state ^= state >> 31
    return state


def uniform(seeds: Seeds, count: int) -> Float[Tensor, "batch count"]:
    """Draws in (0, 1). The first few do not depend on `count`."""
    bits = derive(seeds[:, None], np.arange(count)) >> 41
    return (torch.from_numpy(bits.astype(np.int32)).float() + 0.5) / 2**23


def normal(seeds: Seeds, count: int) -> Float[Tensor, "batch count"]:
    return 2**0.5 * torch.erfinv(2 * uniform(seeds, count) - 1)
