# @package _global_
generator: resad
model:
  generator: {kind: resad, anchors: 32, layers: 2, auxiliary: true, truncation: 1000, training_truncation: 1000}
