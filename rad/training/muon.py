"""Muon (Jordan et al., 2024): momentum, with each matrix's update made orthogonal.

PyTorch's own takes no convolutions, and multiplies in bfloat16 even on a CPU that lacks it.
"""

from jaxtyping import Float
from torch import Tensor

from rad.hardware import fast_products

_MOMENTUM = 0.95
_QUINTIC = 3.4445, -4.7750, 2.0315  # five rounds bring every singular value near 1
_ROUNDS = 5
_ADAMS_SIZE = 0.2  # the typical entry of Adam's update, so that one learning rate serves both


def muon_update(gradient: Tensor, momentum: Tensor) -> Tensor:
    """The direction to descend in. `momentum` is brought up to date."""
    ahead = gradient.lerp(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
    with fast_products(gradient.device):
        even = orthogonal(ahead.T).T if len(ahead) > ahead.shape[1] else orthogonal(ahead)
    return even.reshape(gradient.shape) * (_ADAMS_SIZE * max(ahead.shape) ** 0.5)


def orthogonal(matrix: Float[Tensor, "few many"]) -> Float[Tensor, "few many"]:
    """Roughly the nearest matrix with orthonormal rows, by Newton-Schulz iteration."""
    a, b, c = _QUINTIC
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
