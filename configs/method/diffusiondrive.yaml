# @package _global_
# Imitation alone. The most confident mode is driven.
defaults:
  - override /generator: diffusiondrive
method: diffusiondrive
candidates: ${model.generator.anchors}
model: {scorer: null, variants: 0}
