about: The paper's ablations, over one pre-trained generator.
command: train
seeds: 3
shared: {method: rad2}
factors:
  recipe:
    arms:
      imitation: {rl.steps: 0}
      OGO alone: {grpo.updates: 0, ogo.imitation_weight: 0}
      OGO with imitation: {grpo.updates: 0}
      discriminator only: {ogo.updates: 0}
      two-stage: {rl.generator_first: 0.5}
      joint: {}
      joint with dense labels: {method: rad2-dense}
  # The paper varies the next three on the discriminator alone.
  latch:
    shared: {ogo.updates: 0}
    arms:
      2: {latch: 2}
      4: {latch: 4}
      8: {}
      16: {latch: 16}
  clip filter:
    shared: {ogo.updates: 0}
    arms:
      on: {}
      off: {grpo.least_spread: 0}
  initialisation:
    shared: {ogo.updates: 0}
    arms:
      from the generator: {}
      random: {grpo.from_generator: false}
  group size:  # a batch always holds 64 rollouts
    arms:
      2: {grpo.group: 2, grpo.clips: 32}
      4: {}
      8: {grpo.group: 8, grpo.clips: 8}
  entropy term:
    arms:
      on: {}
      off: {grpo.target_entropy: 0}
  clips:
    arms:
      mixed: {}
      safety only: {rl.clips: safety}
      efficiency only: {rl.clips: efficiency}
  cadence:
    arms:
      "8:1": {}
      "1:1": {ogo.every: 1}
