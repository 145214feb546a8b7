"""Whether features, a planner and a way of driving go together."""

import torch

from rad.bevwarp.features import FeatureSource, open_features
from rad.errors import RadError
from rad.rollout.config import DrivingSettings, PlannerSettings


def features_for(driving: DrivingSettings, device: torch.device) -> FeatureSource:
    source = open_features(driving.features, device)
    if not source.redrawn and (driving.view == "exact" or driving.traffic == "reactive"):
        word = "view=exact" if driving.view == "exact" else "traffic=reactive"
        raise RadError(
            f"{word} needs features that can be drawn again, and stored ones show only the logged "
            f"traffic from the logged pose. Leave out {word}, or give features=module:factory."
        )
    return source


def require_trained_on(
    planner: PlannerSettings, source: FeatureSource, driving: DrivingSettings
) -> None:
    if planner.encoder.features != source.signature:
        raise RadError(
            f"This planner was trained on the features {planner.encoder.features}, and "
            f"features={driving.features} gives {source.signature}. Give those that it knows."
        )
