# @package _global_
# Imitation, and then a ranker that learns PDMS and likeness to the expert.
defaults:
  - override /generator: resad
method: resad
model: {scorer: ranker, variants: 0}
