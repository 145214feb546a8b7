# @package _global_
# DiffusionDrive's, refined by V2's GRPO.
defaults: [diffusiondrive, _self_]
generator: diffusiondrive-v2
refine: {recipe: diffusiondrive-v2}
