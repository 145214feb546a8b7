"""A policy of your own: follow the route, and slow down for whatever is on it or heading for it.

rad eval policy=examples.careful:make suite=PACK out=results/careful
"""

import numpy as np
import torch

import rad
from rad.bevwarp.grid import Grid
from rad.bevwarp.raster import Channel
from rad.perception.lookup import on_route, sample

TIMES = 0.5 * torch.arange(1, 9)
AHEAD = torch.arange(3.0, 60.0)  # metres along the route


def careful(seen: rad.Observation, seeds: np.ndarray) -> torch.Tensor:
    times, ahead = TIMES.to(seen.speed), AHEAD.to(seen.speed).expand(len(seeds), -1)
    under_route = sample(seen.bev, on_route(seen.route, ahead)[:, None], Grid())
    occupied = under_route[:, Channel.AGENTS :, 0].amax(dim=1) > 0.3  # now, or within 3 s
    room = ahead.where(occupied, torch.inf).amin(dim=1) - 6

    limit = seen.speed_limit.where(seen.speed_limit > 0, seen.speed)
    wanted = torch.minimum(limit, (6 * room.clamp(min=0)).sqrt())
    change = (wanted - seen.speed)[:, None].clamp(-6 * times, 2 * times)
    speeds = seen.speed[:, None] + change
    mean_speeds = (speeds + torch.cat([seen.speed[:, None], speeds[:, :-1]], dim=1)) / 2
    return on_route(seen.route, 0.5 * mean_speeds.cumsum(dim=1))


def make() -> rad.Policy:
    return careful
