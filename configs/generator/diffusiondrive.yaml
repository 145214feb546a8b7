# @package _global_
generator: diffusiondrive
model:
  generator: {kind: diffusiondrive, anchors: 20, layers: 2, auxiliary: true}
