# @package _global_
# Imitation alone. The most confident mode is driven.
defaults:
  - override /generator: diffusiondrive
method: diffusiondrive
candidates: 20
model: {scorer: null, variants: 0}
