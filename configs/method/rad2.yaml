# @package _global_
# The paper's recipe, TC-GRPO and OGO at 8:1, plus a penalty for leaving the road.
method: rad2
model: {variants: 0}
dense: {weight: 0}
