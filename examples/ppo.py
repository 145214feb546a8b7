"""Stock RLlib PPO on BEV-Warp, and its result on safety-512.

python -m examples.ppo --minutes 17
"""

import argparse
import math
import statistics
import time
from collections import deque
from pathlib import Path

import gymnasium
import torch
from safetensors.torch import load_file, save_file

import rad
from rad.env import BevWarpVectorEnv, flat, manoeuvres
from rad.scenes.pack import write_pack

OUT = Path("runs/ppo")
HIDDEN = [256, 256]
PACE = 2000  # decisions a second on two cores, by which the learning rate is set to decay


def train(minutes: float, scenes: int, seed: int) -> None:
    """On hazards and hold-ups, as in rad's own RL. It keeps the actor with the best returns."""
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig

    kinds = [rad.synth(out=OUT / k, kind=k, count=scenes, seed=1) for k in ("safety", "efficiency")]
    pack = write_pack(OUT / "both", (s for each in kinds for s in each.select(range(len(each)))))
    gymnasium.register("Mixed-v0", vector_entry_point=BevWarpVectorEnv)
    algorithm = (
        PPOConfig()
        .environment("Mixed-v0", env_config={"suite": str(pack.path), "observation": "flat"})
        .env_runners(
            num_env_runners=0,
            num_envs_per_env_runner=128,
            gym_env_vectorize_mode="vector_entry_point",
        )
        .training(lr=[[0, 3e-4], [int(1 + 60 * minutes * PACE), 1e-5]], grad_clip=0.5)
        .training(gamma=0.9, lambda_=0.9, num_epochs=4, minibatch_size=512, clip_param=0.2)
        .rl_module(model_config=DefaultModelConfig(fcnet_hiddens=HIDDEN, vf_share_layers=False))
        .debugging(seed=seed)
        .build_algo()
    )
    deadline, returns, best = time.monotonic() + 60 * minutes, deque(maxlen=20), -math.inf
    while not returns or time.monotonic() < deadline:
        sampled = algorithm.train()["env_runners"]
        returns.append(sampled["episode_return_mean"])
        steps, recent = sampled["num_env_steps_sampled_lifetime"], statistics.mean(returns)
        print(f"{steps:,.0f} decisions, mean return {recent:.3f}", flush=True)
        if recent > best:
            best, module = recent, algorithm.get_module()
            layers = [*module.encoder.actor_encoder.parameters(), *module.pi.parameters()]
            save_file({str(n): w.detach() for n, w in enumerate(layers)}, OUT / "actor.safetensors")
    algorithm.stop()


def make() -> rad.Policy:
    """The mean of the trained actor's actions: `rad eval policy=examples.ppo:make`."""
    weights = load_file(OUT / "actor.safetensors")

    def policy(seen, seeds):
        values = flat(seen)
        for layer in range(len(HIDDEN) + 1):
            values = values.tanh() if layer else values
            values = torch.nn.functional.linear(
                values, *(weights[str(2 * layer + n)] for n in (0, 1))
            )
        return manoeuvres(seen, values[:, :2])

    return policy


if __name__ == "__main__":
    from rad.cli.main import main
    from rad.cluster.private import private_ray

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=17)
    parser.add_argument("--scenes", type=int, default=5000, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if OUT.exists():
        parser.error(f"{OUT} holds an earlier run. Move or delete it.")
    with private_ray(2):  # a stock Ray would listen on every interface
        train(given.minutes, given.scenes, given.seed)
    for suite in ("safety-512", "efficiency-512"):
        if main(["eval", "policy=examples.ppo:make", f"suite={suite}", f"out={OUT / suite}"]):
            parser.exit(1)
