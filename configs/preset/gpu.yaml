# @package _global_
# A model and grid of the paper's scale, for one large GPU. The paper gives no sizes: these are ours.
validations: 10
synthetic: {natural: 50000, rl: 10000, val: 512}
model:
  encoder:
    grid: {ahead: 64, behind: 32, left: 32, right: 32, cell: 0.5}
    channels: 128
    convolutions: 4
    sampled: 32
    width: 256
    heads: 8
  generator: {layers: 2}
pretrain: {steps: 40000, batch: 512, learning_rate: 0.0008}
rl: {steps: 10000000}
grpo: {clips: 64, minibatch: 1024, learning_rate: 0.0002}
control: {steps: 20000, batch: 512, learning_rate: 0.0004}
refine: {steps: 10000, batch: 128, learning_rate: 0.0001}
ranking: {steps: 10000, batch: 256, learning_rate: 0.0008}
ogo: {minibatch: 512, learning_rate: 0.00003}
