# @package _global_
# The same model as the demo, with more scenes and trained for longer.
validations: 10
synthetic: {natural: 20000, rl: 5000, val: 352}
pretrain: {steps: 24000}
rl: {steps: 2000000}
