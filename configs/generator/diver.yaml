# @package _global_
generator: diver
model:
  generator: {kind: diver, anchors: 20, layers: 2, auxiliary: true, references: 5}
refine: {recipe: diver, noise: additive, weight: 10}
