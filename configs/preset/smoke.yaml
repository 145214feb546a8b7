# @package _global_
# Every stage, for a few seconds each. The result does not drive well.
workers: 1
validations: 1
synthetic: {natural: 40, rl: 12, val: 4, test: 8}
pretrain: {steps: 20, batch: 32}
control: {steps: 10, batch: 32}
mining: {latch: 8}
rl: {steps: 10000}
grpo: {clips: 8, updates: 1, minibatch: 64}
ogo: {updates: 1, minibatch: 32}
refine: {steps: 2, batch: 8}
ranking: {steps: 4, batch: 16}
