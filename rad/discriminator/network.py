"""The discriminator (RAD-2, eq. 5 to 8)."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from rad.bevwarp.counterfactuals import SPANS, Event
from rad.discriminator.config import Costs
from rad.discriminator.dense import OFF_PACE_UNIT, Judgement, utility
from rad.discriminator.trunk import Trunk
from rad.perception.config import EncoderSettings
from rad.perception.layers import Readout
from rad.perception.percept import Percept

_RARE = -3.0  # the log-odds of every event before training
_PRIOR = 1.3  # makes the entropy of the first policy about that of the target


class Discriminator(Trunk):
    """Scores candidates. The paper's score is the sigmoid of the logit returned here.

    Our logit is a sum: the generator's confidence, so that training starts from the imitation
    policy; the utility that the heads expect; and a correction, which the policy gradients train.
    """

    def __init__(self, settings: EncoderSettings, costs: Costs) -> None:
        super().__init__(settings)
        self.costs = costs
        self.head = Readout(settings.width, 1 + SPANS * (len(Event) + 1))
        self.prior = nn.Parameter(torch.tensor(_PRIOR))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(
        self,
        percept: Percept,
        plans: Float[Tensor, "batch plan 8 2"],
        confidence: Float[Tensor, "batch plan"],
    ) -> Judgement:
        out = self.head(self.describe(percept, plans, confidence))
        correction, off_pace, events = out.split([1, SPANS, SPANS * len(Event)], dim=-1)
        off_pace, events = OFF_PACE_UNIT * off_pace, events.unflatten(-1, (SPANS, -1)) + _RARE
        # Only their labels train the heads, so that they stay chances.
        expected = utility(events.detach().sigmoid(), off_pace.detach(), self.costs)
        logits = self.prior * confidence + expected / self.costs.temperature + correction[..., 0]
        return Judgement(logits, events, off_pace)
