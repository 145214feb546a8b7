"""The Intelligent Driver Model (Treiber, Hennecke and Helbing, 2000), in its IDM+ form."""

import math

from rad.physics.jit import kernel

_ACCELERATION = 1.8
_BRAKING = 2.5
_STANDSTILL_GAP = 2.5


@kernel
def cruise(speed: float, desired: float) -> float:
    """Acceleration on an open road."""
    return max(_ACCELERATION * (1 - (speed / max(desired, 0.01)) ** 4), -_BRAKING)


@kernel
def follow(speed: float, gap: float, leader_speed: float, headway: float) -> float:
    """Acceleration behind a leader whose tail is `gap` ahead of our nose."""
    closing = speed * (speed - leader_speed) / (2 * math.sqrt(_ACCELERATION * _BRAKING))
    wanted = _STANDSTILL_GAP + max(speed * headway + closing, 0.0)
    return _ACCELERATION * (1 - (wanted / max(gap, 0.1)) ** 2)
