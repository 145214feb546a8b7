# @package _global_
# GRPO on the generator with PDMS as its reward, and then a coarse-to-fine selector.
defaults:
  - override /generator: diffusiondrive-v2
method: diffusiondrive-v2
candidates: ${model.generator.anchors}
model: {scorer: selector, variants: 0}
refine: {recipe: diffusiondrive-v2}
