"""highway-env, the peer: its bare simulator with 32 other vehicles, at 10 Hz, on one core."""

import gymnasium
import highway_env
import numpy as np

from benchmarks.measuring import seconds

CONFIG = {
    "observation": {"type": "OccupancyGrid"},
    "action": {"type": "ContinuousAction"},
    "vehicles_count": 32,
    "simulation_frequency": 10,
    "policy_frequency": 10,
}


def highway_steps_per_second(steps: int = 200) -> float:
    """Resets are not timed."""
    gymnasium.register_envs(highway_env)
    with gymnasium.make("highway-fast-v0", config=CONFIG) as env:
        env.reset(seed=0)
        results, elapsed = [], 0.0
        for _ in range(steps):
            elapsed += seconds(lambda: results.append(env.step(np.zeros(2))))
            if any(results[-1][2:4]):
                env.reset()
    return steps / elapsed
