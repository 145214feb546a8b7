# @package _global_
# GRPO on the generator for diverse, safe modes. The most confident is driven.
defaults:
  - override /generator: diver
method: diver
candidates: 20
model: {scorer: null, variants: 0}
refine: {recipe: diver, noise: additive, weight: 10}
