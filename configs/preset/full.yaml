# @package _global_
# The same model as the demo, with more scenes, and with imitation trained until it stops improving.
validations: 8
synthetic: {natural: 20000, rl: 5000, val: 704}
pretrain: {steps: 16000}
rl: {steps: 1000000}
control: {steps: 10500, learning_rate: 0.002}  # a little longer than the joint stage takes
refine: {steps: 600, learning_rate: 0.0002}
ranking: {steps: 2800}
