about: RAD-2 and its relatives, on the same scenes, encoder and simulator.
command: train
seeds: 3
preset: full
columns: [collision_rate, at_fault_collision_rate, ep_100, ade, pdms, epdms, pdms_1, pdms_5, pdms_10, diversity]
paired: [collision_rate, pdms_10, diversity]
# After pre-training, each arm's steps are meant to take about 8 minutes on one core.
factors:
  method:
    arms:
      rad2-dense: {generator: rad, rl.steps: 750000}
      rad2: {method: rad2, generator: rad, rl.steps: 1400000}
      rad2 on ResAD's generator: {method: rad2, generator: resad, rl.steps: 1000000}
      diffusiondrive: {method: diffusiondrive, control.steps: 4000}
      resad: {method: resad, control.steps: 2000}
      diffusiondrive-v2: {method: diffusiondrive-v2}
      diver: {method: diver, refine.steps: 1500}
  DiffusionDriveV2:
    arms:
      before its RL: {method: diffusiondrive, control.steps: 0}
      V2: {method: diffusiondrive-v2}
      additive noise: {method: diffusiondrive-v2, refine.noise: additive}
      no intra-anchor groups: {method: diffusiondrive-v2, refine.intra_anchor: false}
      no truncation: {method: diffusiondrive-v2, refine.truncated: false}
  DIVER:
    arms:
      DiffusionDrive, pre-trained: {method: diffusiondrive, control.steps: 0}
      with references: {method: diver, refine.steps: 0}
      and GRPO: {method: diver, refine.steps: 1500}
