# @package _global_
# The paper's recipe, TC-GRPO and OGO at 8:1, plus a penalty for leaving the road.
method: rad2
model: {variants: 0}
dense: {weight: 0, replay: 0, scatter: 0, mirrored: 0, sharp: 0}
grpo: {group: 4, clips: 16, buffer: 8, target_entropy: 0.4, updates: 4, minibatch: 256, learning_rate: 0.002}
