# @package _global_
# GRPO on the generator for diverse, safe modes. The most confident is driven.
defaults:
  - override /generator: diver
method: diver
candidates: ${model.generator.anchors}
model: {scorer: null, variants: 0}
refine: {recipe: diver, noise: additive, weight: 10}
