about: Who chooses, among how many candidates, and how often. Nothing is retrained.
command: eval
columns: [collision_rate, at_fault_collision_rate, safety_1s, ep_mean, ep_100, diversity]
factors:
  chooser:
    arms:
      imitation: {policy: imitation}
      random: {chooser: random}
      generator's confidence: {chooser: confidence}
      discriminator: {}
      oracle: {chooser: oracle}
  candidates:
    oracle: true
    shared: {candidates: 32}
    arms:
      8: {candidates: 8}
      16: {candidates: 16}
      32: {}
      64: {candidates: 64}
      128: {candidates: 128}
  latch:
    arms:
      1: {latch: 1}
      2: {latch: 2}
      4: {latch: 4}
      8: {}
      16: {latch: 16}
