about: RAD-2 and its relatives, on the same scenes, encoder and simulator.
command: train
seeds: 3
preset: full
columns: [collision_rate, at_fault_collision_rate, ep_100, ade, pdms, epdms, pdms_1, pdms_5, pdms_10, diversity]
paired: [collision_rate, pdms_10, diversity]
# After pre-training, each arm's steps take about 8 minutes on one core. V2's are the preset's.
factors:
  method:
    arms:
      rad2-dense: {generator: rad, rl.steps: 900000}
      rad2-dense on DiffusionDrive's generator: {generator: diffusiondrive, rl.steps: 740000}
      rad2: {method: rad2, generator: rad, rl.steps: 1500000}
      rad2 on ResAD's generator: {method: rad2, generator: resad, rl.steps: 1250000}
      diffusiondrive: {method: diffusiondrive, control.steps: 4400}
      resad: {method: resad, control.steps: 2200}
      diffusiondrive-v2: {method: diffusiondrive-v2}
      diver: {method: diver, refine.steps: 1500}
  DiffusionDriveV2:
    arms:
      V2: {method: diffusiondrive-v2}
      its selector alone: {method: diffusiondrive-v2, refine.steps: 0}
      additive noise: {method: diffusiondrive-v2, refine.noise: additive}
      no intra-anchor groups: {method: diffusiondrive-v2, refine.intra_anchor: false}
      no truncation: {method: diffusiondrive-v2, refine.truncated: false}
      no policy gradient: {method: diffusiondrive-v2, refine.weight: 0}
  DIVER:
    arms:
      DiffusionDrive, pre-trained: {method: diffusiondrive, control.steps: 0}
      DIVER, pre-trained: {method: diver, refine.steps: 0}
      no policy gradient: {method: diver, refine.steps: 1500, refine.weight: 0}
      DIVER: {method: diver, refine.steps: 1500}
